"""What `remit build` keeps of a workspace is a cache."""

import time
from contextlib import closing

from remit.effects.locks import FileLock
from remit.jobs.builds.requests import BuildFolder, builds_folder
from remit.jobs.sweep.snapshots import MAX_DAYS
from remit.jobs.sweep.tally import DAY_SECONDS, Item, Tally


def sweep_builds(tally: Tally, *, thorough: bool) -> None:
    for folder in map(BuildFolder, builds_folder().glob("*/")):
        name = folder.path.name
        with (
            tally.attempt("build", name),
            closing(FileLock(folder.turn)) as turn,
            closing(FileLock(folder.lock)) as lock,
        ):
            if not (turn.acquire(wait=False) and lock.acquire(wait=False)):
                tally.kept.append(Item("build", name, "it is in use; `remit build --stop` ends that"))
            elif thorough or time.time() - folder.path.stat().st_mtime > MAX_DAYS * DAY_SECONDS:
                tally.remove("build", name, "a cache", folder.path)
