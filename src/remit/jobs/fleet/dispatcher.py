"""A worker's line to Temporal. It is a process of its own, since a process with its threads can't fork."""

import os
import re
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from remit import __version__
from remit.core.errors import RemitError
from remit.core.fleet import ANY, Next, Ticket, machine_name
from remit.core.job import ACTIVE, ENDED, Job
from remit.effects import channel
from remit.effects.fleet.polling import poll
from remit.jobs import control, states
from remit.jobs.configuration.settings import load_settings
from remit.jobs.credentials import Credentials, fingerprint, refused_keys
from remit.jobs.fleet.connecting import open_ledger, temporal_of
from remit.jobs.fleet.process import Run
from remit.jobs.fleet.running import on_this_worker
from remit.jobs.order import load_order
from remit.jobs.queue import waking
from remit.ledger import leases, roster
from remit.ledger.database import LedgerError
from remit.ledger.jobs import find_job, is_taken, jobs_in
from remit.ledger.log import Ledger

_LOOK_SECONDS = 1.0
_RECONNECT_SECONDS = 2.0
_SEARCH = "(search)"  # the lease of the one worker that looks for jobs that Temporal hasn't heard of
_SEARCHED_JOBS = 200
_SILENT_TIMEOUTS = 3  # after which a job's process is ended, to free its place


class Dispatcher:
    def __init__(
        self, socket: Path, labels: tuple[str, ...], slots: int, say: Callable[[str], None], *, once: bool
    ) -> None:
        self._socket, self._labels, self._slots, self._say, self._once = socket, labels, slots, say, once
        self._last_problem = ""
        threading.Thread(target=_stay_with, args=(os.getppid(),), daemon=True).start()
        self._ledger = self._open_ledger()
        self._temporal = temporal_of(self._ledger)
        self._timeout = self._temporal.timeout_seconds
        self._free, self._stop = threading.Semaphore(slots), threading.Event()

    def serve(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())
        self._report(self._timeout)
        threading.Thread(target=self._look_around, daemon=True).start()
        while not self._stop.is_set():
            try:
                poll(self._temporal, self, machine_name(), self._labels, self._slots, self._stop)
            except RemitError as problem:
                if self._once:
                    raise
                self._wait_since(problem)
                self._stop.wait(_RECONNECT_SECONDS)
        self._report(0)

    def run(self, job: str, beat: Callable[[], None]) -> Next:
        if not re.fullmatch(r"[0-9a-f]{8}", job) or not is_taken(self._ledger, job):
            return Next()
        while not self._free.acquire(timeout=self._timeout / 5):  # it came by another of this worker's queues
            beat()
        try:
            return (
                Next(again_after=1) if self._stop.is_set() else self._run(Run(job, os.urandom(8).hex()), beat)
            )
        finally:
            self._free.release()

    def cancel(self, job: str) -> None:
        if is_taken(self._ledger, job) and find_job(self._ledger, job).state not in ENDED:
            control.stop(self._ledger, job)

    def _run(self, run: Run, beat: Callable[[], None]) -> Next:
        """Temporal hears of the job's own process, so one that has frozen is not vouched for."""
        process, silences = None, 0
        with suppress(OSError):
            for line in channel.lines(self._socket, msgspec.json.encode(run), self._timeout):
                # Counted, and not timed, since this process may have been frozen too.
                silences = silences + 1 if line is None else 0
                if line is not None:
                    beat()
                if line and process:
                    return msgspec.json.decode(line, type=Next)
                process = int(line) if line else process
                if process and silences >= _SILENT_TIMEOUTS:
                    os.kill(process, signal.SIGKILL)
        self._say(f"job {run.job} ended abruptly")
        leases.release(self._ledger, run.job, run.holder)  # so the next run need not wait for it to lapse
        raise RemitError("The job's process died.")

    def _open_ledger(self) -> Ledger:
        """The worker has just opened it, so the server can only be restarting."""
        while True:
            try:
                return open_ledger()
            except LedgerError as problem:
                if self._once:
                    raise
                self._wait_since(problem)
            time.sleep(_RECONNECT_SECONDS)

    def _look_around(self) -> None:
        next_report = next_search = 0.0
        while not self._stop.is_set():
            try:
                if time.monotonic() > next_report:
                    next_report = time.monotonic() + self._timeout / 4
                    self._report(self._timeout)
                if is_thorough := time.monotonic() > next_search:
                    next_search = time.monotonic() + self._timeout
                self._wake(is_thorough)
                if is_thorough and leases.take(self._ledger, _SEARCH, machine_name(), self._timeout):
                    unheld = leases.unheld_jobs(self._ledger, _SEARCHED_JOBS)
                    if unheld:
                        self._temporal.start([Ticket(job.id, job.on or ANY) for job in unheld], wake=False)
                if self._once and not any(map(self._is_for_us, jobs_in(self._ledger, *ACTIVE))):
                    self._stop.set()
            except (RemitError, OSError) as problem:
                self._wait_since(problem)
            self._stop.wait(_LOOK_SECONDS)

    def _wake(self, is_thorough: bool) -> None:
        """Blocked jobs that can go on by themselves. Caps and keys cost queries, so get fewer looks."""
        for job in filter(self._is_for_us, jobs_in(self._ledger, "blocked", waiting=True)):
            assert job.waits_for
            if not (is_thorough or job.waits_for.span):
                continue
            needs_key = job.waits_for.other_key_than is not None
            if not (self._has_new_key(job) if needs_key else waking.is_due(self._ledger, job, None)):
                continue
            with self._ledger.database.transaction():
                if is_ours := find_job(self._ledger, job.id) == job:
                    states.queue(self._ledger, job.id)
            if is_ours:
                self._temporal.start([Ticket(job.id, job.on or ANY, machine_name() * needs_key)], wake=True)

    def _has_new_key(self, job: Job) -> bool:
        order, refused = on_this_worker(load_order(self._ledger, job.id)), refused_keys(self._ledger, job.id)
        with suppress(RemitError):
            key = Credentials.of(os.environ).key(order, load_settings(), refused)
            return bool(key) and fingerprint(key) not in refused
        return False

    def _is_for_us(self, job: Job) -> bool:
        return job.on in self._labels

    def _report(self, seconds: float) -> None:
        cap = load_settings().daily_budget
        roster.report(
            self._ledger, roster.Member(machine_name(), self._labels, self._slots, cap, __version__), seconds
        )

    def _wait_since(self, problem: Exception) -> None:
        if str(problem) != self._last_problem:
            self._say(f"waiting, since: {problem}")
        self._last_problem = str(problem)


def _stay_with(worker: int) -> None:
    while os.getppid() == worker:
        time.sleep(0.1)
    os._exit(1)
