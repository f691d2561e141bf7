"""Peak memory of a whole process tree, by sampling /proc."""

import os
import time
from contextlib import suppress
from pathlib import Path

from bench.harness.isolation import children

FORKED_WITHOUT_EXEC = 0x40
SPAWN_SECONDS = 0.05


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


class Peak:
    def __init__(self) -> None:
        self.rss_mb = 0.0
        self._first_seen: dict[int, float] = {}

    def sample(self, roots: list[int]) -> None:
        rss = 0
        pending = list(roots)
        while pending:
            pid = pending.pop()
            pending += children(pid)
            with suppress(FileNotFoundError, ProcessLookupError):
                if not self._about_to_exec(pid):
                    rss += resident_mb(pid)
        self.rss_mb = max(self.rss_mb, rss)

    def _about_to_exec(self, pid: int) -> bool:
        """Between fork and exec a child shows its parent's pages, which would double the sum."""
        flags = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6])
        age = time.monotonic() - self._first_seen.setdefault(pid, time.monotonic())
        return bool(flags & FORKED_WITHOUT_EXEC) and age < SPAWN_SECONDS
