"""A call of a table's tool. It goes by the table as it is now, so a new secret column is masked at once."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from remit.apps.auth.credentials import Credentials
from remit.apps.calling.native_call import failure
from remit.apps.calling.styles import as_json
from remit.apps.http_binding import BODY
from remit.apps.paging import counted
from remit.apps.sql.calls import SqlCall, refuse_stand_ins
from remit.apps.sql.masks import Masks, columns_of, takes_apart
from remit.apps.sql.pages import Page
from remit.apps.sql.typed import CATEGORIES, Bind, Request
from remit.apps.sql.values import LONGEST_READ, bound
from remit.apps.sql.writes import Write, Writer
from remit.apps.tool import Tool
from remit.core.app_calls import AppReply, CallApp, Preview
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.databases.sql_schema import Column, Table
from remit.effects.databases.sql_session import Session


class TypedCall(SqlCall):
    def __init__(
        self, credentials: Credentials, tool: Tool, arguments: Mapping[str, Any], fields: Sequence[str]
    ) -> None:
        super().__init__(credentials, tool, fields)
        self._request = request = Request(self._dialect, tool.native, arguments)
        own = CATEGORIES[request.action]
        self.mode = "read" if own is Category.READ_ONLY else "write"
        refuse_stand_ins(as_json(arguments.get(BODY)))
        # An override can tighten a tool, but no write passes for a read.
        category = own if tool.category is Category.READ_ONLY else tool.category
        payload = (self.app.origin, tool.route, as_json(arguments))
        self.effect = CallApp(tool.name, request.shown(), category, False, payload)

    def _preview(self, session: Session, masks: Masks) -> Preview:
        if self.mode == "read":
            return Preview("It only reads.", "")
        return Writer(session, masks, self._as_write(*self._checked(session, masks))).preview()

    def _perform(self, session: Session, masks: Masks) -> AppReply:
        request, (table, bind) = self._request, self._checked(session, masks)
        if self.mode == "write":
            return self._write(session, masks, self._as_write(table, bind), is_typed=True)
        query = request.statement(table, bind, columns_of(self._dialect, table, masks.of(table)))
        with closing(session.stream_cut(*query, LONGEST_READ)) as rows:
            page = Page(request.limit, table).fill(session, rows)
        if request.action == "get":
            missing = f"No row of {one_line(table.label)} has that key."
            return self._reply(page.rows[0], counted(1)) if page.rows else failure(missing)
        unordered = ["It has no key, so give order_by to keep pages from overlapping."]
        reply = self._reply(
            page.rows, counted(len(page.rows)), unordered * (page.has_more and not request.order(()))
        )
        return replace(
            reply, next_page={"offset": request.offset + len(page.rows)} if page.has_more else None
        )

    def _checked(self, session: Session, masks: Masks) -> tuple[Table, Bind]:
        synced = self._request.as_synced
        table = session.table(synced.schema, synced.name)
        if synced.key and synced.key != table.key:
            raise ToolError(f"The key of {one_line(table.label)} has changed.", "Run `remit sync`.")
        for name in self._request.compared([each.name for each in table.columns]):
            if _column(table, name).name in masks.of(table):
                raise ToolError(f"{one_line(name)} is masked, so no row can be found or ordered by it.")
        for name in self._request.searched():
            if masks.inside(table, _column(table, name)):
                raise takes_apart(name)
        return table, lambda name, value: bound(self._dialect, _column(table, name), value)

    def _as_write(self, table: Table, bind: Bind) -> Write:
        request, statement = self._request, self._request.statement(table, bind)
        if request.action == "insert":
            return Write("insert", table, statement, given=request.body(bind))
        selection = request.selection(table, bind)
        if request.action == "update":
            return Write("update", table, statement, selection, [*request.body(bind)], is_by_key=True)
        return Write("delete", table, statement, selection, is_by_key=True)


def _column(table: Table, name: str) -> Column:
    if column := table.column(name):
        return column
    known = one_line(", ".join(each.name for each in table.columns), 600)
    raise ToolError(f"{one_line(table.label)} has no column {one_line(name)!r}.", f"It has: {known}.")
