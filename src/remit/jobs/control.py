"""What a user does to a job that exists: cancel it, unblock it, answer it or follow it up."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from remit.core.errors import RemitError, UsageError
from remit.core.job import ENDED, Approval, Job, dollars
from remit.core.terminal import valid_unicode
from remit.gate.acts import record_act
from remit.jobs import states
from remit.jobs.folders import JobFolder
from remit.jobs.queue.dispatch import handing_over
from remit.jobs.request import checked_budget
from remit.ledger.jobs import find_job, find_owner, jobs_in, open_approvals
from remit.ledger.log import Ledger

_CANCEL_SECONDS = 30


def cancel(ledger: Ledger, job_id: str) -> Job:
    """Returns once the job has stopped. Its work is kept."""
    if (job := stop(ledger, job_id)).on:
        from remit.jobs.fleet.steering import withdraw

        withdraw(ledger, job)
    return job


def stop(ledger: Ledger, job_id: str) -> Job:
    """The ledger's part of a cancel."""
    with ledger.database.transaction():
        job = find_job(ledger, job_id)
        if job.state in ENDED:
            raise RemitError(f"Job {job.id} has ended already: it is {job.state}.")
        record_act(ledger, "cancel", {}, job.id)
        if job.state == "running":
            states.update(ledger, job.id, cancelling=True)
        else:
            states.end(ledger, job.id, "cancelled", None, "You cancelled it.")
    deadline = time.monotonic() + _CANCEL_SECONDS
    while (job := find_job(ledger, job.id)).state == "running":
        if _cancel_if_dead(ledger, job):
            continue
        if time.monotonic() > deadline:
            raise RemitError(
                f"Job {job.id} has not stopped yet.", "It is cancelled as soon as its process goes on."
            )
        time.sleep(0.1 if job.on else 0.01)
    return job


def _cancel_if_dead(ledger: Ledger, job: Job) -> bool:
    if job.on:
        from remit.jobs.fleet.steering import cancel_if_lost

        return cancel_if_lost(ledger, job)
    if not (lock := JobFolder(job.id).try_lock()):
        return False
    with closing(lock), ledger.database.transaction():
        if find_job(ledger, job.id).state == "running":
            states.end(ledger, job.id, "cancelled", None, "You cancelled it.")
    return True


def _handing_over(
    ledger: Ledger, job_ids: list[str], *, start: bool = True
) -> AbstractContextManager[object]:
    if not ledger.is_shared:
        return handing_over(job_ids, start=start)
    from remit.jobs.fleet.steering import dispatching

    return dispatching(ledger, job_ids)


def _is_alive(ledger: Ledger, job: Job) -> bool:
    if job.state != "running" or not job.on:
        return job.state == "running" and JobFolder(job.id).is_in_use()
    from remit.ledger.leases import is_held

    return is_held(ledger, job.id)


def unblock(ledger: Ledger, job_id: str, budget: float | None, dismiss: Sequence[str] = ()) -> list[str]:
    """The ids of the jobs that go on: this one, and all others that the same key blocked."""
    job = find_job(ledger, job_id)
    if job.state in ENDED:
        raise RemitError(
            f"Job {job.id} is {job.state}, not blocked.", f"`remit follow {job.id} TEXT` goes on with it."
        )
    if job.reason == "approval":
        raise RemitError(f"Job {job.id} waits for an approval.", "`remit approvals` shows it.")
    if job.reason == "budget" and not job.waits_for and (budget or 0) <= job.budget_usd:
        raise UsageError(
            f"Job {job.id} has used its budget of {dollars(job.budget_usd)}.",
            "Give it a higher one.",
        )
    changes = _budget_change(ledger, job, budget)
    if unknown := set(dismiss) - {each.id for each in job.findings}:
        raise UsageError(
            f"Job {job.id} has no finding {min(unknown)!r}.", f"`remit status {job.id}` lists them."
        )
    others = [each.id for each in _blocked_on_key(ledger, job.model) if each.waits_for == job.waits_for]
    job_ids = list(dict.fromkeys([job.id, *others]))
    with _handing_over(ledger, job_ids), ledger.database.transaction():
        record_act(ledger, "unblock", {**changes, "dismiss": list(dismiss)}, job.id)
        if changes:
            states.update(ledger, job.id, **changes)
        if job.reason == "secret":
            _settle_findings(ledger, job, dismiss)
        for each in job_ids:
            if find_job(ledger, each).state == "blocked":
                states.queue(ledger, each)
    return job_ids


def key_was_mended(ledger: Ledger, provider_name: str) -> int:
    job_ids = [job.id for job in _blocked_on_key(ledger, provider_name)]
    if job_ids:
        with handing_over(job_ids), ledger.database.transaction():
            for job in _blocked_on_key(ledger, provider_name):
                states.queue(ledger, job.id)
    return len(job_ids)


def find_approval(ledger: Ledger, prefix: str) -> tuple[int, Approval]:
    """Never by its job's id, which would also fit the job's next question, unseen."""
    prefix, waiting = prefix.strip().lower(), open_approvals(ledger).items()
    found = [(seq, each) for seq, each in waiting if prefix and each.id.startswith(prefix)]
    if len(found) != 1:
        problem = "Several approvals start with" if found else "No approval is waiting as"
        raise RemitError(f"{problem} {prefix!r}.", "`remit approvals` lists them.")
    return found[0]


def answer(
    ledger: Ledger,
    approval_id: str,
    *,
    approved: bool,
    note: str = "",
    hosts: Sequence[str] = (),
    grants: Sequence[str] = (),
) -> Approval:
    from remit.gate.approvals import record_answer

    seq, approval = find_approval(ledger, approval_id)
    owner = find_owner(ledger, approval.job)
    note = note and _redacted(ledger, owner, note)
    with (
        nullcontext() if owner.state == "chat" else _handing_over(ledger, [owner.id]),
        ledger.database.transaction(),
    ):
        if seq not in open_approvals(ledger):
            raise RemitError(f"Approval {approval.id} has just been answered.")
        record_answer(ledger, seq, approval, approved=approved, note=note, hosts=hosts, grants=grants)
        if find_owner(ledger, owner.id).state == "blocked":
            states.queue(ledger, owner.id)
    return approval


def follow(ledger: Ledger, job_id: str, text: str, budget: float | None) -> Job:
    """A job that is under way hears it before its next step. One that has stopped goes on."""
    job = find_job(ledger, job_id)
    if job.review == "rejected":
        raise RemitError(f"Job {job.id} was rejected.", "Submit a new one.")
    changes, text = _budget_change(ledger, job, budget), _redacted(ledger, job, text)
    start = {}
    if job.on:
        from remit.jobs.fleet.steering import send_next_start

        start = send_next_start(ledger, job)
    with (
        _handing_over(ledger, [job.id], start=not _is_alive(ledger, job)),
        ledger.database.transaction(),
    ):
        record_act(ledger, "follow", changes, job.id)
        ledger.append("follow", {}, job=job.id, payload=text)
        for seq, approval in open_approvals(ledger).items():
            if approval.job == job.id:
                ledger.append("answer", {"approved": False, "note": ""}, job=job.id, ref=seq)
        before, job = job, find_job(ledger, job.id)
        if start and job.state in ENDED and (job.commit, job.follows) == (before.commit, None):
            states.update(ledger, job.id, **start)
        if changes:
            states.update(ledger, job.id, **changes)
        if job.state in ENDED or job.reason in ("approval", "secret") or (changes and job.reason == "budget"):
            states.queue(ledger, job.id, review=None)
        return find_job(ledger, job.id)


def _budget_change(ledger: Ledger, job: Job, budget: float | None) -> dict[str, object]:
    if budget is None:
        return {}
    if _is_alive(ledger, job):
        raise RemitError(f"Job {job.id} is running, so its budget can't change now.")
    if checked_budget(budget) <= job.spent_usd:
        raise UsageError(
            f"Job {job.id} has spent {dollars(job.spent_usd)} already.", "A new budget is its total."
        )
    return {"budget_usd": budget}


def _blocked_on_key(ledger: Ledger, model: str) -> list[Job]:
    provider = model.partition("/")[0]
    return [
        job
        for job in jobs_in(ledger, "blocked")
        if job.reason == "key" and job.model.startswith(provider + "/")
    ]


def _settle_findings(ledger: Ledger, job: Job, dismissed: Sequence[str]) -> None:
    for finding in dismissed:
        ledger.append("dismissal", {"finding": finding}, job=job.id)
    if places := [
        f"{each.path}:{each.line} ({each.kind})" for each in job.findings if each.id not in dismissed
    ]:
        text = (
            f"Your change holds secrets, so it can't be handed off: {', '.join(places[:50])}. Line 0 is the "
            "file's name. Remove them: read such values from the environment, or use a plain dummy in a test."
        )
        ledger.append("follow", {}, job=job.id, payload=text)


def _redacted(ledger: Ledger, job: Job, text: str) -> str:
    from remit.jobs.review.work import redactor_for
    from remit.jobs.workspace_secrets import redactor_in

    redactor = redactor_in(Path(job.workspace)) if job.state == "chat" else redactor_for(ledger, job)
    return valid_unicode(redactor.redact(text))
