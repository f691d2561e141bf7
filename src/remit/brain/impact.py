"""The code and the tests that a change reaches."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from msgspec import Struct, structs

from remit.brain.edges import FILE, Edge, Edges
from remit.brain.facts import FUNCTIONS
from remit.brain.resolve import DEFINED, Value
from remit.brain.symbols import Symbol, in_order, qualified_name, symbol

_LONGEST_DIFF = 4000  # lines; comparing more takes too long, so they all count as changed


class Impact(Struct, frozen=True):
    changed: list[Symbol]
    reached: list[Symbol]  # each once, where it refers to what is nearest to the change
    is_complete: bool  # False if the limit stopped the search


def of_lines(
    edges: Edges, files: Mapping[str, Sequence[tuple[int, int]] | None], depth: int, limit: int
) -> Impact:
    changed = [value for path, lines in sorted(files.items()) for value in _touched(edges, path, lines)]
    return _spread(edges, changed, [], depth, limit)


def of_edits(
    edges: Edges, earlier: Edges, edits: Mapping[str, tuple[bytes, bytes]], depth: int, limit: int
) -> Impact:
    """`earlier` is the graph with each file's old content, where the users of what is gone still find it."""
    changed: dict[Value, None] = {}
    removed: list[Value] = []
    for path, (old, new) in sorted(edits.items()):
        old_lines, new_lines = _differences(old, new)
        today = _by_name(edges, path)
        if path in edges.view.paths:
            changed |= dict.fromkeys(_touched(edges, path, new_lines))
        for value in (
            _touched(earlier, path, old_lines if today else None) if path in earlier.view.paths else ()
        ):
            if same := _same(today, earlier, value):
                changed[same] = None
            else:
                removed.append(value)
    orphans = []
    for edge in (edge for value in removed for edge in _dependents(earlier, value)):
        source = edge.source
        if source.path not in edits:
            orphans.append((source, symbol(earlier, source, edge, 1)))
        elif same := _same(_by_name(edges, source.path), earlier, source):
            line = symbol(edges, same).line
            orphans.append((same, structs.replace(symbol(earlier, source, edge, 1), line=line)))
    impact = _spread(edges, list(changed), orphans, depth, limit)
    gone = [structs.replace(symbol(earlier, value), relation="removed") for value in removed]
    return structs.replace(impact, changed=in_order(impact.changed + gone))


def _by_name(edges: Edges, path: str) -> dict[str, Value]:
    if path not in edges.view.paths:
        return {}
    return {name: value for value in _touched(edges, path, None) for name in _names(edges, value)}


def _same(today: dict[str, Value], earlier: Edges, value: Value) -> Value | None:
    return next((today[name] for name in _names(earlier, value) if name in today), None)


def _names(edges: Edges, value: Value) -> tuple[str, str]:
    """With its signature first, which tells overloads apart."""
    name = qualified_name(edges, value)
    return name + (edges.resolver.definition(value).signature if value.what != FILE else ""), name


def _differences(old: bytes, new: bytes) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The lines that differ, on each side. Blank lines, line endings and a BOM don't count."""
    sides = [
        [
            (n, line.rstrip())
            for n, line in enumerate(each.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1)
            if line.strip()
        ]
        for each in (old, new)
    ]
    for _ in range(2):  # drop what is the same at the end, then at the start
        while sides[0] and sides[1] and sides[0][-1][1] == sides[1][-1][1]:
            del sides[0][-1], sides[1][-1]
        sides = [side[::-1] for side in sides]
    before, after = sides
    if len(before) + len(after) <= _LONGEST_DIFF:
        matcher = SequenceMatcher(None, [line for _, line in before], [line for _, line in after])
        for start, other, size in reversed(matcher.get_matching_blocks()):
            del before[start : start + size], after[other : other + size]
    return [(n, n) for n, _ in before], [(n, n) for n, _ in after]


def _touched(edges: Edges, path: str, lines: Sequence[tuple[int, int]] | None) -> list[Value]:
    """The innermost definition at each line, and the file for lines outside any."""
    definitions = edges.view.facts(path).definitions
    if lines is None:
        return [Value(DEFINED, path, number) for number in range(FILE, len(definitions))]
    owners: dict[int, list[int]] = {}
    for number, each in sorted(
        enumerate(definitions), key=lambda pair: pair[1].first_line - pair[1].last_line
    ):
        for line in range(each.first_line, each.last_line + 1):
            # A one-liner, or a field that a method sets, shares its line with what is around it.
            shares = each.start == each.end or each.first_line == each.last_line
            around = [n for n in owners.get(line, ()) if shares and definitions[n].kind != "class"]
            owners[line] = [*around, number]
    end = max(owners, default=0) + 1
    touched = {
        n for a, b in lines for line in range(min(a, end), min(b, end) + 1) for n in owners.get(line, [FILE])
    }
    return [Value(DEFINED, path, number) for number in sorted(touched)]


def _spread(
    edges: Edges, changed: list[Value], known: list[tuple[Value, Symbol]], depth: int, limit: int
) -> Impact:
    seen = set(changed)
    reached = {value: each for value, each in reversed(known) if value not in seen}
    pending = [(value, 0) for value in changed] + [(value, 1) for value in reached]
    is_complete = True
    for value, distance in pending:
        if depth and distance >= depth:
            continue
        if len(reached) >= limit:
            is_complete = False
            break
        # Any code at the top of a file would otherwise reach all that imports it, and so on without end.
        if value.what == FILE and distance:
            continue
        is_guess = value in reached and reached[value].guess
        for edge in _dependents(edges, value):
            source, edge = edge.source, edge._replace(is_guess=edge.is_guess or is_guess)
            is_surer = source in reached and reached[source].guess and not edge.is_guess
            if source not in seen and (source not in reached or is_surer):
                reached[source] = symbol(edges, source, edge, distance + 1)
                pending.append((source, distance + 1))
    kept = list(reached.values())[:limit]
    named = (structs.replace(symbol(edges, value), relation="changed") for value in changed)
    return Impact(in_order(named), in_order(kept), is_complete and len(kept) == len(reached))


def _dependents(edges: Edges, value: Value) -> Iterator[Edge]:
    if value.what == FILE:
        for importer in edges.importers.get(value.path, ()):
            yield Edge(Value(DEFINED, importer, FILE), value, "imports", 1, False)
        return
    definition = edges.resolver.definition(value)
    if definition.kind == "test":
        return
    found = edges.into(value, by_name=edges.is_rare(definition.name))
    container = edges.container(value)
    if container and edges.view.rules(value.path).is_implicit(definition.name):
        found += edges.into(container, by_name=False)
    elif container and edges.resolver.definition(container).kind in FUNCTIONS | {"test"}:
        found.append(Edge(container, value, "contains", definition.line, False))
    yield from sorted(found, key=lambda edge: edge.is_guess)
