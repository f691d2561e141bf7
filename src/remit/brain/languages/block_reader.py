"""The base of a reader whose language declares its types and functions, and scopes its locals by block.

A local variable is never stored. Each use of it is replaced by what it stood for at that place, so shadowing
is settled as the file is read.
"""

from tree_sitter import Node

from remit.brain.facts import CALLS, FOREIGN, INHERITS, UNKNOWN, USES
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import TreeReader, line_of

LONGEST_LOCAL = 300
_LONGEST_TITLE = 80
Mark = tuple[int, int, str, dict[str, str]]


class BlockReader(TreeReader):
    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.locals: dict[str, str] = {}
        self.this = UNKNOWN  # the type around
        self._hidden: list[tuple[dict[str, str], str, str | None]] = []  # what each name stood for before

    def declare(self, name: str, value: str) -> None:
        """Until the block ends."""
        self._hidden.append((self.locals, name, self.locals.get(name)))
        self.locals[name] = value if len(value) < LONGEST_LOCAL else UNKNOWN

    def mark(self) -> Mark:
        return len(self._hidden), self.scope, self.this, self.locals

    def restore(self, mark: Mark) -> None:
        count, self.scope, self.this, self.locals = mark
        while len(self._hidden) > count:
            names, name, value = self._hidden.pop()
            if value is None:
                del names[name]
            else:
                names[name] = value

    def declarations(self, node: Node) -> str:
        """The members of a type or a namespace. It stands for the last."""
        value = UNKNOWN
        for child in node.named_children:
            if not child.is_extra or child.is_error:
                value = self.declaration(child)
        return value

    def declaration(self, node: Node) -> str:
        """One that can't be read doesn't take the rest of its type with it."""
        mark = self.mark()
        try:
            return self.visit(node)
        except RecursionError:
            self.facts.has_errors = True
        except (IndexError, ValueError):
            if not node.has_error:
                raise
        self.restore(mark)
        return UNKNOWN

    def block(self, node: Node) -> None:
        mark = self.mark()
        self.walk(node)
        self.restore(mark)

    def member(self, name: Node, kind: str, whole: Node, holds: str = UNKNOWN) -> int:
        """Define a name in the current scope."""
        number = self.define(name, kind, whole)
        definition = self.definitions[number]
        definition.holds = self.extended((), holds, 0)
        self.bind(definition.name, f"@{number}")
        return number

    def enter_function(self, number: int = -1) -> Mark:
        mark = self.mark()
        self.scope = self.new_scope(number)
        return mark

    def enter_test(self, title: Node, whole: Node) -> Mark:
        """A test or a suite that a call declares is named by its title."""
        definition = self.definitions[number := self.define(title, "test", whole)]
        text = " ".join(definition.name.strip("'\"").split())
        definition.name = text if 0 < len(text) <= _LONGEST_TITLE else "test"
        return self.enter_function(number)

    def enter_type(self, number: int, bases: list[tuple[str, Node]]) -> Mark:
        mark, body = self.mark(), self.new_scope(number, has_members=True)
        for base, node in bases:
            self.inherit(body, base, node)
        if names := [name for _, node in bases if (name := self.text(node)).isidentifier()]:
            self.definitions[number].signature = f"({', '.join(names)})"
        self.scope, self.this = body, f"@{number}"
        return mark

    def inherit(self, body: int, base: str, node: Node) -> None:
        base = base.removesuffix(".*")
        self.refer(base, INHERITS, line_of(node), node.start_byte)
        self.scopes[body].bases += ((base, self.scope, 0),)

    def gives(self, value: str) -> None:
        """A result of the function that the reader is in."""
        scope = self.scopes[self.scope]
        scope.returns = self.extended(scope.returns, value, 0)

    def takes(self, values: list[str]) -> None:
        self.scopes[self.scope].takes = tuple((value, self.scope, 0) for value in values)

    def function_type(self, parameters: list[str], result: str) -> str:
        mark = self.enter_function()
        self.takes(parameters)
        self.gives(result)
        value = f"%{self.scope}"
        self.restore(mark)
        return value

    def use(self, value: str, node: Node) -> str:
        if value[0] != UNKNOWN:
            self.refer(value, USES, node.end_point[0] + 1, node.start_byte)
        return value

    def call(self, callee: str, name: Node) -> str:
        """Record a call at the end of `name`, and say what it gives."""
        self.refer(callee, CALLS, name.end_point[0] + 1, max(name.end_byte - 1, name.start_byte))
        return callee if callee in (UNKNOWN, FOREIGN) else f"{callee}.()"

    def variable(self, node: Node) -> str:
        """What a plain name stands for."""
        name = self.text(node) or UNKNOWN
        return self.locals.get(name) or self.use(name, node)

    def inner(self, node: Node) -> str:
        """For a node that stands for the last expression in it."""
        value = UNKNOWN
        for child in node.named_children:
            if not child.is_extra:
                value = self.visit(child)
        return value

    def first(self, node: Node) -> str:
        """For a node that stands for the first expression in it."""
        values = [self.visit(child) for child in node.named_children if not child.is_extra]
        return values[0] if values else UNKNOWN


def reach(value: str, name: str) -> str:
    """A member. That of an unknown value keeps its name, for a guess."""
    return f"{value}.{name}" if name and value != FOREIGN else FOREIGN


def items(value: str) -> str:
    """A collection of such values."""
    return f"{value}.+"


def item(value: str) -> str:
    if value.endswith(".+"):
        return value[:-2]
    return UNKNOWN if value in (UNKNOWN, FOREIGN) else f"{value}.[]"
