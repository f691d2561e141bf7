"""Jobs, for a calling agent. No tool here takes a model, a base, a test command or a higher budget."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from remit.core.errors import RemitError
from remit.core.job import ACTIVE, Approval, Job, dollars
from remit.core.terminal import inert, one_line, valid_unicode
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.review.work import diff_of, job_work
from remit.ledger.jobs import open_approvals
from remit.ledger.served import jobs_page
from remit.serve import approvals, jobs
from remit.serve.errors import Forbidden
from remit.serve.fields import Asked, Dollars, Line, Position, Text
from remit.serve.mcp.caller import Caller
from remit.serve.mcp.tool import Question, Tool, asking_for

_PAGE_CHARS = 40_000
_LOOK_SECONDS = 0.05
_BRIEF = ("id", "state", "reason", "branch", "verification", "review", "spent_usd", "budget_usd", "created")
_OF_ITS_WORK = ("detail", "answer", "warnings", "findings")
# Many clients give up on a call after a minute.
_Wait = Annotated[int, Meta(ge=0, le=50, description="Seconds to wait for the job to stop.")]


class OneJob(Asked, frozen=True):
    id: Line


class NewJob(Asked, frozen=True):
    task: Text
    budget: Annotated[Dollars | None, Meta(description="US dollars. At most the user's setting.")] = None
    read_only: Annotated[bool, Meta(description="Only answer a question about the code.")] = False
    wait: _Wait = 0


def job_submit(caller: Caller, asked: NewJob) -> object:
    """Hand a coding task to remit. It works in the background, in a sandbox, from the last commit, runs the
    tests and leaves a branch to review. It spends the user's money, and never edits their files."""
    most = repo_config.lower(load_settings().budget, load_config(caller.root).budget)
    if asked.budget and asked.budget > most:
        raise Forbidden(f"The user allows a job {dollars(most)}.", "Only they can raise that.")
    wanted = jobs.NewJob(task=asked.task, budget=asked.budget, read_only=asked.read_only or None)
    return job_status(caller, Status(jobs.submit_job(caller, wanted).id, asked.wait))


class Listing(Asked, frozen=True):
    before: Annotated[Line, Meta(description="The last id of the page before.")] = ""
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


def job_list(caller: Caller, asked: Listing) -> object:
    """This repository's jobs, newest first."""
    before, found = caller.job(asked.before).id if asked.before else None, list[Job]()
    roots = caller.setup.roots
    while len(found) < asked.limit and (page := jobs_page(caller.ledger, roots, (), before, asked.limit)):
        found += filter(caller.sees, page)
        before = page[-1].id
    return {"jobs": list(map(_brief, found[: asked.limit]))}


class Status(Asked, frozen=True):
    id: Line
    wait: _Wait = 0


def job_status(caller: Caller, asked: Status) -> object:
    """A job's state, cost, test verdict and answer, and the approvals that it waits for."""
    deadline = time.monotonic() + asked.wait
    while (job := caller.job(asked.id)).state in ACTIVE and time.monotonic() < deadline:
        if caller.gave_up.wait(_LOOK_SECONDS):
            break
    if job.state in ACTIVE:
        return _brief(job)
    try:
        with caller.screening(job) as cleared:
            facts = {name: msgspec.to_builtins(getattr(job, name)) for name in _OF_ITS_WORK}
            facts |= {name: cleared(facts[name] or "") for name in ("detail", "answer")}
            facts["approvals"] = [
                {"id": each.id, "category": each.category, "summary": cleared(each.summary)}
                for each in _waiting(caller, job)
            ]
    except Forbidden as why:
        facts = {"withheld": str(why)}
    return _brief(job) | {name: value for name, value in facts.items() if value}


class Page(Asked, frozen=True):
    id: Line
    offset: Annotated[Position, Meta(description="For a long one: where to go on.")] = 0


def job_diff(caller: Caller, asked: Page) -> str:
    """What a job has changed so far, as a unified diff."""
    with caller.screening(job := caller.job(asked.id)) as cleared:
        return _page(cleared(_diff(caller, job)), asked.offset)


def _diff(caller: Caller, job: Job) -> str:
    with job_work(caller.ledger, job) as (store, tree, redactor):
        if caller.excludes and any(caller.excludes(each.path) for each in store.changes(tree)):
            raise Forbidden(f"Job {job.id} changed an excluded file.", f"`remit diff {job.id}` shows it.")
        return valid_unicode(redactor.redact(os.fsdecode(store.diff(tree, "--patch"))))


def job_report(caller: Caller, asked: Page) -> str:
    """The report of a job that has stopped: what it did, what was tested, and what to look at."""
    with caller.screening(job := caller.job(asked.id)) as cleared:
        if not (markdown := jobs.job_report(caller, job.id).markdown):
            raise RemitError(f"Job {job.id} is {job.state}, and has no report yet.")
        return _page(caller.without_excluded_names(cleared(markdown)), asked.offset)


class FollowUp(Asked, frozen=True):
    id: Line
    text: Text
    wait: _Wait = 0


def job_follow(caller: Caller, asked: FollowUp) -> object:
    """Steer a running job, or go on with a finished one, within its budget. This denies what it waits for."""
    job = jobs.follow_job(caller, asked.id, jobs.FollowUp(text=asked.text))
    return job_status(caller, Status(job.id, asked.wait))


def job_cancel(caller: Caller, asked: OneJob) -> object:
    """Stop a job. Its work is kept."""
    return _brief(jobs.cancel_job(caller, asked.id))


def job_ask_user(caller: Caller, asked: OneJob) -> object:
    """Put the action that a blocked job waits for to the user. Only they can approve it."""
    job = caller.job(asked.id)
    if not (waiting := _waiting(caller, job)):
        raise RemitError(f"Job {job.id} waits for no approval.")
    if approvals.show_approval(caller, waiting[0].id).request:
        raise RemitError(f"The user must read its next request first, with `remit requests {job.id}`.")
    raise asking_for(waiting[:1], lambda again, _: _brief(again.job(job.id)), "The job then goes on.")


def job_merge(caller: Caller, asked: OneJob) -> object:
    """Ask the user to take a finished job's work into their current branch, and do so if they agree."""
    if (job := caller.job(asked.id)).state != "done" or not job.branch:
        raise RemitError(f"Job {job.id} has no finished branch.", "`remit merge` lets the user decide.")
    facts = [f"Tests: {job.verification}.", *(f"Warning: {each}." for each in job.warnings)]
    with suppress(RemitError):
        facts.append(inert(diff_of(caller.ledger, job, stat=True))[-_PAGE_CHARS // 10 :])

    def merge(again: Caller) -> object:
        merged = jobs.merge_job(again, job.id, jobs.Merging(commit=job.commit))
        return _brief(merged.job) | {"into": merged.into, "commit": merged.commit}

    raise _asking(
        job, "merge", f"Merge job {job.id} into the current branch of {job.workspace}?", facts, merge
    )


def job_reject(caller: Caller, asked: OneJob) -> object:
    """Ask the user to turn a job down, and if they agree, stop it and delete its branch."""
    job = caller.job(asked.id)
    question = f"Reject job {job.id}, and delete its branch?"
    raise _asking(job, "reject", question, [], lambda again: _brief(jobs.reject_job(again, job.id).job))


def _asking(
    job: Job, verb: str, question: str, facts: list[str], act: Callable[[Caller], object]
) -> Question:
    def then(caller: Caller, agreed: bool) -> object:
        if not agreed:
            raise Forbidden(f"The user chose not to {verb} job {job.id}.")
        return act(caller)

    return Question(
        "\n".join([question, f"Task: {one_line(job.task, 300)}", *facts]),
        then,
        f"Nothing was done: that is the user's decision. Ask them to run `remit {verb} {job.id}` themselves.",
        job=job.id,
    )


def _waiting(caller: Caller, job: Job) -> list[Approval]:
    return [each for each in open_approvals(caller.ledger).values() if each.job == job.id]


def _brief(job: Job) -> dict[str, Any]:
    facts = {name: getattr(job, name) for name in _BRIEF}
    return facts | {"task": one_line(job.task, 200)}


def _page(text: str, offset: int) -> str:
    end = offset + _PAGE_CHARS
    return text[offset:end] + f"\n[There is more. Go on with offset {end}.]" * (len(text) > end)


TOOLS = (
    Tool(job_submit, "adds", reaches_out=True),
    Tool(job_list),
    Tool(job_status),
    Tool(job_diff),
    Tool(job_report),
    Tool(job_follow, "adds", reaches_out=True),
    Tool(job_cancel, "may destroy", needs_writes=True),
    Tool(job_ask_user, "may destroy", reaches_out=True, needs_writes=True),
    Tool(job_merge, "may destroy", needs_writes=True),
    Tool(job_reject, "may destroy", needs_writes=True),
)
