"""A conversation, in a form that belongs to no provider."""

from typing import Any, Literal

from msgspec import Struct


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str  # JSON text as the model wrote it, so it may be broken


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts that don't overlap: `input` leaves out what was read from or written to a cache."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Image(Struct, frozen=True):
    """In one of the two formats that every provider reads."""

    media_type: Literal["image/png", "image/jpeg"]
    base64: str
    width: int
    height: int
    paths: tuple[str, ...] = ()  # of its file in the workspace, by which it can be excluded later


class UserText(Struct, frozen=True, tag="user", omit_defaults=True):
    text: str
    images: tuple[Image, ...] = ()


class Reply(Struct, frozen=True, tag="reply", omit_defaults=True):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Literal["end", "length", "refusal"] = "end"
    usage: Usage | None = None  # None when the server reported none
    # What the wire format must send back untouched, such as signed thinking blocks, and where.
    opaque: tuple[dict[str, Any], ...] = ()
    seal: str = ""  # a digest by which the wire format tells whether `opaque` is still valid
    output_limit: int = 0  # only where `usage` is None: it then bounds the reasoning hidden in `opaque`


class ToolResult(Struct, frozen=True, tag="result", omit_defaults=True):
    call_id: str
    text: str
    is_error: bool = False


Message = UserText | Reply | ToolResult


class Prompt(Struct, frozen=True):
    system: str
    tools: tuple[ToolSpec, ...]
    messages: tuple[Message, ...]
    # Indexes of up to three messages that end a prefix worth caching. Never a Reply.
    cache_marks: tuple[int, ...] = ()
