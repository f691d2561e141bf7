"""`remit merge` and `reject`."""

import signal
from pathlib import Path

import click

from remit.cli.options import holding, is_interactive, repo_option
from remit.core.errors import Blocked, RemitError
from remit.core.job import Job
from remit.core.terminal import inert
from remit.ledger.log import Ledger


@click.command()
@click.argument("job_id", metavar="ID")
@click.option("-m", "--message", metavar="TEXT", help="The commit's message. Default: the job's.")
@click.option("--allow-failed", is_flag=True, help="Merge although the job failed or was cancelled.")
@click.option("--commit", metavar="SHA", help="Merge only if this is still the job's whole commit id.")
@repo_option
def merge(job_id: str, message: str | None, allow_failed: bool, commit: str | None, repo: Path) -> None:
    """Take a job's work into your current branch, as one commit of your own."""
    from remit.jobs.review import merging

    if message is not None and not message.strip():
        raise click.UsageError("The message is empty.")

    def ask_unfinished(job: Job) -> None:
        if not allow_failed:
            problem = f"Job {job.id} " + (f"failed ({job.reason})." if job.reason else "was cancelled.")
            _confirm(problem, "Merge it anyway?", "Add --allow-failed to merge it anyway.")

    for each in (signal.SIGTERM, signal.SIGHUP):  # like Ctrl-C, so that the checkout is put back
        signal.signal(each, signal.default_int_handler)
    ledger = holding(Ledger(), job_id)
    questions = merging.Questions(ask_unfinished, _ask_hooks)
    merged = merging.merge(ledger, job_id, repo, message, questions, commit)
    job, place = merged.job, f"{merged.into} in {merged.root}"
    if not merged.commit:
        click.echo(inert(f"The work of job {job.id} is already on {place}."))
        return
    click.echo(inert(f"Merged job {job.id} as {merged.commit[:10]}, on {place}."))
    if merged.is_elsewhere:
        note = (
            f"The job began at {job.base[:10]}, which is not on {merged.into}. Only its own change was taken."
        )
        click.echo(inert(note), err=True)


def _ask_hooks(paths: list[str], diff: str) -> None:
    click.echo(inert(diff), err=True)
    _confirm(
        f"The job changed what your hooks run, outside any sandbox: {', '.join(paths)}.",
        "Merge it, and run them?",
        "Run this in a terminal to approve it.",
    )


def _confirm(problem: str, question: str, hint: str) -> None:
    if not is_interactive():
        raise Blocked("approval", problem, hint)
    if not click.confirm(inert(f"{problem}\n{question}"), err=True):
        raise RemitError("Nothing was merged.")


@click.command()
@click.argument("job_id", metavar="ID")
@repo_option
def reject(job_id: str, repo: object) -> None:
    """Turn a job down: stop it if it is open, and delete its branch."""
    from remit.jobs.review import rejecting

    job, branches = rejecting.reject(holding(Ledger(), job_id), job_id)
    click.echo(f"Job {job.id} is rejected.")
    for name, tip, stays_because in branches:
        if stays_because:
            click.echo(inert(f"{name} stays: {stays_because}."))
        else:
            click.echo(f"Deleted {name}. `git branch NAME {tip[:12]}` brings it back.")
