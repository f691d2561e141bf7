"""A worker takes jobs from the ledger and runs each in a process of its own.

It loads the code and the secret rules once, and forks. It has no thread, and no open database when it forks.
"""

import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec

from remit.core.errors import RemitError, explain
from remit.core.home import cache_dir
from remit.core.job import ACTIVE, ENDED, Job
from remit.effects import channel, files, http, processes
from remit.effects.locks import FileLock
from remit.jobs.claim import clear_after_deaths
from remit.jobs.configuration.settings import load_settings
from remit.jobs.credentials import Credentials
from remit.jobs.folders import JobFolder
from remit.jobs.order import load_order
from remit.jobs.queue import dispatch, waking
from remit.jobs.queue.dispatch import Answer, Hand, Submit, Wake
from remit.jobs.queue.intake import answer_submission
from remit.jobs.queue.process import run_for_worker
from remit.ledger.jobs import find_job, is_taken, jobs_in
from remit.ledger.log import Ledger
from remit.secrets.scanner import Scanner

Until = Literal["stopped", "queue_empty", "idle"]

_POLL_SECONDS = 1.0
_SWEEP_SECONDS = 30.0
_LINGER_SECONDS = 3.0
_RETRY_SECONDS = 5.0  # after a job's process ended in an error, such as a ledger that it can't write
_PARK_SECONDS = 30.0
_KEPT_ENVIRONMENTS = 8
_QUEUE_HEAD = 200


class Worker:
    def __init__(
        self,
        place: tuple[Path, channel.Listener],
        slots: int | None,
        until: Until,
        say: Callable[[str], None],
    ) -> None:
        (self._folder, self._listener), self._slots, self._until, self._say = place, slots, until, say
        self._own_environment = dict(os.environ)
        self._handed: dict[
            str, tuple[list[dict[str, str]], float]
        ] = {}  # environments, newest first, and when
        self._children: dict[int, str | None] = {}  # each one's job, or None if it takes a submission
        self._not_before: dict[str, float] = {}
        self._open_ledger: Ledger | None = None
        self._stopping = False
        self._next_sweep = 0.0
        self._busy_at = time.monotonic()
        self._last_problem = ""
        self._signals, self._signalled = os.pipe()

    def run(self) -> None:
        os.chdir("/")
        for fd in (self._signals, self._signalled):
            os.set_blocking(fd, False)
        signal.set_wakeup_fd(self._signalled, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        try:
            (self._folder / "pid").write_text(str(os.getpid()))
            self._ledger.grants("")  # a ledger that can't be used ends the worker at once
            clear_after_deaths(self._ledger)
            http.warm_up()
            Scanner({}, cache_dir()).spans(b"")
            self._hear_starter()
            while not self._stopping and not self._is_finished():
                self._wait()
        finally:
            self._leave()
            self._park()

    @property
    def _ledger(self) -> Ledger:
        self._open_ledger = self._open_ledger or Ledger()
        return self._open_ledger

    def _hear_starter(self) -> None:
        """A command that starts a worker hands it an environment, which may have the key of a due job."""
        deadline = time.monotonic() + _LINGER_SECONDS
        while self._until == "idle" and not (self._handed or self._stopping) and time.monotonic() < deadline:
            self._wait()

    def _is_finished(self) -> bool:
        """Starts what can be started."""
        if self._has_work():
            self._busy_at = time.monotonic()
            return False
        if self._until == "stopped" or (
            self._until == "idle" and time.monotonic() < self._busy_at + _LINGER_SECONDS
        ):
            return False
        with closing(dispatch.roster_lock()) as lock:
            if not lock.acquire(wait=False) or select.select([self._listener], [], [], 0)[0]:
                return False
            self._leave()
        return True

    def _has_work(self) -> bool:
        try:
            is_sweep = time.monotonic() >= self._next_sweep
            if is_sweep:
                self._sweep()
            waiting = waking.wake_due(self._ledger, self._credentials_for if is_sweep else None)
            postponed = self._start_jobs()
        except (RemitError, OSError) as problem:
            if self._until == "queue_empty":
                raise
            if str(problem) != self._last_problem:
                self._say(f"waiting, since: {problem}")
            self._last_problem = str(problem)
            return bool(self._children or (self._handed and self._folder.exists()))
        return bool(self._children) or postponed or (waiting and self._until == "idle")

    def _sweep(self) -> None:
        """Forget the environments that no job needs any more."""
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        for job_id, (_, since) in list(self._handed.items()):
            is_over = not is_taken(self._ledger, job_id) or find_job(self._ledger, job_id).state in ENDED
            # An environment arrives just before its job is queued.
            if is_over and time.monotonic() > since + _SWEEP_SECONDS:
                del self._handed[job_id]
                (self._folder / job_id).unlink(missing_ok=True)

    def _start_jobs(self) -> bool:
        """True if a job has to wait for its turn a little longer."""
        postponed, running = False, set(filter(None, self._children.values()))
        slots = self._slots or load_settings().jobs
        for job in jobs_in(self._ledger, *ACTIVE, limit=_QUEUE_HEAD) if len(running) < slots else []:
            if len(running) >= slots:
                break
            if job.id in running or self._is_for_another(job):
                continue
            if time.monotonic() < self._not_before.get(job.id, 0):
                postponed = True
            elif lock := JobFolder(job.id).try_lock():
                with closing(lock):
                    self._children[self._start(job, lock)] = job.id
                running.add(job.id)
                self._say(f"job {job.id} started")
        return postponed

    def _is_for_another(self, job: Job) -> bool:
        """A job's key may be only in the memory of a worker that was running before this one."""
        holders = [each.parent for each in self._folder.parent.glob(f"*/{job.id}")]
        if job.id in self._handed or not holders or not set(holders) & set(dispatch.live_workers()):
            return False
        order = load_order(self._ledger, job.id)
        return order.key_in_memory and not any(self._credentials_for(job.id).at_hand(order, load_settings()))

    def _handed_for(self, job_id: str) -> list[dict[str, str]]:
        return self._handed[job_id][0] if job_id in self._handed else []

    def _credentials_for(self, job_id: str) -> Credentials:
        return Credentials.of(*self._handed_for(job_id), self._own_environment)

    def _start(self, job: Job, lock: FileLock) -> int:
        credentials = self._credentials_for(job.id)
        if job.privacy != "local_only":
            return self._fork(partial(run_for_worker, job.id, credentials, lock, os.getpid()))
        # A fork would carry every key that this worker holds.
        feed = msgspec.json.encode((os.getpid(), credentials.without_cloud()))
        return processes.spawn(
            "remit.jobs.queue.process", job.id, dispatch.plain_environment(os.environ), lock.fd, feed
        )

    def _fork(self, work: Callable[[], None]) -> int:
        def in_child() -> None:
            self._listener.close()
            self._handed.clear()
            try:
                work()
            except Exception as error:
                self._say(traceback.format_exc() if "--debug" in sys.argv else str(explain(error)))
                raise

        if self._open_ledger:
            self._open_ledger.database.close()
            self._open_ledger = None
        return processes.fork(in_child)

    def _wait(self) -> None:
        ready = select.select([self._listener.fileno(), self._signals], [], [], _POLL_SECONDS)[0]
        if self._signals in ready:
            os.read(self._signals, 4096)
        self._reap()
        if self._listener.fileno() in ready:
            with closing(self._listener.accept()) as caller, suppress(msgspec.DecodeError):
                self._serve(caller)

    def _serve(self, caller: channel.Caller) -> None:
        message = msgspec.json.decode(caller.request, type=Hand | Submit | Wake)
        self._busy_at = time.monotonic()
        if isinstance(message, Submit):
            environment = next(iter(self._handed_for(message.request.id)), {})
            self._children[
                self._fork(lambda: caller.reply(answer_submission(message.request, environment)))
            ] = None
            return
        if isinstance(message, Hand):
            environment = {os.fsdecode(name): os.fsdecode(value) for name, value in message.environment}
            for job_id in message.jobs:
                # Another terminal may answer for a job without having its key.
                earlier = [each for each in self._handed_for(job_id) if each != environment]
                self._handed[job_id] = [environment, *earlier[-_KEPT_ENVIRONMENTS:]], time.monotonic()
                with suppress(OSError):
                    (self._folder / job_id).touch()
        caller.reply(msgspec.json.encode(Answer()))

    def _reap(self) -> None:
        while self._children and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            job_id, status = self._children.pop(ended[0], None), os.waitstatus_to_exitcode(ended[1])
            self._ended(ended[0], status)
            if job_id:
                if status > 0:
                    self._not_before[job_id] = time.monotonic() + _RETRY_SECONDS
                with suppress(RemitError, OSError):
                    if status:
                        clear_after_deaths(self._ledger)
                    job = find_job(self._ledger, job_id)
                    state = f"{job.state} ({job.reason})" if job.reason else job.state
                    self._say(f"job {job_id} {'ended abruptly' if status else state}")
                if status > 0 and self._until == "queue_empty":
                    raise RemitError(f"Job {job_id} could not go on.", "It stays in the queue.")

    def _ended(self, pid: int, status: int) -> None:
        """For a worker with children that it can't do without."""

    def _leave(self) -> None:
        self._listener.close()
        with suppress(OSError):
            files.remove(self._folder)

    def _park(self) -> None:
        """Each job puts itself back in the queue."""
        self._until, self._stopping = "stopped", True
        deadline, number = time.monotonic() + _PARK_SECONDS, signal.SIGTERM
        while self._children:
            for pid in self._children:
                os.kill(pid, number)
            select.select([self._signals], [], [], _POLL_SECONDS)
            with suppress(BlockingIOError):
                os.read(self._signals, 4096)
            self._reap()
            number = signal.SIGTERM if time.monotonic() < deadline else signal.SIGKILL


def serve(slots: int | None, until: Until, say: Callable[[str], None], *, fleet: bool = False) -> None:
    load_settings()  # a mistake in them is best named now
    kind = Worker
    if fleet:
        from remit.jobs.fleet.worker import FleetWorker, check_set_up

        check_set_up()
        kind = FleetWorker
    with closing(dispatch.roster_lock()) as lock:
        lock.acquire()
        place = dispatch.enlist()
    kind(place, slots, until, say).run()


if __name__ == "__main__":
    _place = Path(sys.argv[1]), channel.Listener(int(sys.argv[2]))
    Worker(_place, None, "idle", lambda _: None).run()
