"""Commit a tree in the user's checkout, around their uncommitted work, or leave all as it was."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from remit.core.errors import RemitError
from remit.core.paths import folders_above, named
from remit.effects import files
from remit.effects.git import Git, GitError, nul_separated
from remit.effects.user_git import UserGit

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or `git am`",
    "BISECT_LOG": "bisect",
    "sequencer": "cherry-pick or revert",
}
_REFS_UNDER_WAY = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}  # no files in a reftable


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root, self.user = root, UserGit(root)
        self.git = self.user.plumbing
        self.branch, self.head = self._position()
        try:
            self.git.run("var", "GIT_COMMITTER_IDENT")
        except GitError:
            raise RemitError("git doesn't know who you are.", "Set user.name and user.email.") from None

    def require_room_for(self, tree: str) -> list[str]:
        """The paths that it changes."""
        fields = self.git.fields("diff-tree", "-r", "-z", "--no-renames", "--name-status", self.head, tree)
        changes = dict(zip(fields[1::2], fields[::2], strict=True))
        folders = {folder for path in changes for folder in folders_above(path)}
        in_the_way = {
            path
            for path in self._uncommitted()
            if path in changes or path in folders or any(each in changes for each in folders_above(path))
        }
        # Git would overwrite ignored files without a word.
        present = [path for path in folders if self._is_file(path)]
        for path in (path for path, how in changes.items() if how == "A"):
            if self._is_file(path):
                present.append(path)
            elif (self.root / path).is_dir():
                present += [f"{path}/{each}" for each, _ in files.walk(self.root / path, lambda _: True)]
        in_the_way |= {path for path in present if changes.get(path) != "D"}
        if in_the_way:
            raise RemitError(
                f"Uncommitted work is in the way: {named(list(in_the_way))}. Nothing was changed.",
                "Commit it or move it aside, then merge again.",
            )
        return list(changes)

    def commit(self, tree: str, message: str) -> str:
        """The branch moves last. Hooks find the new files in place, and an index that holds only `tree`."""
        self._require_unmoved()
        paths, uncommitted = self.require_room_for(tree), self._uncommitted()
        above = {self.root / folder for path in paths for folder in folders_above(path)}
        index, new_folders = self.user.path("index"), [each for each in above if not os.path.lexists(each)]
        with tempfile.TemporaryDirectory(prefix="remit-", dir=index.parent) as folder:
            scratch = Path(folder)
            shutil.copy2(index, scratch / "index")
            staging = self.git.using(index=scratch / "index")
            staging.run("read-tree", "-m", "-i", tree)
            self._switch(self.head, tree, "--dry-run")
            try:
                self._switch(self.head, tree)
                commit = self._make_commit(staging, scratch, message)
                if taken := uncommitted.intersection(self._differing(self.head, commit)):
                    raise RemitError(
                        f"A hook added your uncommitted work to the commit: {named(list(taken))}."
                    )
                self._require_unmoved()
                self.git.run("read-tree", "-m", "-i", tree, commit)  # what the hooks staged
                self._move_branch(commit)
            except BaseException as error:
                if self._position() != (self.branch, self.head):
                    raise
                state = self._take_back(tree, paths, uncommitted, staging)
                for each in sorted(new_folders, reverse=True):  # git leaves one that a hook has emptied
                    with suppress(OSError):
                        each.rmdir()
                if isinstance(error, RemitError):
                    raise RemitError(
                        f"{error.message} Nothing was merged.", f"{state} {error.hint}".strip()
                    ) from None
                raise
        return commit

    def run_closing_hooks(self) -> None:
        self.user.hook("post-commit")
        self.user.hook("post-merge", "1")  # 1 tells it that the branch was squashed

    def _make_commit(self, staging: Git, scratch: Path, message: str) -> str:
        index, draft = scratch / "index", scratch / "COMMIT_EDITMSG"
        draft.write_bytes(self.git.run("stripspace", feed=os.fsencode(message)))
        staging.run("update-index", "-q", "--refresh", ok=(0, 1))
        for name, *arguments in (
            ("pre-commit",),
            ("pre-merge-commit",),
            ("prepare-commit-msg", str(draft), "message"),
            ("commit-msg", str(draft)),
        ):
            if not self.user.hook(name, *arguments, index=index):
                hint = "--message sets the commit's message." if arguments else ""
                raise RemitError(f"Your {name} hook refused.", hint)
        signs = self.git.line("config", "--type=bool", "commit.gpgSign", ok=(0, 1)) == "true"
        options = ("-p", self.head, "-F", str(draft), *(["-S"] if signs else []))
        if not (commit := self.user.attended("commit-tree", *options, staging.line("write-tree"))):
            raise RemitError(f"git could not {'sign' if signs else 'make'} the commit.")
        return commit

    def _move_branch(self, commit: str) -> None:
        if self.user.attended("update-ref", "-m", "remit merge", "HEAD", commit, self.head) is None:
            raise RemitError(f"git could not move {self.branch}.")

    def _take_back(self, tree: str, paths: list[str], uncommitted: set[str], staging: Git) -> str:
        """Says how the checkout stands. A formatter may have rewritten the merged files meanwhile."""
        try:
            staging.run("read-tree", "-m", "-i", tree)
            staging.run("update-index", "-q", "--refresh", ok=(0, 1))
            edited = set(staging.fields("diff-files", "-z", "--name-only")).intersection(paths)
            for git in (staging, self.git):
                git.run("update-index", "--add", "--remove", "-z", "--stdin", feed=nul_separated(edited))
            as_left = staging.line("write-tree")
            self._switch(as_left, self.head)
        except GitError as error:
            return f"The merged files could not be taken back ({error.message}). `git status` shows them."
        # Not taken back, since the user may have saved them while the hook ran.
        others = self._uncommitted() - uncommitted
        state = (
            f"Changed meanwhile, and left so: {named(list(others))}."
            if others
            else "Your checkout is as it was."
        )
        return state + (f" `git diff {tree[:10]} {as_left[:10]}` shows the hook's edits." if edited else "")

    def _switch(self, old: str, new: str, *options: str) -> None:
        """Git's two-tree merge, which keeps all other changes and refuses to overwrite one."""
        self.git.run("update-index", "-q", "--refresh", ok=(0, 1))
        self.git.run("read-tree", "-m", "-u", "--no-recurse-submodules", *options, old, new)

    def _differing(self, old: str, new: str) -> list[str]:
        return self.git.fields("diff-tree", "-r", "-z", "--no-renames", "--name-only", old, new)

    def _uncommitted(self) -> set[str]:
        status = self.git.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return {line[3:].removesuffix("/") for line in status}

    def _is_file(self, path: str) -> bool:
        place = self.root / path
        return place.is_symlink() or (place.exists() and not place.is_dir())

    def _require_unmoved(self) -> None:
        if self._position() != (self.branch, self.head):
            raise RemitError("Your HEAD moved during the merge.", "Look at `git status`, then merge again.")

    def _position(self) -> tuple[str, str]:
        git_dir = self.user.path("HEAD").parent
        under_way = [what for name, what in _UNDER_WAY.items() if (git_dir / name).exists()]
        under_way += [what for ref, what in _REFS_UNDER_WAY.items() if self._resolved(ref)]
        if under_way:
            raise RemitError(f"A {under_way[0]} is under way in {self.root}.", "Finish or abort it first.")
        if not (ref := self.git.line("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))):
            raise RemitError("Your HEAD is detached.", "Switch to the branch that should get the work.")
        if not (head := self._resolved("HEAD")):
            raise RemitError("This branch has no commits yet.", "Switch to the one that should get the work.")
        if self.git.run("ls-files", "--unmerged"):
            raise RemitError("Your checkout has unresolved conflicts.", "Resolve them first.")
        return ref.removeprefix("refs/heads/"), head

    def _resolved(self, ref: str) -> str:
        return self.git.line("rev-parse", "--quiet", "--verify", ref, ok=(0, 1))
