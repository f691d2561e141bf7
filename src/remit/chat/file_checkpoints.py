"""A task's files, before and after, as they are stored."""

import os
import zlib

import msgspec
from msgspec import Struct

from remit.core.patch import Content, FileChange, Patch

_StoredContent = tuple[bytes, int] | None


class FileCheckpoint(Struct, frozen=True):
    changes: Patch
    folders: dict[str, int]  # those that existed above the files, with their permissions
    wanted_folders: dict[
        str, int
    ]  # of an undo: those to keep though empty, or to make with these permissions


class _Stored(Struct, frozen=True):
    """Apart from remit's own types, so that those are free to change. Paths are bytes, as on the disk."""

    changes: list[tuple[bytes, _StoredContent, _StoredContent]]
    folders: dict[bytes, int]
    wanted_folders: dict[bytes, int]


def encode(checkpoint: FileCheckpoint) -> bytes:
    def stored(content: Content | None) -> _StoredContent:
        return (content.data, content.mode) if content else None

    changes = [
        (os.fsencode(each.path), stored(each.before), stored(each.after)) for each in checkpoint.changes
    ]
    folders = (
        {os.fsencode(path): mode for path, mode in each.items()}
        for each in (checkpoint.folders, checkpoint.wanted_folders)
    )
    # zlib also brings a checksum, so damage can't reach the user's files.
    return zlib.compress(msgspec.msgpack.encode(_Stored(changes, *folders)), 1)


def decode(data: bytes) -> FileCheckpoint:
    """Raises ValueError if it is damaged."""
    try:
        stored = msgspec.msgpack.decode(zlib.decompress(data), type=_Stored)
    except (zlib.error, msgspec.DecodeError) as error:
        raise ValueError from error
    changes = tuple(
        FileChange(
            os.fsdecode(path), Content(*before) if before else None, Content(*after) if after else None
        )
        for path, before, after in stored.changes
    )
    folders = (
        {os.fsdecode(path): mode for path, mode in each.items()}
        for each in (stored.folders, stored.wanted_folders)
    )
    return FileCheckpoint(changes, *folders)
