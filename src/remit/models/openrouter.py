"""Chat Completions as OpenRouter extends it: a price cap, the cost of each call, and signed reasoning."""

import re
import time
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from remit.core.conversation import Message, Prompt, Reply
from remit.models.chat_completions import ChatCompletions, message_fields
from remit.models.prices import Price
from remit.models.providers import Model
from remit.models.wire import Block, Decoded, Part, Request, hidden_tokens, join_text, to_json

_Usd = Annotated[float, Meta(ge=0, le=1e6)]
_STREAMED_FIELDS = ("text", "summary")


class OpenRouter(ChatCompletions):
    def __init__(self, model: Model, price: Price) -> None:
        super().__init__(model)
        self._price = price
        self._send_details = True
        self._fields["plugins"] = [{"id": "context-compression", "enabled": False}]  # it cuts unseen
        if model.name.removeprefix("~").startswith("anthropic/"):  # the others cache unasked
            self._fields["cache_control"] = {"type": "ephemeral"}

    def adapt(self, complaint: str) -> bool:
        if self._send_details and re.search(r"thinking`? block|signature|encrypted.content", complaint, re.I):
            self._send_details = False
            return True
        return False

    def encode(self, prompt: Prompt) -> Request:
        # One model has many hosts, and some charge more than the price that the budget counts on.
        rates = self._price.rates(0, time.time())
        cap = {"prompt": round(rates.input, 9), "completion": round(rates.output, 9), "request": 0}
        self._fields["provider"] = {"max_price": cap}
        return super().encode(prompt)

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded:
        extras = _Extras()
        decoded = super().decode(request, map(extras.take, events))
        reply = decoded.result
        if not isinstance(reply, Reply):
            return decoded
        reply = structs.replace(reply, opaque=extras.details() or reply.opaque)
        return Decoded(reply, usd=extras.usd if reply.usage else None)

    def _part(self, message: Message) -> Part:
        if not isinstance(message, Reply) or not self._send_details:
            return super()._part(message)
        fields = message_fields(message)
        details = [block for block in message.opaque if "type" in block]
        if not details:
            return Part(to_json(fields))
        return Part(to_json(fields | {"reasoning_details": details}), hidden_tokens(message))


class _Detail(Struct, omit_defaults=True):
    type: str
    index: int | None = None
    id: str | None = None
    format: str | None = None
    text: str | None = None
    summary: str | None = None
    data: str | None = None
    signature: str | None = None


class _Delta(Struct):
    reasoning_details: list[_Detail] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None


class _CostDetails(Struct):
    upstream_inference_cost: _Usd | None = None


class _Usage(Struct):
    cost: _Usd | None = None
    is_byok: bool | None = None
    cost_details: _CostDetails | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class _Extras:
    def __init__(self) -> None:
        self.usd: float | None = None
        self._runs: list[list[_Detail]] = []

    def take(self, payload: Any) -> Any:
        chunk = _Chunk() if payload == "[DONE]" else msgspec.convert(payload, _Chunk)
        for choice in chunk.choices or ():
            for piece in (choice.delta or choice.message or _Delta()).reasoning_details or ():
                last = self._runs[-1][-1] if self._runs else None
                if (
                    last
                    and (last.type, last.index) == (piece.type, piece.index)
                    and not (last.data or last.signature)
                ):
                    self._runs[-1].append(piece)
                else:
                    self._runs.append([piece])
        if (usage := chunk.usage) and usage.cost is not None:
            # With the user's own key at the host, `cost` is only OpenRouter's fee.
            upstream = usage.cost_details.upstream_inference_cost if usage.cost_details else None
            self.usd = (
                usage.cost if not usage.is_byok else None if upstream is None else usage.cost + upstream
            )
        return payload

    def details(self) -> tuple[Block, ...]:
        return tuple(map(_joined, self._runs))


def _joined(run: list[_Detail]) -> Block:
    pieces = [msgspec.to_builtins(piece) for piece in run]
    whole: Block = {name: value for piece in pieces for name, value in piece.items()}
    for name, value in whole.items():
        if isinstance(value, str):
            whole[name] = join_text(
                [p.get(name, "") for p in pieces] if name in _STREAMED_FIELDS else [value]
            )
    return whole
