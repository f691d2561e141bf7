"""Redis's bytes as JSON and back. A value is masked by the name of its key or its field."""

import base64
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from remit.apps.calling.styles import as_text
from remit.apps.masking import MASK, is_secret, masked
from remit.core.errors import ToolError

# Their replies hold nothing of a value but its size, its type or its age.
_ABOUT_A_KEY = re.compile(r"P?TTL|P?EXPIRETIME|TYPE|EXISTS|HKEYS|[A-Z]*(?:LEN|CARD)|SCAN|OBJECT|MEMORY")
_STREAM_READS = ("XRANGE", "XREVRANGE")
_SECRET_SETTINGS = ("requirepass", "masterauth", "primaryauth")


def to_bytes(word: Any) -> bytes:
    try:
        if isinstance(word, dict):
            return base64.b64decode(word["base64"], validate=True)
        return as_text(word).encode()
    except ValueError:
        raise ToolError("A word is neither text nor valid base64.") from None


def text_of(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def name(data: bytes) -> Any:
    """In a form that a tool takes back."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def value(reply: Any, *names: bytes) -> Any:
    """`names` are those of its key and its field."""
    parts = (part for each in names for part in re.split(r"[:/|.]", text_of(each[:500])))
    return _value(reply, is_masked=any(map(is_secret, parts)))


def _value(reply: Any, *, is_masked: bool) -> Any:
    if isinstance(reply, list):
        return [_value(each, is_masked=is_masked) for each in reply]
    if isinstance(reply, Exception):
        return {"error": str(reply)}
    if not isinstance(reply, bytes):
        return reply
    return MASK if is_masked else masked(name(reply))


def pairs(flat: Sequence[bytes]) -> list[tuple[bytes, bytes]]:
    return list(zip(flat[::2], flat[1::2], strict=True))


def fields(flat: Sequence[bytes], key: bytes) -> dict[str, Any]:
    return {text_of(field): value(each, key, field) for field, each in pairs(flat)}


def entries(reply: Sequence[Any], key: bytes) -> list[dict[str, Any]]:
    return [{"id": text_of(number), "fields": fields(flat, key)} for number, flat in reply]


def of_command(words: Sequence[bytes], reply: Any) -> Any:
    command, (key, *rest) = text_of(words[0]).upper(), words[1:] or [b""]
    if _ABOUT_A_KEY.fullmatch(command) or (reply == b"OK" and "GET" not in command):
        return value(reply)
    if command == "HGETALL":
        return fields(reply, key)
    if command == "HSCAN":
        options = [each.upper() for each in rest]
        has_values = all(each != b"NOVALUES" or before == b"MATCH" for before, each in pairwise(options))
        return [value(reply[0]), fields(reply[1], key) if has_values else value(reply[1])]
    if command in _STREAM_READS:
        return entries(reply or [], key)
    if command == "MGET":
        return [value(each, named) for each, named in zip(reply, words[1:], strict=True)]
    if command == "HMGET":
        return [value(each, key, field) for each, field in zip(reply, rest, strict=True)]
    if command == "CONFIG" and key.upper() == b"GET":
        return {n: MASK if n in _SECRET_SETTINGS else each for n, each in fields(reply, b"").items()}
    return value(reply, *words[1:])
