"""The 20 commands in 41 files, and in 50,000."""

import os
import shutil
from functools import partial

from bench.harness.agents import REMIT, WORKER
from bench.harness.play import Run, play
from bench.harness.process import Took
from bench.harness.sampling import Bench, figure
from bench.harness.table import LARGE, SMALL
from bench.harness.user import User
from bench.inputs.repository import git
from bench.inputs.shop import large_repo, make_repo

WORKTREE = "git worktree add"


def add_worktree(user: User) -> Took:
    os.sync()
    took = user.run("git", "worktree", "add", "--quiet", "--detach", place := user.folder / "worktree")
    shutil.rmtree(place)
    git(user.repo, "worktree", "prune")
    return took


def after_a_commit(bench: Bench, user: User) -> Run:
    with (user.repo / "README.md").open("a") as readme:
        readme.write("One more line.\n")
    git(user.repo, "commit", "--quiet", "--message", "Add a line", "README.md")
    return play(bench, REMIT["CLI"], user)


def measure(bench: Bench) -> None:
    user = bench.user()
    for size in (SMALL, LARGE):
        user.repo = make_repo(bench.folder / "shop") if size == SMALL else large_repo(bench.shared)
        first = play(bench, REMIT["CLI"], user)
        sides = {via: partial(play, bench, REMIT[via], user) for via in ("CLI", WORKER)}
        runs = bench.sample("A job", size, sides | {WORKTREE: partial(add_worktree, user)})
        worktree, limit = runs.of(WORKTREE), None
        if size == LARGE:
            limit = 1 / 4
            later = bench.sample(
                "After a commit", size, {"CLI": partial(after_a_commit, bench, user)}, once=True
            )
            bench.put("The first job's start", "CLI", size, figure("s", first.start), worktree)
            bench.put("The start after a commit", "CLI", size, later.of("CLI", "start", "s"), worktree)
        for via in sides:
            start = runs.of(via, "start", "s")
            bench.put("A later job's start", via, size, start, limit and worktree, ratio=limit)
        bench.put("A step", "CLI", size, runs.of("CLI", "step", "s"), growth=2)
