"""Look-ups for a server: within its workspaces, and a page at a time."""

from collections.abc import Iterator, Sequence

import msgspec

from remit.core.event import Event
from remit.core.job import Job
from remit.ledger.allowances import first_since, owned_by
from remit.ledger.history import COLUMNS, Action, Filter, to_action
from remit.ledger.jobs import select_rows
from remit.ledger.log import NANO, SELECT_EVENTS, Ledger, to_event

_ACTIONS_AT_ONCE = 200


class _Placed(msgspec.Struct):
    workspace: str | None = None


def starting_with(ledger: Ledger, workspaces: Sequence[str], prefix: str) -> list[Job]:
    """Jobs and chats."""
    found = select_rows(ledger, "WHERE id >= ? AND id < ? LIMIT 100", prefix, prefix + "~") if prefix else []
    return [each for each in found if each.workspace in workspaces]


def rows_named(ledger: Ledger, ids: Sequence[str]) -> dict[str, Job]:
    return (
        {each.id: each for each in select_rows(ledger, f"WHERE id IN ({_marks(ids)})", *ids)} if ids else {}
    )


def jobs_page(
    ledger: Ledger, workspaces: Sequence[str], states: Sequence[str], before: str | None, limit: int
) -> list[Job]:
    """Newest first."""
    kind = f"state IN ({_marks(states)})" if states else "state <> 'chat'"
    return _page(ledger, workspaces, kind, states, before, limit)


def chats_page(
    ledger: Ledger, workspaces: Sequence[str], initiator: str, before: str | None, limit: int
) -> list[Job]:
    """Newest first, of those in which something was said."""
    kind = "state = 'chat' AND fields LIKE ? AND fields NOT LIKE ?"
    return _page(ledger, workspaces, kind, (owned_by(initiator), '%"task":""%'), before, limit)


def workspaces_with_chats(ledger: Ledger) -> list[str]:
    return [
        each for (each,) in ledger.database.rows("SELECT DISTINCT workspace FROM jobs WHERE state = 'chat'")
    ]


def has_begun_work(ledger: Ledger, initiator: str) -> bool:
    return bool(select_rows(ledger, "WHERE fields LIKE ? LIMIT 1", owned_by(initiator)))


def _page(
    ledger: Ledger,
    workspaces: Sequence[str],
    kind: str,
    values: Sequence[str],
    before: str | None,
    limit: int,
) -> list[Job]:
    older, mark = ("AND seq < (SELECT seq FROM jobs WHERE id = ?)", [before]) if before else ("", [])
    clause = f"WHERE workspace IN ({_marks(workspaces)}) AND {kind} {older} ORDER BY seq DESC LIMIT ?"
    return select_rows(ledger, clause, *workspaces, *values, *mark, limit)


def events_after(ledger: Ledger, after: int, limit: int, job: str | None = None) -> list[Event]:
    """Oldest first."""
    whose, values = ("job = ? AND", [job]) if job else ("", [])
    sql = f"{SELECT_EVENTS} WHERE {whose} seq > ? ORDER BY seq LIMIT ?"
    return list(map(to_event, ledger.database.rows(sql, (*values, after, limit))))


def actions_before(
    ledger: Ledger, wanted: Filter, before: int, words: Sequence[str], initiator: str | None
) -> Iterator[list[tuple[Action, str | None]]]:
    """Pages, newest first. `words` narrow them down roughly. With `initiator`, its own work only.

    Each comes with the workspace that it names itself, as one may that belongs to no job.
    """
    clause, values = wanted.sql()
    if initiator:
        clause += " AND (a.facts LIKE ? OR (SELECT fields FROM jobs WHERE id = a.job) LIKE ?)"
        values += [owned_by(initiator)] * 2
    for word in words:
        clause += " AND lower(a.facts || coalesce(o.facts, '') || coalesce(a.job, '')) LIKE ?"
        values.append(f"%{''.join(map(_in_pattern, word))}%")
    sql = (
        f"SELECT {COLUMNS} FROM events a LEFT JOIN events o ON o.ref = a.seq AND o.kind = 'outcome'"
        f" WHERE a.seq < ? AND a.time >= ? AND a.time < ? AND a.kind = 'action' {clause}"
        f" ORDER BY a.seq DESC LIMIT {_ACTIONS_AT_ONCE}"
    )
    while rows := ledger.database.rows(sql, (before, wanted.since, wanted.until, *values)):
        placed = ((to_action(row), msgspec.json.decode(row[4], type=_Placed).workspace) for row in rows)
        yield [each for each in placed if wanted.admits(each[0])]
        before = rows[-1][0]


def spend_by_minute(
    ledger: Ledger, workspaces: Sequence[str], since: str, initiator: str | None
) -> list[tuple[str, float]]:
    """Each minute in UTC, as `2026-03-01T14:30`, which fits into the days of any time zone."""
    own, values = ("AND j.fields LIKE ?", [owned_by(initiator)]) if initiator else ("", [])
    rows = ledger.database.rows(
        "SELECT substr(e.time, 1, 16), sum(e.nano_usd) FROM events e CROSS JOIN jobs j"
        f" WHERE e.seq >= ? AND e.nano_usd <> 0 AND j.id = e.job AND j.workspace IN ({_marks(workspaces)})"
        f" {own} GROUP BY 1",
        (first_since(ledger, since), *workspaces, *values),
    )
    return [(minute, float(nano_usd) / NANO) for minute, nano_usd in rows]


def _in_pattern(letter: str) -> str:
    """Anything stands for one that JSON escapes, or whose other case SQLite doesn't know."""
    is_plain = letter.isprintable() and letter not in '"\\' and (letter.isascii() or letter == letter.upper())
    return letter if is_plain else "%"


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
