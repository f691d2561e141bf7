"""Take a job's branch into the user's current branch, as one commit of the user's own.

The job's commits are remit's, unsigned, and have passed no hook, so none of them joins the user's history.
"""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from remit.core.errors import RemitError
from remit.core.job import ENDED, Job
from remit.core.paths import named
from remit.effects.git import GitError
from remit.effects.locks import FileLock
from remit.gate.acts import record_act
from remit.jobs import states
from remit.jobs.handoff import commit_message
from remit.jobs.review import branches
from remit.jobs.review.changed_hooks import changed_hooks
from remit.jobs.review.user_checkout import Checkout
from remit.jobs.review.work import redactor_for, repository_of
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger
from remit.workspace.repository import Repository


class Questions(NamedTuple):
    """Each raises unless the user agrees."""

    unfinished: Callable[[Job], None]
    hooks: Callable[[list[str], str], None]  # given their paths and their diff


class Merged(NamedTuple):
    job: Job
    root: Path
    into: str
    commit: str | None  # None if the work was there already
    is_elsewhere: bool  # the job began at a commit that is no part of this branch


def merge(
    ledger: Ledger,
    job_id: str,
    folder: Path,
    message: str | None,
    ask: Questions,
    reviewed: str | None = None,
) -> Merged:
    """`reviewed` is the job's commit that the user has read."""
    job = find_job(ledger, job_id)
    if reviewed is not None and reviewed != job.commit:
        raise RemitError(f"Job {job.id} has changed since you looked.", "Read its diff again.")
    _require_branch(job)
    if job.on:
        from remit.jobs.fleet.fetching import fetch_branch

        job = fetch_branch(ledger, job)
    repository = _work_tree(job, folder)
    with ExitStack() as stack:
        one_at_a_time = stack.enter_context(closing(FileLock(os.open(repository.git_dir, os.O_RDONLY))))
        if not one_at_a_time.acquire(wait=False):
            raise RemitError("Another `remit merge` is at work in this repository.", "Wait for it to end.")
        if not (tip := repository.branch_tip(job.branch or "")):
            why = (
                "it was merged"
                if job.review == "merged"
                else f"`git branch {job.branch} {job.commit}` may bring it back"
            )
            raise RemitError(f"The branch {job.branch} is gone: {why}.")
        checkout = Checkout(repository.root)
        if checkout.branch == job.branch:
            raise RemitError(f"You are on {job.branch} itself.", "Switch to the branch that should get it.")
        earlier = [
            each
            for each in branches.merges(ledger, job)
            if branches.is_within(repository, each.commit, "HEAD")
        ]
        tree = _merged_tree(job, repository, checkout, tip, earlier)
        paths = checkout.require_room_for(tree)
        if paths and job.state != "done":
            ask.unfinished(job)
        if hooks := changed_hooks(checkout, repository.commit(checkout.head), tree, paths):
            query = ("diff-tree", "-r", "--patch", "--text", checkout.head, tree, "--")
            diff = checkout.git.line(
                *query, *(hooks if hooks != sorted(paths) else ())
            )  # all may be too many
            ask.hooks(hooks, redactor_for(ledger, job).redact(diff))
        act = record_act(
            ledger,
            "merge",
            {"branch": job.branch, "tip": tip, "into": checkout.branch},
            job.id,
            has_outcome=True,
        )
        message = message or commit_message(replace(job, commit=job.commit if earlier else None))
        try:
            commit = checkout.commit(tree, message) if paths else None
        except BaseException:
            ledger.append("outcome", {"status": "error"}, job=job.id, ref=act)
            raise
        with ledger.database.transaction():
            facts = {"merged": branches.Merge(tip, commit or checkout.head), "touched": _as_text(paths)}
            ledger.append("outcome", {"status": "ok", **facts}, job=job.id, ref=act)
            if find_job(ledger, job.id).updated == job.updated:  # else a follow-up has more to review
                states.update(ledger, job.id, review="merged")
    if commit:
        checkout.run_closing_hooks()
    return Merged(
        job,
        repository.root,
        checkout.branch,
        commit,
        not branches.is_within(repository, job.base, checkout.head),
    )


def _require_branch(job: Job) -> None:
    if job.review == "rejected":
        raise RemitError(f"Job {job.id} was rejected.")
    if job.state not in ENDED:
        command = "status" if job.state == "blocked" else "watch"
        raise RemitError(f"Job {job.id} is still {job.state}.", f"`remit {command} {job.id}` shows more.")
    if not job.branch:
        raise RemitError(f"Job {job.id} has no branch to merge.", f"`remit status {job.id}` says why.")


def _work_tree(job: Job, folder: Path) -> Repository:
    """The one that the user is in, if it belongs to the job's repository. Else the job's own."""
    repository = repository_of(job)
    with suppress(RemitError):
        if (here := Repository(folder)).git_dir == repository.git_dir:
            return here
    return repository


def _merged_tree(
    job: Job, repository: Repository, checkout: Checkout, tip: str, earlier: list[branches.Merge]
) -> str:
    """Made of objects alone. No file is touched."""
    # A stand-in for HEAD that descends from all that is not this merge's to bring.
    behind = dict.fromkeys((checkout.head, job.base, *(each.tip for each in earlier)))
    parents = [part for oid in behind if branches.has_commit(repository, oid) for part in ("-p", oid)]
    ours = checkout.git.line("commit-tree", "-m", "ours", *parents, f"{checkout.head}^{{tree}}")
    try:
        tree, *rest = checkout.git.fields(
            "merge-tree", "--write-tree", "-z", "--name-only", ours, tip, ok=(0, 1)
        )
    except GitError as error:
        by_hand = f"`git merge --squash {job.branch}`, then commit"
        if "usage:" in error.message:
            raise RemitError(
                "`remit merge` needs git 2.38 or newer.", f"Upgrade, or run {by_hand}."
            ) from None
        # Such as files that a partial clone has not fetched.
        raise RemitError(error.message, f"Nothing was changed. Try {by_hand}.") from None
    if rest:  # a clean merge prints the tree alone
        conflicts = rest[: rest.index("")] if "" in rest else rest
        raise RemitError(
            f"{job.branch} conflicts with {checkout.branch} in {named(conflicts) or 'a renamed folder'}. "
            "Nothing was changed.",
            f"Resolve it yourself with `git merge {job.branch}`, or submit the task again.",
        )
    return tree


def _as_text(paths: list[str]) -> list[str]:
    return [os.fsencode(path).decode(errors="backslashreplace") for path in paths]
