"""What a stopped job has to show: its best candidate's work, on a branch if that may be handed off."""

import errno
import os
import traceback
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from remit.core.errors import Blocked, Failed, RemitError
from remit.core.interrupts import Interrupted
from remit.core.paths import named
from remit.gate.record import Record
from remit.jobs import attention, handoff, report
from remit.jobs.affected import affected_callers
from remit.jobs.candidate import Candidate, Shared
from remit.jobs.folders import JobFolder
from remit.jobs.order import Order
from remit.jobs.outcomes import Work, best, examine
from remit.jobs.verification.report import formatting
from remit.ledger.jobs import find_job

_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "disk is full")


class Conclusion:
    def __init__(self, record: Record, order: Order) -> None:
        self._record, self._order = record, order
        self._warnings = ("no_sandbox",) if order.no_sandbox else ()
        job = find_job(record.ledger, record.job)
        self.job = replace(job, findings=(), warnings=self._warnings, verification=None)
        self.shared: Shared | None = None
        self.candidates: list[Candidate] = []
        self.stop: RemitError | None = None
        self.chosen: Candidate | None = None
        self.is_settled = False  # its work is on its branch, or there is none
        self.keeps_trees = False  # its work could not be read out of them
        self._works: list[Work] = []
        self._work: Work | None = None
        self._callers: list[str] = []

    def hand_off(self) -> None:
        """After every candidate has had its try."""
        assert self.shared
        finished = [each for each in self.candidates if not isinstance(each.stop, Blocked)]
        for each in self.candidates:
            # Unfinished work is worth more budget if nothing else came of the job.
            if isinstance(each.stop, Blocked) and not any(other.work(self.shared) for other in finished):
                raise each.stop
        self._works = [
            examine(self.shared, each) for each in sorted(self.candidates, key=attrgetter("number"))
        ]
        self._show(work := best([each for each in self._works if each.candidate in finished]))
        if self.shared.bench:
            self._callers = affected_callers(self.shared.bench.graph, work)
        self.chosen = chosen = work.candidate
        self.job = replace(self.job, candidate=chosen.number)
        if chosen.entrant:
            self.job = replace(self.job, model=chosen.entrant.model.label)
            self._record.add("job", {}, own={"model": self.job.model})
        self._set(chosen.stop or self._verdict(work))
        if work.tree and work.tree != self.shared.store.base.tree:
            model = chosen.entrant.model if chosen.entrant else self.shared.terms.model
            message = handoff.commit_message(replace(self.job, model=model.label))
            if findings := work.findings + handoff.secrets_in_message(self.shared, message):
                self.job = replace(self.job, findings=tuple(findings))
                self._set(handoff.blocked_by(self.job.id, findings))
                return
            branch, commit = handoff.create_branch(self.shared, work.tree, message)
            self.job = replace(self.job, branch=branch, commit=commit)
        self.job, self.is_settled = replace(self.job, follows=None), True

    def _verdict(self, work: Work) -> RemitError | None:
        verified = work.candidate.verified
        self.job = replace(self.job, verification=verified.verification if verified else None)
        if self._order.read_only:
            self.job = replace(self.job, verification="none")
            if not self.job.answer:
                return Failed("no_answer", "The model gave no answer.")
        elif not work.tree and self._has_used_app():
            self.job = replace(self.job, verification="none")
        elif not work.tree:
            return Failed("no_change", "The model ended without changing anything.")
        return (
            Failed("verification", verified.failures[0].judgement.why)
            if verified and verified.failures
            else None
        )

    def _has_used_app(self) -> bool:
        if not self._order.apps:
            return False
        from remit.gate.app_calls import has_used_app

        return has_used_app(self._record)

    def cut_short(self, cause: Exception | Interrupted) -> None:
        if isinstance(cause, Interrupted) and cause.why == "park":
            self.job = replace(
                self.job, state="queued", reason=None, detail="Parked. It goes on when a worker runs."
            )
            return
        self._set(self._explained(cause))
        if not self.shared or not self.candidates or self._order.read_only:
            return
        try:
            if not isinstance(self.candidates[-1].stop, Blocked):
                self.candidates[-1].keep(self.shared.store)
            self._show(best([examine(self.shared, each) for each in self.candidates]))
        except (RemitError, OSError) as error:
            self._set(self._explained(error))
            # On a full disk the trees must go, to make room for the record. The checkpoints have the work.
            self.keeps_trees = self.job.reason != "disk"
            if self.keeps_trees and (tree := self.candidates[-1].tree):
                self.job = replace(
                    self.job, detail=f"{self.job.detail} Its files are in {tree.layout.files}."
                )

    def _show(self, work: Work) -> None:
        self._work = work
        verified = work.candidate.verified
        warnings = {
            "tests_weakened": work.weakenings,
            "flaky": verified and verified.flaky,
            "gates_not_run": verified and verified.gates_left_out,
        }
        self.job = replace(
            self.job,
            tree=work.tree or (self.job.tree if self.job.commit or not work.candidate.captured else None),
            answer=work.candidate.transcript.last_words() or None,
            verification=verified.verification if verified and work.candidate.stop else None,
            warnings=(*self._warnings, *(code for code, cause in warnings.items() if cause)),
        )

    def _set(self, stop: RemitError | None) -> None:
        self.stop, detail = stop, self._record.redact(str(stop or ""))
        if stop is None:
            self.job = replace(self.job, state="done", reason=None, detail="")
        elif isinstance(stop, Blocked):
            self.job = replace(self.job, state="blocked", reason=stop.reason, detail=detail)
        elif isinstance(stop, Failed) and stop.reason != "cancelled":
            self.job = replace(self.job, state="failed", reason=stop.reason, detail=detail)
        else:
            self.job = replace(self.job, state="cancelled", reason=None, detail=detail)

    def _explained(self, cause: BaseException) -> RemitError:
        unblock = f"`remit unblock {self.job.id}`"
        if isinstance(cause, Interrupted):
            return Failed("cancelled", "You cancelled it.")
        if isinstance(cause, RemitError | OSError) and any(sign in str(cause) for sign in _NO_ROOM):
            return Blocked("disk", "The disk is full.", f"Make room, then run {unblock}.")
        if isinstance(cause, Blocked | Failed):
            return cause
        if not self.job.on and not Path(self.job.workspace, ".git").exists():
            return Blocked(
                "workspace",
                f"The repository {self.job.workspace} is gone.",
                f"Put it back, then run {unblock}.",
            )
        if isinstance(cause, RemitError | OSError):
            return Blocked("error", str(cause), f"Then run {unblock}.")
        file = JobFolder(self.job.id).path / "traceback.txt"
        with suppress(OSError):
            file.write_text(self._record.redact("".join(traceback.format_exception(cause))))
        return Failed("error", f"Unexpected {type(cause).__name__}, a bug in remit.", f"{file} shows where.")

    def report(self) -> str:
        work = self._work
        comparison = (
            [each.summary(chosen=each is work) for each in self._works] if len(self._works) > 1 else []
        )
        steps = sum(each.transcript.origins.count("model") for each in self.candidates)
        return report.render(self.job, steps, work, comparison, list(self._notes()), self._callers)

    def _notes(self) -> Iterator[str]:
        if self._work and (entrant := self._work.candidate.entrant) and entrant.guest:
            yield f"The guest {entrant.agent} did this work, with a shell inside the sandbox."
        if self._work and self._work.candidate.verified:
            yield from formatting(self._work.candidate.verified)
        if self._work and self._work.candidate.captured:
            yield from attention.about_capture(self._work.candidate.captured)
        if self.shared:
            if withheld := self.shared.sources.carried.withheld:
                yield f"Not taken from your checkout, since each holds a secret: {named(withheld)}."
            if missing := self.shared.sources.snapshot.missing:
                lack = (
                    "Not sent to the fleet"
                    if self.job.on
                    else "Submodules and LFS files that your checkout lacks"
                )
                yield f"{lack}: {named(missing)}."
