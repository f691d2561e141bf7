"""Jest. It always names failures, and names passes when verbose."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Outline, Tally, block, counts, indent
from remit.workspace.checks.runners.titles import escaped, files_and_titles, title_pattern

SIGN = re.compile(r"^(?:Test Suites: .*\d+ total$|No tests found, exiting with code)", re.MULTILINE)
_FILE = re.compile(r" ?(PASS|FAIL) +(\S.*?)(?: \(\d[\d.]* m?s(?:, .*)?\))?$")
_TEST = re.compile(r" +([✓✕]|○ skipped|✎ todo) (.*?)(?: \(\d[\d.]* m?s\))?$")
_FAILURE = "  ● "
_NESTED = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "


def arguments(given: Sequence[str]) -> list[str]:
    return list(given) if "--verbose" in given else ["--verbose", *given]


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str]:
    files, titles = files_and_titles(names)
    # Before the files stands an option that takes no list, or they would be read as more of its values.
    return [*given, f"--testNamePattern={title_pattern(titles)}", *map(escaped, files)]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("jest")
    outline = Outline()
    seen: set[str] = set()
    file = ""
    in_list = file_failed = repeating = False
    for index, line in enumerate(lines):
        if line.startswith("Summary of all failing tests"):
            repeating = True
        elif line.startswith("Test Suites: "):
            repeating = False
            if re.search(r"\d+ of \d+ total", line) and "skipped" not in line:
                tally.failed_fast()
        elif line.startswith("Tests: "):
            found = counts(line)
            tally.total_passed += found.get("passed", 0)
            tally.total_failed += found.get("failed", 0)
            tally.total_skipped += found.get("skipped", 0) + found.get("todo", 0)
            tally.end = index
        elif repeating:
            continue
        elif header := _FILE.match(line):
            file, file_failed, in_list, outline, seen = header[2], header[1] == "FAIL", True, Outline(), set()
        elif line.startswith(_FAILURE):
            in_list = False
            title = line.removeprefix(_FAILURE).replace(_NESTED, " > ")
            if not file_failed or title == "Console":
                continue
            name = file if title == "Test suite failed to run" else f"{file} > {title}"
            detail = block(lines, index + 1, _ends_failure)
            tally.details.setdefault(name, detail.strip("\n"))
            if name not in seen:
                seen.add(name)
                tally.failed.append(name)
        elif in_list and (test := _TEST.match(line)):
            name = f"{file} > {outline.name(indent(line), test[2])}"
            {"✓": tally.passed, "✕": tally.failed}.get(test[1], tally.skipped).append(name)
            if test[1] == "✕":
                seen.add(name)
        elif in_list and line.startswith("  "):
            outline.enter(indent(line), line.strip())
        else:
            in_list = False
    return tally


def _ends_failure(line: str) -> bool:
    return line.startswith((_FAILURE, "PASS ", "FAIL ", "Test Suites: ", "Summary of all"))
