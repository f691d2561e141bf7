"""What a feature measures with: users, interleaved samples, and its section of the table."""

import argparse
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.harness.process import Took, require
from bench.harness.table import LARGE, SIZES, Cell, Figure, Row, Section
from bench.harness.user import User

Sides = dict[str, Callable[[], Any]]
# What is quick gets more samples: for each round, up to so many in so many seconds.
QUICK_SAMPLES, QUICK_SECONDS = 10, 0.2
UNITS = {"s": "s", "cpu": "s", "mb": "MB"}


class OutOfTime(BaseException):
    pass


@dataclass
class Samples:
    """What each side returned, by its name. A side that failed is absent."""

    results: dict[str, list[Any]]

    def of(self, side: str, key: str | Callable[[Any], float] = "s", unit: str = "") -> Figure | None:
        if side not in self.results:
            return None
        values = [key(each) if callable(key) else getattr(each, key) for each in self.results[side]]
        return Figure(side, unit or UNITS.get(key, ""), values)


class Bench:
    def __init__(self, name: str, options: argparse.Namespace, shared: Path) -> None:
        self.options, self.shared, self.folder = options, shared, shared / name
        self.section, self.rng = Section(name), random.Random(options.seed)
        self.folder.mkdir()

    def user(self, repo: Path | None = None) -> User:
        return User(self.options.remit, self.folder, self.shared, repo)

    def peer(self, pattern: str) -> Path:
        found = self.options.peers and next(self.options.peers.glob(pattern), None)
        require(found, "it is not installed; see --peers")
        return found

    def given(self, paths: list[Path] | None) -> dict[str, Path | None]:
        """The real input of each size, if the command line names them."""
        if paths:
            self.section.inputs = f"{paths[0].name}, and {paths[1].name}."
        return dict(zip(SIZES, paths or (None, None), strict=True))

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """If it fails, that is noted and the run goes on."""
        try:
            yield
        except (KeyboardInterrupt, OutOfTime):
            raise
        except BaseException as error:  # pytest's skip, for a missing server, is no Exception
            problem = " ".join(f"{name}: {type(error).__name__}: {error}".split())
            if problem not in self.section.problems:
                self.section.problems.append(problem)

    def sample(self, what: str, size: str, sides: Sides, *, once: bool = False) -> Samples:
        """In turn, until each has as many samples as there are rounds, or has used as many seconds.

        The first is a warm-up. On a large input it counts if it used all the time, or with `once`.
        """
        rounds, spent = self.options.rounds, Counter[str]()
        results: dict[str, list[Any]] = {name: [] for name in sides}

        def wants_more(name: str) -> bool:
            count = len(results[name]) - 1
            if count < 1:
                return count < 0 or not (once or (size == LARGE and spent[name] > rounds))
            is_quick = spent[name] < rounds * QUICK_SECONDS
            return spent[name] < rounds and count < rounds * (QUICK_SAMPLES if is_quick else 1)

        while pending := [*filter(wants_more, results)]:
            for name in pending:
                began, before = time.monotonic(), len(results[name])
                with self.part(f"{what}, {name}"):
                    results[name].append(sides[name]())
                if len(results[name]) == before:
                    del results[name]
                elif before or (time.monotonic() - began > rounds and size == LARGE):
                    spent[name] += time.monotonic() - began
        return Samples({name: each[1:] or each for name, each in results.items()})

    def put(
        self,
        measure: str,
        via: str,
        size: str,
        ours: Figure | None,
        beside: Figure | None = None,
        *,
        ratio: float | None = None,
        most: float | None = None,
        growth: float | None = None,
    ) -> None:
        """The targets are upper limits: of ours / beside, of ours, and of large / small."""
        if not ours:
            return
        rows = self.section.rows
        if not (row := next((each for each in rows if (each.measure, each.via) == (measure, via)), None)):
            rows.append(row := Row(measure, via))
        row.cells[size], row.growth_limit = Cell(ours, beside, ratio, most), growth

    def compare(
        self, measure: str, size: str, vias: Sides, beside: Sides, key: str = "s", **targets: float | None
    ) -> Samples:
        """A row for each interface, beside one peer or floor."""
        samples, [other] = self.sample(measure, size, vias | beside), beside
        for via in vias:
            self.put(measure, via, size, samples.of(via, key), samples.of(other, key), **targets)
        return samples


def holding(text: str, run: Callable[..., Took], *arguments: Any, **more: Any) -> Callable[[], Took]:
    """A side whose answer must have the text."""
    return lambda: run(*arguments, **more).holding(text)


def figure(unit: str, *values: float) -> Figure:
    return Figure("remit", unit, list(values))


def added(more: Figure | None, less: Figure | None) -> Figure | None:
    return more and less and Figure(more.name, more.unit, [each - less.median for each in more.samples])
