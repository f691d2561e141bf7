"""What all languages share that declare their types and functions, and scope their locals by block.

A language builds on `InliningReader` or `TypedReader`, which differ in what becomes of a local variable.
"""

from collections.abc import Iterable, Sequence

from tree_sitter import Node

from remit.brain.facts import SUPER, UNKNOWN, USES
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import TreeReader

LONGEST_LOCAL = 300
Mark = tuple[int, int, int, str, dict[str, str]]


class BlockReader(TreeReader):
    uses_members_of_unknown = False  # whether `?.name` can be resolved, as an extension can

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.locals: dict[str, str] = {}
        self.this = UNKNOWN  # the type around
        self.owner = -1  # the function or class around
        self._hidden: list[tuple[dict[str, str], str, str | None]] = []  # what each name stood for before

    def read(self) -> None:
        root = self.parse(self.source)
        self.facts.has_errors = root.has_error
        self.members(root.named_children)

    # Scopes

    def mark(self) -> Mark:
        """Where the reader is, for `leave` to go back to."""
        return len(self._hidden), self.scope, self.owner, self.this, self.locals

    def enter(self, owner: int = -1, *, has_members: bool = False) -> Mark:
        """Go into a new scope."""
        mark = self.mark()
        self.scope = self.new_scope(owner, has_members=has_members)
        if owner >= 0:
            self.owner = owner
        return mark

    def leave(self, mark: Mark) -> None:
        count, self.scope, self.owner, self.this, self.locals = mark
        while len(self._hidden) > count:
            names, name, value = self._hidden.pop()
            if value is None:
                del names[name]
            else:
                names[name] = value

    def leave_function(self, mark: Mark) -> str:
        """Leave it, and give it as a value."""
        value = f"%{self.scope}"
        self.leave(mark)
        return value

    def local(self, name: str, value: str) -> None:
        """Until the block ends."""
        self._hidden.append((self.locals, name, self.locals.get(name)))
        self.locals[name] = value if len(value) < LONGEST_LOCAL else UNKNOWN

    # Definitions

    def members(self, nodes: Iterable[Node]) -> str:
        """One that can't be read doesn't take the others with it. They stand for the last."""
        value = UNKNOWN
        for node in nodes:
            mark = self.mark()
            try:
                value = self.member(node)
            except (RecursionError, IndexError, ValueError):  # too deep, or a node lacks a part
                self.leave(mark)
                value, self.facts.has_errors = UNKNOWN, True
        return value

    def member(self, node: Node) -> str:
        return self.visit(node)

    def hold(self, number: int, value: str, at: int = 0) -> None:
        self.definitions[number].holds = self.extended((), value, at)

    def gives(self, value: str, at: int = 0) -> None:
        """A result of the function that the reader is in."""
        scope = self.scopes[self.scope]
        scope.returns = self.extended(scope.returns, value, at)

    def takes(self, values: Sequence[str]) -> None:
        """The types of its parameters."""
        self.scopes[self.scope].takes = tuple([(value, self.scope, 0) for value in values])

    def function_type(self, takes: Sequence[str], result: str, receiver: str = UNKNOWN) -> str:
        number = self.new_scope(has_members=True)
        self.scopes[number].takes = tuple([(each, self.scope, 0) for each in takes])
        self.scopes[number].returns = ((result, self.scope, 0),)
        if receiver != UNKNOWN:
            self.bind("this", receiver, 0, number)
        return f"%{number}"

    # Expressions

    def use(self, value: str, node: Node) -> str:
        if value[0] != UNKNOWN or self.uses_members_of_unknown:
            self.refer(value, USES, node.end_point[0] + 1, node.start_byte)
        return value

    def parent(self, node: Node) -> str:
        """For `super`."""
        return SUPER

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
