"""What an expression stands for: through scopes, imports, types and inheritance, for every language."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from remit.brain.entries import Role, is_name
from remit.brain.facts import (
    FOREIGN,
    HOLDERS,
    SHARED,
    SUPER,
    TYPES,
    UNKNOWN,
    WHOLE,
    Bound,
    Definition,
    offset_of,
)
from remit.brain.rules import Module
from remit.brain.view import View

DEFINED, RECORD, MODULE, BASES, ITEMS, GIVES, OUTSIDE = range(7)
_DEEPEST = 40
_MOST_VALUES = 12
_MOST_STEPS = 5000  # for one reference, whatever the code's shape


class Value(NamedTuple):
    """A definition, by number; a record, instance or closure, by scope; a Module; a class's bases, by scope;
    a built-in collection or one of its methods, by the values that it gives; or something outside."""

    sort: int
    path: str
    what: Any


Values = tuple[Value, ...]  # none, if it is unknown
# A library's own names lead to nothing of the project's, but its objects may hold or return anything.
_OUTSIDE: Values = (Value(OUTSIDE, "", "name"),)
_FOREIGN_OBJECT: Values = (Value(OUTSIDE, "", "object"),)
_FOREIGN_MEMBER: Values = (Value(OUTSIDE, "", "member"),)


class Resolver:
    def __init__(self, view: View) -> None:
        self.view = view
        self._known: dict[object, Values] = {}
        self._open: set[object] = set()
        self._cuts = self._steps = 0
        self._modules: dict[tuple[str, str], Sequence[Module]] = {}
        self._attached: dict[str, list[Value]] = {}

    def definition(self, value: Value) -> Definition:
        definition: Definition = self.view.facts(value.path).definitions[value.what]
        return definition

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        if (path, specifier) not in self._modules:
            self._modules[path, specifier] = self.view.rules(path).modules(path, specifier)
        return self._modules[path, specifier]

    def targets(self, path: str, bound: Bound) -> list[Value] | None:
        """The definitions that a reference names, and the code that they are aliases of. None if unknown."""
        self._steps = 0
        values = self.evaluate(path, bound)
        if not values:
            return None
        code = [each for each in self._whole(self.held(values)) if each.sort == DEFINED]
        return [each for each in dict.fromkeys((*values, *code)) if each.sort == DEFINED]

    def ancestors(self, path: str, scope: int) -> list[Value]:
        """A class's bases and theirs, as records, in the order in which a member is looked for."""
        self._steps = 0
        return [each for each in self._lineage(path, scope)[1:] if each.sort == RECORD]

    def evaluate(self, path: str, bound: Bound) -> Values:
        expression, scope, at = bound
        if expression[0] == SHARED:
            return tuple(each for each in self.named(expression[1:]) if self.definition(each).is_shared)
        head, *steps = expression.split(".")
        values = self._head(path, head, scope, at)
        for before, step in zip((head, *steps), steps, strict=False):
            if step == "()" and values == _OUTSIDE and before[:1].isupper():
                values = _FOREIGN_OBJECT
            elif step == "+":
                values = (Value(ITEMS, path, values),)
            elif len(values) == 1 and values[0].sort == RECORD:
                values = self._step(values[0], step)
            else:
                values = _merged(self._step(value, step) for value in self.held(values))
        return values

    def named(self, name: str, role: Role = Role.DEFINES) -> list[Value]:
        return [
            Value(DEFINED, path, number)
            for path in self.view.files_with(role, name)
            for number, definition in enumerate(self.view.facts(path).definitions)
            if definition.name == name
        ]

    def held(self, values: Values) -> Values:
        """With each variable replaced by what it holds."""
        return _merged(self._held(value) for value in values)

    def _held(self, value: Value) -> Values:
        if value.sort != DEFINED or (definition := self.definition(value)).kind not in HOLDERS:
            return (value,)
        return self._once(value, lambda: self.held(self._all(value.path, definition.holds)))

    def _once(self, key: object, work: Callable[[], Values]) -> Values:
        """A cycle gives nothing. What was cut short isn't kept, so no answer depends on those before it."""
        if key in self._known:
            return self._known[key]
        self._steps += 1
        if key in self._open or len(self._open) > _DEEPEST or self._steps > _MOST_STEPS:
            self._cuts += 1
            return ()
        cuts = self._cuts
        self._open.add(key)
        try:
            values = work()
        finally:
            self._open.discard(key)
        if cuts == self._cuts:
            self._known[key] = values
        return values

    def _all(self, path: str, bounds: Iterable[Bound]) -> Values:
        return _merged(self._bound(path, bound) for bound in bounds)

    def _bound(self, path: str, bound: Bound) -> Values:
        expression, scope, at = bound
        # Just before the binding counts, so that `x = x.next()` means the x before.
        return self._once((path, bound), lambda: self.evaluate(path, (expression, scope, max(at - 1, 0))))

    def _head(self, path: str, head: str, scope: int, at: int) -> Values:
        mark, number = head[:1], head[1:]
        if number.isdigit() and mark in "@%#":
            if mark != "#":
                return (Value(DEFINED if mark == "@" else RECORD, path, int(number)),)
            modules = self.modules(path, self.view.facts(path).imports[int(number)].specifier)
            return tuple(Value(MODULE, path, module) for module in modules) or _OUTSIDE
        if head == SUPER:
            scopes = self.view.facts(path).scopes
            while scope > 0 and not scopes[scope].has_members:
                scope = scopes[scope].parent
            return (Value(BASES, path, scope),)
        if head in (UNKNOWN, FOREIGN):
            return _OUTSIDE if head == FOREIGN else ()
        return self._look_up(path, head, scope, at)

    def _look_up(self, path: str, name: str, start: int, at: int) -> Values:
        scopes = self.view.facts(path).scopes
        number = start
        while number >= 0:
            scope = scopes[number]
            if scope.has_members and self.view.rules(path).implicit_self:
                if (found := self._member(Value(RECORD, path, number), name)) and found[0].sort != OUTSIDE:
                    return found
            elif number == start or not scope.has_members:
                bounds = scope.names.get(name, ())
                if bounds and (number != start or not at):
                    return self._all(path, bounds[-_MOST_VALUES:])
                if earlier := bisect_right(bounds, at, key=offset_of):
                    return self._latest(path, bounds[max(earlier - _MOST_VALUES, 0) : earlier])
                if bounds and number and not scope.has_members:  # in a loop, or hoisted
                    return self._all(path, bounds[:_MOST_VALUES])
                if scope.opens and (found := self._opened(path, scope.opens, name)):
                    return found
            number = scope.parent
        for module in self.view.rules(path).surroundings(path):
            if found := self._member(Value(MODULE, path, module), name):
                return found
        return self._all(path, scopes[0].names.get(name, ())[:1]) or _OUTSIDE

    def _latest(self, path: str, bounds: Sequence[Bound]) -> Values:
        """The last binding that says anything."""
        for _, together in groupby(reversed(bounds), key=offset_of):
            if values := self._all(path, together):
                return values
        return ()

    def _opened(self, path: str, opens: Iterable[Bound], name: str) -> Values:
        for bound in opens:
            for value in self.held(self._bound(path, bound)):
                if (found := self._member(value, name)) and found[0].sort != OUTSIDE:
                    return found
        return ()

    def _step(self, value: Value, step: str) -> Values:
        sort, _, what = value
        if sort == OUTSIDE:
            if what == "member" or not (step == "*" or is_name(step)):
                return ()
            return _FOREIGN_OBJECT if step == "*" else _FOREIGN_MEMBER if what == "object" else _OUTSIDE
        if step == "[]":
            return what if sort == ITEMS else ()
        if step == "*":
            return _merged(self._instance(each) for each in self._whole((value,)))
        if step == "()" or (step[:1] == "(" and step[1:].isdecimal()):
            return (
                what if sort == GIVES else _merged(self._call(each, step) for each in self._whole((value,)))
            )
        return self._member(value, step)

    def _whole(self, values: Values) -> Values:
        """With each module replaced by the value that it stands for, which may be another module's."""
        return _merged(self._whole_of(each) if each.sort == MODULE else (each,) for each in values)

    def _whole_of(self, module: Value) -> Values:
        return self._once((module, MODULE), lambda: self._whole(self.held(self._member(module, WHOLE))))

    def _instance(self, value: Value) -> Values:
        if value.sort == DEFINED and (body := self.definition(value).body) >= 0:
            return (Value(RECORD, value.path, body),)
        return (value,)

    def _call(self, value: Value, step: str) -> Values:
        sort, path, scope = value
        if sort == DEFINED:
            definition = self.definition(value)
            scope = definition.body
            if definition.kind in TYPES:
                return self._instance(value) if step == "()" else ()
        elif sort != RECORD:
            return ()
        if scope < 0:
            return ()
        body = self.view.facts(path).scopes[scope]
        if body.has_members and not (body.returns or body.takes):
            methods = self._member(value, self.view.rules(path).call_method)
            return self._once((value, step), lambda: _merged(self._call(each, step) for each in methods))
        if step == "()":
            return self._all(path, body.returns)
        return self._all(path, body.takes[int(step[1:]) :][:1])

    def _member(self, value: Value, name: str) -> Values:
        key = value, name
        return self._known[key] if key in self._known else self._once(key, lambda: self._find(value, name))

    def _find(self, value: Value, name: str) -> Values:
        sort, path, what = value
        if sort == MODULE:
            return self._exported(value, name)
        if sort == ITEMS:
            rules = self.view.rules(path)
            if name in rules.item_methods or name in rules.collection_methods:
                return (Value(GIVES, path, what if name in rules.item_methods else (value,)),)
        if sort not in (DEFINED, RECORD, BASES):
            return _FOREIGN_MEMBER
        if (scope := self.definition(value).body if sort == DEFINED else what) < 0:
            return ()
        lineage = self._lineage(path, scope)[sort == BASES :]
        for each in lineage:
            if each.sort == RECORD and (found := self._own(each, name)):
                return found
        return _FOREIGN_MEMBER if any(each.sort == OUTSIDE for each in lineage) else ()

    def _own(self, record: Value, name: str) -> Values:
        _, path, number = record
        scope = self.view.facts(path).scopes[number]
        if scope.has_members and name in scope.names:
            return self._all(path, scope.names[name][-_MOST_VALUES:])
        if name not in self._attached:
            self._attached[name] = self.named(name, Role.ATTACHES)
        attached = tuple(each for each in self._attached[name] if record in self.hosts(each))
        return attached or self._opened(path, scope.opens, name)

    def hosts(self, member: Value) -> Values:
        """The records that a definition is attached to."""
        definition = self.definition(member)
        if not definition.attached_to:
            return ()
        return self._bound(member.path, (f"{definition.attached_to}.*", definition.scope, 0))

    def _exported(self, value: Value, name: str) -> Values:
        module: Module = value.what
        for path in module.files:
            facts = self.view.facts(path)
            scope = facts.scopes[facts.exports]
            bounds = scope.names.get(name, ())[-_MOST_VALUES:]
            if found := self._all(path, bounds):
                return found
        if inner := self.view.rules(value.path).submodule(module, name):
            return (Value(MODULE, value.path, inner),)
        for path in module.files if name != WHOLE else ():
            facts = self.view.facts(path)
            scope = facts.scopes[facts.exports]
            if found := self._opened(path, (*scope.opens, *scope.names.get(WHOLE, ())), name):
                return found
        return ()

    def _lineage(self, path: str, scope: int) -> Values:
        own = Value(RECORD, path, scope)
        if not (bases := self.view.facts(path).scopes[scope].bases):
            return (own,)

        def line_up() -> Values:
            found = [own]
            for value in self._whole(self.held(self._all(path, bases))):
                [base] = self._instance(value)
                found += self._lineage(base.path, base.what) if base.sort == RECORD else [base]
            # A base that several share comes after all of them.
            return tuple(dict.fromkeys(reversed(found)))[::-1]

        return self._once((own, BASES), line_up) or (own,)


def _merged(groups: Iterable[Values]) -> Values:
    found = [value for group in groups for value in group]
    return tuple(found) if len(found) < 2 else tuple(dict.fromkeys(found))[:_MOST_VALUES]
