"""Run real projects' test suites outside the sandbox and in a job, and compare results and times.

FOLDER holds git checkouts that are set up for development, and `suites.json`, which names for each
a source file to edit, and any arguments for `remit trust`: {"click": ["src/click/utils.py"]}.
Start it from the shell in which their tests pass, with their servers running.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec

from bench.harness.options import absolute, add_remit, positive
from bench.harness.table import grid, number
from bench.inputs.repository import git
from remit.jobs.configuration.config import load_config
from remit.jobs.request import CONFIG
from remit.jobs.verification import verdict
from remit.jobs.verification.stage import WHOLE
from remit.ledger.log import Ledger
from remit.workspace.checks import results
from remit.workspace.checks.results import SuiteResult
from tests.support.model_server import ModelServer, call, say
from tests.support.world import LAUNCHER

LIMIT = 1.1
JOBS_ON_ONE_COMMIT = 10
HEADINGS = [
    *("repository", "config lines", "commands", "tests", "verification", "results"),
    *("outside s", "inside s", "first, on the base s", "ratio", f"at most {LIMIT}"),
]


class Run(NamedTuple):
    argv: tuple[str, ...]
    result: SuiteResult
    seconds: float

    @property
    def tests(self) -> Counter[str]:
        """A command that names no tests counts by its exit status."""
        result = self.result
        counts = f"exit status {result.exit_code}: {result.summary()}"
        states = {"passed": result.passed, "failed": result.failed, "skipped": result.skipped}
        return Counter([counts, *(f"{state} {name}" for state, names in states.items() for name in names)])


class Suite:
    def __init__(self, repo: Path, entry: list[str], remit: list[str | Path], home: Path) -> None:
        self.repo, self._remit, self._home = repo, remit, home
        self._source, *self._consents = entry

    @property
    def config_lines(self) -> int:
        file = self.repo / CONFIG
        return len(file.read_text().splitlines()) if file.exists() else 0

    def job(self) -> dict:
        """A real job whose model adds a comment."""
        end = (self.repo / self._source).read_text()[-400:]
        script = [call("edit", path=self._source, old=end, new=end + self._comment()), say("Done.")]
        with ModelServer(script) as server:
            env = os.environ | server.env("local") | {"REMIT_HOME": str(self._home)}
            self._call(["trust", "--yes", *self._consents], env)
            submit = ["submit", "Add a comment", "--wait", "--json", "--attempts", "1"]
            job = json.loads(self._call(submit, env))
        if job["branch"]:
            git(self.repo, "branch", "-D", job["branch"])
        return job

    def verifications(self, job: dict, on: str) -> list[dict]:
        env = os.environ | {"REMIT_HOME": str(self._home)}
        rows = map(json.loads, self._call(["history", "--json", "--job", job["id"]], env).splitlines())
        return [row for row in rows if row["action"] == "verify" and row["arguments"]["on"] == on]

    def inside(self, job: dict, on: str) -> list[Run]:
        """The job's whole run on its base or its branch. Empty if it took the base's from the cache."""
        ledger = Ledger(self._home / "remit.db")
        with closing(ledger.database):
            events = ledger.events(job["id"], "check")
            whole = [each for each in events if (each.facts["on"], each.facts["step"]) == (on, WHOLE)]
            payload = ledger.payload(whole[0].seq) if whole and not whole[0].facts["cached"] else None
        if not payload:
            return []
        # The whole run comes before any rerun.
        rows = self.verifications(job, on)
        runs = zip(msgspec.json.decode(payload, type=list[verdict.Run]), rows, strict=False)
        return [Run(run.argv, run.result, row["duration_ms"] / 1000) for run, row in runs]

    def outside(self, commands: list[tuple[str, ...]]) -> list[Run]:
        """The same commands in the checkout, after the same edit, with all of the developer's caches."""
        # As in the project's CI, and in the sandbox. Some plugins name or skip tests by it.
        env = os.environ | {"CI": "true"} | load_config(self.repo).env
        env["PATH"] = f"{self.repo}/.venv/bin:{self.repo}/node_modules/.bin:{env['PATH']}"
        with self._editing(), tempfile.TemporaryDirectory() as scratch:
            return [self._run(argv, env, scratch) for argv in commands]

    def _run(self, argv: tuple[str, ...], env: dict[str, str], scratch: str) -> Run:
        command, began, started = results.instrument(argv, scratch), time.time(), time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command.argv, cwd=self.repo, env=env | command.env, check=False, **streams)
        seconds = time.perf_counter() - started
        files = [file for pattern in command.reports for file in self.repo.glob(pattern)]
        reports = [file.read_bytes() for file in files if file.stat().st_mtime >= began]
        output = done.stdout.decode(errors="replace")
        return Run(argv, results.parse(done.returncode, False, output, reports), seconds)

    def _comment(self) -> str:
        """New each time, so that no cache knows it, and spaced as formatters want it."""
        mark = "\n\n#" if self._source.endswith(".py") else "\n//"
        return f"{mark} Edit {time.time_ns()}\n"

    @contextmanager
    def _editing(self) -> Iterator[None]:
        file = self.repo / self._source
        original = file.read_bytes()
        try:
            file.write_bytes(original + self._comment().encode())
            yield
        finally:
            file.write_bytes(original)

    def _call(self, arguments: list[str], env: dict[str, str]) -> str:
        done = subprocess.run(
            [*self._remit, *arguments], cwd=self.repo, env=env, capture_output=True, text=True, check=False
        )
        if not done.stdout and done.returncode:
            sys.exit(f"{self.repo.name}: {done.stderr}")
        return done.stdout


def differences(outside: list[Run], inside: list[Run]) -> list[str]:
    found = []
    for theirs, ours in zip(outside, inside, strict=True):
        command = " ".join(ours.argv)
        found += [f"only outside, in {command}: {each}" for each in theirs.tests - ours.tests]
        found += [f"only inside, in {command}: {each}" for each in ours.tests - theirs.tests]
    return found


def seconds(runs: list[Run]) -> float:
    return sum(run.seconds for run in runs)


def compare(suite: Suite, rounds: int) -> tuple[list[str], bool]:
    """Its row of the table, and whether every run gave the same results."""
    name, differing, times = suite.repo.name, [], {"outside": [], "inside": [], "base": []}
    for _ in range(rounds):
        job = suite.job()
        if not (inside := suite.inside(job, "branch")):
            sys.exit(f"{name}: the job ran no tests. See {job['report']}.")
        outside = suite.outside([run.argv for run in inside])
        times["outside"].append(seconds(outside))
        times["inside"].append(seconds(inside))
        if base := suite.inside(job, "base"):
            times["base"].append(seconds(base))
        differing += differences(outside, inside)
        for theirs, ours in zip(outside, inside, strict=True):
            both = f"{theirs.seconds:.1f} s outside, {ours.seconds:.1f} s inside"
            print(f"{name}: {' '.join(ours.argv)}: {ours.result.summary()}; {both}", file=sys.stderr)
    for line in differing[:20]:
        print(f"{name}: {line}", file=sys.stderr)
    ratio = median(times["inside"]) / median(times["outside"])
    tests = sum(run.result.pass_count + run.result.fail_count + run.result.skip_count for run in inside)
    row = [name, str(suite.config_lines), str(len(inside)), str(tests), job["verification"]]
    row += [f"{len(differing)} DIFFER" if differing else "same"]
    row += [number(median(each)) if each else "cached" for each in times.values()]
    return [*row, f"{ratio:.2f}", "met" if ratio <= LIMIT else "**missed**"], not differing


def base_runs(suite: Suite) -> int:
    """How often the base's tests run for jobs that start together, in a state folder that has seen none."""
    with ThreadPoolExecutor(JOBS_ON_ONE_COMMIT) as pool:
        jobs = list(pool.map(lambda _: suite.job(), range(JOBS_ON_ONE_COMMIT)))
    if unverified := [job for job in jobs if job["verification"] not in ("passed", "no_new_failures")]:
        sys.exit(
            f"{suite.repo.name}: {len(unverified)} of the jobs failed, one with {unverified[0]['reason']}."
        )
    rows = [row for job in jobs for row in suite.verifications(job, "base")]
    return max(Counter(tuple(row["arguments"]["argv"]) for row in rows).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_remit(parser)
    parser.add_argument("--rounds", type=positive, default=1, metavar="N")
    parser.add_argument("folder", type=absolute, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--no-namespaces", action="store_true", help="use the landlock tier")
    parser.add_argument(
        "--state", type=absolute, metavar="DIR", help="keep remit's state, to spare base runs"
    )
    parser.add_argument("--ten-jobs", metavar="NAME", help="also start ten jobs at once on this one")
    args = parser.parse_args()
    entries = json.loads((args.folder / "suites.json").read_text())
    if unknown := {*(args.only or ()), args.ten_jobs} - {*entries, None}:
        parser.error(f"suites.json doesn't name {', '.join(sorted(unknown))}")
    remit = [sys.executable, LAUNCHER, "--no-namespaces", args.remit] if args.no_namespaces else [args.remit]
    count = 1
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        home = args.state or Path(scratch, "state")
        suites = [Suite(args.folder / name, entries[name], remit, home) for name in args.only or entries]
        rows, same = zip(*(compare(suite, args.rounds) for suite in suites), strict=True)
        print(grid([HEADINGS, *rows]))
        if name := args.ten_jobs:
            count = base_runs(Suite(args.folder / name, entries[name], remit, Path(scratch, "ten")))
            print(f"\n{JOBS_ON_ONE_COMMIT} jobs at once on {name}: the base's tests ran {count} time(s).")
    sys.exit(0 if all(same) and count == 1 else 1)


if __name__ == "__main__":
    main()
