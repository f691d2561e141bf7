"""`remit cancel`, `unblock` and `follow`."""

import click

from remit.cli.options import echo_json, holding, json_option, repo_option
from remit.core.terminal import inert
from remit.jobs import control
from remit.jobs.request import checked_text
from remit.ledger.jobs import find_job
from remit.ledger.log import Ledger

_job_argument = click.argument("job_id", metavar="ID")
_budget_option = click.option("--budget", type=float, metavar="USD", help="The job's new total.")


@click.command()
@_job_argument
@repo_option
def cancel(job_id: str, repo: object) -> None:
    """Stop a job. Its work is kept, and `follow` can go on with it."""
    job = control.cancel(holding(Ledger(), job_id), job_id)
    click.echo(f"Job {job.id} is {job.state}" + ("." if job.state == "cancelled" else ": it ended first."))


@click.command()
@_job_argument
@_budget_option
@click.option(
    "--dismiss",
    multiple=True,
    metavar="FINDING",
    help="Call this one finding false. The job removes the others. Repeatable.",
)
@repo_option
def unblock(job_id: str, budget: float | None, dismiss: tuple[str, ...], repo: object) -> None:
    """Let a blocked job go on, with the keys of this environment."""
    first, *others = control.unblock(holding(Ledger(), job_id), job_id, budget, dismiss)
    click.echo(
        f"Job {first} goes on" + (f", and {len(others)} more that the same key blocked." if others else ".")
    )


@click.command()
@_job_argument
@click.argument("text")
@_budget_option
@click.option("--wait", is_flag=True, help="Watch the job until it stops. Ctrl-C cancels it.")
@repo_option
@json_option
def follow(job_id: str, text: str, budget: float | None, wait: bool, repo: object, as_json: bool) -> None:
    """Steer a running job, or go on with a finished one on its branch."""
    ledger = holding(Ledger(), job_id)
    job = control.follow(ledger, job_id, checked_text(text, "text", 'remit follow ID "add a test"'), budget)
    if wait:
        from remit.cli.watch import finish, wait_for

        finish(ledger, wait_for(ledger, job, shown=True), as_json)
    if as_json:
        echo_json(find_job(ledger, job.id))
    elif job.state == "blocked":
        click.echo(inert(f"Job {job.id} will hear it once it is unblocked. {job.detail}"))
    else:
        click.echo(f"Job {job.id} hears it before its next step.")
