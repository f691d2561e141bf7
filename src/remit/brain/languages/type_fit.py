"""How well a value fits a declared type."""

from remit.brain.resolve import DEFINED, ITEMS, OUTSIDE, RECORD, Resolver, Value, Values

NOT, MAYBE, WIDER, EXACT = 0, 1, 2, 30
_NUMBERS = ("byte", "short", "char", "int", "long", "float", "double")  # each fits those after it
_BOXES = {"Integer": "int", "Int": "int", "Character": "char", "Boolean": "boolean"} | {
    x.title(): x for x in _NUMBERS
}
_FINAL = frozenset({*_BOXES, *_BOXES.values(), "String", "Class"})
_ABOVE_FINAL = frozenset({"Number", "CharSequence", "Comparable", "Serializable", "Type", "num"})
_TOP = frozenset({"Object", "Any"})


def fit(resolver: Resolver, values: Values, types: Values) -> int:
    if not values or (values[0].sort == OUTSIDE and values[0].what != "object"):
        return MAYBE
    if not types or (types[0].sort == OUTSIDE and types[0].path in _TOP):
        return EXACT if types and types[0] == values[0] else WIDER
    value, wanted = values[0], types[0]
    if value.sort == DEFINED and (body := resolver.definition(value).body) >= 0:  # an object
        value = Value(RECORD, value.path, body)
    if value == wanted:
        return EXACT
    if value.sort == wanted.sort == ITEMS:
        items = fit(resolver, resolver.held(value.what), resolver.held(wanted.what))
        return items and max(items, WIDER + 1)
    if value.sort == RECORD and resolver.view.facts(value.path).scopes[value.what].has_members:
        lineage = resolver.lineage(value.path, value.what)
        if wanted in lineage:
            return max(EXACT - lineage.index(wanted), WIDER + 1)
        is_open = any(each.sort == OUTSIDE for each in lineage) and wanted.sort != RECORD
        return WIDER + 1 if is_open and wanted.path not in _FINAL else NOT
    if value.sort not in (OUTSIDE, ITEMS):  # a lambda
        return NOT if wanted.path in _FINAL or wanted.sort == ITEMS else MAYBE
    plain = _BOXES.get(value.path, value.path)
    if plain == _BOXES.get(wanted.path, wanted.path):
        return EXACT - len(_NUMBERS)
    if plain in _NUMBERS and wanted.path in _NUMBERS:
        distance = _NUMBERS.index(wanted.path) - _NUMBERS.index(plain)
        return EXACT - distance if distance > 0 and wanted.path != "char" else NOT
    if value.path in _FINAL:
        return WIDER + 1 if wanted.path in _ABOVE_FINAL else NOT
    if wanted.sort == RECORD or wanted.path in _FINAL or value.path in _TOP:
        return NOT
    # Two of a library's types. One is often named after the other: StringReader and Reader.
    return WIDER + 1 if value.path.endswith(wanted.path) else MAYBE
