"""Look at a job's work."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import cast

from remit.core.errors import NotNow, RemitError
from remit.core.home import cache_dir, checkout_of, state_dir
from remit.core.job import ACTIVE, Job
from remit.effects.sandbox.plan import Tier
from remit.jobs.configuration.limits import limits
from remit.jobs.configuration.settings import load_settings
from remit.jobs.folders import JobFolder
from remit.jobs.order import Order, load_order
from remit.jobs.site import Site
from remit.ledger.log import Ledger
from remit.secrets import known
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from remit.workspace.capture import capture
from remit.workspace.carry import Carried
from remit.workspace.checkpoints import lay_out
from remit.workspace.layouts import Sources
from remit.workspace.repository import Commit, Repository
from remit.workspace.snapshot import Snapshot
from remit.workspace.store import Store
from remit.workspace.tree import Tree


def repository_of(job: Job) -> Repository:
    """Never the repository around the place where the job's own once was."""
    if not is_from_here(job):
        raise RemitError(f"Job {job.id} came from {job.workspace}.", "Run this on that machine.")
    if not (root := Path(checkout_of(job.workspace))).joinpath(".git").exists():
        raise RemitError(f"The repository {root} is gone.")
    return Repository(root)


def is_from_here(job: Job) -> bool:
    return checkout_of(job.workspace).startswith("/")


def redactor_for(ledger: Ledger, job: Job) -> Redactor:
    order = load_order(ledger, job.id)
    if not is_from_here(job):
        return Redactor(Scanner(known.from_environment(os.environ), cache_dir()), order.salt)
    return Redactor(site_of(job, order).scanner, order.salt)


def diff_of(ledger: Ledger, job: Job, *, stat: bool) -> str:
    with job_work(ledger, job) as (store, tree, redactor):
        return redactor.redact(os.fsdecode(store.diff(tree, "--stat" if stat else "--patch")))


@contextmanager
def job_work(ledger: Ledger, job: Job) -> Iterator[tuple[Store, str, Redactor]]:
    """Its git tree. It needs no branch, so it also shows the work of a job that is blocked or running."""
    order = load_order(ledger, job.id)
    site = site_of(job, order)
    with tempfile.TemporaryDirectory(dir=state_dir()) as scratch:
        store = Store(site.base, Path(scratch, "git"))
        if job.on:
            tree = _from_the_fleet(ledger, job, site, Path(scratch))
        # Without a report, the job has not stopped in a way that let it read out its work.
        elif not (tree := None if job.report else _at_last_step(job, site, Path(scratch))):
            store, tree = Store(site.base, JobFolder(job.id).git), job.tree
        if not tree or tree == site.base.tree:
            when = "yet" if job.state in ACTIVE else "to show"
            raise NotNow(
                "no_changes", f"Job {job.id} has no changes {when}.", f"`remit status {job.id}` says more."
            )
        redactor = Redactor(site.scanner, order.salt)
        # A few lines of a key are known only by the whole of it.
        for content in store.blobs(store.changes(tree)).values():
            redactor.spans(content)
        yield store, tree, redactor


def site_of(job: Job, order: Order) -> Site:
    return Site.of_order(repository_of(job).commit(job.base), order, known.from_environment(os.environ))


def _from_the_fleet(ledger: Ledger, job: Job, site: Site, scratch: Path) -> str | None:
    from remit.jobs.fleet.fetching import fetch_branch
    from remit.jobs.fleet.relay import fetch_newest

    job = fetch_branch(ledger, job)
    start = Commit(site.base.repository, job.follows or job.base)
    # What a finished job shows is what `merge` brings, whatever else the database holds.
    if job.state != "done" and (checkpoint := fetch_newest(ledger, job, start, scratch / "checkpoint")):
        return _tree_at(checkpoint, "none", job, site, scratch)  # a plain copy, which any machine can make
    return Commit(site.base.repository, job.commit).tree if job.commit else None


def _at_last_step(job: Job, site: Site, scratch: Path) -> str | None:
    saved = list(JobFolder(job.id).checkpoints.glob("*/*.json"))
    if not saved or not job.sandbox:
        return None
    try:
        return _tree_at(max(saved, key=os.path.getmtime), cast(Tier, job.sandbox), job, site, scratch)
    except FileNotFoundError:
        raise RemitError(f"Job {job.id} has just moved on.", "Try again.") from None


def _tree_at(checkpoint: Path, tier: Tier, job: Job, site: Site, scratch: Path) -> str:
    """Its git tree. The objects go to `scratch`, and no command is run."""
    start = Commit(site.base.repository, job.follows or job.base)
    store = Store(start, scratch / "git")
    with closing(Snapshot(start)) as snapshot:
        carried = Carried(site.survey, site.scanner, scratch / "carried")
        tree = Tree(scratch / "tree", Sources(snapshot, carried, site.host, limits(load_settings())), tier)
        lay_out(checkpoint, tree.layout, start)
        return capture(tree, store).tree
