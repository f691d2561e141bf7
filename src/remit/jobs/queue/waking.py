"""Blocked jobs that go on by themselves: after a time, with room under the daily cap, or with another key."""

import time
from collections.abc import Callable

from remit.core.job import Job
from remit.jobs import states
from remit.jobs.configuration.settings import load_settings
from remit.jobs.credentials import Credentials, fingerprint, refused_keys
from remit.jobs.order import load_order
from remit.ledger.jobs import find_job, jobs_in
from remit.ledger.log import Ledger


def needs_a_worker(job: Job) -> bool:
    """Whether only time has to pass. A dead key needs the user."""
    return job.state == "blocked" and job.waits_for is not None and job.waits_for.other_key_than is None


def wake_due(ledger: Ledger, credentials_for: Callable[[str], Credentials] | None) -> bool:
    """Keys are looked at only with `credentials_for`. True if a job still needs a worker to wait for it."""
    still_waiting = False
    for job in jobs_in(ledger, "blocked", waiting=True):
        if not is_due(ledger, job, credentials_for):
            still_waiting = still_waiting or needs_a_worker(job)
            continue
        with ledger.database.transaction():
            if find_job(ledger, job.id) == job:
                states.queue(ledger, job.id)
    return still_waiting


def is_due(ledger: Ledger, job: Job, credentials_for: Callable[[str], Credentials] | None) -> bool:
    wait = job.waits_for
    assert wait
    if wait.span:
        # A time before the wait began means that the clock was set back, so its end can't be trusted.
        return not wait.span[0] <= time.time() < wait.span[1]
    if wait.room_usd is not None:
        cap = load_settings().daily_budget
        if ledger.is_shared:
            from remit.ledger.roster import daily_cap

            cap = daily_cap(ledger, cap, load_order(ledger, job.id).daily_budget)
        return cap is None or ledger.spent_today() + wait.room_usd <= cap
    if not credentials_for:
        return False
    at_hand = credentials_for(job.id).at_hand(load_order(ledger, job.id), load_settings())
    return not refused_keys(ledger, job.id).issuperset(map(fingerprint, at_hand))
