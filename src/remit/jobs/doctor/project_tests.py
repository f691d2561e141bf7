"""Whether the workspace's tests start in the sandbox: what its last job found, or a trial."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from remit.core.errors import RemitError, explain
from remit.core.terminal import one_line
from remit.gate import trust
from remit.jobs.doctor.rows import Row
from remit.jobs.verification.stage import WHOLE
from remit.jobs.verification.verdict import Run
from remit.ledger.jobs import recent_jobs
from remit.ledger.log import Ledger
from remit.workspace.repository import Repository

_QUICK_SECONDS = 5
_PATIENCE_SECONDS = 30  # for each command
_JOBS_LOOKED_AT = 20
_WAITS = "It may be slow, or wait for a server. A job's report tells which."
_TRY = "`remit doctor --tests` tries them now."


def examine_tests(folder: Path, wanted: bool | None, announce: Callable[[str], None]) -> list[Row]:
    """With `wanted` None, a trial is made only if the last job's tests were held up, and quickly so."""
    try:
        root = Repository(folder).root
    except RemitError as refusal:
        return [Row("tests", "failed", refusal.message, refusal.hint)] if wanted else []
    try:
        ledger = Ledger()
        with closing(ledger.database):
            return _examine(ledger, root, wanted, announce)
    except Exception as caught:
        error = explain(caught)
        return [Row("tests", "failed", error.message, error.hint)]


def _examine(ledger: Ledger, root: Path, wanted: bool | None, announce: Callable[[str], None]) -> list[Row]:
    is_trusted = trust.WORKSPACE in ledger.grants(str(root))
    if wanted and not is_trusted:
        return [Row("tests", "not tried", f"{root} is not trusted.", "Run `remit trust` there.")]
    job, runs = _last_runs(ledger, root)
    held_up = [run for run in runs if run.is_held_up]
    is_quick = bool(held_up) and _seconds_of_tests(ledger, job) < _QUICK_SECONDS
    if wanted or (wanted is None and is_quick and is_trusted):
        from remit.jobs.doctor.trial import try_tests

        seconds = _PATIENCE_SECONDS if wanted else _QUICK_SECONDS
        announce(
            f"Starting the tests of {root} in the sandbox, for up to {seconds} s each. "
            "This runs its build logic."
        )
        return _rows_of_trial(try_tests(ledger, root, seconds), seconds)
    if not runs:
        return [Row("tests", "ok", f"No job has run them here. {_TRY}")] if is_trusted else []
    rows = _obstacles(runs, f"In job {job}: ", is_current=False)
    summary = "; ".join(run.summary() for run in runs)
    is_sound = not held_up and all(map(_has_started, runs))
    return [*rows, Row("tests", "ok" if is_sound else "warning", f"In job {job}: {summary}. {_TRY}")]


def _last_runs(ledger: Ledger, root: Path) -> tuple[str, list[Run]]:
    """The newest whole run, on the base if there is one: a job's own change may have broken the other."""
    for job in recent_jobs(ledger, str(root), _JOBS_LOOKED_AT):
        whole = [each for each in ledger.events(job.id, "check") if each.facts.get("step", WHOLE) == WHOLE]
        on_base = [each for each in whole if each.facts["on"] == "base"]
        if whole and (payload := ledger.payload((on_base or whole)[-1].seq)):
            return job.id, msgspec.json.decode(payload, type=list[Run])
    return "", []


def _seconds_of_tests(ledger: Ledger, job: str) -> float:
    """Of one run of each command."""
    commands = {
        each.seq: str(each.facts["arguments"]["argv"])
        for each in ledger.events(job, "action")
        if each.facts.get("action") == "verify"
    }
    outcomes = (each for each in ledger.events(job, "outcome") if each.ref in commands)
    durations = {commands[each.ref or 0]: float(each.facts["duration_ms"]) for each in outcomes}
    return sum(durations.values()) / 1000 if durations else float("inf")


def _rows_of_trial(runs: Sequence[Run], seconds: int) -> list[Row]:
    if not runs:
        return [
            Row("tests", "warning", "remit finds no test command.", "Name one as `verify` in the config.")
        ]
    rows = _obstacles(runs, "", is_current=True)
    for run in runs:
        command = f"`{' '.join(run.argv)}`"
        if run.is_held_up:
            rows.append(Row("tests", "failed", f"{command} is held up: {run.summary()}."))
        elif run.result.timed_out:
            # A driver that retries looks like a slow suite until its runner prints the errors.
            passes = run.result.pass_count
            detail = f"{command} was still running after {seconds} s, with {passes or 'none'} known to pass."
            rows.append(Row("tests", "ok" if passes else "warning", detail, "" if passes else _WAITS))
        elif _has_started(run):
            rows.append(Row("tests", "ok", f"{command}: {run.summary()}."))
        else:
            last_line = next(filter(str.strip, reversed(run.output.split("\n"))), "nothing")
            detail = f"{command}: {run.summary()}. It last printed: {one_line(last_line, 200)}"
            rows.append(Row("tests", "failed", detail, "See whether it works in a fresh clone."))
    return rows


def _has_started(run: Run) -> bool:
    return bool(run.result.pass_count or run.result.exit_code == 0 or run.findings)


def _obstacles(runs: Sequence[Run], prefix: str, *, is_current: bool) -> list[Row]:
    """One that an earlier job met may be mended by now, and one that stops a stray test keeps no job back."""
    blocking = {each for run in runs if run.is_held_up and is_current for each in run.obstacles}
    return [
        Row(each.kind, "failed" if each in blocking else "warning", prefix + each.problem, each.mend)
        for each in dict.fromkeys(each for run in runs for each in run.obstacles)
    ]
