"""Bring the stored facts up to date with a folder. Only files whose stamp has changed are read."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from remit.brain.entries import MAX_BYTES, Entry, read_entry
from remit.brain.languages.table import ENDINGS, language_of
from remit.brain.store import Row, Store
from remit.secrets.files import is_secret_path

Progress = Callable[[int, int], None]  # files done, of how many
_UNSURE = 0  # no file's stamp
_BATCH = 500  # files that are committed together, so that an interrupted index goes on where it was


class Indexed(NamedTuple):
    files: dict[str, int]  # that have facts, with their numbers
    left_out: dict[str, str]  # and why
    read: int


def refusal(path: str, excludes: Callable[[str], bool] | None) -> str:
    """Why a source file is left out by its name alone, if it is."""
    if is_secret_path(path):
        return "secret"
    if not path.isascii() and path.encode(errors="replace").decode() != path:
        return "unreadable"
    return "excluded" if excludes and excludes(path) else ""


def catch_up(
    store: Store,
    root: Path,
    paths: Iterable[str],
    excludes: Callable[[str], bool] | None,
    progress: Progress | None,
) -> Indexed:
    rows = store.rows()
    stamps, left_out = _survey(root, paths, rows, excludes)
    read = 0
    if any(_outdated(rows, stamps, left_out)):
        with store.locked():
            rows = store.rows()  # another process may have done it meanwhile
            changed, gone = _outdated(rows, stamps, left_out)
            for path in gone:
                store.remove(rows[path])
            for done, path in enumerate(changed, 1):
                read += _update(store, root, path, rows.get(path))
                if done % _BATCH == 0:
                    store.commit()
                if progress:
                    progress(done, len(changed))
            rows = store.rows()
    left_out |= {path: row[2] for path, row in rows.items() if row[2] and path in stamps}
    return Indexed({path: row[0] for path, row in rows.items() if path not in left_out}, left_out, read)


def _survey(
    root: Path, paths: Iterable[str], known: dict[str, Row], excludes: Callable[[str], bool] | None
) -> tuple[dict[str, int], dict[str, str]]:
    stamps: dict[str, int] = {}
    left_out: dict[str, str] = {}
    linked = {"": False}

    def is_linked(folder: str) -> bool:
        if folder not in linked:
            linked[folder] = is_linked(folder.rpartition("/")[0]) or os.path.islink(f"{root}/{folder}")
        return linked[folder]

    top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for path in paths:
            if path not in known and not (path.endswith(ENDINGS) and language_of(path)):
                continue
            if (excludes or path not in known) and (reason := refusal(path, excludes)):
                left_out[path] = reason
                continue
            try:
                facts = os.lstat(path, dir_fd=top)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                left_out[path] = "unreadable"
                continue
            if stat.S_ISLNK(facts.st_mode) or is_linked(path.rpartition("/")[0]):
                left_out[path] = "link"
            elif stat.S_ISREG(facts.st_mode):
                stamps[path] = _stamp(facts)
    finally:
        os.close(top)
    return stamps, left_out


def _outdated(
    rows: dict[str, Row], stamps: dict[str, int], left_out: dict[str, str]
) -> tuple[list[str], list[str]]:
    changed = [path for path, stamp in stamps.items() if path not in rows or rows[path][1] != stamp]
    # An excluded file stays, for those who share the graph and may see it.
    return changed, [path for path in rows.keys() - stamps.keys() if left_out.get(path) != "excluded"]


def _stamp(facts: os.stat_result) -> int:
    return hash((facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_ino))


def _update(store: Store, root: Path, path: str, row: Row | None) -> bool:
    """Whether the content was new."""
    try:
        source, stamp = read_source(root, path)
    except OSError:
        source, stamp = None, _UNSURE
    digest = "" if source is None else blob_id(source)
    if row and store.restamp(row[0], digest, stamp):
        return False
    if row:
        store.remove(row)
    store.add(path, stamp, digest, Entry(None, "unreadable") if source is None else read_entry(path, source))
    return True


def read_source(root: Path, path: str) -> tuple[bytes, int]:
    """No more than shows that it is huge, and its stamp."""
    with open(os.open(f"{root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        facts = os.fstat(file.fileno())
        # A second write within the same tick of the file system's clock would leave the stamp as it is.
        tick = 2 * 10**7 if facts.st_ctime_ns % 10**9 else 2 * 10**9
        is_settled = time.time_ns() - facts.st_ctime_ns > tick
        return file.read(min(facts.st_size, MAX_BYTES) + 1), _stamp(facts) if is_settled else _UNSURE


def blob_id(source: bytes) -> str:
    """As git names it, so that a commit's listing shows which files differ."""
    from hashlib import sha1

    return sha1(b"blob %d\0%b" % (len(source), source), usedforsecurity=False).hexdigest()
