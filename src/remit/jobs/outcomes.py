"""Examine what each candidate made, and pick the best."""

import os
import re

from msgspec import Struct

from remit.core.findings import Finding
from remit.core.job import dollars
from remit.core.paths import named
from remit.gate.transcript import Screen
from remit.jobs import attention, handoff
from remit.jobs.candidate import Candidate, Shared
from remit.jobs.verification.report import doubts
from remit.jobs.verification.verdict import Check
from remit.workspace.checks.weakened import FileChange, weakened
from remit.workspace.repository import LINK, Commit
from remit.workspace.store import Store

_MAX_SCREENED_BYTES = 1 << 20
_RANKS = {"passed": 2, "none": 1, "no_new_failures": 1}


class Work(Struct, frozen=True):
    candidate: Candidate
    tree: str | None = None  # None if it changed nothing
    diffstat: str = ""
    changed_lines: int = 0
    weakenings: list[str] = []
    attention: list[str] = []
    findings: list[Finding] = []
    changes: list[FileChange] = []  # of the whole branch
    added: list[FileChange] = []  # by this run, which may be a follow-up

    @property
    def checks(self) -> list[Check]:
        return self.candidate.verified.checks if self.candidate.verified else []

    def summary(self, *, chosen: bool) -> str:
        candidate = self.candidate
        tests = "; ".join(check.after.summary() for check in self.checks)
        facts = [
            candidate.entrant and f"{candidate.entrant.agent} with {candidate.entrant.model.label}",
            candidate.verified.verification
            if candidate.verified
            else "not verified"
            if self.tree
            else "no change",
            tests and f"({tests})",
            candidate.stop and f"stopped ({getattr(candidate.stop, 'reason', '')})",
            self.weakenings and "tests weakened",
            self.findings and "holds a secret",
            f"{self.changed_lines} lines changed",
            f"{candidate.transcript.origins.count('model')} steps",
            dollars(candidate.transcript.spent_usd()),
            f"{candidate.seconds:.0f} s",
        ]
        text = ", ".join(str(each) for each in facts if each).replace(", (", " (")
        return f"Candidate {candidate.number}{' (chosen)' if chosen else ''}: {text}"


def examine(shared: Shared, candidate: Candidate) -> Work:
    store, job = shared.store, shared.job
    if not (tree := candidate.work(shared)):
        return Work(candidate)
    added = handoff.file_changes(store, tree)
    # The reviewer reads the whole branch, though a follow-up added only part of it.
    whole = (
        store if store.base.oid == job.base else Store(Commit(store.base.repository, job.base), store.git_dir)
    )
    changes = added if whole is store else handoff.file_changes(whole, tree)
    diffstat = os.fsdecode(whole.diff(tree, "--stat=96,60,40"))
    checks = candidate.verified.checks if candidate.verified else []
    weakenings = weakened(
        changes, [name for each in checks for name in each.judgement.vanished], shared.order.checks
    )
    links = [change.path for change in whole.changes(tree) if change.mode == LINK]
    screen = candidate.transcript.screen
    copies = [each.path for each in added if screen and each.new and _holds_withheld(screen, each.new)]
    copied = (
        [f"Holds lines of an excluded file, which later jobs would be shown: {named(copies)}."]
        if copies
        else []
    )
    tier = candidate.tree.tier if candidate.tree else ""
    untested: list[str] = []
    if candidate.verified:
        untested += attention.about_tests([check.before.result for check in checks], tier)
        untested += doubts(candidate.verified)
    return Work(
        candidate,
        tree,
        diffstat,
        sum(
            int(count)
            for count in re.findall(r"(\d+) (?:insertion|deletion)", diffstat.rstrip().rpartition("\n")[2])
        ),
        weakenings,
        [*untested, *weakenings, *copied, *attention.about_changes(changes, links)],
        handoff.secrets_in_changes(shared, added),
        changes,
        added,
    )


def _holds_withheld(screen: Screen, content: bytes) -> bool:
    text = content[:_MAX_SCREENED_BYTES].decode(errors="replace")
    return screen.cleared(text, ()) != text


def best(works: list[Work]) -> Work:
    """First no failure, weakened test or secret; then the better verdict; then the smaller change."""

    def merit(work: Work) -> tuple[object, ...]:
        verified = work.candidate.verified
        rank = _RANKS.get(verified.verification, 0) if verified else 0
        return (
            bool(work.tree),
            work.candidate.is_sound,
            not work.weakenings,
            not work.findings,
            rank,
            -work.changed_lines,
        )

    return max(works, key=merit)
