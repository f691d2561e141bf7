"""Ollama's own chat format. Its Chat Completions takes no window size, and drops old messages unseen."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from remit.core.conversation import Message, Prompt, Reply, ToolCall, ToolResult, UserText
from remit.models import failures
from remit.models.images import part_with
from remit.models.providers import Model
from remit.models.wire import (
    CUT_OFF,
    Block,
    Count,
    Decoded,
    Part,
    Request,
    accepted_name,
    arguments_object,
    function_tools,
    join_text,
    or_empty,
    split_usage,
    to_json,
    withheld_call,
)

# Each change of the window reloads the model, so it only ever doubles.
FIRST_WINDOW = 16_384
_LARGEST_WINDOW = 2**20
_REPLY_ROOM = 4096
_BYTES_A_TOKEN = 3  # a guess; if it is too low, the server says so
_TOKENS_AN_IMAGE = 4096  # a guess too
_BAD_CALL = re.compile(r"error parsing tool call|XML syntax error|failed to parse .{0,20}(XML|JSON)")


class Ollama:
    path = "/api/chat"

    def __init__(self, model: Model, users_window: int | None) -> None:
        self._name, self._local = model.name, model.local
        self._window, self._largest = FIRST_WINDOW, users_window or _LARGEST_WINDOW

    def keep_within(self, models_window: int) -> None:
        self._largest = min(self._largest, models_window)

    def adapt(self, complaint: str) -> bool:
        return self._local and failures.is_overflow(complaint) and self._grow()

    def encode(self, prompt: Prompt) -> Request:
        tools = function_tools(prompt.tools)
        system = to_json({"role": "system", "content": or_empty(prompt.system)})
        names: dict[str, str] = {}
        messages = [to_json(_message(message, names)) for message in prompt.messages]
        fields: Block = {"model": self._name, "stream": True, "truncate": False, "shift": False}
        fields |= {"tools": Raw(tools)} if prompt.tools else {}
        fields["messages"] = [Raw(system), *map(Raw, messages)]
        parts = [
            part_with(encoded, each.images, self._name)
            if isinstance(each, UserText) and each.images
            else Part(encoded)
            for each, encoded in zip(prompt.messages, messages, strict=True)
        ]
        return Request([Part(tools + system), *parts], fields)

    def body(self, request: Request, max_output: int) -> bytes:
        options = {"num_predict": max_output}
        if self._local:  # the cloud always gives a model its whole window
            needed = sum(map(_likely_bytes, request.parts)) // _BYTES_A_TOKEN + _REPLY_ROOM
            while self._window < needed and self._grow():
                pass
            options["num_ctx"] = min(self._window, self._largest)
        return to_json(request.fields | {"options": options})

    def text_in(self, event: Any) -> object:
        return event["message"]["content"]

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded:
        pieces = []
        for payload in events:
            chunk = msgspec.convert(payload, _Chunk)
            if chunk.error and _BAD_CALL.match(str(chunk.error)):
                return Decoded(Reply(calls=(withheld_call(str(chunk.error)),)))
            if chunk.error:
                return Decoded(failures.from_event(payload))
            pieces.append(chunk.message or _Message())
            if chunk.done:
                if (chunk.prompt_eval_count + chunk.eval_count) * 1.01 >= self._window:
                    self._grow()
                return Decoded(_reply(pieces, chunk))
        return Decoded(CUT_OFF)

    def _grow(self) -> bool:
        if self._window >= self._largest:
            return False
        self._window *= 2
        return True


def _likely_bytes(part: Part) -> int:
    return (
        len(part.encoded) - part.image_bytes + (_TOKENS_AN_IMAGE * _BYTES_A_TOKEN if part.image_bytes else 0)
    )


def _message(message: Message, names: dict[str, str]) -> Block:
    """`names` gathers the tool that each call named, by which most templates match its result."""
    if isinstance(message, ToolResult):
        answered = {"tool_name": names.get(message.call_id, ""), "tool_call_id": message.call_id}
        return {"role": "tool", "content": or_empty(message.text), **answered}
    if not isinstance(message, Reply):
        images = {"images": [image.base64 for image in message.images]} if message.images else {}
        return {"role": "user", "content": or_empty(message.text), **images}
    sent: Block = {"role": "assistant", "content": message.text if message.calls else or_empty(message.text)}
    for kept in message.opaque:
        sent["thinking"] = kept["thinking"]
    for call in message.calls:
        names[call.id] = accepted_name(call.name)
        function = {"name": names[call.id], "arguments": arguments_object(call.arguments)}
        sent.setdefault("tool_calls", []).append({"id": call.id, "function": function})
    return sent


class _Function(Struct):
    name: str = ""
    arguments: Any = None


class _Call(Struct):
    function: _Function
    id: str = ""


class _Message(Struct):
    content: str = ""
    thinking: str = ""
    tool_calls: list[_Call] | None = None


class _Chunk(Struct):
    message: _Message | None = None
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: Count = 0
    eval_count: Count = 0
    error: Any = None


def _reply(pieces: list[_Message], last: _Chunk) -> Reply:
    thinking = join_text([piece.thinking for piece in pieces])
    return Reply(
        join_text([piece.content for piece in pieces]),
        tuple(
            ToolCall(
                join_text([c.id]), join_text([c.function.name]), to_json(c.function.arguments or {}).decode()
            )
            for piece in pieces
            for c in piece.tool_calls or ()
        ),
        "length" if last.done_reason == "length" else "end",
        split_usage(last.prompt_eval_count, 0, 0, last.eval_count),
        ({"thinking": thinking},) if thinking else (),
    )
