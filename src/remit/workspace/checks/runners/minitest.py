"""Minitest, and Rails' runner on top of it. They name failures and only count passes."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Tally, block, counts

SIGN = re.compile(r"^Run options: .*--seed \d", re.MULTILINE)
_HEADING = re.compile(r"(?: *\d+\) )?(?:Failure|Error):$")
_NAME = re.compile(r"(.+#.+?)(?: \[[^\[\]]*:\d+\])?:$")
_NUMBERING = re.compile(r"(?<=#test_)\d{4}_")  # of a spec's examples, which moves when one is added
_AFTER_DETAIL = re.compile(r"(?:bin/)?rails test |Finished in ")
_SUMMARY = re.compile(r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips$")


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("minitest", stops_silently=True)
    for index, line in enumerate(lines):
        if index and _HEADING.match(lines[index - 1]) and (name := _NAME.match(line)):
            tally.fail(_NUMBERING.sub("", name[1]), block(lines, index + 1, _ends_detail))
        elif _SUMMARY.match(line):
            found, tally.end = counts(line), index
            failed = found["failures"] + found["errors"]
            tally.count(found.get("runs", found.get("tests", 0)), failed, found["skips"])
    if not tally.end:
        tally.unfinished()
    return tally


def _ends_detail(line: str) -> bool:
    return any(each.match(line) for each in (_HEADING, _AFTER_DETAIL, _SUMMARY))
