"""The content of the stand-ins, and the rule that no secret enters the sandbox through the configuration."""

import os
import re
from collections.abc import Collection
from pathlib import Path

import msgspec

from remit.core.errors import RemitError
from remit.core.home import cache_dir
from remit.jobs.configuration.config import Config
from remit.jobs.configuration.config_entries import Place, mistake
from remit.jobs.configuration.json_file import JsonFile
from remit.jobs.request import CONFIG
from remit.secrets import known
from remit.secrets.files import is_secret_path
from remit.secrets.scanner import Scanner
from remit.workspace.needs import Needs, Template
from remit.workspace.plain_folder import repository_or_folder
from remit.workspace.repository import LINK, SUBMODULE, Commit
from remit.workspace.survey import Survey

TEMPLATE_MARK = re.compile(r"(?i)[._-](?:example|sample|template|tmpl|tpl|dist|defaults)(?![a-z])")
_USE_A_DUMMY = "No secret may enter the sandbox. Use a dummy, and change the real one if it was committed."


def contents(base: Commit, needs: Needs, scanner: Scanner) -> dict[str, bytes]:
    """Of the exposed files, and of the stand-ins for those that are still absent."""
    found = {path: base.blob(blob) for path, blob in needs.exposed.items()}
    for path, given in needs.stand_ins.items():
        if path not in base.secret_files and not base.has_room_for(path):
            problem = "is no absent file: the commit has it, or has a file or a link on the way to it."
            raise _mistake(base.repository.root, ("stand_ins", path), problem, "Remove it from this file.")
        if path not in found:
            found[path] = (
                _copy(base, path, given.copy, needs.exposed, scanner)
                if isinstance(given, Template)
                else given.encode()
            )
    return found


def scanner_for(base: Commit) -> Scanner:
    """It knows the values of the user's variables and secret files."""
    return Scanner(Survey(base).known_secrets() | known.from_environment(os.environ), cache_dir())


def require_fit_to_show(workspace: Path, config: Config) -> None:
    """Before its values are printed or accepted."""
    if config.env or config.stand_ins or config.services:
        require_no_secrets(workspace, config, scanner_for(repository_or_folder(workspace).commit("HEAD")))


def require_no_secrets(workspace: Path, config: Config, scanner: Scanner) -> None:
    texts: dict[Place, str] = {("env", name): f"{name}={value}" for name, value in config.env.items()}
    texts |= {("stand_ins", path): each for path, each in config.stand_ins.items() if isinstance(each, str)}
    for name, service in config.services.items():
        texts["services", name] = service.command or msgspec.json.encode(service).decode()
    for place, text in texts.items():
        if spans := scanner.spans(text.encode()):
            raise _mistake(workspace, place, f"holds a secret ({spans[0].kind}).", _USE_A_DUMMY)


def _copy(base: Commit, path: str, source: str, exposed: Collection[str], scanner: Scanner) -> bytes:
    def refusal(problem: str, hint: str) -> RemitError:
        return _mistake(base.repository.root, ("stand_ins", path), f"copies {source}, {problem}.", hint)

    entry = base.entry(source)
    if not entry or entry.mode in (LINK, SUBMODULE) or source in base.unfetched:
        raise refusal("which is no committed file", "Commit it, or give the text itself.")
    content = base.blob(entry.oid)
    if source in exposed and is_secret_path(path):
        return content
    hint = "Give a text with dummies in its place"
    hint += (
        f", or run `remit trust --expose {source}`."
        if is_secret_path(source) and is_secret_path(path)
        else "."
    )
    if is_secret_path(source) and not TEMPLATE_MARK.search(source.rpartition("/")[2]):
        raise refusal("which is a secret file and no template", hint)
    if spans := scanner.spans(content):
        line = content.count(b"\n", 0, spans[0].start) + 1
        raise refusal(f"whose line {line} holds a secret ({spans[0].kind})", hint)
    return content


def _mistake(workspace: Path, place: Place, problem: str, hint: str) -> RemitError:
    return mistake(JsonFile(workspace / CONFIG), place, problem, hint)
