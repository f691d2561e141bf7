"""Give a repository its `.remit/` folder, and say what a job would find there."""

import json
import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, convert

from remit.core.errors import RemitError
from remit.effects import files
from remit.effects.local_folder import GITIGNORE
from remit.gate.acts import acting
from remit.jobs.configuration import config_entries, repo_config
from remit.jobs.configuration.config import Config, load_config
from remit.jobs.configuration.json_file import JsonFile
from remit.jobs.configuration.verify_entries import sort_out
from remit.jobs.proposals import Proposals
from remit.jobs.request import CONFIG
from remit.ledger.log import Ledger
from remit.workspace.checks.detect import detect, unavailable
from remit.workspace.host import HostView, allowed_environment
from remit.workspace.project import ProjectFiles
from remit.workspace.repository import Repository
from remit.workspace.survey import Survey

# What a job finds by itself is not written down, since it would go stale and need accepting.
_FILES = {
    "config.json": '{\n  "carry": [],\n  "verify": []\n}\n',
    ".gitignore": f"{GITIGNORE}!/.gitignore\n",
}


class Found(Struct, frozen=True):
    tests: list[tuple[str, ...]]
    carried: list[str]
    secret_files: list[str]
    notices: list[str]


def write_files(ledger: Ledger, workspace: Path) -> dict[str, bool]:
    """Each file, and whether it was written. One that is there, if only as a link, is left alone."""
    folder = workspace / ".remit"
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        raise RemitError(f"{folder} is a link or a file, so nothing was written.", "Remove it first.")
    missing = [name for name in _FILES if not os.path.lexists(folder / name)]
    if missing:
        paths = [f".remit/{name}" for name in missing]
        with acting(ledger, "init", {"workspace": str(workspace)}) as outcome:
            outcome["touched"] = paths
            _create(folder, missing)
    return {f".remit/{name}": name in missing for name in _FILES}


def _create(folder: Path, names: list[str]) -> None:
    with suppress(FileExistsError):
        folder.mkdir()
    parent = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        for name in names:
            with open(name, "x", opener=lambda path, how: os.open(path, how, 0o666, dir_fd=parent)) as file:
                file.write(_FILES[name])
    finally:
        os.close(parent)


def propose(ledger: Ledger, repository: Repository) -> dict[str, dict[str, object]]:
    """Add the keys that the config lacks, and return them. A key that it has, even empty, stays as it is."""
    path = repository.root / CONFIG
    load_config(repository.root)  # one with a mistake is not rewritten
    if not repository.has_commit or path.is_symlink():
        return {}
    content = (file := JsonFile(path)).content
    added = {
        key: valid
        for key, each in Proposals(repository.commit("HEAD")).entries().items()
        if key not in content and (valid := _valid(file, key, each))
    }
    if added:
        arguments = {"workspace": str(repository.root), "keys": list(added)}
        with acting(ledger, "init", arguments) as outcome:
            outcome["touched"] = [CONFIG]
            mode, text = path.stat().st_mode, json.dumps(content | added, indent=2, ensure_ascii=False)
            files.write_whole(path, f"{text}\n".encode(), durable=True)
            path.chmod(mode)
    return added


def _valid(file: JsonFile, key: str, proposed: dict[str, object]) -> dict[str, object]:
    """By the config's own rules, since a single entry that breaks one would stop every job."""
    check = getattr(config_entries, "variables" if key == "env" else key)
    kept: dict[str, object] = {}
    for name, value in proposed.items():
        with suppress(RemitError):
            check(file, getattr(convert({key: kept | {name: value}}, Config), key))
            kept[name] = value
    return kept


def look(ledger: Ledger, repository: Repository) -> Found | None:
    """None before the first commit. It runs nothing of the repository's."""
    wanted, granted = load_config(repository.root), ledger.grants(str(repository.root))
    config = repo_config.in_force(wanted, granted)
    if not repository.has_commit:
        return None
    base = repository.commit("HEAD")
    survey = Survey(base, config.carry)
    env = allowed_environment(os.environ)
    host = HostView(env, repository.root, repository.git_dir, survey.python_environments)
    project = ProjectFiles(base, host.env, bool(config.setup))
    return Found(
        list(sort_out(config.verify, repository.root, repository.root).commands) or list(detect(project)),
        sorted((*survey.dependencies, *survey.builds, *survey.code)),
        sorted(set(survey.secret_files)),
        [*([] if config.verify else unavailable(project)), *repo_config.inert_notices(wanted, granted)],
    )
