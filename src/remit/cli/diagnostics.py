"""`remit diagnostics`."""

import os
import time
from pathlib import Path

import click

from remit.cli.options import is_interactive, repo_option
from remit.core.errors import Blocked, RemitError
from remit.core.terminal import inert


@click.command()
@click.option("--yes", is_flag=True, help="Write it without being asked.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where to write it. Default: remit-diagnostics-TIME.json.",
)
@repo_option
def diagnostics(yes: bool, output: Path | None, repo: Path) -> None:
    """Show a redacted bundle for a bug report, then write it. It is sent nowhere."""
    from remit.jobs.diagnostics import bundle, write

    path = output or Path(time.strftime("remit-diagnostics-%Y%m%d-%H%M%S.json"))
    if os.path.lexists(path):
        raise RemitError(f"{path} exists already.", "Name another file with --output.")
    click.echo(text := bundle(repo), nl=False)
    if not yes and not is_interactive():
        hint = "Run `remit diagnostics` in a terminal, or add --yes."
        raise Blocked("approval", "Writing this bundle needs your approval.", hint)
    if not yes and not click.confirm(inert(f"Write this to {path}?"), err=True):
        raise RemitError("Nothing was written.")
    write(path, text)
    click.echo(inert(f"Wrote {path}. remit sends it nowhere."), err=True)
