"""One try at a task: its own tree and conversation, and attempts until the tests pass."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from remit.agent import prompts
from remit.core.conversation import UserText
from remit.core.errors import Blocked, Failed, RemitError
from remit.core.interrupts import interruptible
from remit.core.job import Job
from remit.core.paths import named
from remit.core.sources import Source
from remit.gate.attempts import DailyCapReached
from remit.gate.gate import Gate
from remit.gate.model_line import ModelLine, Terms
from remit.gate.transcript import Transcript
from remit.jobs.doctor.first_run import require_pass
from remit.jobs.equipment import Equipment
from remit.jobs.first_message import opening
from remit.jobs.folders import JobFolder
from remit.jobs.order import Entrant, Order
from remit.jobs.verification.verdict import Verified
from remit.jobs.verification.verifier import Verifier
from remit.jobs.workbench import Workbench
from remit.ledger.jobs import find_job
from remit.workspace.capture import Captured, capture
from remit.workspace.checkpoints import Checkpoints
from remit.workspace.layouts import Sources
from remit.workspace.store import Store
from remit.workspace.tree import Tree


class AnyAgent(Protocol):
    """remit's own agent, or a guest."""

    def work(self, note: str = "") -> None: ...


class Shared(NamedTuple):
    """What the candidates of one job have in common."""

    job: Job
    order: Order
    gate: Gate
    terms: Terms
    sources: Sources
    store: Store
    verifier: Verifier | None  # None where nothing is to be verified
    trees: Path
    max_steps: int
    bench: Workbench | None = None  # None where no candidate runs
    relay: Callable[[int], None] | None = None  # sends a candidate's checkpoints to other machines


@dataclass
class Candidate:
    """It may stop before any of its later parts exist."""

    number: int
    transcript: Transcript
    tree: Tree | None = None
    captured: Captured | None = None
    verified: Verified | None = None
    stop: RemitError | None = None
    entrant: Entrant | None = None

    def run(self, shared: Shared, share_of_budget: float) -> None:
        """Raises what stops the whole job. What stops only this candidate is kept in `stop`."""
        self.stop = self.verified = None
        with ExitStack() as stack:
            assert shared.bench
            order, graph, files = shared.order, shared.bench.graph, shared.store.base.files
            self.entrant = order.entrants[self.number - 1] if order.entrants else None
            equipment = None
            if not (self.entrant and self.entrant.guest):
                equipment = Equipment(
                    shared.job.workspace, order, self.transcript, graph, files, edits=not order.read_only
                )
            agent = self._prepare(shared, equipment, share_of_budget, stack)
            try:
                self._attempt(shared, equipment, agent)
            except (Blocked, Failed) as stop:
                is_own_share = stop.reason == "budget" and not isinstance(stop, DailyCapReached)
                if stop.reason == "cancelled" or (isinstance(stop, Blocked) and not is_own_share):
                    raise
                self.stop = stop
        if self.stop and not shared.order.read_only:
            self.keep(shared.store)
            if isinstance(self.stop, Failed):
                self._verify(shared, is_last=True)

    def keep(self, store: Store) -> None:
        """Read the work out of the tree as it is now."""
        if self.tree:
            self.captured = capture(self.tree, store)

    def _prepare(
        self, shared: Shared, equipment: Equipment | None, share_of_budget: float, stack: ExitStack
    ) -> AnyAgent:
        transcript, record = self.transcript, shared.gate.record
        checkpoints_folder = JobFolder(shared.job.id).checkpoints_of(self.number)
        sources = shared.bench.sources_of(str(self.number)) if shared.bench else shared.sources
        sources = sources._replace(needs=shared.order.for_agent(sources.needs))
        with interruptible():
            tree = Tree.in_best_tier(shared.trees / str(self.number), sources)
            stack.callback(tree.stop)
            checkpoints = Checkpoints(checkpoints_folder, tree, shared.store)
            checkpoints.restore(len(transcript.messages))
        self.tree = tree
        if shared.relay:
            shared.relay(self.number)

        def save(changed: bool, unrecorded: int = 1) -> None:
            checkpoints.save(len(transcript.messages) + unrecorded, changed=changed)
            if shared.relay:
                shared.relay(self.number)

        job = find_job(record.ledger, shared.job.id)
        if job.sandbox != tree.tier:
            record.add("job", {}, own={"sandbox": tree.tier})
        if not shared.order.no_sandbox:
            require_pass(tree.tier, shared.trees / "self-test")
        if shared.verifier:
            shared.verifier.begin(tree.tier)
        budget_usd = job.spent_usd + (job.budget_usd - job.spent_usd) * share_of_budget
        if not equipment:
            from remit.jobs.guests.hosting import HostedGuest

            assert self.entrant
            guest = HostedGuest(
                shared, self.entrant, transcript, tree, budget_usd, job.spent_usd, lambda: save(False, 0)
            )
            return stack.enter_context(closing(guest))
        model = stack.enter_context(closing(ModelLine(transcript, shared.terms, budget_usd, job.spent_usd)))
        return equipment.agent(model, shared.gate, tree, shared.store, shared.max_steps, save)

    def _attempt(self, shared: Shared, equipment: Equipment | None, agent: AnyAgent) -> None:
        transcript, order, base = self.transcript, shared.order, shared.store.base
        if not transcript.messages:
            sections = equipment.sections(shared.job.task) if equipment else []
            message, sources = opening(shared.job.task, base, order, transcript, sections)
            transcript.tell(message, "task", sources=sources)
        is_resumed = "tool" in transcript.origins and transcript.origins[-1] != "note"
        agent.work(prompts.RESUMED if is_resumed else "")
        while not order.read_only:
            self.keep(shared.store)
            self._update_locks(shared)
            is_last = transcript.count("feedback") + 1 >= order.attempts
            self._verify(shared, is_last=is_last)
            if not transcript.take_follow_ups():
                if is_last or not (self.verified and self.verified.mendable):
                    return
                feedback = UserText(self.verified.feedback() + self._left_out_note())
                sources = [Source("test-report", shlex.join(each.argv)) for each in self.verified.mendable]
                transcript.tell(feedback, "feedback", sources=sources)
            agent.work()

    def _update_locks(self, shared: Shared) -> None:
        """CI installs from the lock file, so that must agree with a manifest that the model edited."""
        work = self.work(shared) if shared.order.is_verified else None
        if work and self.tree and shared.bench and shared.bench.update_locks(self.tree, work):
            self.keep(shared.store)

    def _verify(self, shared: Shared, *, is_last: bool) -> None:
        """What is verified, and then handed off, is the work as the project's formatter leaves it."""
        earlier, self.verified = self.verified, None
        if self.captured and shared.verifier and (tree := self.work(shared)):
            verified = shared.verifier.verify(tree, earlier, is_last=is_last)
            self.captured = self.captured._replace(tree=verified.formatted.tree)
            self.verified = verified if self.work(shared) else None

    def work(self, shared: Shared) -> str | None:
        """Its git tree, unless it has nothing to show. A follow-up always has its branch."""
        tree = self.captured.tree if self.captured else None
        return tree if shared.job.commit or tree != shared.store.base.tree else None

    @property
    def seconds(self) -> float:
        """From its first event to its last, with any wait between them."""
        record, tag = self.transcript.record, self.transcript.tag.items()
        events = record.ledger.events(record.job, "message", "outcome")
        times = [datetime.fromisoformat(each.time) for each in events if tag <= each.facts.items()]
        return (times[-1] - times[0]).total_seconds() if times else 0.0

    @property
    def is_sound(self) -> bool:
        return not self.stop and self.verified is not None and not self.verified.failures

    def _left_out_note(self) -> str:
        left_out = self.captured.left_out if self.captured else {}
        paths = [path for path, why in left_out.items() if why != "cache"]
        return (
            f"\n\nThe tests ran without these, which can't be on the branch: {named(paths)}." if paths else ""
        )
