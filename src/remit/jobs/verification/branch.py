"""The runs on one version of a job's work."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial

from msgspec.structs import replace

from remit.jobs.verification import reruns
from remit.jobs.verification.base import Base
from remit.jobs.verification.judging import judged
from remit.jobs.verification.proof import NewTests, prove
from remit.jobs.verification.stage import WHOLE, Stage, Stages
from remit.jobs.verification.verdict import Argv, Check, Proof
from remit.workspace.checks.selection import Command
from remit.workspace.layouts import Sources
from remit.workspace.store import Change


class Branch:
    def __init__(
        self, stages: Stages, base: Base, tree: str, sources: Sources, changes: list[Change]
    ) -> None:
        self._stages, self._base, self._tree, self._sources = stages, base, tree, sources
        self._changes, self._paths = changes, {each.path for each in changes}

    def failing_again(self, commands: Sequence[Argv], failures: list[Check]) -> list[Check]:
        """Empty unless a test that failed in the last attempt still does."""
        failures = [check for check in failures if check.argv in commands]
        if not any(check.reproduced for check in failures):
            return []
        before = list(zip(commands, self._base.runs(commands), strict=True))
        with self._stage() as stage:
            if stage.recorded(WHOLE, [Command(argv) for argv in commands]):
                return []
            found = (
                reruns.still_failing(stage, each, before[: commands.index(each.argv)]) for each in failures
            )
            checks = list(filter(None, found))
            # The model would otherwise take a gate of which it hears no more for mended.
            for check in (each for each in failures if each.after.is_lint and checks):
                earlier = before[: commands.index(check.argv)]
                [run] = stage.run("the failing gates first", [Command(check.argv)], earlier)
                checks.append(judged(check.argv, check.before, run, self._paths))
        return checks

    def whole(self, commands: Sequence[Argv]) -> list[Check]:
        before = self._base.runs(commands)
        with self._stage() as stage:
            after = stage.run(WHOLE, [Command(argv) for argv in commands])
            earlier = list(zip(commands, after, strict=True))
            checks = [judged(*each, self._paths) for each in zip(commands, before, after, strict=True)]
            if doubted := self._base.doubted(checks):
                stage.discard()
                before = self._base.confirmed(checks, doubted)
                checks = [judged(*each, self._paths) for each in zip(commands, before, after, strict=True)]
            alone = [reruns.run_alone(stage, check, earlier[:index]) for index, check in enumerate(checks)]
        return [
            reruns.settled(check, alone[index], partial(self._again, check, earlier[:index]))
            for index, check in enumerate(checks)
        ]

    def with_proof(self, checks: list[Check]) -> list[Check]:
        tests = NewTests(self._stages.store, self._changes)
        if not tests.exist:
            return checks
        # Beside a known runner, a plain command is a build or the like.
        suites = [each for each in checks if each.after.result.runners]
        suites = suites or [each for each in checks if not each.after.is_lint]
        tree, proved = tests.laid_on(self._base.commit.tree), list(checks)
        with self._stages.open("base with the new tests", tree, self._base.sources) as stage:
            for index, check in enumerate(checks):
                if check in suites and (names := tests.names_in(check)):
                    earlier = [(each.argv, each.after) for each in checks[:index]]
                    is_same = tree == self._tree  # the job changed nothing but tests
                    proof = Proof(pass_too=tuple(names)) if is_same else prove(stage, check, names, earlier)
                    proved[index] = replace(check, proof=proof)
        return proved

    def _again(self, check: Check, earlier: reruns.Earlier, step: str) -> Check:
        with self._stage() as stage:
            [run] = stage.run(step, [Command(check.argv)], earlier)
        return judged(check.argv, check.before, run, self._paths)

    def _stage(self) -> AbstractContextManager[Stage]:
        return self._stages.open("branch", self._tree, self._sources)
