"""The ignored part of a workspace's `.remit/`: what remit made here, as against what a commit brought."""

import os
from contextlib import suppress
from pathlib import Path

from remit.core.errors import RemitError
from remit.core.home import repository_around
from remit.effects.git import Git, GitError

NAME = ".remit"
GITIGNORE = "/*\n!/config.json\n!/flows/\n"  # it ignores itself too, so `git status` stays clean


def workspace_root(folder: Path) -> Path:
    """The top of the repository that the folder is in, or the folder itself if it is in none."""
    return repository_around(folder) or folder


def local_folder(root: Path, name: str, *, create: bool = True) -> Path:
    """`.remit/<name>/`, once it is sure that no commit supplied it and that no link leads out of it.

    Without `create`, the folder that is returned may not exist.
    """
    top, folder = root / NAME, root / NAME / name
    for each in (top, folder):
        if each.is_symlink() or (each.exists() and not each.is_dir()):
            raise RemitError(f"{each} is a link or a file, so remit won't use it.", "Remove it first.")
    if folder.exists():
        _refuse_links(folder)
    if (create or folder.exists()) and _is_tracked(root, name):
        raise RemitError(
            f"{NAME}/{name} is in git, so anyone who can commit may have written it. remit won't use it.",
            f"Run `git rm -r {NAME}/{name}`, then this command again.",
        )
    if create:
        top.mkdir(exist_ok=True)
        with suppress(FileExistsError), (top / ".gitignore").open("x") as file:
            file.write(GITIGNORE)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _refuse_links(folder: Path) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                raise RemitError(f"{entry.path} is a link, so remit won't use it.", "Remove it first.")
            if entry.is_dir():
                _refuse_links(Path(entry.path))


def _is_tracked(root: Path, name: str) -> bool:
    if os.path.lexists(root / NAME / ".git") or os.path.lexists(root / NAME / name / ".git"):
        return True  # a submodule
    if not os.path.lexists(root / ".git"):
        return False
    try:
        # In any letter case, since many file systems take `.Remit` for the same folder.
        return bool(Git.of_user(root).run("ls-files", "-z", "--", f":(icase,literal){NAME}/{name}"))
    except GitError as error:
        raise RemitError(f"Can't tell whether {NAME}/{name} is in git.", error.message) from None
