"""The files of a checkout or a plain folder, by git's ignore rules. These commands run no filter or hook."""

import os
from pathlib import Path

from remit.brain.rules import upwards
from remit.effects.git import Git

# Installed code, even where nothing ignores it. A tracked file counts wherever it is.
_INSTALLED = ("node_modules/", "site-packages/", ".venv/", "__pycache__/", ".remit/")
_RULES = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in _INSTALLED))


def list_files(root: Path) -> list[str]:
    paths = _ls_files(root, "--cached", "--others")
    if not os.path.lexists(root / ".git"):  # it may be a folder of repositories
        for inner in [path for path in paths if path.endswith("/")]:
            paths += [inner + path for path in list_files(root / inner)]
    return paths


def count_ignored(root: Path) -> int:
    """An ignored folder counts once."""
    paths = {path.rstrip("/") for path in _ls_files(root, "--others", "--ignored", "--directory")} | {
        ".remit"
    }
    return sum(paths.isdisjoint(upwards(path.rpartition("/")[0])) for path in paths) - 1


def _ls_files(root: Path, *options: str) -> list[str]:
    git, command = Git.of_user(root), ("ls-files", "-z", *options, *_RULES)
    if os.path.lexists(root / ".git"):
        return git.fields(*command)
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="remit-") as scratch:
        empty = Git.private(Path(scratch), Path(scratch, "objects"), "sha1", git.path)
        return empty.using(work_tree=root).fields(*command)
