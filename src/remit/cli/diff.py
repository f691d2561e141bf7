"""`remit diff`."""

import os
import sys

import click

from remit.cli.options import echo_json, holding, json_option, repo_option
from remit.core.terminal import inert
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "d": "yellow"}


@click.command()
@click.argument("job_id", metavar="ID")
@click.option("--stat", is_flag=True, help="Only the files, and how much each changed.")
@repo_option
@json_option
def diff(job_id: str, stat: bool, repo: object, as_json: bool) -> None:
    """Show what a job changed, with secrets redacted."""
    from remit.jobs.review.work import diff_of

    if stat and as_json:
        raise click.UsageError("Give --stat or --json, not both.")
    job = find_job(ledger := holding(Ledger(), job_id), job_id)
    if as_json:
        from remit.jobs.review.sides import job_sides

        echo_json({"commit": job.commit, "files": job_sides(ledger, job)})
        return
    patch = diff_of(ledger, job, stat=stat)
    if not sys.stdout.isatty():
        click.echo(os.fsencode(patch), nl=False)
        return
    lines = (click.style(line, fg=_COLOURS.get(line[:1])) + "\n" for line in inert(patch).splitlines())
    click.echo("".join(lines), nl=False, color=not os.environ.get("NO_COLOR"))
