"""Follows modules, names and calls through syntax trees, in any language.

Whatever the source doesn't define is a `Foreign` value, and each call of one is logged. A framework's reader
finds its routes in that log.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from tree_sitter import Node

from remit.apps.frameworks.evaluation import literals
from remit.apps.frameworks.evaluation.values import (
    LONGEST,
    MISSING,
    Class,
    Foreign,
    Function,
    Scope,
    Value,
    forced,
    is_unknown,
    listed,
    truth,
)
from remit.apps.frameworks.evaluation.walker import Leave, Walker
from remit.apps.frameworks.project import File, Place, Project
from remit.brain.languages.tree_reader import parts

_DEEPEST_CALL, _MOST_REENTRIES = 30, 4
# A function that has cost this much, and has declared nothing, is not followed again.
_MOST_IDLE_STEPS = 20_000
_EACH = frozenset({"forEach", "each", "each_pair", "each_with_index", "ForEach"})
_MAP = frozenset({"map", "collect", "flatMap", "flat_map"})
_FILTER = frozenset({"filter", "select"})
Arguments = tuple[list[Value], dict[str, Value]]


class Evaluator(Walker):
    this = "this"
    constructor = "constructor"

    def __init__(self, project: Project, declares: str) -> None:
        super().__init__(project, declares)
        self.calls: list[Foreign] = []
        self.intercept: Callable[[Foreign], Value] = lambda call: call
        self.functions: list[Function] = []
        self.classes: list[Class] = []
        self.modules: dict[str, Scope] = {}
        self._entered: set[int] = set()
        self._idle: Counter[int] = Counter()
        self._progress = 0

    def module(self, path: str) -> Scope | None:
        """Its statements are read once."""
        if path not in self.modules and (file := self.project.file(path)):
            scope = self.modules[path] = Scope(file)
            outer = self._doubt, self._stack
            self._doubt, self._stack = 0, []
            self.prepare(scope)
            self.run(file, scope)
            self._doubt, self._stack = outer
        return self.modules.get(path)

    def prepare(self, module: Scope) -> None:
        """Bind what a module has before its first statement."""

    def run(self, file: File, scope: Scope) -> Value:
        """What the file returns, if it does."""
        if file.root.has_error and self.declares.search(file.source):
            self.project.problems[f"part of {file.path}: its syntax is not understood"] = None
        results: list[Value] = []
        self._results.append(results)
        depth = len(self._results)
        with suppress(Leave):
            for statement in parts(file.root):
                try:
                    self.value(statement, scope)
                except RecursionError:
                    self.project.problems[f"{Place(file, statement)}: it is nested too deeply"] = None
        del self._results[depth - 1 :]
        return _best(results)

    def read_everything(self, paths: Iterable[str]) -> None:
        """These modules, and then each function that declares routes and that nothing has called."""
        for path in paths:
            self.module(path)
        while waiting := [each for each in self.functions if each.node.id not in self._entered]:
            # One that another calls gets its arguments from there, so it waits.
            callers = Counter(
                name for each in waiting for name in set(re.findall(r"(\w+)\(", self.body_text(each)))
            )
            for function in sorted(waiting, key=lambda each: callers[each.name] > 0):
                if function.node.id not in self._entered:
                    self.call_unprompted(function)
                    self._entered.add(function.node.id)

    def call_unprompted(self, function: Function) -> Value:
        if function.owner:
            function = self.bound(function, self.instance(function.owner, [], {}, function.place))
        return self.call(function, [], {}, function.place)

    def body_text(self, function: Function) -> str:
        return function.scope.file.text(function.body)

    def defined(self, function: Function) -> Function:
        if function.node.id not in self._entered and self.mentions_routes(function.body, function.scope.file):
            self.functions.append(function)
        return function

    # Names and members

    def name(self, name: str, scope: Scope) -> Value:
        found = scope.get(name)
        return Foreign(name) if found is MISSING else found

    def bind(self, name: str, value: Value, scope: Scope) -> None:
        """What is known is not given up for what only may be assigned."""
        before = scope.names.get(name)
        is_known = truth(before) or (before == "" and truth(value) is None)
        if self._doubt > scope.doubt and is_known and not truth(value):
            return
        scope.names[name] = value

    def on_assignment_expression(self, node: Node, scope: Scope) -> Value:
        value = self.field(node, "right", scope)
        self.assign(parts(node)[0], value, scope)
        return value

    def on_augmented_assignment_expression(self, node: Node, scope: Scope) -> None:
        operator, target = scope.file.text(node.child_by_field_name("operator"))[:-1], parts(node)[0]
        self.assign(target, self.operate(operator, self.value(target, scope), parts(node)[-1], scope), scope)

    def unpack(self, targets: list[Node], value: Value, scope: Scope) -> None:
        for index, target in enumerate(targets):
            self.assign(target, self.item(value, index) if isinstance(value, list) else Foreign(), scope)

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Foreign | Function) and name in owner.attributes:
            return forced(owner.attributes[name])
        cls = owner.cls if isinstance(owner, Foreign) else owner
        if isinstance(cls, Class) and (found := cls.member(name)) is not MISSING:
            return self.bound(found, owner) if isinstance(found, Function) else found
        if isinstance(owner, Scope) and (found := owner.get(name)) is not MISSING:
            return found
        member = Foreign(name, owner)
        if isinstance(owner, Foreign):
            owner.attributes[name] = member
        return member

    def bound(self, method: Function, receiver: Value) -> Value:
        return replace(method, receiver=receiver)

    def inherited(self, name: str, scope: Scope) -> Value:
        """`super.name`."""
        owner, receiver = scope.get("<class>"), scope.get("<this>")
        # With several bases, the next class depends on the receiver's.
        order = receiver.cls.classes() if isinstance(receiver, Foreign) and receiver.cls else []
        order = order if owner in order else owner.classes() if isinstance(owner, Class) else [owner]
        for each in order[order.index(owner) + 1 :]:
            if isinstance(found := each.scope.names.get(name), Function):
                return self.bound(found, receiver)
        return Foreign(name, receiver)

    def item(self, owner: Value, key: Value) -> Value:
        if isinstance(owner, list | dict | str):
            with suppress(*literals.MISUSE):
                return forced(owner[key])
            return None if isinstance(owner, dict) and isinstance(key, str) and truth(key) else Foreign()
        return self.attribute(owner, key) if isinstance(key, str) else Foreign()

    def store(self, owner: Value, key: Value, value: Value) -> None:
        if isinstance(owner, Class | Scope):
            owner = owner.names if isinstance(owner, Scope) else owner.scope.names
        elif isinstance(owner, Foreign | Function):
            owner = owner.attributes
        if isinstance(owner, dict) and not isinstance(key, list | dict):
            owner[key] = value

    def spread(self, into: list[Value], value: Value) -> None:
        self.spend(len(listed(value)) >> 3)
        into += listed(value)[: LONGEST - len(into)]

    # Calls

    def call(self, callee: Value, args: list[Value], kwargs: dict[str, Value], place: Place) -> Value:
        if isinstance(callee, Function):
            return self._enter(callee, args, kwargs)
        if isinstance(callee, Class):
            return self.instance(callee, args, kwargs, place)
        if not isinstance(callee, Foreign):
            return Foreign()
        name, of = (callee.name, callee.of) if callee.args is None else ("", callee)
        call = Foreign(name, of, args, kwargs, place)
        if name == self.constructor and isinstance(of, Foreign) and of.cls:
            of.args, of.kwargs = args, kwargs  # what the library's class was given in the end
        if (result := self.library(call)) is not MISSING:
            return result
        return self.logged(call)

    def logged(self, call: Foreign) -> Value:
        if call.place and self.mentions_routes(call.place.node, call.place.file):
            self._progress += 1
        self.calls.append(call)
        return self.intercept(call)

    def library(self, call: Foreign) -> Value:
        """The result of a function of the language's own, or MISSING."""
        return MISSING

    def apply(self, functions: dict[str, literals.Method], name: str, call: Foreign) -> Value:
        if name not in functions:
            return MISSING
        with suppress(*literals.MISUSE):
            return self._paid(functions[name](*call.args or (), **call.kwargs))
        return Foreign()

    def call_method(self, receiver: Value, name: str, arguments: Arguments, place: Place) -> Value:
        args, kwargs = arguments
        if type(receiver) not in literals.METHODS or (isinstance(receiver, dict) and name in receiver):
            method = receiver[name] if isinstance(receiver, dict) else self.attribute(receiver, name)
            if isinstance(receiver, dict) and isinstance(method := forced(method), Function):
                method = method if method.receiver else self.bound(method, receiver)
            return self.call(method, args, kwargs, place)
        each = kwargs.get("&") or (args[0] if args else None)
        if name in _EACH | _MAP | _FILTER and isinstance(receiver, list | dict):
            return self._each(receiver, name, each, place)
        result = literals.method_result(receiver, name, args, kwargs)
        return Foreign() if result is MISSING else self._paid(result)

    def _each(
        self, items: list[Value] | dict[Value, Value], name: str, function: Value, place: Place
    ) -> Value:
        rows = list(items.items() if isinstance(items, dict) else ((v, i) for i, v in enumerate(items)))
        self.spend(len(rows))
        results = [self.call(function, self.block_arguments(function, name, *row), {}, place) for row in rows]
        if name in _FILTER:
            return [row[0] for row, kept in zip(rows, results, strict=True) if truth(kept) is not False]
        if name.startswith("flat"):
            return [each for result in results for each in listed(result)][:LONGEST]
        return results if name in _MAP else items

    def block_arguments(self, function: Value, name: str, item: Value, index: Value) -> list[Value]:
        return [item, index]

    def instance(self, cls: Class, args: list[Value], kwargs: dict[str, Value], place: Place) -> Value:
        made = Foreign(cls.name, None, args, kwargs, place, cls=cls)
        self.initialize(made, cls)
        if isinstance(constructor := cls.member(self.constructor), Function):
            self._enter(replace(constructor, receiver=made), args, kwargs)
        return self.logged(made)

    def initialize(self, made: Foreign, cls: Class) -> None:
        """Set what an instance has before its constructor runs."""

    def _enter(self, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Value:
        key = function.node.id
        is_deep = len(self._stack) >= _DEEPEST_CALL or self._stack.count(key) >= _MOST_REENTRIES
        if is_deep and self.mentions_routes(function.body, function.scope.file):
            self.project.problems[f"{function.place}: calls of it are nested too deeply"] = None
        if is_deep or self._idle[key] > _MOST_IDLE_STEPS:
            return Foreign()
        self._entered.add(key)
        scope = self.frame(function, args, kwargs)
        steps, progress = self._steps, self._progress
        self._stack.append(key)
        self._results.append(results := [])
        try:
            last = self.value(function.body, scope)
            if self.returns_last_value or (function.body and not _is_block(function.body)):
                results.append(last)
        except Leave:
            pass
        finally:
            self._stack.pop()
            self._results.pop()
        result = _best(results)
        if progress == self._progress and (result is None or isinstance(result, Foreign)):
            self._idle[key] += self._steps - steps
        else:
            self._idle[key] = 0
        return result

    def frame(self, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Scope:
        scope = function.scope.inner()
        scope.doubt = self._doubt
        if function.receiver is not None:
            scope.names |= {
                self.this: function.receiver,
                "<this>": function.receiver,
                "<class>": function.owner,
            }
        args, kwargs = list(args), dict(kwargs)
        if "&" in kwargs:
            scope.names["&"] = kwargs.pop("&")
        for each in function.parameters:
            value: Value
            if each.gathers == "*":
                value, args = args, []
            elif each.gathers:
                value = kwargs if each.gathers == "**" else scope.names.get("&")
            elif each.name in kwargs:
                value = kwargs.pop(each.name)
            elif args:
                value = args.pop(0)
            else:
                value = self.value(each.default, scope) if each.default else Foreign(each.name, function)
            if each.pattern:
                self.declare(each.pattern, value, scope)
            else:
                scope.names[each.name] = value
        return scope


def _is_block(node: Node) -> bool:
    return node.type in ("block", "statement_block", "compound_statement")


def _best(results: list[Value]) -> Value:
    """Of what a function may return: the last that is known, as early returns are for unusual cases."""
    if len(results) > 1 and all(isinstance(each, bool) or each is None for each in results):
        return results[0] if len(set(results)) == 1 else Foreign()
    known = [each for each in results if truth(each)] or [each for each in results if is_unknown(each)]
    return (known or results or [None])[-1]
