"""node:test's `spec` reporter, its default since Node 23. Earlier versions write TAP to a pipe."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Outline, Tally, block, indent
from remit.workspace.checks.runners.titles import title_pattern

_INFO = "\N{INFORMATION SOURCE}"
SIGN = re.compile(rf"^{_INFO} tests \d+$", re.MULTILINE)
_RESULT = re.compile(r" *([✔✖⚠▶﹣]) (.*?) \(\d[\d.]*ms\)( # .*)?$")
_TOTAL = re.compile(rf"{_INFO} (pass|fail|cancelled) (\d{{1,9}})$")


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str] | None:
    """A subtest runs only if its parent does, and Node 20 matches each by its own title."""
    if "--test" not in given:
        return None
    titles = [title for name in names for title in name.split(" > ")]
    options = 1 + max(index for index, word in enumerate(given) if word == "--test")
    pattern = f"--test-name-pattern={title_pattern(titles)}"
    # Node takes no option after a file.
    if all(word.startswith("-") for word in given[options:]):
        options = len(given)
    return [*given[:options], pattern, *given[options:]]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("node:test")
    outline = Outline()
    groups: set[tuple[int, str]] = set()
    details: dict[str, str] = {}
    failed_inside: set[int] = set()
    repeating = False
    crosses = failures = 0
    for index, line in enumerate(lines):
        depth = indent(line)
        if line == "✖ failing tests:":
            repeating = True
        elif result := _RESULT.match(line):
            mark, title, directive = result.groups()
            # The closing list repeats each failure under its place. Anything else is the next run.
            repeating = repeating and lines[index - 1].startswith("test at ")
            if repeating:
                details[title], tally.end = block(lines, index + 1, lambda text: text[:1].strip()), index
                continue
            name = outline.name(depth, title)
            is_group = (depth, title) in groups
            groups.discard((depth, title))
            if directive:
                tally.skipped.append(name)
            elif mark == "✖":
                if not (is_group and depth + 2 in failed_inside):
                    tally.failed.append(name)
                failed_inside.add(depth)
                crosses += 1
            elif not is_group:
                tally.passed.append(name)
            failed_inside.discard(depth + 2)
        elif line.startswith("▶ ", depth):
            outline.enter(depth, line[depth + 2 :])
            groups.add((depth, line[depth + 2 :]))
        elif total := _TOTAL.match(line):
            tally.end = index
            failures += int(total[2]) if total[1] == "fail" else 0
    tally.total_failed = len(tally.failed) + max(0, failures - crosses)
    tally.details = {name: details.get(name.rpartition(" > ")[2], "") for name in tally.failed}
    return tally
