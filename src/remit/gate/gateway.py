"""A guest's one way out. Each of its model calls takes the same line as one of remit's own."""

import hmac
import os
import re
from collections.abc import Callable, Mapping
from contextlib import closing

from remit.core.conversation import Reply, UserText
from remit.core.errors import Failed
from remit.core.terminal import one_line
from remit.core.verdict import Category, Decision
from remit.effects.gateway import Exchange
from remit.gate.model_line import ModelLine, Terms
from remit.gate.transcript import Transcript
from remit.models.dialects import DIALECTS, Format
from remit.models.guest_content import Refused
from remit.models.relay import NO_PROMPT, Relay
from remit.models.wire import Request, to_json

_TOKEN_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_MOST_REFUSALS = 200
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}


class _StreamBroke(Exception):
    """A second attempt can't be joined to what the guest has had of the first. It asks again itself."""


class _Passing(Relay):
    exchange: Exchange
    held: bytearray  # a reply that is not streamed

    def body(self, request: Request, max_output: int) -> bytes:
        if self.exchange.has_begun:
            raise _StreamBroke
        self.held = bytearray()
        return super().body(request, max_output)

    def on_chunk(self, chunk: bytes) -> None:
        if self.is_stream:
            self.exchange.stream(chunk)
        else:
            self.held += chunk


class Gateway:
    def __init__(
        self, transcript: Transcript, terms: Terms, wire_format: Format, budget_usd: float, spent_usd: float
    ) -> None:
        self.token = f"remit-guest-{os.urandom(16).hex()}"
        self.last_failure: Failed | None = None  # of the last call
        self._transcript, self._record, self._provider = transcript, transcript.record, terms.model.provider
        self._route, self._refusals = re.compile(DIALECTS[wire_format].route), 0
        self._relay = _Passing(terms.model, terms.price, wire_format, self._cleared)
        self._line = ModelLine(transcript, terms, budget_usd, spent_usd, relay=self._relay)

    def answer(self, exchange: Exchange, before_call: Callable[[], None]) -> None:
        """Raises what stops the guest, such as its budget."""
        with closing(exchange):
            given = (exchange.headers.get(name, "").removeprefix("Bearer ") for name in _TOKEN_HEADERS)
            is_call = exchange.method == "POST" and self._route.fullmatch(exchange.path)
            if not is_call:
                return self._refuse(exchange, 404, "remit's gateway passes on only model calls.")
            if not any(hmac.compare_digest(each.encode(), self.token.encode()) for each in given):
                return self._refuse(exchange, 401, "That is not this job's token.")
            try:
                self._relay.take(exchange.path, exchange.headers, bytes(exchange.body))
            except Refused as refusal:
                self.last_failure = Failed("guest", f"The guest's request was refused: {refusal}")
                return self._refuse(exchange, 400, str(refusal))
            before_call()
            self._call(exchange)
        return None

    def close(self) -> None:
        self._line.close()

    def _call(self, exchange: Exchange) -> None:
        self._relay.exchange, self.last_failure = exchange, None
        try:
            self._line.call(NO_PROMPT)
        except _StreamBroke:
            return
        except Failed as failure:  # the guest may know what to do, as when its conversation is too long
            if failure.reason == "cancelled":
                raise
            self.last_failure = failure
            if not exchange.has_begun:
                _tell(exchange, 400, self._record.redact(failure.message))
            return
        redacted = self._transcript.messages[-1]
        assert isinstance(redacted, Reply)
        for call in redacted.calls:
            facts = {"arguments": {"tool": call.name, "input": one_line(call.arguments, 2000)}}
            self._note("guest_step", Category.BUILD_TEST, Decision.ALLOW, "passed_on", facts)
        if exchange.has_begun:
            exchange.finish()
        else:
            exchange.respond(200, bytes(self._relay.held))

    def _cleared(self, text: str, is_models_own: bool) -> str:
        return self._record.redact(text) if is_models_own else self._transcript.cleared(UserText(text)).text

    def _note(
        self, action: str, category: Category, decision: Decision, status: str, facts: Mapping[str, object]
    ) -> None:
        own = {"initiator": "model", "provider": self._provider, "action": action, "status": status}
        self._record.add("action", facts, own=own | {"category": category.value, "decision": decision.value})

    def _refuse(self, exchange: Exchange, status: int, why: str) -> None:
        facts = {"arguments": {"request": one_line(f"{exchange.method} {exchange.path}", 200)}, "why": why}
        self._note("gateway", Category.NETWORK, Decision.DENY, "refused", facts)
        _tell(exchange, status, why)
        self._refusals += 1
        if self._refusals >= _MOST_REFUSALS:
            raise Failed(
                "stuck", f"The gateway refused {self._refusals} of the guest's requests. The last: {why}"
            )


def _tell(exchange: Exchange, status: int, message: str) -> None:
    """In a shape that the clients of every format read."""
    exchange.respond(
        status, to_json({"type": "error", "error": {"type": _ERROR_TYPES[status], "message": message}})
    )
