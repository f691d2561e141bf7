"""A private tree with its sandbox: the place where the agent's effects and the tests happen."""

import errno
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from remit.core.effects import Effect, Outcome, PutFiles, RunCommand, WriteFile
from remit.effects import files
from remit.effects.sandbox import tiers
from remit.effects.sandbox.client import Follower, Sandbox, SandboxLost
from remit.effects.sandbox.plan import Tier
from remit.effects.sandbox.watcher import Watcher
from remit.workspace.layouts import CopyLayout, Layout, OverlayLayout, Sources

if TYPE_CHECKING:
    import socket  # noqa: TID251

    from remit.workspace.services.running import Services


class Tree:
    def __init__(self, folder: Path, sources: Sources, tier: Tier) -> None:
        self.tier = tier
        self.sources = sources
        self.folder = folder
        if sources.carried.has_builds:
            sources.snapshot.freshen()
        self.layout: Layout = (
            OverlayLayout(folder, sources) if tier == "namespaces" else CopyLayout(folder, sources, tier)
        )
        self._sandbox: Sandbox | None = None
        self._services: Services | None = None
        self._watchers: dict[str, Watcher] = {}
        self.follower: Follower | None = None  # of each command in the foreground
        self.root = self.temp = ""  # as commands see them
        self.version = 0  # goes up with each effect that changed it, if only by an empty folder

    @classmethod
    def in_best_tier(cls, folder: Path, sources: Sources) -> "Tree":
        """A new tree, started."""

        def start(tier: Tier) -> "Tree":
            files.remove(folder)
            try:
                return cls(folder, sources, tier).start()
            except OSError as error:
                # An overlay's marks and attributes can't be made on every file system.
                if tier != "namespaces" or error.errno not in (errno.EPERM, errno.EOPNOTSUPP):
                    raise
                raise SandboxLost("remit's state folder can't hold an overlay") from None

        if sources.no_sandbox:
            return start("none")
        way_out = "In a throw-away container, --no-sandbox runs a job without one."
        return tiers.in_best(start, sources.snapshot.base.repository.root, way_out)

    def start(self) -> "Tree":
        files.remove(scratch := self.folder / "scratch")
        scratch.mkdir()
        plan = self.layout.plan(scratch)
        services = None
        if self.sources.needs.services or self.sources.forwarded:
            from remit.workspace.services.running import Services

            services = Services(self.sources, plan)
        self._sandbox, self.root = Sandbox(services.plan if services else plan), plan["root"]
        self.temp = plan["env"].get("TMPDIR", "/tmp")
        self._watchers = self.layout.watchers()
        self._services = services
        if services:
            services.start(self._sandbox)
        return self

    def stop(self) -> None:
        """Ends every process in it. Its files stay."""
        if self._sandbox:
            self._sandbox.close()
        if self._services:
            self._services.close()
        for watcher in self._watchers.values():
            watcher.close()

    def discard(self) -> None:
        """Stop, and remove its files."""
        self.stop()
        self.layout.salvage()
        files.remove(self.folder)

    def perform(self, effect: Effect) -> Outcome:
        assert self._sandbox
        if self._services:
            with self._services.ready_for(effect):
                outcome = self._sandbox.perform(effect, self.follower)
        else:
            outcome = self._sandbox.perform(effect, self.follower)
        return (
            replace(outcome, touched=self.touched())
            if isinstance(effect, RunCommand | WriteFile | PutFiles)
            else outcome
        )

    def open_port(self) -> "socket.socket":
        """A listener for remit to accept on. Commands reach its port at 127.0.0.1 until it is closed.

        Without namespaces the host's other processes can reach it too. Call it between effects.
        """
        assert self._sandbox
        return self._sandbox.open_port()

    def await_services(self) -> None:
        """Raises ToolError, with its log, if one doesn't answer."""
        if self._services:
            self._services.require_up()

    def service_logs(self) -> dict[str, str]:
        return self._services.logs() if self._services else {}

    def connect(self, port: int) -> "socket.socket":
        """To what a command would reach at that port of localhost."""
        assert self._sandbox
        return self._sandbox.connect(port)

    def touched(self) -> tuple[str, ...]:
        """What changed since the last look. A new cache, build or dependency folder counts as one entry."""
        changes = [prefix + path for prefix, watcher in self._watchers.items() for path in watcher.changes()]
        self.version += bool(changes)
        paths = {path for change in changes for path in self.layout.meant_by(change)}
        return tuple(sorted(path for path in paths if not path.endswith("__pycache__")))
