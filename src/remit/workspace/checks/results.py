"""Make a test command name its tests, and read what it then reports."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import takewhile
from posixpath import basename

import msgspec

from remit.workspace.checks import output as text
from remit.workspace.checks.runners import (
    ava,
    cargo,
    ctest,
    dart,
    go,
    jest,
    junit,
    jvm,
    make,
    minitest,
    mocha,
    node,
    pytest,
    rspec,
    tap,
    testunit,
    unittest,
    uvu,
    vitest,
)
from remit.workspace.checks.runners.tally import Tally

LARGEST_REPORT = 64 << 20
DETAIL_BYTES = 2000
MOST_DETAILS = 200
MOST_COMPLAINTS = 200

_READERS = (
    *(pytest, unittest, go, cargo, jest, vitest, mocha, ava, uvu, tap, node),
    *(minitest, testunit, rspec, jvm, ctest, make),
)
_LAUNCHER = re.compile(
    r"python[\d.]*|pypy[\d.]*|coverage|env|npx|pnpm|yarn|uv|poetry|pdm|pipenv|fvm|c8|nyc|sh|bash"
)
# A command line that npm or make echoed, for a runner that doesn't say when it gives up.
_ECHOED_FAIL_FAST = re.compile(
    r"\b(?:mocha\b.* (?:-b|--bail)(?!.* --no-bail)|unittest\b.* (?:-f|--failfast)"
    r"|(?:go|manage\.py) test\b.* --?failfast)(?: |$)"
)


class Instrumented(msgspec.Struct, frozen=True):
    argv: tuple[str, ...]
    env: dict[str, str]
    reports: tuple[str, ...]
    """Glob patterns, absolute or relative to the root. `**` spans any number of folders."""


class SuiteResult(msgspec.Struct, frozen=True, omit_defaults=True):
    exit_code: int | None
    timed_out: bool = False
    runners: tuple[str, ...] = ()
    """Empty for a plain command, of which only the exit code is known."""
    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    unnamed_passed: int = 0
    unnamed_failed: int = 0
    unnamed_skipped: int = 0
    stopped: str = ""
    """Why the run doesn't cover the whole suite, as a clause."""
    stops_silently: bool = False
    complaints: tuple[str, ...] = ()
    """Errors from steps other than the tests."""
    details: dict[str, str] = {}
    """What each failing test printed."""

    @property
    def pass_count(self) -> int:
        return len(self.passed) + self.unnamed_passed

    @property
    def fail_count(self) -> int:
        return len(self.failed) + self.unnamed_failed

    @property
    def skip_count(self) -> int:
        return len(self.skipped) + self.unnamed_skipped

    def summary(self) -> str:
        counted = ((self.pass_count, "passed"), (self.fail_count, "failed"), (self.skip_count, "skipped"))
        parts = [f"{count} {word}" for count, word in counted if count]
        if self.timed_out:
            return ", ".join([*parts, "timed out"])
        if not self.runners and self.exit_code == 0:
            return "1 check passed"
        if self.stopped:
            parts.append("incomplete")
        elif self.runners and not parts:
            parts.append("no tests ran")
        if self.exit_code != 0 and not self.fail_count:
            parts.append("no exit status" if self.exit_code is None else f"exit status {self.exit_code}")
        return ", ".join(parts)


def instrument(argv: Sequence[str], scratch: str, pytest_options: Sequence[str] = ()) -> Instrumented:
    """The same selection of tests, each reported by name. An unknown command keeps its arguments."""
    dart_report = f"{scratch}/dart-test.json"
    dart_arguments = partial(dart.arguments, report=dart_report)
    # A wrapper such as make may start Gradle or Maven, but isn't worth a walk of the whole tree.
    nearby = tuple(top + path for top in ("", "*/") for path in (jvm.GRADLE_REPORTS, jvm.MAVEN_REPORTS))
    gradle = (jvm.gradle_arguments, (f"**/{jvm.GRADLE_REPORTS}",))
    maven = (list, (f"**/{jvm.MAVEN_REPORTS}",))
    programs: dict[str, tuple[Callable[[Sequence[str]], list[str]], tuple[str, ...]]] = {
        "pytest": (pytest.arguments, ()),
        "unittest": (unittest.unittest_arguments, ()),
        "manage.py": (unittest.django_arguments, ()),
        "go": (go.arguments, ()),
        "cargo": (cargo.arguments, ()),
        "jest": (jest.arguments, ()),
        "vitest": (vitest.arguments, ()),
        "mocha": (mocha.arguments, ()),
        "gradle": gradle,
        "gradlew": gradle,
        "mvn": maven,
        "mvnw": maven,
        "dart": (dart_arguments, (dart_report,)),
        "flutter": (dart_arguments, (dart_report,)),
    }
    env = pytest.environment(pytest_options, scratch) | mocha.ENVIRONMENT
    argv = _through_every_package(argv)
    position = program_position(argv)
    if position < len(argv) and (row := programs.get(basename(argv[position]))):
        rewrite, reports = row
        return Instrumented((*argv[: position + 1], *rewrite(argv[position + 1 :])), env, reports)
    return Instrumented(tuple(argv), env, nearby)


def _through_every_package(argv: Sequence[str]) -> Sequence[str]:
    """pnpm gives up at the first package that fails. For one script, --no-bail would hide its failure."""
    start = 3 if tuple(argv[:2]) == ("env", "-C") else 0
    options = list(takewhile(lambda word: word.startswith("-") or word == "run", argv[start + 1 :]))
    fans_out = any(word in ("-r", "--recursive", "-F") or word.startswith("--filter") for word in options)
    if fans_out and basename(argv[start]) == "pnpm" and "--no-bail" not in argv:
        return (*argv[: start + 1], "--no-bail", *argv[start + 1 :])
    return argv


def program_position(argv: Sequence[str]) -> int:
    """Where the real program stands in `uv run python -m unittest` and the like."""
    for position, word in enumerate(argv):
        leads_on = word in ("run", "exec", "dev") or word.startswith("-") or "=" in word
        leads_on = leads_on or argv[position - 1] == "-C"
        if not (_LAUNCHER.fullmatch(basename(word)) or (position and leads_on)) or word == "-c":
            return position
    return len(argv)


def parse(exit_code: int | None, timed_out: bool, output: str, reports: Sequence[bytes]) -> SuiteResult:
    """Read one run. Any number of runners may have written to the same output."""
    lines = text.clean_lines(output)
    tallies = [("", _read_report(report)) for report in reports]
    complaints: list[str] = []
    for package, own_lines in text.by_package(lines).items():
        scope = f"{package}: " if package else ""
        joined = "\n".join(own_lines)
        found = [reader.read(own_lines) for reader in _READERS if reader.SIGN.search(joined)]
        tallies += [(scope, tally) for tally in found]
        end = max((tally.end for tally in found), default=None)
        complaints += [scope + line for line in text.complaints(own_lines, end)]

    def names(of: Callable[[Tally], Iterable[str]]) -> tuple[str, ...]:
        return tuple(sorted(text.stable(scope + name) for scope, tally in tallies for name in of(tally)))

    def unnamed(count: Callable[[Tally], int]) -> int:
        return sum(max(0, count(tally)) for _, tally in tallies)

    failed = names(lambda tally: tally.failed)
    stopped = next((tally.stopped for _, tally in tallies if tally.stopped), "")
    if failed and not stopped and any(map(_ECHOED_FAIL_FAST.search, lines)):
        stopped = "the command stops at its first failure"
    if not stopped and exit_code != 0 and "ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL" in output:
        stopped = "pnpm stopped at the first package that failed"
    details = [(scope + name, body) for scope, tally in tallies for name, body in tally.details.items()]
    return SuiteResult(
        exit_code=exit_code,
        timed_out=timed_out,
        runners=tuple(sorted({tally.runner for _, tally in tallies})),
        passed=names(lambda tally: tally.passed),
        failed=failed,
        skipped=names(lambda tally: tally.skipped),
        unnamed_passed=unnamed(lambda tally: tally.total_passed - len(tally.passed)),
        unnamed_failed=unnamed(lambda tally: tally.total_failed - len(tally.failed)),
        unnamed_skipped=unnamed(lambda tally: tally.total_skipped - len(tally.skipped)),
        stopped=stopped,
        stops_silently=any(tally.stops_silently for _, tally in tallies),
        complaints=tuple(dict.fromkeys(complaints))[:MOST_COMPLAINTS] if exit_code != 0 else (),
        details={text.stable(name): _excerpt(body) for name, body in details[:MOST_DETAILS]},
    )


def _excerpt(detail: str) -> str:
    return text.shorten(text.without_library_frames("\n".join(text.clean_lines(detail))), DETAIL_BYTES)


def _read_report(report: bytes) -> Tally:
    if len(report) > LARGEST_REPORT:
        return Tally("a report", stopped=f"a test report is larger than {LARGEST_REPORT >> 20} MB")
    return dart.read(report) if report.startswith(b"{") else junit.read(report)
