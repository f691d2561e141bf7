"""The files of a checkout or a plain folder, by git's ignore rules. These commands run no filter or hook."""

import os
from pathlib import Path

from remit.effects.git import Git

# Installed code, even where nothing ignores it. A tracked file counts wherever it is.
_INSTALLED = ("node_modules/", "site-packages/", ".venv/", "__pycache__/", ".remit/")
_RULES = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in _INSTALLED))


def list_files(root: Path, scratch: Path) -> list[str]:
    """`scratch` takes an empty git directory, if `root` is no repository."""
    paths = _git(root, scratch).fields("ls-files", "-z", "--cached", "--others", *_RULES)
    if not os.path.lexists(root / ".git"):  # it may be a folder of repositories
        for inner in [path for path in paths if path.endswith("/")]:
            paths += [inner + path for path in list_files(root / inner, scratch)]
    return paths


def count_ignored(root: Path, scratch: Path) -> int:
    """An ignored folder counts once."""
    paths = _git(root, scratch).fields("ls-files", "-z", "--others", "--ignored", "--directory", *_RULES)
    return sum(not path.startswith(".remit/") for path in paths)


def _git(root: Path, scratch: Path) -> Git:
    git = Git.of_user(root)
    if os.path.lexists(root / ".git"):
        return git
    from remit.effects.files import remove

    remove(scratch / "config")  # it may have come with the folder
    return Git.private(scratch, scratch / "objects", "sha1", git.path).using(work_tree=root)
