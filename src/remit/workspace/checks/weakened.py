"""Say where a change makes the tests prove less."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence

import msgspec

from remit.core import saved
from remit.workspace.checks.narrowed import Texts, narrowed
from remit.workspace.checks.testcode import Case, assertions, cases, code_lines, focus_marks, is_test_path

__all__ = ["FileChange", "is_test_path", "weakened"]

MOST_SENTENCES = 20
_SIMILAR = 0.6
_MOST_COMPARISONS = 250_000


class FileChange(msgspec.Struct, frozen=True):
    path: str
    old: bytes | None
    new: bytes | None


def weakened(
    changes: Sequence[FileChange], vanished: Sequence[str], commands: Sequence[Sequence[str]] = ()
) -> list[str]:
    """Sentences for the `tests_weakened` warning. `commands` lets it watch the scripts that they name."""
    texts = {change.path: (_text(change.old), _text(change.new)) for change in changes}
    old = [case for path, (text, _) in texts.items() for case in cases(path, text)]
    new = [case for path, (_, text) in texts.items() for case in cases(path, text)]
    pairs, deleted = _match(old, new)
    marked = [now for was, now in pairs if now.marks > was.marks]
    # Assertions that stand elsewhere now, in a helper or in a test that was split off, are not lost.
    lost = set(_all_assertions(old) - _all_assertions(new))
    extracted = _in_helpers(((path, text) for path, (_, text) in texts.items()), new)
    lost -= extracted
    thinned = [now for was, now in pairs if _lost_assertions(was, now, lost)]
    accounted = [*deleted, *marked, *(was for was, now in pairs if was.name != now.name)]
    sentences = [
        *_by_file(deleted, "Deleted from"),
        *_by_file(marked, "Skipped or marked as failing in"),
        *_focused(texts),
        *_by_file(thinned, "Assertions removed in"),
        *narrowed(texts, commands),
    ]
    if unexplained := _not_among(vanished, {case.name for case in accounted}):
        sentences.insert(0, f"Ran on the base, but no longer: {_some(unexplained)}.")
    if len(sentences) > MOST_SENTENCES:
        sentences[MOST_SENTENCES:] = [f"And {len(sentences) - MOST_SENTENCES} more."]
    return sentences


def _text(content: bytes | None) -> str:
    return saved.loose_text(content or b"")


def _match(old: list[Case], new: list[Case]) -> tuple[list[tuple[Case, Case]], list[Case]]:
    """Pair each old test with what it became, surest evidence first. The rest were deleted."""
    keys: tuple[Callable[[Case], Hashable], ...] = (
        lambda case: (case.path, case.name, case.body),
        lambda case: (case.name, case.body),
        lambda case: (case.path, case.name),
        lambda case: case.body,
        lambda case: case.name,
    )
    pairs = []
    for key in keys:
        waiting: defaultdict[Hashable, deque[Case]] = defaultdict(deque)
        for case in new:
            waiting[key(case)].append(case)
        unmatched = []
        for case in old:
            if candidates := waiting.get(key(case)):
                pairs.append((case, candidates.popleft()))
            else:
                unmatched.append(case)
        old, new = unmatched, [case for candidates in waiting.values() for case in candidates]
    if len(old) * len(new) > _MOST_COMPARISONS:
        return pairs, old
    deleted = []
    free = {index: _words(case) for index, case in enumerate(new)}
    for case in old:
        words = _words(case)
        scores = ((len(words & other) / (len(words | other) or 1), index) for index, other in free.items())
        score, index = max(scores, default=(0.0, 0))
        if score >= _SIMILAR:
            pairs.append((case, new[index]))
            del free[index]
        else:
            deleted.append(case)
    return pairs, deleted


def _words(case: Case) -> set[str]:
    """Without the words that every test has, two short tests would look alike."""
    common = {
        "def",
        "self",
        "assert",
        "it",
        "test",
        "expect",
        "func",
        "t",
        "testing",
        "T",
        "fn",
        "void",
        "Test",
    }
    return set(re.findall(r"\w+", " ".join(case.body))) - common


def _all_assertions(tests: Sequence[Case]) -> Counter[str]:
    return Counter(line for case in tests for line in case.assertions)


def _in_helpers(texts: Iterable[tuple[str, str]], tests: Sequence[Case]) -> set[str]:
    """The assertions of test files that stand outside every test."""
    lines = [line for path, text in texts if is_test_path(path) for _, line in code_lines(text)]
    return set(Counter(assertions(lines)) - _all_assertions(tests))


def _lost_assertions(was: Case, now: Case, lost: set[str]) -> bool:
    missing = Counter(was.assertions) - Counter(now.assertions)
    moved = sum(count for line, count in missing.items() if line not in lost)
    return len(now.assertions) + moved < len(was.assertions)


def _focused(texts: Texts) -> list[str]:
    gained = {
        path: focus_marks(new) - focus_marks(old) for path, (old, new) in texts.items() if is_test_path(path)
    }
    if sum(gained.values()) <= 0:
        return []
    return [
        f"{path} now runs only the tests that it singles out." for path, count in gained.items() if count > 0
    ]


def _not_among(reported: Sequence[str], names: set[str]) -> list[str]:
    """A runner reports a test with its file, group and parameters around the name that the source gives."""

    def parts(name: str) -> set[str]:
        return {
            *name.split(" > "),
            *re.split(r"::|[./\[(]", name),
            name.rpartition("::")[2].removesuffix("()"),
        }

    return [name for name in reported if names.isdisjoint(parts(name))]


def _by_file(tests: Sequence[Case], what: str) -> list[str]:
    names = defaultdict(list)
    for case in tests:
        names[case.path].append(case.name)
    return [f"{what} {path}: {_some(found)}." for path, found in names.items()]


def _some(names: Sequence[str]) -> str:
    shown = ", ".join(name[:120] for name in names[:3])
    return f"{shown} and {len(names) - 3} more" if len(names) > 3 else shown
