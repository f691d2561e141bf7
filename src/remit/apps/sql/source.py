"""Read a SQL database's tables into tools, and link them to it."""

from collections.abc import Mapping, Sequence
from typing import Any

from remit.apps.app import App
from remit.apps.paging import taking
from remit.apps.reach import Reach
from remit.apps.saving import Reading
from remit.apps.source import Call, Link
from remit.apps.sql import typed
from remit.apps.sql.address import dialect_of, reading
from remit.apps.sql.masks import Masks
from remit.apps.sql.typed_call import TypedCall
from remit.apps.tool import Binding, Provenance, Schema, Tool
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.databases.sql_schema import Dialect, Table

_SQL = "sql"
_PRODUCTS: dict[Dialect, str] = {"postgres": "PostgreSQL", "mysql": "MySQL or MariaDB", "sqlite": "SQLite"}


def read(app: App, reach: Reach) -> Reading:
    password, address = reach.password(app), app.origin.partition("?")[0]
    with (
        reach.on_record("read_tables", {"database": address}, Category.READ_ONLY),
        reading(app.origin, password) as session,
    ):
        tables, (role, power) = session.tables(), session.powers()
        masks = Masks(session, tables)
        tools = [tool for each in tables for tool in typed.tools_of(session.dialect, each, masks.of(each))]
    notes = []
    if not tables:
        notes.append("It has no table that this role may read.")
    if unseen := [each.label for each in tables if each.view == ""]:
        notes.append(
            f"This role lacks SHOW VIEW, so all text is masked in: {one_line(', '.join(unseen), 200)}."
        )
    if power:
        notes.append(f"{one_line(role)} is {power}. `remit doctor` prints the grants for a narrow role.")
    return Reading(app, [*tools, _free_form(session.dialect, tables)], dict(typed.SHARED), notes=notes)


def _free_form(dialect: Dialect, tables: Sequence[Table]) -> Tool:
    """It is listed as the worst that it can do. Each call is judged by its statement."""
    keys = [(each.schema, each.name, each.is_on_path, each.key) for each in tables if each.key]
    return Tool(
        name=_SQL,
        app="",
        category=Category.DESTRUCTIVE,
        provenance=Provenance.DECLARED,
        route=_SQL,
        summary=f"Run one SQL statement on {_PRODUCTS[dialect]}: a query, join, count or sum only reads",
        description="A SELECT, also with GROUP BY, runs at once. A write asks first.",
        binding=Binding(_SQL, facts={"keys": keys}),
        arguments=taking({"statement": {"type": "string"}}, ["statement"]),
    )


class SqlLink(Link):
    def prepare(
        self, tool: Tool, schema: Schema, arguments: Mapping[str, Any], fields: Sequence[str]
    ) -> Call:
        if tool.native.action != _SQL:
            return TypedCall(self.credentials, tool, arguments, fields)
        dialect_of(self.credentials.app.origin)  # for the install line, if the parser is missing
        from remit.apps.sql.free_call import FreeCall  # the parser is slow to import

        return FreeCall(self.credentials, tool, arguments["statement"], fields)

    def close(self) -> None:
        """Each call has closed its own session."""
