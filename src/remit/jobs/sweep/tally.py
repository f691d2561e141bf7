"""What a sweep frees and what it keeps."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from remit.core.errors import RemitError, explain
from remit.core.job import Job
from remit.effects import files

DAY_SECONDS = 86400


class Item(Struct, frozen=True):
    kind: str
    name: str
    why: str
    bytes: int = 0


class Tally(Struct):
    dry_run: bool
    freed: list[Item] = []
    kept: list[Item] = []

    def remove(self, kind: str, name: str, why: str, *paths: Path) -> None:
        if present := [path for path in paths if path.exists()]:
            size = sum(map(size_of, present))
            for path in [] if self.dry_run else present:
                files.remove(path)
            self.freed.append(Item(kind, name, why, size))

    @contextmanager
    def attempt(self, kind: str, name: str) -> Iterator[None]:
        """One thing that can't be removed doesn't keep the rest."""
        try:
            yield
        except (OSError, RemitError) as error:
            self.kept.append(Item(kind, name, explain(error).message))


def size_of(path: Path) -> int:
    if not path.is_dir():
        return path.lstat().st_blocks * 512 if path.exists() else 0
    return sum(facts.st_blocks * 512 for _, facts in files.walk(path, lambda _: True))


def idle_days(job: Job) -> float:
    return (time.time() - datetime.fromisoformat(job.updated or job.created).timestamp()) / DAY_SECONDS
