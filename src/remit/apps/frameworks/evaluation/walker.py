"""Walks syntax trees in any language, within a budget of steps: statements, conditions, loops and operators.

Where a condition can't be decided, both branches are read.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from tree_sitter import Node

from remit.apps.frameworks.evaluation import literals
from remit.apps.frameworks.evaluation.values import (
    LONGEST,
    Foreign,
    Scope,
    Value,
    is_unknown,
    truth,
)
from remit.apps.frameworks.project import File, Place, Project
from remit.brain.languages.tree_reader import parts
from remit.core.errors import RemitError

MAX_STEPS = 5_000_000
_ESCAPES = {"n": "\n", "t": "\t", "\n": ""}


class Leave(Exception):
    """`break` or `continue`."""


class Return(Leave):
    pass


class Walker:
    """A method `on_KIND(node, scope)` gives the value of nodes of that kind. Others are walked through."""

    constants: ClassVar[dict[str, Value]] = {"true": True, "false": False, "null": None}
    ignored: ClassVar[tuple[str, ...]] = ("comment",)
    always_true: ClassVar[tuple[type, ...]] = ()  # even when empty
    returns_last_value = False

    def __init__(self, project: Project, declares: str) -> None:
        """`declares` is a pattern for code that may declare routes."""
        self.project, self.declares = project, re.compile(declares.encode())
        self.passed_over: list[Place] = []  # declarations under a condition that is false
        self._stack: list[int] = []
        self._results: list[list[Value]] = [[]]
        self._steps = self._doubt = 0
        self._handlers: dict[str, Callable[[Node, Scope], Value]] = {
            name[3:]: getattr(self, name) for name in dir(self) if name.startswith("on_")
        }
        self._handlers |= dict.fromkeys(self.ignored, lambda node, scope: None)
        self._handlers |= dict.fromkeys(self.constants, lambda node, scope: self.constants[node.type])

    def value(self, node: Node | None, scope: Scope) -> Value:
        if node is None:
            return None
        self.spend(1)
        handler = self._handlers.get(node.type)
        try:
            return handler(node, scope) if handler else self.sequence(node, scope)
        except literals.MISUSE:  # a node lacks a part, or a value is not what the code takes it for
            if self.mentions_routes(node, scope.file):
                self.project.problems[f"{Place(scope.file, node)}: it is not understood"] = None
            return Foreign()

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise RemitError(
                f"Following the routes in {self.project.root} takes over {MAX_STEPS:,} steps.",
                "Give the folder of one app, or sync its OpenAPI document.",
            )

    def _paid(self, result: Value) -> Value:
        if isinstance(result, str | list | dict):
            self.spend(len(result) >> (6 if isinstance(result, str) else 3))
            return result if len(result) <= LONGEST else Foreign()
        return result

    def field(self, node: Node, name: str, scope: Scope) -> Value:
        return self.value(node.child_by_field_name(name), scope)

    def sequence(self, node: Node, scope: Scope) -> Value:
        values = [self.value(each, scope) for each in parts(node)]
        return values[-1] if len(values) == 1 or (values and self.returns_last_value) else Foreign()

    def mentions_routes(self, node: Node | None, file: File) -> bool:
        return bool(node and self.declares.search(file.source, node.start_byte, node.end_byte))

    def assign(self, target: Node, value: Value, scope: Scope) -> None:
        raise NotImplementedError

    def declare(self, target: Node, value: Value, scope: Scope) -> None:
        self.assign(target, value, scope)

    # Control

    def holds(self, value: Value) -> bool | None:
        return True if type(value) in self.always_true and not value else truth(value)

    def leave(self, value: Value) -> None:
        self._results[-1].append(value)
        raise Return

    def on_return_statement(self, node: Node, scope: Scope) -> None:
        self.leave(self.value(next(iter(parts(node)), None), scope))

    def on_continue_statement(self, node: Node, scope: Scope) -> None:
        raise Leave

    def maybe(self, node: Node | None, scope: Scope) -> Value:
        """Read what may not run."""
        self._doubt += 1
        try:
            return self.value(node, scope)
        except Leave:
            return None
        finally:
            self._doubt -= 1

    def choose(self, holds: bool | None, then: Node | None, others: list[Node], scope: Scope) -> Value:
        """`others` are the `else if` clauses and the `else`."""
        if holds is False:
            self._pass_over([then], scope)
            return self._otherwise(others, scope)
        if holds:
            self._pass_over(others, scope)
            return self.value(then, scope)
        first = self.maybe(then, scope)
        self._doubt += 1
        try:
            second = self._otherwise(others, scope)
        except Leave:
            second = None
        finally:
            self._doubt -= 1
        if isinstance(first, bool) or isinstance(second, bool):
            return first if first is second else Foreign()
        return second if isinstance(second, str) or not truth(first) else first

    def _otherwise(self, others: list[Node], scope: Scope) -> Value:
        if not others or others[0].type not in ("elif_clause", "else_if_clause"):
            return self.value(others[0] if others else None, scope)
        return self.choose(
            self.holds(self.field(others[0], "condition", scope)), _then(others[0]), others[1:], scope
        )

    def _pass_over(self, nodes: Iterable[Node | None], scope: Scope) -> None:
        # In a function, a condition on its arguments is only how it works.
        for node in nodes:
            if node and self.mentions_routes(node, scope.file) and len(self._stack) < 3:
                self.passed_over.append(Place(scope.file, node))

    def on_if_statement(self, node: Node, scope: Scope) -> Value:
        holds = self.holds(self.field(node, "condition", scope))
        return self.choose(holds, _then(node), node.children_by_field_name("alternative"), scope)

    def loop(self, target: Node | None, items: Value, body: Callable[[], Any], scope: Scope) -> None:
        for item in literals.items_of(items):
            self.spend(1)
            if target:
                self.declare(target, item, scope)
            try:
                body()
            except Return:
                if isinstance(items, list | dict):
                    raise
            except Leave:
                pass

    def on_while_statement(self, node: Node, scope: Scope) -> None:
        self.maybe(node.child_by_field_name("body"), scope)

    def binary(self, node: Node, scope: Scope) -> Value:
        operator = scope.file.text(node.child_by_field_name("operator"))
        return self.operate(
            operator, self.field(node, "left", scope), node.child_by_field_name("right"), scope
        )

    def operate(self, operator: str, left: Value, right: Node | None, scope: Scope) -> Value:
        if operator not in ("or", "||", "??", "and", "&&"):
            return self._paid(literals.operation(operator, left, self.value(right, scope)))
        wants = operator in ("and", "&&")
        holds = left is not None if operator == "??" and not is_unknown(left) else self.holds(left)
        if holds is not None:
            return self.value(right, scope) if holds is wants else left
        other = self.maybe(right, scope)
        if wants:
            return other if truth(other) is False else left
        # The usual sense of `setting or "default"`.
        return left if other is None or other is False or is_unknown(other) else other

    def negation(self, node: Node | None, scope: Scope) -> Value:
        holds = self.holds(self.value(node, scope))
        return Foreign() if holds is None else not holds

    def string(self, node: Node, scope: Scope) -> str:
        """Of pieces of text, escapes and interpolations."""
        pieces = []
        for each in node.named_children:
            if each.type == "escape_sequence":
                pieces.append(unescaped(scope.file.text(each)))
            elif each.type.endswith(("_content", "_fragment")):
                pieces.append(scope.file.text(each))
            elif not each.type.endswith(("_start", "_end", "_quote")):
                pieces.append(self.value(each, scope))
        return literals.joined(pieces)

    def number(self, node: Node, scope: Scope) -> Value:
        text = scope.file.text(node)
        return int(text) if text.isdecimal() and len(text) < 19 else Foreign()


def unescaped(text: str) -> str:
    return re.sub(r"\\([\\'\"`/$nt\n])", lambda found: _ESCAPES.get(found[1], found[1]), text)


def _then(node: Node) -> Node | None:
    return node.child_by_field_name("consequence") or node.child_by_field_name("body")
