"""Tell a lint or type check from a test run, and read its findings so that two runs can be compared."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from remit.workspace.checks.detect_hooks import RUN_HOOKS
from remit.workspace.checks.detect_shell import Call, call_of
from remit.workspace.checks.detect_tasks import leaves, sure_leaves, tasks_of
from remit.workspace.checks.detect_tools import GO_FORMATTERS, GRADLE_TASKS, use_of
from remit.workspace.checks.detect_tree import Project, Tree
from remit.workspace.checks.gates_names import is_check_name, is_inert, runs_tests
from remit.workspace.checks.output import clean_lines

_PATH = r"(?P<path>[^\s:(\"'`][^:\"'`]*?\.\w+)"
# pnpm -r writes "packages/a lint: ", turbo "a:lint: ".
_PACKAGE_START = re.compile(r"([\w@./-]+ [\w:-]+)\$ |([\w@./-]+:[\w:-]+): cache (?:miss|hit|bypass)")
_ONE_LINE = [
    re.compile(pattern)
    for pattern in (
        rf"(?:Would reformat: |would reformat |reformatted |\[warn\] |Fixing ){_PATH}$",
        rf"ERROR: {_PATH} (?P<message>Imports are incorrectly.*)",
        rf"Diff in {_PATH}(?::\d+| at line \d+):",
        rf"diff --git a/.* b/{_PATH}$",
        rf"\[(?:ant:\w+\] \[)?(?:ERROR|WARN)\] {_PATH}(?::\d+)+: (?P<message>.*)",
        rf"(?:vet: )?{_PATH}(?::cell \d+)?(?::\d+)+(?::| -)? +(?P<message>\S.*)",
        rf"  {_PATH}:\d+:\d+ - (?P<message>.*)",
        rf"{_PATH}\(\d+,\d+\): (?P<message>.*)",
        rf"{_PATH}: (?P<message>error: .*)",
        rf"{_PATH} (?P<message>format|organizeImports|parse|assist\S*) .*━",
        r"(?P<path>[^\s:]+\.go)$",
    )
]
_ROW = re.compile(r" +\d+:\d+ +((?:error|warning|Error:|Warning:|✖|⚠) .*)")
_ARROW = re.compile(r" *(?:--> |[,╭][-─]\[)(.+?)(?::cell \d+)?:\d+:\d+\]?$")
_HOOK_START = re.compile(
    r"\.(?:Passed|Failed|\(no files to check\)Skipped|Skipped)$|^All changes made by hooks:"
)
_HOOK = re.compile(r"- hook id: (.*)")
_GRADLE_FORMAT = re.compile(r" {4,}(\S+/\S+\.\w+)$")
# After these the list of findings is incomplete.
_BROKEN = re.compile(
    r"Traceback \(most recent|Oops! Something went wrong|.*INTERNAL ERROR|panic: |thread '.*panicked"
    r"|FATAL ERROR|ruff failed|Killed$|Segmentation fault|.*errors prevented further checking"
    r"|An (?:unexpected )?error has occurred|(?:\S*sh|env|make): .*(?:not found|No such file)"
    r"| *Diagnostics not shown|Executable .* not found|Violations also present in"
)
_ERROR_LIKE = re.compile(r"error|\bfail|fatal|cannot|could not|not found|too many", re.IGNORECASE)
_SUMMARY = re.compile(
    r"Found \d+|\d+ (?:errors?|problems?|files?|issues?)|✖ \d|All checks|error: could not compile"
    r"|Errors +Files|npm (?:error|ERR!)(?! workspace)|error Command failed|ERROR: command finished|Failed:"
    r"|Summary: |[>$] |.*\.{3}Failed$|g?make(?:\[\d+\])?: |(?:help|note|info|warning): |Success: |[-+@#*]"
    r"|.*: (?:command|note:) |BUILD FAILED|Your code has been rated|cache (?:miss|hit|bypass)"
)
_PRETTIER_CHECKS = frozenset(("--check", "-c", "--list-different", "-l"))
_POSITION = re.compile(
    r"(?<=\bline )\d+|(?<=\blines )\d+(?:-\d+)?|(?<=\w):\d+(?::\d+)?\b|\(\d+ ?[/>] ?\d+[^)]*\)"
)


def kind_of(argv: Sequence[str], project: Project, *, is_given: bool = False) -> Literal["test", "lint"]:
    """Whatever may run tests is a test, and so is a command of which nothing is known."""
    if tuple(argv[: len(RUN_HOOKS)]) == RUN_HOOKS:
        return "lint"
    tree, call = Tree(project), call_of(tuple(argv))
    steps = [step for step in leaves(tree, [call]) if not is_inert(step)]
    if steps and all(map(_is_linter, steps)):
        return "lint"
    names = [task.name for task in tasks_of(tree, call)]
    if not steps or not names or any(runs_tests(step) and not _is_linter(step) for step in steps):
        return "test"
    # To make, `check` usually means the tests.
    is_vague = "check" in names and call.words[0] in ("make", "just") and not any(map(_is_linter, steps))
    # So it does to a user who names the command.
    names = [name.replace("check", "") for name in names] if is_given else names
    return "lint" if all(map(is_check_name, names)) and not is_vague else "test"


def is_part_of(gate: Sequence[str], suite: Sequence[str], project: Project) -> bool:
    """Whether the suite's command succeeds only if it has run all that the gate does, with success."""
    tree, call = Tree(project), call_of(tuple(gate))
    steps = set(map(_as_check, leaves(tree, [call])))
    return (
        not call.env
        and None not in steps
        and steps <= set(map(_as_check, sure_leaves(tree, call_of(tuple(suite)))))
    )


def _as_check(call: Call) -> tuple[str, ...] | None:
    """None unless it is a known tool that fails on a finding."""
    use = use_of(call.words)
    if not use or use.writes or {"--exit-zero", "--diff"}.intersection(use.arguments):
        return None
    only_prints = use.name == "prettier" and not _PRETTIER_CHECKS.intersection(use.arguments)
    return None if only_prints or use.name in (*GO_FORMATTERS, "golint") else (call.folder, *use.checking())


def _is_linter(call: Call) -> bool:
    if call.words[0] in ("./gradlew", "gradle"):
        tasks = [word.rpartition(":")[2] for word in call.words[1:] if not word.startswith("-")]
        return bool(tasks) and all(task in GRADLE_TASKS or task.startswith("lint") for task in tasks)
    return call.words[0] in ("pre-commit", "prek") or bool(use_of(call.words))


def findings(output: str) -> Counter[str]:
    """Empty if the tool crashed or no finding could be read. A failed run must then count as failed."""
    found: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for package, lines in _by_package(clean_lines(output)).items():
        if any(map(_BROKEN.match, lines)):
            return Counter()
        for is_finding, text in _read_by_hook(lines):
            text = " ".join(_POSITION.sub("", text).split())
            (found if is_finding else others)[f"{package}: {text}" if package else text] += 1
    # An error in no known form still counts, so that old findings can't hide it.
    return found + others if found else found


def _by_package(lines: list[str]) -> dict[str, list[str]]:
    prefixes = {start[1] or start[2] for line in lines if (start := _PACKAGE_START.match(line))}
    packages: dict[str, list[str]] = {}
    for line in lines:
        prefix, _, rest = f"{line} ".partition(": ")
        if prefix in prefixes:
            packages.setdefault(prefix, []).append(rest.rstrip())
        elif not _PACKAGE_START.match(line):
            packages.setdefault("", []).append(line)
    return packages


def _read_by_hook(lines: list[str]) -> Iterator[tuple[bool, str]]:
    """A hook may be any program. Where its findings can't be read, each line that it printed is one."""
    starts = [0, *(index for index, line in enumerate(lines) if _HOOK_START.search(line)), len(lines)]
    for start, end in pairwise(starts):
        section = lines[start:end]
        read = list(_read(section))
        yield from read
        if hook := _HOOK.match("".join(section[1:2])):
            yield True, f"the hook {hook[1]} failed"
            if not any(is_finding for is_finding, _ in read):
                printed = (line for line in section[2:] if line and not line.startswith("- duration"))
                yield from ((True, line) for line in printed)


def _read(lines: list[str]) -> Iterator[tuple[bool, str]]:
    heading = previous = ""
    in_diff = in_spotless = False
    for line, following in pairwise([*lines, ""]):
        in_diff = in_diff or line == "All changes made by hooks:"
        in_spotless = in_spotless or "files had format violations" in line
        if in_diff and not line.startswith("diff --git"):
            continue
        if row := _ROW.match(line):
            yield True, f"{heading}: {row[1]}"
        elif arrow := _ARROW.match(line):
            # Rust's notes point at other places, in the same way.
            if not previous.startswith(("note", "help", "info")):
                yield True, f"{arrow[1]}: {previous}"
        elif in_spotless and (file := _GRADLE_FORMAT.match(line)):
            yield True, f"{file[1]}: not formatted"
        elif match := next(filter(None, (pattern.match(line) for pattern in _ONE_LINE)), None):
            message = (match.groupdict().get("message") or "not formatted").rstrip("━ ")
            if not message.startswith("note:") and not re.match(r"[-+]|\d* *[|│]", line):
                yield True, f"{match['path']}: {message}"
        elif _ROW.match(following):
            heading = line
        elif _is_other_error(line) and not _ARROW.match(following):
            yield False, re.sub(r"\d+(?:\.\d+)?", "N", line)
        previous = line


def _is_other_error(line: str) -> bool:
    is_quoted_code = re.match(r"\s|\d+ ", line)
    return bool(_ERROR_LIKE.search(line)) and not is_quoted_code and not _SUMMARY.match(line)
