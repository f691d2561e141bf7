"""The user's repository. It is only read, except that a handoff adds objects and one branch."""

import os
import posixpath
import re
from bisect import bisect_left
from functools import cache, cached_property
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import NamedTuple

from remit.core import saved
from remit.core.errors import RemitError
from remit.core.paths import folders_above
from remit.effects.git import Git, GitError
from remit.secrets.files import secret_paths

LINK, SUBMODULE = "120000", "160000"


class Repository:
    def __init__(self, folder: Path) -> None:
        try:
            facts = Git.of_user(folder).line(
                "rev-parse",
                "--path-format=absolute",
                "--show-toplevel",
                "--git-common-dir",
                "--show-object-format",
            )
        except GitError as error:
            if not any(sign in error.message for sign in ("not a git repository", "in a work tree")):
                raise
            raise RemitError(
                f"{folder} is not in a git repository.",
                "Go to one, give --repo DIR, or run `git init` and commit.",
            ) from None
        if facts.startswith("--"):  # git repeats an option that it doesn't know
            raise RemitError("Your git is too old.", "Install git 2.32 or newer.")
        if facts.count("\n") != 2:
            raise RemitError("The repository's path holds a line break.", "Rename its folder.")
        root, git_dir, self.object_format = facts.split("\n")
        self.root, self.git_dir = Path(root), Path(git_dir)
        self.git = Git.of_user(self.root)

    def private_git(self, git_dir: Path) -> Git:
        """Git that reads this repository's objects and writes only to `git_dir`."""
        return Git.private(git_dir, self.git_dir / "objects", self.object_format, self.git.path)

    def commit(self, ref: str) -> "Commit":
        if oid := self._resolve(f"{ref}^{{commit}}"):
            return Commit(self, oid)
        if ref == "HEAD":
            raise RemitError(
                "This branch has no commits yet.", "A job starts from a commit, so make one first."
            )
        raise RemitError(
            f"There is no commit {ref!r} in {self.root}.", "Give a branch, a tag or a commit id."
        )

    @property
    def is_partial(self) -> bool:
        return any(self.git_dir.glob("objects/pack/*.promisor"))

    @property
    def has_commit(self) -> bool:
        return bool(self._resolve("HEAD^{commit}"))

    def has_branch(self, name: str) -> bool:
        return bool(self.branch_tip(name))

    def branch_tip(self, name: str) -> str:
        """Empty if there is no such branch."""
        return self._resolve(f"refs/heads/{name}")

    def is_checked_out(self, name: str) -> bool:
        """In any of the repository's work trees."""
        return f"branch refs/heads/{name}" in self.git.line("worktree", "list", "--porcelain").split("\n")

    def _resolve(self, name: str) -> str:
        return self.git.line("rev-parse", "--quiet", "--verify", "--end-of-options", name, ok=(0, 1))


class Entry(NamedTuple):
    mode: str
    oid: str


class Commit:
    """The files of one commit, read from git's objects."""

    def __init__(self, repository: Repository, oid: str) -> None:
        self.repository = repository
        self.oid = oid

    @cached_property
    def tree(self) -> str:
        return self.repository.git.line("rev-parse", f"{self.oid}^{{tree}}")

    @cached_property
    def _listing(self) -> dict[str, str]:
        """Each path with its mode, type and id."""
        lines = self.repository.git.fields("ls-tree", "-r", "-z", "--full-tree", self.oid)
        return {path: facts for facts, _, path in (line.partition("\t") for line in lines)}

    @cached_property
    def secret_files(self) -> list[str]:
        return secret_paths(self._listing)

    @cached_property
    def unfetched(self) -> list[str]:
        """The files whose content a partial clone doesn't have. They are never fetched."""
        if not self.repository.is_partial:
            return []
        objects = self.repository.git.line("rev-list", "--objects", "--missing=print", self.tree)
        lacking = set(re.findall(r"(?m)^\?(\w+)$", objects))
        return [path for path, facts in self._listing.items() if facts.rpartition(" ")[2] in lacking]

    @cached_property
    def unseen(self) -> frozenset[str]:
        """The files that a job doesn't get. They stay on its branch as they are."""
        return frozenset((*self.secret_files, *self.unfetched))

    @cached_property
    def files(self) -> list[str]:
        """Sorted, without the unseen."""
        return sorted(filterfalse(self.unseen.__contains__, self._listing))

    @cached_property
    def submodules(self) -> list[str]:
        listing = self._listing.items()
        return [path for path, facts in listing if facts[:6] == SUBMODULE and path not in self.unseen]

    @cached_property
    def attribute_files(self) -> dict[str, str]:
        return {path: facts for path, facts in self._listing.items() if path.endswith(".gitattributes")}

    def entry(self, path: str) -> Entry | None:
        mode, _, oid = self._listing.get(path, "  ").split(" ")
        return Entry(mode, oid) if mode else None

    def index_lines(self) -> list[str]:
        """`files`, as `git update-index --index-info` takes them."""
        return [f"{self._listing[path]}\t{path}" for path in self.files]

    def beneath(self, folder: str) -> list[str]:
        after_slash = chr(ord("/") + 1)
        return self.files[
            bisect_left(self.files, folder + "/") : bisect_left(self.files, folder + after_slash)
        ]

    def emptied_by(self, removed: set[str], kept_folders: set[str]) -> set[str]:
        """What to delete to remove these files: git keeps no empty folder, and Python would import one."""

        @cache
        def goes(folder: str) -> bool:
            return folder not in kept_folders and removed.issuperset(self.beneath(folder))

        return {[path, *takewhile(goes, folders_above(path))][-1] for path in removed}

    def holds(self, path: str) -> bool:
        """As a file or as a folder."""
        return path in self._listing or bool(self.beneath(path))

    def has_room_for(self, path: str) -> bool:
        """Whether it could be added without displacing anything."""
        return not self.holds(path) and not any(map(self.entry, folders_above(path)))

    def read(self, path: str) -> str:
        """Empty if there is no such file. One link to another of the commit's files is followed."""
        entry = self.entry(path := self.followed(path))
        if not entry or entry.mode in (LINK, SUBMODULE) or path in self.unseen:
            return ""
        return saved.loose_text(self.blob(entry.oid))

    def followed(self, path: str) -> str:
        """Where it leads, if it is a link."""
        if (entry := self.entry(path)) and entry.mode == LINK:
            return posixpath.normpath(
                posixpath.join(posixpath.dirname(path), os.fsdecode(self.blob(entry.oid)))
            )
        return path

    def blob(self, oid: str) -> bytes:
        return self.repository.git.run("cat-file", "blob", oid)
