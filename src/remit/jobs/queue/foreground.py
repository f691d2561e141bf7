"""With no worker running, `submit --wait` is the worker for its own job: that starts soonest."""

import signal
from collections.abc import Callable
from contextlib import ExitStack

from remit.core.event import Event
from remit.core.job import Job
from remit.effects import files, http
from remit.effects.sandbox import client as sandbox
from remit.jobs.folders import JobFolder
from remit.jobs.queue.dispatch import handing_over
from remit.jobs.queue.process import run_here
from remit.jobs.queue.waking import needs_a_worker
from remit.jobs.request import Request
from remit.jobs.submit import Submission
from remit.ledger.jobs import find_job, is_taken
from remit.ledger.log import Ledger
from remit.models.providers import Model


def submit_and_run(
    ledger: Ledger, request: Request, show: Callable[[Event], None], model: Model | None = None
) -> Job:
    submission, folder = Submission(request, model), JobFolder(request.id)
    sandbox.warm_up()
    http.warm_up()
    signal.signal(signal.SIGHUP, lambda *_: None)
    lock = folder.try_lock()
    assert lock  # the id is new
    ledger.listener = show
    with ExitStack() as holding:
        holding.callback(lock.close)
        try:
            run_here(ledger, request.id, submission.record(ledger))
        finally:
            ledger.listener = None
            if not is_taken(ledger, request.id):
                files.remove(folder.path)
        job = find_job(ledger, request.id)
        if needs_a_worker(job) or (job.state == "queued" and not job.detail):
            with handing_over([job.id]):
                holding.close()  # only now, or a worker could take the job without its key
    return job
