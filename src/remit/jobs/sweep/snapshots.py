"""Snapshots are a cache: any that no job is using can be made again."""

from contextlib import closing
from pathlib import Path

from remit.core.home import cache_dir
from remit.effects import files
from remit.effects.locks import FileLock
from remit.jobs.sweep.tally import Item, Tally, idle_days, size_of
from remit.ledger.jobs import last_used
from remit.ledger.log import Ledger
from remit.workspace.snapshot import slots_of

MAX_COUNT, MAX_BYTES, MAX_DAYS = 8, 4 << 30, 14


def sweep_snapshots(ledger: Ledger, tally: Tally, *, thorough: bool) -> None:
    owners = {
        slots_of(Path(workspace), object_format).name: workspace
        for (workspace,) in ledger.database.rows("SELECT DISTINCT workspace FROM jobs")
        for object_format in ("sha1", "sha256")
    }
    days = {
        slots: idle_days(last_used(ledger, workspace))
        if (workspace := owners.get(slots.name)) and Path(workspace, ".git").exists()
        else float("inf")
        for slots in (cache_dir() / "snapshots").glob("*")
    }
    kept: list[int] = []
    for slots in sorted(days, key=days.__getitem__):
        name, is_gone = owners.get(slots.name, slots.name), days[slots] == float("inf")
        with tally.attempt("snapshot", name), closing(FileLock(slots / "lock")) as choosing:
            if not choosing.acquire(wait=False):
                tally.kept.append(Item("snapshot", name, "a job is using it"))
                continue
            for slot in sorted(slots.glob("*/"), key=lambda each: -each.stat().st_mtime):
                with closing(FileLock(slot / "lock")) as lock:
                    if not lock.acquire(wait=False):
                        tally.kept.append(Item("snapshot", name, "a job is using it"))
                    elif thorough or days[slots] > MAX_DAYS or not _fits(slot, kept):
                        # Without ready.json, a slot that is half removed counts as half built.
                        tally.remove("snapshot", name, "a cache", slot / "ready.json", slot)
            # Otherwise its lock must stay, since a job that is starting may be waiting for it.
            if is_gone and not tally.dry_run and not any(slots.glob("*/")):
                files.remove(slots)


def _fits(slot: Path, kept: list[int]) -> bool:
    """The latest always does, so that a huge repository's jobs stay quick."""
    if len(kept) >= MAX_COUNT:
        return False
    size = size_of(slot)
    if kept and sum(kept) + size > MAX_BYTES:
        return False
    kept.append(size)
    return True
