"""Which overload a call means: by the number and the names of its arguments, and then by their types."""

from collections.abc import Sequence

from remit.brain.facts import HOLDERS, UNKNOWN, Definition
from remit.brain.languages.type_fit import EXACT, MAYBE, NOT, fit
from remit.brain.resolve import DEFINED, ITEMS, RECORD, Resolver, Value, Values

CONSTRUCTOR = "constructor"
_ANY_NUMBER = 255


def shape_of(arguments: Sequence[str]) -> str:
    """Their number, and the names of those that are passed as `name=value`."""
    return ",".join([str(len(arguments)), *[each.partition("=")[0] for each in arguments if "=" in each]])


def accepts(required: Sequence[bool], *, is_variadic: bool) -> str:
    """The most arguments, and after a colon `!` for each parameter that needs one."""
    return f"{_ANY_NUMBER if is_variadic else len(required)}:" + "".join(["-!"[each] for each in required])


def by_shape(definitions: list[Definition], shape: str) -> list[Definition]:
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
        return is_enough and int(count) <= int(most) + bool(definition.receiver) and set(named) <= set(names)

    methods = [each for each in definitions if each.accepts and (not count or fits(each))]
    return methods + [x for x in definitions if not (x.accepts or (methods and x.kind in HOLDERS))]


def by_types(resolver: Resolver, path: str, at: int, values: Values) -> Values:
    defined = [each for each in values if each.sort == DEFINED]
    if not (methods := [each for each in defined if resolver.definition(each).accepts]):
        return values
    others = tuple(each for each in defined if each not in methods)
    if at not in (calls := resolver.view.facts(path).arguments):  # a field may share a method's name
        return others or values
    scope, arguments = calls[at]
    shape = shape_of(arguments)
    family = _overloads(resolver, methods)
    methods = [each for each in family if by_shape([resolver.definition(each)], shape)] or methods
    if len(methods) > 1 and by_shape([resolver.definition(methods[0])], shape):
        given = [
            resolver.held(resolver.bound(path, (x.rpartition("=")[2] or UNKNOWN, scope, at)))
            for x in arguments
        ]
        scores = {each: _score(resolver, each, arguments, given) for each in methods}
        methods = [each for each in methods if scores[each] == max(scores.values())]
    return (*methods, *others)


def _overloads(resolver: Resolver, methods: list[Value]) -> list[Value]:
    """With all of their class's, and those that it inherits and doesn't override."""
    first = resolver.definition(methods[0])
    if first.receiver or not resolver.view.facts(methods[0].path).scopes[first.scope].has_members:
        return methods
    records = [Value(RECORD, methods[0].path, first.scope)]
    if first.kind != CONSTRUCTOR:
        records += resolver.ancestors(methods[0].path, first.scope)
    found: list[Value] = []
    for _, path, scope in records:
        bounds = resolver.view.facts(path).scopes[scope].names.get(first.name, ())
        own = [Value(DEFINED, path, int(each[0][1:])) for each in bounds if each[0][1:].isdigit()]
        found += [
            each
            for each in own
            if resolver.definition(each).accepts and not any(_overrides(resolver, x, each) for x in found)
        ]
    return found


def _overrides(resolver: Resolver, method: Value, other: Value) -> bool:
    ours, theirs = parameter_types(resolver, method), parameter_types(resolver, other)
    return len(ours) == len(theirs) and all(
        not (a and b) or fit(resolver, a, b) == EXACT or a[0].sort == b[0].sort == ITEMS
        for a, b in zip(ours, theirs, strict=True)
    )


def parameter_types(resolver: Resolver, method: Value) -> list[Values]:
    """Nothing stands for a type variable or a function type."""
    body = resolver.definition(method).body
    takes = resolver.view.facts(method.path).scopes[body].takes if body >= 0 else ()
    return [() if x[0][0] == "%" else resolver.held(resolver.bound(method.path, x)) for x in takes]


def _score(
    resolver: Resolver, method: Value, arguments: Sequence[str], given: list[Values]
) -> tuple[bool, bool, int, bool]:
    definition, takes = resolver.definition(method), parameter_types(resolver, method)
    names = definition.signature[1:-1].split(", ")
    fits = []
    for place, (argument, values) in enumerate(zip(arguments, given, strict=True) if takes else ()):
        position = (
            names.index(name) if "=" in argument and (name := argument.partition("=")[0]) in names else place
        )
        wanted = takes[min(position, len(takes) - 1)]
        fits.append(fit(resolver, values, wanted) if argument != UNKNOWN else MAYBE)
    is_fixed = definition.accepts.startswith(f"{len(takes)}:")
    is_known = all(given)
    return NOT not in fits, is_fixed and is_known, sum(fits), is_known and len(takes) == len(arguments)
