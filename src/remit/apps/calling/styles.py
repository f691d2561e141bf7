"""A value in each of OpenAPI's parameter styles, which follow RFC 6570."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

import msgspec

from remit.apps.http_binding import Style

Escape = Callable[[str], str]
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def escaped(text: str) -> str:
    return quote(text, safe="")


def escaped_but_reserved(text: str) -> str:
    """For `allowReserved`. What would end the value, or can't stand in a query, is still escaped."""
    return quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text), safe="%:/?@!$'()*,;=")


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    # To JSON Schema, 1.0 is an integer.
    return as_json(int(value) if isinstance(value, float) and value.is_integer() else value)


def in_place(name: str, value: object, style: Style, explode: bool, escape: Escape) -> str:
    """For a path or a header."""
    if style == "matrix":
        found = pairs(name, value, "form", explode, escape)
        return "".join(f";{key}={text}" if text else f";{key}" for key, text in found)
    if isinstance(value, dict) and explode:
        parts = [f"{escape(key)}={escape(as_text(each))}" for key, each in value.items()]
    else:
        parts = [escape(as_text(each)) for each in _flat(value)]
    if style == "label":
        return "." + ("." if explode else ",").join(parts)
    return _delimiter(style, escape).join(parts)


def pairs(name: str, value: object, style: Style, explode: bool, escape: Escape) -> list[tuple[str, str]]:
    """For a query, a cookie or a form: names and values, both escaped."""
    if style == "deepObject":
        return [(escape(key), escape(text)) for key, text in _deep(name, value)]
    if value in ([], {}):
        return []
    if explode and isinstance(value, dict):
        return [
            pair
            for key, each in value.items()
            for pair in pairs(key, each, "deepObject" if isinstance(each, dict) else style, True, escape)
        ]
    if explode and isinstance(value, list):
        return [(escape(name), escape(as_text(each))) for each in value]
    return [(escape(name), _delimiter(style, escape).join(escape(as_text(each)) for each in _flat(value)))]


def _deep(name: str, value: object) -> Iterator[tuple[str, str]]:
    """As Stripe, Rails and PHP read it. An empty value clears a field."""
    if not isinstance(value, dict | list):
        yield name, as_text(value)
    elif not value:
        yield name, ""
    else:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", each)


def _flat(value: object) -> list[object]:
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    return value if isinstance(value, list) else [value]


def _delimiter(style: Style, escape: Escape) -> str:
    return escape(_DELIMITERS[style]) if style in _DELIMITERS else ","
