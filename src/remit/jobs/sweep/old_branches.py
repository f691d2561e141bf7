"""Branches that were merged or rejected. Only `remit gc` deletes them."""

from pathlib import Path

from remit.core.home import checkout_of
from remit.core.job import ENDED, Job
from remit.core.verdict import Category
from remit.gate.acts import record_act
from remit.jobs import states
from remit.jobs.review import branches
from remit.jobs.sweep.tally import Item, Tally
from remit.ledger.jobs import find_job, is_taken
from remit.ledger.log import Ledger
from remit.workspace.repository import Repository


def sweep_branches(ledger: Ledger, tally: Tally) -> None:
    for (workspace,) in ledger.database.rows("SELECT DISTINCT workspace FROM jobs"):
        if not (present := branches.job_branches(workspace)):
            continue
        with tally.attempt("branch", workspace):
            repository = Repository(Path(checkout_of(workspace)))
            for name, tip in present.items():
                job_id = name.removeprefix("remit/").partition("-")[0]
                job = find_job(ledger, job_id) if is_taken(ledger, job_id) else None
                if job and job.workspace == workspace and name in branches.handed_off(ledger, job).values():
                    with tally.attempt("branch", name):
                        _sweep(ledger, tally, job, repository, name, tip)


def _sweep(ledger: Ledger, tally: Tally, job: Job, repository: Repository, name: str, tip: str) -> None:
    merged = branches.merged_as(ledger, job, repository, tip)
    if job.state not in ENDED or (job.follows and job.review != "rejected"):
        stays = "its job has unfinished work"
    elif merged:
        stays = "it is checked out" if repository.is_checked_out(name) else ""
    elif job.review == "rejected":
        stays = branches.why_rejected_stays(ledger, job, repository, name, tip)
    else:
        stays = "neither merged nor rejected"
    if not stays and not tally.dry_run:
        with ledger.database.transaction():
            if find_job(ledger, job.id) != job:
                return
            record_act(ledger, "gc", {name: tip}, job.id, Category.DESTRUCTIVE)
            if (
                merged and name == job.branch
            ):  # git will drop the job's own commit, so a follow-up starts here
                states.update(ledger, job.id, commit=merged, review=job.review or "merged")
        stays = branches.delete(repository, name, tip)
    if stays:
        tally.kept.append(Item("branch", name, stays))
    else:
        tally.freed.append(Item("branch", f"{name} (was {tip[:10]})", "merged" if merged else "rejected"))
