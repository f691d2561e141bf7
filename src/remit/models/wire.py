"""What the wire formats share. Nothing here does I/O."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Protocol, runtime_checkable
from urllib.parse import quote

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from remit.core.conversation import Prompt, Reply, ToolCall, ToolSpec, Usage
from remit.models import failures, retries
from remit.models.failures import Failure

Block = dict[str, Any]
Count = Annotated[int, Meta(ge=0, le=10**12)]
EMPTY = "(empty)"  # providers reject a message with no content
CUT_OFF = Failure("transient", "the reply was cut off")


class Part(Struct, frozen=True):
    """The system prompt with the tools, or one message, as the model will read it."""

    encoded: bytes
    hidden_tokens: int = 0  # images and encrypted reasoning, which are billed as input and are no text
    image_bytes: int = 0  # of `encoded`


class Request(Struct, frozen=True):
    """A prompt, encoded. It lacks only the output limit, which depends on its size."""

    parts: list[Part]
    fields: dict[str, Any]
    digest: bytes = b""  # of all that the model reads, for formats that tie thinking to it
    wanted_output: int = 0  # the limit that a guest has asked for


class Decoded(Struct, frozen=True):
    result: Reply | Failure
    prompt_usage: Usage | None = None  # what a stream that then failed had reported of its input
    usd: float | None = None  # where the provider reports the cost
    premium: float = 1  # how many times the listed price this account turns out to pay


class Wire(Protocol):
    path: str

    def encode(self, prompt: Prompt) -> Request: ...

    def body(self, request: Request, max_output: int) -> bytes: ...

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded: ...

    def text_in(self, event: Any) -> object:
        """What one event adds to the reply's text. It may raise for an event of another kind."""

    def adapt(self, complaint: str) -> bool:
        """Changes later requests to meet a server's complaint. False if there is nothing to change."""


@runtime_checkable
class SizesWindow(Protocol):
    """A format in which each request names the size of its context window."""

    def keep_within(self, models_window: int) -> None: ...


def read_json(status: int, headers: dict[str, str], body: bytes) -> dict[str, Any] | Failure:
    payload: Any = body.decode("utf-8-sig", "replace")
    with contextlib.suppress(ValueError, RecursionError):
        payload = json.loads(payload)
    if not 200 <= status < 300:
        return failures.from_status(status, payload, retries.asked_for(headers))
    return payload if isinstance(payload, dict) else Failure("bad_reply", "it is not a JSON object")


def read_response(wire: Wire, request: Request, status: int, headers: dict[str, str], body: bytes) -> Decoded:
    if not 200 <= status < 300 and isinstance(failure := read_json(status, headers, body), Failure):
        return Decoded(failure)
    text = body.decode("utf-8-sig", "replace")
    if text.lstrip().startswith("<"):
        return Decoded(Failure("bad_reply", "it is a web page"))
    try:
        decoded = wire.decode(request, _events(text))
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        return Decoded(Failure("transient", f"the reply is malformed ({error})"))
    # Azure tells of a rate limit inside the stream, and of the wait in the headers of its 200.
    if isinstance(failed := decoded.result, Failure) and failed.kind == "rate_limit":
        wait = max(failed.retry_after, retries.asked_for(headers))
        return replace(decoded, result=replace(failed, retry_after=wait))
    return decoded


def _events(text: str) -> Iterator[Any]:
    """The data of each complete server-sent event, or each of a row of JSON objects."""
    if text.lstrip().startswith("{"):  # Ollama's stream, or a server that ignored `stream`
        end = 0
        while found := _NOT_SPACE.search(text, end):
            event, end = json.JSONDecoder().raw_decode(text, found.start())
            yield event
        return
    data: list[str] = []
    *lines, _unfinished = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for line in lines:
        if line.startswith("data:"):
            data.append(line[5:])
        elif not line:
            if event := "\n".join(data).strip():
                yield event if event == "[DONE]" else json.loads(event)
            data = []


def to_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def join_text(pieces: list[str]) -> str:
    """Mends a surrogate pair that was split between two events, and replaces a lone half."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def arguments_object(arguments: str) -> dict[str, Any]:
    """Servers reject a past call whose arguments are no JSON object, so broken ones are wrapped in one."""
    try:
        return _decode_object(arguments)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return {"invalid_json": arguments}


def function_tools(tools: tuple[ToolSpec, ...]) -> bytes:
    functions = ({"name": t.name, "description": t.description, "parameters": t.schema} for t in tools)
    return to_json([{"type": "function", "function": function} for function in functions])


def in_order(reply: Reply) -> Iterator[tuple[Block, str | ToolCall | None]]:
    """A reply's pieces in their first order. `opaque` holds its thinking, and slots for the rest."""
    calls, text = [*reply.calls], reply.text
    text_slots = sum(slot.get("type") == "text" for slot in reply.opaque)
    for slot in reply.opaque:
        if slot.get("type") == "text":
            text_slots -= 1
            end = slot["length"] if text_slots else len(text)  # redaction may have changed the length
            yield slot, text[:end]
            text = text[end:]
        elif slot.get("type") != "tool_use":
            yield slot, None
        elif calls:
            yield slot, calls.pop(0)
    yield {"type": "text"}, text
    yield from (({"type": "tool_use"}, call) for call in calls)


def hidden_tokens(reply: Reply) -> int:
    """The most that the encrypted reasoning of a reply can count as input."""
    return reply.usage.output if reply.usage else reply.output_limit


def split_usage(
    prompt: int | None, read: int | None, written: int | None, output: int | None
) -> Usage | None:
    """From counts in which `prompt` includes what was read from and written to the cache."""
    if not prompt or output is None:
        return None
    read = min(read or 0, prompt)
    written = min(written or 0, prompt - read)
    return Usage(prompt - read - written, read, written, output)


def accepted_name(name: str) -> str:
    """A made-up tool name, or another provider's id, in the form that providers accept in a past call."""
    return _NOT_IN_NAMES.sub("_", name)[:64] or "unnamed"


def withheld_call(complaint: str) -> ToolCall:
    """For a call that the server could not read. As a broken one, it gets an error to learn from."""
    return ToolCall("", "malformed_call", join_text([complaint]))


def gemini_path(name: str) -> str:
    return "/models/" + quote(name.removeprefix("models/"), safe="@", errors="replace")


def or_empty(text: str) -> str:
    return EMPTY if not text or text.isspace() else text


_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
_NOT_SPACE = re.compile(r"\S")
_NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
