"""`remit demo`."""

import sys
from contextlib import nullcontext

import click

from remit.cli.options import model_option, no_sandbox_option


@click.command()
@click.option("--scripted", is_flag=True, help="Use the scripted model, even if you have set up a real one.")
@click.option("--yes", is_flag=True, help="Consent to your provider without being asked.")
@no_sandbox_option
@model_option
def demo(scripted: bool, yes: bool, no_sandbox: bool, model: str | None) -> None:
    """Run a whole job on a small sample repository."""
    from remit.cli.progress import Progress
    from remit.cli.status import show_job
    from remit.cli.trust import agree
    from remit.jobs import consent
    from remit.jobs.configuration.settings import load_settings
    from remit.jobs.demo import sample
    from remit.jobs.demo.scripted import scripted_model
    from remit.jobs.queue.foreground import submit_and_run
    from remit.jobs.request import Request, new_job_id
    from remit.ledger.log import Ledger

    real = None if scripted else consent.model_if_any(model, load_settings())
    ledger, folder = Ledger(), sample.create()
    click.echo(f"The sample repository is {folder}.", err=True)
    if not real:
        click.echo(
            "The model is scripted: its replies are fixed, and nothing leaves this machine.\n"
            f"The {'' if no_sandbox else 'sandbox, the '}tests, the scan and the branch are real.",
            err=True,
        )
    with nullcontext(real) if real else scripted_model() as chosen:
        # The sample is remit's own code, so only a provider needs the user's word.
        agree(ledger, folder, consent.terms(folder, chosen), yes=yes or chosen.local, command="demo")
        request = Request(id=new_job_id(ledger), task=sample.TASK, folder=str(folder), no_sandbox=no_sandbox)
        with Progress() as progress:
            job = submit_and_run(ledger, request, progress.show, chosen)
    show_job(job)
    sys.exit(job.exit_status)
