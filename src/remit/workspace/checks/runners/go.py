"""go test: verbose, plain (a package counts as one test) or -json."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from remit.workspace.checks.runners.tally import Tally

SIGN = re.compile(r'^(?:(?:ok  |FAIL|\?   )\t\S+[\t ]|=== RUN   |\{"Time":"[^"]*","Action":")', re.MULTILINE)
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d[\d.]*s\)$")
_TURN = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S+)")
_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")


class _Event(msgspec.Struct, rename="pascal"):
    package: str = ""
    output: str = ""


def arguments(given: Sequence[str]) -> list[str]:
    if "test" not in given[:1]:
        return list(given)
    # -C must stay the first flag. A -count of the user's comes later, and wins.
    split = 3 if "-C" in given[1:2] else 1
    rest = [word for word in given[split:] if word not in ("-failfast", "--failfast")]
    return [*given[:split], "-v", "-count=1", *rest]


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str] | None:
    tests = [name.partition("::") for name in names if "::" in name]
    if "test" not in given[:1] or not tests:
        return None
    pattern = "|".join(dict.fromkeys(test.partition("/")[0] for *_, test in tests))
    packages = list(dict.fromkeys(package for package, *_ in tests))
    split = 3 if "-C" in given[1:2] else 1
    rest = [each for word in given[split:] for each in (packages if word == "./..." else [word])]
    return [*given[:split], f"-run=^({pattern})$", *rest]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("go test")
    results: list[tuple[str, str]] = []
    logs: defaultdict[str, list[str]] = defaultdict(list)
    running: set[str] = set()
    current = ""
    crashed = False
    for index, line in enumerate(_as_text(lines)):
        if turn := _TURN.match(line):
            current = turn[1]
            running.add(current)
        elif result := _RESULT.search(line):
            current = result[2]
            running.discard(current)
            results.append((result[1], current))
        elif package := _PACKAGE.match(line):
            status, path, note = package.groups()
            for outcome, test in results:
                if outcome == "FAIL":
                    tally.fail(f"{path}::{test}", "\n".join(logs[test]))
                else:
                    (tally.passed if outcome == "PASS" else tally.skipped).append(f"{path}::{test}")
            if "[build failed]" in note:
                tally.stopped = f"{path} does not build"
            elif status == "FAIL" and (crashed or running):
                tally.stopped = f"the tests of {path} crashed"
            elif status == "FAIL" and all(outcome != "FAIL" for outcome, _ in results):
                tally.fail(path, "\n".join(logs[""]))
            elif status == "ok  " and not results and "[no tests to run]" not in note:
                tally.total_passed += 1
            results, running, current, crashed, tally.end = [], set(), "", False, index
            logs.clear()
        elif line not in ("PASS", "FAIL"):
            crashed = crashed or line.startswith(("panic: ", "fatal error: "))
            logs[current].append(line)
    if results or running:
        tally.unfinished()
    return tally


def _as_text(lines: Sequence[str]) -> list[str]:
    """Turn -json events back into the verbose text, one package after another."""
    plain: list[str] = []
    packages: defaultdict[str, list[str]] = defaultdict(list)
    for line in lines:
        if not line.startswith(('{"Time":', '{"ImportPath":')):
            plain.append(line)
            continue
        try:
            event = msgspec.json.decode(line, type=_Event)
        except (msgspec.DecodeError, RecursionError):
            continue
        packages[event.package].append(event.output)
    return plain + [line for parts in packages.values() for line in "".join(parts).splitlines()]
