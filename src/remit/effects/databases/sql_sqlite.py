"""SQLite, through Python's own module."""

import os
import re
import sqlite3
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path

from remit.effects.databases.sql_schema import Column, Kind, Reference, Table, action_of
from remit.effects.databases.sql_session import SLOT, Mode, Row, Session, quoted, unreachable
from remit.effects.databases.store_failures import Rejected

_LARGEST_VALUE = 64 << 20
_STEPS_BETWEEN_LOOKS = 20_000
# The first that the declared type holds. From `int` on, these are SQLite's own rules of affinity.
_KINDS: tuple[tuple[str, Kind], ...] = (
    (r"bool", "boolean"),
    (r"date|time", "plain"),
    (r"json", "json"),
    (r"int", "integer"),
    (r"char|clob|text|uuid", "text"),
    (r"blob", "bytes"),
    (r"real|floa|doub", "float"),
    (r"dec|num", "decimal"),
)
_REPLACES = re.compile(r"\bON\s+CONFLICT\s+REPLACE\b", re.I)
_TABLES = """
SELECT s.name, s.type, s.sql, l.wr FROM sqlite_master s JOIN pragma_table_list l ON l.name = s.name
WHERE s.type IN ('table', 'view') AND l.type <> 'shadow' AND s.name NOT LIKE 'sqlite!_%' ESCAPE '!'
ORDER BY 1"""
_REFERENCES = f"""
SELECT s.name, k.id, k.on_delete, k.on_update, k.`from`, k.`to`
FROM sqlite_master s, pragma_foreign_key_list(s.name) k
WHERE s.type = 'table' AND k.`table` = {SLOT} COLLATE NOCASE ORDER BY 1, 2, k.seq"""


class SqliteSession(Session):
    dialect = "sqlite"

    def __init__(self, url: str, password: str, mode: Mode, seconds: float) -> None:
        super().__init__(seconds)
        if not url.startswith("sqlite:///") or not os.path.isfile(path := url.removeprefix("sqlite:///")):
            raise unreachable(f"{url} names no file. Write sqlite:///relative.db or sqlite:////absolute.db")
        if sqlite3.sqlite_version_info < (3, 37):
            raise unreachable(f"it takes SQLite 3.37 or newer, and this Python has {sqlite3.sqlite_version}")
        address = f"{Path(path).absolute().as_uri()}?mode={'ro' if mode == 'read' else 'rw'}"
        try:
            self._connection = connection = sqlite3.connect(
                address, timeout=seconds, isolation_level=None, uri=True
            )
            connection.text_factory = lambda data: data.decode(errors="surrogateescape")
            connection.set_progress_handler(self._is_late, _STEPS_BETWEEN_LOOKS)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LARGEST_VALUE)
            if mode != "alone":  # VACUUM attaches a file of its own
                connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.execute("PRAGMA query_only = ON" if mode == "read" else "PRAGMA foreign_keys = ON")
            connection.execute("BEGIN IMMEDIATE" if mode == "write" else "PRAGMA schema_version")
        except sqlite3.Error as error:
            raise unreachable(error) from None

    def tables(self, names: Collection[str] | None = None) -> list[Table]:
        wanted, found = {each.lower() for each in names or ()}, []
        for name, kind, definition, lacks_rowid in self.rows(_TABLES):
            if names is None or name.lower() in wanted:
                with suppress(Rejected):  # a view of a table that is gone, or a module that is not loaded
                    found.append(table := self._table(name, lacks_rowid))
                    table.view = definition if kind == "view" else None
                    table.replaces = bool(_REPLACES.search(definition))
        return found

    def _table(self, name: str, lacks_rowid: bool) -> Table:
        query = f"SELECT name, type, `notnull`, dflt_value, pk, hidden FROM pragma_table_xinfo({SLOT})"
        rows = [row for row in self.rows(query, [name]) if row[5] != 1]
        key = tuple(row[0] for row in sorted(rows, key=lambda row: row[4]) if row[4])
        table = Table("main", name, True, [], key)
        for column, declared, not_null, default, _, hidden in rows:
            is_rowid = key == (column,) and declared.lower() == "integer" and not lacks_rowid
            kind: Kind = next((kind for part, kind in _KINDS if re.search(part, declared, re.I)), "any")
            is_nullable = not not_null and column not in key
            table.columns.append(
                Column(column, declared, kind, is_nullable, default is not None or is_rowid, hidden > 1)
            )
        return table

    def references(self, table: Table) -> list[Reference]:
        found, spelled = [], {each.name.lower(): each.name for each in table.columns}
        for (name, _, gone, moved), group in groupby(
            self.rows(_REFERENCES, [table.name]), lambda row: row[:4]
        ):
            own, named = zip(*(row[4:] for row in group), strict=True)
            targets = tuple(spelled.get(each.lower(), each) for each in named) if all(named) else table.key
            found.append(Reference("main", name, own, targets, action_of(gone), action_of(moved)))
        return found

    def triggers(self, table: Table) -> list[str]:
        query = f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = {SLOT} COLLATE NOCASE"
        return [name for (name,) in self.rows(query, [table.name])]

    def sees_whole(self, table: Table, *, every_row: bool) -> bool:
        return True

    def doubtful_functions(self, names: Collection[str]) -> dict[str, bool]:
        return {}  # a database can't define one

    def powers(self) -> tuple[str, str]:
        return "", ""

    def exact(self, column: Column) -> str:
        return quoted("sqlite", column.name)

    def close(self) -> None:
        self._connection.close()

    def _stream(self, statement: str, values: Sequence[object]) -> Generator[Row, None, None]:
        with self._failures():
            cursor = self._connection.execute(statement.replace(SLOT, "?"), values)
            self.names = [each[0] for each in cursor.description or ()]
            yield from cursor

    def _execute(self, statement: str, values: Sequence[object]) -> int:
        with self._failures():
            self._connection.execute(statement.replace(SLOT, "?"), values).close()
            # The module counts rows only if the statement's first word is one that it knows.
            matched: int = self._connection.execute("SELECT changes()").fetchone()[0]
            return matched

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OverflowError, UnicodeError) as error:
            raise self._too_slow() if self._is_late() else Rejected(str(error)) from None
