"""What `remit init` proposes under `env`, `stand_ins` and `services`. It runs nothing of the repository's."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import msgspec

from remit.core import saved
from remit.effects.git import SECRET_PATHSPECS, ignored
from remit.jobs import dotenv
from remit.jobs.configuration.config_entries import MAX_DATABASES
from remit.jobs.dotenv import DUMMY
from remit.jobs.stand_ins import TEMPLATE_MARK, scanner_for
from remit.secrets.files import is_secret_path
from remit.secrets.names import credential_kind
from remit.workspace.needs import USUAL_PORTS, Kind, Service
from remit.workspace.repository import LINK, SUBMODULE, Commit
from remit.workspace.services.running import variables
from remit.workspace.survey import Survey

_MAX_FILES, _MAX_FILE_BYTES, _MAX_VARIABLES = 50, 64 << 10, 200
_IN_YAML = re.compile(r"""^[ \t]*(?:- *)?["']?([A-Z][A-Z0-9_]+)(?:=|["']?: +)([^\r\n]+)""", re.MULTILINE)
_YAML_WITH_SERVICES = re.compile(
    r"(?:^|/)(?:docker-)?compose[\w.-]*\.ya?ml$|^\.github/workflows/[^/]+\.ya?ml$|^\.gitlab-ci\.yml$"
    r"|^\.circleci/config\.yml$"
)
_IMAGE = (
    r"""(?m)^[ \t]*(?:- *|(?:- *)?(?:image|name): *)["']?(?:[\w.-]+/)*(?:{})(?::[\w${{]|["']?[ \t\r]*$)"""
)
_IMAGES: dict[Kind, str] = {"postgres": "postgres|postgresql|postgis|pgvector", "redis": "redis|valkey"}
_SCHEMES: dict[str, Kind] = {
    "postgres": "postgres",
    "psql": "postgres",
    "postgis": "postgres",
    "redis": "redis",
}
_DATABASE = r"(?:\w+_)?(?:DB|DATABASE|POSTGRES|POSTGRESQL|PG|SQL)_?"
_USER, _NAME = re.compile(_DATABASE + "USER(?:NAME)?"), re.compile(_DATABASE + "(?:NAME|DB|DATABASE)")
_HOST = re.compile(rf"(?:{_DATABASE}|(?:\w+_)?REDIS_)(?:HOST|HOSTNAME|SERVER)")
_PORT = re.compile(_DATABASE + "PORT")
_SQL_NAME = re.compile(r"\w[\w-]{0,62}", re.ASCII)
# Reading a variable in a way that fails without it, in Python, Ruby and Elixir.
_REQUIRED = r"""(environ\[|ENV\.fetch\(|fetch_env!\(|[ (]env\()["'][A-Z][A-Z0-9_]+["'](\]( *[^ =]|$)|\))"""
_LOADERS = 'dotenv|read_env|decouple|env_file|env-file|"(next|vite|nuxt|prisma|react-scripts|@nestjs/config)"'


class Proposals:
    """No value of a secret file is copied, other than a switch or a small number."""

    def __init__(self, base: Commit) -> None:
        self._base, self._scanner = base, scanner_for(base)
        self._templates = dict(list(self._find_templates())[:_MAX_FILES])
        paths = [path for path in base.files if _YAML_WITH_SERVICES.search(path)][:_MAX_FILES]
        # CI comes last and so wins, since it runs the tests.
        self._yaml = [
            base.read(path)[:_MAX_FILE_BYTES] for path in sorted(paths, key=lambda each: each[0] == ".")
        ]
        self._in_yaml = self._safe(
            {
                name: dotenv.unquoted(value)
                for text in self._yaml
                for name, value in _IN_YAML.findall(text)
                if "$" not in value
            }
        )
        self._dotenvs = {path: dotenv.anonymous(self._read_own(path)) for path in self._own_dotenvs()}
        for target, source in self._templates.items():
            if dotenv.is_dotenv(target):
                self._dotenvs[target] = self._dotenvs.get(target, {}) | self._safe(
                    dotenv.settings(self._text(source))
                )
        self._in_dotenvs = {name: value for each in self._dotenvs.values() for name, value in each.items()}
        self._values = self._in_dotenvs | self._in_yaml

    def entries(self) -> dict[str, dict[str, object]]:
        services = dict(self._services())
        found = {"services": services, "env": self._env(services), "stand_ins": dict(self._stand_ins())}
        return {key: msgspec.to_builtins(value) for key, value in found.items() if value}

    def _services(self) -> Iterator[tuple[Kind, Service]]:
        for kind, images in _IMAGES.items():
            urls = [value for value in self._values.values() if _kind_of(value) == kind]
            if urls or any(re.search(_IMAGE.format(images), text) for text in self._yaml):
                yield kind, self._postgres(urls) if kind == "postgres" else Service()

    def _postgres(self, urls: list[str]) -> Service:
        users, names, ports = self._named(_USER), self._named(_NAME), self._named(_PORT)
        for url in urls:
            with suppress(ValueError):
                parts = urlsplit(url)
                users, names = [*users, unquote(parts.username or "")], [*names, unquote(parts.path[1:])]
        users, names = (
            [each for each in given if _SQL_NAME.fullmatch(each) and each != DUMMY]
            for given in (users, names)
        )
        user = next((each for each in reversed(users) if each != "postgres"), "")
        databases = tuple(each for each in dict.fromkeys(reversed(names)) if each != "postgres")
        databases = databases[:MAX_DATABASES]
        port = next((int(each) for each in ports if each.isdecimal() and 1024 <= int(each) < 1 << 16), None)
        return Service(
            user=user,
            database=databases[0] if len(databases) == 1 else databases,
            port=None if port in USUAL_PORTS.values() else port,
        )

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        return [value for name, value in self._values.items() if pattern.fullmatch(name)]

    def _env(self, services: dict[Kind, Service]) -> dict[str, str]:
        required = set(re.findall(r"""["']([A-Z][A-Z0-9_]+)["']""", self._grep("-h", "-o", _REQUIRED)))
        wanted = {name for name in required if name in self._values or credential_kind(name)}
        wanted |= self._in_yaml.keys() & {"DJANGO_SETTINGS_MODULE"}
        if self._in_dotenvs and not self._grep("-l", "-i", _LOADERS):  # then nothing would read a stand-in
            wanted |= self._in_dotenvs.keys()
        env = {
            name: self._values.get(name) or DUMMY for name in sorted(wanted) if self._values.get(name) != ""
        }
        provided: dict[str, str] = {}
        for kind, service in services.items():
            provided |= variables(
                msgspec.structs.replace(service, kind=kind), service.port or USUAL_PORTS[kind]
            )
        for name, value in self._values.items():
            # A compose file's host names lead nowhere in the sandbox.
            if (name in env or name in self._in_dotenvs) and (served := _kind_of(value)):
                own = provided["DATABASE_URL" if served == "postgres" else "REDIS_URL"]
                env[name] = value.partition("://")[0] + "://" + own.partition("://")[2]
            elif services and _HOST.fullmatch(name) and (name in env or name in self._in_dotenvs):
                env[name] = "127.0.0.1"
            elif (
                "postgres" in services and value == DUMMY and (_USER.fullmatch(name) or _NAME.fullmatch(name))
            ):
                env[name] = provided["PGUSER" if _USER.fullmatch(name) else "PGDATABASE"]
        return {
            name: value
            for name, value in list(env.items())[:_MAX_VARIABLES]
            if name not in provided or ("+" in value and _kind_of(value))
        }

    def _stand_ins(self) -> Iterator[tuple[str, object]]:
        for target in sorted({*self._templates, *self._dotenvs}):
            source, settings = self._templates.get(target), self._dotenvs.get(target)
            text = self._text(source) if source else ""
            if (
                source
                and not self._scanner.spans(text.encode())
                and settings in (None, dotenv.settings(text))
            ):
                yield target, {"copy": source}
            elif settings:
                yield target, "".join(f"{name}={dotenv.quoted(value)}\n" for name, value in settings.items())

    def _find_templates(self) -> Iterator[tuple[str, str]]:
        """Each absent file that has one, with its template."""
        base, found = self._base, {}
        for source in (*base.secret_files, *base.files):
            folder, name = posixpath.split(source)
            if (plain := TEMPLATE_MARK.sub("", name)) != name or name in ("example.env", "sample.env"):
                target = posixpath.join(folder, ".env" if plain in ("env", name) else plain)
                entry = base.entry(source)
                is_file = entry and entry.mode not in (LINK, SUBMODULE) and source not in base.unfetched
                if plain and is_file and source.isprintable() and base.has_room_for(target):
                    found[target] = source
        local = set(ignored(base.repository.git, list(found)))
        return (
            (target, source) for target, source in found.items() if is_secret_path(target) or target in local
        )

    def _own_dotenvs(self) -> list[str]:
        """Those that tests would load."""
        paths = sorted(set(Survey(self._base).secret_files))
        names = (".env", ".env.local", ".env.test", ".env.test.local", ".env.testing")
        return [path for path in paths if posixpath.basename(path) in names and path.isprintable()][
            :_MAX_FILES
        ]

    def _read_own(self, path: str) -> dict[str, str]:
        file = self._base.repository.root / path
        with suppress(OSError):
            if file.is_file() and not file.is_symlink() and file.stat().st_size <= _MAX_FILE_BYTES:
                return dotenv.settings(saved.loose_text(file.read_bytes()))
        return {}

    def _text(self, path: str) -> str:
        entry = self._base.entry(path)
        return saved.loose_text(self._base.blob(entry.oid)) if entry else ""

    def _safe(self, settings: dict[str, str]) -> dict[str, str]:
        def safe(name: str, value: str) -> str:
            if self._scanner.spans(f"{name}={value}".encode()) or not value.isprintable():
                return dotenv.dummy_for(value)
            return value or (DUMMY if credential_kind(name) else "")

        return {name: safe(name, value) for name, value in settings.items()}

    def _grep(self, *options: str) -> str:
        search = ("grep", "-I", "-E", "--no-color", "--no-textconv", "--no-recurse-submodules", *options)
        paths = (*SECRET_PATHSPECS, ":(exclude)*.md")
        return self._base.repository.git.line(*search, self._base.oid, "--", *paths, ok=(0, 1, 128))


def _kind_of(value: str) -> Kind | None:
    scheme = re.match(r"(postgres|psql|postgis|redis)(?:ql)?(?:\+\w+)?://", value)
    return _SCHEMES[scheme[1]] if scheme else None
