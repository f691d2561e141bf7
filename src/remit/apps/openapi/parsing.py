"""The bytes of a JSON or YAML document as plain JSON data, within limits."""

import re
from typing import Any

import msgspec

from remit.core import saved
from remit.core.errors import RemitError
from remit.core.terminal import one_line
from remit.effects.bounded import in_child

_ALIASED_VALUES = 1_000_000
_ALIASED_BYTES = 16 << 20
_EXPANDS = "has YAML aliases that expand too far"
_YAML_SECONDS = 60
_TOO_DEEP = "is nested too deeply"
_MARKUP = re.compile(r"\s*<(?!<)")
_ODD = saved.ODD_SPACES + saved.CURLY_QUOTES
_ODD_LAYOUT = re.compile(rf"(?m)^[ {{\[-]*+(?:\S[^\s:]*+: *+)?[{_ODD}]")
_ODD_KEY = re.compile(rf'[{{,:\[]"(?:[{_ODD}][^"]*+":|[\w$]++:[{_ODD}]|[{_ODD}](?:[\w.#/]++)[{_ODD}]")')
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[)')


class BadDocument(RemitError):
    """A document, or a part of one, can't be used."""


def parse(data: bytes, label: str) -> Any:
    try:
        text = saved.without_odd_endings(saved.text(data, label))
    except saved.NotText as error:
        raise BadDocument(error.message, error.hint) from None
    if _MARKUP.match(text):
        raise BadDocument(
            f"{label} is an HTML or XML page, not an OpenAPI document.",
            "Give the JSON or YAML file that the page shows. If it is a login page, add --auth-header.",
        )
    try:
        return _json(text, label) if _JSON.match(text) else _yaml(text, label)
    except RecursionError:
        raise BadDocument(f"{label} {_TOO_DEEP}.") from None


def _json(text: str, label: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        try:  # YAML takes what people leave in JSON, such as a trailing comma
            return _yaml(text, label)
        except BadDocument:
            problem = f"{label} is not valid JSON: {one_line(str(error))}."
            raise BadDocument(problem, _lookalike_in_layout(text)) from None


def _yaml(text: str, label: str) -> Any:
    """The parser copies what an alias names and recurses on the C stack, so it gets a process of its own."""
    import yaml_rs

    def as_json() -> bytes:
        try:
            value = yaml_rs.loads(
                text.replace(":\t", ": "),  # which YAML allows, and the parser doesn't
                parse_datetime=False,
                alias_limits=yaml_rs.AliasLimits(max_total_replayed_events=_ALIASED_VALUES),
                duplicate_key_policy=yaml_rs.DuplicateKeyPolicy.LastWins,
            )
        except yaml_rs.YAMLDecodeError as error:
            return msgspec.json.encode((None, _problem(str(error))))
        try:
            encoded = msgspec.json.encode((_plain(value) if "<<" in text else value, ""))
        except TypeError:
            encoded = msgspec.json.encode((_plain(value), ""))
        fits = len(encoded) < _ALIASED_BYTES + 4 * len(text)
        return encoded if fits else msgspec.json.encode((None, _EXPANDS))

    result = in_child(as_json, extra_memory=(192 << 20) + 40 * len(text), seconds=_YAML_SECONDS)
    if result is None:
        raise BadDocument(f"{label} {_TOO_DEEP}, or its YAML aliases expand too far.")
    value, problem = msgspec.json.decode(result)
    if problem:
        raise BadDocument(f"{label} {problem}.", _lookalike_in_layout(text))
    # A description may have such a line, so only what came of it tells.
    if (advice := _lookalike_in_layout(text)) and _ODD_KEY.search(result.decode()):
        raise BadDocument(f"{label} is not laid out as it looks.", advice)
    return value


def _lookalike_in_layout(text: str) -> str:
    if text.isascii() or not (found := _ODD_LAYOUT.search(text)):
        return ""
    line = text.count("\n", 0, found.start()) + 1
    return f"See line {line}. {saved.lookalike(found[0])}"


def _problem(message: str) -> str:
    """Without the lines that the parser quotes, which may be anything."""
    lines = message.splitlines()
    if "alias" in lines[-1] and "limit" in lines[-1]:
        return _EXPANDS
    if "recursion limit" in lines[-1]:
        return _TOO_DEEP
    place = re.search(r" at line \d+, column \d+", lines[0])
    return f"is not valid YAML{place[0] if place else ''}: {one_line(lines[-1])}"


def _plain(value: Any) -> Any:
    """With text for keys, and `<<` merged in: the parser follows YAML 1.2, which has no merging."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    own = {
        key if isinstance(key, str) else msgspec.json.encode(key).decode(): _plain(each)
        for key, each in value.items()
    }
    merged = own.get("<<")
    parents = merged if isinstance(merged, list) else [merged]
    if not all(isinstance(parent, dict) for parent in parents):
        return own
    del own["<<"]
    return {key: each for parent in reversed(parents) for key, each in parent.items()} | own
