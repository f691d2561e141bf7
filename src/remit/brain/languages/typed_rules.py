"""What declared types decide in Java, Kotlin and Dart: which overload or extension a call means."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from remit.brain.entries import Role
from remit.brain.facts import HOLDERS, SHAPED, UNKNOWN, Definition
from remit.brain.resolve import DEFINED, GIVES, ITEMS, OUTSIDE, RECORD, Resolver, Value, Values
from remit.brain.rules import Rules, Site

if TYPE_CHECKING:
    from remit.brain.view import View

# How well a value fits a type.
_NOT, _MAYBE, _WIDER, _EXACT = 0, 1, 2, 30
_NUMBERS = ("byte", "short", "char", "int", "long", "float", "double")  # each fits those after it
_BOXES = {"Integer": "int", "Int": "int", "Character": "char", "Boolean": "boolean"} | {
    x.title(): x for x in _NUMBERS
}
_FINAL = frozenset({*_BOXES, *_BOXES.values(), "String", "Class"})
_ABOVE_FINAL = frozenset({"Number", "CharSequence", "Comparable", "Serializable", "Type", "num"})
_TOP = frozenset({"Object", "Any"})


class TypedRules(Rules):
    implicit_self = is_typed = True
    constructors = frozenset({"constructor"})
    item_methods = frozenset(
        {"get", "first", "last", "single", "firstOrNull", "lastOrNull", "singleOrNull", "find", "value"}
        | {"getOrNull", "getValue", "getOrDefault", "next", "poll", "peek", "pop", "orElse", "orElseThrow"}
        | {"firstWhere", "elementAt", "removeAt", "removeLast", "getFirst", "getLast", "random"}
    )
    collection_methods = frozenset(
        {"filter", "filterNot", "where", "toList", "toSet", "toMutableList", "sorted", "sortedBy", "values"}
        | {"stream", "iterator", "reversed", "take", "drop", "skip", "limit", "distinct", "findFirst"}
        | {"asSequence", "onEach", "orEmpty", "sortedByDescending", "asStateFlow", "stateIn", "subList"}
    )

    def __init__(self, view: "View") -> None:
        super().__init__(view)
        self._files: dict[tuple[Role, str], list[str]] = {}

    def files_with(self, role: Role, name: str) -> list[str]:
        if (role, name) not in self._files:
            self._files[role, name] = self.view.files_with(role, name)
        return self._files[role, name]

    def adjust(self, resolver: Resolver, site: Site, receivers: Values, step: str, found: Values) -> Values:
        before, name = site[3].partition(SHAPED)[0], step.partition(SHAPED)[0]
        if found and found[0].sort == OUTSIDE and found[0].what == "object" and step in ("*", "()"):
            return (Value(OUTSIDE, before, "object"),)  # its type's name picks overloads
        if step == "()":
            return found
        if receivers and (first := resolver.held(receivers)[:1]) and first[0].sort == GIVES:
            receivers = first[0].what  # a property, such as `first` or `value`
            found = resolver.follow(receivers, step)
        if name.isidentifier() and (not found or found[0].sort == OUTSIDE):
            return self._extensions(resolver, site, resolver.held(receivers), step) or found
        return found

    def _extensions(self, resolver: Resolver, site: Site, receivers: Values, step: str) -> Values:
        (path, scope, at, _), (name, _, shape) = site, step.partition(SHAPED)
        if path.endswith(".java") or not self.files_with(Role.DEFINES, name):
            return ()
        for start in (scope, 0):  # a variable of the same name doesn't hide one
            fits = {
                each: self._fit(resolver, receivers, self._receiver(resolver, each))
                for each in resolver.evaluate(path, (name + SHAPED + shape, start, at))
                if each.sort == DEFINED and resolver.definition(each).receiver
            }
            if best := max(fits.values(), default=_NOT):
                is_imported = name in self.view.facts(path).scopes[0].names
                is_likely = best > _MAYBE or is_imported
                return tuple(x for x in fits if fits[x] == best and (is_likely or x.path == path))
        return ()

    def _receiver(self, resolver: Resolver, extension: Value) -> Values:
        definition = resolver.definition(extension)
        scope = definition.body if definition.body >= 0 else definition.scope
        return resolver.bound(extension.path, (definition.receiver, scope, 0))

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        """A shape is the number of arguments, and the names of those that have one.

        A definition accepts at most so many, and after a colon has `!` for each parameter that it requires.
        """
        count, *named = shape.split(",")

        def fits(definition: Definition) -> bool:
            most, required = definition.accepts.split(":")
            names, unnamed = definition.signature[1:-1].split(", "), int(count) - len(named)
            left = [
                n
                for n, (name, mark) in enumerate(zip(names, required, strict=False))
                if mark == "!" and name not in named
            ]
            # Kotlin gives a trailing lambda to the last parameter, and Java passes a receiver first.
            is_trailing = bool(unnamed and left) and left[-1] == len(required) - 1
            is_enough = all(n < unnamed - is_trailing for n in left[: len(left) - is_trailing])
            return (
                is_enough and int(count) <= int(most) + bool(definition.receiver) and set(named) <= set(names)
            )

        methods = [each for each in definitions if each.accepts and (not count or fits(each))]
        return methods + [x for x in definitions if not (x.accepts or (methods and x.kind in HOLDERS))]

    def choose(self, resolver: Resolver, path: str, at: int, values: Values) -> Values:
        defined = [each for each in values if each.sort == DEFINED]
        if not (methods := [each for each in defined if resolver.definition(each).accepts]):
            return values
        others = tuple(each for each in defined if each not in methods)
        if at not in (calls := self.view.facts(path).arguments):  # a field may share a method's name
            return others or values
        scope, arguments = calls[at]
        shape = ",".join(
            [str(len(arguments)), *(each.partition("=")[0] for each in arguments if "=" in each)]
        )
        family = self._overloads(resolver, methods)
        methods = [each for each in family if self.overloads([resolver.definition(each)], shape)] or methods
        if len(methods) > 1 and self.overloads([resolver.definition(methods[0])], shape):
            given = [
                resolver.held(resolver.bound(path, (x.rpartition("=")[2] or UNKNOWN, scope, at)))
                for x in arguments
            ]
            scores = {each: self._score(resolver, each, arguments, given) for each in methods}
            methods = [each for each in methods if scores[each] == max(scores.values())]
        return (*methods, *others)

    def _overloads(self, resolver: Resolver, methods: list[Value]) -> list[Value]:
        """With all of their class's, and those that it inherits and doesn't override."""
        first = resolver.definition(methods[0])
        if first.receiver or not self.view.facts(methods[0].path).scopes[first.scope].has_members:
            return methods
        records = [Value(RECORD, methods[0].path, first.scope)]
        if first.kind != "constructor":
            records += resolver.ancestors(methods[0].path, first.scope)
        found: list[Value] = []
        for _, path, scope in records:
            bounds = self.view.facts(path).scopes[scope].names.get(first.name, ())
            own = [Value(DEFINED, path, int(each[0][1:])) for each in bounds if each[0][1:].isdigit()]
            found += [
                each
                for each in own
                if resolver.definition(each).accepts
                and not any(self._overrides(resolver, x, each) for x in found)
            ]
        return found

    def _overrides(self, resolver: Resolver, method: Value, other: Value) -> bool:
        ours, theirs = self._parameters(resolver, method), self._parameters(resolver, other)
        return len(ours) == len(theirs) and all(
            not (a and b) or self._fit(resolver, a, b) == _EXACT or a[0].sort == b[0].sort == ITEMS
            for a, b in zip(ours, theirs, strict=True)
        )

    def _parameters(self, resolver: Resolver, method: Value) -> list[Values]:
        """Nothing stands for a type variable or a function type."""
        body = resolver.definition(method).body
        takes = self.view.facts(method.path).scopes[body].takes if body >= 0 else ()
        return [() if x[0][0] == "%" else resolver.held(resolver.bound(method.path, x)) for x in takes]

    def _score(
        self, resolver: Resolver, method: Value, arguments: Sequence[str], given: list[Values]
    ) -> tuple[bool, bool, int, bool]:
        definition, takes = resolver.definition(method), self._parameters(resolver, method)
        names = definition.signature[1:-1].split(", ")
        fits = []
        for place, (argument, values) in enumerate(zip(arguments, given, strict=True) if takes else ()):
            position = (
                names.index(name)
                if "=" in argument and (name := argument.partition("=")[0]) in names
                else place
            )
            wanted = takes[min(position, len(takes) - 1)]
            fits.append(self._fit(resolver, values, wanted) if argument != UNKNOWN else _MAYBE)
        is_fixed = definition.accepts.startswith(f"{len(takes)}:")
        is_known = all(given)
        return _NOT not in fits, is_fixed and is_known, sum(fits), is_known and len(takes) == len(arguments)

    def _fit(self, resolver: Resolver, values: Values, types: Values) -> int:
        if not values or (values[0].sort == OUTSIDE and values[0].what != "object"):
            return _MAYBE
        if not types or (types[0].sort == OUTSIDE and types[0].path in _TOP):
            return _EXACT if types and types[0] == values[0] else _WIDER
        value, wanted = values[0], types[0]
        if value.sort == DEFINED and (body := resolver.definition(value).body) >= 0:  # an object
            value = Value(RECORD, value.path, body)
        if value == wanted:
            return _EXACT
        if value.sort == wanted.sort == ITEMS:
            items = self._fit(resolver, resolver.held(value.what), resolver.held(wanted.what))
            return items and max(items, _WIDER + 1)
        if value.sort == RECORD and self.view.facts(value.path).scopes[value.what].has_members:
            lineage = resolver.lineage(value.path, value.what)
            if wanted in lineage:
                return max(_EXACT - lineage.index(wanted), _WIDER + 1)
            is_open = any(each.sort == OUTSIDE for each in lineage) and wanted.sort != RECORD
            return _WIDER + 1 if is_open and wanted.path not in _FINAL else _NOT
        if value.sort not in (OUTSIDE, ITEMS):  # a lambda
            return _NOT if wanted.path in _FINAL or wanted.sort == ITEMS else _MAYBE
        plain = _BOXES.get(value.path, value.path)
        if plain == _BOXES.get(wanted.path, wanted.path):
            return _EXACT - len(_NUMBERS)
        if plain in _NUMBERS and wanted.path in _NUMBERS:
            distance = _NUMBERS.index(wanted.path) - _NUMBERS.index(plain)
            return _EXACT - distance if distance > 0 and wanted.path != "char" else _NOT
        if value.path in _FINAL:
            return _WIDER + 1 if wanted.path in _ABOVE_FINAL else _NOT
        if wanted.sort == RECORD or wanted.path in _FINAL or value.path in _TOP:
            return _NOT
        # Two of a library's types. One is often named after the other: StringReader and Reader.
        return _WIDER + 1 if value.path.endswith(wanted.path) else _MAYBE
