"""RSpec, which names failures and only counts passes."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Tally, block, counts

SIGN = re.compile(r"^Finished in .*\(files took .* to load\)$", re.MULTILINE)
_HEADING = re.compile(r"  \d+\) (.+)")
_FAILED = re.compile(r"rspec '?\./(.+?)(?::\d+|\[[\d:]+\])'? # (.*)")
_SUMMARY = re.compile(r"\d+ examples?, \d+ failures?")


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("rspec", stops_silently=True)
    details: dict[str, str] = {}
    for index, line in enumerate(lines):
        if heading := _HEADING.match(line):
            details[heading[1]] = block(lines, index + 1, lambda text: text[:4].strip())
        elif failed := _FAILED.match(line):
            tally.fail(f"{failed[1]} > {failed[2]}", details.get(failed[2], ""))
            tally.end = index
        elif _SUMMARY.match(line):
            found = {word.removesuffix("s"): number for word, number in counts(line).items()}
            tally.count(found["example"], found["failure"], found.get("pending", 0))
            tally.end = index
            if "error" in found:
                tally.stopped = "rspec met an error outside of its examples"
    return tally
