"""Keep a worker's disk and the fleet's database bounded."""

import time
from contextlib import closing, suppress
from datetime import datetime, timedelta

from remit.core.fleet import machine_name
from remit.core.home import cache_dir, state_dir
from remit.core.job import ACTIVE, ENDED, Job
from remit.effects.locks import FileLock
from remit.jobs import states
from remit.jobs.fleet.copies import copies_folder
from remit.jobs.fleet.relay import keeper_of_secrets
from remit.jobs.folders import JobFolder
from remit.jobs.sweep.housekeeping import EVERY_SECONDS, is_recent, keep_house
from remit.jobs.sweep.remains import MAX_DAYS
from remit.jobs.sweep.tally import DAY_SECONDS, Item, Tally, idle_days
from remit.ledger import checkpoints, leases, objects, pruning
from remit.ledger.jobs import find_job, is_taken, jobs_in
from remit.ledger.log import Ledger, now

MARK = "fleet"  # a file in the folder of a job that the fleet's ledger has


def tidy_hourly(fleet: Ledger) -> None:
    """It never raises."""
    with suppress(Exception):
        stamp = state_dir() / "fleet-housekeeping"
        if is_recent(stamp):
            return
        stamp.touch()
        keep_house(Ledger())
        sweep_machine(fleet, Tally(dry_run=False))
        if leases.take(fleet, "(tidying)", machine_name(), EVERY_SECONDS):
            sweep_database(fleet, Tally(dry_run=False))


def sweep_machine(fleet: Ledger, tally: Tally) -> None:
    for mark in (state_dir() / "jobs").glob(f"*/{MARK}"):
        folder, job_id = JobFolder(mark.parent.name), mark.parent.name
        with tally.attempt("work", job_id):
            if is_taken(fleet, job_id) and (lock := folder.try_lock()):
                with closing(lock):
                    job = find_job(fleet, job_id)
                    is_needed = (
                        keeper_of_secrets(fleet, job_id) == machine_name() and job.review != "rejected"
                    )
                    # A traceback is worth a day.
                    is_fresh = (folder.path / "traceback.txt").exists() and idle_days(job) < 1
                    if job.state not in ACTIVE and not is_needed and not is_fresh:
                        tally.remove("work", job_id, "the fleet's database has it", folder.path)
    oldest = time.time() - MAX_DAYS * DAY_SECONDS
    for file in copies_folder().glob("*/lock"):
        with tally.attempt("workspace copy", file.parent.name), closing(FileLock(file)) as lock:
            if lock.acquire(wait=False) and file.stat().st_mtime < oldest:
                tally.remove("workspace copy", file.parent.name, "a cache", *file.parent.glob("*/"))
    for file in (cache_dir() / "fleet").glob("[cr]*/*"):  # what was found clean, and reports
        with tally.attempt("note", file.name):
            if file.stat().st_mtime < oldest:
                tally.remove("note", file.name, "a cache", file)


def sweep_database(fleet: Ledger, tally: Tally) -> None:
    """Work that exists nowhere else stays, and so do all objects that were used since its job began."""
    needed_since = now()
    for job in jobs_in(fleet, *ACTIVE, "blocked", *ENDED):
        if not _is_spent(fleet, job):
            needed_since = min(needed_since, job.created)
        elif job.report and (tally.dry_run or _forget(fleet, job)):
            tally.freed.append(Item("conversation", job.id, "old, on the fleet"))
    latest = datetime.fromisoformat(now()) - timedelta(days=MAX_DAYS)
    # The database counts days in its own time zone.
    before = min(datetime.fromisoformat(needed_since) - timedelta(days=1), latest)
    if not tally.dry_run and (size := objects.prune(fleet, before.date().isoformat())):
        tally.freed.append(Item("objects", "the fleet's", "no job needs them", size))


def _is_spent(fleet: Ledger, job: Job) -> bool:
    if job.state not in ENDED or idle_days(job) <= MAX_DAYS:
        return False
    is_home = job.commit in (None, job.fetched) or job.review == "merged"
    return job.review == "rejected" or (is_home and not checkpoints.saved(fleet, job.id))


def _forget(fleet: Ledger, job: Job) -> bool:
    """False if the job has come back to life."""
    with fleet.database.transaction():
        if find_job(fleet, job.id) != job:
            return False
        pruning.prune(fleet, job.id)
        checkpoints.drop(fleet, job.id)
        states.update(fleet, job.id, report=None, updated=job.updated)
    return True
