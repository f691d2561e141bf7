"""The jobs' code graphs are a cache: any that no job is using can be built again."""

import time
from contextlib import closing, suppress

from remit.agent.code_graph import graphs_folder
from remit.effects.locks import FileLock
from remit.jobs.sweep.snapshots import MAX_COUNT, MAX_DAYS
from remit.jobs.sweep.tally import DAY_SECONDS, Item, Tally


def sweep_graphs(tally: Tally, *, thorough: bool) -> None:
    used = {}
    for folder in graphs_folder().glob("*/"):
        with suppress(OSError):
            used[folder] = folder.stat().st_mtime
    for count, folder in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
        if thorough or count >= MAX_COUNT or time.time() - used[folder] > MAX_DAYS * DAY_SECONDS:
            # The lock stays, since a job that is starting may be waiting for it.
            with (
                tally.attempt("code graph", folder.name),
                closing(FileLock(folder.with_suffix(".lock"))) as lock,
            ):
                if lock.acquire(wait=False):
                    tally.remove("code graph", folder.name, "a cache", folder)
                else:
                    tally.kept.append(Item("code graph", folder.name, "a job is using it"))
