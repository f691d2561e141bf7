"""CTest, which names every test."""

import re
from collections.abc import Sequence
from itertools import filterfalse

from remit.workspace.checks.runners.tally import Tally, block

SIGN = re.compile(r"^Test project /", re.MULTILINE)
_RESULT = re.compile(r" *\d+/\d+ Test +#\d+: (.+?) \.*(?: +|\*\*\*)(Passed|(?<=\*)\w.*?) +[\d.]+ sec$")
_START = re.compile(r" +Start +\d+: ")
_PASSING_CASE = re.compile(r":PASS$|^\[ +(?:RUN|OK) +\]")  # of Unity and GoogleTest, inside one test
_SUMMARY = re.compile(r"\d+% tests passed|No tests were found")


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("ctest")
    for index, line in enumerate(lines):
        if result := _RESULT.match(line):
            name, outcome = result.groups()
            if outcome == "Passed":
                tally.passed.append(name)
            elif outcome in ("Skipped", "Not Run (Disabled)"):
                tally.skipped.append(name)
            else:
                printed = block(lines, index + 1, _ends_output).split("\n")
                tally.fail(name, "\n".join([outcome, *filterfalse(_PASSING_CASE.search, printed)]))
        elif _SUMMARY.match(line):
            tally.end = index
    if not tally.end:
        tally.unfinished()
    return tally


def _ends_output(line: str) -> bool:
    return any(each.match(line) for each in (_START, _RESULT, _SUMMARY))
