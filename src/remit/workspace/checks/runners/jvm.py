"""Gradle and Maven. Their tests' names come from JUnit XML; the console shows how the build went."""

import re
from collections.abc import Sequence
from itertools import pairwise

from remit.workspace.checks.runners.tally import Tally

GRADLE_REPORTS = "build/test-results/*/TEST-*.xml"
MAVEN_REPORTS = "target/*-reports/TEST-*.xml"

SIGN = re.compile(
    r"^(?:> Task \S*:(?:test|test\w+UnitTest|jvmTest)\b|\[INFO\] -+ (?:maven-)?surefire(?:-plugin)?:)",
    re.MULTILINE,
)
_BUILD_ERROR = re.compile(
    r"> Task \S*:(?:compile|kapt|ksp)\w* FAILED|\[ERROR\] COMPILATION ERROR"
    r"|\[ERROR\] .*The forked VM terminated|> Process 'Gradle Test Executor \d+' finished with non-zero"
)
_TEST_TASK = re.compile(r"(?:[\w:.-]*:)?(?:test|test\w+UnitTest|jvmTest)")
_MODULE_SKIPPED = re.compile(r"\[INFO\] .*\. SKIPPED$")


def gradle_arguments(given: Sequence[str]) -> list[str]:
    # A task that is up to date or cached runs no test and writes no report.
    kept = [word for word in given if word != "--fail-fast"]
    return [*kept, *(flag for flag in ("--continue", "--rerun-tasks") if flag not in given)]


def gradle_selecting(given: Sequence[str], names: Sequence[str]) -> list[str] | None:
    """--tests belongs to the task before it. `check` and `build` don't take it."""
    filters = [word for name in _classes(names) for word in ("--tests", name)]
    selected = list(given[:1]) + (filters if given and _TEST_TASK.fullmatch(given[0]) else [])
    for previous, word in pairwise(given):
        is_task = _TEST_TASK.fullmatch(word) and previous not in ("-x", "--exclude-task", "-p")
        selected += [word, *filters] if is_task else [word]
    return selected if len(selected) > len(given) else None


def maven_selecting(given: Sequence[str], names: Sequence[str]) -> list[str]:
    other_modules = ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
    return [*given, f"-Dtest={','.join(_classes(names))}", *other_modules]


def _classes(names: Sequence[str]) -> list[str]:
    """A report gives a method's display name, by which it can't be selected."""
    return list(dict.fromkeys(name.partition("::")[0] for name in names))


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("the build")
    for index, line in enumerate(lines):
        if _BUILD_ERROR.match(line):
            tally.stopped = tally.stopped or f"the build broke ({line.strip('> ')[:100]})"
        elif _MODULE_SKIPPED.match(line):
            tally.failed_fast()
        elif line.startswith(("BUILD ", "[INFO] BUILD ", "[ERROR] ")):
            tally.end = index
    return tally
