"""A digest of the installed dependencies that a tree sees."""

import hashlib
import os
from contextlib import suppress

from remit.effects import files
from remit.workspace import kinds
from remit.workspace.dependencies import cache
from remit.workspace.layouts import Sources

# The user's own test runs write these, and change no dependency by it.
SCRATCH = kinds.CACHE_FOLDERS | {".cache", ".vite", ".vite-temp", ".tmp"}


def fingerprint(sources: Sources) -> str:
    digest = hashlib.sha256()

    def note(*facts: object) -> None:
        digest.update(ascii(facts).encode())

    for path, source, _ in sorted(sources.carried.mounted):
        note(path, source)
        if not source.is_relative_to(cache.root()):  # an entry never changes, so its name stands for it
            found = files.walk(source, lambda folder: os.path.basename(folder) not in SCRATCH)
            # Not the time of modification, which installers take from the package.
            note(sorted((name, facts.st_ctime_ns) for name, facts in found if not _is_scratch(name)))
    copies = sources.carried.copies
    for name in sorted(name for name, _ in files.walk(copies, lambda _: True) if not _is_scratch(name)):
        copy = copies / name
        note(name, os.readlink(copy) if copy.is_symlink() else hashlib.sha256(copy.read_bytes()).digest())
    note(machine_fingerprint(sources))
    return digest.hexdigest()


def machine_fingerprint(sources: Sources) -> str:
    """Of the packages outside the project: the Pythons' own, and the top of each package cache."""
    found = []
    for folder in (*map(str, sources.host.site_folders()), *sources.host.caches):
        with suppress(OSError), os.scandir(folder) as entries:
            listed = (each for each in entries if not _is_scratch(each.name))
            found.append((folder, sorted((each.name, _version_of(each)) for each in listed)))
    return hashlib.sha256(ascii(found).encode()).hexdigest()


def _is_scratch(path: str) -> bool:
    return os.path.basename(path) in SCRATCH


def _version_of(entry: os.DirEntry[str]) -> int:
    """A package's own folder is touched whenever Python first compiles it."""
    return entry.stat(follow_symlinks=False).st_mtime_ns if "." in entry.name else entry.inode()
