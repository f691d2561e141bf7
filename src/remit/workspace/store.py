"""A job's own git objects. They stay here until a handoff has been scanned."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from remit.core.effects import CreateBranch, Effect, Outcome
from remit.effects.git import SECRET_PATHSPECS, nul_separated
from remit.workspace import lfs
from remit.workspace.layouts import Layout
from remit.workspace.repository import SUBMODULE, Commit

if TYPE_CHECKING:
    from remit.policy.exclusions import Exclusions

# The job's own copy is removed after the handoff, so this one must survive a power cut.
SYNCED = (
    *("-c", "core.fsync=loose-object,reference", "-c", "core.fsyncMethod=batch"),
    *("-c", "core.fsyncObjectFiles=true"),  # git knows only this before 2.36
)


class Change(NamedTuple):
    path: str
    old: str | None  # blob ids
    new: str | None
    mode: str


class Store:
    def __init__(self, base: Commit, git_dir: Path, excludes: "Exclusions | None" = None) -> None:
        self.base, self.excludes = base, excludes
        self.excluded = frozenset(filter(excludes, base.files) if excludes else ())
        self.git_dir = git_dir
        self.git = base.repository.private_git(git_dir)
        if (shallow := base.repository.git_dir / "shallow").exists():
            shutil.copyfile(shallow, git_dir / "shallow")

    def changes(self, tree: str) -> list[Change]:
        fields = self.git.fields("diff-tree", "-r", "-z", "--no-renames", self.base.oid, tree)
        found = []
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, mode, old, new, status = facts[1:].split()
            has_old, has_new = status != "A" and old_mode != SUBMODULE, status != "D" and mode != SUBMODULE
            found.append(Change(path, old if has_old else None, new if has_new else None, mode))
        return found

    def blobs(self, changes: list[Change]) -> dict[str, bytes]:
        oids = list({oid for change in changes for oid in (change.old, change.new) if oid})
        output = self.git.run("cat-file", "--batch", feed="".join(f"{oid}\n" for oid in oids).encode())
        found, position = {}, 0
        for oid in oids:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start].split()[2])
            found[oid], position = output[start:end], end + 1
        return found

    def lfs_object(self, blob: bytes) -> Path | None:
        """The content that the job stored for this blob, if it is an LFS pointer."""
        oid = lfs.oid_in(blob)
        return stored if oid and (stored := lfs.object_path(self.git_dir, oid)).exists() else None

    def base_holds(self, value: bytes) -> bool:
        """In a file that the job could see. What only a secret file holds may not move to another."""
        longest_line = max(value.splitlines(), key=len)
        search = ("grep", "--text", "-l", "-z", "-F", "-f", "-", self.base.oid, "--", *SECRET_PATHSPECS)
        paths = self.git.fields(*search, feed=longest_line, ok=(0, 1))
        return any(value in self.git.run("cat-file", "blob", path) for path in paths)

    def files_with_private_keys(self) -> Iterator[bytes]:
        search = ("grep", "-I", "-l", "-z", "-F", "PRIVATE KEY", self.base.oid, "--", *SECRET_PATHSPECS)
        return (self.git.run("cat-file", "blob", path) for path in self.git.fields(*search, ok=(0, 1)))

    def diff(self, tree: str, *options: str) -> bytes:
        return self.git.run("diff-tree", "-r", "--find-renames", *options, self.base.oid, tree)

    def lay_over(self, layout: Layout, tree: str) -> None:
        """Make a fresh tree of the base into exactly `tree`."""
        changes = self.changes(tree)
        written = [change.path for change in changes if change.new]
        removed = {change.path for change in changes if not change.new}
        in_use = {str(parent) for path in written for parent in PurePosixPath(path).parents}
        for path in self.base.emptied_by(removed, in_use) - in_use:
            layout.delete(path)
        if any(change.path.endswith(".gitattributes") for change in changes):  # line ends may differ now
            written = sorted({*written, *self.base.files} - removed - set(self.base.submodules))
        if not written:
            return
        with tempfile.TemporaryDirectory(dir=self.git_dir) as scratch:
            git = self.git.using(index=Path(scratch, "index"), work_tree=layout.files)
            git.run("read-tree", tree)
            git.run("checkout-index", "--force", "-z", "--stdin", feed=nul_separated(written))
        repository = self.base.repository
        for path in written:
            if oid := lfs.pointed_to(layout.files / path):
                stored = [lfs.object_path(each, oid) for each in (self.git_dir, repository.git_dir)]
                lfs.fill(layout.files / path, oid, [*stored, repository.root / path])

    def commit(self, tree: str, message: str) -> str:
        return self.git.line(
            "commit-tree", "-p", self.base.oid, tree, feed=message.replace("\0", "").encode()
        )

    def perform(self, effect: Effect) -> Outcome:
        """Bring one commit's objects, and no others, into the user's repository, and name it."""
        assert isinstance(effect, CreateBranch)
        repository = self.base.repository
        if (self.git_dir / "lfs").exists():
            self._hand_over_lfs_objects(effect.commit)
        wanted = f"{effect.commit}\n^{self.base.oid}\n".encode()
        pack = self.git.run("pack-objects", "-q", "--revs", "--stdout", feed=wanted)
        repository.git.run(*SYNCED, "unpack-objects", "-q", feed=pack)
        repository.git.run(
            *SYNCED, "update-ref", "-m", "remit", f"refs/heads/{effect.name}", effect.commit, effect.previous
        )
        return Outcome()

    def _hand_over_lfs_objects(self, commit: str) -> None:
        for blob in self.blobs(self.changes(commit)).values():
            if stored := self.lfs_object(blob):
                destination = lfs.object_path(self.base.repository.git_dir, stored.name)
                if not destination.exists():
                    destination.parent.mkdir(parents=True, exist_ok=True)
                    os.replace(shutil.copyfile(stored, f"{destination}.part"), destination)
