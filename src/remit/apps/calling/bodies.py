"""A request's body as bytes. The same arguments always give the same bytes, which an approval relies on."""

import binascii
import hashlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from remit.apps.calling.styles import as_json, as_text, escaped, escaped_but_reserved, pairs
from remit.apps.http_binding import Body, Field
from remit.core.errors import ToolError

_JSON, _BYTES = "application/json", "application/octet-stream"
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;name=([^;,]*))?;base64,(.*)", re.DOTALL | re.ASCII)
_IN_QUOTES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})  # as browsers do


class _Part(NamedTuple):
    name: str
    content: bytes
    media_type: str = ""
    file_name: str | None = None


def encode(body: Body, value: object) -> tuple[str, bytes]:
    """Its Content-Type and its bytes."""
    if body.kind == "json":
        return body.media_type, as_json(value).encode()
    if body.kind == "raw":
        is_text = body.media_type.startswith("text/")
        return body.media_type, as_text(value).encode() if is_text else _file("body", value, "").content
    if not isinstance(value, dict):
        raise ToolError(f"`body` must be an object, since it is sent as {body.media_type}.")
    fields = [(name, each, body.fields.get(name, Field())) for name, each in value.items()]
    if body.kind == "form":
        found = (pair for field in fields for pair in _form_pairs(*field))
        return body.media_type, "&".join(f"{name}={text}" for name, text in found).encode()
    return _multipart(body.media_type, [part for field in fields for part in _parts(*field)])


def _form_pairs(name: str, value: object, field: Field) -> list[tuple[str, str]]:
    if field.style:
        escape = escaped_but_reserved if field.allow_reserved else escaped
        return pairs(name, value, field.style, field.explode, escape)
    if "json" in field.media_type:
        return [(escaped(name), escaped(as_json(value)))]
    return [(escaped(name), escaped(as_text(each))) for each in _items(value)]


def _parts(name: str, value: object, field: Field) -> Iterator[_Part]:
    declared = field.media_type.partition(",")[0].strip()
    declared = "" if "*" in declared else declared
    if field.is_file:
        yield from (_file(name, each, declared) for each in _items(value))
    elif field.style:
        found = pairs(name, value, field.style, field.explode, str)
        yield from (_Part(key, text.encode()) for key, text in found)
    elif "json" in declared:
        yield _Part(name, as_json(value).encode(), declared)
    else:
        for each in _items(value):
            yield _Part(name, as_text(each).encode(), declared or _JSON * isinstance(each, dict | list))


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _file(name: str, value: object, media_type: str) -> _Part:
    """Its text, or a `data:` URL for other bytes or a name. No argument ever names a file of this machine."""
    text = as_text(value)
    if not (found := _DATA_URL.fullmatch(text)):
        return _Part(name, text.encode(), media_type or _BYTES, name)
    try:
        content = binascii.a2b_base64("".join(found[3].split()), strict_mode=True)
    except ValueError:
        raise ToolError(f"`{name}` is a data: URL whose base64 is damaged.") from None
    return _Part(name, content, found[1] or media_type or _BYTES, unquote(found[2] or "") or name)


def _multipart(media_type: str, parts: list[_Part]) -> tuple[str, bytes]:
    blocks = []
    for name, content, kind, file_name in parts:
        head = f'Content-Disposition: form-data; name="{name.translate(_IN_QUOTES)}"'
        head += "" if file_name is None else f'; filename="{file_name.translate(_IN_QUOTES)}"'
        head += f"\r\nContent-Type: {kind}" if kind else ""
        blocks.append(f"{head}\r\n\r\n".encode() + content + b"\r\n")
    boundary = hashlib.sha256(b"".join(blocks)).hexdigest()[:32]  # no content can hold its own hash
    line = f"--{boundary}".encode()
    data = b"".join(line + b"\r\n" + block for block in blocks) + line + b"--\r\n"
    return f"{media_type.partition(';')[0]}; boundary={boundary}", data
