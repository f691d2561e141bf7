"""The graph's SQLite file: each file's facts, and which files hold each name."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from remit import __version__
from remit.brain.entries import Entry, Role, names_in
from remit.brain.facts import Facts, Import
from remit.effects.locks import FileLock

FORMAT = 6  # raise it when the same bytes would give other facts
_SCHEMA = """
CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INTEGER, left_out TEXT, digest TEXT,
                    has_errors INTEGER, definitions INTEGER);
CREATE TABLE imports (file INTEGER PRIMARY KEY, imports BLOB);
CREATE TABLE facts (file INTEGER PRIMARY KEY, checksum INTEGER, facts BLOB);
CREATE TABLE names (role INTEGER, name TEXT, file INTEGER, PRIMARY KEY (role, name, file)) WITHOUT ROWID;
"""
_FACTS, _IMPORTS = msgspec.msgpack.Decoder(Facts), msgspec.msgpack.Decoder(list[Import])
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)

# Its number, the stamp of the file that was read, and why it was left out.
Row = tuple[int, int, str]


class Damaged(Exception):
    pass


def is_damage(error: Exception) -> bool:
    """As against a full disk, say, which a new graph would not mend."""
    if isinstance(error, sqlite3.DatabaseError):
        return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _CORRUPT
    return isinstance(error, Damaged | msgspec.DecodeError)


class Store:
    """Between `rows` and `close` it shows one state, whatever other processes write meanwhile."""

    def __init__(self, file: Path, *, anew: bool = False) -> None:
        self._file, self._lock_file = file, file.with_name(file.name + ".lock")
        if anew or not self._connect():
            with self.locked():
                if anew or not self._connect():
                    self._create()

    def _mark(self) -> int:
        """A file's change time can't be chosen, so a graph that was copied here has the wrong mark."""
        made = self._lock_file.stat().st_ctime_ns
        return zlib.crc32(f"{FORMAT} {__version__} {made}".encode()) >> 1 or 1

    def _connect(self) -> bool:
        if not (self._file.exists() and self._lock_file.exists()) or self._file.is_symlink():
            return False
        self._db = sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            if self._db.execute("PRAGMA user_version").fetchone()[0] == self._mark():
                self._db.execute("PRAGMA synchronous = NORMAL")
                return True
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        self._db.close()
        return False

    def _create(self) -> None:
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{self._file}{suffix}").unlink(missing_ok=True)
        self._db = sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)
        self._db.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;"
            f"BEGIN; {_SCHEMA} PRAGMA user_version = {self._mark()}; COMMIT"
        )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self._lock_file)
        try:
            lock.acquire()
            yield
        finally:
            lock.close()

    def rows(self) -> dict[str, Row]:
        """Commit what was written, and take the newest state."""
        self.commit()
        rows = self._db.execute("SELECT path, id, stamp, left_out FROM files")
        return {row[0]: row[1:] for row in rows}

    def commit(self) -> None:
        self._db.commit()
        self._db.execute("BEGIN")

    def facts(self, file: int) -> Facts:
        row = self._db.execute("SELECT checksum, facts FROM facts WHERE file = ?", (file,)).fetchone()
        if not row or not isinstance(row[1], bytes) or zlib.crc32(row[1]) != row[0]:
            raise Damaged
        return _FACTS.decode(row[1])

    def imports(self) -> dict[int, list[Import]]:
        return {file: _IMPORTS.decode(data) for file, data in self._db.execute("SELECT * FROM imports")}

    def files_with(self, role: Role, name: str) -> list[int]:
        rows = self._db.execute("SELECT file FROM names WHERE role = ? AND name = ?", (role, name))
        return [file for (file,) in rows]

    def names(self, role: Role) -> Iterator[tuple[str, int]]:
        return self._db.execute("SELECT name, file FROM names WHERE role = ?", (role,))

    def details(self) -> dict[int, tuple[str, int, int]]:
        """Each file's digest, whether it has syntax errors, and its number of definitions."""
        rows = self._db.execute("SELECT id, digest, has_errors, definitions FROM files")
        return {row[0]: row[1:] for row in rows}

    def restamp(self, file: int, digest: str, stamp: int) -> bool:
        """False if the content is another."""
        update = "UPDATE files SET stamp = ? WHERE id = ? AND digest = ?"
        return self._db.execute(update, (stamp, file, digest)).rowcount == 1

    def remove(self, row: Row) -> None:
        file, _, left_out = row
        if not left_out:
            self._names("DELETE FROM names WHERE role = ? AND name = ? AND file = ?", file, self.facts(file))
        for table, column in (("files", "id"), ("facts", "file"), ("imports", "file")):
            self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", (file,))

    def add(self, path: str, stamp: int, digest: str, entry: Entry) -> None:
        facts = entry.facts or Facts()
        values = path, stamp, entry.left_out, digest, facts.has_errors, len(facts.definitions)
        file = self._db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
        if entry.facts and file:
            data = msgspec.msgpack.encode(facts)
            self._db.execute("INSERT INTO facts VALUES (?, ?, ?)", (file, zlib.crc32(data), data))
            if facts.imports:
                imports = msgspec.msgpack.encode(facts.imports)
                self._db.execute("INSERT INTO imports VALUES (?, ?)", (file, imports))
            self._names("INSERT INTO names VALUES (?, ?, ?)", file, facts)

    def _names(self, statement: str, file: int, facts: Facts) -> None:
        for role, names in names_in(facts):
            if names:
                self._db.executemany(statement, [(role.value, name, file) for name in names])
