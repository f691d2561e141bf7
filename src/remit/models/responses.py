"""OpenAI's Responses format. Nothing is stored there, so reasoning goes back each time, encrypted."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from remit.core.conversation import Message, Prompt, Reply, ToolCall, ToolResult, Usage, UserText
from remit.models import failures
from remit.models.failures import Failure
from remit.models.images import data_url, part_with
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
    split_usage,
    to_json,
)

_MAX_MARKS = 3  # of four; OpenAI puts the other at the request's end
_VERSION = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)")
_REFUSED_REASONING = re.compile(r"encrypted.content|'reasoning'", re.I)
_ENDS = ("response.completed", "response.incomplete", "response.failed")


class Responses:
    path = "/responses"

    def __init__(self, model: Model) -> None:
        self._fields: dict[str, Any] = {"model": model.name, "stream": True, "store": False}
        self._fields["include"] = ["reasoning.encrypted_content"]
        self._fields["service_tier"] = "default"  # a project's own default may be a dearer one
        found = _VERSION.match(model.name)
        self._takes_marks = bool(found and (int(found[1]), int(found[2] or 0)) >= (5, 6))
        self._send_reasoning = True

    def adapt(self, complaint: str) -> bool:
        if "content is not supported" in complaint and self._fields.pop("include", None):
            return True
        if "service_tier" in complaint and self._fields.pop("service_tier", None):
            return True
        if self._takes_marks and "prompt_cache_breakpoint" in complaint:
            self._takes_marks = False
            return True
        # A key from another account can't decrypt it.
        if self._send_reasoning and _REFUSED_REASONING.search(complaint):
            self._send_reasoning = False
            return True
        return False

    def encode(self, prompt: Prompt) -> Request:
        tools = to_json(
            [  # strict, the default, would make every argument a required one
                {"type": "function", "name": t.name, "description": t.description}
                | {"parameters": t.schema, "strict": False}
                for t in prompt.tools
            ]
        )
        instructions = to_json(or_empty(prompt.system))
        parts = [Part(tools + instructions)]
        items: list[Any] = []
        marks = sorted(set(prompt.cache_marks))[-_MAX_MARKS:] if self._takes_marks else []
        for index, message in enumerate(prompt.messages):
            encoded, hidden = self._encoded(message)
            if isinstance(message, UserText) and message.images:
                parts.append(part_with(encoded[0], message.images, self._fields["model"]))
            else:
                parts.append(Part(b"".join(encoded), hidden))
            if index in marks and not isinstance(message, Reply):
                encoded = [to_json(_user_item(message, marked=True))]
            items += map(Raw, encoded)
        fields = self._fields | ({"tools": Raw(tools)} if prompt.tools else {})
        opening = hashlib.sha256(b"".join(part.encoded for part in parts[:2]))
        fields["prompt_cache_key"] = opening.hexdigest()[:32]  # sends a job's calls to one cache
        return Request(parts, fields | {"instructions": Raw(instructions), "input": items})

    def body(self, request: Request, max_output: int) -> bytes:
        return to_json(request.fields | {"max_output_tokens": max_output})

    def text_in(self, event: Any) -> object:
        return event["type"] == "response.output_text.delta" and event["delta"]

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded:
        items: list[_Item] = []
        decoded, has_begun = Decoded(CUT_OFF), False
        for payload in events:
            if payload == "[DONE]":
                break
            kind = msgspec.convert(payload, _Head).type
            has_begun = has_begun or kind.startswith("response.output_")
            if kind == "response.output_item.done":
                items.append(msgspec.convert(payload.get("item"), _Item))
            elif kind in _ENDS or (not kind and "status" in payload):  # or it was not streamed
                decoded = _decoded(msgspec.convert(payload.get("response", payload), _Response), items)
            elif kind == "error" or payload.get("error"):
                decoded = Decoded(failures.from_event(payload))
            if decoded.result is not CUT_OFF:  # Azure's `response.failed` leaves the cause to the next event
                break
        # This format opens its stream before it checks a quota, so here a 429 arrives as an event.
        if isinstance(failed := decoded.result, Failure) and failed.kind in ("rate_limit", "key"):
            return Decoded(msgspec.structs.replace(failed, unbilled=not has_begun))
        return decoded

    def _encoded(self, message: Message) -> tuple[list[bytes], int]:
        if not isinstance(message, Reply):
            return [to_json(_user_item(message, marked=False))], 0
        items = _reply_items(message, with_reasoning=self._send_reasoning)
        hidden = hidden_tokens(message) if any(item["type"] == "reasoning" for item in items) else 0
        return [to_json(item) for item in items], hidden


def _user_item(message: UserText | ToolResult, *, marked: bool) -> Block:
    text: Block = {"type": "input_text", "text": or_empty(message.text)}
    if marked:
        text["prompt_cache_breakpoint"] = {"mode": "explicit"}
    if isinstance(message, UserText):
        images = ({"type": "input_image", "image_url": data_url(i), "detail": "high"} for i in message.images)
        return {"type": "message", "role": "user", "content": [*images, text]}
    return {"type": "function_call_output", "call_id": message.call_id, "output": [text]}


def _reply_items(reply: Reply, *, with_reasoning: bool) -> list[Block]:
    """An item's id ties it to the reasoning before it, so ids go back only with all of that."""
    linked = with_reasoning and all(slot["data"] for slot in reply.opaque if slot["type"] == "reasoning")
    items: list[Block] = []
    for slot, content in in_order(reply):
        own_id = {"id": slot["id"]} if linked and slot.get("id") else {}
        if isinstance(content, ToolCall):
            arguments = to_json(arguments_object(content.arguments)).decode()
            call = {"call_id": content.id, "name": accepted_name(content.name), "arguments": arguments}
            items.append({"type": "function_call", **own_id, **call})
        elif content:
            item: Block = {"type": "message", "role": "assistant", "content": content}
            if own_id:
                said = {"type": "output_text", "text": content, "annotations": []}
                item |= own_id | {"status": "completed", "content": [said]}
            items.append(item | ({"phase": slot["phase"]} if slot.get("phase") else {}))
        elif slot["type"] == "reasoning" and linked:
            items.append({"type": "reasoning", **own_id, "summary": [], "encrypted_content": slot["data"]})
    while items and items[-1]["type"] == "reasoning":  # refused unless something came of it
        items.pop()
    return items or [{"type": "message", "role": "assistant", "content": EMPTY}]


class _Head(Struct):
    type: str = ""


class _Content(Struct):
    text: str = ""
    refusal: str = ""


class _Item(Struct):
    type: str = ""
    id: str | None = None
    content: list[_Content] | None = None
    phase: str | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str = ""
    arguments: str | dict[str, Any] = ""
    input: str = ""  # of a custom tool
    action: Any = None
    operation: Any = None


class _InputDetails(Struct):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class _Usage(Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None  # with the reasoning
    input_tokens_details: _InputDetails | None = None

    def split(self) -> Usage | None:
        cache = self.input_tokens_details or _InputDetails()
        return split_usage(
            self.input_tokens, cache.cached_tokens, cache.cache_write_tokens, self.output_tokens
        )


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    status: str | None = None
    output: list[_Item] | None = None
    incomplete_details: _Incomplete | None = None
    usage: _Usage | None = None
    error: Any = None


def _decoded(response: _Response, streamed: list[_Item]) -> Decoded:
    if response.error or response.status not in ("completed", "incomplete"):
        return Decoded(failures.from_event({"error": response.error}) if response.error else CUT_OFF)
    texts, calls, refused = [], [], False
    layout: list[Block] = []
    # The last event repeats the items, and alone has one that was cut short.
    for item in [*streamed, *(response.output or [])[len(streamed) :]]:
        slot: Block = {"id": join_text([item.id or ""])}
        if item.type == "message":
            texts.append(join_text([piece.text + piece.refusal for piece in item.content or ()]))
            refused |= any(piece.refusal for piece in item.content or ())
            layout.append(
                slot | {"type": "text", "length": len(texts[-1]), "phase": join_text([item.phase or ""])}
            )
        elif item.type.endswith("_call"):  # only a guest offers other tools than functions
            given = item.arguments or item.input or item.action or item.operation or "{}"
            arguments = join_text([given]) if isinstance(given, str) else to_json(given).decode()
            name = item.name if item.type == "function_call" else item.name or item.type
            calls.append(ToolCall(join_text([item.call_id or ""]), join_text([name]), arguments))
            layout.append(slot | {"type": "tool_use"})
        elif item.type == "reasoning":
            layout.append(slot | {"type": "reasoning", "data": join_text([item.encrypted_content or ""])})
    stop: Literal["end", "length", "refusal"] = "length" if response.status == "incomplete" else "end"
    if refused or (response.incomplete_details and response.incomplete_details.reason == "content_filter"):
        stop = "refusal"
    usage = response.usage.split() if response.usage else None
    return Decoded(Reply("".join(texts), tuple(calls), stop, usage, tuple(layout)))
