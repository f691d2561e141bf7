"""A chat's own folder: its lock, and the changes that have not reached the user's files yet."""

import os
from contextlib import suppress

import msgspec
from msgspec import Struct

from remit.chat.sight import Sight
from remit.core.home import state_dir
from remit.core.patch import Content, FileChange, Patch
from remit.effects import files
from remit.effects.locks import FileLock, try_to_lock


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
    def __init__(self, chat_id: str, *, is_dry: bool = False) -> None:
        """A dry run starts from the chat's changes, and keeps its own apart, until a real turn begins."""
        self.path = state_dir() / "chats" / chat_id
        self.trees = self.path / "trees"  # only while it runs
        self._real, self._dry = self.path / "pending.msgpack", self.path / "dry-run.msgpack"
        self._pending = self._dry if is_dry else self._real
        self._sight = self.path / "sight.msgpack"

    def try_lock(self) -> FileLock | None:
        return try_to_lock(self.path)

    def pending(self) -> Pending | None:
        if not (file := self._pending if self._pending.exists() else self._real).exists():
            return None
        stored = msgspec.msgpack.decode(file.read_bytes(), type=_Stored)
        changes = (FileChange(os.fsdecode(path), *contents) for path, *contents in stored.changes)
        return Pending(stored.task, stored.title, tuple(changes))

    def keep(self, pending: Pending) -> None:
        if self._pending != self._dry:
            self._dry.unlink(missing_ok=True)
        if not pending.changes:
            self._pending.unlink(missing_ok=True)
            return
        changes = [(os.fsencode(each.path), each.before, each.after) for each in pending.changes]
        stored = _Stored(pending.task, pending.title, changes)
        files.write_whole(self._pending, msgspec.msgpack.encode(stored), durable=True)

    def keep_sight(self, sight: Sight) -> None:
        with suppress(OSError):  # it serves only a note to the agent
            files.write_whole(self._sight, msgspec.msgpack.encode(sight))

    def take_sight(self) -> Sight | None:
        """Only once, since the turns that follow outdate it."""
        with suppress(OSError, msgspec.DecodeError):
            data = self._sight.read_bytes()
            self._sight.unlink()
            return msgspec.msgpack.decode(data, type=Sight)
        return None
