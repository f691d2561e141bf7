"""The gate for calls of synced tools. Every kind of source passes it, and the plain gate refuses them."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec.structs import replace

from remit.core.app_calls import AppReply, CallApp, DryRun
from remit.core.errors import Blocked, RemitError, ToolError
from remit.core.interrupts import interruptible
from remit.core.verdict import Category, Decision, Verdict
from remit.gate.app_calls import Step, Writes
from remit.gate.gate import Gate
from remit.gate.record import Record
from remit.ledger.batches import asked_with
from remit.policy import app_calls
from remit.policy.effects import Standing
from remit.secrets.spans import REACH

Upcoming = Callable[[], Sequence[Step]]


class AppPlace(Protocol):
    def get_ready(self) -> None:
        """Find the credentials, sending nothing. No approval is asked for, or spent, without them."""

    def perform(self, call: CallApp) -> AppReply:
        """A RemitError means that nothing was sent."""


class AppGate(Gate):
    def __init__(self, record: Record, standing: Standing, provider: str = "") -> None:
        super().__init__(record, standing, provider, tuple)

    def call(self, step: Step, place: AppPlace, initiator: str, upcoming: Upcoming = tuple) -> AppReply:
        """Raises ToolError if it is refused or was not sent, and Blocked while it waits for the user."""
        call = step.call
        verdict = app_calls.verdict(call, self.standing)
        if verdict.decision is Decision.DENY:
            self._refuse(call, verdict, initiator)
        place.get_ready()
        if call.category is Category.READ_ONLY:
            action = self._admit(call, verdict, initiator)
        else:
            action = self._admit_write(step, initiator, upcoming)
        started = time.perf_counter()
        try:
            with interruptible():
                reply = place.perform(call)
        except RemitError as error:
            self._finish(action, started, "error", {"why": str(error)})
            raise
        except BaseException:
            self._finish(action, started, "interrupted", {})
            raise
        self._finish(action, started, reply.status, {"reply": reply.headline})
        text = self.record.redact(reply.text)
        # A secret at the cut may have lost the half by which it is known.
        text = text[:-REACH] if reply.is_cut else text
        return replace(self.record.scrub(replace(reply, text="")), text=text)

    def _refuse(self, call: CallApp, verdict: Verdict, initiator: str) -> None:
        try:
            self._admit(call, verdict, initiator)
        except ToolError:
            if verdict.why == app_calls.DRY_RUN:
                raise DryRun(self.record.redact(call.request)) from None
            raise

    def _admit_write(self, step: Step, initiator: str, upcoming: Upcoming) -> int:
        writes = Writes(self.record, self.standing)
        if why := writes.repetition(step):
            self._refuse(step.call, Verdict(step.call.category, Decision.DENY, why), initiator)
        verdict = writes.verdict(step)
        question = writes.question(step, verdict, upcoming)
        try:
            return self._admit(step.call, verdict, initiator, question, writes.marks(step))
        except Blocked as waiting:
            assert question and question.seq
            if (more := len(asked_with(self.record.ledger, question.seq)) - 1) > 0:
                waiting.hint += (
                    f" {more} more came with it: `remit approvals` shows them, "
                    f"and `remit approve --all {question.id}` allows them all."
                )
            raise
