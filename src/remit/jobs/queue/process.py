"""The process that runs one job. It holds the job's lock, so the job's state shows whether it died."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from remit.core import interrupts
from remit.core.errors import RemitError
from remit.effects.locks import FileLock
from remit.effects.sandbox import client as sandbox
from remit.gate import trust
from remit.jobs.credentials import Credentials
from remit.jobs.queue.dispatch import HOME_VARIABLES
from remit.jobs.run import run_job
from remit.jobs.site import Site
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger

_LOOK_SECONDS = 0.1


def run_for_worker(job_id: str, credentials: Credentials, lock: FileLock, worker: int) -> None:
    interrupts.listen(SIGTERM="park", SIGINT="park")
    lock.acquire()
    sandbox.warm_up()
    # Proxies, certificates and the session bus are the submitter's.
    for environment in reversed(credentials.environments):
        os.environ.update({name: value for name, value in environment.items() if name not in HOME_VARIABLES})
    ledger = Ledger()
    with minded(ledger, job_id, worker):
        run_job(ledger, job_id, credentials)


def run_here(ledger: Ledger, job_id: str, site: Site | None) -> None:
    """In the user's own process, which holds the lock. A closed terminal doesn't stop it."""
    interrupts.listen(SIGTERM="park", SIGINT="cancel")
    with minded(ledger, job_id, None):
        run_job(ledger, job_id, Credentials.of(os.environ), site)


@contextmanager
def minded(ledger: Ledger, job_id: str, worker: int | None, seconds: float = _LOOK_SECONDS) -> Iterator[None]:
    ended = threading.Event()
    was_trusted = trust.WORKSPACE in ledger.grants(find_job(ledger, job_id).workspace)

    def mind() -> None:
        while not ended.wait(seconds):
            if worker is not None and os.getppid() != worker:
                os._exit(1)  # as if it had been killed with its worker; the next one resumes it
            with suppress(RemitError):
                job = find_job(ledger, job_id)
                if job.cancelling:
                    interrupts.request("cancel")
                elif was_trusted and trust.WORKSPACE not in ledger.grants(job.workspace):
                    interrupts.request("park")  # its next run blocks, and says why

    thread = threading.Thread(target=mind, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


if __name__ == "__main__":
    _worker, _credentials = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[int, Credentials])
    run_for_worker(sys.argv[1], _credentials, FileLock(int(sys.argv[2])), _worker)
