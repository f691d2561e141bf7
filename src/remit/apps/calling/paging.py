"""The next page, as arguments for the same tool. A link is never followed, so it steers nothing."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl

from remit.apps.calling.narrowing import parsed
from remit.apps.calling.styles import as_text
from remit.apps.http_binding import OTHER_QUERY, HttpBinding
from remit.apps.tool import Schema

_LINK = re.compile(r'<([^<>]*)>[^<]*?;\s*rel\s*=\s*"?(?:[\w -]* )?next\b', re.IGNORECASE)
_ENVELOPES = ("links", "meta", "metadata", "paging", "pagination", "responsemetadata", "pageinfo")
_LINKS = ("next", "nexturl", "nextlink", "nextpage", "nextpageurl", "nextpageuri", "odatanextlink")
_CURSORS = ("cursor", "startcursor", "pagecursor", "after", "pagetoken", "nexttoken", "nextpagetoken")
# A field of the reply, and the parameters that may take its value.
_VALUES = {
    **dict.fromkeys(("nextcursor", "nextpagetoken", "nexttoken", "next"), _CURSORS),
    "nextpage": ("page",),
    "nextoffset": ("offset",),
    "continue": ("continue",),
}


def next_page(
    binding: HttpBinding, schema: Schema, arguments: Mapping[str, Any], headers: Mapping[str, str], body: Any
) -> dict[str, object] | None:
    """The arguments to change. Empty if there is more but the tool can't ask for it; None at the end."""
    offered = schema["properties"]
    in_query = {
        p.name: p.argument for p in binding.parameters if p.location == "query" and p.argument in offered
    }
    fields = dict(_fields(body))
    links = [
        *_LINK.findall(headers.get("link", "")[:16_000]),
        headers.get("next-page"),
        *map(fields.get, _LINKS),
    ]
    link = next((each for each in links if isinstance(each, str) and "?" in each), None)
    if link:
        found: dict[str, Any] = dict(parse_qsl(link.partition("?")[2].partition("#")[0]))
    else:
        fields["nextpage"] = fields.get("nextpage") or headers.get("x-next-page")
        found = _cursors(fields, {_plain(name): name for name in in_query})
    typed = {in_query[n]: _typed(v, offered[in_query[n]]) for n, v in found.items() if n in in_query}
    changed = {n: v for n, v in typed.items() if v is not None and v != arguments.get(n)}
    others, given = {n: v for n, v in found.items() if n not in in_query}, arguments.get(OTHER_QUERY) or {}
    if OTHER_QUERY in in_query and any(v != as_text(given.get(n)) for n, v in others.items()):
        changed[OTHER_QUERY] = others | {n: v for n, v in given.items() if n not in others or type(v) is list}
    return changed if changed or link or fields.get("hasmore") is True else None


def _cursors(fields: Mapping[str, Any], parameters: Mapping[str, str]) -> dict[str, Any]:
    if fields.get("hasmore") is False:
        return {}
    for field, takers in _VALUES.items():
        name = next((parameters[each] for each in takers if each in parameters), None)
        if name and (value := fields.get(field)) and type(value) in (str, int):
            return {name: value}
    items = fields.get("data")
    last = items[-1] if isinstance(items, list) and items else None
    if fields.get("hasmore") and "startingafter" in parameters and isinstance(last, dict):  # Stripe's way
        return {parameters["startingafter"]: last.get("id")}
    return {}


def _fields(body: Any) -> Iterator[tuple[str, Any]]:
    for key, value in body.items() if isinstance(body, dict) and len(body) < 100 else ():
        inner = value.items() if isinstance(value, dict) and _plain(key) in _ENVELOPES else [(key, value)]
        for name, each in inner:
            yield _plain(name), each.get("href") if isinstance(each, dict) else each


def _typed(value: Any, schema: Schema) -> object:
    """None for what can't be a page's mark, such as a list of filters."""
    choices = (schema, *schema.get("anyOf", ()))
    kinds = str([each.get("type") for each in choices])
    if "array" in kinds or "object" in kinds or not isinstance(value, str | int):
        return None
    if "integer" in kinds or "number" in kinds or "boolean" in kinds:
        return number if isinstance(number := parsed(str(value)), int) else None
    return str(value)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())
