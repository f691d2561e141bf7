"""Walking the catalog's JSON Schemas, and joining a tool's schema with the shared ones that it uses."""

from collections import Counter
from collections.abc import Callable, Iterator

from remit.apps.tool import Schema

DEFS = "#/$defs/"
# The only keywords of a stored schema that hold schemas. Under any other, a `$ref` is data.
_IN_PLACE = ("allOf", "anyOf")
_LISTS = (*_IN_PLACE, "prefixItems")
_MAPS = ("properties", "patternProperties")
_SINGLES = ("items", "additionalProperties")
_INLINE_DEPTH = 24
NOTES = frozenset({"description", "default", "deprecated", "readOnly"})


def children(schema: Schema) -> Iterator[Schema]:
    for keyword, value in schema.items():
        if keyword in _MAPS:
            yield from value.values()
        elif keyword in _LISTS:
            yield from value
        elif keyword in _SINGLES and isinstance(value, dict):
            yield value


def with_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in _MAPS:
            changed[keyword] = {name: change(each) for name, each in value.items()}
        elif keyword in _LISTS:
            changed[keyword] = [change(each) for each in value]
        elif keyword in _SINGLES and isinstance(value, dict):
            changed[keyword] = change(value)
    return changed


def references(schema: Schema) -> Iterator[str]:
    pending = [schema]
    for each in pending:
        if "$ref" in each:
            yield each["$ref"].removeprefix(DEFS)
        pending += children(each)


def standalone(root: Schema, load: Callable[[str], Schema]) -> Schema:
    """An argument's own schema, and any that is used once, is written in place. The rest go in `$defs`."""
    shared: dict[str, Schema] = {}
    pending = list(references(root))
    for name in pending:
        if name not in shared:
            shared[name] = load(name)
            pending += references(shared[name])
    uses = Counter(pending)
    _cut_loops(shared)
    kept: list[str] = []

    def written(schema: Schema, depth: int) -> Schema:
        own = with_children(schema, lambda child: written(child, depth + 1))
        if "$ref" not in own:
            return own
        name = own["$ref"].removeprefix(DEFS)
        if depth > _INLINE_DEPTH or (uses[name] > 1 and depth != 1 and not _is_small(shared[name])):
            kept.append(name)
            return own
        del own["$ref"]
        target = written(shared[name], depth + 1)
        return target | own if own.keys() <= NOTES else own | {"allOf": [target, *own.get("allOf", ())]}

    whole, defs = written(root, 0), {}
    for name in kept:
        if name not in defs:
            defs[name] = written(shared[name], 2)
    return whole | {"$defs": defs} if defs else whole


def _is_small(schema: Schema) -> bool:
    return "$ref" not in schema and len(schema.get("enum", ())) <= 8 and next(children(schema), None) is None


def _cut_loops(shared: dict[str, Schema]) -> None:
    """Drop each `$ref` that leads back to itself on the same value, where a validator would never end.

    A parent that lists its kinds, each of which includes the parent, is the usual case.
    """
    is_open: dict[str, bool] = {}
    for first in shared:
        if first in is_open:
            continue
        is_open[first] = True
        trail = [(first, _in_place_references(shared[first]))]
        while trail:
            name, rest = trail[-1]
            if (holder := next(rest, None)) is None:
                is_open[name] = False
                trail.pop()
            elif (target := holder["$ref"].removeprefix(DEFS)) not in is_open:
                is_open[target] = True
                trail.append((target, _in_place_references(shared[target])))
            elif is_open[target]:
                del holder["$ref"]


def _in_place_references(schema: Schema) -> Iterator[Schema]:
    if "$ref" in schema:
        yield schema
    for keyword in _IN_PLACE:
        for each in schema.get(keyword, ()):
            yield from _in_place_references(each)
