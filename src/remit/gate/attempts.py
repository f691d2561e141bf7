"""Each attempt at a model call on record, with its cost, and within the limits that jobs share."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress

from remit.core import interrupts
from remit.core.conversation import Reply
from remit.core.errors import Blocked, RemitError
from remit.core.job import dollars
from remit.core.verdict import Category, Decision
from remit.gate.pause import Pause
from remit.gate.record import milliseconds_since
from remit.gate.transcript import Transcript
from remit.ledger import allowances, deltas, requests

_ALLOWANCE_RETRY_SECONDS = 3600


class DailyCapReached(Blocked):
    def __init__(self, cap_usd: float, needed_usd: float) -> None:
        hint = "The job goes on when there is room."
        super().__init__(
            "budget", f"The next model call could pass the daily cap of {dollars(cap_usd)}.", hint
        )
        self.needed_usd = min(needed_usd, cap_usd)


class Attempts:
    def __init__(
        self,
        transcript: Transcript,
        destination: Mapping[str, object],
        daily_cap_usd: float | None,
        pause: Pause | None,
    ) -> None:
        self._transcript, self._record = transcript, transcript.record
        self._destination, self._daily_cap_usd, self._pause = destination, daily_cap_usd, pause
        self._allowance = allowances.allowance_of(self._record.ledger, self._record.job)
        self._last_seq, self._last_body = self._last_sent()
        self._reserved_usd, self._sent_at, self._day = 0.0, 0.0, ""

    def room_usd(self) -> float:
        return min(self._cap_left_usd() if self._daily_cap_usd else math.inf, self._allowance_left_usd())

    def hold(self, facts: dict[str, object], body: bytes) -> bool:
        if not self._pause:
            return False
        arguments = {name: facts[name] for name in ("model", "request_sha256", "request_bytes")}
        return self._pause.hold({**self._destination, "arguments": arguments}, self._delta(body))

    def reserve(self, usd: float, facts: dict[str, object], body: bytes) -> int:
        with interrupts.interruptible():
            pass  # a job that is to stop sets no more money aside
        self._day, cap = self._record.ledger.today(), self._daily_cap_usd
        own = {
            **self._destination,
            "initiator": "remit",
            "category": Category.NETWORK.value,
            "action": "model",
            "arguments": facts,
            "decision": Decision.ALLOW.value,
            "day": self._day,
        }
        delta = self._delta(body)
        # One transaction, so that jobs that run at once can't both take the last of the cap.
        with self._record.transaction():
            if cap is not None and usd and usd > self._cap_left_usd():
                if self._cap_left_usd() >= cap:
                    raise RemitError(
                        f"The daily cap of {dollars(cap)} is less than one model call can cost.",
                        "Raise daily_budget.",
                    )
                raise DailyCapReached(cap, usd)
            if self._allowance and usd and usd > self._allowance_left_usd():
                initiator, limit = self._allowance
                problem = f"The next model call could pass the daily budget of {initiator}, {dollars(limit)}."
                raise Blocked("token_budget", problem, retry_after=_ALLOWANCE_RETRY_SECONDS)
            attempt = self._record.add("action", {}, own=own, usd=usd, payload=delta)
        self._last_seq, self._last_body = attempt, body
        self._reserved_usd, self._sent_at = usd, time.perf_counter()
        interrupts.allow(True)
        return attempt

    def settle(
        self, attempt: int, usd: float, status: str, facts: dict[str, object], reply: Reply | None
    ) -> None:
        interrupts.allow(False)
        duration_ms = milliseconds_since(self._sent_at)
        own = {**self._transcript.tag, "status": status, "duration_ms": duration_ms, "day": self._day}
        if reply:
            reply, own, facts = self._transcript.redacted(reply), own | facts, {}
        change = usd - self._reserved_usd
        seq = self._record.add("outcome", facts, own=own, ref=attempt, usd=change, payload=reply)
        self._record.ledger.database.sync_soon()  # a paid reply goes to the disk while its calls run
        if reply:
            self._transcript.hear(reply, seq)

    def _cap_left_usd(self) -> float:
        return (self._daily_cap_usd or 0) - self._record.ledger.spent_today()

    def _allowance_left_usd(self) -> float:
        if not self._allowance:
            return math.inf
        initiator, limit = self._allowance
        return limit - allowances.spent_today_by(self._record.ledger, initiator)

    def _delta(self, body: bytes) -> requests.Delta:
        return requests.Delta(self._last_seq, deltas.difference(self._last_body, body))

    def _last_sent(self) -> tuple[int | None, bytes]:
        """By an earlier run of this candidate."""
        ledger, tag = self._record.ledger, self._transcript.tag.items()
        for event in reversed(ledger.events(self._record.job, "action")):
            if requests.is_request(event) and tag <= event.facts.items():
                with suppress(RemitError):  # it was pruned
                    return event.seq, requests.bodies(
                        ledger, event.seq, event.facts["arguments"]["request_sha256"]
                    )[1]
                break
        return None, b""
