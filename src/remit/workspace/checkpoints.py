"""The tree as it was after each finished step, so that a job can go on from there after any kind of stop."""

import hashlib
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from remit.core.disk import sync
from remit.effects import files
from remit.effects.sandbox.watcher import signature
from remit.workspace.capture import ignored_folders, may_hold_work
from remit.workspace.layouts import Layout
from remit.workspace.repository import Commit
from remit.workspace.store import Store
from remit.workspace.tree import Tree

_MODE = 0o777


class Checkpoint(Struct, frozen=True):
    """How the tree differs from the base. Paths are bytes, since a name need not be text."""

    files: list[tuple[bytes, int, str]]  # with each one's mode, and the name of its copy
    folders: list[tuple[bytes, int]]
    gone: list[bytes]


class Checkpoints:
    """Caches, dependencies and ignored build output are not kept. Commands make them again."""

    def __init__(self, folder: Path, tree: Tree, store: Store) -> None:
        self._folder, self._copies, self._tree, self._store = folder, folder / "files", tree, store
        self._unwatched: set[str] = set()  # folders such as an unignored build/, which hold work
        self._judged: object = None  # the other such folders, and the rules that were found to ignore them
        self._version = tree.version
        self._last: Path | None = None

    def save(self, step: int, *, changed: bool) -> None:
        """Called before the step's result is recorded. It is on the disk when this returns."""
        if not changed and not self._unwatched and self._version == self._tree.version:
            return
        self._version = self._tree.version
        self._copies.mkdir(parents=True, exist_ok=True)
        present, gone, folders = self._look()
        kept = [
            (os.fsencode(path), facts.st_mode & _MODE, name)
            for path, facts in present.items()
            if (name := self._copy(path, facts))
        ]
        modes = [(os.fsencode(path), mode) for path, mode in folders.items()]
        checkpoint = Checkpoint(kept, modes, [*map(os.fsencode, gone)])
        current = self._folder / f"{step}.json"
        sync(self._copies)
        files.write_whole(current, msgspec.json.encode(checkpoint), durable=True)
        # The one before stays, in case the result isn't recorded.
        self._keep_only([current, *filter(None, [self._last])])
        self._last = current

    def restore(self, step: int) -> None:
        """Bring a fresh tree to where it was when the transcript had `step` messages."""
        saved = {int(file.stem): file for file in self._folder.glob("*.json")}
        self._last = saved.get(max((each for each in saved if each <= step), default=-1))
        self._keep_only([*filter(None, [self._last])])
        if not self._last:
            return
        self._tree.stop()
        folders = lay_out(self._last, self._tree.layout, self._store.base)
        self._tree.start()
        self._unwatched = {folder for folder in folders if not self._tree.sources.is_watched(folder)}

    def _look(self) -> tuple[dict[str, os.stat_result], set[str], dict[str, int]]:
        """What may differ from the base, what is gone, and the mode of each folder."""
        tree, folders, passed = self._tree, dict[str, int](), set[str]()

        def enter(folder: str) -> bool:
            if not may_hold_work(tree, folder):
                return False
            if not tree.sources.is_watched(folder) and folder not in self._unwatched:
                passed.add(folder)
                return False
            with suppress(OSError):  # a background command has just removed it
                folders[folder] = (tree.layout.files / folder).lstat().st_mode & _MODE
            return folder in folders

        present, gone = tree.layout.differences(enter)
        for path in tree.sources.supplied:
            present.pop(path, None)
            gone.discard(path)
        rules = {
            path: signature(present[path]) if path in present else None
            for path in (*present, *gone)
            if path.endswith(".gitignore")
        }
        if passed and (passed, rules) != self._judged:
            ignored = ignored_folders(tree, self._store, passed, set(present), gone)
            self._judged = ignored, rules
            if passed != ignored:
                self._unwatched |= passed - ignored
                return self._look()
        return present, gone, folders

    def _copy(self, path: str, facts: os.stat_result) -> str | None:
        if (
            not (stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode))
            or facts.st_size > files.MAX_FILE_BYTES
        ):
            return None
        identity = (path, facts.st_ino, facts.st_ctime_ns, facts.st_size)
        copy = self._copies / hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]
        # A clock too coarse to tell two quick writes apart can't vouch for a copy made in the same tick.
        with suppress(FileNotFoundError):
            if copy.lstat().st_ctime_ns > facts.st_ctime_ns:
                return copy.name
            copy = copy.with_name(os.urandom(12).hex())
        try:
            files.copy_out(self._tree.layout.files, path, copy)
        except OSError as error:
            if error.errno in files.NO_ROOM:
                raise
            return None
        if not copy.is_symlink():
            sync(copy)
        return copy.name

    def _keep_only(self, wanted: list[Path]) -> None:
        for file in set(self._folder.glob("*.json")) - set(wanted):
            file.unlink()
        in_use = {name for file in wanted for *_, name in _load(file).files}
        for copy in self._copies.glob("*"):
            if copy.name not in in_use:
                copy.unlink()


def lay_out(file: Path, layout: Layout, base: Commit) -> set[str]:
    """Bring a fresh tree, on which no sandbox runs, to a checkpoint. Returns its folders."""
    checkpoint = _load(file)
    folders = {os.fsdecode(path): mode for path, mode in checkpoint.folders}
    for top in base.emptied_by({*map(os.fsdecode, checkpoint.gone)}, set(folders)):
        layout.delete(top)
    for folder in sorted(folders):
        if (place := layout.files / folder).is_symlink() or not place.is_dir():
            files.remove(place)
            place.mkdir()
    for path, mode, name in checkpoint.files:
        files.remove(place := layout.files / os.fsdecode(path))
        shutil.copy(file.parent / "files" / name, place, follow_symlinks=False)
        if not place.is_symlink():
            place.chmod(mode)
    for folder in sorted(folders, reverse=True):
        (layout.files / folder).chmod(folders[folder])
    return set(folders)


def _load(file: Path) -> Checkpoint:
    return msgspec.json.decode(file.read_bytes(), type=Checkpoint)
