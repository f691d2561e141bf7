"""The one way for an effect to happen: decide, ask, record, perform, redact, record."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext

from msgspec.structs import replace

from remit.core.effects import ApplyPatch, CreateBranch, Effect, Outcome, Place, RunCommand
from remit.core.errors import Blocked, RemitError, ToolError
from remit.core.interrupts import Interrupted, interruptible
from remit.core.verdict import Decision, Verdict
from remit.gate import approvals
from remit.gate.approvals import Question
from remit.gate.record import Record, milliseconds_since
from remit.policy.command_rules import installs
from remit.policy.effects import Standing, decide, gets_proxy
from remit.secrets import cuts

_MAX_TOUCHED = 1000
_LINE_OF_A_KEY = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{64}")
_UNKNOWN_OUTCOME = (
    "This was approved and begun, but remit was interrupted, so its outcome is unknown. It was not repeated."
)


class Gate:
    def __init__(
        self, record: Record, standing: Standing, provider: str, key_files: Callable[[], Iterable[bytes]]
    ) -> None:
        """`key_files` gives the ordinary files that have a private key in them."""
        self.record = record
        self.standing = standing
        self.provider = provider
        self._key_files: Callable[[], Iterable[bytes]] | None = key_files

    def perform(self, effect: Effect, place: Place, initiator: str = "model", step: str = "") -> Outcome:
        """Raises ToolError if it is refused or goes wrong, and Blocked while it waits for an approval."""
        verdict, question = decide(effect, self.standing), None
        if verdict.decision is Decision.ASK:
            if isinstance(effect, RunCommand) and gets_proxy(effect, self.standing):
                return self._redacted(self._perform_online(effect, verdict, place, initiator, step))
            subject = approvals.subject_of(effect, step)
            question = approvals.last_question(self.record, subject) or approvals.ask(
                self.record, subject, verdict, approvals.summary(effect)
            )
        action = self._admit(effect, verdict, initiator, question)
        return self._redacted(self._carry_out(action, lambda: _perform_in(place, effect)))

    def _perform_online(
        self, command: RunCommand, verdict: Verdict, place: Place, initiator: str, step: str
    ) -> Outcome:
        # Imported here, since most jobs never need the network.
        from remit.gate import host_consent, network

        consent = host_consent.HostConsent(self.record, command, verdict, step)
        question = consent.question()
        action = self._admit(command, verdict, initiator, question)
        allowed = host_consent.parsed(question.hosts)
        connections = network.Connections(
            self.record, allowed, {"initiator": initiator, "provider": self.provider}
        )
        outcome = self._carry_out(action, lambda: network.run_online(command, place, connections))
        if connections.wanted and outcome.exit_code != 0:
            # This blocks the job. It resumes at this step, on the tree as it was before the failed run.
            self._admit(command, verdict, initiator, consent.ask_for_more(allowed, connections.wanted))
        return network.with_notes(outcome, connections.wanted, installs=installs(verdict))

    def _carry_out(self, action: int, perform: Callable[[], Outcome]) -> Outcome:
        started = time.perf_counter()
        try:
            outcome = perform()
        except (Interrupted, KeyboardInterrupt):
            self._finish(action, started, "interrupted", {})
            raise
        except Exception as error:
            self._finish(action, started, "error", {"why": str(error)})
            raise
        status = outcome.stopped_by or ("failed" if outcome.exit_code else "ok")
        touched = list(outcome.touched[:_MAX_TOUCHED])
        if unlisted := len(outcome.touched) - len(touched):
            touched.append(f"[{unlisted} more]")
        self._finish(action, started, status, {"exit_code": outcome.exit_code, "touched": touched})
        return outcome

    def _admit(
        self,
        effect: Effect,
        verdict: Verdict,
        initiator: str,
        question: Question | None = None,
        marks: Mapping[str, str] | None = None,
    ) -> int:
        """Records the decision. If that fails it raises, so an action that can't be recorded doesn't run.

        `marks` are recorded, durably, only if it begins.
        """
        own: dict[str, object] = {
            "initiator": initiator,
            "provider": self.provider or None,
            "category": verdict.category.value,
            "action": effect.action,
            "decision": verdict.decision.value,
        }
        obstacle: RemitError | None = None
        approval, arguments = None, effect.arguments()
        if verdict.decision is Decision.DENY:
            obstacle, own["status"] = ToolError(f"Refused: {verdict.why}"), "refused"
        elif question:
            arguments |= {"hosts": question.hosts} if question.hosts else {}
            if question.state == "approved":
                approval, own["decision"] = question.seq, "approved"
            elif question.state == "remembered":
                own |= {"decision": Decision.ALLOW.value, "subject": question.subject}
            elif question.state == "open":
                message = (
                    f"`{question.summary}` needs your approval ({verdict.category.value}). {verdict.why}"
                )
                hint = f"Run `remit approve {question.id}` or `remit deny {question.id}`."
                obstacle, own["status"] = Blocked("approval", message, hint), "waiting"
            elif question.state == "denied":
                reach = f", with its hosts {', '.join(question.hosts)}" if question.hosts else ""
                obstacle = ToolError(f"The user denied this{reach}. Go on without it.", question.note)
                own |= {"decision": "denied", "status": "refused"}
            else:
                obstacle = ToolError(_UNKNOWN_OUTCOME)
                own |= {"decision": Decision.DENY.value, "status": "refused"}
        facts = {"arguments": arguments, "why": verdict.why}
        if marks and not obstacle:
            own |= marks
        durable = bool((question or marks) and not obstacle)
        action = self.record.add("action", facts, own=own, ref=approval, durable=durable)
        if obstacle:
            raise obstacle
        return action

    def _finish(self, action: int, started: float, status: str, facts: dict[str, object]) -> None:
        own = {"status": status, "duration_ms": milliseconds_since(started)}
        self.record.add("outcome", facts, own=own, ref=action)

    def redact_output(self, text: str) -> str:
        # A line from the middle of a key, as `grep` or `tail` shows it, is known only by the whole key.
        if self._key_files and _LINE_OF_A_KEY.search(text):
            for content in self._key_files():
                self.record.redactor.spans(content)
            self._key_files = None
        return self.record.redact(text)

    def _redacted(self, outcome: Outcome) -> Outcome:
        text = cuts.widened(self.redact_output(outcome.text))
        reports = tuple(
            self.record.redact(each.decode(errors="replace")).encode() for each in outcome.reports
        )
        return replace(outcome, text=text, reports=reports)


def _perform_in(place: Place, effect: Effect) -> Outcome:
    with nullcontext() if isinstance(effect, CreateBranch | ApplyPatch) else interruptible():
        return place.perform(effect)
