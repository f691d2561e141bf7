"""A worker that runs the fleet's jobs besides its own machine's."""

import os
import re
from contextlib import closing
from functools import partial

import msgspec

from remit.core import extras
from remit.core.errors import RemitError, UsageError
from remit.core.fleet import ANY, LOCAL, checked_label, machine_name, timeout_seconds
from remit.effects import channel
from remit.jobs.configuration.settings import load_settings
from remit.jobs.fleet.connecting import open_ledger
from remit.jobs.fleet.process import Run, run_for_caller
from remit.jobs.queue.worker import Worker

LABELS_VARIABLE = "REMIT_FLEET_LABELS"


def own_labels() -> tuple[str, ...]:
    labels = [*map(checked_label, re.findall(r"[^,\s]+", os.environ.get(LABELS_VARIABLE, "")))]
    if LOCAL in labels:
        raise UsageError(f"{LABELS_VARIABLE} can't hold `{LOCAL}`, which keeps a job off the fleet.")
    return tuple(dict.fromkeys((ANY, *labels)))


def check_set_up() -> None:
    """A mistake is best named before the worker starts."""
    extras.require("fleet", "psycopg", "temporalio")
    own_labels()
    timeout_seconds()
    with closing(open_ledger().database):
        pass


class FleetWorker(Worker):
    _dispatcher: int | None = None

    def _has_work(self) -> bool:
        if self._dispatcher is None:
            self._say(f"worker {machine_name()} is on the fleet, with the labels {', '.join(own_labels())}")
            self._children[pid := self._fork(self._dispatch)] = None
            self._dispatcher = pid
        return super()._has_work()

    def _dispatch(self) -> None:
        from remit.jobs.fleet.dispatcher import Dispatcher  # only this child may have Temporal's threads

        slots, once = self._slots or load_settings().jobs, self._until == "queue_empty"
        Dispatcher(self._folder / "socket", own_labels(), slots, self._say, once=once).serve()

    def _ended(self, pid: int, status: int) -> None:
        if pid == self._dispatcher and not self._stopping and (status or self._until != "queue_empty"):
            raise RemitError("This worker has lost its line to the fleet.", "Start it again.")

    def _serve(self, caller: channel.Caller) -> None:
        try:
            run = msgspec.json.decode(caller.request, type=Run)
        except msgspec.ValidationError:
            super()._serve(caller)
            return
        self._children[self._fork(partial(run_for_caller, run, caller, os.getpid(), self._say))] = None
