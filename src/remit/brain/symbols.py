"""Answers, as a person or a model gets them."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from remit.brain.edges import FILE, Edge, Edges
from remit.brain.languages.table import is_test
from remit.brain.resolve import Value

_DEEPEST = 20
_ORDER = attrgetter(
    *("guess", "is_test", "depth", "path", "line"),
    *("kind", "qualified_name", "signature", "relation", "other", "end_line"),
)


class Symbol(Struct, frozen=True):
    name: str
    kind: str  # "file" for the code at the top of one
    path: str
    line: int  # for a caller, where it calls
    qualified_name: str
    signature: str = ""
    end_line: int = 0
    is_test: bool = False
    relation: str = ""  # calls, inherits, uses, imports, changed, ...
    other: str = ""  # the qualified name at the relation's other end
    guess: bool = False  # the relation rests on a name alone
    depth: int = 0  # in an outline, how deep it lies; in an impact, how many steps from the change

    def __str__(self) -> str:
        what = "top level" if self.kind == "file" else f"{self.kind} {self.qualified_name}{self.signature}"
        why = f"  {self.relation} {self.other}".rstrip()
        return f"{self.path}:{self.line}  {what}{why}{'  (guess)' * self.guess}"


def lineage(edges: Edges, value: Value) -> list[str]:
    """The names of the definitions around one, and its own."""
    names: list[str] = []
    around: Value | None = value
    while around and len(names) < _DEEPEST:
        names.append(edges.resolver.definition(around).name)
        around = edges.container(around)
    return names[::-1]


def qualified_name(edges: Edges, value: Value) -> str:
    if value.what == FILE:
        return value.path
    if value not in edges.qualified_names:
        each = edges.resolver.definition(value)
        edges.qualified_names[value] = each.name if each.is_shared else ".".join(lineage(edges, value))
    return edges.qualified_names[value]


def symbol(edges: Edges, value: Value, edge: Edge | None = None, depth: int = 0) -> Symbol:
    """With an edge, as its source."""
    path = value.path
    name, kind, line, signature, end = path.rpartition("/")[2], "file", 1, "", 0
    if value.what != FILE:
        each = edges.resolver.definition(value)
        name, kind, line, signature, end = each.name, each.kind, each.line, each.signature, each.last_line
    full, tests = qualified_name(edges, value), kind == "test" or is_test(path)
    if not edge:
        return Symbol(name, kind, path, line, full, signature, end, tests, depth=depth)
    other = qualified_name(edges, edge.target)
    return Symbol(name, kind, path, edge.line, full, "", end, tests, edge.kind, other, edge.is_guess, depth)


def in_order(symbols: Iterable[Symbol]) -> list[Symbol]:
    """What is sure before guesses, and code before tests."""
    return sorted(set(symbols), key=_ORDER)
