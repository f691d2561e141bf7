"""Run a project's build or its tests in a tree, and read what came of it."""

import shlex
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from remit.core.effects import Outcome, RunCheck, RunCommand
from remit.core.errors import Missing, RemitError
from remit.gate.record import Record
from remit.policy.signing import DEBUG_ALIAS, DEBUG_PASSWORD, new_key_arguments
from remit.workspace.builds import apks, gradle_home, problems
from remit.workspace.builds.commands import Build, with_arguments
from remit.workspace.builds.outcome import Counts, Problem, Ran
from remit.workspace.builds.problems import Locator
from remit.workspace.checks import results
from remit.workspace.checks.detect_tree import Command, split_folder
from remit.workspace.checks.output import clean_lines, shorten
from remit.workspace.tree import Tree

MAX_PROBLEMS = 1000
_KEPT_BYTES = 8 << 20
_STAND_IN_KEY = f"{gradle_home.HOME}/stand-in.keystore"
_MAKE_KEY = (
    'test -f "$1" && exit; mkdir -p "${1%/*}"; shift; '
    'said=$("${JAVA_HOME:+$JAVA_HOME/bin/}keytool" "$@" 2>&1) || { echo "$said"; exit 1; }'
)


class RunBuild(RunCheck, frozen=True):
    """A command that remit found. With the user's own arguments it is a plain one, which the rules judge."""

    action, _shown = "build", ("argv", "cwd")


class Runner:
    def __init__(
        self,
        record: Record,
        tree: Tree,
        listing: Sequence[str],
        perform: Callable[[RunCommand], Outcome],
        timeout: float,
    ) -> None:
        """`perform` passes a command through the gate."""
        self._record, self._tree, self._listing = record, tree, listing
        self._perform, self._timeout = perform, timeout
        self._ran, self._started = Ran(), time.monotonic()

    def build(self, build: Build, arguments: Sequence[str], into: Path) -> Ran:
        """It stops at the first command that fails. Copies of the APKs go in the folder `into`."""
        signing = self._stand_in_signing() if build.app else ()
        for command in build.commands:
            own = (*signing, *arguments) if command is build.commands[-1] else ()
            outcome, output = self._run(with_arguments(command, own), is_users=bool(own and arguments))
            self._note(command, outcome, problems.in_output(output, self._locator(command)))
            if not self._ran.ok:
                break
        if self._ran.ok and build.app:
            self._ran.apks = apks.take_out(self._tree, build.app, self._ran.output, into)
        return self._finished()

    def test(self, commands: Sequence[Command], arguments: Sequence[str]) -> Ran:
        found = []
        for command in commands:
            reporting = results.instrument(given := with_arguments(command, arguments), self._tree.temp)
            # The init script in a build's Gradle home reruns just the tests.
            argv = tuple(each for each in reporting.argv if each != "--rerun-tasks" or each in given)
            outcome, output = self._run(argv, bool(arguments), reporting)
            result = results.parse(
                outcome.exit_code, outcome.stopped_by == "timeout", output, outcome.reports
            )
            locator = self._locator(command)
            # A Dart suite that doesn't compile fails as a test.
            told = "\n".join([output, *result.details.values()])
            compiling = problems.in_output(told, locator) if outcome.exit_code or result.fail_count else []
            self._note(command, outcome, [*compiling, *problems.of_tests(result, locator)])
            self._ran.ok &= not result.fail_count
            found.append(result)
        self._ran.tests = Counts(
            sum(each.pass_count for each in found),
            sum(each.fail_count for each in found),
            sum(each.skip_count for each in found),
        )
        # Of a command that names no runner, only the exit status is known.
        if self._ran.ok and all(each.runners for each in found) and self._ran.tests == Counts():
            self._ran.problems.append(Problem(severity="warning", message="No test was seen to run."))
        return self._finished()

    def _stand_in_signing(self) -> Command:
        """As Android Studio does, these override the script's signing, whose keystore is absent here."""
        making = ("sh", "-c", _MAKE_KEY, "sh", _STAND_IN_KEY, *new_key_arguments(_STAND_IN_KEY))
        if (made := self._perform(RunBuild(making, timeout=self._timeout))).exit_code:
            problem = f"keytool failed in the sandbox: {shorten(made.text.strip(), 300)}"
            raise RemitError(problem, "Put a JDK on PATH, or set JAVA_HOME.")
        given = {"store.file": f"{self._tree.root}/{_STAND_IN_KEY}", "store.password": DEBUG_PASSWORD}
        given |= {"key.alias": DEBUG_ALIAS, "key.password": DEBUG_PASSWORD}
        return tuple(f"-Pandroid.injected.signing.{name}={value}" for name, value in given.items())

    def _run(
        self, command: Command, is_users: bool, reporting: results.Instrumented | None = None
    ) -> tuple[Outcome, str]:
        folder, argv = split_folder(command)
        effect = (RunCommand if is_users else RunBuild)(
            argv, folder or ".", self._timeout, keep_bytes=_KEPT_BYTES
        )
        if reporting:
            effect = replace(effect, env=tuple(reporting.env.items()), reports=reporting.reports)
        try:
            outcome = self._perform(effect)
        except Missing:
            raise RemitError(f"{argv[0]} is not installed, or not on PATH.", "Install it first.") from None
        self._ran.commands.append(self._record.redact(shlex.join(command)))
        # Colour codes may have split a secret.
        output = self._record.redact("\n".join(clean_lines(outcome.text)))
        self._ran.output += output.removesuffix("\n") + "\n" if output else ""
        return outcome, output

    def _note(self, command: Command, outcome: Outcome, found: list[Problem]) -> None:
        name = split_folder(command)[1][0]
        if outcome.stopped_by:
            limit = (
                f"{self._timeout:g} s (verify_timeout)"
                if outcome.stopped_by == "timeout"
                else outcome.stopped_by
            )
            found.append(Problem(message=f"{name} was stopped at its limit of {limit}."))
        elif outcome.exit_code and not any(each.severity == "error" for each in found):
            last = "\n".join(self._ran.output.strip().split("\n")[-15:])
            found.append(Problem(message=f"{name} ended with status {outcome.exit_code}.\n{last}".strip()))
        self._ran.ok &= outcome.exit_code == 0 and not outcome.stopped_by
        self._ran.problems += found

    def _locator(self, command: Command) -> Locator:
        return Locator(self._listing, self._tree.root, split_folder(command)[0])

    def _finished(self) -> Ran:
        ordered = sorted(self._ran.problems, key=lambda each: each.severity)[:MAX_PROBLEMS]
        return replace(
            self._ran,
            problems=self._record.scrub(ordered),
            seconds=round(time.monotonic() - self._started, 2),
        )
