"""Tell a new failure that the change caused from a flaky one, and run the known failures first."""

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from remit.jobs.verification.stage import Stage
from remit.jobs.verification.verdict import Argv, Check, Run
from remit.workspace.checks.judge import Judgement, counted
from remit.workspace.checks.selection import MOST_SELECTED

RERUNS = 2
Earlier = Sequence[tuple[Argv, Run]]


class Alone(NamedTuple):
    """How a check's new failures fared without the other tests."""

    reproduced: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()  # these did not fail each time
    passed: tuple[str, ...] = ()


def suspects(check: Check) -> tuple[str, ...]:
    """What could be flaky: the new failures, or a command of no known runner that succeeded on the base."""
    before, after = check.before.result, check.after.result
    if not check.has_failed or not check.can_be_mended or check.after.is_lint or check.after.was_stopped:
        return ()
    is_plain = check.after.started and not before.runners and not after.runners
    if is_plain and before.exit_code == 0 and after.exit_code != 0:
        return (shlex.join(check.argv),)
    return tuple(dict.fromkeys(check.judgement.new_failures))


def run_alone(stage: Stage, check: Check, earlier: Earlier) -> Alone:
    """This is quick, but can only confirm a failure: a test that passes alone may still fail in the suite."""
    failing = names = suspects(check)[:MOST_SELECTED]
    runners = check.after.result.runners
    if not runners or not (command := stage.select(check.argv, runners, names)):
        return Alone()
    passed: set[str] = set()
    for number in range(1, RERUNS + 1):
        [run] = stage.run(f"new failures alone, {number} of {RERUNS}", [command], earlier)
        failing = tuple(name for name in failing if name in run.result.failed)
        has_unnamed_passes = run.result.unnamed_passed and not run.result.stopped
        passed.update(set(names) - set(run.result.failed) if has_unnamed_passes else run.result.passed)
        if not failing:
            break
    alike = run.failed_like(check.after)
    return Alone(
        tuple(name for name in failing if name in alike),
        tuple(name for name in names if name not in failing),
        tuple(name for name in names if name in passed),
    )


def settled(check: Check, alone: Alone, run_whole: Callable[[str], Check]) -> Check:
    """A failure is flaky only if the whole suite, in a pristine tree, has passed it: that is what CI runs."""
    seen = steady = set(suspects(check))
    if not seen or (alone.reproduced and not alone.unseen):
        return replace(check, reproduced=alone.reproduced)
    for number in range(1, RERUNS + 1):
        again = run_whole(f"rerun {number} of {RERUNS}")
        result, failing = again.after.result, set(suspects(again))
        if again.after.was_stopped or result.stopped or result.unnamed_failed:
            continue
        if again.has_failed and not failing and not result.pass_count:
            continue
        check, seen, steady = again, seen | failing, steady & failing
        if not failing or (steady and steady <= set(alone.reproduced)):
            break
    failing = steady or set(suspects(check))
    flaky = tuple(sorted(seen - failing - set(check.after.result.skipped)))
    in_order = tuple(name for name in alone.passed if name in steady)
    judgement = check.judgement
    if failing and not steady:
        judgement = replace(judgement, why="Each whole run had a new failure, though not in the same test.")
    elif failing and judgement.new_failures:
        judgement = _narrowed(check, [name for name in judgement.new_failures if name in steady], in_order)
    reproduced = tuple(name for name in alone.reproduced if name in steady)
    return replace(check, judgement=judgement, reproduced=reproduced, order_dependent=in_order, flaky=flaky)


def _narrowed(check: Check, names: list[str], in_order: Sequence[str]) -> Judgement:
    why = f"{counted(len(names), 'test')} failed that did not fail on the base."
    if in_order:
        why += (
            f" {in_order[0][:120]} fails in every whole run but passed when run again alone,"
            " so it depends on the other tests or on what an earlier run left behind."
        )
    return replace(check.judgement, why=why, new_failures=tuple(names), details=_details(check.after, names))


def still_failing(stage: Stage, check: Check, earlier: Earlier) -> Check | None:
    """Of the tests that failed in the last attempt. None if it takes a whole run to tell."""
    if not (command := stage.select(check.argv, check.after.result.runners, check.reproduced)):
        return None
    [run] = stage.run("the failing tests first", [command], earlier)
    if not (names := [name for name in check.reproduced if name in run.result.failed]):
        return None
    why = f"{counted(len(names), 'test')} failed again. The whole suite runs once these pass."
    judgement = Judgement("failed", why, tuple(names), details=_details(run, names))
    return Check(check.argv, check.before, run, judgement, is_whole=False, reproduced=check.reproduced)


def _details(run: Run, names: Sequence[str]) -> dict[str, str]:
    return {name: body for name in names if (body := run.result.details.get(name))}
