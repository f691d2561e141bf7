"""A call of the `sql` tool."""

from collections.abc import Sequence
from contextlib import closing, suppress

from sqlglot import exp

from remit.apps.auth.credentials import Credentials
from remit.apps.paging import counted
from remit.apps.sql import forbidden, statements
from remit.apps.sql.calls import SqlCall, refuse_stand_ins
from remit.apps.sql.clauses import as_write
from remit.apps.sql.masks import Masks
from remit.apps.sql.pages import Page
from remit.apps.sql.shielding import names_in, shielded
from remit.apps.sql.showing import shown
from remit.apps.sql.values import LONGEST_READ
from remit.apps.sql.writes import Write, Writer
from remit.apps.tool import Tool
from remit.core.app_calls import AppReply, CallApp, Preview
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.databases.sql_schema import Table
from remit.effects.databases.sql_session import Session, table_name
from remit.effects.databases.store_failures import Rejected

_STOOD_IN = "It was rewritten to mask a table's columns. Naming only unmasked ones avoids that"
_NO_UNDO = "It can't be undone."


class FreeCall(SqlCall):
    def __init__(self, credentials: Credentials, tool: Tool, typed: str, fields: Sequence[str]) -> None:
        super().__init__(credentials, tool, fields)
        self._statement = statement = statements.parse(self._dialect, typed)
        self.mode = (
            "read" if statement.action == "read" else "alone" if statement.action == "other" else "write"
        )
        if self.mode != "read":
            refuse_stand_ins(statement.text)
        keys = (
            Table(schema, name, on_path, key=tuple(key))
            for schema, name, on_path, key in tool.native.facts["keys"]
        )
        text = statement.text.lstrip()
        self.effect = CallApp(
            tool.name, shown(statement), statements.category(statement, keys), False, (self.app.origin, text)
        )

    def _checked(self, session: Session, masks: Masks) -> tuple[list[Table], str]:
        """The tables that it may mean, and the text to send."""
        tables = masks.tables(names_in(self._statement))
        if self.effect.category is not Category.DESTRUCTIVE:
            self._check_functions(session, tables)
        return tables, shielded(self._statement, tables, masks)

    def _check_functions(self, session: Session, tables: Sequence[Table]) -> None:
        columns = {each.name for table in tables for each in table.columns}
        forbidden.check_functions(session, self._statement.tokens, columns)

    def _as_write(self, session: Session, tables: Sequence[Table]) -> Write:
        is_mild = self.effect.category is Category.NETWORK
        if not (write := as_write(self._statement, tables, is_mild=is_mild)):
            raise Rejected("the table that it writes to doesn't exist, or this role may not read it")
        if write.selection and not is_mild:
            try:  # finding its rows runs its condition, before anyone has approved that
                self._check_functions(session, tables)
            except ToolError:
                return write._replace(selection=None, obstacle="it calls a function that may do anything")
        return write

    def _preview(self, session: Session, masks: Masks) -> Preview:
        tables, _ = self._checked(session, masks)
        if self.mode == "write":
            return Writer(session, masks, self._as_write(session, tables)).preview()
        tree, sentences = self._statement.tree, []
        if not tree:
            sentences.append("remit can't parse it, so it may do anything.")
        elif isinstance(tree, exp.TruncateTable | exp.Drop | exp.Alter):
            for node in tree.find_all(exp.Table):
                if (table := statements.resolve(self._dialect, node, tables)) and table.view is None:
                    with suppress(Rejected):  # too many to count in time
                        name = table_name(self._dialect, table.schema, table.name)
                        [(count,)] = session.rows(f"SELECT count(*) FROM {name}")
                        sentences.append(f"{one_line(table.label)} has {counted(count)}.")
        return Preview(" ".join([*sentences, _NO_UNDO]), "")

    def _perform(self, session: Session, masks: Masks) -> AppReply:
        tables, text = self._checked(session, masks)
        if self.mode == "write":
            return self._write(session, masks, self._as_write(session, tables), is_typed=False)
        self._is_past_rollback = self.mode == "alone"
        if self.mode == "alone" and self._statement.tokens[0].bare != "SELECT":
            session.execute(text)  # rows that remit can't account for may hold secrets
            return self._reply({"done": True}, "done", [_NO_UNDO, "Any rows that it gave are left out."])
        is_query = self._statement.tree and self._statement.tokens[0].bare != "EXPLAIN"
        try:
            found = session.stream_cut(text, (), LONGEST_READ) if is_query else session.stream(text)
            with closing(found) as rows:
                page = Page().fill(session, rows)
        except Rejected as error:
            if text == self._statement.text:
                raise
            raise Rejected(f"{error}. {_STOOD_IN}") from None
        cut = f"Cut: it has over {counted(len(page.rows))}. Narrow it, or page with LIMIT and OFFSET."
        return self._reply(page.rows, counted(len(page.rows)), [cut] * page.has_more)
