"""The gate for a run that asks as it goes, such as a launch or a QA run, in a terminal or not."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from remit.core.effects import Effect, Outcome
from remit.core.errors import Blocked, RemitError
from remit.core.interrupts import interruptible
from remit.core.verdict import Decision, Verdict
from remit.gate import approvals, command_rows
from remit.gate.approvals import Question
from remit.gate.command_rows import Ask
from remit.gate.gate import Gate
from remit.gate.record import Record
from remit.ledger.batches import CALL_PREFIX
from remit.ledger.log import digest
from remit.policy.effects import Standing

Wanted = tuple[Effect, Verdict]
Result = TypeVar("Result")


class Denied(RemitError):
    """The user said no."""


class AskingGate(Gate):
    """A job's questions are its own. Those of a plain command belong to a row named by `command` and `root`.

    The same command then finds the answers that `remit approve` gave. `ask` is None with no terminal.
    """

    def __init__(
        self,
        record: Record,
        standing: Standing,
        root: Path,
        ask: Ask | None = None,
        command: str = "",
        initiator: str = "user",
    ) -> None:
        super().__init__(record, standing, "", tuple)
        self.root, self._ask, self._command, self._initiator = root, ask, command, initiator
        self._owner = record.job or CALL_PREFIX + digest(ascii((command, root)).encode())[:12]
        self._agreed: dict[Effect, list[Question]] = {}

    def agree(self, wanted: Sequence[Wanted]) -> None:
        """Ask for all at once. An effect stands in `wanted` once for each time that it will be performed."""
        for effect, verdict in wanted:
            if verdict.decision is Decision.DENY:
                self._admit(effect, verdict, self._initiator)
        if not (asking := [each for each in wanted if each[1].decision is Decision.ASK]):
            return
        questions = self._questions(asking)
        if self._ask and (waiting := [each.seq for each in questions if each.state == "open"]):
            command_rows.ask_now(self.record.ledger, waiting, self._ask)
            questions = [self._last(each.subject) or each for each in questions]
        for state in ("denied", "open"):
            for (effect, verdict), question in zip(asking, questions, strict=True):
                if question.state == state:
                    self._stop(effect, verdict, question, questions)
        agreed: dict[Effect, list[Question]] = {}
        for (effect, _), question in zip(asking, questions, strict=True):
            agreed.setdefault(effect, []).append(question)
        self._agreed |= agreed

    def act(self, effect: Effect, verdict: Verdict, perform: Callable[[], Result]) -> Result:
        """It uses up one approval from `agree`, and asks if none is left. The result is not redacted."""
        action, results = self._begin(effect, verdict), []

        def carry_out() -> Outcome:
            with interruptible():
                results.append(result := perform())
            return result if isinstance(result, Outcome) else Outcome()

        self._carry_out(action, carry_out)
        return results[0]

    def withdraw(self, effect: Effect) -> None:
        """It needs no approval any more, so an earlier run's question must not stay open."""
        with self.record.transaction():
            if (question := self._last(approvals.subject_of(effect, "0"))) and question.state == "open":
                self._owners_record().add(
                    "answer", {"approved": False, "note": "withdrawn"}, ref=question.seq
                )

    def was_approved(self, effect: Effect) -> bool:
        """Whether this job has done it before, with the user's yes."""
        question = self._last(approvals.subject_of(effect, "0")) if self.record.job else None
        return question is not None and question.state == "used"

    def _begin(self, effect: Effect, verdict: Verdict) -> int:
        if verdict.decision is not Decision.ASK:
            return self._admit(effect, verdict, self._initiator)
        while True:
            if not self._agreed.get(effect):
                self.agree([(effect, verdict)])
            question = self._agreed[effect].pop(0)
            with self.record.transaction():  # the same command in another terminal may have used it
                if self._last(question.subject) == question:
                    return self._admit(effect, verdict, self._initiator, question)

    def _questions(self, asking: Sequence[Wanted]) -> list[Question]:
        batch, seen, questions = os.urandom(4).hex(), Counter[Effect](), []
        with self.record.transaction():
            record = self._owners_record()
            if not self.record.job:
                command_rows.enter(record, self._command, str(self.root))
            for effect, verdict in asking:
                subject = approvals.subject_of(effect, str(seen[effect]))
                seen[effect] += 1
                question = self._last(subject)
                if not question or self._is_spent(question):
                    question = approvals.ask(record, subject, verdict, approvals.summary(effect), batch=batch)
                questions.append(question)
        return questions

    def _is_spent(self, question: Question) -> bool:
        """A job keeps its answers. A command that is run again is a new wish."""
        if self.record.job or question.state != "approved":
            return question.state == "used" or (question.state == "denied" and not self.record.job)
        assert question.seq
        answered = datetime.fromisoformat(self.record.ledger.referring_to(question.seq)[0].time)
        return datetime.now(UTC) - answered > command_rows.APPROVAL_LASTS

    def _stop(self, effect: Effect, verdict: Verdict, question: Question, every: Sequence[Question]) -> None:
        try:
            self._admit(effect, verdict, self._initiator, question)
        except Blocked as blocked:
            if len(waiting := [each for each in every if each.state == "open"]) > 1:
                listed = "".join(f"\n  {each.id}  {each.summary}" for each in waiting)
                blocked.message = f"{len(waiting)} actions wait for your approval:{listed}"
                blocked.hint = f"Run `remit approve {' '.join(each.id for each in waiting)}`."
            if not self.record.job:
                blocked.hint += " Then run this command again within an hour."
            raise
        except RemitError:
            raise Denied(f"You denied `{question.summary}`, so it was not done.", question.note) from None

    def _last(self, subject: str) -> Question | None:
        return approvals.last_question(self._owners_record(), subject)

    def _owners_record(self) -> Record:
        record = self.record
        return record if record.job else Record(record.ledger, self._owner, record.redactor)
