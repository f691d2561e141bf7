"""Mocha. Every reporter that ends in 'N passing' names failures; `spec`, the default, names passes too."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Outline, Tally, block, indent
from remit.workspace.checks.runners.titles import title_pattern

# With `bail` from a config file, a run that gave up would look complete.
ENVIRONMENT = {"MOCHA_OPTIONS": "--no-bail"}

SIGN = re.compile(r"^  \d+ passing \(\d+\w+\)$", re.MULTILINE)
_TOTAL = re.compile(r"  (\d{1,9}) (passing|pending|failing)(?: \(\d+\w+\))?$")
_TEST = re.compile(r" +([✔✓-]|\d+\)) (.*?)(?: \(\d+ms\))?$")
_FAILURE = re.compile(r"  (\d{1,9})\) (.*)")
_NEXT_STEP = re.compile(r"> \S|npm |g?make[:\[]")
_DEEPEST_SUITE = 30


def arguments(given: Sequence[str]) -> list[str]:
    return [word for word in given if word not in ("-b", "--bail")]


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str]:
    titles = [re.sub(r'(?:^| > )"[a-z ]+" hook\b.*', "", name) for name in names]
    return [*given, f"--grep=/{title_pattern(titles)}/"]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("mocha", stops_silently=True)
    outline = Outline()
    next_failure = failures = 0
    for index, line in enumerate(lines):
        if total := _TOTAL.match(line):
            number = int(total[1])
            if total[2] == "passing":
                tally.total_passed += number
            elif total[2] == "pending":
                tally.total_skipped += number
            else:
                tally.total_failed += number
                next_failure, failures = 1, number
            outline, tally.end = Outline(), index
        elif 0 < next_failure <= failures:
            if (failure := _FAILURE.match(line)) and int(failure[1]) == next_failure:
                next_failure += 1
                _read_failure(tally, lines, index, failure[2])
        elif test := _TEST.match(line):
            if not test[1].endswith(")"):
                name = outline.name(indent(line), test[2])
                (tally.skipped if test[1] == "-" else tally.passed).append(name)
        elif _is_suite_title(lines, index):
            outline.enter(indent(line), line.strip())
    # Marks that another tool or a test printed are no tests.
    if len(tally.passed) > tally.total_passed:
        tally.passed = []
    if len(tally.skipped) > tally.total_skipped:
        tally.skipped = []
    return tally


def _is_suite_title(lines: Sequence[str], index: int) -> bool:
    """Tell a title from indented text that a test printed: a top-level title follows an empty line."""
    depth = indent(lines[index])
    if depth == 2:
        return not lines[index - 1]
    return depth > 2 and depth % 2 == 0 and not lines[index].lstrip().startswith("at ")


def _read_failure(tally: Tally, lines: Sequence[str], index: int, first: str) -> None:
    """The title runs over one line for each suite, each deeper than the last, and ends in a colon."""
    titles = [first]
    for depth, line in enumerate(lines[index + 1 : index + _DEEPEST_SUITE]):
        if indent(line) != 7 + 2 * depth:
            break
        titles.append(line.strip())
    detail = block(lines, index + len(titles), lambda text: _FAILURE.match(text) or _NEXT_STEP.match(text))
    tally.fail(" > ".join(titles).removesuffix(":"), detail)
