"""`remit serve`."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from remit.cli.options import model_option, no_sandbox_option, safety_options
from remit.core import extras, variables
from remit.core.home import has_fleet
from remit.core.terminal import inert


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=7420,
    metavar="N",
    help="The port. Default: 7420. 0 takes a free one.",
)
@click.option(
    "--bind", default="127.0.0.1", metavar="ADDR", help="The address to listen on. Default: 127.0.0.1."
)
@click.option(
    "--token",
    metavar="T",
    help="The token `main`. Prefer REMIT_TOKEN, which other users can't see. Default: a new one.",
)
@click.option("--public-url", metavar="URL", help="The address at which a TLS proxy offers the server.")
@click.option("--separate-approver", is_flag=True, help="No token approves or merges its own work.")
@safety_options
@model_option
@no_sandbox_option
@click.option(
    "--repo",
    "repos",
    multiple=True,
    default=["."],
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A workspace to serve. Repeatable. Default: the current one.",
)
@click.option("--worker", is_flag=True, help="Only run queued jobs. No port is opened.")
@click.option("--once", is_flag=True, help="With --worker: end when the queue is empty.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="How many jobs run side by side. Default: your settings, or 2.",
)
@click.pass_context
def serve(context: click.Context, /, worker: bool, once: bool, jobs: int | None, **web: Any) -> None:
    """Serve the console and the API, and run a worker. Ctrl-C puts its jobs back in the queue."""
    if not worker:
        if once:
            raise click.UsageError("--once goes with --worker.")
        _serve_web(jobs, **web)
        return
    for option in context.command.params:
        if option.name in web and context.get_parameter_source(option.name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} is for the server, and --worker runs none.")
    from remit.jobs.queue.worker import serve as run_worker

    run_worker(jobs, "queue_empty" if once else "stopped", _say, fleet=has_fleet())


def _serve_web(
    jobs: int | None,
    port: int,
    bind: str,
    token: str | None,
    public_url: str | None,
    separate_approver: bool,
    model: str | None,
    no_sandbox: bool,
    repos: tuple[Path, ...],
    **flags: bool,
) -> None:
    extras.require("serve", "starlette", "uvicorn", "websockets")
    from remit.serve.setup import Flags, Setup, named_workspaces
    from remit.serve.web import running

    setup = Setup(
        workspaces=named_workspaces(repos),
        flags=Flags(**flags),
        separate_approver=separate_approver,
        model=model,
        no_sandbox=no_sandbox,
    )
    if (secret := _secret(token)) is not None:
        os.environ["REMIT_TOKEN"] = secret  # where the redactor learns it

    running.serve(setup, (bind.strip().strip("[]"), port), public_url, secret, jobs, _announce, _say)


def _secret(given: str | None) -> str | None:
    if given is not None:
        return given.strip()
    secret = variables.given("REMIT_TOKEN", os.environ)
    return secret if secret or os.environ.get("REMIT_TOKEN_FILE") else None  # an empty file is refused


def _announce(note: str, url: str) -> None:
    click.echo(inert(note), err=True)
    click.echo(url)


def _say(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not end the worker
        click.echo(inert(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}"), err=True)
