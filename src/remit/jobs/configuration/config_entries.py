"""Check the entries of a repository's configuration that have more form than JSON gives them."""

import posixpath
import re
import shlex

from msgspec.structs import replace

from remit.core.errors import RemitError, UsageError
from remit.jobs.configuration.json_file import JsonFile
from remit.jobs.request import split_command
from remit.workspace.needs import USUAL_PORTS, Kind, Service, Template

Place = tuple[str | int, ...]

_MAX_ENTRIES, _MAX_SERVICES, _MAX_VALUE_CHARS = 500, 16, 8192
MAX_DATABASES = 16  # their files must fit in one message from the sandbox
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_.]{0,127}")
_NAME = re.compile(r"\w[\w.-]*")
_LONGEST_SQL_NAME = 63  # bytes
_KINDS: dict[str, Kind] = {"postgres": "postgres", "postgresql": "postgres", "redis": "redis"}
# They say where things are, keep tools offline and plain, or lead to the proxy.
_SANDBOXS_OWN = re.compile(
    r"PATH|HOME|PWD|TMPDIR|VIRTUAL_ENV|GRADLE_USER_HOME|CI|PAGER|GIT_CONFIG_NOSYSTEM|UV_NO_SYNC"
    r"|UV_OFFLINE|PIP_RETRIES|CARGO_NET_OFFLINE|GOPROXY|(?i:npm_config_(offline|update_notifier)|\w*https?_proxy"
    r"|all_proxy|no_proxy)"
)


def is_settable(name: str) -> bool:
    return not _SANDBOXS_OWN.fullmatch(name)


def is_project_path(path: str) -> bool:
    return not {"", ".", "..", ".git", ".remit"} & set(path.lower().split("/"))


def require_printable(file: JsonFile, place: Place, entry: str) -> None:
    """The user reads each entry before accepting it, so none may hide a part or pose as another line."""
    if not entry.isprintable():
        raise mistake(file, place, "holds a line break or an invisible character.", "Type it again.")


def commands(file: JsonFile, key: str, given: str | tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(given, str):
        return (_command(file, (key,), given),)
    return tuple(_command(file, (key, index), each) for index, each in enumerate(given))


def variables(file: JsonFile, given: dict[str, str]) -> dict[str, str]:
    _require_at_most(file, "env", len(given), _MAX_ENTRIES)
    for name, value in given.items():
        if not _VARIABLE.fullmatch(name):
            raise mistake(file, ("env", name), "is no variable's name.", "Use letters, digits and _.")
        if not is_settable(name):
            raise mistake(file, ("env", name), "is set by the sandbox itself.", "Remove it from this file.")
        if len(value) > _MAX_VALUE_CHARS:
            problem = f"is longer than {_MAX_VALUE_CHARS:,} characters."
            raise mistake(file, ("env", name), problem, "Put it in a file, under `stand_ins`.")
        _require_text(file, ("env", name), value)
    return given


def stand_ins(file: JsonFile, given: dict[str, str | Template]) -> dict[str, str | Template]:
    _require_at_most(file, "stand_ins", len(given), _MAX_ENTRIES)
    checked: dict[str, str | Template] = {}
    for name, content in given.items():
        path = _path(file, place := ("stand_ins", name), name)
        if any(f"{a}/".startswith(f"{b}/") for other in checked for a, b in ((path, other), (other, path))):
            raise mistake(file, place, "takes the place of another stand-in.", "Keep one of the two.")
        if isinstance(content, Template):
            content = Template(_path(file, (*place, "copy"), content.copy))
        else:
            _require_text(file, place, content)
        checked[path] = content
    return checked


def services(file: JsonFile, given: dict[str, Service]) -> dict[str, Service]:
    """Each with its port, and its kind if it has one."""
    _require_at_most(file, "services", len(given), _MAX_SERVICES)
    checked: dict[str, Service] = {}
    for name, each in given.items():
        service = _service(file, name, each)
        if other := next((other for other in checked if checked[other].port == service.port), None):
            raise mistake(file, ("services", name), f"has the same port as `{other}`.", "Give it a `port`.")
        checked[name] = service
    return checked


def mistake(file: JsonFile, place: Place, problem: str, hint: str = "") -> RemitError:
    return file.mistake(place, f"{_name_of(place)} {problem}", hint)


def _service(file: JsonFile, name: str, service: Service) -> Service:
    place = ("services", name)
    if not _NAME.fullmatch(name):
        raise mistake(file, place, "is no name for a service.", "Use letters, digits, - and _.")
    if service.command and service.kind:
        raise mistake(file, place, "has both a `kind` and a `command`.", "Keep one of the two.")
    kind = None if service.command else service.kind or _KINDS.get(name.lower())
    if not kind and not (service.command and service.port):
        hint = 'remit itself starts "postgres" and "redis", by that name or as `kind`.'
        raise mistake(file, place, "needs a `command` and a `port`.", hint)
    databases = (service.database,) if isinstance(service.database, str) else service.database
    if len(databases) > MAX_DATABASES:
        raise mistake(file, (*place, "database"), f"has more than {MAX_DATABASES} entries.")
    for key, names in (("user", (service.user,) if service.user else ()), ("database", databases)):
        if names and kind != "postgres":
            raise mistake(file, (*place, key), "is only for PostgreSQL.", "Remove it from this file.")
        if not all(_NAME.fullmatch(each) and len(each.encode()) <= _LONGEST_SQL_NAME for each in names):
            problem = f"must be at most {_LONGEST_SQL_NAME} letters, digits, - and _."
            raise mistake(file, (*place, key), problem)
    if kind:
        return replace(service, kind=kind, port=service.port or USUAL_PORTS[kind])
    return replace(
        service, command=shlex.join(split_command(_command(file, (*place, "command"), service.command)))
    )


def _command(file: JsonFile, place: Place, command: str) -> str:
    require_printable(file, place, command := command.strip())
    try:
        split_command(command, "{}")
    except UsageError as error:
        raise file.mistake(place, error.message.replace("{}", _name_of(place), 1), error.hint) from None
    return command


def _path(file: JsonFile, place: Place, given: str) -> str:
    require_printable(file, place, path := posixpath.normpath(given.strip()))
    if not is_project_path(path):
        raise mistake(file, place, "names no file of the project.", "Give a path from the workspace's root.")
    return path


def _require_text(file: JsonFile, place: Place, text: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise mistake(file, place, "holds a NUL or half of a character.", "Type it again.")


def _require_at_most(file: JsonFile, key: str, count: int, most: int) -> None:
    if count > most:
        raise mistake(file, (key,), f"has more than {most} entries.")


def _name_of(place: Place) -> str:
    from remit.jobs.configuration.json_faults import name_of

    return name_of(place)
