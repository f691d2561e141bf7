"""20 scripted commands in 41 files, and 200."""

import tempfile
from functools import partial
from pathlib import Path

from bench.harness.agents import FLOOR, LOOP, PEERS, REMIT, WORKER
from bench.harness.memory import Peak
from bench.harness.play import Run, play
from bench.harness.prompts import CACHE_PRICES, input_cost
from bench.harness.sampling import Bench, Samples
from bench.harness.table import LARGE, SMALL, Figure
from bench.inputs.shop import make_repo

STEPS = {SMALL: 20, LARGE: 200}
PRICED_STEPS = 100


def best_peer(samples: Samples, *measure: object) -> Figure | None:
    figures = filter(None, (samples.of(name, *measure) for name in PEERS))
    return min(figures, key=lambda each: each.median, default=None)


def measure(bench: Bench) -> None:
    field = REMIT | PEERS | FLOOR
    users = {name: bench.user() for name in field}

    def fresh(name: str, steps: int, **how: object) -> Run:
        users[name].repo = make_repo(Path(tempfile.mkdtemp(dir=bench.folder), "shop"))
        return play(bench, field[name], users[name], steps, **how)

    def weighed(name: str) -> Peak:
        fresh(name, STEPS[SMALL], peak=(peak := Peak()))
        return peak

    for size, steps in STEPS.items():
        sides = {name: partial(fresh, name, steps) for name in field}
        runs = bench.sample("A job", size, sides, once=size == LARGE)
        for via in REMIT:
            limit = {"CLI": 3 / 4, WORKER: 1 / 2}.get(via) if size == SMALL else None
            bench.put("The whole job", via, size, runs.of(via), best_peer(runs), ratio=limit)
        step = runs.of("CLI", "step", "s")
        bench.put("A step", "CLI", size, step, best_peer(runs, "step", "s"), ratio=1 / 2)
        bench.put("A step, beside no agent", "CLI", size, step, runs.of(LOOP, "step", "s"))
    priced = {name: runs.results[name][0].exchanges for name in ("CLI", *PEERS) if name in runs.results}
    costs = Samples(
        {name: [input_cost([each.body for each in priced[name][: PRICED_STEPS + 1]])] for name in priced}
    )
    for prices in CACHE_PRICES:
        cost = (lambda each, prices=prices: each[prices] / 1000), "k tokens"
        name = f"Input of {PRICED_STEPS} steps at {prices}'s cache prices"
        bench.put(name, "CLI", LARGE, costs.of("CLI", *cost), best_peer(costs, *cost), ratio=2 / 3)
    peaks = bench.sample("Memory", SMALL, {name: partial(weighed, name) for name in priced}, once=True)
    memory = "rss_mb", "MB"
    bench.put("Peak memory", "CLI", SMALL, peaks.of("CLI", *memory), best_peer(peaks, *memory), ratio=1)
