"""One model call: reserve, record, send and settle, anew for each HTTP attempt."""

import hashlib
import math
import os
import time
from collections.abc import Callable
from typing import Protocol

import msgspec
from msgspec import structs

from remit.core.conversation import Prompt, Reply
from remit.core.errors import Blocked, Failed, RemitError
from remit.core.interrupts import interruptible
from remit.gate.budget import Budget, InputBound, Reservation
from remit.gate.local_check import LocalCheck
from remit.gate.model_link import Link
from remit.models.failures import Failure, is_free, refuses_images, refuses_output_limit
from remit.models.formats import wire_for
from remit.models.live_text import LiveText
from remit.models.prices import Price
from remit.models.providers import PROVIDERS, Model, needs_key
from remit.models.retries import seconds_to_block, seconds_to_wait
from remit.models.wire import Decoded, Request, SizesWindow, Wire, read_response

FIRST_OUTPUT_LIMIT = 8192
HIGHEST_OUTPUT_LIMIT = 65536
LOWEST_OUTPUT_LIMIT = 1024


class Recorder(Protocol):
    def room_usd(self) -> float:
        """What the limits that other jobs share have left."""
        return math.inf

    def hold(self, facts: dict[str, object], body: bytes) -> bool:
        """Sees each body before it is sent. It returns whether time has passed, or raises."""
        return False

    def reserve(self, usd: float, facts: dict[str, object], body: bytes) -> int:
        """Durably records an attempt before it is sent, and returns its id."""

    def settle(
        self, attempt: int, usd: float, status: str, facts: dict[str, object], reply: Reply | None
    ) -> None:
        """`usd` replaces what was reserved. `status` is "ok" or the kind of failure."""


class Relayed(Wire, Protocol):
    """A format that holds a guest's request, and passes the reply on as it arrives."""

    headers: dict[str, str]

    def on_chunk(self, chunk: bytes) -> None: ...


class ContextOverflow(Failed):
    """The prompt is too long for the model. A shorter one may work."""

    def __init__(self, message: str) -> None:
        super().__init__("context", message, "Use a model with a larger context window.")


class ImagesRefused(Failed):
    def __init__(self, label: str, said: str) -> None:
        hint = "Use a model that takes images. If you go on with this one, they are left out."
        super().__init__("images", f"{label} doesn't take the attached images ({said.rstrip('.')}).", hint)


def _sleep(seconds: float) -> None:
    with interruptible():
        time.sleep(seconds)


class ModelCaller:
    def __init__(
        self,
        model: Model,
        key: str | None,
        price: Price,
        budget_usd: float,
        spent_usd: float,
        recorder: Recorder,
        *,
        sleep: Callable[[float], None] = _sleep,
        on_text: Callable[[str], None] | None = None,
        relay: Relayed | None = None,
    ) -> None:
        """`on_text` sees a reply's text grow."""
        self._on_text = on_text
        self._model, self._recorder, self._sleep = model, recorder, sleep
        self._lacks_key = not key and needs_key(model)
        self._relay, self._wire = relay, relay or wire_for(model, price)
        self._link = Link(model, key)
        self._local_check = LocalCheck(model, self._link) if model.local else None
        self._budget = Budget(price, budget_usd, spent_usd)
        self._input_bound = InputBound()
        self._output_limit, self._highest_output_limit = FIRST_OUTPUT_LIMIT, HIGHEST_OUTPUT_LIMIT
        self._was_cut_short = False
        self._call_ids: set[str] = set()
        self._prepared: tuple[Prompt, Request, int] | None = None

    @property
    def spent_usd(self) -> float:
        return self._budget.spent_usd

    @property
    def url(self) -> str:
        return self._model.base_url + self._wire.path

    def draft(self, prompt: Prompt) -> bytes:
        """The body that `call` would send first."""
        request, reservation = self._affordable(prompt)
        return self._wire.body(request, reservation.max_output)

    def affords(self, prompt: Prompt) -> bool:
        """Whether a reply of useful length is affordable. `call` makes do with a shorter one."""
        _, reservation = self._quote(prompt)
        return reservation is not None and reservation.useful

    def call(self, prompt: Prompt) -> Reply:
        if self._lacks_key:
            hint = f"Set {self._key_variable} or use `remit keys set`, then run `remit unblock`."
            raise Blocked("key", f"There is no key for {self._model.provider}.", hint)
        self._link.sign_in()
        retries = 0
        while True:
            request, reservation = self._affordable(prompt)
            self._prepared = None  # what an attempt teaches changes the next request or its bound
            result: Reply | Failure | None = self._check_local(request)
            if result is None:
                body = self._wire.body(request, reservation.max_output)
                facts = self._facts(reservation, body)
                if self._recorder.hold(facts, body):
                    continue  # the price or a local model may have changed meanwhile
                result = self._attempt(prompt, request, reservation, facts, body)
            if isinstance(result, Reply):
                self._was_cut_short = result.stop == "length"
                if self._was_cut_short:
                    self._output_limit = min(2 * self._output_limit, self._highest_output_limit)
                return result
            if _has_images(request) and refuses_images(result):
                raise ImagesRefused(self._model.label, result.message)
            if result.kind in ("bad_request", "context_overflow") and self._adapt(result, reservation):
                continue
            wait = seconds_to_wait(result, retries)
            if wait is None:
                raise self._error(result)
            self._sleep(wait)
            retries += 1

    def close(self) -> None:
        self._link.close()

    @property
    def _key_variable(self) -> str:
        return PROVIDERS[self._model.provider].key_variable

    def _affordable(self, prompt: Prompt) -> tuple[Request, Reservation]:
        request, reservation = self._quote(prompt)
        if reservation is None:
            raise Blocked(
                "budget",
                f"The next model call could pass the budget: ${self.spent_usd:.4f} of "
                f"${self._budget.limit_usd:g} is spent.",
                "Raise it with `remit unblock --budget USD`.",
            )
        room_usd = self._recorder.room_usd()
        return request, self._budget.within(reservation, room_usd) if room_usd < math.inf else reservation

    def _quote(self, prompt: Prompt) -> tuple[Request, Reservation | None]:
        if self._prepared is None or self._prepared[0] != prompt:
            request = self._wire.encode(prompt)
            self._prepared = prompt, request, self._input_bound.of(request.parts)
        _, request, bound = self._prepared
        limit = min(request.wanted_output, self._highest_output_limit) or self._output_limit
        return request, self._budget.quote(bound, limit, spare=not self._was_cut_short)

    def _check_local(self, request: Request) -> Failure | None:
        if self._local_check is None:
            return None
        failure = self._local_check.run()
        if self._local_check.is_blind and _has_images(request):
            raise ImagesRefused(self._model.label, "Ollama lists no vision for it")
        if self._local_check.window and isinstance(self._wire, SizesWindow):
            self._wire.keep_within(self._local_check.window)
        return failure

    def _facts(self, reservation: Reservation, body: bytes) -> dict[str, object]:
        return {
            "model": self._model.label,
            "request_sha256": hashlib.sha256(body).hexdigest(),
            "request_bytes": len(body),
            "input_bound": reservation.input_bound,
            "max_output": reservation.max_output,
        }

    def _attempt(
        self, prompt: Prompt, request: Request, reservation: Reservation, sent: dict[str, object], body: bytes
    ) -> Reply | Failure:
        attempt = self._recorder.reserve(reservation.usd, sent, body)
        self._budget.reserve(reservation)
        decoded, status = self._send(request, body)
        result = decoded.result
        self._budget.premium = max(self._budget.premium, decoded.premium)
        facts: dict[str, object] = {"http_status": status}
        usage = (result.usage if isinstance(result, Reply) else None) or decoded.prompt_usage
        if usage:
            self._input_bound.learn(request.parts, usage.prompt)
            facts["usage"] = msgspec.to_builtins(usage)
        if decoded.usd is not None:
            usd = decoded.usd
        elif isinstance(result, Reply) and result.usage:
            usd = self._budget.cost(reservation, result.usage)
        elif isinstance(result, Failure) and is_free(result, self._model.provider, status):
            usd = 0.0
        else:
            usd = self._budget.cost_unfinished(reservation, decoded.prompt_usage)
        self._budget.settle(reservation, usd)
        if isinstance(result, Failure):
            self._recorder.settle(attempt, usd, result.kind, facts | {"error": result.message}, None)
            return result
        if result.stop == "refusal" and not self._relay:  # what came before a filter stepped in is not run
            result = structs.replace(result, calls=())
        reply = self._with_unique_ids(result, prompt)
        if reply.usage is None:
            reply = structs.replace(reply, output_limit=reservation.max_output)
        self._recorder.settle(attempt, usd, "ok", facts | {"stop": reply.stop}, reply)
        return reply

    def _send(self, request: Request, body: bytes) -> tuple[Decoded, int | None]:
        on_chunk = LiveText(self._wire, self._on_text).take if self._on_text else None
        on_chunk, headers = (self._relay.on_chunk, self._relay.headers) if self._relay else (on_chunk, None)
        response = self._link.send(self._link.base_path + self._wire.path, body, None, on_chunk, headers)
        if isinstance(response, Failure):
            return Decoded(response), None
        status = response.status
        return read_response(self._wire, request, status, response.headers, response.body), status

    def _with_unique_ids(self, reply: Reply, prompt: Prompt) -> Reply:
        """Some servers leave call ids out or reuse them, and a result must name exactly one call."""
        self._call_ids.update(
            c.id for message in prompt.messages if isinstance(message, Reply) for c in message.calls
        )
        calls = []
        for call in reply.calls:
            while not call.id or call.id in self._call_ids:
                call = structs.replace(call, id=f"call_{os.urandom(6).hex()}")
            self._call_ids.add(call.id)
            calls.append(call)
        return structs.replace(reply, calls=tuple(calls))

    def _adapt(self, failure: Failure, reservation: Reservation) -> bool:
        """Each change is made once or halves a limit, so adapting ends."""
        if self._wire.adapt(failure.message):
            return True
        limit = reservation.max_output
        if limit >= 2 * LOWEST_OUTPUT_LIMIT and refuses_output_limit(failure, limit):
            self._output_limit = self._highest_output_limit = limit // 2
            return True
        return False

    def _error(self, failure: Failure) -> RemitError:
        label, said, wait = self._model.label, failure.message.rstrip("."), seconds_to_block(failure)
        later = f"A worker tries again in {wait:.0f} s; `remit unblock` does so now."
        if not failure.reached:
            hint = f"Check {PROVIDERS[self._model.provider].url_variable} and your network. {later}"
            return Blocked("provider", f"Can't reach {self._model.base_url}: {said}.", hint, retry_after=wait)
        match failure.kind:
            case "key":
                hint = f"Check {self._key_variable} and the account's credit, then run `remit unblock`."
                return Blocked("key", f"{self._model.provider} refused the key ({said}).", hint)
            case "rate_limit":
                return Blocked("rate_limit", f"{label} is rate limited ({said}).", later, retry_after=wait)
            case "context_overflow":
                return ContextOverflow(f"The conversation is too long for {label} ({said}).")
            case "filtered":
                return Failed("refusal", f"A filter in front of {label} blocked the request ({said}).")
            case "bad_request":
                return Failed(
                    "provider",
                    f"{label} rejected the request ({said}).",
                    "Check the model's name and address.",
                )
            case "bad_reply":
                return Failed(
                    "provider", f"The reply from {label} is of no use: {said}.", "Check its address."
                )
            case "transient":
                return Blocked("provider", f"{label} keeps failing ({said}).", later, retry_after=wait)


def _has_images(request: Request) -> bool:
    return any(part.image_bytes for part in request.parts)
