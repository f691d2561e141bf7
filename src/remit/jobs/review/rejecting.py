"""Turn a job's work down."""

from typing import NamedTuple

from remit.core.errors import RemitError
from remit.core.job import ENDED, Job
from remit.core.verdict import Category
from remit.gate.acts import record_act
from remit.jobs import control, states
from remit.jobs.review import branches
from remit.jobs.review.work import repository_of
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger


class Branch(NamedTuple):
    name: str
    tip: str
    stays_because: str


def reject(ledger: Ledger, job_id: str) -> tuple[Job, list[Branch]]:
    job = find_job(ledger, job_id)
    if job.state not in ENDED:
        control.cancel(ledger, job.id)
    present = branches.job_branches(job.workspace) or {}
    with ledger.database.transaction():
        job = find_job(ledger, job.id)
        tip = present.get(job.branch or "")
        # The user may have undone or rewritten the merge since.
        if job.review == "merged" and (not tip or branches.merged_as(ledger, job, repository_of(job), tip)):
            raise RemitError(f"Job {job.id} has been merged.", "`git revert` takes its commit back.")
        if job.state not in ENDED:
            raise RemitError(f"Job {job.id} has just been followed up.", "Run this again to stop it.")
        tips = {name: present[name] for name in branches.handed_off(ledger, job).values() if name in present}
        record_act(ledger, "reject", tips, job.id, Category.DESTRUCTIVE)
        states.update(ledger, job.id, review="rejected")
    found = []
    for name, tip in tips.items():
        repository = repository_of(job)
        why = branches.why_rejected_stays(ledger, job, repository, name, tip)
        found.append(Branch(name, tip, why or branches.delete(repository, name, tip)))
    return job, found
