"""From a database's address to a session with it. Only the driver that is needed is imported."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pkgutil import resolve_name

from remit.apps.calling.connection import timeout_seconds
from remit.apps.calling.native_call import said
from remit.core.errors import ToolError
from remit.core.extras import require
from remit.effects.databases.sql_schema import Dialect
from remit.effects.databases.sql_session import Mode, Session
from remit.effects.databases.store_failures import Lost, Rejected

_DIALECTS: dict[str, Dialect] = {
    "postgres": "postgres",
    "postgresql": "postgres",
    "postgis": "postgres",
    "mysql": "mysql",
    "mysql2": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
}
_DRIVERS: dict[Dialect, tuple[str, tuple[str, ...]]] = {
    "postgres": ("sql_postgres:PostgresSession", ("postgresql", "psycopg", "sqlglot")),
    "mysql": ("sql_mysql:MySqlSession", ("mysql", "pymysql", "sqlglot")),
    "sqlite": ("sql_sqlite:SqliteSession", ("sql", "sqlglot")),
}


def dialect_of(url: str) -> Dialect:
    """It is installed, or this raises. A scheme may name a driver too, as in `postgresql+asyncpg`."""
    dialect = _DIALECTS[url.partition("://")[0].partition("+")[0].lower()]
    require(*_DRIVERS[dialect][1])
    return dialect


def opened(url: str, password: str, mode: Mode) -> closing[Session]:
    session: Session = resolve_name(f"remit.effects.databases.{_DRIVERS[dialect_of(url)][0]}")(
        url, password, mode, timeout_seconds()
    )
    return closing(session)


@contextmanager
def reading(url: str, password: str) -> Iterator[Session]:
    """For a read whose failure is an error, and not a reply."""
    try:
        with opened(url, password, "read") as session:
            yield session
    except (Rejected, Lost) as error:
        raise ToolError(said(error), "Nothing was changed.") from None
