"""Judge one command by its kind, by what it rewrote, and by whether it could run at all."""

from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from remit.core.paths import named
from remit.jobs.verification.verdict import Argv, Check, Run
from remit.workspace import kinds
from remit.workspace.checks.judge import Judgement, counted, judge

_CRASHED = 126  # and up: a shell's status for a missing program or a signal


def judged(argv: Argv, before: Run, after: Run, changed: Collection[str]) -> Check:
    """`changed` has the paths that the job changed."""
    is_lint = after.is_lint and not before.result.runners
    judgement = _of_lint(before, after) if is_lint else judge(before.result, after.result)
    judgement = _with_rewrites(judgement, before, after, changed)
    if not after.started:
        judgement = replace(judgement, why=f"The command could not start. {after.output.splitlines()[0]}")
    lacked = {(each.kind, each.name) for each in before.obstacles}
    still_lacked = [each for each in after.obstacles if (each.kind, each.name) in lacked]
    if not (after.is_held_up and (still_lacked or judgement.verification != "failed")):
        # No change to the code brings a program that the sandbox doesn't have.
        return Check(argv, before, after, judgement, can_be_mended=before.started or after.started)
    obstacle = (still_lacked or after.obstacles)[0]
    own = tuple(name for name in judgement.new_failures if name not in after.obstructed)
    if own and after.result.pass_count:
        why = f"{counted(len(own), 'test')} failed that did not fail on the base."
        details = {name: after.result.details[name] for name in own if name in after.result.details}
        return Check(argv, before, after, replace(judgement, why=why, new_failures=own, details=details))
    what = "The check" if is_lint else "Some tests" if after.result.pass_count else "The tests"
    why = f"{what} can't run in the sandbox. {obstacle.problem} {obstacle.mend}"
    return Check(argv, before, after, replace(judgement, verification="failed", why=why), can_be_mended=False)


def _of_lint(before: Run, after: Run) -> Judgement:
    was, now, code = Counter(before.findings), Counter(after.findings), after.result.exit_code
    if code == 0:
        return Judgement("passed", "The check passed.")
    if after.breakdown and (after.breakdown, code) == (before.breakdown, before.result.exit_code):
        return Judgement("no_new_failures", "It breaks down in the same words on the base.")
    if after.was_stopped or after.result.stopped or not now or (code or 0) >= _CRASHED:
        return judge(before.result, after.result)
    new, old = tuple((now - was).elements()), tuple((now & was).elements())
    if new:
        return Judgement("failed", f"The change adds {counted(len(new), 'finding')}.", new, old)
    return Judgement("no_new_failures", "Each finding is on the base too.", (), old)


def _with_rewrites(judgement: Judgement, before: Run, after: Run, changed: Collection[str]) -> Judgement:
    """A fixer exits with 0 once it has mended its copy, but the branch holds the files as they were."""
    if after.is_lint:
        new = [
            path for path, now in after.rewrites.items() if Counter(now) - Counter(before.rewrites.get(path))
        ]
    else:  # tests may write to tracked files of their own, such as a log or a database
        new = [
            path
            for path in after.rewrites.keys() - before.rewrites
            if path in changed and kinds.is_code(path)
        ]
    if new:
        why = (
            f"The command rewrites {named(new)}, so it passes only what it has mended. Run it and keep that."
        )
        why = f"{judgement.why} {why}" if judgement.verification == "failed" else why
        return replace(judgement, verification="failed", why=why)
    if after.is_lint and after.rewrites and judgement.verification == "passed":
        old = tuple(f"{path}: rewritten" for path in after.rewrites)
        return Judgement("no_new_failures", "It rewrites the same lines on the base.", (), old)
    return judgement
