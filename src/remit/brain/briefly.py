"""The graph's answers in few bytes, for a model. Each comes with the files that it names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from remit.brain.graph import Contents, Graph
from remit.brain.symbols import Symbol
from remit.core.errors import Missing

Answer = tuple[str, list[str]]
_MOST_LINES, _MOST_OUTLINE_LINES, _MOST_FILES = 40, 150, 12
_LONGEST_SIGNATURE = 100
_MAP_TOKENS = 700
_IMPACT_DEPTH, _IMPACT_LIMIT = 6, 500  # tests often lie further off than the code that is shown
_DETAILS = ("variable", "field", "constant", "property")


def answer(graph: Graph, ask: str, about: str, before: Callable[[], Contents]) -> Answer:
    """`before` gives the changed files as they were."""
    if ask == "outline":
        return _outline(graph, about)
    if ask == "impact":
        return _impact(graph, about, before)
    if ask == "map":
        return _map(graph, about)
    name, note = _meant(graph, about)
    if ask == "callers":
        text, paths = _callers(graph, name)
    elif ask == "callees":
        text, paths = _listed(graph.callees(name), _definition) or ("It calls nothing in this project.", [])
    else:
        found = graph.find(name) or _with_words(graph, name)
        text, paths = _listed(found, _definition) or (f"Nothing is called {about}. Try search.", [])
    return note + text, paths


def _meant(graph: Graph, text: str) -> tuple[str, str]:
    """The name in `def pay(order)`, or in `shop.pay` where it is only imported or inherited, and a note."""
    if _places(graph, text):
        return text, ""
    name = text.strip("`").partition("(")[0].strip()
    name = re.sub(r"^(?:def|class|function|func|fun|fn) +", "", name).replace("#", ".").removeprefix(".")
    shorter = name
    while not _places(graph, shorter) and "." in shorter:
        shorter = shorter.partition(".")[2]
    if shorter == name or not _places(graph, shorter):
        return name or text, ""
    return shorter, f"[No {name} is defined as such. This is for any {shorter}.]\n"


def _with_words(graph: Graph, text: str) -> list[Symbol]:
    """For `hidden input`."""
    words = sorted(text.casefold().split(), key=len)
    found = graph.find(words[-1], _IMPACT_LIMIT) if len(words) > 1 else []
    return [each for each in found if all(word in each.qualified_name.casefold() for word in words)]


def _map(graph: Graph, words: str) -> Answer:
    text = graph.map(_MAP_TOKENS, words).rstrip("\n")
    return text, [line for line in text.split("\n") if line in graph.edges.view.paths]


def _callers(graph: Graph, name: str) -> Answer:
    found = graph.callers(name, uses=True)
    has_namesakes = len({each.other for each in found}) > 1
    listed = _listed(found, lambda each: _reference(each, with_target=has_namesakes))
    return listed or (f"No use of {name} was found. search also finds those in strings and other files.", [])


def _outline(graph: Graph, path: str) -> Answer:
    if not graph.files_under(path) and (named := _places(graph, path)):  # a class, then
        spans = [(each.path, each.line, each.end_line) for each in named]
        found = [
            each for file, first, last in spans for each in graph.outline(file) if first <= each.line <= last
        ]
    elif len(files := graph.files_under(path)) > _MOST_OUTLINE_LINES:
        return f"{path or '.'} has {len(files)} source files. Name a smaller folder, or ask for a map.", []
    else:
        found = graph.outline(path)
    hint = ""
    if is_long := len(found) > _MOST_LINES:
        found = [each for each in found if each.kind not in _DETAILS] or found
    while len(found) > _MOST_OUTLINE_LINES and len({each.depth for each in found}) > 1:
        deepest = max(each.depth for each in found)
        found = [each for each in found if each.depth < deepest]
        hint = "\n[Inner definitions are left out. outline takes a class too.]"

    def line(each: Symbol) -> str:
        is_bare = is_long and each.kind in ("method", "function")
        what = each.name if is_bare else f"{each.kind} {each.name}{_signature(each)}"
        return f"{' ' * each.depth}{_span(each)} {what}"

    text, paths = _listed(found, line, _MOST_OUTLINE_LINES) or (f"{path} defines nothing.", [])
    return text + hint, paths


def _places(graph: Graph, name: str) -> list[Symbol]:
    """Without those that are only similar."""
    last = re.split(r"[.:]", name.removesuffix("()"))[-1]
    return [each for each in graph.find(name) if each.name in (name, last)] if name else []


def _impact(graph: Graph, about: str, before: Callable[[], Contents]) -> Answer:
    if about in ("", "."):
        impact = graph.impact_since(before(), depth=_IMPACT_DEPTH, limit=_IMPACT_LIMIT)
        if not impact.changed:
            return "No code has changed yet. Give a name or a path.", []
    else:
        impact = graph.impact(_lines_meant(graph, about), depth=_IMPACT_DEPTH, limit=_IMPACT_LIMIT)
    names = [each.qualified_name + " (removed)" * (each.relation == "removed") for each in impact.changed]
    parts = [f"Changed: {_some(names)}"]
    code = sorted(
        (each for each in impact.reached if not each.is_test and each.depth <= 2),
        key=lambda e: (e.depth, e.guess),
    )
    text, paths = _listed(code, lambda each: _reference(each, with_target=True)) or ("", [])
    parts.append(f"Code within two steps:\n{text}" if text else "No other code uses it.")
    tests: dict[str, list[str]] = {}
    for each in sorted((each for each in impact.reached if each.is_test), key=lambda e: (e.depth, e.guess)):
        tests.setdefault(each.path, []).append(each.name)
    lines = [f"{path}: {_some(found, 3)}" for path, found in tests.items()][:_MOST_FILES]
    lines += [f"[{len(tests) - len(lines)} more files]"] * (len(tests) > len(lines))
    parts.append(
        "\n".join(["Tests, the nearest first:", *lines]) if tests else "No test was found to reach it."
    )
    return "\n".join(parts), [*paths, *list(tests)[:_MOST_FILES], *(each.path for each in impact.changed)]


def _lines_meant(graph: Graph, about: str) -> dict[str, list[tuple[int, int]] | None]:
    match = re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", about)
    if graph.files_under(path := match[1] if match else about):
        return {path: [(int(match[2]), int(match[3] or match[2]))] if match else None}
    if not (places := _places(graph, _meant(graph, about)[0])):
        raise Missing(f"There is no source file or definition {about}.")
    return {
        path: [(each.line, each.end_line) for each in places if each.path == path]
        for path in {each.path for each in places}
    }


def _listed(found: Sequence[Symbol], line: Callable[[Symbol], str], most: int = _MOST_LINES) -> Answer | None:
    """The first ones, by file."""
    by_file: dict[str, dict[str, None]] = {}
    for each in found[:most]:
        by_file.setdefault(each.path, {})[f" {line(each)}{' (guess)' * each.guess}"] = None
    lines = [text for path, own in by_file.items() for text in (path, *own)]
    if rest := Counter(each.path for each in found[most:]):
        places = [f"{path} ({count})" for path, count in rest.items()]
        lines.append(f"[{rest.total()} more in {_some(places)}]")
    return ("\n".join(lines), [*by_file, *list(rest)[:_MOST_FILES]]) if lines else None


def _definition(each: Symbol) -> str:
    return f"{_span(each)} {each.kind} {each.qualified_name}{_signature(each)}"


def _reference(each: Symbol, *, with_target: bool) -> str:
    where = "top level" if each.kind == "file" else each.qualified_name
    if with_target:
        return f"{each.line} {where} {each.relation} {each.other}"
    return f"{each.line} {where}" + f" {each.relation} it" * (each.relation != "calls")


def _span(each: Symbol) -> str:
    return f"{each.line}-{each.end_line}" if each.end_line > each.line else str(each.line)


def _signature(each: Symbol) -> str:
    is_long = len(each.signature) > _LONGEST_SIGNATURE
    return each.signature[:_LONGEST_SIGNATURE].rpartition(" ")[0] + " …)" if is_long else each.signature


def _some(names: Sequence[str], most: int = _MOST_FILES) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
