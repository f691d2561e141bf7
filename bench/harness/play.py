"""Run one agent through the scripted job once, and check that it did the work."""

import os
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from bench.harness.agents import Agent
from bench.harness.isolation import children, end_orphans
from bench.harness.model import Exchange, call_id, scripted, tool_call
from bench.harness.process import Took, require
from bench.harness.prompts import tool_results
from bench.harness.sampling import Bench
from bench.harness.user import User
from bench.inputs import shop

INTACT_RESULTS = 10


@dataclass(frozen=True)
class Run:
    took: Took
    exchanges: list[Exchange]

    @property
    def s(self) -> float:
        return self.took.s

    @property
    def start(self) -> float:
        return self.exchanges[0].received - self.took.started

    @property
    def step(self) -> float:
        return median(after.received - before.replied for before, after in pairwise(self.exchanges))


def play(bench: Bench, agent: Agent, user: User, count: int = 20, **how: Any) -> Run:
    steps, bystanders = shop.steps(count), children(os.getpid())
    commands = [step.argv for step in steps] + ([agent.closing_command] if agent.closing_command else [])
    try:
        with scripted([tool_call(agent.tool, **agent.arguments(argv)) for argv in commands]) as model:
            user.env |= agent.env | model.env
            for name, text in agent.home_files.items():
                (path := Path(user.env["HOME"], name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text.replace("$URL", model.url))
            with agent.ready(bench, user) as job:
                os.sync()  # or an agent's fsync would pay for our writes
                took = job(**how)
    finally:
        end_orphans(bystanders)
    check(agent, run := Run(took, model.exchanges), steps, user.repo)
    return run


def check(agent: Agent, run: Run, steps: list[shop.Step], repo: Path) -> None:
    require(len(run.exchanges) == len(steps) + 1, f"{len(run.exchanges)} requests for {len(steps)} steps")
    for done, exchange in enumerate(run.exchanges):
        results = tool_results(exchange.body)
        for n in range(max(0, done - INTACT_RESULTS), done):
            result = results.get(call_id(n))
            is_whole = result is not None and holds(agent.unwrap(result), steps[n].output)
            require(is_whole, f"request {done} lacks what {steps[n].argv} prints")
    for path in (step.argv[-1] for step in steps if step.argv[0] == "sed"):
        expected = shop.module(path).replace(shop.BEFORE, shop.AFTER)
        require(agent.delivered(repo, path, run.took) == expected, f"the edit to {path} did not land")


def holds(result: str, output: str) -> bool:
    """Every line must be there, in any order: `grep -r` follows the file system's."""
    return Counter(output.splitlines()) <= Counter(result.splitlines())
