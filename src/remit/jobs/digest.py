"""The morning view: every job, chat and call, in any workspace, that still wants the user's attention."""

from collections import defaultdict
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from remit.core.home import checkout_of
from remit.core.job import ENDED, Job
from remit.jobs.configuration.settings import load_settings
from remit.jobs.folders import JobFolder
from remit.jobs.queue.dispatch import live_workers
from remit.jobs.queue.waking import needs_a_worker
from remit.jobs.review.branches import unmerged_branches
from remit.jobs.sweep.tally import idle_days
from remit.ledger.batches import CALL_PREFIX
from remit.ledger.jobs import find_owner, jobs_in, open_approvals
from remit.ledger.log import Ledger

_NEWS_DAYS = 7  # for a job that left nothing to merge or reject


class Waiting(Struct, frozen=True):
    """Jobs that one act lets go on."""

    reason: str
    detail: str
    commands: list[str]
    jobs: list[Job]


class Digest(Struct, frozen=True, omit_defaults=True):
    ready: list[Job]
    answered: list[Job]
    waiting: list[Waiting]
    running: list[Job]
    interrupted: list[Job]  # running, by the ledger, but their process is dead
    queued: list[Job]
    failed: list[Job]
    needs_worker: bool
    spent_usd: float  # by the jobs above
    spent_today_usd: float
    daily_budget_usd: float | None
    fleet: "Digest | None" = None  # this machine's jobs there, with the whole fleet's spend


def digest(ledger: Ledger) -> Digest:
    unmerged = cache(unmerged_branches)

    def is_open(job: Job) -> bool:
        if job.state not in ENDED:
            return True
        if job.on and job.commit != job.fetched:  # its branch has yet to come home
            return True
        if job.state == "cancelled" and not job.branch:
            return False
        if not job.branch:
            return bool(job.tree) or idle_days(job) < _NEWS_DAYS
        # The user may have merged or deleted it with git.
        branches = unmerged(job.workspace)
        return branches is None or job.branch in branches

    jobs = jobs_in(ledger, "queued", "running", "blocked", "done", "failed", "cancelled")
    jobs = [job for job in jobs if not job.review and checkout_of(job.workspace)[0] == "/" and is_open(job)]
    asking = dict.fromkeys(each.job for each in open_approvals(ledger).values())
    chats = [owner for each in asking if (owner := find_owner(ledger, each)).state == "chat"]
    chats = [
        replace(each, task=each.task or "remit call") if each.id.startswith(CALL_PREFIX) else each
        for each in chats
    ]
    by_state: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        is_dead = job.state == "running" and not job.on and not JobFolder(job.id).is_in_use()
        state = "blocked" if job.id in asking else job.state
        by_state["interrupted" if is_dead else state].append(job)
    for_a_worker = by_state["queued"] or by_state["interrupted"] or any(map(needs_a_worker, jobs))
    return Digest(
        ready=[job for job in by_state["done"] if job.branch],
        answered=[job for job in by_state["done"] if not job.branch],
        waiting=_grouped(ledger, by_state["blocked"] + chats),
        running=by_state["running"],
        interrupted=by_state["interrupted"],
        queued=by_state["queued"],
        failed=by_state["failed"] + by_state["cancelled"],
        needs_worker=bool(for_a_worker) and not ledger.is_shared and not live_workers(),
        spent_usd=sum(job.spent_usd for job in jobs + chats),
        spent_today_usd=ledger.spent_today(),
        daily_budget_usd=load_settings().daily_budget,
    )


def _grouped(ledger: Ledger, blocked: list[Job]) -> list[Waiting]:
    approvals = defaultdict(list)
    for each in open_approvals(ledger).values():
        approvals[each.job].append(each)
    groups: dict[object, Waiting] = {}
    for job in blocked:
        cause: object = job.id
        provider, wait, detail = job.model.partition("/")[0], job.waits_for, job.detail
        commands = [f"remit unblock {job.id}"]
        if len(asked := approvals[job.id]) > 1:
            detail, commands = f"{len(asked)} actions wait for your word.", ["remit approvals"]
        elif asked:
            [approval] = asked
            detail = f"{approval.summary} ({approval.why})"
            commands = [f"remit approve {approval.id}", f"remit deny {approval.id}"]
        elif job.reason == "key":
            cause, commands = (provider, wait), [f"remit keys set {provider}", *commands]
        elif wait:
            cause, commands = (job.reason, wait.span and provider), []
        elif job.reason == "budget":
            commands = [f"remit unblock {job.id} --budget {max(job.budget_usd * 2, 0.01):g}"]
        groups.setdefault(cause, Waiting(job.reason or "approval", detail, commands, [])).jobs.append(job)
    return list(groups.values())
