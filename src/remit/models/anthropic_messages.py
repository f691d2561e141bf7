"""Anthropic's Messages format.

A thinking block is signed, and from Claude 5.1 on it is valid only after the very messages that it was
made after. So a reply's thinking is sealed with a digest of both, and is sent back while the seal holds.
Masking an old result thus removes the thinking after it, as Anthropic's documentation asks.
"""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from remit.core.conversation import Image, Prompt, Reply, ToolCall, ToolResult, Usage, UserText
from remit.models import failures
from remit.models.images import part_with
from remit.models.prices import REGIONAL_PREMIUM
from remit.models.providers import Model
from remit.models.wire import (
    CUT_OFF,
    EMPTY,
    Block,
    Count,
    Decoded,
    Part,
    Request,
    accepted_name,
    arguments_object,
    hidden_tokens,
    in_order,
    join_text,
    or_empty,
    to_json,
)

_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_THINKING = ("thinking", "redacted_thinking")
_CACHE_MARK = b',"cache_control":{"type":"ephemeral"}}'
_MAX_MESSAGE_MARKS = 3  # of four; the other follows the tools and the system prompt
_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d{1,2})(?!\d))?")
_STOPS: dict[str, Literal["length", "refusal"]] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


class AnthropicMessages:
    path = "/v1/messages"

    def __init__(self, model: Model) -> None:
        self._name = model.name
        found = _VERSION.search(model.name)
        version = (int(found[1]), int(found[2] or 0)) if found else (0, 0)
        # Older models think only against a fixed budget, which a lowered output limit can't always hold.
        self._adaptive = version >= (4, 6)
        self._bound_to_prefix = version >= (5, 1)
        self._send_thinking = True

    def adapt(self, complaint: str) -> bool:
        """A gateway that rewrites requests, or a key from another account, voids every signature."""
        if self._send_thinking and re.search(r"thinking`? block", complaint):
            self._send_thinking = False
            return True
        return False

    def encode(self, prompt: Prompt) -> Request:
        tools = [
            to_json({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
            for tool in prompt.tools
        ]
        system = to_json({"type": "text", "text": or_empty(prompt.system)})
        parts = [Part(b"".join([*tools, system]))]
        digest = hashlib.sha256(parts[0].encoded)
        marks = sorted(set(prompt.cache_marks))[-_MAX_MESSAGE_MARKS:]
        messages: list[dict[str, Any]] = []
        for index, message in enumerate(prompt.messages):
            hidden = 0
            if isinstance(message, Reply):
                role, blocks = "assistant", self._reply_blocks(message, digest.digest())
                if any(block["type"] in _THINKING for block in blocks):
                    hidden = hidden_tokens(message)
            else:
                role, blocks = "user", [_user_block(message)]
            encoded = [to_json(block) for block in blocks]
            if isinstance(message, UserText) and message.images:
                encoded[:0] = map(_image_block, message.images)
                parts.append(part_with(b"".join(encoded), message.images, self._name))
            else:
                parts.append(Part(b"".join(encoded), hidden))
            digest.update(parts[-1].encoded)
            if index in marks:
                encoded[-1] = _marked(encoded[-1])
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += map(Raw, encoded)
        fields: dict[str, Any] = {"model": self._name, "stream": True}
        if self._adaptive:
            fields["thinking"] = {"type": "adaptive"}
        if tools:
            fields["tools"] = [Raw(tool) for tool in tools]
        return Request(
            parts, fields | {"system": [Raw(_marked(system))], "messages": messages}, digest.digest()
        )

    def body(self, request: Request, max_output: int) -> bytes:
        return to_json(request.fields | {"max_tokens": max_output})

    def text_in(self, event: Any) -> object:
        return event["delta"]["text"]

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded:
        stream = _Stream()
        for payload in events:
            if payload == "[DONE]":
                break
            event = msgspec.convert(payload, _Event)
            if event.error:
                return stream.decoded(failures.from_event(payload))
            stream.take(event)
        if stream.stop_reason is None:
            return stream.decoded(CUT_OFF)
        reply = stream.reply(stream.stop_reason)
        if reply.opaque:
            reply = msgspec.structs.replace(reply, seal=self._seal(_laid_out(reply), request.digest))
        return stream.decoded(reply)

    def _reply_blocks(self, reply: Reply, prefix: bytes) -> list[Block]:
        blocks = _laid_out(reply)
        if reply.opaque and not (self._send_thinking and reply.seal == self._seal(blocks, prefix)):
            blocks = [block for block in blocks if block["type"] not in _THINKING]
        if not blocks or blocks[-1]["type"] in _THINKING:
            blocks.append({"type": "text", "text": EMPTY})
        return blocks

    def _seal(self, blocks: list[Block], prefix: bytes) -> str:
        thinking = [index for index, block in enumerate(blocks) if block["type"] in _THINKING]
        if self._bound_to_prefix:
            sealed = prefix + to_json(blocks[: max(thinking, default=0) + 1])
        else:
            sealed = to_json([blocks[index] for index in thinking])
        return hashlib.sha256(sealed).hexdigest()[:16]


def _marked(block: bytes) -> bytes:
    return block[:-1] + _CACHE_MARK


def _image_block(image: Image) -> bytes:
    source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
    return to_json({"type": "image", "source": source})


def _user_block(message: UserText | ToolResult) -> Block:
    if isinstance(message, UserText):
        return {"type": "text", "text": or_empty(message.text)}
    call_id = accepted_name(message.call_id)
    block: Block = {"type": "tool_result", "tool_use_id": call_id, "content": or_empty(message.text)}
    return block | {"is_error": True} if message.is_error else block


def _laid_out(reply: Reply) -> list[Block]:
    blocks: list[Block] = []
    for slot, content in in_order(reply):
        if isinstance(content, ToolCall):
            made = {"name": accepted_name(content.name), "input": arguments_object(content.arguments)}
            blocks.append({"type": "tool_use", "id": accepted_name(content.id), **made})
        elif slot.get("type") in _THINKING:
            blocks.append(slot)
        elif content and content.strip():
            blocks.append({"type": "text", "text": content})
    return blocks


class _Usage(Struct):
    input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    output_tokens: Count | None = None
    inference_geo: str | None = None  # a workspace can make a dearer one its default


class _Piece(Struct):
    """A content block, or a delta to one or to the message."""

    type: str = ""
    text: str = ""
    thinking: str = ""
    partial_json: str = ""
    signature: str | None = None
    data: str = ""
    id: str | None = None
    name: str = ""
    input: Any = None
    stop_reason: str | None = None


class _Event(Struct):
    """A stream's event, or a whole message."""

    type: str = ""
    index: int = 0
    message: "_Event | None" = None
    content: list[_Piece] = []
    content_block: _Piece | None = None
    delta: _Piece | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None
    error: Any = None


class _Stream:
    def __init__(self) -> None:
        self.stop_reason: str | None = None
        self._blocks: dict[int, list[_Piece]] = {}
        self._counts: dict[str, Any] = {}
        self._output_is_final = False

    def take(self, event: _Event) -> None:
        if event.message:
            self.take(event.message)
        self._blocks.update((index, [block]) for index, block in enumerate(event.content))
        if event.content_block:
            self._blocks[event.index] = [event.content_block]
        elif event.type == "content_block_delta" and event.delta:
            self._blocks.setdefault(event.index, []).append(event.delta)
        self.stop_reason = (event.delta or event).stop_reason or self.stop_reason
        if event.usage:  # each count is a running total
            self._counts |= {name: n for name, n in msgspec.structs.asdict(event.usage).items() if n}
            self._output_is_final = self.stop_reason is not None and event.usage.output_tokens is not None

    def decoded(self, result: Reply | failures.Failure) -> Decoded:
        premium = REGIONAL_PREMIUM if self._counts.get("inference_geo") == "us" else 1
        return Decoded(result, self.usage(), premium=premium)

    def usage(self) -> Usage | None:
        usage = Usage(*(self._counts.get(name, 0) for name in _COUNTS))
        return usage if usage.prompt else None

    def reply(self, stop_reason: str) -> Reply:
        texts, calls = [], []
        layout: list[Block] = []
        for pieces in self._blocks.values():
            first = pieces[0]
            if first.type == "text":
                texts.append(join_text([piece.text for piece in pieces]))
                layout.append({"type": "text", "length": len(texts[-1])})
            elif first.type == "tool_use":
                arguments = (
                    join_text([piece.partial_json for piece in pieces]) or to_json(first.input or {}).decode()
                )
                calls.append(ToolCall(join_text([first.id or ""]), join_text([first.name]), arguments))
                layout.append({"type": "tool_use"})
            elif first.type == "redacted_thinking":
                layout.append({"type": first.type, "data": join_text([first.data])})
            # Thinking that was cut short has no signature, and can't be sent back.
            elif first.type == "thinking" and (signature := join_text([p.signature or "" for p in pieces])):
                thinking = join_text([piece.thinking for piece in pieces])
                layout.append({"type": first.type, "thinking": thinking, "signature": signature})
        return Reply(
            "".join(texts),
            tuple(calls),
            _STOPS.get(stop_reason, "end"),
            self.usage() if self._output_is_final else None,
            tuple(layout) if any(slot["type"] in _THINKING for slot in layout) else (),
        )
