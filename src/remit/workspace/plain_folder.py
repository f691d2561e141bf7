"""A folder without a commit, seen as a repository in which every file is untracked."""

import os
from itertools import islice
from pathlib import Path

from remit.core.home import cache_dir, state_dir
from remit.effects import files
from remit.effects.git import Git
from remit.effects.local_folder import workspace_root
from remit.effects.search_path import trusted_path
from remit.workspace import kinds
from remit.workspace.repository import Repository

MAX_UNTRACKED_FILES = 20_000
# A fixed date gives the same commit to whoever makes it.
_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "@1000000000 +0000")


class PlainFolder(Repository):
    """Its git directory is remit's own, and holds one empty commit."""

    def __init__(self, root: Path) -> None:
        self.root, self.git_dir, self.object_format = root, cache_dir() / "empty.git", "sha1"
        git = Git.private(self.git_dir, self.git_dir / "objects", self.object_format, trusted_path(root))
        if not (branch := self.git_dir / "refs/heads/main").exists():
            commit = git.using(index=None, work_tree=None, **_DATES).line(
                "commit-tree", "-m", "No commits yet", git.line("mktree")
            )
            files.write_whole(branch, f"{commit}\n".encode())
        self.git = git.using(work_tree=root)


def repository_or_folder(folder: Path) -> Repository:
    root = workspace_root(folder)
    if not (root / ".git").exists():
        return PlainFolder(root)
    repository = Repository(folder)
    has_commit = repository.git.line("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))
    return repository if has_commit else PlainFolder(repository.root)


def stand_in_for(repository: Repository) -> tuple[Repository, str]:
    """The repository itself, or an empty folder with the reason why its files are not to be read."""
    root = repository.root
    if Path.home().resolve().is_relative_to(root):
        why = f"{root} is or holds your home folder"
    elif state_dir().resolve().is_relative_to(root) and isinstance(repository, PlainFolder):
        why = f"{root} holds remit's own state"
    elif isinstance(repository, PlainFolder) and _is_vast(root):
        why = f"{root} has over {MAX_UNTRACKED_FILES:,} files and no commit"
    else:
        return repository, ""
    (empty := cache_dir().resolve() / "empty").mkdir(parents=True, exist_ok=True)
    return PlainFolder(empty), why


def _is_vast(root: Path) -> bool:
    def may_be_mirrored(folder: str) -> bool:
        name = os.path.basename(folder)
        return name not in kinds.BULKY_FOLDERS and not kinds.is_python_environment(root / folder)

    return any(True for _ in islice(files.walk(root, may_be_mirrored), MAX_UNTRACKED_FILES, None))
