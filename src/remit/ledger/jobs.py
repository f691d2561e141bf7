"""Look jobs up. A chat owns events, spend and questions as a job does, so it is a row in the state `chat`."""

import re

import msgspec

from remit.core.errors import RemitError
from remit.core.job import Approval, Job, State
from remit.ledger.log import NANO, Ledger

_IS_JOB = "state <> 'chat'"


def find_job(ledger: Ledger, prefix: str) -> Job:
    return _find(ledger, prefix, takes_chats=False)


def find_owner(ledger: Ledger, prefix: str) -> Job:
    """A job or a chat."""
    return _find(ledger, prefix, takes_chats=True)


def typed_id(typed: str) -> str:
    """The start of an id. The name of a job's branch serves too."""
    return typed.strip().lower().removeprefix("remit/")


def _starting(ledger: Ledger, prefix: str) -> list[Job]:
    """The first few, and jobs before chats."""
    clause = "WHERE id >= ? AND id < ? ORDER BY state = 'chat', id LIMIT 5"
    return select_rows(ledger, clause, prefix, prefix + "~") if prefix else []


def _find(ledger: Ledger, typed: str, *, takes_chats: bool) -> Job:
    rows = _starting(ledger, prefix := typed_id(typed))
    found = [each for each in rows if takes_chats or each.state != "chat"]
    if rows and not found:
        raise RemitError(
            f"There is no job {prefix!r}: that is a chat.",
            f"`remit history --job {rows[0].id}` shows what it did.",
        )
    if not found:
        raise RemitError(f"There is no job {prefix!r}.", "`remit status --all` lists them.")
    if len(found) > 1:
        ids = ", ".join(job.id for job in found)
        raise RemitError(f"Several jobs start with {prefix!r}: {ids}.", "Give more of the id.")
    if ledger.is_shared:
        _require_plain(found[0])
    return found[0]


def _require_plain(job: Job) -> None:
    """Another machine may have written it, and these become names of files and arguments of git."""
    ids = "".join(filter(None, (job.id, job.base, job.tree, job.commit, job.follows, job.fetched)))
    if not ids.isalnum() or (job.branch and not re.fullmatch(rf"remit/{job.id}(-\d+)?", job.branch)):
        raise RemitError(f"The fleet's database names a commit or a branch that can't be job {job.id}'s.")


def ids_starting(ledger: Ledger, prefix: str) -> list[str]:
    """The first few, of jobs and chats."""
    return [each.id for each in _starting(ledger, prefix)]


def recent_jobs(ledger: Ledger, workspace: str | None, limit: int) -> list[Job]:
    """Newest first, in one workspace or in all."""
    if workspace is None:
        return select_rows(ledger, f"WHERE {_IS_JOB} ORDER BY seq DESC LIMIT ?", limit)
    return select_rows(
        ledger, f"WHERE workspace = ? AND {_IS_JOB} ORDER BY seq DESC LIMIT ?", workspace, limit
    )


def recent_chats(ledger: Ledger, workspace: str) -> list[Job]:
    """The one that was used last comes first."""
    chats = select_rows(ledger, f"WHERE workspace = ? AND NOT {_IS_JOB} ORDER BY seq DESC", workspace)
    return sorted(chats, key=lambda chat: chat.updated, reverse=True)


def last_used(ledger: Ledger, workspace: str) -> Job:
    """Its newest job or chat."""
    return select_rows(ledger, "WHERE workspace = ? ORDER BY seq DESC LIMIT 1", workspace)[0]


def jobs_in(ledger: Ledger, *states: State, waiting: bool = False, limit: int = 1 << 30) -> list[Job]:
    """Oldest first. `waiting` keeps those that can go on by themselves."""
    clause = f"WHERE state IN ({', '.join('?' * len(states))}) AND waits >= ? ORDER BY seq LIMIT ?"
    return select_rows(ledger, clause, *states, int(waiting), limit)


def is_taken(ledger: Ledger, job_id: str) -> bool:
    return bool(ledger.database.rows("SELECT 1 FROM jobs WHERE id = ?", (job_id,)))


def open_approvals(ledger: Ledger) -> dict[int, Approval]:
    """By the event that asked, oldest first."""
    rows = ledger.database.rows(
        "SELECT seq, q.job, facts FROM questions q JOIN events USING (seq) ORDER BY seq"
    )
    return {
        seq: msgspec.convert(msgspec.json.decode(facts) | {"job": job}, Approval) for seq, job, facts in rows
    }


def select_rows(ledger: Ledger, clause: str, *values: object) -> list[Job]:
    """Jobs and chats. `clause` is SQL, so it is for this package only."""
    return [
        msgspec.structs.replace(msgspec.json.decode(fields, type=Job), spent_usd=nano_usd / NANO)
        for fields, nano_usd in ledger.database.rows(f"SELECT fields, nano_usd FROM jobs {clause}", values)
    ]
