"""Which columns of a table or a view are masked, as the database is now."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator

from remit.apps.calling.narrowing import NOT_JSON, parsed
from remit.apps.masking import MASK, is_secret_in, masked
from remit.apps.sql.lexing import refused
from remit.apps.sql.values import LONGEST_READ
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.effects.databases.sql_schema import Column, Dialect, Table
from remit.effects.databases.sql_session import Session, quoted, table_name

_HARMLESS, _NUMBERS = ("boolean", "plain"), ("integer", "float", "decimal")
_SAMPLED_ROWS = 200  # at each end of a table


def loosely(name: str) -> str:
    """Without case and accents, which some servers ignore in a name."""
    letters = unicodedata.normalize("NFKD", name)
    return "".join(each for each in letters if not unicodedata.combining(each)).casefold()


def columns_of(dialect: Dialect, table: Table, hidden: Collection[str], qualifier: str = "") -> str:
    """What to select in place of `*`, so that no masked value leaves the server."""
    items = []
    for each in table.columns:
        name = quoted(dialect, each.name)
        mask = f"CASE WHEN {qualifier}{name} IS NOT NULL THEN '{MASK}' END AS {name}"
        items.append(mask if each.name in hidden else qualifier + name)
    return ", ".join(items)


def tells_of_masked(name: str) -> ToolError:
    return refused(
        f"{one_line(name)} is masked, and this would tell of its value.",
        "It can be selected as it is, counted, set, or tested with IS NULL.",
    )


def takes_apart(name: str) -> ToolError:
    return refused(
        f"{one_line(name)} holds JSON with masked fields, and this would tell of their values.",
        "Select it whole, or pick its other fields by path.",
    )


class Masks:
    def __init__(self, session: Session, every_table: Collection[Table] | None = None) -> None:
        """With `every_table`, it asks the database nothing."""
        self._session, self._every_table = session, every_table
        self._known: dict[tuple[str, str], frozenset[str]] = {}

    def of(self, table: Table) -> frozenset[str]:
        place = table.schema, table.name
        if place not in self._known:
            able = {each.name for each in table.columns if each.kind not in _HARMLESS}
            self._known[place] = frozenset(each for each in able if is_secret_in(table.name, each))
            if place == ("pg_catalog", "pg_stat_activity"):
                self._known[place] |= {"query"}  # other sessions' statements hold their values
            if table.view is not None:
                self._known[place] |= self._of_view(table) & able
        return self._known[place]

    def names(self, tables: Iterable[Table]) -> set[str]:
        return {loosely(name) for table in tables for name in self.of(table)}

    def add(self, table: Table, column: Column) -> None:
        self._known[table.schema, table.name] = self.of(table) | {column.name}

    def inside(self, table: Table, column: Column) -> set[str]:
        """The names that lead to a secret field of its JSON, going by the table's first and last rows."""
        # To give any row at all, a view may have to work through its whole tables.
        kinds = ("json", "text", "any") if table.view is None else ("json",)
        if column.kind not in kinds or column.name in self.of(table):
            return set()
        dialect, found = self._session.dialect, set[str]()
        text = f"CAST({quoted(dialect, column.name)} AS {'CHAR' if dialect == 'mysql' else 'TEXT'})"
        start = f"SELECT {text} AS c FROM {table_name(dialect, table.schema, table.name)}"
        key = ", ".join(f"{quoted(dialect, each)} DESC" for each in table.key if table.column(each))
        for order in {"", f"ORDER BY {key}" * bool(key)}:
            query = f"SELECT c FROM ({start} {order} LIMIT {_SAMPLED_ROWS}) AS sample WHERE c LIKE '%\"%'"
            for (value,) in self._session.stream_cut(query, (), LONGEST_READ):
                if (whole := parsed(value)) is not NOT_JSON and masked(value) != value:
                    found |= {column.name, *_leading_to_secrets(whole)}
        return found

    def _of_view(self, view: Table) -> set[str]:
        from remit.apps.sql.lineage import ViewQuery  # the parser is slow to import

        if not view.view:
            return {each.name for each in view.columns if each.kind not in _NUMBERS}
        query = ViewQuery(self._session.dialect, view.view)
        others = (each for each in self.tables(query.names) if each.label != view.label)
        sources = [each for each in others if self.of(each)]
        return query.drawing_on(view, sources, self.names(sources)) if sources else set()

    def tables(self, names: Collection[str]) -> list[Table]:
        """Those that a text with these words and names in it could mean."""
        lowered = {each.lower() for each in names}
        found = self._session.tables(names) if self._every_table is None else self._every_table
        named = (each for each in found if each.name.lower() in lowered)
        return [each for each in named if each.is_on_path or each.schema.lower() in lowered]


def _leading_to_secrets(value: object) -> Iterator[str]:
    pending = [value]
    for each in pending:
        if isinstance(each, list):
            pending += each
        elif isinstance(each, dict):
            for name, inner in each.items():
                if masked(field := {name: inner}) != field:
                    pending.append(inner)
                    yield name
