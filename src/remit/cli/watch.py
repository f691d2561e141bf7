"""`remit watch`, and the waiting that `submit --wait` shares with it."""

import signal
import sys
from typing import NoReturn

import click

from remit.cli.options import echo_json, holding, is_interactive, json_option, repo_option
from remit.cli.progress import Progress
from remit.cli.status import show_job
from remit.core.job import ACTIVE, Job
from remit.jobs import watching
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger


@click.command()
@click.argument("job_id", metavar="ID")
@repo_option
@json_option
def watch(job_id: str, repo: object, as_json: bool) -> None:
    """Show a job's steps and spend until it stops. Ctrl-C leaves it running."""
    ledger = holding(Ledger(), job_id)
    job = find_job(ledger, job_id)
    if watching.is_unattended(job):
        click.echo("No worker is running. `remit serve --worker` starts one.", err=True)
    with Progress() as progress:
        job = watching.watch(ledger, job.id, progress.show, start_worker=False, now_and_then=_stop_if_private)
    finish(ledger, job, as_json)


def wait_for(ledger: Ledger, job: Job, *, shown: bool) -> Job:
    """As its submitter: Ctrl-C cancels it, and an approval is asked here. `shown` means its events so far."""
    is_parked = shown and job.state == "queued" and bool(job.detail)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_DFL)
    while not is_parked:
        if watching.is_under_way(job) or not shown:
            job, shown = _watch_own(ledger, job, shown), True
        if not (job.reason == "approval" or _is_paused(job)) or not is_interactive():
            break
        from remit.cli.approvals import ask_here

        ask_here(ledger, job)
        job = find_job(ledger, job.id)
    return job


def _watch_own(ledger: Ledger, job: Job, shown: bool) -> Job:
    try:
        with Progress() as progress:
            earlier = ledger.events(job.id) if shown else []
            progress.catch_up(earlier)
            return watching.watch(
                ledger,
                job.id,
                progress.show,
                after=earlier[-1].seq if earlier else 0,
                start_worker=True,
                until_asked=True,
                now_and_then=_stop_if_private,
            )
    except KeyboardInterrupt:
        from remit.jobs.control import cancel

        return cancel(ledger, job.id)


def _stop_if_private(job: Job) -> None:
    if job.on:
        from remit.cli.fleet import stop_if_private

        stop_if_private(job)


def _is_paused(job: Job) -> bool:
    """Of a job that is no longer watched: only a waiting request ends the watch of one that runs."""
    return job.state == "running" and bool(job.detail)


def finish(ledger: Ledger, job: Job, as_json: bool) -> NoReturn:
    if job.on:
        from remit.jobs.fleet.fetching import fetch_branch, with_report
        from remit.jobs.review.work import is_from_here

        job = with_report(ledger, fetch_branch(ledger, job) if is_from_here(job) else job)
    (echo_json if as_json else show_job)(job)
    sys.exit(3 if _is_paused(job) else 1 if job.state in ACTIVE else job.exit_status)
