"""Keep disk use bounded: by itself after a job, or thoroughly on `remit gc`."""

import time
from contextlib import closing, suppress
from pathlib import Path

from remit.core.home import state_dir
from remit.effects.locks import FileLock
from remit.ledger.log import Ledger

EVERY_SECONDS = 3600


def is_recent(stamp: Path) -> bool:
    """A stamp from the future means that the clock was set back."""
    return stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < EVERY_SECONDS


def keep_house(ledger: Ledger) -> None:
    """It never raises, and never touches a repository."""
    with suppress(Exception):
        stamp = state_dir() / "housekeeping"
        if is_recent(stamp):
            return
        with closing(FileLock(stamp)) as lock:
            if lock.acquire(wait=False):
                from remit.jobs.sweep.whole import sweep

                stamp.touch()
                sweep(ledger, thorough=False, dry_run=False)
