"""Jobs: submit, watch, review and steer."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from remit.core.errors import Blocked
from remit.core.job import Job, Privacy
from remit.core.terminal import valid_unicode
from remit.gate.acts import record_act
from remit.jobs import control
from remit.jobs.order import load_order
from remit.jobs.queue.queueing import queue_job
from remit.jobs.request import (
    MOST_ATTEMPTS,
    MOST_CANDIDATES,
    Request,
    check_candidates,
    checked_text,
    new_job_id,
)
from remit.jobs.review import merging, rejecting
from remit.jobs.review.work import diff_of
from remit.ledger import served
from remit.ledger.jobs import find_job
from remit.serve import feed
from remit.serve.approvals import require_other_than_initiator
from remit.serve.errors import Forbidden
from remit.serve.fields import Asked, Dollars, InWorkspace, Line, Lines, PageSize, Position, Text
from remit.serve.setup import Flags, FlagsAsked
from remit.serve.visit import Visit


class JobsWanted(InWorkspace, frozen=True, kw_only=True):
    state: tuple[Literal["queued", "running", "blocked", "done", "failed", "cancelled"], ...] = ()
    before: Line | None = None  # the last id of the page before
    limit: PageSize = 25


def list_jobs(visit: Visit, asked: JobsWanted) -> list[Job]:
    """The jobs, newest first."""
    roots, before = visit.roots(asked.workspace), visit.job(asked.before).id if asked.before else None
    return served.jobs_page(visit.ledger, roots, sorted(set(asked.state)), before, asked.limit)


def show_job(visit: Visit, id: str) -> Job:
    """One job."""
    return visit.job(id)


class NewJob(FlagsAsked, frozen=True, kw_only=True):
    task: Text
    budget: Dollars | None = None
    model: Line | None = None
    privacy: Privacy = "standard"
    base: Line = "HEAD"
    verify: Lines = ()
    attempts: Annotated[int, Meta(ge=1, le=MOST_ATTEMPTS)] = 3
    candidates: Annotated[int, Meta(ge=1, le=MOST_CANDIDATES)] = 1
    apps: Lines = ()


def request_for(visit: Visit, asked: NewJob, job_id: str) -> Request:
    read_only = visit.setup.flags.tightened(asked).read_only
    check_candidates(asked.candidates, read_only=read_only)
    return Request(
        id=job_id,
        task=checked_text(asked.task, "task", '{"task": "fix the failing test"}'),
        folder=str(visit.workspace(asked.workspace)),
        base=asked.base,
        model=asked.model or visit.setup.model,
        budget=asked.budget,
        privacy=asked.privacy,
        verify=asked.verify,
        attempts=asked.attempts,
        candidates=asked.candidates,
        read_only=read_only,
        apps=asked.apps,
        no_sandbox=visit.setup.no_sandbox,
        initiator=visit.token.initiator,
        allowance_usd=visit.token.daily_budget_usd,
    )


def submit_job(visit: Visit, asked: NewJob) -> Job:
    """Queue a job."""
    request = request_for(visit, asked, new_job_id(visit.ledger))
    _require_within(visit.setup.flags.tightened(asked), request.read_only, bool(request.apps))
    job = queue_job(visit.ledger, request, start_worker=True)
    record_act(visit.ledger, "submit", {}, job.id)
    return job


def _require_within(flags: Flags, read_only: bool, has_apps: bool) -> None:
    """A job knows only `read_only`, so one that could pass another flag doesn't run."""
    if (flags.read_only or flags.dry_run) and not read_only:
        flag = "read_only" if flags.read_only else "dry_run"
        raise Forbidden(f"This job would write a branch, which {flag} rules out.", "Use a read-only one.")
    if has_apps and (flags.strict or flags.dry_run):
        raise Forbidden("A job can't use an app under strict or dry_run.", "A chat can.")


def _steerable(visit: Visit, prefix: str) -> Job:
    job, token = visit.job(prefix), visit.token
    order = load_order(visit.ledger, job.id)
    _require_within(visit.setup.flags, order.read_only, bool(order.apps))
    if order.no_sandbox and not visit.setup.no_sandbox:
        raise Forbidden(f"Job {job.id} runs without a sandbox, so only a terminal can steer it.")
    is_charged_to_it = (job.initiator, job.allowance_usd) == (token.initiator, token.daily_budget_usd)
    if token.daily_budget_usd is not None and not is_charged_to_it:
        raise Forbidden(f"The token {token.name} has a daily budget, so it steers only its own jobs.")
    return job


class FollowUp(Asked, frozen=True, kw_only=True):
    text: Text
    budget: Dollars | None = None  # the new total


def follow_job(visit: Visit, id: str, asked: FollowUp) -> Job:
    """Steer a running job, or go on with a finished one on its branch."""
    text = checked_text(asked.text, "text", '{"text": "add a test"}')
    return control.follow(visit.ledger, _steerable(visit, id).id, text, asked.budget)


class Unblocking(Asked, frozen=True, kw_only=True):
    budget: Dollars | None = None  # the new total
    dismiss: Lines = ()  # the ids of findings that are false


def unblock_job(visit: Visit, id: str, asked: Unblocking) -> Job:
    """Let a blocked job go on. Dismissing a finding takes an approver."""
    job = _steerable(visit, id)
    if asked.dismiss:
        visit.token.require("approver")
        require_other_than_initiator(visit, job)
    control.unblock(visit.ledger, job.id, asked.budget, asked.dismiss)
    return find_job(visit.ledger, job.id)


def cancel_job(visit: Visit, id: str) -> Job:
    """Stop a job. Its work is kept."""
    return control.cancel(visit.ledger, visit.job(id).id)


class EventsWanted(Asked, frozen=True, kw_only=True):
    after: Position = 0
    limit: PageSize = 500


def job_events(visit: Visit, id: str, asked: EventsWanted) -> list[feed.Step]:
    """A job's steps, oldest first."""
    events = served.events_after(visit.ledger, asked.after, asked.limit, visit.job(id).id)
    return [feed.step_of(each) for each in events]


class Diff(Struct, frozen=True):
    diff: str  # unified, and redacted


def job_diff(visit: Visit, id: str) -> Diff:
    """What a job has changed so far."""
    return Diff(valid_unicode(diff_of(visit.ledger, visit.job(id), stat=False)))


class TestRun(Struct, frozen=True):
    time: str
    on: str  # the base, or the job's work
    step: str
    summary: str
    cached: bool


class Report(Struct, frozen=True):
    markdown: str | None  # None until the job has stopped
    tests: list[TestRun]


def job_report(visit: Visit, id: str) -> Report:
    """A job's report and its test runs."""
    job, markdown = visit.job(id), None
    with suppress(FileNotFoundError):
        markdown = Path(job.report).read_text(encoding="utf-8") if job.report else None
    checks = ((each.time, each.facts) for each in visit.ledger.events(job.id, "check"))
    return Report(
        markdown,
        [
            TestRun(time, facts["on"], facts.get("step") or "", facts["summary"], bool(facts.get("cached")))
            for time, facts in checks
        ],
    )


class Merging(Asked, frozen=True, kw_only=True):
    message: Text | None = None
    allow_failed: bool = False
    commit: Line | None = None  # the job's `commit` as it was reviewed; if it has moved on, nothing is merged


class Merged(Struct, frozen=True):
    job: Job
    into: str
    commit: str | None  # None if the work was there already


def merge_job(visit: Visit, id: str, asked: Merging) -> Merged:
    """Take a job's work into the workspace's current branch."""
    visit.setup.flags.require_writes("merge")
    require_other_than_initiator(visit, job := visit.job(id))

    def unfinished(job: Job) -> None:
        if not asked.allow_failed:
            raise Blocked(
                "unfinished", f"Job {job.id} is {job.state}.", "Set allow_failed to merge it anyway."
            )

    def hooks(paths: list[str], _: str) -> None:
        problem = f"The job changed what the server's hooks run, outside any sandbox: {', '.join(paths)}."
        raise Blocked("hooks", problem, f"Run `remit merge {job.id}` in a terminal there.")

    message, questions = (asked.message or "").strip() or None, merging.Questions(unfinished, hooks)
    merged = merging.merge(visit.ledger, job.id, Path(job.workspace), message, questions, asked.commit)
    return Merged(find_job(visit.ledger, job.id), merged.into, merged.commit)


class Branch(Struct, frozen=True):
    name: str
    tip: str
    stays_because: str  # empty if it was deleted


class Rejected(Struct, frozen=True):
    job: Job
    branches: list[Branch]


def reject_job(visit: Visit, id: str) -> Rejected:
    """Turn a job down: stop it if it is open, and delete its branch."""
    visit.setup.flags.require_writes("delete a branch")
    job, branches = rejecting.reject(visit.ledger, visit.job(id).id)
    return Rejected(find_job(visit.ledger, job.id), [Branch(*each) for each in branches])
