"""Drop the payloads of old jobs. The chain holds only their hashes, so it stays whole."""

import time

from remit.core.errors import RemitError
from remit.ledger.audit import record_pruning
from remit.ledger.log import Ledger

# What a follow-up needs: the job's order, and how the tests did before its first change.
_SPARE = (
    "e.kind <> 'job' AND NOT (e.kind = 'check' AND e.facts LIKE '%\"on\":\"base\"%'"
    ' AND j.fields LIKE \'%"commit":"%\' AND j.fields NOT LIKE \'%"review":"rejected"%\')'
)
_PATIENCE_SECONDS = 5
_JOINED = "events e ON e.seq = p.seq CROSS JOIN jobs j ON j.id = e.job"


def spare_bytes(ledger: Ledger) -> dict[str, int]:
    """For each job, how much `prune` would drop."""
    sql = f"SELECT e.job, sum(length(CAST(body AS BLOB))) FROM payloads p CROSS JOIN {_JOINED}"
    return dict(ledger.database.rows(f"{sql} WHERE {_SPARE} GROUP BY e.job"))


def prune(ledger: Ledger, job_id: str) -> None:
    """All at once, since half a conversation can't be sent to a model."""
    spare = f"SELECT e.seq FROM events e JOIN jobs j ON j.id = e.job WHERE e.job = ? AND {_SPARE}"
    with ledger.database.transaction():
        # Counted first, since SQLite has RETURNING only from 3.35.
        [(count,)] = ledger.database.rows(f"SELECT count(*) FROM payloads WHERE seq IN ({spare})", (job_id,))
        if count:
            ledger.database.rows(f"DELETE FROM payloads WHERE seq IN ({spare})", (job_id,))
            record_pruning(ledger, job_id, count)


def has_free_pages(ledger: Ledger) -> bool:
    return bool(ledger.database.rows("PRAGMA freelist_count")[0][0])


def scrub(ledger: Ledger, *, rewrite: bool) -> None:
    """Empty the write-ahead log, which holds old pages. A rewrite shrinks the file, but stalls writers."""
    if rewrite:
        ledger.database.rows("VACUUM")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    # SQLite doesn't wait for another process's checkpoint. It answers "busy" in a row, not by an error.
    while ledger.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
        if time.monotonic() > deadline:
            raise RemitError("Another process is reading the ledger, so its log still holds pruned text.")
        time.sleep(0.02)
