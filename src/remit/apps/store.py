"""Where the catalog is kept.

An app's tools and shared schemas are lines of JSON in `.remit/apps/`. Each line's place and hash are in
`apps.db` in the owner's state folder, with the app's address, credentials, overrides and verifications.
So a look-up reads one line, and a line that `remit sync` did not write here is never believed.
"""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from remit.apps.app import App
from remit.apps.tool import Override
from remit.core.errors import RemitError
from remit.core.home import state_dir
from remit.effects.files import write_whole
from remit.effects.local_folder import NAME, local_folder

Kind = Literal["tool", "schema", "listing"]
_FOLDER = "apps"
_OF_APP = "app INTEGER NOT NULL REFERENCES apps ON DELETE CASCADE"
_TABLES = f"""
CREATE TABLE IF NOT EXISTS apps (
    id INTEGER PRIMARY KEY, workspace BLOB NOT NULL, name TEXT NOT NULL, record BLOB NOT NULL,
    file TEXT NOT NULL, UNIQUE (workspace, name));
CREATE TABLE IF NOT EXISTS lines (
    {_OF_APP}, kind TEXT, name TEXT, start INTEGER NOT NULL, size INTEGER NOT NULL, hash BLOB NOT NULL,
    PRIMARY KEY (app, kind, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS overrides (
    {_OF_APP}, tool TEXT, record BLOB NOT NULL, PRIMARY KEY (app, tool)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verifications (
    {_OF_APP}, tool TEXT, target BLOB NOT NULL, PRIMARY KEY (app, tool)) WITHOUT ROWID;
"""
_APP = "(SELECT id FROM apps WHERE workspace = ? AND name = ?)"


class Untrusted(RemitError):
    """The file in `.remit/` is not what `remit sync` wrote."""


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._workspace = os.fsencode(root)
        self._path = state_dir() / "apps.db"
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """No sync finishes while one is open, so a reader's lines and file belong together."""
        with self._lock:
            connection = self._connect()
            if connection.in_transaction:
                yield
                return
            with connection:
                self._rows("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield

    def apps(self) -> list[App]:
        if not self._path.exists():
            return []
        rows = self._rows("SELECT record FROM apps WHERE workspace = ? ORDER BY name", self._workspace)
        return [msgspec.json.decode(record, type=App) for (record,) in rows]

    def line(self, app: str, kind: Kind, name: str = "") -> bytes | None:
        sql = (
            "SELECT file, start, size, hash FROM apps JOIN lines ON app = id "
            "WHERE workspace = ? AND apps.name = ? AND kind = ? AND lines.name = ?"
        )
        with self.transaction(writing=False):
            if not (rows := self._rows(sql, self._workspace, app, kind, name)):
                return None
            file, start, size, expected = rows[0]
            data = _read(self.root / NAME / _FOLDER / file, start, size)
        if digest(data) != expected:
            raise Untrusted(
                f"{NAME}/{_FOLDER}/{file} is missing, or is not what `remit sync` wrote.",
                f"Run `remit sync --name {app}`.",
            )
        return data

    def hashes(self, app: str, kind: Kind) -> dict[str, bytes]:
        sql = f"SELECT name, hash FROM lines WHERE app = {_APP} AND kind = ?"
        return dict(self._rows(sql, self._workspace, app, kind))

    def save(self, app: App, lines: Sequence[tuple[Kind, str, bytes]]) -> None:
        """Replace the app's record and tools. Call `tidy` once the transaction is over."""
        places, start = [], 0
        for kind, name, data in lines:
            places.append((kind, name, start, len(data), digest(data)))
            start += len(data) + 1
        # Named by content, so the old file serves until the new index is committed.
        file = f"{app.name}.{digest(b''.join(place[-1] for place in places)).hex()[:12]}.jsonl"
        with self.transaction():
            content = b"\n".join([*(data for _, _, data in lines), b""])
            write_whole(local_folder(self.root, _FOLDER) / file, content, durable=True)
            self._rows(
                "INSERT INTO apps (workspace, name, record, file) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (workspace, name) DO UPDATE SET record = excluded.record, file = excluded.file",
                *(self._workspace, app.name, msgspec.json.encode(app), file),
            )
            [(number,)] = self._rows(f"SELECT {_APP}", self._workspace, app.name)
            self._rows("DELETE FROM lines WHERE app = ?", number)
            self._connect().executemany(f"INSERT INTO lines VALUES ({number:d}, ?, ?, ?, ?, ?)", places)

    def remove(self, app: str) -> None:
        self._rows("DELETE FROM apps WHERE workspace = ? AND name = ?", self._workspace, app)

    def tidy(self, app: str) -> None:
        """Delete the app's files that are no longer in use."""
        folder = self.root / NAME / _FOLDER
        with self.transaction():
            used = self._rows("SELECT file FROM apps WHERE workspace = ?", self._workspace)
            if unused := [each for each in folder.glob(f"{app}.*.jsonl") if (each.name,) not in used]:
                local_folder(self.root, _FOLDER, create=False)
                for file in unused:
                    file.unlink()

    def overrides(self, app: str, tool: str | None = None) -> dict[str, Override]:
        rows = self._marks("SELECT tool, record FROM overrides", app, tool)
        return {name: msgspec.json.decode(record, type=Override) for name, record in rows}

    def set_override(self, app: str, tool: str, override: Override | None) -> None:
        self._set_mark("overrides", app, tool, msgspec.json.encode(override) if override else None)

    def verifications(self, app: str, tool: str | None = None) -> dict[str, bytes]:
        """For each verified tool, the hash of what was verified."""
        return dict(self._marks("SELECT tool, target FROM verifications", app, tool))

    def set_verification(self, app: str, tool: str, target: bytes | None) -> None:
        self._set_mark("verifications", app, tool, target)

    def _marks(self, select: str, app: str, tool: str | None) -> Iterable[tuple[str, bytes]]:
        if tool is None:
            return self._rows(f"{select} WHERE app = {_APP}", self._workspace, app)
        return self._rows(f"{select} WHERE app = {_APP} AND tool = ?", self._workspace, app, tool)

    def _set_mark(self, table: str, app: str, tool: str, value: bytes | None) -> None:
        if value is None:
            self._rows(f"DELETE FROM {table} WHERE app = {_APP} AND tool = ?", self._workspace, app, tool)
        else:
            self._rows(f"REPLACE INTO {table} VALUES ({_APP}, ?, ?)", self._workspace, app, tool, value)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._connect().execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise RemitError(f"Can't use {self._path}: {error}.") from None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            # Closing any descriptor of an existing file would drop this process's locks on it.
            with suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
            connection = sqlite3.connect(
                self._path, timeout=30, isolation_level=None, check_same_thread=False
            )
            connection.executescript(f"PRAGMA foreign_keys = ON; {_TABLES}")
            self._connection = connection
        return self._connection


def _read(path: Path, start: int, size: int) -> bytes:
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return os.pread(fd, size, start)
        finally:
            os.close(fd)
    except OSError:
        return b""
