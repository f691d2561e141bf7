"""What declared types decide in Java, Kotlin and Dart: which overload or extension a call means."""

from typing import TYPE_CHECKING

from remit.brain.entries import Role
from remit.brain.facts import SHAPED, Definition
from remit.brain.languages.overloads import CONSTRUCTOR, by_shape, by_types
from remit.brain.languages.type_fit import MAYBE, NOT, fit
from remit.brain.resolve import DEFINED, GIVES, OUTSIDE, Resolver, Value, Values
from remit.brain.rules import Rules, Site

if TYPE_CHECKING:
    from remit.brain.view import View


class TypedRules(Rules):
    implicit_self = is_typed = True
    constructors = frozenset({CONSTRUCTOR})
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
                each: fit(resolver, receivers, self._receiver(resolver, each))
                for each in resolver.evaluate(path, (name + SHAPED + shape, start, at))
                if each.sort == DEFINED and resolver.definition(each).receiver
            }
            if best := max(fits.values(), default=NOT):
                is_imported = name in self.view.facts(path).scopes[0].names
                is_likely = best > MAYBE or is_imported
                return tuple(x for x in fits if fits[x] == best and (is_likely or x.path == path))
        return ()

    def _receiver(self, resolver: Resolver, extension: Value) -> Values:
        definition = resolver.definition(extension)
        scope = definition.body if definition.body >= 0 else definition.scope
        return resolver.bound(extension.path, (definition.receiver, scope, 0))

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        return by_shape(definitions, shape)

    def choose(self, resolver: Resolver, path: str, at: int, values: Values) -> Values:
        return by_types(resolver, path, at, values)
