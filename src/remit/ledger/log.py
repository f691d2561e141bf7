"""Append events to the chain, and read them back."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from remit.core.event import Event, Kind
from remit.core.home import state_dir
from remit.ledger.database import Database, Tables
from remit.ledger.head import START, Head, Mark
from remit.ledger.projection import project, today

NANO = 1e9
SELECT_EVENTS = "SELECT seq, time, job, kind, ref, nano_usd, facts FROM events"


def now() -> str:
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{milliseconds:03}Z"


def digest(data: bytes) -> str:
    import hashlib  # slow to import, and reading needs none

    return hashlib.sha256(data).hexdigest()


def chain_hash(previous: str, row: tuple[object, ...]) -> str:
    """`row` is an event's columns in the table's order, without the hash."""
    return digest(msgspec.json.encode((previous, *row)))


def to_event(row: tuple[Any, ...]) -> Event:
    """From a row of SELECT_EVENTS."""
    seq, stamp, job, kind, ref, nano_usd, facts = row
    return Event(seq, stamp, job, kind, ref, nano_usd / NANO, msgspec.json.decode(facts))


class Ledger:
    """This machine's own."""

    is_shared = False

    def __init__(self, path: Path | None = None) -> None:
        path = path or state_dir() / "remit.db"
        self.database: Tables = Database(path)
        self.head = Head(path.with_suffix(".head"))
        self.listener: Callable[[Event], None] | None = None

    def append(
        self,
        kind: Kind,
        facts: Mapping[str, Any],
        *,
        job: str | None = None,
        job_seq: int | None = None,
        ref: int | None = None,
        usd: float = 0.0,
        payload: object = None,
        durable: bool = True,
    ) -> int:
        """Only the gate calls this, with facts and a payload that it has redacted."""
        body = None if payload is None else msgspec.json.encode(payload)
        nano_usd, stamp, rows = round(usd * NANO), now(), self.database.rows
        with self.database.transaction(durable=durable):
            last = self.last()
            moves_head = self.database.after_commit is not None or self._reaches_head(last)
            seq, encoded = last.seq + 1, msgspec.json.encode(facts).decode()
            row = (seq, stamp, job, job_seq, kind, ref, nano_usd, encoded, digest(body) if body else None)
            mark = Mark(seq, chain_hash(last.hash, row))
            rows("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, mark.hash))
            self._appended(mark)
            if moves_head:
                self.database.after_commit = partial(self.head.advance, mark)
            if body:
                rows("INSERT INTO payloads VALUES (?, ?)", (seq, body.decode()))
            event = Event(seq, stamp, job, kind, ref, usd, dict(facts))
            project(rows, event, nano_usd)
        if self.listener:
            self.listener(event)
        return seq

    def _appended(self, mark: Mark) -> None:
        """For a ledger whose database is too far away to ask for its last event."""

    def last(self) -> Mark:
        found = self.database.rows("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1")
        return Mark(*found[0]) if found else START

    def holds(self, mark: Mark) -> bool:
        sql = "SELECT 1 FROM events WHERE seq = ? AND hash = ?"
        return mark == START or bool(self.database.rows(sql, mark))

    def _reaches_head(self, last: Mark) -> bool:
        """If it doesn't, the head stays where it is, as the evidence."""
        if not (marks := self.head.read()):
            if last == START:
                self.head.reset(START)
            return last == START
        if marks.newest == last or self.holds(marks.newest):
            return True
        if marks.synced != marks.newest:
            self.head.reset(marks.newest)  # or a restart would pass this cut off as a power cut
        return False

    def events(self, job: str, *kinds: Kind, after: int = 0) -> list[Event]:
        """Oldest first; of every kind if none is named."""
        wanted = f"AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        return self._events(f"job = ? AND seq > ? {wanted}", job, after, *kinds)

    def from_users(self, job: str, kind: Kind) -> list[Event]:
        """Events that were added from outside the job's own process. It is quick however long the job is."""
        return self._events("job = ? AND job_seq IS NULL AND kind = ?", job, kind)

    def referring_to(self, seq: int) -> list[Event]:
        return self._events("ref = ?", seq)

    def _events(self, condition: str, *values: object) -> list[Event]:
        return list(map(to_event, sorted(self.database.rows(f"{SELECT_EVENTS} WHERE {condition}", values))))

    def today(self) -> str:
        return today()

    def spent_today(self) -> float:
        """Later days count too, so that a clock set back opens no fresh allowance."""
        [(total,)] = self.database.rows("SELECT sum(nano_usd) FROM spend WHERE day >= ?", (self.today(),))
        return float(total or 0) / NANO

    def payload(self, seq: int) -> str | None:
        """As JSON text."""
        [(body,)] = self.database.rows("SELECT body FROM payloads WHERE seq = ?", (seq,)) or [(None,)]
        return None if body is None else str(body)

    def last_job_seq(self, job: str) -> int:
        return self.database.rows("SELECT max(job_seq) FROM events WHERE job = ?", (job,))[0][0] or 0

    def grants(self, workspace: str) -> set[str]:
        found = self.database.rows("SELECT subject FROM grants WHERE workspace = ?", (workspace,))
        return {subject for (subject,) in found}
