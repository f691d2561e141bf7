"""YAML as text, lists and mappings that know their lines. `007` and `no` stay as they were typed."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from remit.core import saved
from remit.core.extras import require

_MAX_DEPTH = 100
_MAX_NODES = 200_000  # with aliases expanded
_NULLS = ("", "~", "null", "Null", "NULL")
_CAUSES = (
    (r"^ *\t", "it is indented with a tab. Use spaces."),
    (
        rf"^ *(?:-? *\w+:|-)?[{saved.ODD_SPACES}]",
        "it has a no-break or other odd space here or just above. Use plain ones.",
    ),
    (r""": [^"'$]*\$\{[^}]*: """, "an expression has `: ` in it. Put the whole value in quotes."),
    (r"""[{\[][^"'}]*\$\{""", "an expression stands within { } or [ ]. Put it in quotes."),
)


class Node(NamedTuple):
    value: "str | list[Node] | dict[str, Node] | None"
    line: int  # in a mapping, that of its key
    size: int = 1
    height: int = 0
    is_quoted: bool = False
    repeats: bool = False  # a key, of which the last counts


class Invalid(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


def documents(text: str) -> list[Node]:
    """Without the empty ones."""
    require("qa", "yaml")
    import yaml

    # From events, since the library's own composer recurses with no limit.
    events, anchors = yaml.parse(text, yaml.CBaseLoader), dict[str, Node]()
    try:
        starts = (each for each in events if isinstance(each, yaml.DocumentStartEvent))
        found = [_node(next(events), events, anchors, 0) for _ in starts]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        begun = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        near = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
        why = _usual_cause(near[::-1]) or f"{error.problem}{begun}."
        raise Invalid(mark.line + 1 if mark else 1, f"This is not YAML: {why}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode(errors="replace").count(b"\n", 0, error.position) + 1
        raise Invalid(line, f"This is not YAML: {error.reason}.") from None
    except UnicodeEncodeError as error:
        raise Invalid(text.count("\n", 0, error.start) + 1, "This is not UTF-8 text.") from None
    return [each for each in found if each.value is not None]


def require_plain(name: Node) -> None:
    """To YAML an odd space is a letter, so one in the layout becomes a part of a key or a command."""
    if isinstance(name.value, str) and not name.is_quoted and (advice := saved.lookalike(name.value)):
        raise Invalid(name.line, f"This is not laid out as it looks. {advice}")


def _usual_cause(lines: list[str]) -> str:
    return next((why for line in lines for pattern, why in _CAUSES if re.search(pattern, line[:2000])), "")


def _node(event: Any, events: Iterator[Any], anchors: dict[str, Node], depth: int) -> Node:
    kind, line = type(event).__name__, event.start_mark.line + 1
    if kind == "AliasEvent":
        if event.anchor not in anchors:
            raise Invalid(line, f"*{event.anchor} names no anchor. Put text that starts with * in quotes.")
        return anchors[event.anchor]
    if kind == "ScalarEvent":
        node = Node(None if not event.style and event.value in _NULLS else event.value, line)
        node = node._replace(is_quoted=True) if event.style else node
    else:
        parts = []
        while depth < _MAX_DEPTH and not type(inner := next(events)).__name__.endswith("EndEvent"):
            parts.append(_node(inner, events, anchors, depth + 1))
        size = 1 + sum(each.size for each in parts)
        height = 1 + max((each.height for each in parts), default=0)
        if depth + height > _MAX_DEPTH or size > _MAX_NODES:
            raise Invalid(line, f"This is nested over {_MAX_DEPTH} deep, or has over {_MAX_NODES:,} values.")
        if kind == "SequenceStartEvent":
            node = Node(parts, line, size, height)
        else:
            mapping = _mapping(parts)
            node = Node(_merged(mapping), line, size, height, repeats=2 * len(mapping) < len(parts))
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _mapping(parts: list[Node]) -> dict[str, Node]:
    mapping = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        if not isinstance(key.value, str):
            raise Invalid(key.line, "A key must be text. Put a value that starts with { or [ in quotes.")
        require_plain(key)
        if isinstance(value.value, str) and not value.is_quoted:
            value = value._replace(value=saved.trimmed(value.value))
        mapping[key.value] = value._replace(line=key.line)
    return mapping


def _merged(mapping: dict[str, Node]) -> dict[str, Node]:
    """`<<: *anchor` gives the keys that the mapping lacks."""
    if not (given := mapping.get("<<")):
        return mapping
    merged = {key: each for key, each in mapping.items() if key != "<<"}
    for source in given.value if isinstance(given.value, list) else [given]:
        if not isinstance(source.value, dict):
            raise Invalid(given.line, "`<<` takes the anchor of a mapping, or a list of them.")
        merged = source.value | merged
    return merged
