"""Ruby's test-unit, which names failures and only counts passes."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Tally, block, counts

SIGN = re.compile(r"^Loaded suite .*\nStarted$", re.MULTILINE)
_RULE = "=" * 20
_FAILURE = re.compile(r"(?:Failure|Error): (test.*?)\(([A-Z][^()]*)\)(?:: (.*))?$")
_SUMMARY = re.compile(r"\d+ tests, \d+ assertions, \d+ failures, \d+ errors, \d+ pendings, \d+ omissions")


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("test-unit", stops_silently=True)
    for index, line in enumerate(lines):
        if (failure := _FAILURE.match(line)) and lines[index - 1].startswith(_RULE):
            detail = block(lines, index + 1, lambda text: text.startswith(_RULE))
            tally.fail(f"{failure[2]}#{failure[1]}", f"{failure[3] or ''}\n{detail}")
        elif _SUMMARY.match(line):
            found, tally.end = counts(line), index
            failed = found["failures"] + found["errors"]
            tally.count(found["tests"], failed, found["pendings"] + found["omissions"])
    if not tally.end:
        tally.unfinished()
    return tally
