"""pytest, read from its short summary.

A JUnit file would be overwritten by each pytest that one `make test` starts, and lacks the node ids.
"""

import re
import shlex
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Tally, block, counts

# Failures come last, so that they survive when only the tail of the output is kept.
_FLAGS = ("-rpXxfE", "--verbosity=0")

SIGN = re.compile(
    r"^(?:=+ (?:test session starts|short test summary info) =|ImportError while loading conftest"
    r"|(?:no tests ran|\d+ (?:passed|failed|skipped|deselected|xfailed|errors?)[a-z\d, ]*) in \d[\d.]*s)",
    re.MULTILINE,
)
_START = re.compile(r"=+ test session starts =+$")
_TOTALS = re.compile(r"(?:=+ )?(no tests ran|\d+ [a-z][a-z\d, ]*) in \d[\d.]*s(?: \([\d:]+\))?(?: =+)?$")
_OUTCOME = re.compile(r"(PASSED|XPASS|XFAIL|FAILED|ERROR) (\S.*)")
_SUBTEST = re.compile(r"SUBFAIL(?:ED)? ?([\[(].*?[\])]) (\S+::.*)")
_HEADING = re.compile(r"_+ (?:ERROR (?:collecting|at \w+ of) )?([^_ ].*|_\S.*) _+$")
_SECTION_END = re.compile(r"_+ (?:[^_ ]|_\S).* _+$|={3,} ")
_ABORTED = re.compile(r"!+ (?:Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit)|INTERNALERROR>")
_FAILED_FAST = re.compile(r"!+ .*stopping after \d+ failures")


def environment(options: Sequence[str], scratch: str) -> dict[str, str]:
    return {
        # pytest-pretty replaces the summary that is read here.
        "PYTEST_ADDOPTS": shlex.join([*_FLAGS, "-p", "no:pretty", *options]),
        # It moves .pytest_cache, whose README a later Prettier would flag. Unlike `-o cache_dir`,
        # it is no mistake in a project that has switched the cache off.
        "TOX_ENV_DIR": scratch,
    }


def arguments(given: Sequence[str]) -> list[str]:
    # The command's own -r or -q would win over the environment.
    overrides = any(word.startswith(("-r", "-q", "--quiet")) for word in given)
    return [*given, *_FLAGS] if overrides and "--" not in given else list(given)


def selection(names: Sequence[str]) -> list[str]:
    """By -k, since a node id would be added to the command's own paths. Parameters can't be quoted in it."""
    words = (re.split(r"::|/", name.partition("[")[0].partition(" (")[0])[-1] for name in names)
    safe = (max(re.findall(r"[\w.]+", word), key=len, default="test") for word in words)
    return ["--continue-on-collection-errors", "--maxfail=0", "-k", " or ".join(dict.fromkeys(safe))]


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str] | None:
    return None if "--" in given else [*given, *selection(names)]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("pytest")
    sections: dict[str, str] = {}
    in_summary = False
    open_sessions = 0  # A test may start a pytest of its own.
    for index, line in enumerate(lines):
        if in_summary and (outcome := _OUTCOME.match(line)):
            name = _node_id(outcome[2])
            if outcome[1] in ("PASSED", "XPASS"):
                tally.passed.append(name)
            elif outcome[1] == "XFAIL":
                tally.skipped.append(name)
            else:
                heading = name.partition("::")[2].replace("::", ".") or name
                tally.fail(name, sections.get(heading, outcome[2]))
        elif in_summary and (subtest := _SUBTEST.match(line)):
            tally.fail(f"{_node_id(subtest[2])} {subtest[1]}", line)
        elif _START.match(line):
            open_sessions += 1
        elif line.startswith("=") and " short test summary info " in line:
            in_summary, tally.end = True, index
        elif totals := _TOTALS.match(line):
            found = counts(totals[1])
            tally.total_passed += found.get("passed", 0) + found.get("xpassed", 0)
            tally.total_failed += sum(found.get(word, 0) for word in ("failed", "error", "errors"))
            tally.total_skipped += found.get("skipped", 0) + found.get("xfailed", 0)
            in_summary, open_sessions, tally.end = False, max(0, open_sessions - 1), index
        elif title := _HEADING.match(line):
            sections.setdefault(title[1], block(lines, index + 1, _SECTION_END.match))
        elif _FAILED_FAST.match(line):
            tally.failed_fast()
        elif _ABORTED.match(line):
            tally.stopped = tally.stopped or f"pytest was cut short ({line.strip('! ')[:100]})"
    if open_sessions or not tally.end:
        tally.unfinished()
    return tally


def _node_id(text: str) -> str:
    """Cut off ' - message'. A parameter in brackets may hold that separator too."""
    name = text.partition(" - ")[0]
    if "[" in name.partition("::")[2] and not name.endswith("]"):
        name, closed, _ = text.partition("] - ")
        return name + "]" if closed else name
    return name
