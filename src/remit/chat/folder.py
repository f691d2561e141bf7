"""A chat's own folder: its lock, and the changes that have not reached the user's files yet."""

import os

import msgspec
from msgspec import Struct

from remit.core.home import state_dir
from remit.core.patch import Content, FileChange, Patch
from remit.effects import files
from remit.effects.locks import FileLock


class Pending(Struct, frozen=True):
    task: str  # the id that it gets when it is applied
    title: str
    changes: Patch = ()


class _Stored(Struct, frozen=True):
    """Paths are bytes, since a name need not be text."""

    task: str
    title: str
    changes: list[tuple[bytes, Content | None, Content | None]]


class ChatFolder:
    def __init__(self, chat_id: str) -> None:
        self.path = state_dir() / "chats" / chat_id
        self.trees = self.path / "trees"  # only while it runs
        self._pending = self.path / "pending.msgpack"

    def try_lock(self) -> FileLock | None:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / "lock")
        if lock.acquire(wait=False):
            return lock
        lock.close()
        return None

    def pending(self) -> Pending | None:
        if not self._pending.exists():
            return None
        stored = msgspec.msgpack.decode(self._pending.read_bytes(), type=_Stored)
        changes = (FileChange(os.fsdecode(path), *contents) for path, *contents in stored.changes)
        return Pending(stored.task, stored.title, tuple(changes))

    def keep(self, pending: Pending) -> None:
        if not pending.changes:
            self._pending.unlink(missing_ok=True)
            return
        changes = [(os.fsencode(each.path), each.before, each.after) for each in pending.changes]
        stored = _Stored(pending.task, pending.title, changes)
        files.write_whole(self._pending, msgspec.msgpack.encode(stored), durable=True)
