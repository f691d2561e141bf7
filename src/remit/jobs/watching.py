"""Follow a job through the ledger, wherever it runs."""

import time
from collections.abc import Callable

from remit.core.event import Event
from remit.core.job import ACTIVE, Job
from remit.jobs.folders import JobFolder
from remit.jobs.queue.dispatch import handing_over, live_workers
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger
from remit.ledger.requests import waiting_request

_QUICKEST, _SLOWEST = 0.02, 0.2  # seconds between looks
_SHORT_WAIT_SECONDS = 30
_WORKER_CHECK_SECONDS = 2.0


def watch(
    ledger: Ledger,
    job_id: str,
    show: Callable[[Event], None],
    *,
    after: int = 0,
    start_worker: bool,
    until_asked: bool = False,
    now_and_then: Callable[[Job], None] = lambda _: None,
) -> Job:
    """Until the job stops. With `start_worker`, a worker that has gone is replaced.

    With `until_asked`, also until a request waits for the user's word.
    """
    pause, next_check = _QUICKEST, time.monotonic() + _WORKER_CHECK_SECONDS
    while True:
        job = find_job(ledger, job_id)
        events = ledger.events(job_id, after=after)
        for event in events:
            show(event)
            after = event.seq
        if not is_under_way(job) or (until_asked and job.detail and waiting_request(ledger, job_id)):
            return job
        if time.monotonic() > next_check:
            next_check = time.monotonic() + _WORKER_CHECK_SECONDS
            now_and_then(job)
            if start_worker and is_unattended(job):
                with handing_over([job_id]):
                    pass
        pause = _QUICKEST if events else min(pause * 1.1, _SLOWEST)
        time.sleep(pause)


def is_under_way(job: Job) -> bool:
    """A rate limit that ends in a moment is no reason to stop watching."""
    span = job.waits_for.span if job.waits_for else None
    return job.state in ACTIVE or (span is not None and span[1] - span[0] <= _SHORT_WAIT_SECONDS)


def is_unattended(job: Job) -> bool:
    """A fleet replaces a lost worker by itself."""
    return not job.on and is_under_way(job) and not live_workers() and not JobFolder(job.id).is_in_use()
