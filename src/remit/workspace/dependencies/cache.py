"""Finished installs. Trees see them copy-on-write or as copies, so none ever changes."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from remit.core.boot import boot_id
from remit.core.home import cache_dir
from remit.core.interrupts import interruptible
from remit.effects import files
from remit.effects.locks import FileLock

READY = "ready.json"


class Contents(Struct, frozen=True):
    """Written last, so an entry without it is half-built."""

    workspace: str
    job: str  # whose own it is. Empty if all jobs share it
    folders: list[str]  # of the tree
    made_from: dict[str, str] = {}  # paths that it holds a copy of, each with its git id
    only_for: str = ""  # the git tree of the one base that may use it
    made: float = 0
    boot: str = ""
    size: int = 0


class Entry:
    """In use, and so safe from a sweep, for as long as `stack`."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self.installed = folder / "installed"  # the dependency folders, by their paths in the tree
        self.files = folder / "files"  # what else the install left in the tree
        self.locks = folder / "locks"  # lock files that it brought up to date
        self.contents = Contents("", "", [])
        stack.enter_context(closing(FileLock(folder / "lock"))).acquire(shared=True)

    def finish(self, contents: Contents) -> None:
        self._describe(replace(contents, made=time.time(), size=self._size()))

    def load(self) -> bool:
        """Its files are not synced, so after a restart they are measured once."""
        if not (contents := contents_of(self.folder)):
            return False
        pythons = (self.installed / path / "bin/python" for path in contents.folders)
        if any(each.is_symlink() and not each.exists() for each in pythons):  # that Python was uninstalled
            return False
        if contents.boot != boot_id():
            if contents.size != self._size():
                (self.folder / READY).unlink(missing_ok=True)
                return False
            self._describe(contents)
        self.contents = contents
        os.utime(self.folder / READY)
        return True

    def _describe(self, contents: Contents) -> None:
        self.contents = replace(contents, boot=boot_id())
        files.write_whole(self.folder / READY, msgspec.json.encode(self.contents))

    def _size(self) -> int:
        return sum(facts.st_size for path, facts in files.walk(self.folder, lambda _: True) if "/" in path)


def root() -> Path:
    return cache_dir().resolve() / "dependencies"


def contents_of(folder: Path) -> Contents | None:
    try:
        return msgspec.json.decode((folder / READY).read_bytes(), type=Contents)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def opened(name: str, stack: ExitStack) -> Entry | None:
    with suppress(FileNotFoundError):  # it was swept
        if (entry := Entry(root() / name, stack)).load():
            return entry
    return None


def find(key: str, fits: Callable[[Contents], bool], stack: ExitStack) -> Entry | None:
    for folder in sorted(root().glob(f"{key}-*")):
        if (contents := contents_of(folder)) and fits(contents) and (entry := opened(folder.name, stack)):
            return entry
    return None


@contextmanager
def draft(key: str, stack: ExitStack) -> Iterator[Entry]:
    (folder := root() / f"{key}-{os.urandom(6).hex()}").mkdir(parents=True)
    try:
        yield Entry(folder, stack)
    except BaseException:
        files.remove(folder)
        raise


@contextmanager
def alone(key: str) -> Iterator[None]:
    """Jobs that need the same entry wait for the first to build it."""
    with closing(FileLock(note(f"{key}.lock"))) as lock:
        with interruptible():
            lock.acquire()
        yield


def note(name: str) -> Path:
    """A small file beside the entries."""
    root().mkdir(parents=True, exist_ok=True)
    return root() / name
