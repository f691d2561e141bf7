"""Routes and test tags, as Compose and Flutter code both declare and use them."""

import re
from functools import lru_cache

from tree_sitter import Node

from remit.brain.facts import FINDS, NAVIGATES, SHARED, USES
from remit.brain.languages.table import is_test
from remit.brain.languages.tree_reader import line_of
from remit.brain.languages.typed_reader import TypedReader

_LITERAL = re.compile(r"""r?(["'])((?:\$\{[^{}]*\}|(?!\1)[^\n])*+)\1""").fullmatch
_CONSTANT = re.compile(r"(?:[A-Z][\w.]*|[\w.]*(?:[Rr]oute|[Tt]ag|[Kk]ey|[Pp]ath)\w*)(?=\(|$)").match
_GAP = re.compile(r"\$?\{[^{}]*\}|\$\w+").sub
_STRING_CONSTANTS = re.compile(
    r"""\bconst\s++(?:(?:val|String)\s++)?(\w++)(?:\s*+:\s*+String)?\s*+=\s*+("[^"\n]*+"|'[^'\n]*+')(?!\s*\+)"""
).findall
_LONGEST = 200


@lru_cache(maxsize=1)
def _literals(source: bytes) -> dict[str, str]:
    """The literal that a file gives each name."""
    return dict(_STRING_CONSTANTS(source.decode("utf-8", "replace")))


def label(text: str) -> str:
    """A string with `{}` for each part that varies, or the name of a constant or a class, or nothing."""
    if len(text) > _LONGEST:
        return ""
    if match := _LITERAL(text):
        name = _GAP("{}", match[2])
        return name if name.strip("{}") else ""
    match = _CONSTANT(text.removeprefix("const "))
    return match[0] if match and not (match[0].isalpha() and match[0].islower()) else ""


def route_label(text: str) -> str:
    return re.sub(r"(?<![^/]):\w+", "{}", label(text).partition("?")[0])


def mark(reader: TypedReader, name: str, kind: str, first: Node, last: Node) -> int:
    """Define something that spans these nodes, so that the references between them are its own."""
    number = reader.share(name, kind, line_of(first))
    definition = reader.definitions[number]
    definition.start, definition.end, definition.scope = first.start_byte, last.end_byte, reader.scope
    definition.last_line = last.end_point[0] + 1
    literal = _literals(reader.source).get(name.rpartition(".")[2], "") if _CONSTANT(name) else ""
    if (value := route_label(literal) if kind == "route" else label(literal)) and value != name:
        # A constant of this file: it is known by its value too. A change that reaches one reaches both.
        definition.signature = f" = {value}"
        twin = reader.definitions[reader.share(value, kind, line_of(first))]
        twin.start, twin.end, twin.scope = first.start_byte, first.start_byte + 1, reader.scope
        reader.refer(f"@{number}", USES, line_of(first), first.start_byte)
    return number


def test_tag(reader: TypedReader, text: str, node: Node) -> None:
    """It uses the code around it, so that a change there reaches the tests that look for the tag."""
    if name := label(text):
        mark(reader, name, "test_tag", node, node)
        if reader.owner >= 0 and not is_test(reader.path):
            reader.facts.references.append(
                (f"@{reader.owner}", USES, reader.scope, line_of(node), node.end_byte - 1)
            )


def finds(reader: TypedReader, text: str, node: Node) -> None:
    if name := label(text):
        reader.refer(SHARED + name, FINDS, line_of(node), node.start_byte)


def navigates(reader: TypedReader, text: str, node: Node) -> None:
    if name := route_label(text):
        reader.refer(SHARED + name, NAVIGATES, line_of(node), node.start_byte)
