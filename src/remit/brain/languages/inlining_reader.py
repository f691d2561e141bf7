"""The base of the readers of Go, Rust, Swift, Ruby, PHP and C#.

A local variable is never stored. Each use of it is replaced by what it stood for at that place, so shadowing
is settled as the file is read.
"""

from tree_sitter import Node

from remit.brain.facts import CALLS, FOREIGN, INHERITS, UNKNOWN
from remit.brain.languages.block_reader import BlockReader, Mark
from remit.brain.languages.reader import step
from remit.brain.languages.tree_reader import line_of

_LONGEST_TITLE = 80


class InliningReader(BlockReader):
    def body(self, node: Node) -> str:
        """The members of a type or a namespace. It stands for the last."""
        return self.members([each for each in node.named_children if not each.is_extra or each.is_error])

    def block(self, node: Node) -> None:
        mark = self.mark()
        self.walk(node)
        self.leave(mark)

    def declare(self, name: Node, kind: str, whole: Node, holds: str = UNKNOWN) -> int:
        """Define a name in the current scope."""
        number = self.define(name, kind, whole)
        if holds != UNKNOWN:
            self.hold(number, holds)
        self.bind(self.definitions[number].name, f"@{number}")
        return number

    def enter_test(self, title: Node, whole: Node) -> Mark:
        """A test or a suite that a call declares is named by its title."""
        definition = self.definitions[number := self.define(title, "test", whole)]
        text = " ".join(definition.name.strip("'\"").split())
        definition.name = text if 0 < len(text) <= _LONGEST_TITLE else "test"
        return self.enter(number)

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

    def call(self, callee: str, name: Node) -> str:
        """Record a call at the end of `name`, and say what it gives."""
        if callee in (UNKNOWN, FOREIGN):
            return callee
        self.refer(callee, CALLS, name.end_point[0] + 1, max(name.end_byte - 1, name.start_byte))
        return f"{callee}.()"

    def instance(self, node: Node) -> str:
        """For `this` or `self`."""
        return step(self.this, "*")

    def variable(self, node: Node) -> str:
        """What a plain name stands for."""
        name = self.text(node) or UNKNOWN
        return self.locals.get(name) or self.use(name, node)
