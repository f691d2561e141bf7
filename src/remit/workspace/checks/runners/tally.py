"""What a runner's reader finds in one run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

DETAIL_LINES = 400
_COUNT = re.compile(r"\b(\d{1,9}) ([a-z]+)")


@dataclass
class Tally:
    runner: str
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    # The runner's own totals, which are larger than the lists when it doesn't name every test.
    total_passed: int = 0
    total_failed: int = 0
    total_skipped: int = 0
    details: dict[str, str] = field(default_factory=dict)
    stopped: str = ""
    """Why the run doesn't cover the whole suite, as a clause."""
    stops_silently: bool = False
    """The runner's output looks the same when it gives up at the first failure."""
    end: int = 0
    """The index of the runner's closing line."""

    def fail(self, name: str, detail: str = "") -> None:
        self.failed.append(name)
        if detail.strip():
            self.details.setdefault(name, detail.strip("\n"))

    def count(self, ran: int, failed: int, skipped: int) -> None:
        """From a summary that has no number for the passes."""
        self.total_passed += max(0, ran - failed - skipped)
        self.total_failed += failed
        self.total_skipped += skipped

    def unfinished(self) -> None:
        self.stopped = self.stopped or f"{self.runner} ended before its summary"

    def failed_fast(self) -> None:
        self.stopped = self.stopped or f"{self.runner} stopped at a failure and left tests unrun"


def counts(summary: str) -> dict[str, int]:
    """'2 failed, 41 passed' as a mapping from word to number."""
    return {word: int(number) for number, word in _COUNT.findall(summary)}


def block(lines: Sequence[str], start: int, ends: Callable[[str], object]) -> str:
    """The lines from `start` up to the first that `ends` accepts."""
    window = (lines[index] for index in range(start, min(start + DETAIL_LINES, len(lines))))
    return "\n".join(takewhile(lambda line: not ends(line), window))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


class Outline:
    """Group titles that nest by indentation."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def enter(self, depth: int, title: str) -> None:
        self._close(depth)
        self._open.append((depth, title))

    def name(self, depth: int, title: str) -> str:
        self._close(depth)
        return " > ".join([*(group for _, group in self._open), title])

    def _close(self, depth: int) -> None:
        while self._open and self._open[-1][0] >= depth:
            self._open.pop()
