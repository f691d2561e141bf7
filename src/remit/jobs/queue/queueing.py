"""Put a job in this machine's queue."""

from remit.core.job import Job
from remit.jobs.queue.dispatch import handing_over
from remit.jobs.request import Request
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger


def queue_job(ledger: Ledger, request: Request, *, start_worker: bool) -> Job:
    with handing_over([request.id], start=start_worker) as workers:
        if workers:
            workers.submit(request)
        else:
            from remit.jobs.submit import Submission

            Submission(request).record(ledger)
        return find_job(ledger, request.id)
