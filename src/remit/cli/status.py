"""`remit status`."""

from pathlib import Path

import click

from remit.cli.options import echo_json, holding, json_option, repo_option
from remit.core.home import has_fleet, repository_around
from remit.core.job import Job, dollars
from remit.core.terminal import inert, one_line
from remit.ledger.jobs import find_job, recent_jobs
from remit.ledger.log import Ledger

_SHOWN = 20


@click.command()
@click.argument("job_id", metavar="[ID]", required=False)
@click.option(
    "--all", "everything", is_flag=True, help=f"Every job of every workspace, not this one's last {_SHOWN}."
)
@click.option("--digest", is_flag=True, help="What is ready, what waits and what it cost, in all workspaces.")
@click.option("--limit", type=click.IntRange(1, 1 << 30), metavar="N", help="Only the newest N.")
@repo_option
@json_option
def status(
    job_id: str | None, everything: bool, digest: bool, limit: int | None, repo: Path, as_json: bool
) -> None:
    """List jobs, newest first, or show one job's report."""
    if digest and job_id is not None:
        raise click.UsageError("Give an ID or --digest, not both.")
    ledger = Ledger()
    if digest:
        from remit.cli.digest import show_digest

        show_digest(ledger, as_json)
        return
    if job_id is not None:
        job = find_job(ledger := holding(ledger, job_id), job_id)
        if job.on:
            from remit.jobs.fleet.fetching import with_report

            job = with_report(ledger, job)
        (echo_json if as_json else show_job)(job)
        return
    root = None if everything else repository_around(repo)
    workspace = str(root) if root else None
    limit = limit or (1 << 30 if everything or as_json else _SHOWN)
    jobs = recent_jobs(ledger, workspace, limit + 1)
    if has_fleet():
        from remit.cli.fleet import recent_on_fleet

        jobs += recent_on_fleet(workspace, limit + 1, with_reports=as_json)
        jobs.sort(key=lambda job: job.created, reverse=True)
    shown = jobs[:limit]
    if as_json:
        echo_json(shown)
    elif not jobs:
        click.echo('No jobs here yet. Start one with `remit submit "TASK" --wait`.')
    else:
        click.echo("\n".join([_ROW.format("ID", "STATE", "TESTS", "SPENT", "TASK"), *map(_row, shown)]))
        if len(jobs) > len(shown):
            click.echo("`remit status --all` lists the older ones.", err=True)


_ROW = "{:<8}  {:<22}  {:<15}  {:>7}  {}"


def _row(job: Job) -> str:
    note = "process died" if _has_died(job) else job.review or job.reason
    state = f"{job.state} ({note})" if note else job.state
    return _ROW.format(job.id, state, job.verification or "-", dollars(job.spent_usd), one_line(job.task, 58))


def _has_died(job: Job) -> bool:
    if job.state != "running" or job.on:  # a fleet sees to that by itself
        return False
    from remit.jobs.folders import JobFolder

    return not JobFolder(job.id).is_in_use()


def show_job(job: Job) -> None:
    if job.report and Path(job.report).exists():
        click.echo(inert(Path(job.report).read_text(encoding="utf-8")), nl=False)
    else:
        click.echo(inert(f"{_row(job)}\n{job.detail}".rstrip()))
    if job.on and job.worker and job.state == "running":
        click.echo(inert(f"It runs on {job.worker}."))
    if _has_died(job):
        click.echo("Nothing is lost: a worker goes on with it. `remit serve --worker` starts one.")
    elif job.review:
        click.echo(f"\nYou {job.review} this job.", err=True)
    elif job.tree:
        command = f"remit merge {job.id}"
        merge = f", and take it with `{command}`" if job.state == "done" and job.branch else ""
        click.echo(f"\nRead the change with `remit diff {job.id}`{merge}.", err=True)
