"""The definitions in a few files whose own text fits a task best."""

from collections.abc import Iterator, Mapping

from remit.brain.entries import read_entry
from remit.brain.facts import HOLDERS, Definition
from remit.brain.focus import fit

_MOST_DEFINITIONS, _LONGEST_NAME = 12, 80
_WEAKEST = 0.4  # of the best fit


def task_map(task: str, sources: Mapping[str, bytes]) -> dict[str, list[str]]:
    """The lines for each file, the best file first. A file that only fits as a whole gives its start."""
    found = [(path, *each) for path, source in sources.items() for each in _definitions(path, source)]
    texts = {f"{name} {number}": text for number, (_, name, _, text) in enumerate(found)}
    scores = list(fit(task, texts).values())
    weakest = _WEAKEST * max(scores, default=0)
    ranked = sorted((n for n, score in enumerate(scores) if score >= weakest), key=lambda n: -scores[n])
    chosen = ranked[:_MOST_DEFINITIONS]
    lines: dict[str, list[str]] = {found[number][0]: [] for number in chosen}
    for path, name, each, _ in (found[number] for number in sorted(chosen)):
        span = f"{each.first_line}-{each.last_line}" if each.last_line > each.first_line else each.line
        lines[path].append(f"{span} {each.kind} {name[:_LONGEST_NAME]}")
    return lines


def _definitions(path: str, source: bytes) -> Iterator[tuple[str, Definition, bytes]]:
    """With its full name and its text. A class's text ends at its first method."""
    if not (facts := read_entry(path, source).facts):
        return
    outer = (
        each
        for each in facts.definitions
        if not each.scope or (facts.scopes[each.scope].has_members and each.kind not in HOLDERS)
    )
    ordered = sorted(outer, key=lambda each: (each.start, -each.end))
    around: list[Definition] = []
    for number, each in enumerate(ordered, 1):
        around = [*(other for other in around if other.end > each.start), each]
        end = min(each.end, ordered[number].start) if number < len(ordered) else each.end
        yield ".".join(other.name for other in around), each, source[each.start : end]
