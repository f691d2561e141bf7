"""The gate of a job or a chat. It knows what the model's installs change, and has approved ones kept."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from remit.core.effects import Effect, Outcome, Place, RunCommand
from remit.core.interrupts import interruptible
from remit.core.verdict import Category, Decision, Verdict
from remit.gate import approvals
from remit.gate.gate import Gate
from remit.gate.installs import Install
from remit.gate.record import Record
from remit.policy.command_rules import CHANGES_DEPENDENCIES, DOWNLOADS, installs
from remit.policy.effects import Standing, decide, gets_proxy
from remit.workspace.dependencies import ecosystems
from remit.workspace.dependencies.keeping import Keeper
from remit.workspace.tree import Tree

if TYPE_CHECKING:
    from remit.policy.hosts import Host

_KEPT = "[This install is kept. remit's test run gets it too, while the manifests declare the same.]"
_KEPT_FOR_WORK = (
    "[This install is kept for your commands. remit's test run gets only what the manifests declare.]"
)


class InstallingGate(Gate):
    keeper: Keeper  # set by its maker, before the model works

    def __init__(
        self, record: Record, standing: Standing, provider: str, key_files: Callable[[], Iterable[bytes]]
    ) -> None:
        super().__init__(record, standing, provider, key_files)
        # What was written other than by an approved install. None once a background command may be writing.
        self._written: WeakKeyDictionary[Tree, set[str] | None] = WeakKeyDictionary()

    def perform(self, effect: Effect, place: Place, initiator: str = "model", step: str = "") -> Outcome:
        if initiator != "model" or not isinstance(place, Tree):
            return super().perform(effect, place, initiator, step)
        if not isinstance(effect, RunCommand):
            return self._noted(super().perform(effect, place, initiator, step), place)
        if effect.background:
            self._written[place] = None
        elif self._may_fetch(effect):
            verdict = decide(effect, self.standing)
            if verdict.decision is Decision.ASK and installs(verdict):
                return self._install(effect, verdict, place, step)
            if verdict.decision is Decision.ALLOW:
                return self._build(effect, place, step)
        return self._noted(super().perform(effect, place, initiator, step), place)

    def perform_online(
        self, command: Install, verdict: Verdict, tree: Tree, initiator: str, step: str
    ) -> Outcome:
        from remit.workspace.dependencies.fetching import Fetching

        return self._redacted(self._perform_online(command, verdict, Fetching(tree), initiator, step))

    def perform_offline(self, command: Install, tree: Tree) -> Outcome:
        """For the user's own `setup`, which is allowed as their test commands are."""
        from remit.workspace.dependencies.fetching import Fetching

        action = self._admit(command, Verdict(Category.BUILD_TEST, Decision.ALLOW), "remit", None)
        return self._redacted(
            self._carry_out(action, interruptible()(lambda: Fetching(tree).perform(command)))
        )

    def hosts_wanted_by(self, command: Install, tree: Tree) -> "set[Host]":
        """It runs with a proxy that refuses every host, so it is as offline as a test command."""
        from remit.gate import network
        from remit.workspace.dependencies.fetching import Fetching

        action = self._admit(command, Verdict(Category.BUILD_TEST, Decision.ALLOW), "remit", None)
        connections = network.Connections(self.record, (), {"initiator": "remit", "provider": self.provider})
        self._carry_out(action, lambda: network.run_online(command, Fetching(tree), connections))
        return connections.wanted

    def _may_fetch(self, command: RunCommand) -> bool:
        return gets_proxy(command, self.standing) and bool(ecosystems.used_by(command.argv))

    def _build(self, command: RunCommand, tree: Tree, step: str) -> Outcome:
        """Cargo, Go, Maven and Gradle fetch as they build. That shows only when they fail offline."""
        outcome = super().perform(command, tree, "model", step)
        builders = (each for each in ecosystems.used_by(command.argv) if each.to_fetch and outcome.exit_code)
        if builder := next((each for each in builders if re.search(each.missing, outcome.text)), None):
            from remit.gate.host_consent import remembered_hosts

            # An optional plugin is not worth stopping the job for, unless the model thinks so.
            if remembered_hosts(self.record) or self.keeper.unapproved(self.keeper.changes(tree), [builder]):
                return self._install(command, DOWNLOADS, tree, step)
            note = f"[It had no network. To ask the user for it, {builder.to_fetch}. That pauses the job.]"
            outcome = replace(outcome, text=f"{outcome.text.rstrip()}\n{note}")
        return self._noted(outcome, tree)

    def _install(self, command: RunCommand, verdict: Verdict, tree: Tree, step: str) -> Outcome:
        from remit.gate.network import NOT_KEPT

        keeper, used = self.keeper, ecosystems.used_by(command.argv)
        before = keeper.changes(tree)
        changes = keeper.unapproved(before, used)
        install = Install(command.argv, command.cwd, command.timeout, changes=changes)
        is_declared = verdict.category is Category.NETWORK
        if changes and is_declared:
            verdict = CHANGES_DEPENDENCIES
        outcome = self.perform_online(install, verdict, tree, "model", step)
        was_asked = approvals.last_question(self.record, approvals.subject_of(install, step))
        if not was_asked and outcome.exit_code == 0:
            keeper.accept_locks(tree, used, before)
        if not was_asked or outcome.exit_code != 0:
            return self._noted(outcome, tree)
        written = self._written.setdefault(tree, set())
        note = {"tests": _KEPT, "work": _KEPT_FOR_WORK, "": NOT_KEPT}[
            keeper.keep(tree, used, before, outcome.touched, written, is_declared=is_declared)
        ]
        return replace(outcome, text=outcome.text.replace(NOT_KEPT, note))

    def _noted(self, outcome: Outcome, tree: Tree) -> Outcome:
        if outcome.touched and (written := self._written.setdefault(tree, set())) is not None:
            written.update(outcome.touched)
        return outcome
