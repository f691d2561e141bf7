"""Which cached installs and PostgreSQL clusters can go. Any can be made again, an install only online."""

import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from remit.effects.locks import FileLock
from remit.workspace.dependencies import cache
from remit.workspace.services.postgres import templates_folder

MAX_DAYS, MAX_BYTES = 30, 10 << 30
_DAY_SECONDS = 86400
_LOCKING_SECONDS = 60  # a new entry's folder is made a moment before its lock


class Spare(NamedTuple):
    name: str
    why: str
    paths: tuple[Path, ...]  # to remove, in this order


def spare(unfinished_jobs: Collection[str], *, thorough: bool) -> Iterator[Spare]:
    """Each is locked until the next is asked for. `thorough` spares a workspace only its latest install."""
    now, kept_bytes, served = time.time(), 0, set[tuple[str, tuple[str, ...]]]()
    for used, folder in sorted(_dated(cache.root().glob("*/")), reverse=True):
        with suppress(FileNotFoundError), closing(FileLock(folder / "lock")) as lock:
            contents = cache.contents_of(folder)
            if not contents:
                if now - used > _LOCKING_SECONDS and lock.acquire(wait=False):
                    yield Spare(folder.name, "half built", (folder,))
                continue
            if contents.job in unfinished_jobs:
                continue
            purpose = (contents.workspace, tuple(sorted(contents.folders)))
            reasons = {
                "its workspace is gone": not Path(contents.workspace).exists(),
                f"unused for {MAX_DAYS} days": now - used > MAX_DAYS * _DAY_SECONDS,
                "a finished job's own": thorough and bool(contents.job),
                "a later install has replaced it": thorough and purpose in served,
                "over the cache's size": kept_bytes > 0 and kept_bytes + contents.size > MAX_BYTES,
            }
            why = next((why for why, holds in reasons.items() if holds), "")
            if why and lock.acquire(wait=False):
                yield Spare(contents.workspace, why, (folder / cache.READY, folder))
            else:
                kept_bytes += contents.size
                served |= set() if contents.job else {purpose}
    notes = [
        path
        for used, path in _dated(cache.root().glob("*.*"))
        if now - used > MAX_DAYS * _DAY_SECONDS and path.name.partition("-")[0] not in unfinished_jobs
    ]
    if notes:
        yield Spare("notes on old installs", f"unused for {MAX_DAYS} days", tuple(notes))
    yield from _clusters(now, thorough=thorough)


def _clusters(now: float, *, thorough: bool) -> Iterator[Spare]:
    """Each use truncates its lock, and so dates it. That file stays, since a job may be waiting for it."""
    for used, file in _dated(templates_folder().glob("*.lock")):
        with closing(FileLock(file)) as lock:
            if (thorough or now - used > MAX_DAYS * _DAY_SECONDS) and lock.acquire(wait=False):
                with_drafts = tuple(file.parent.glob(f"*{file.stem}.tgz*"))
                yield Spare("an empty PostgreSQL cluster", "a cache", with_drafts)


def _dated(paths: Iterator[Path]) -> Iterator[tuple[float, Path]]:
    for path in paths:
        with suppress(FileNotFoundError):
            yield (ready if (ready := path / cache.READY).exists() else path).stat().st_mtime, path
