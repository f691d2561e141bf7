"""Which overload a C# call means.

A call's shape holds its arguments' evident types as tags, which count inside a chain and on an unknown
receiver too. One overload wins only if it would whatever the arguments of unknown type are.
"""

import re

from remit.brain.facts import TYPES, Definition
from remit.brain.languages.overloads import parameter_types
from remit.brain.languages.type_fit import NOT, fit
from remit.brain.resolve import DEFINED, RECORD, Resolver, Value, Values

# A type's shape is `T` and its number of type parameters. A call's is `M` (on a receiver) or `S`, and its
# arguments' types. A method accepts `M`, or `X` if it is an extension, and its parameters' types.
ANY, LAMBDA, ARRAY, OPTIONAL, REST = "?", "=>", "[]", "=", "*"
_NUMBERS = frozenset(
    {"int", "long", "short", "byte", "uint", "ulong", "ushort", "double", "float", "decimal"}
)
_MOST_COMPARED = 40
_PRIMITIVES = _NUMBERS | {"string", "bool", "char"}
_TAKE_PRIMITIVES = re.compile(r"I[A-Z]|ReadOnly|Nullable|object").match
_INSTANCE = re.compile(r"(?:[^()]*\.)?(\w+)~T\d+\.\*").fullmatch


def tag(value: str) -> str:
    """A value's type, as far as it tells overloads apart."""
    if value.endswith(".+"):
        return ARRAY
    if value[0] == "%" and value[1:].isdigit():
        return LAMBDA
    return found[1] if (found := _INSTANCE(value)) else ANY


def by_tags(definitions: list[Definition], shape: str) -> list[Definition]:
    if shape.startswith("T"):
        return [each for each in definitions if each.accepts == shape][:1]
    if not shape:
        return definitions
    arguments = shape[1:].split(",") if shape[1:] else []
    methods = [each for each in definitions if each.accepts[:1] in ("M", "X")]
    return (
        _best(methods, arguments, shape[0] == "M")
        or _best(methods, arguments, False)
        or [each for each in definitions if not each.accepts and each.kind not in TYPES]
    )


def by_resolved_types(resolver: Resolver, path: str, at: int, values: Values) -> Values:
    """Of the methods that the tags leave, those that the project's own types allow."""
    calls = resolver.view.facts(path).arguments
    methods = {each: resolver.definition(each) for each in values if each.sort == DEFINED}
    if len(methods) < 2 or at not in calls or not all(x.accepts[:1] in ("M", "X") for x in methods.values()):
        return values
    scope, written = calls[at]
    receiver, *given = (
        () if each in ("", LAMBDA) else resolver.held(resolver.bound(path, (each, scope, at)))
        for each in written
    )
    has_receiver = bool(receiver) and receiver[0].sort != DEFINED  # a class's name is none
    fitting = [methods[each] for each in methods if _may_take(resolver, each, given, has_receiver)]
    tags = [
        _own_type(resolver, each) or (LAMBDA if text == LAMBDA else tag(text))
        for text, each in zip(written[1:], given, strict=True)
    ]
    best = set(map(id, _best(fitting, tags, has_receiver)))
    return tuple(each for each in methods if id(methods[each]) in best) or values


def _may_take(resolver: Resolver, method: Value, given: list[Values], has_receiver: bool) -> bool:
    is_called_as_static = resolver.definition(method).accepts[0] == "X" and not has_receiver
    for values, types in zip(given[is_called_as_static:], parameter_types(resolver, method), strict=False):
        if len(values) == 1 and _own_type(resolver, types) and fit(resolver, values, types) == NOT:
            conversions = resolver.follow((*values, *types), "operator")
            if not any(each.sort == DEFINED for each in conversions):
                return False
    return True


def _own_type(resolver: Resolver, values: Values) -> str:
    """Its name, if they are an instance of one type of the project's."""
    if len(values) != 1 or values[0].sort != RECORD:
        return ""
    facts = resolver.view.facts(values[0].path)
    scope = facts.scopes[values[0].what]
    return facts.definitions[scope.owner].name if scope.has_members and scope.owner >= 0 else ""


def _best(methods: list[Definition], arguments: list[str], has_receiver: bool) -> list[Definition]:
    """Those that fit, less each that another beats whatever the arguments of unknown type are."""
    fits = []
    for method in methods:
        parameters = method.accepts[1:].split(",") if method.accepts[1:] else []
        parameters = parameters[has_receiver and method.accepts[0] == "X" :]
        if _can_take(parameters, arguments):
            fits.append((method, parameters))
    if len(fits) > _MOST_COMPARED:
        return [method for method, _ in fits]
    return [method for method, own in fits if not any(_beats(other, own, arguments) for _, other in fits)]


def _can_take(parameters: list[str], arguments: list[str]) -> bool:
    is_open = bool(parameters) and parameters[-1].endswith(REST)
    needed = sum(not each.endswith((OPTIONAL, REST)) for each in parameters)
    if len(arguments) < needed or (len(arguments) > len(parameters) and not is_open):
        return False
    for parameter, argument in zip(parameters, arguments, strict=False):
        wanted = parameter.rstrip(OPTIONAL)
        if ANY in (argument, wanted) or argument == wanted or parameter.endswith(REST):
            continue
        if wanted in _PRIMITIVES and not (wanted in _NUMBERS and argument in _NUMBERS | {"char"}):
            return False
        if argument in _PRIMITIVES and wanted not in _NUMBERS and not _TAKE_PRIMITIVES(wanted):
            return False
    return True


def _beats(ours: list[str], theirs: list[str], arguments: list[str]) -> bool:
    """By a type that is just the argument's, or by needing no default and no `params` array."""
    if len(ours) < len(arguments) or any(each.endswith(REST) for each in ours):
        return False
    is_better = len(ours) == len(arguments) != len(theirs)
    for position, argument in enumerate(arguments):
        our, their = (each[min(position, len(each) - 1)].rstrip(OPTIONAL) for each in (ours, theirs))
        is_spread = their.endswith(REST) and (len(arguments) != len(theirs) or argument not in (ANY, ARRAY))
        if our != their and not (our == argument not in (ANY, ARRAY, LAMBDA) or (our == ANY and is_spread)):
            return False
        is_better |= our != their
    return is_better
