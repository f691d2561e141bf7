"""Vitest. It always names failures, and names passes with the verbose reporter."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Tally, block, counts
from remit.workspace.checks.runners.titles import files_and_titles, title_pattern

SIGN = re.compile(r"^ RUN  v\d+\.\d", re.MULTILINE)
_TEST = re.compile(
    r" ([✓↓□]) (\S.*? > .*?)(?: \d[\d.]*m?s)?(?: \((?:retry|repeat) x\d+\))?(?: \d+ MB heap used)?$"
)
_FAILURE = re.compile(r" FAIL  (\S.*?)(?: \[ .* \])?$")
_TOTALS = re.compile(r" +(Test Files|Tests) {2}(.*?)(?: \((\d{1,9})\))?$")


def arguments(given: Sequence[str]) -> list[str]:
    return list(given) if "--reporter=verbose" in given else [*given, "--reporter=verbose"]


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str]:
    files, titles = files_and_titles(names)
    return [*given, f"--testNamePattern={title_pattern(titles)}", *files]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("vitest")
    running = False
    seen: set[str] = set()
    for index, line in enumerate(lines):
        if SIGN.match(line):
            if running:
                tally.unfinished()
            running, seen = True, set()
        elif test := _TEST.match(line):
            (tally.passed if test[1] == "✓" else tally.skipped).append(test[2])
        elif failure := _FAILURE.match(line):
            # A test with several errors is listed once for each.
            if failure[1] not in seen:
                seen.add(failure[1])
                tally.fail(failure[1], block(lines, index + 1, lambda text: text.startswith("⎯")))
        elif totals := _TOTALS.match(line):
            found = counts(totals[2])
            if totals[3] and sum(found.values()) < int(totals[3]):
                tally.failed_fast()
            if totals[1] == "Tests":
                tally.total_passed += found.get("passed", 0)
                tally.total_failed += found.get("failed", 0)
                tally.total_skipped += found.get("skipped", 0) + found.get("todo", 0)
                running, tally.end = False, index
        elif line.startswith("No test files found"):
            running = False
        elif re.match(r" +Errors {2}\d+ error", line):
            tally.stopped = "vitest caught errors outside any test"
    if running:
        tally.unfinished()
    return tally
