"""Put a job's stop on record: its report, its state, what it waits for, and word to the user."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from remit.core.errors import Blocked
from remit.core.job import Job, Wait
from remit.core.terminal import inert
from remit.effects import files
from remit.gate.attempts import DailyCapReached
from remit.gate.record import Record
from remit.jobs.conclusion import Conclusion
from remit.jobs.folders import JobFolder
from remit.jobs.notify import notify
from remit.jobs.sweep.housekeeping import keep_house
from remit.ledger.jobs import find_job, jobs_in, open_approvals

_OWN_FIELDS = (
    *("state", "reason", "branch", "verification", "warnings", "report", "answer", "tree", "commit"),
    *("waits_for", "cancelling", "candidate", "follows"),
)
_LONGEST_BACK_OFF_SECONDS = 900
_MAX_WAITS_IN_A_ROW = 40  # some nine hours of an outage


def finish(
    record: Record, conclusion: Conclusion, key: str, beside: Callable[[], None] | None = None
) -> None:
    """`key` is the fingerprint of the key that the job used. `beside` commits with the stop."""
    folder = JobFolder(record.job)
    folder.reserve.unlink(missing_ok=True)
    if conclusion.job.reason == "disk":
        files.remove(folder.trees)
    latest = find_job(record.ledger, record.job)
    conclusion.job = replace(
        conclusion.job,
        spent_usd=latest.spent_usd,
        base=latest.base,
        sandbox=latest.sandbox,
        model=latest.model,
    )
    if isinstance(conclusion.stop, Blocked) and conclusion.job.state == "blocked":
        conclusion.job = _with_wait(record, conclusion.job, conclusion.stop, key)
    with suppress(OSError):  # on a full disk the state matters more than the report
        if conclusion.job.state != "queued":
            files.write_whole(folder.report, inert(record.redact(conclusion.report())).encode())
            conclusion.job = replace(conclusion.job, report=str(folder.report))
    with record.transaction():
        if beside:
            beside()
        job = _after_late_words(record, conclusion)
        is_news = _is_news(record, job)
        fields = msgspec.to_builtins(job)
        own = {name: fields[name] for name in _OWN_FIELDS}
        record.add("job", {name: fields[name] for name in ("detail", "findings")}, own=own)
    spent = [folder.checkpoints, folder.git] if conclusion.is_settled else []
    for path in [*spent, *([] if conclusion.keeps_trees else [folder.trees])]:
        files.remove(path)
    if is_news:
        announce(record, job)
    if not record.ledger.is_shared:
        keep_house(record.ledger)


def announce(record: Record, job: Job) -> None:
    if job.state in ("done", "failed", "blocked"):
        notify(record, job, os.environ, private=job.privacy == "local_only")


def _with_wait(record: Record, job: Job, stop: Blocked, key: str) -> Job:
    if isinstance(stop, DailyCapReached):
        return replace(job, waits_for=Wait(room_usd=stop.needed_usd))
    if stop.reason == "key":
        return replace(job, waits_for=Wait(other_key_than=key))
    if stop.reason == "budget":
        return replace(
            job, detail=f"{record.redact(stop.message)} Raise it with `remit unblock {job.id} --budget USD`."
        )
    waits = _waits_in_a_row(record)
    if stop.retry_after is None:
        return job
    if waits >= _MAX_WAITS_IN_A_ROW:
        return replace(job, detail=f"{record.redact(stop.message)} Try again with `remit unblock {job.id}`.")
    now = time.time()
    until = now + max(stop.retry_after, min(stop.retry_after * 2**waits, _LONGEST_BACK_OFF_SECONDS))
    clock = time.strftime("%H:%M:%S", time.localtime(until))
    detail = f"{record.redact(stop.message)} It goes on by itself at {clock}."
    return replace(job, waits_for=Wait(span=(now, until)), detail=detail)


def _waits_in_a_row(record: Record) -> int:
    count = 0
    for event in record.ledger.events(record.job, "job", "outcome"):
        count = 0 if "stop" in event.facts else count + bool((event.facts.get("waits_for") or {}).get("span"))
    return count


def _after_late_words(record: Record, conclusion: Conclusion) -> Job:
    """The user may have cancelled, answered or followed up while the job was stopping."""
    job, ledger = replace(conclusion.job, cancelling=False), record.ledger
    reopened = replace(job, reason=None, detail="", waits_for=None, report=None)
    if find_job(ledger, job.id).cancelling:
        is_open = job.state in ("queued", "blocked")
        return replace(reopened, state="cancelled", detail="You cancelled it.") if is_open else job
    is_answered = job.reason == "approval" and all(
        each.job != job.id for each in open_approvals(ledger).values()
    )
    if is_answered or (conclusion.chosen and conclusion.chosen.transcript.unheard()):
        return replace(reopened, state="queued")
    return job


def _is_news(record: Record, job: Job) -> bool:
    """Not a wait that ends by itself soon, nor a dead key or a full day that another job has reported."""
    wait = job.waits_for
    if not wait or wait.span:
        return not wait

    def cause(each: Job) -> object:
        provider = each.model.partition("/")[0]
        return each.waits_for and (
            each.reason,
            each.waits_for.other_key_than,
            each.reason == "key" and provider,
        )

    return all(cause(other) != cause(job) for other in jobs_in(record.ledger, "blocked", waiting=True))
