"""What an expression stands for: through scopes, imports, types and inheritance, for every language."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from posixpath import dirname
from typing import Any, NamedTuple

from remit.brain.entries import Role, is_name
from remit.brain.facts import (
    FOREIGN,
    HOLDERS,
    SHAPED,
    SHARED,
    SUPER,
    TYPES,
    UNKNOWN,
    WHOLE,
    Bound,
    Definition,
    offset_of,
)
from remit.brain.rules import Module, unit_of
from remit.brain.view import View

DEFINED, RECORD, MODULE, BASES, ITEMS, GIVES, OUTSIDE = range(7)
_DEEPEST = 40
_MOST_VALUES = 12
_LONGEST_LINEAGE = 50  # or else a long chain of classes takes quadratic time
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
        self._partial: dict[object, Values] = {}  # cut short, and kept only while something is open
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
        values = self.view.rules(path).choose(self, path, bound[2], values)
        name, is_shaped, _ = bound[0].rpartition(".")[2].partition(SHAPED)
        if is_shaped and values[0].sort == OUTSIDE and self.view.rules(path).extends_outside(self, name):
            return None
        code = [each for each in self._whole(self.held(values)) if each.sort == DEFINED]
        return [each for each in dict.fromkeys((*values, *code)) if each.sort == DEFINED]

    def ancestors(self, path: str, scope: int) -> list[Value]:
        """A class's bases and theirs, as records, in the order in which a member is looked for."""
        self._steps = 0
        return [each for each in self.lineage(path, scope)[1:] if each.sort == RECORD]

    def parts(self, record: Value) -> Values:
        """All the bodies of its type, the main one first."""
        _, path, scope = record
        rules = self.view.rules(path)

        def gather() -> Values:
            return tuple(Value(RECORD, *place) for place in rules.parts(self, path, scope))

        key = record, "parts", None
        return (self._known[key] if key in self._known else self._once(key, gather)) or (record,)

    def evaluate(self, path: str, bound: Bound) -> Values:
        expression, scope, at = bound
        if expression[0] == SHARED:
            return self._shared(path, expression[1:])
        head, *steps = expression.split(".")
        values, rules = self._head(path, head, scope, at), self.view.rules(path)
        for before, step in zip((head, *steps), steps, strict=False):
            receivers = values
            if step == "+":
                values = (Value(ITEMS, path, values),)
                continue
            is_made = step == "()" and values == _OUTSIDE and before[:1].isupper()
            values = _FOREIGN_OBJECT if is_made else self.follow(values, step)
            if rules.is_typed:
                values = rules.adjust(self, (path, scope, at, before), receivers, step, values)
        return values

    def follow(self, values: Values, step: str) -> Values:
        if len(values) == 1 and values[0].sort == RECORD:
            return self._step(values[0], step)
        return _merged(self._step(value, step) for value in self.held(values))

    def _shared(self, path: str, name: str) -> Values:
        """Those of the file's own module, or else all."""

        def gather() -> Values:
            found = [each for each in self.named(name) if self.definition(each).is_shared]
            return tuple([each for each in found if unit_of(each.path) == unit] or found)

        unit = unit_of(path)
        return self._once((SHARED, name, unit, None), gather)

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
        is_spent = len(self._open) > _DEEPEST or self._steps > _MOST_STEPS
        if is_spent or key in self._open or key in self._partial:
            self._cuts += 1
            return self._partial.get(key, ())
        cuts = self._cuts
        self._open.add(key)
        try:
            values = work()
        finally:
            self._open.discard(key)
        if cuts == self._cuts:
            self._known[key] = values
        elif self._open:  # or else each path through modules that open each other would be walked
            self._partial[key] = values
        else:
            self._partial.clear()
        return values

    def _all(self, path: str, bounds: Iterable[Bound]) -> Values:
        return _merged(self.bound(path, bound) for bound in bounds)

    def bound(self, path: str, bound: Bound) -> Values:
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

    def _look_up(self, path: str, step: str, start: int, at: int) -> Values:
        scopes = self.view.facts(path).scopes
        name, is_shaped, _ = step.partition(SHAPED)
        number, rules = start, self.view.rules(path)
        while number >= 0:
            scope = scopes[number]
            if scope.has_members and rules.implicit_self:
                if (found := self._member(Value(RECORD, path, number), step)) and found[0].sort != OUTSIDE:
                    return found
            elif number == start or not scope.has_members:
                bounds = scope.names.get(name, ())
                if bounds and is_shaped:  # overloads count wherever in the scope they stand
                    if number and rules.is_typed:  # a variable hides no function
                        bounds = [each for each in bounds if each[0][1:].isdigit()]
                    if found := self._fitting(path, self._each(path, bounds), step):
                        return found
                    bounds = ()
                if bounds and ((number != start and not rules.is_typed) or not at):
                    return self._all(path, bounds[-_MOST_VALUES:])
                if earlier := bisect_right(bounds, at, key=offset_of):
                    return self._latest(path, bounds[max(earlier - _MOST_VALUES, 0) : earlier])
                if bounds and number and not (scope.has_members or rules.is_typed):  # in a loop, or hoisted
                    return self._all(path, bounds[:_MOST_VALUES])
                if scope.opens and (found := self._opened(path, scope.opens, step)):
                    return found
            number = scope.parent
        for module in rules.surroundings(path):
            if found := self._member(Value(MODULE, path, module), step):
                return found
        return self._all(path, scopes[0].names.get(step, ())[:1]) or _OUTSIDE

    def _each(self, path: str, bounds: Iterable[Bound]) -> list[Value]:
        return [value for bound in bounds for value in self.bound(path, bound)]

    def _fitting(self, path: str, values: list[Value], step: str) -> Values:
        """Without the definitions that the step's shape rules out."""
        _, is_shaped, shape = step.partition(SHAPED)
        if not is_shaped:
            return _merged([tuple(values)])
        defined = {each: self.definition(each) for each in values if each.sort == DEFINED}
        kept = set(map(id, self.view.rules(path).overloads(list(defined.values()), shape)))
        return _merged((each,) for each in values if each not in defined or id(defined[each]) in kept)

    def _latest(self, path: str, bounds: Sequence[Bound]) -> Values:
        """The last binding that says anything."""
        for _, together in groupby(reversed(bounds), key=offset_of):
            if values := self._all(path, together):
                return values
        return ()

    def _opened(self, path: str, opens: Iterable[Bound], name: str) -> Values:
        for bound in opens:
            for value in self.held(self.bound(path, bound)):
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
            return what if sort == ITEMS else self._own(value, step) if sort == RECORD else ()
        if step == "*":
            return _merged(self._instance(each) for each in self._whole((value,)))
        if step == "()" or (step[:1] == "(" and step[1:].removeprefix("-").isdecimal()):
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
            rules, name = self.view.rules(path), name.partition(SHAPED)[0]
            if name in rules.item_methods or name in rules.collection_methods:
                return (Value(GIVES, path, what if name in rules.item_methods else (value,)),)
        if sort not in (DEFINED, RECORD, BASES):
            return _FOREIGN_MEMBER
        if (scope := self.definition(value).body if sort == DEFINED else what) < 0:
            return ()
        lineage = self.lineage(path, scope)[sort == BASES :]
        for each in lineage:
            if each.sort == RECORD and (found := self._own(each, name)):
                return found
        return _FOREIGN_MEMBER if any(each.sort == OUTSIDE for each in lineage) else ()

    def _own(self, record: Value, step: str) -> Values:
        name, is_shaped, _ = step.partition(SHAPED)
        parts, found = self.parts(record), list[Value]()
        for _, path, number in parts:
            scope = self.view.facts(path).scopes[number]
            if scope.has_members and name in scope.names:
                if not is_shaped:
                    return self._all(path, scope.names[name][-_MOST_VALUES:])
                found += self._each(path, scope.names[name])
        _, path, number = record
        if fitting := self._fitting(path, found, step):
            return fitting
        if name not in self._attached:
            self._attached[name] = self.named(name, Role.ATTACHES)
        attached = self._attached[name]
        if self.view.rules(path).attaches_within_folder:
            attached = [each for each in attached if dirname(each.path) == dirname(path)]
        attached = [each for each in attached if any(host in parts for host in self.hosts(each))]
        opens = self.view.facts(path).scopes[number].opens
        return self._fitting(path, attached, step) or self._opened(path, opens, step)

    def hosts(self, member: Value) -> Values:
        """The records that a definition is attached to."""
        definition = self.definition(member)
        if not definition.attached_to:
            return ()
        return self.bound(member.path, (f"{definition.attached_to}.*", definition.scope, 0))

    def _exported(self, value: Value, step: str) -> Values:
        module, rules = value.what, self.view.rules(value.path)
        name, is_shaped, _ = step.partition(SHAPED)
        pooled: list[Value] = []
        for path, number in rules.exporters(module, name):
            bounds = self.view.facts(path).scopes[number].names.get(name, ())
            if is_shaped:
                pooled += self._each(path, bounds)
            elif found := self._all(path, bounds[-_MOST_VALUES:]):
                return found
        if found := self._fitting(value.path, pooled, step):
            return found
        if inner := rules.submodule(module, name):
            return (Value(MODULE, value.path, inner),)
        for path, number in rules.exporters(module, "") if name != WHOLE else ():
            scope = self.view.facts(path).scopes[number]
            if found := self._opened(path, (*scope.opens, *scope.names.get(WHOLE, ())), step):
                return found
        return ()

    def lineage(self, path: str, scope: int) -> Values:
        own = Value(RECORD, path, scope)
        bases = [(file, self.view.facts(file).scopes[number].bases) for _, file, number in self.parts(own)]
        if not any(bounds for _, bounds in bases):
            return (own,)

        def line_up() -> Values:
            found = [own]
            for value in (each for part in bases for each in self._whole(self.held(self._all(*part)))):
                [base] = self._instance(value)
                found += self.lineage(base.path, base.what) if base.sort == RECORD else [base]
            # A base that several share comes after all of them.
            return tuple(dict.fromkeys(reversed(found)))[::-1][:_LONGEST_LINEAGE]

        return self._once((own, BASES), line_up) or (own,)


def _merged(groups: Iterable[Values]) -> Values:
    found = [value for group in groups for value in group]
    return tuple(found) if len(found) < 2 else tuple(dict.fromkeys(found))[:_MOST_VALUES]
