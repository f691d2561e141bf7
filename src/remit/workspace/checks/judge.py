"""Compare a command's run on the branch with its run on the base, and tell the model what went wrong."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import msgspec

from remit.workspace.checks.output import clean_lines, shorten, stable
from remit.workspace.checks.results import SuiteResult

FEEDBACK_BYTES = 6000
_LISTED = 15
_DETAILED = 4
_SCRIPT = re.compile(r"\S*\.[cm]?[jt]s|[/*].*\.[cm]?[jt]s")
_PASSING_LINE = re.compile(r"\s*(?:PASSED |=== RUN |--- PASS|[✓✔] |ok \d)|.* \.\.\. ok$")


class Judgement(msgspec.Struct, frozen=True):
    verification: Literal["passed", "no_new_failures", "failed"]
    why: str
    new_failures: tuple[str, ...] = ()
    old_failures: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    vanished: tuple[str, ...] = ()
    """Tests that ran on the base and are now gone or skipped. One that only moved is not among them."""
    details: dict[str, str] = {}
    """What the first new failures printed."""


def judge(before: SuiteResult, after: SuiteResult) -> Judgement:
    # Names are counted, since two tests may share one.
    failed_before, failed_now = Counter(before.failed), Counter(after.failed)
    new = tuple((failed_now - failed_before).elements())
    old = tuple((failed_now & failed_before).elements())
    fault = _fault(before, after, new)
    is_whole = bool(after.runners and after.pass_count) and not (after.timed_out or after.stopped)
    recovered = failed_before - failed_now
    if after.unnamed_passed and is_whole and not after.unnamed_failed:
        recovered -= Counter(after.skipped)
    else:
        recovered &= Counter(after.passed)
    if fault:
        why = fault
    elif old:
        passed = counted(after.pass_count, "test")
        why = f"{passed} passed, and the {len(old)} that failed also failed on the base."
    else:
        why = f"{counted(after.pass_count, 'test')} passed." if after.runners else "The command succeeded."
    return Judgement(
        verification="failed" if fault else "no_new_failures" if old else "passed",
        why=why,
        new_failures=new,
        old_failures=old,
        fixed=tuple(recovered.elements()),
        vanished=_vanished(before, after) if is_whole else (),
        details={name: after.details[name] for name in new[:_LISTED] if after.details.get(name)},
    )


def _fault(before: SuiteResult, after: SuiteResult, new_failures: Sequence[str]) -> str:
    """Why the run is a failure, or '' if it is none."""
    status = "was killed" if after.exit_code is None else f"exited with status {after.exit_code}"
    if after.timed_out:
        return "The command timed out."
    if new_failures:
        return f"{counted(len(new_failures), 'test')} failed that did not fail on the base."
    if after.stopped:
        return f"The run is incomplete: {after.stopped}."
    if not after.runners and after.exit_code != 0:
        return f"The command {status}{', as on the base' if _same_plain_failure(before, after) else ''}."
    if before.runners and (not after.runners or (_only_scripts(after) and _names_tests(before))):
        return "The command reported no tests, though it did on the base."
    if after.runners and not after.pass_count:
        return f"No test passed ({after.summary()})."
    if after.unnamed_failed:
        return f"{counted(after.unnamed_failed, 'test')} failed without a name to compare with the base."
    if after.exit_code == 0:
        return ""
    if not after.failed:
        return f"The command {status}, though no test failed."
    if _crashed(after):
        return f"The command {status}, which failing tests don't explain."
    known = set(map(_gist, before.complaints))
    if complaint := next((line for line in after.complaints if _gist(line) not in known), ""):
        return f"Besides the old failures, the command reports: {complaint[:200]}"
    if after.stops_silently and _reported(after) < _reported(before):
        return f"The command {status} after fewer tests than on the base, so it may have stopped early."
    return ""


def _same_plain_failure(before: SuiteResult, after: SuiteResult) -> bool:
    return not before.runners and before.exit_code == after.exit_code


def _only_scripts(result: SuiteResult) -> bool:
    """node:test reports a file that exits before its tests as one passing test, named after the file."""
    return bool(result.passed) and all(map(_SCRIPT.fullmatch, result.passed))


def _names_tests(result: SuiteResult) -> bool:
    return not all(map(_SCRIPT.fullmatch, (*result.passed, *result.failed)))


def _crashed(result: SuiteResult) -> bool:
    # From 126 up, shells report a missing program or a signal. Mocha exits with its number of failures.
    code = result.exit_code
    return code is None or code < 0 or (code >= 126 and code != min(result.fail_count, 255))


def _gist(complaint: str) -> str:
    return re.sub(r"\d[\d.]*", "0", stable(complaint))


def _reported(result: SuiteResult) -> int:
    return result.pass_count + result.fail_count + result.skip_count


def _vanished(before: SuiteResult, after: SuiteResult) -> tuple[str, ...]:
    ran_before, ran_now = Counter(before.passed + before.failed), Counter(after.passed + after.failed)
    gone = ran_before - ran_now
    if after.unnamed_passed:
        gone &= Counter(after.skipped)
    # A file that failed to load, or a failing subtest, leaves the list by being mended.
    gone -= Counter(name for name in before.failed if _is_not_a_test(name, ran_now))
    arrived = Counter(map(last_part, (ran_now - ran_before).elements()))
    skipped = set(after.skipped)
    names = []
    for name in gone.elements():
        if name not in skipped and arrived[last_part(name)] > 0:
            arrived[last_part(name)] -= 1
        else:
            names.append(name)
    if before.unnamed_passed or after.unnamed_passed:
        lost = before.pass_count + before.fail_count - after.pass_count - after.fail_count
        if lost > len(names):
            names.append(f"{counted(lost - len(names), 'test')} that the runner doesn't name")
    return tuple(names)


def _is_not_a_test(name: str, ran_now: Counter[str]) -> bool:
    parent = re.split(r" [\[(]", name, maxsplit=1)[0]
    return (parent != name and parent in ran_now) or stands_for_many(name)


def stands_for_many(name: str) -> bool:
    """Whether a failure is that of a whole file or a fixture, whose tests then didn't run."""
    is_fixture = re.search(r'_FailedTest\.|\.(?:setUp|tearDown)(?:Class|Module)$|" hook\b| > loading ', name)
    is_file = re.fullmatch(r"[^:>]*/[^:>]*|[^:> ]*\.(?:py|[cm]?[jt]sx?)", name)
    return bool(is_fixture or is_file)


def last_part(name: str) -> str:
    """A test's own name, without its file, group or parameters."""
    bare = name.partition("[")[0] if name.endswith("]") else name
    return re.split(r"::| > " if re.search(r"::| ", bare) else r"\.", bare)[-1]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def feedback(argv: Sequence[str], judgement: Judgement, output: str, noun: str = "failures") -> str:
    """What the model is told after a failed verification."""
    parts = [f"Verification failed: `{shorten(shlex.join(argv), 300)}`", shorten(judgement.why, 400)]
    if judgement.new_failures:
        parts.append(_listing(f"New {noun}:", judgement.new_failures, _LISTED, 1300))
    closing = ["Fix the cause. Don't delete, skip or loosen tests to get a pass."]
    if judgement.old_failures:
        closing.insert(0, _listing("These failed before your change too:", judgement.old_failures, 5, 500))
    room = FEEDBACK_BYTES - sum(len(part.encode()) + 2 for part in parts + closing)
    # One cause often fails many tests in the same words.
    distinct = list({body: name for name, body in reversed(judgement.details.items())}.items())[::-1]
    shown = distinct[:_DETAILED]
    if shown:
        parts += [shorten(f"--- {name[:120]}\n{body}", room // len(shown) - 2) for body, name in shown]
    else:
        lines = [line for line in clean_lines(output) if not _PASSING_LINE.match(line)]
        parts.append(shorten("Output:\n" + ("\n".join(lines).strip() or "(none)"), room - 2))
    return "\n\n".join(parts + closing)


def _listing(title: str, names: Sequence[str], most: int, limit: int) -> str:
    lines = [title, *(f"- {name[:200]}" for name in names[:most])]
    if len(names) > most:
        lines.append(f"- and {len(names) - most} more")
    return shorten("\n".join(lines), limit)
