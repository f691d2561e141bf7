"""A bundle for a bug report. Only listed fields go in, so it has no text of a task, reply or file."""

import getpass
import json
import os
import platform
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from remit import __version__
from remit.core.errors import explain
from remit.core.home import cache_dir, config_dir, state_dir
from remit.core.job import Job
from remit.gate.acts import record_act
from remit.jobs.configuration.effective import effective_settings, workspace_at
from remit.jobs.doctor import setup
from remit.jobs.doctor.examination import examine
from remit.jobs.folders import JobFolder
from remit.ledger.jobs import recent_jobs
from remit.ledger.log import Ledger, now
from remit.models import providers
from remit.secrets import known
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner

_JOBS, _ACTIONS = 10, 20
_JOB_FIELDS = (
    *("id", "state", "reason", "verification", "warnings", "model", "privacy", "sandbox"),
    *("spent_usd", "budget_usd", "created", "updated"),
)
_ACTION_FIELDS = (
    "initiator",
    "category",
    "action",
    "decision",
    "status",
    "exit_code",
    "http_status",
    "duration_ms",
)
_NAMED_SETTINGS = ("model", "privacy")  # the others' text holds hosts, paths or commands
_OWN_FRAME = re.compile(r'^  File ".*/(remit/[\w/]+\.py)", line (\d+), in ([\w<>]+)$', re.MULTILINE)


def bundle(folder: Path) -> str:
    """As JSON. It contacts no provider. A part that can't be read says why, and the rest goes on."""
    parts: dict[str, Callable[[], object]] = {
        "machine": _machine,
        "variables that are set": _variables,
        "settings": lambda: _settings(folder),
        "doctor": lambda: msgspec.to_builtins(examine(setup.OFFLINE)),
        "jobs": _jobs,
    }
    content = {"remit": __version__, "made": now()} | {
        name: _or_why_not(part) for name, part in parts.items()
    }
    redactor = Redactor(Scanner(known.from_environment(os.environ), cache_dir()), os.urandom(16))
    shorten = _shortener(folder)
    return json.dumps(_each_text(content, lambda text: shorten(redactor.redact(text))), indent=2) + "\n"


def write(path: Path, text: str) -> None:
    """For its owner only, and never over another file or through a link."""
    record_act(Ledger(), "diagnostics", {"bytes": len(text)})
    with open(path, "x", opener=lambda name, how: os.open(name, how, 0o600)) as file:
        file.write(text)


def _or_why_not(part: Callable[[], object]) -> object:
    try:
        return part()
    except Exception as error:
        return {"unreadable": explain(error).message}


def _machine() -> dict[str, object]:
    system, packages = os.uname(), {}
    for requirement in metadata.requires("remit") or ():
        if "extra ==" not in requirement:
            name = re.split(r"[^\w.-]", requirement)[0]
            with suppress(metadata.PackageNotFoundError):
                packages[name] = metadata.version(name)
    return {
        "system": f"{system.sysname} {system.release} {system.machine}",
        "python": platform.python_version(),
        "processors": os.cpu_count(),
        "is_root": os.geteuid() == 0,
        "packages": packages,
    }


def _variables() -> list[str]:
    """Their names only."""
    wanted = {*providers.KEY_VARIABLES, "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE"}
    wanted |= {name for provider in providers.PROVIDERS for name in providers.variables(provider)}
    wanted |= {"REMIT_HOME", "REMIT_MODEL", "REMIT_NOTIFY", *(f"{name}_FILE" for name in wanted)}
    return sorted(name for name in os.environ if name.upper() in wanted)


def _settings(folder: Path) -> list[str]:
    def shown(name: str, value: Any) -> object:
        if name in _NAMED_SETTINGS or not isinstance(value, str | list | tuple | dict):
            return value
        return "set" if isinstance(value, str) else f"{len(value)} given"

    rows = effective_settings(Ledger(), workspace_at(folder))
    return [f"{row.name}: {shown(row.name, row.value)} ({row.source}, {row.state})" for row in rows]


def _jobs() -> list[dict[str, object]]:
    ledger, numbers = Ledger(), dict[str, int]()
    return [
        {name: getattr(job, name) for name in _JOB_FIELDS}
        | {
            "workspace": numbers.setdefault(job.workspace, len(numbers) + 1),
            "findings": [finding.kind for finding in job.findings],
            "last actions": _actions(ledger, job),
            "traceback": _own_frames(job),
        }
        for job in recent_jobs(ledger, None, _JOBS)
    ]


def _actions(ledger: Ledger, job: Job) -> list[str]:
    lines = []
    for action in ledger.events(job.id, "action")[-_ACTIONS:]:
        facts = action.facts
        for event in ledger.referring_to(action.seq):
            facts = facts | event.facts if event.kind == "outcome" else facts
        shown = {name: facts.get(name) for name in _ACTION_FIELDS} | {"program": _program(facts)}
        lines.append(" ".join(f"{name}={value}" for name, value in shown.items() if value is not None))
    return lines


def _program(facts: dict[str, Any]) -> str | None:
    """Only one that the system provides: any other first word is the project's or the model's."""
    name = next(iter(facts["arguments"].get("argv") or ()), "")
    is_common = re.fullmatch(r"[\w.+-]+", name) and shutil.which(name, path=f"/usr/local/bin:{os.defpath}")
    return name if is_common else None


def _own_frames(job: Job) -> list[str]:
    """Places in remit, without the message, which may quote anything."""
    file = JobFolder(job.id).path / "traceback.txt"
    text = file.read_text(errors="replace") if file.is_file() else ""
    return [f"{path}:{line} {function}" for path, line, function in _OWN_FRAME.findall(text)]


def _shortener(folder: Path) -> Callable[[str], str]:
    places = {Path.home(): "~", config_dir(): "<config>", cache_dir(): "<cache>", state_dir(): "<state>"}
    for each in (folder, *folder.parents):
        if (each / ".git").exists():
            places.setdefault(each, "<workspace>")
    names = {str(form): short for path, short in places.items() for form in (path, path.resolve())}
    names.pop("/", None)
    users = [os.environ.get("USER"), os.environ.get("LOGNAME")]
    with suppress(KeyError, OSError):
        users.append(getpass.getuser())
    names |= {name: "<user>" for name in users if name and name != "root"}
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?:(?=/)|(?<![^\W_]))(?:{longest_first})(?![^\W_])")
    return lambda text: pattern.sub(lambda match: names[match[0]], text)


def _each_text(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
