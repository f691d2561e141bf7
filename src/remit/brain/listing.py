"""The files of a checkout or a plain folder, by git's ignore rules. These commands run no filter or hook."""

import os
from functools import cached_property
from pathlib import Path

from remit.brain.rules import upwards
from remit.effects.git import Git

# Installed code, even where nothing ignores it. A tracked file counts wherever it is.
_INSTALLED = ("node_modules/", "site-packages/", ".venv/", "__pycache__/", ".remit/")
_SKIPPED = tuple(f"--exclude={pattern}" for pattern in _INSTALLED)
_RULES = ("--exclude-standard", *_SKIPPED)
_MOST_NAMED = 200  # paths in one command


class Listing:
    """One walk of the tracked folders serves both the graph and the search for secret files."""

    def __init__(self, root: Path) -> None:
        self.root = root
        # `--others` leaves out a folder that has taken the place of a tracked file, and `--killed` has it.
        tagged = _ls_files(root, "-t", "--cached", "--others", "--killed", "--directory", *_SKIPPED)
        self.tracked = [each[2:] for each in tagged if each[0] not in "?K"]
        # Ignored or not. A folder with no tracked file stands for all that it holds, and ends in a slash.
        self.untracked = [each[2:] for each in tagged if each[0] in "?K"]

    @cached_property
    def files(self) -> list[str]:
        """Without the ignored ones."""
        if not self.untracked:
            return self.tracked
        places = self.untracked if len(self.untracked) <= _MOST_NAMED else []
        new = _ls_files(self.root, "--others", *_RULES, "--", *(f":(literal){each}" for each in places))
        if not os.path.lexists(self.root / ".git"):  # it may be a folder of repositories
            for inner in [path for path in new if path.endswith("/")]:
                new += [inner + path for path in list_files(self.root / inner)]
        return self.tracked + new


def list_files(root: Path) -> list[str]:
    return Listing(root).files


def count_ignored(root: Path) -> int:
    """An ignored folder counts once."""
    ignored = _ls_files(root, "--others", "--ignored", "--directory", *_RULES)
    paths = {path.rstrip("/") for path in ignored} | {".remit"}
    return sum(paths.isdisjoint(upwards(path.rpartition("/")[0])) for path in paths) - 1


def _ls_files(root: Path, *options: str) -> list[str]:
    git, command = Git.of_user(root), ("ls-files", "-z", *options)
    if os.path.lexists(root / ".git"):
        return git.fields(*command)
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="remit-") as scratch:
        empty = Git.private(Path(scratch), Path(scratch, "objects"), "sha1", git.path)
        return empty.using(work_tree=root).fields(*command)
