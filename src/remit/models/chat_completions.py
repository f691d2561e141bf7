"""OpenAI's Chat Completions format, which most other servers speak too."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from remit.core.conversation import Message, Prompt, Reply, ToolCall, ToolResult, Usage, UserText
from remit.models import failures
from remit.models.images import data_url, part_with
from remit.models.providers import Model
from remit.models.wire import (
    CUT_OFF,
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
)

_REASONING_FIELDS = ("reasoning_content", "reasoning")
_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt-)")
_STOPS: dict[str, Literal["length", "refusal"]] = {"length": "length", "content_filter": "refusal"}


class ChatCompletions:
    path = "/chat/completions"

    def __init__(self, model: Model) -> None:
        self._fields: dict[str, Any] = {"model": model.name, "stream": True}
        self._fields["stream_options"] = {"include_usage": True}
        # OpenAI's reasoning models reject max_tokens. Some other servers silently ignore its successor.
        openai = not model.local and _OPENAI_MODEL.match(model.name)
        self._limit_field = "max_completion_tokens" if openai else "max_tokens"

    def adapt(self, complaint: str) -> bool:
        if self._limit_field == "max_tokens" and "Use 'max_completion_tokens'" in complaint:
            self._limit_field = "max_completion_tokens"
            return True
        # From GPT-5.6 on, this format takes tools only with reasoning off.
        if "reasoning_effort" not in self._fields and "reasoning_effort to 'none'" in complaint:
            self._fields["reasoning_effort"] = "none"
            return True
        return False

    def encode(self, prompt: Prompt) -> Request:
        tools = function_tools(prompt.tools)
        system = to_json({"role": "system", "content": or_empty(prompt.system)})
        parts = [self._part(message) for message in prompt.messages]
        fields = self._fields | ({"tools": Raw(tools)} if prompt.tools else {})
        fields["messages"] = [Raw(system), *(Raw(part.encoded) for part in parts)]
        return Request([Part(tools + system), *parts], fields)

    def body(self, request: Request, max_output: int) -> bytes:
        return to_json(request.fields | {self._limit_field: max_output})

    def text_in(self, event: Any) -> object:
        return event["choices"][0]["delta"]["content"]

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded:
        stream = _Stream()
        for payload in events:
            if payload == "[DONE]":
                stream.finish_reason = stream.finish_reason or "stop"
                break
            chunk = msgspec.convert(payload, _Chunk)
            if chunk.error:
                return Decoded(failures.from_event(payload))
            stream.take(chunk)
        if stream.finish_reason in (None, "error"):
            return Decoded(CUT_OFF)
        return Decoded(stream.reply())

    def _part(self, message: Message) -> Part:
        if not (isinstance(message, UserText) and message.images):
            return Part(to_json(message_fields(message)))
        images = ({"type": "image_url", "image_url": {"url": data_url(each)}} for each in message.images)
        content = [*images, {"type": "text", "text": or_empty(message.text)}]
        return part_with(to_json({"role": "user", "content": content}), message.images, self._fields["model"])


def message_fields(message: Message) -> dict[str, Any]:
    if isinstance(message, UserText):
        return {"role": "user", "content": or_empty(message.text)}
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": or_empty(message.text)}
    sent: dict[str, Any] = {
        "role": "assistant",
        "content": message.text if message.calls else or_empty(message.text),
    }
    for kept in message.opaque:
        sent |= {name: kept[name] for name in _REASONING_FIELDS if name in kept}
    if message.calls:
        sent["tool_calls"] = [_call(call) for call in message.calls]
    return sent


def _call(call: ToolCall) -> dict[str, Any]:
    arguments = to_json(arguments_object(call.arguments)).decode()
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": accepted_name(call.name), "arguments": arguments},
    }


class _Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_CallPiece] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # in a reply that was not streamed
    finish_reason: str | None = None


class _PromptDetails(Struct):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class _Usage(Struct):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: _PromptDetails | None = None

    def split(self) -> Usage | None:
        if not self.prompt_tokens or self.completion_tokens is None:
            return None
        details = self.prompt_tokens_details or _PromptDetails()
        # Some servers count reasoning in the total only.
        output = max(self.completion_tokens, (self.total_tokens or 0) - self.prompt_tokens)
        return split_usage(self.prompt_tokens, details.cached_tokens, details.cache_write_tokens, output)


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class _Call(Struct):
    id: str = ""
    name: str = ""
    arguments: list[str] = []


class _Stream:
    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self._deltas: list[_Delta] = []
        self._calls: list[_Call] = []
        self._open_calls: dict[int | None, _Call] = {}
        self._usage: Usage | None = None

    def take(self, chunk: _Chunk) -> None:
        for choice in chunk.choices or ():
            delta = choice.delta or choice.message or _Delta()
            self._deltas.append(delta)
            for piece in delta.tool_calls or ():
                self._take_call(piece)
            whole = "stop" if choice.message and not choice.delta else None
            self.finish_reason = choice.finish_reason or self.finish_reason or whole
        # A count that comes before the end is a running one, and would settle the call too cheaply.
        if chunk.usage and (self.finish_reason or not chunk.choices):
            self._usage = chunk.usage.split() or self._usage

    def _take_call(self, piece: _CallPiece) -> None:
        function = piece.function or _Function()
        call = self._open_calls.get(piece.index)
        # Some servers give every call the same index, or none.
        if call is None or (function.name and (piece.index is None or (piece.id or call.id) != call.id)):
            call = self._open_calls[piece.index] = _Call()
            self._calls.append(call)
        call.id = call.id or piece.id or ""
        call.name = call.name or function.name or ""
        arguments = function.arguments or ""
        call.arguments.append(arguments if isinstance(arguments, str) else to_json(arguments).decode())

    def reply(self) -> Reply:
        def joined(field: str) -> str:
            return join_text([getattr(delta, field) or "" for delta in self._deltas])

        refusal = joined("refusal")
        reasoning = [{field: text} for field in _REASONING_FIELDS if (text := joined(field))]
        return Reply(
            joined("content") + refusal,
            tuple(
                ToolCall(join_text([c.id]), join_text([c.name]), join_text(c.arguments) or "{}")
                for c in self._calls
            ),
            "refusal" if refusal else _STOPS.get(self.finish_reason or "", "end"),
            self._usage,
            tuple(reasoning[:1]),  # a server that sends both fields sends the same text twice
        )
