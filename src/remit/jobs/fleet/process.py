"""The process that runs one job of the fleet. It holds the job's lease, and ends at once without it."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import NoReturn

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from remit.core import interrupts
from remit.core.errors import RemitError
from remit.core.fleet import Next, machine_name, timeout_seconds
from remit.core.job import ACTIVE
from remit.effects import channel, files
from remit.effects.sandbox import client as sandbox
from remit.jobs.credentials import Credentials
from remit.jobs.fleet.connecting import known_secrets, open_ledger
from remit.jobs.fleet.relay import keeper_of_secrets
from remit.jobs.fleet.running import FleetRun
from remit.jobs.fleet.tidying import MARK, tidy_hourly
from remit.jobs.folders import JobFolder
from remit.jobs.queue.process import minded
from remit.jobs.run import run_job
from remit.ledger import leases, roster
from remit.ledger.database import TAKEN_OVER
from remit.ledger.jobs import find_job
from remit.ledger.shared import SharedLedger

_LOOK_SECONDS = 1.0


class Run(Struct, frozen=True, tag=True):
    """The reply has lines: the process's id, an empty one as each sign of life, and then a `Next`."""

    job: str
    holder: str


def run_for_caller(run: Run, caller: channel.Caller, worker: int, say: Callable[[str], None]) -> None:
    def give_up(why: Exception) -> NoReturn:
        """As if it had been killed: nothing more is spent or written, and the next run resumes."""
        say(f"job {run.job} was given up here: {why}")
        os._exit(1)

    interrupts.listen(SIGTERM="park", SIGINT="park")
    sandbox.warm_up()
    caller.tell(b"%d\n" % os.getpid())
    _every(min(timeout_seconds() / 5, 2), lambda: caller.tell(b"\n"))
    ledger = open_ledger()
    ledger.database.give_up = give_up
    then = _run(ledger, run, worker, give_up, say)
    caller.reply(msgspec.json.encode(then) + b"\n")
    tidy_hourly(ledger)


def _run(
    ledger: SharedLedger,
    run: Run,
    worker: int,
    give_up: Callable[[Exception], None],
    say: Callable[[str], None],
) -> Next:
    job_id, seconds, folder = run.job, timeout_seconds(), JobFolder(run.job)
    if find_job(ledger, job_id).state not in ACTIVE:
        return Next()
    keeper = keeper_of_secrets(ledger, job_id)
    if keeper not in ("", machine_name()) and any(
        e.name == keeper and e.is_up for e in roster.members(ledger)
    ):
        return Next(again_after=1, worker=keeper)
    if not (lock := folder.try_lock()):
        return Next(again_after=seconds / 4)
    with closing(lock):
        (folder.path / MARK).touch()
        with ledger.database.transaction():
            # Temporal may have lost sight of a worker that is well, as when it restarts.
            if not leases.take(ledger, job_id, run.holder, seconds):
                return Next(again_after=seconds / 4)
        ledger.database.lease, is_over = (job_id, run.holder), threading.Event()

        def renew() -> None:
            if (
                not is_over.is_set()
                and not leases.renew(ledger, job_id, run.holder, seconds)
                and not is_over.is_set()
            ):
                give_up(RemitError(TAKEN_OVER))

        _every(seconds / 4, renew)
        say(f"job {job_id} started")
        credentials = Credentials.of(os.environ)
        with minded(ledger, job_id, worker, _LOOK_SECONDS):
            run_job(
                ledger, job_id, replace(credentials, known=credentials.known | known_secrets()), kind=FleetRun
            )
        is_over.set()
        ledger.database.lease = None
        leases.release(ledger, job_id, run.holder)
        job = find_job(ledger, job_id)
        if not keeper_of_secrets(ledger, job_id):
            files.remove(folder.checkpoints)  # the database has all of them
    say(f"job {job_id} {job.state}" + (f" ({job.reason})" if job.reason else ""))
    return Next(again_after=0) if job.state in ACTIVE else Next()


def _every(seconds: float, act: Callable[[], None]) -> None:
    def repeat() -> None:
        while True:
            time.sleep(seconds)
            act()

    threading.Thread(target=repeat, daemon=True).start()
