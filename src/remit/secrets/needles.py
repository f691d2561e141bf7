"""Searching bytes for many things at once, with Hyperscan."""

import threading
from collections.abc import Callable, Iterable

import hyperscan

# Hyperscan limits a pattern's length, and compiles short ones sooner. The rest is compared afterwards.
_START = 32


class Search:
    """A compiled database that several threads may use at once."""

    def __init__(self, database: hyperscan.Database) -> None:
        self._database = database
        self._of_thread = threading.local()

    def finds_any(self, data: bytes) -> bool:
        try:
            self.report(data, lambda *_match: True)
        except hyperscan.ScanTerminated:
            return True
        return False

    def report(self, data: bytes, on_match: Callable[[int, int, int, int, object], bool | None]) -> None:
        if not hasattr(self._of_thread, "scratch"):
            self._of_thread.scratch = hyperscan.Scratch(self._database)
        self._database.scan(data, on_match, scratch=self._of_thread.scratch)


class Needles:
    """Fixed strings, of any length and any bytes."""

    def __init__(self, needles: Iterable[bytes]) -> None:
        self.all = frozenset(filter(None, needles))
        self._lengths: dict[bytes, set[int]] = {}
        for needle in sorted(self.all):
            self._lengths.setdefault(needle[:_START], set()).add(len(needle))
        self._starts = list(self._lengths)
        self._search = None
        if self._starts:
            database = hyperscan.Database()
            database.compile([b"\\x" + start.hex(" ").replace(" ", "\\x").encode() for start in self._starts])
            self._search = Search(database)

    def find(self, data: bytes) -> list[tuple[int, bytes]]:
        """Where each one begins, overlapping ones too."""
        found = []

        def on_match(index: int, _from: int, end: int, _flags: int, _context: object) -> None:
            start = self._starts[index]
            place = end - len(start)
            if len(start) < _START:
                found.append((place, start))
                return
            for length in self._lengths[start]:
                if len(needle := data[place : place + length]) == length and needle in self.all:
                    found.append((place, needle))

        if self._search:
            self._search.report(data, on_match)
        return found
