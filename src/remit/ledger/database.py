"""The SQLite file: opening, migrating and transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from remit.core.disk import sync
from remit.core.errors import RemitError
from remit.ledger.schema import MIGRATIONS

TAKEN_OVER = "Another process has taken over this job."
_BUSY_SECONDS = 30


class LedgerError(RemitError):
    pass


class Tables(Protocol):
    """What a ledger needs of its database. `Database` says what each means."""

    after_commit: Callable[[bool], None] | None

    def close(self) -> None: ...

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]: ...

    def stream(self, sql: str) -> Iterator[Any]: ...

    def snapshot(self) -> AbstractContextManager[None]: ...

    def sync(self) -> None: ...

    def sync_soon(self) -> None: ...

    def transaction(self, *, durable: bool = True) -> AbstractContextManager[None]: ...


class Database:
    """One connection, which threads may share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._durable = True
        self._wal = Path(f"{path.resolve()}-wal")
        self._syncer: threading.Event | None = None
        # Set inside a transaction. It is called once that has committed, and told whether durably.
        self.after_commit: Callable[[bool], None] | None = None
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = FULL")
            # On macOS, fsync alone stops at the drive's cache.
            self._connection.execute("PRAGMA fullfsync = ON")
            # Or a row that SQLite has moved would leave a copy that pruning can't reach.
            self._connection.execute("PRAGMA secure_delete = ON")
            if self._version() < len(MIGRATIONS):
                self._migrate()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(sql, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise self._explanation(error) from error

    def stream(self, sql: str) -> Iterator[Any]:
        """One row at a time. Only inside a snapshot or a transaction."""
        return self._connection.execute(sql)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every read inside sees the same commit. Writers are not held up."""
        with self._lock, self._explained():
            self._connection.execute("BEGIN")
            with self._connection:
                yield

    def sync(self) -> None:
        """Make all that anyone has committed durable."""
        with suppress(FileNotFoundError):
            sync(self._wal)

    def sync_soon(self) -> None:
        """Like `sync`, while the caller goes on. The next durable commit covers the same."""
        if not self._syncer:
            self._syncer = wanted = threading.Event()

            def keep_syncing() -> None:
                while wanted.wait():
                    wanted.clear()
                    with suppress(OSError):
                        self.sync()

            threading.Thread(target=keep_syncing, daemon=True).start()
        self._syncer.set()

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Every commit survives a crash. A durable one, and all before it, also survive a power cut."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            if durable != self._durable:
                self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            self._connection.execute("BEGIN IMMEDIATE")
            self.after_commit = None
            with self._connection:
                self._version()  # a newer release may have upgraded it since it was opened
                yield
                is_whole = self._connection.in_transaction  # SQLite rolls back by itself on a full disk
            if self.after_commit and is_whole:
                self.after_commit(durable)

    def _version(self) -> int:
        version: int = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise LedgerError(f"{self.path} was written by a newer remit.", "Upgrade remit to open it.")
        return version

    def _migrate(self) -> None:
        self._switch_to_wal()
        with self.transaction():
            for statements in MIGRATIONS[self._version() :]:
                for statement in statements:
                    self._connection.execute(statement)
            self._connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _switch_to_wal(self) -> None:
        # SQLite doesn't wait for this lock when two processes create the file at once.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._explanation(error) from error

    def _explanation(self, error: sqlite3.DatabaseError) -> LedgerError:
        if isinstance(error, sqlite3.IntegrityError):
            return LedgerError(TAKEN_OVER)
        return LedgerError(
            f"The ledger {self.path} can't be used: {error}.",
            "Check that its disk has room and is writable. Nothing runs without a record.",
        )
