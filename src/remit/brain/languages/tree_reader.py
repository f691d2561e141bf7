"""The base of a reader with a tree-sitter grammar.

It walks the tree once, and skips what a handler doesn't ask for. A tree-sitter query would visit every node,
and takes longer to compile than a changed file takes to read.
"""

from collections.abc import Callable
from functools import cache
from time import thread_time
from typing import Any

import tree_sitter
from tree_sitter import Node

from remit.brain.facts import FOREIGN, UNKNOWN, Definition, TooSlow
from remit.brain.languages.reader import Reader
from remit.brain.languages.table import Language, load

Handler = Callable[[Any, Node], str | None]
_ERROR_KIND = 0xFFFF
_LONGEST_VALUE = 400
_MOST_ERRORS = 20
# Of processor time, for all parses of one file. Sound code takes a small part of it.
_SECONDS, _SECONDS_PER_BYTE = 0.5, 2e-6
_CHUNK = 4096


class TreeReader(Reader):
    """A method `on_KIND(node)` handles the nodes of that kind, and visits those inside that matter.

    For an expression it returns what the node stands for (see `facts.py`). Other nodes are walked through.
    """

    literals: tuple[str, ...] = ()  # kinds that are not the project's values, and are not entered
    skipped: tuple[str, ...] = ("comment",)

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        reader: type = type(self)
        self._grammar, self._handlers = _prepared(reader, language.grammar)
        self._deadline = thread_time() + _SECONDS + _SECONDS_PER_BYTE * len(source)

    def read(self) -> None:
        root = self.parse(self.source)
        self.facts.has_errors = root.has_error
        for child in root.named_children:
            top = self.scope
            try:
                self.visit(child)
            except (RecursionError, IndexError, ValueError):
                # Hundreds of levels deep, or a node lacks a part. The next statement may be readable.
                self.scope, self.facts.has_errors = top, True

    def syntax_errors(self) -> list[tuple[int, str]]:
        found: dict[int, str] = {}
        pending = [self.parse(self.source)]
        while pending and len(found) < _MOST_ERRORS:
            node = pending.pop()
            inner = [child for child in node.children if child.has_error]
            if node.is_missing:
                found.setdefault(line_of(node), f"missing {node.type}")
            elif node.has_error and not inner:
                found.setdefault(line_of(node), "invalid syntax")
            pending += reversed(inner)
        return sorted(found.items())

    def parse(self, source: bytes) -> Node:
        """A reader may work around its grammar here, if every byte keeps its offset."""

        def chunk(offset: int, _: object) -> bytes:
            # Recovery from errors can take minutes. The end of the input stops any grammar.
            return source[offset : offset + _CHUNK] if thread_time() < self._deadline else b""

        tree = tree_sitter.Parser(self._grammar).parse(chunk)
        if thread_time() >= self._deadline:
            raise TooSlow
        return tree.root_node

    def visit(self, node: Node | None) -> str:
        """Read a node, and say what it stands for."""
        if node is None:
            return UNKNOWN
        if handler := self._handlers[node.kind_id]:
            value = handler(self, node)
            return value if value and len(value) < _LONGEST_VALUE else UNKNOWN
        self.walk(node)
        return UNKNOWN

    def walk(self, node: Node) -> None:
        """Read what is inside a node."""
        handlers = self._handlers
        for child in node.named_children:
            if handler := handlers[child.kind_id]:
                handler(self, child)
            else:
                self.walk(child)

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace") if node else ""

    def define(self, name: Node, kind: str, whole: Node, scope: int | None = None) -> int:
        """Add a definition that spans `whole`. The caller binds it."""
        lines = line_of(name), whole.start_point[0] + 1, whole.end_point[0] + 1
        inside = self.scope if scope is None else scope
        return self.add(Definition(self.text(name), kind, *lines, whole.start_byte, whole.end_byte, inside))


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


@cache
def _prepared(reader: type[TreeReader], grammar: str) -> tuple[tree_sitter.Language, list[Handler | None]]:
    language = tree_sitter.Language(load(grammar)())
    fixed: dict[str, Handler] = dict.fromkeys(reader.literals, lambda self, node: FOREIGN)
    fixed |= dict.fromkeys(reader.skipped, lambda self, node: None)
    handlers: list[Handler | None] = [None] * (_ERROR_KIND + 1)
    for number in range(language.node_kind_count):
        kind = language.node_kind_for_id(number) or ""
        handlers[number] = getattr(reader, f"on_{kind}", None) or fixed.get(kind)
    return language, handlers
