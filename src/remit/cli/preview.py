"""`remit preview`."""

from pathlib import Path

import click
from msgspec.structs import replace

from remit.cli.options import Wanted, model_option, repo_option
from remit.cli.requests import described, echo_body
from remit.cli.submit import read_task, shaping_options
from remit.core.job import Privacy
from remit.core.terminal import inert
from remit.jobs.request import Request, check_candidates
from remit.ledger.log import Ledger


@click.command()
@click.argument("task")
@model_option
@shaping_options
@repo_option
def preview(
    task: str,
    budget: float | None,
    model: str | None,
    privacy: Privacy,
    base: str,
    verify: tuple[str, ...],
    candidates: int,
    read_only: bool,
    apps: tuple[str, ...],
    files: tuple[str, ...],
    issues: tuple[str, ...],
    send_images: bool,
    repo: Path,
) -> None:
    """Print the first request that a job for TASK would send. Nothing is sent."""
    check_candidates(candidates, read_only=read_only)
    from remit.jobs import preview as first

    request = Request(
        id="preview",
        task=read_task(task),
        folder=str(repo),
        base=base,
        model=model,
        budget=budget,
        privacy=privacy,
        verify=verify,
        candidates=candidates,
        read_only=read_only,
        apps=apps,
    )
    ledger, wanted, unfetched = Ledger(), Wanted(files, issues, send_images), list[str]()
    if wanted.may_attach(request.task):
        from remit.cli.attaching import for_preview

        attachments, unfetched = for_preview(ledger, request, wanted)
        request = replace(request, attachments=attachments)
    shown = first.preview(ledger, request)
    echo_body(shown.body)
    lines = [
        f"Nothing was sent. A job would send these {len(shown.body):,} bytes to {shown.model.provider}: "
        f"POST {shown.url}",
        f"They hold: {', '.join(map(described, shown.sources))}.",
    ]
    lines += [f"A preview fetches nothing. A job that may fetch {url} quotes it too." for url in unfetched]
    if shown.model.wire == "ollama" and shown.model.local:
        lines.append("A job lowers num_ctx if Ollama says that the model's window is smaller.")
    click.echo(inert("\n".join(lines)), err=True)
