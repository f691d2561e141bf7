"""What a typed call and a free-form one have in common: the session, the approval's rows, and the reply."""

from abc import abstractmethod
from collections.abc import Sequence

from msgspec.structs import replace

from remit.apps.auth.credentials import Credentials
from remit.apps.calling.native_call import NativeCall, failure, reply_of
from remit.apps.masking import refuse_mask
from remit.apps.paging import counted
from remit.apps.sql import checkpoints
from remit.apps.sql.address import dialect_of, opened, reading
from remit.apps.sql.checkpoints import RowChange, RowCheckpoint
from remit.apps.sql.masks import Masks
from remit.apps.sql.values import CUT
from remit.apps.sql.writes import Write, Writer
from remit.apps.tool import Tool
from remit.core.app_calls import AppReply, Preview
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.effects.databases.sql_session import Mode, Session
from remit.effects.databases.store_failures import Rejected
from remit.ledger.log import now
from remit.workspace.tasks_store import Task, new_task_id


class SqlCall(NativeCall):
    """Each use opens a session of its own, so nothing that one statement sets can reach the next."""

    mode: Mode

    def __init__(self, credentials: Credentials, tool: Tool, fields: Sequence[str]) -> None:
        super().__init__(credentials, tool)
        self._dialect, self._fields = dialect_of(self.app.origin), fields
        self._previewed: str | None = None
        self._is_past_rollback = False

    def preview(self) -> Preview:
        with reading(self.app.origin, self._credentials.password) as session:
            preview = self._preview(session, Masks(session))
        self._previewed = preview.identity
        return preview

    def _run(self) -> AppReply:
        with opened(self.app.origin, self._credentials.password, self.mode) as session:
            return self._perform(session, Masks(session))

    def _may_have_acted(self) -> bool:
        return self._is_past_rollback

    @abstractmethod
    def _preview(self, session: Session, masks: Masks) -> Preview: ...

    @abstractmethod
    def _perform(self, session: Session, masks: Masks) -> AppReply: ...

    def _reply(self, result: object, headline: str, notes: Sequence[str] = ()) -> AppReply:
        return replace(reply_of(result, self._fields, notes), headline=headline)

    def _write(self, session: Session, masks: Masks, write: Write, *, is_typed: bool) -> AppReply:
        writer = Writer(session, masks, write)
        if self._previewed not in (None, writer.identity):
            raise ToolError(
                "Its rows are no longer those that were approved.", "Nothing was changed. Try again."
            )
        self._is_past_rollback = not write.table.has_rollback
        try:
            written = writer.run(shows_row=is_typed)
        except Rejected as error:
            if is_typed or write.table.has_rollback:  # one row is written whole, or not at all
                raise
            raise Rejected(
                f"{error}. Its table has no transactions, so rows that it had changed stay so"
            ) from None
        if is_typed and not written.has_found:
            return failure(
                f"No row of {one_line(write.table.label)} was changed: none has that key."
                if write.selection
                else "No row was added."
            )
        self._is_past_rollback = True
        notes = [*self._commit(session, write, written.changes), *written.notes]
        return self._reply(
            {"changed": written.matched, "rows": written.rows}, f"{counted(written.matched)} changed", notes
        )

    def _commit(self, session: Session, write: Write, changes: list[RowChange]) -> list[str]:
        if not changes:
            session.commit()
            return []
        record, task_id = self._credentials.record, new_task_id()
        task = Task(
            id=task_id,
            time=now(),
            title=one_line(record.redact(self.effect.request)),
            job=record.job or None,
            paths=(one_line(write.table.label),),
            origin=task_id,
            app=self.app.name,
        )
        checkpoints.commit(session, self._credentials.root, task, RowCheckpoint(self.app.origin, changes))
        return [f"`remit undo {task_id}` takes it back."]


def refuse_stand_ins(text: str) -> None:
    """A row that was read and is written back must not lose what its reply left out."""
    refuse_mask(text)
    if CUT in text:
        raise ToolError(
            "A value that was cut would be stored in place of the whole.", "Leave that column out."
        )
