"""unittest, and Django's runner on top of it."""

import re
from collections.abc import Sequence

from remit.workspace.checks.runners.tally import Tally, block

SIGN = re.compile(
    r"^(?:Ran \d+ tests? in \d|Found \d+ test\(s\)\.|test\w* \([\w.]+\) \.\.\. )",
    re.MULTILINE,
)
# Django's output about migrations is buffered, and can break off just before the first test.
_STARTED = re.compile(r"(?:  Applying [\w.]+?\.\.\.)?(\w+) \((\w+\.[\w.]+)\)(?: \.\.\. |$)")
_FAILURE = re.compile(r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([^ )]+)\)(.*)")
_SKIPPED = re.compile(r"(?:^| \.\.\. )(?:skipped ['\"]|expected failure$)")
_RAN = re.compile(r"Ran (\d{1,9}) tests? in \d")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_RULE = "=" * 70


def unittest_arguments(arguments: Sequence[str]) -> list[str]:
    kept = [word for word in arguments if word not in ("-f", "--failfast", "-q", "--quiet")]
    return [*kept, "-v"]


def django_arguments(arguments: Sequence[str]) -> list[str]:
    if "test" not in arguments[:1]:
        return list(arguments)
    return [*(word for word in arguments if word != "--failfast"), "--verbosity=2"]


def selecting(given: Sequence[str], names: Sequence[str]) -> list[str]:
    tests = (re.sub(r"(?:setUp|tearDown)(?:Class|Module)$", "", name.partition(" ")[0]) for name in names)
    return [*given, *(word for test in dict.fromkeys(tests) for word in ("-k", test))]


def read(lines: Sequence[str]) -> Tally:
    tally = Tally("unittest", stops_silently=True)
    started: list[str] = []
    ran: int | None = None
    for index, line in enumerate(lines):
        if (failure := _FAILURE.match(line)) and lines[index - 1].startswith((_RULE, "UNEXPECTED")):
            detail = block(lines, index + 1, lambda text: text == _RULE or _RAN.match(text))
            tally.fail(_test_id(failure[1], failure[2]) + failure[3], detail.strip("-\n"))
        elif total := _RAN.match(line):
            ran = int(total[1])
        elif ran is not None and (verdict := _VERDICT.match(line)):
            _close_run(tally, started, ran, verdict[1] or "")
            started, ran, tally.end = [], None, index
        else:
            if test := _STARTED.match(line):
                started.append(_test_id(test[1], test[2]))
            if started and not line.startswith(" ") and _SKIPPED.search(line):
                tally.skipped.append(started.pop())
    if not tally.end or any(name.rpartition(".")[2].startswith("test") for name in started):
        tally.unfinished()
    return tally


def _close_run(tally: Tally, started: list[str], ran: int, verdict: str) -> None:
    found = {word.strip(): int(number) for word, number in re.findall(r"([a-z ]+)=(\d{1,9})", verdict)}
    failures = sum(found.get(word, 0) for word in ("failures", "errors", "unexpected successes"))
    skips = found.get("skipped", 0) + found.get("expected failures", 0)
    failed = {name.partition(" ")[0] for name in tally.failed}
    tally.passed += [name for name in started if name not in failed]
    tally.total_failed += failures
    tally.total_skipped += skips
    if not started:
        tally.total_passed += max(0, ran - skips - min(failures, len(failed) or failures))
    else:
        tally.total_passed = max(tally.total_passed, len(tally.passed))


def _test_id(method: str, place: str) -> str:
    # Python 3.11 began to repeat the method's name inside the brackets.
    return place if place.endswith(f".{method}") else f"{place}.{method}"
