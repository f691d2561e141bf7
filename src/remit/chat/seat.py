"""Have a desk ready for each turn, and keep the agent's pending changes from one desk to the next."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from msgspec.structs import replace

from remit.chat.asking import Asker
from remit.chat.conversation import Conversation
from remit.chat.desk import Desk
from remit.chat.events import View
from remit.chat.folder import ChatFolder, Pending
from remit.core.errors import Blocked, ToolError
from remit.core.interrupts import interruptible
from remit.core.patch import Patch


class Seat:
    def __init__(
        self, folder: ChatFolder, new_desk: Callable[[Patch], Desk], asker: Asker, view: View
    ) -> None:
        self._folder, self._new_desk, self._asker, self._view = folder, new_desk, asker, view
        self.pending = folder.pending() or Pending("", "")
        self.edited: set[str] = set()  # by the user, since the agent was last told
        self._pool = ThreadPoolExecutor(1)
        self._warming: Future[Desk] | None = None
        self._desk: Desk | None = None
        self._talk: Conversation | None = None
        self._looked_at = -1  # the tree's version

    @property
    def pending_paths(self) -> list[str]:
        return [change.path for change in self.pending.changes]

    def warm_up(self) -> None:
        """Make the desk while the user types."""
        if not self._desk and not self._warming:
            self._warming = self._pool.submit(self._new_desk, self.pending.changes)

    def desk_if_any(self) -> Desk | None:
        """From any thread. One that could not be made is made again where the user can be told, or asked."""
        warming = self._warming
        return self._desk or (warming.result() if warming and not warming.exception() else None)

    def ready(self) -> tuple[Desk, Conversation]:
        """With the user's files as they are now."""
        with interruptible():
            self._desk, self._warming = self.desk_if_any(), None
        if not self._desk or (edited := self._desk.catch_up()) is None:
            self.clear()
            self._desk = self._made_by_leave()
        else:
            self.edited.update(edited)
        self._looked_at = self._desk.tree.version
        self._talk = self._talk or Conversation(self._desk, self._view, self._keep_step)
        return self._desk, self._talk

    def _made_by_leave(self) -> Desk:
        while True:
            try:
                return self._new_desk(self.pending.changes)
            except Blocked as waiting:
                self._asker.settle(waiting)

    def look(self) -> None:
        """Raises ToolError if the changes are more than a patch may hold."""
        # What the commands of a read-only turn change goes nowhere.
        if (desk := self._desk) and desk.tree.version != self._looked_at and not desk.is_read_only:
            desk.mirror.look()
            self._looked_at = desk.tree.version
            self.keep(replace(self.pending, changes=desk.mirror.pending))

    def keep(self, pending: Pending) -> None:
        assert self._desk
        if pending != self.pending and not self._desk.gate.standing.dry_run:
            self._folder.keep(pending)
        self.pending = pending

    def drop(self, paths: Iterable[str]) -> None:
        """The user's files take the place of the agent's."""
        assert self._desk
        self._desk.mirror.drop(paths)
        self._desk.mirror.refresh(())
        self.keep(replace(self.pending, changes=self._desk.mirror.pending))

    def break_off(self) -> None:
        """End whatever runs in the tree, and keep what it has changed."""
        if self._desk:
            self._desk.tree.stop()
            self._keep_step(True)
            self.clear()

    def end_talk(self) -> None:
        if self._talk:
            self._talk.close()
        self._talk = None

    def clear(self) -> None:
        self.end_talk()
        desk, self._desk, self._warming = self.desk_if_any(), None, None
        if desk:
            desk.close()

    def _keep_step(self, changed: bool) -> None:
        self._looked_at = -1 if changed else self._looked_at
        with suppress(ToolError):  # the agent may yet clean up
            self.look()
