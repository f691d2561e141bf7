"""One try at a task: its own tree and conversation, and attempts until the tests pass."""

import shlex
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from remit.agent import prompts
from remit.agent.loop import Agent
from remit.core.conversation import UserText
from remit.core.errors import Blocked, Failed, RemitError
from remit.core.interrupts import interruptible
from remit.core.job import Job
from remit.core.sources import Source
from remit.gate.gate import Gate
from remit.gate.model_line import DailyCapReached, ModelLine, Terms
from remit.gate.transcript import Transcript
from remit.jobs.attention import named
from remit.jobs.doctor.first_run import require_pass
from remit.jobs.equipment import Equipment
from remit.jobs.folders import JobFolder
from remit.jobs.opening import opening
from remit.jobs.order import Order
from remit.jobs.verification.verdict import Verified
from remit.jobs.verification.verifier import Verifier
from remit.jobs.workbench import Workbench
from remit.ledger.jobs import find_job
from remit.workspace.capture import Captured, capture
from remit.workspace.checkpoints import Checkpoints
from remit.workspace.layouts import Sources
from remit.workspace.store import Store
from remit.workspace.tree import Tree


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


@dataclass
class Candidate:
    """It may stop before any of its later parts exist."""

    number: int
    transcript: Transcript
    tree: Tree | None = None
    captured: Captured | None = None
    verified: Verified | None = None
    stop: RemitError | None = None

    def run(self, shared: Shared, share_of_budget: float) -> None:
        """Raises what stops the whole job. What stops only this candidate is kept in `stop`."""
        self.stop = self.verified = None
        with ExitStack() as stack:
            assert shared.bench
            order, graph, files = shared.order, shared.bench.graph, shared.store.base.files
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
        self, shared: Shared, equipment: Equipment, share_of_budget: float, stack: ExitStack
    ) -> Agent:
        transcript, record = self.transcript, shared.gate.record
        checkpoints_folder = JobFolder(shared.job.id).checkpoints_of(self.number)
        sources = shared.bench.sources_of(str(self.number)) if shared.bench else shared.sources
        with interruptible():
            tree = Tree.in_best_tier(shared.trees / str(self.number), sources)
            stack.callback(tree.stop)
            checkpoints = Checkpoints(checkpoints_folder, tree, shared.store)
            checkpoints.restore(len(transcript.messages))
        self.tree = tree
        job = find_job(record.ledger, shared.job.id)
        if job.sandbox != tree.tier:
            record.add("job", {}, own={"sandbox": tree.tier})
        if not shared.order.no_sandbox:
            require_pass(tree.tier, shared.trees / "self-test")
        if shared.verifier:
            shared.verifier.begin(tree.tier)
        budget_usd = job.spent_usd + (job.budget_usd - job.spent_usd) * share_of_budget
        model = stack.enter_context(closing(ModelLine(transcript, shared.terms, budget_usd, job.spent_usd)))
        return equipment.agent(
            model,
            shared.gate,
            tree,
            shared.store,
            shared.max_steps,
            lambda changed: checkpoints.save(len(transcript.messages) + 1, changed=changed),
        )

    def _attempt(self, shared: Shared, equipment: Equipment, agent: Agent) -> None:
        transcript, order, base = self.transcript, shared.order, shared.store.base
        if not transcript.messages:
            message, sources = opening(
                shared.job.task, base, order, transcript, equipment.sections(shared.job.task)
            )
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
        work = self.work(shared) if shared.order.checks else None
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
    def is_sound(self) -> bool:
        return not self.stop and self.verified is not None and not self.verified.failures

    def _left_out_note(self) -> str:
        left_out = self.captured.left_out if self.captured else {}
        paths = [path for path, why in left_out.items() if why != "cache"]
        return (
            f"\n\nThe tests ran without these, which can't be on the branch: {named(paths)}." if paths else ""
        )
