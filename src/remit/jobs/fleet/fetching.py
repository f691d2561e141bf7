"""Bring a job's branch and report from the fleet to the machine that submitted it."""

import itertools
import os
import re
from contextlib import closing
from datetime import datetime

import msgspec
from msgspec.structs import replace

from remit.core.errors import RemitError
from remit.core.home import cache_dir
from remit.core.job import Job
from remit.effects import files
from remit.effects.locks import FileLock
from remit.gate.acts import record_act
from remit.jobs import states
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger

REPORT = {"name": "report"}


def with_report(ledger: Ledger, job: Job) -> Job:
    """With a file of this machine's in place of its worker's."""
    if not job.report or not re.fullmatch(r"[0-9a-f]+", job.id):
        return replace(job, report=None)
    file = cache_dir() / "fleet/reports" / f"{job.id}.md"
    changed = datetime.fromisoformat(job.updated).timestamp()
    if not file.exists() or abs(file.stat().st_mtime - changed) > 1e-4:
        kept = [each.seq for each in ledger.events(job.id, "output") if each.facts == REPORT]
        if not kept or (payload := ledger.payload(kept[-1])) is None:
            return replace(job, report=None)
        file.parent.mkdir(parents=True, exist_ok=True)
        files.write_whole(file, msgspec.json.decode(payload, type=str).encode())
        os.utime(file, (changed, changed))
    return replace(job, report=str(file))


def fetch_branch(ledger: Ledger, job: Job) -> Job:
    """Each commit once, so that a branch which the user has deleted stays so."""
    if not job.commit or job.commit == job.fetched or job.review == "rejected":
        return job
    with closing(FileLock(cache_dir() / "fetching.lock")) as lock:
        lock.acquire()
        job = find_job(ledger, job.id)
        return job if job.commit == job.fetched else _fetch_branch(ledger, job)


def _fetch_branch(ledger: Ledger, job: Job) -> Job:
    # Slow to import, and `remit status` needs none.
    from remit.jobs.fleet import parcels
    from remit.jobs.review import branches
    from remit.jobs.review.work import repository_of
    from remit.workspace.store import SYNCED

    commit, repository, made = job.commit, repository_of(job), branches.handed_off(ledger, job)
    if not commit or commit not in made:  # the user's own, since its work was merged
        return job
    parcels.receive(ledger, repository, [each for each in made if not branches.has_commit(repository, each)])
    if not branches.has_commit(repository, commit) or parcels.complete(
        ledger, repository, f"{job.base}..{commit}"
    ):
        raise RemitError(f"The fleet's database no longer has all of the work of job {job.id}.")
    # With another ancestry, a merge would bring more than the diff from the base shows.
    if not branches.is_within(repository, job.base, commit):
        raise RemitError(f"The work of job {job.id} in the fleet's database does not start from its base.")
    usual = f"remit/{job.id}"
    for name in itertools.chain([job.branch or usual], (f"{usual}-{n}" for n in itertools.count(2))):
        # A branch that the user has moved or checked out meanwhile is left alone.
        tip = repository.branch_tip(name)
        if tip in ("", commit) or (
            branches.is_within(repository, tip, commit) and not repository.is_checked_out(name)
        ):
            break
    act = record_act(ledger, "fetch", {"name": name, "commit": commit}, job.id, has_outcome=True)
    repository.git.run(*SYNCED, "update-ref", "-m", "remit", f"refs/heads/{name}", commit, tip)
    with ledger.database.transaction():
        ledger.append("outcome", {"status": "ok"}, job=job.id, ref=act)
        states.update(ledger, job.id, fetched=commit, branch=name)
    return replace(find_job(ledger, job.id), commit=commit)
