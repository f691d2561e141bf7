"""What the trees of a job or a chat are made from, and the gate that guards them."""

import os
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from remit.agent.code_graph import CodeGraph
from remit.core.interrupts import interruptible
from remit.gate import trust
from remit.gate.model_line import Terms
from remit.gate.record import Record
from remit.gate.transcript import Screen
from remit.jobs import exclusions
from remit.jobs.configuration.limits import limits
from remit.jobs.configuration.settings import Settings
from remit.jobs.dependencies import Dependencies
from remit.jobs.order import Order
from remit.jobs.provisions import provide
from remit.jobs.site import Site
from remit.policy.effects import Standing
from remit.workspace.carry import Carried
from remit.workspace.dependencies.fingerprint import fingerprint
from remit.workspace.dependencies.gate import InstallingGate
from remit.workspace.layouts import Sources
from remit.workspace.snapshot import Snapshot
from remit.workspace.store import Store
from remit.workspace.tree import Tree


class Places(NamedTuple):
    trees: Path
    git: Path


class Workbench:
    """It lasts as long as `stack`. Making it raises Blocked if an install needs the user."""

    def __init__(
        self,
        stack: ExitStack,
        record: Record,
        site: Site,
        order: Order,
        terms: Terms,
        settings: Settings,
        places: Places,
        first_base: str,
        standing: Standing,
    ) -> None:
        # A sandbox of a killed run may still be ending, so each run has a new place.
        self.trees = places.trees / os.urandom(4).hex()
        self.screen: Screen | None = None
        excludes = exclusions.in_force(terms.model.provider, settings, site.base.repository.root, order)
        with interruptible():
            snapshot = stack.enter_context(closing(Snapshot(site.base)))
            carried = Carried(site.survey, site.scanner, self.trees / "carried")
            if excludes:
                withheld = exclusions.withheld(excludes, site, snapshot, first_base)
                self.screen = stack.enter_context(closing(withheld))
        granted = record.ledger.grants(terms.workspace)
        if record.ledger.is_shared:  # nobody can lend this machine's ports from elsewhere
            granted = trust.for_any_machine(granted)
        ports = () if terms.local_only else trust.shared_ports(granted)
        sources = Sources(snapshot, carried, site.host, limits(settings), ports, order.no_sandbox)
        self.store = Store(site.base, places.git, excludes)
        self.graph = stack.enter_context(closing(CodeGraph(snapshot, excludes)))
        standing = replace(
            standing, read_only=order.read_only, local_only=terms.local_only, excludes=excludes
        )
        self.gate = InstallingGate(record, standing, terms.model.provider, self.store.files_with_private_keys)
        sources = provide(stack, sources, order.needs, self.gate, granted)
        self._dependencies = Dependencies(
            stack, self.gate, sources, self.store, order, first_base, self.trees
        )
        self.gate.keeper = self._dependencies.keeper
        self.sources = self.sources_of("1")

    def sources_of(self, candidate: str) -> Sources:
        """For the tree that it works in from now on, with what it has installed before a pause."""
        return self._dependencies.sources_of(candidate)

    def sources_for(self, tree: str | None) -> Sources:
        """For verifying the git tree of the job's work, or None for the base. It may raise Blocked."""
        return self._dependencies.sources_for(tree) if tree else self._dependencies.base

    def update_locks(self, tree: Tree, work: str) -> bool:
        """Bring a running tree's lock files in line with its `work`'s manifests. It may raise Blocked."""
        return self._dependencies.update_locks(tree, work)

    @cached_property
    def dependency_key(self) -> str:
        """Changes when the installed dependencies that the base's tests see do."""
        return fingerprint(self._dependencies.base)
