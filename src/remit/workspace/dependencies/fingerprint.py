"""A digest of the installed dependencies that a tree sees."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from remit.effects import files
from remit.workspace import kinds
from remit.workspace.layouts import Sources

# The user's own test runs write these, and change no dependency by it.
_SCRATCH = kinds.CACHE_FOLDERS | {".cache", ".vite", ".vite-temp", ".tmp"}


def fingerprint(sources: Sources, settled: Collection[Path] = ()) -> str:
    """Folders in `settled` never change, so their names stand for them."""
    digest = hashlib.sha256()

    def note(*facts: object) -> None:
        digest.update(ascii(facts).encode())

    for path, source, _ in sorted(sources.carried.mounted):
        note(path, source)
        if not any(map(source.is_relative_to, settled)):
            found = files.walk(source, lambda folder: os.path.basename(folder) not in _SCRATCH)
            # Not the time of modification, which installers take from the package.
            note(sorted((name, facts.st_ctime_ns) for name, facts in found if not _is_scratch(name)))
    copies = sources.carried.copies
    for name in sorted(name for name, _ in files.walk(copies, lambda _: True) if not _is_scratch(name)):
        copy = copies / name
        note(name, os.readlink(copy) if copy.is_symlink() else hashlib.sha256(copy.read_bytes()).digest())
    for folder in (*sources.host.site_folders(), *sources.host.caches):
        with suppress(OSError), os.scandir(folder) as entries:
            listed = (each for each in entries if not _is_scratch(each.name))
            note(folder, sorted((each.name, _version_of(each)) for each in listed))
    return digest.hexdigest()


def _is_scratch(path: str) -> bool:
    return os.path.basename(path) in _SCRATCH


def _version_of(entry: os.DirEntry[str]) -> int:
    """A package's own folder is touched whenever Python first compiles it."""
    return entry.stat(follow_symlinks=False).st_mtime_ns if "." in entry.name else entry.inode()
