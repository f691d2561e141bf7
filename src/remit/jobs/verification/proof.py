"""Run the tests that a job added or changed on the base's code."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from posixpath import basename

from remit.core import saved
from remit.jobs.verification import git_trees
from remit.jobs.verification.stage import Stage
from remit.jobs.verification.verdict import Argv, Check, Proof, Run
from remit.workspace.checks.errors import gist
from remit.workspace.checks.judge import last_part, stands_for_many
from remit.workspace.checks.selection import MOST_SELECTED, Command
from remit.workspace.checks.testcode import Case, cases, is_test_path
from remit.workspace.store import Change, Store

_RUST_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s+(?:pub )?mod \w+ \{", re.MULTILINE)


class NewTests:
    def __init__(self, store: Store, changes: Sequence[Change]) -> None:
        self._store = store
        self._changes = [each for each in changes if is_test_path(each.path) or each.path.endswith(".rs")]
        self._blobs = store.blobs(self._changes) if self._changes else {}
        old = {(case.name, case.body) for each in self._changes for case in self._cases(each.path, each.old)}
        new = [case for each in self._changes for case in self._cases(each.path, each.new)]
        self._cases_changed = [case for case in new if (case.name, case.body) not in old]
        self.exist = bool(self._cases_changed) or any(
            each.new and is_test_path(each.path) for each in self._changes
        )

    def laid_on(self, base_tree: str) -> str:
        return git_trees.grafted(self._store, base_tree, filter(None, map(self._test_part, self._changes)))

    def names_in(self, check: Check) -> list[str]:
        """Those that pass on the branch, as the runner names them. Failing that, as the source does."""
        before, after = check.before.result, check.after.result
        if not after.runners:
            return [shlex.join(check.argv)]
        if after.unnamed_passed and not after.passed:
            others = set(map(_title, (*after.failed, *after.skipped)))
            return list(dict.fromkeys(case.name for case in self._cases_changed if case.name not in others))
        by_title = defaultdict(list)
        for name in after.passed:
            by_title[_title(name)].append(name)
        names = set()
        for case in self._cases_changed:
            stem, namesakes = basename(case.path).partition(".")[0], by_title[case.name]
            names.update([name for name in namesakes if stem in name] or namesakes)
        # The tests of a file that the base can't load have no names there, and are not new for that.
        if not (before.stopped or before.unnamed_passed or any(map(stands_for_many, before.failed))):
            known = {*before.passed, *before.failed, *before.skipped}
            moved = set(map(_title, known - {*after.passed, *after.failed, *after.skipped}))
            names.update(name for name in after.passed if name not in known and _title(name) not in moved)
        return sorted(names)

    def _cases(self, path: str, oid: str | None) -> list[Case]:
        return cases(path, saved.loose_text(self._blobs.get(oid or "", b"")))

    def _test_part(self, change: Change) -> Change | None:
        """Rust keeps its unit tests at the end of the file that they test."""
        if is_test_path(change.path):
            return change
        if not (change.old and change.new and (tests := _RUST_TESTS.search(self._blobs[change.new]))):
            return None
        code = _RUST_TESTS.split(self._blobs[change.old], maxsplit=1)[0]
        content = code.rstrip(b"\n") + b"\n\n" + self._blobs[change.new][tests.start() :]
        return change._replace(new=self._store.git.line("hash-object", "-w", "--stdin", feed=content))


def prove(stage: Stage, check: Check, names: list[str], earlier: Sequence[tuple[Argv, Run]]) -> Proof:
    """`stage` has the base with the new tests."""
    after = check.after.result
    can_select = after.passed and len(names) <= MOST_SELECTED
    command = stage.select(check.argv, after.runners, names) if can_select else None
    [run] = stage.run("the new tests", [command or Command(check.argv)], earlier)
    result = run.result
    if run.was_stopped or not run.started:
        return Proof(unrun=tuple(names), why_unrun=run.summary())
    if not after.runners:
        return Proof(pass_too=tuple(names)) if result.exit_code == 0 else Proof(fail=tuple(names))
    unloaded = [name for name in result.failed if stands_for_many(name) and name not in after.failed]
    failed = set(result.failed if after.passed else map(_title, result.failed))
    passed = set(result.passed)
    if not after.passed and result.pass_count and not (unloaded or result.stopped):
        passed = set(names)
    why = gist(result.details.get(unloaded[0], "")) if unloaded else result.stopped
    return Proof(
        tuple(name for name in names if name in failed),
        tuple(name for name in names if name in passed and name not in failed),
        tuple(name for name in names if name not in passed and name not in failed),
        why or ("" if result.runners else "they don't build"),
    )


def _title(name: str) -> str:
    """JUnit 5 adds a method's parameter types."""
    return re.sub(r"(?<=\w)\([\w, \[\]]*\)$", "", last_part(name))
