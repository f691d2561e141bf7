"""The few files that a task is about. No graph is needed, so a cold cache gives what a warm one does."""

import math
import re
from collections.abc import Callable, Sequence

from remit.brain.languages.table import ENDINGS, as_utf8, is_test, language_of
from remit.brain.words import keywords

MOST_TASK_CHARS = 4000
_MOST_WORDS, _MOST_NAMES = 16, 8
_MOST_LISTED, _MOST_READ, _MOST_READ_BYTES = 10_000, 2000, 12 << 20
_MOST_CHOSEN, _MOST_CHOSEN_BYTES = 5, 300 << 10
_COMMON, _FEW = 0.5, 4  # a word in more than this share of the files, and in more than a few, says nothing
_NAME = r"`(\w{3,})|\b(\w*[^\W_]_\w+|\w*[a-z][A-Z]\w*|\w{3,}(?=\()|(?<=\w\.)\w{4,}|[A-Z]\w{2,}(?=\.\w))"
_DEFINERS = rb"(?:def|class|function|func|fun|fn|interface|struct|enum|trait|type|const|val|void) +$"


def is_code(path: str) -> bool:
    return path.endswith(ENDINGS) and bool((language := language_of(path)) and language.grammar)


def files_for(task: str, paths: Sequence[str], read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """With their contents, the best first. `paths` are sorted. Empty if nothing sets any file apart."""
    task = task[:MOST_TASK_CHARS]
    mentioned = {each.rstrip(".").removeprefix("./") for each in re.findall(r"[\w./-]+", task)}

    def is_named(path: str) -> bool:
        return path in mentioned or path.rpartition("/")[2] in mentioned

    sources, room = {}, _MOST_READ_BYTES
    for path in _candidates(paths, _words(task), is_named):
        if room > 0 and (source := as_utf8(read(path) or b"")) and b"\0" not in source:
            sources[path], room = source, room - len(source)
    scores = fit(task, sources)
    ranked = sorted(sources, key=lambda path: (not is_named(path), -scores[path], path))
    chosen: dict[str, bytes] = {}
    room, best = _MOST_CHOSEN_BYTES, max(scores.values(), default=0)
    for path in ranked[:_MOST_CHOSEN]:
        if (is_named(path) or scores[path] > best / 2) and (len(sources[path]) <= room or not chosen):
            chosen[path], room = sources[path], room - len(sources[path])
    return chosen


def _candidates(paths: Sequence[str], words: list[str], is_named: Callable[[str], bool]) -> list[str]:
    """All code but the tests or, where that is too much to read, the files whose paths fit best."""
    if len(paths) > _MOST_LISTED:
        listing = "\0".join(paths).lower()
        words = [word for word in words if 0 < listing.count(word) <= _MOST_READ]
        fits = re.compile("|".join(map(re.escape, words))).search
        paths = [path for path in paths if fits(path.lower())] if words else []
    found = [path for path in paths if is_code(path) and (is_named(path) or not is_test(path))]
    found.sort(key=lambda path: (not is_named(path), -sum(map(path.lower().__contains__, words))))
    return found[:_MOST_READ]


def _words(task: str) -> list[str]:
    return sorted(keywords(task), key=len, reverse=True)[:_MOST_WORDS]


def fit(task: str, sources: dict[str, bytes]) -> dict[str, float]:
    """BM25, with more for a word in the path or title, and most for defining what the task names."""
    names = list(dict.fromkeys(a or b for a, b in re.findall(_NAME, task)))[:_MOST_NAMES]
    scores = dict.fromkeys(sources, 0.0)
    lowered = {path: source.lower() for path, source in sources.items()}
    usual_size = sum(map(len, sources.values())) / max(len(sources), 1)

    def add(strengths: dict[str, float], weight: float) -> None:
        if len(strengths) <= max(_FEW, _COMMON * len(sources)):
            for path, strength in strengths.items():
                scores[path] += weight * strength * math.log(1 + len(sources) / len(strengths))

    def frequencies(text: str, contents: dict[str, bytes]) -> dict[str, float]:
        wanted = text.encode()
        counts = {path: count for path, each in contents.items() if (count := each.count(wanted))}
        return {path: n / (n + 0.6 + 0.6 * len(contents[path]) / usual_size) for path, n in counts.items()}

    for word in _words(task):
        add(frequencies(word, lowered), 1)
        add({path: 1 for path in sources if word in path.lower()}, 0.6)
    for name in names:
        add(users := frequencies(name, sources), 1)
        add({path: 1 for path in users if _defines(sources[path], name.encode())}, 2)
    return scores


def _defines(source: bytes, name: bytes) -> bool:
    starts = (match.start() for match in re.finditer(re.escape(name) + rb"\b", source))
    return any(re.search(_DEFINERS, source[max(start - 12, 0) : start]) for start in starts)
