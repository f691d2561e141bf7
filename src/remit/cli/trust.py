"""`remit trust`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from remit.cli.options import is_interactive, model_option, repo_option
from remit.core.errors import Blocked, RemitError
from remit.core.terminal import inert
from remit.gate import trust as grants
from remit.jobs import consent
from remit.jobs.config import load_config
from remit.jobs.settings import load_settings
from remit.ledger.log import Ledger
from remit.models.providers import Model
from remit.workspace.repository import Repository


@click.command()
@click.option("--yes", is_flag=True, help="Agree without being asked.")
@click.option("--revoke", is_flag=True, help="Take back all trust and consent for this workspace.")
@click.option(
    "--host", "hosts", multiple=True, metavar="HOST[:PORT]", help="Let network commands reach it unasked."
)
@click.option(
    "--port",
    "ports",
    multiple=True,
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Share this loopback port with commands, where the sandbox has no network of its own.",
)
@model_option
@repo_option
def trust(
    yes: bool, revoke: bool, hosts: tuple[str, ...], ports: tuple[int, ...], model: str | None, repo: Path
) -> None:
    """Trust this workspace, and consent to the chosen provider."""
    if yes and revoke:
        raise click.UsageError("Give --yes or --revoke, not both.")
    if hosts and revoke:
        raise click.UsageError("--revoke takes back every host, so give it without --host.")
    if ports and revoke:
        raise click.UsageError("--revoke takes back every port, so give it without --port.")
    if revoke:
        workspace = Repository(repo).root
        grants.revoke(Ledger(), str(workspace))
        click.echo(inert(f"{workspace} is no longer trusted."))
        return
    workspace, chosen = trust_workspace(Ledger(), repo, model, yes=yes, hosts=hosts, ports=ports)
    click.echo(inert(f"{workspace} is trusted" + (f", with {chosen.label}." if chosen else ".")))
    if not chosen and load_config(workspace).privacy != "local_only":
        click.echo("There is no model yet. Run `remit setup`, and then this again.", err=True)


def trust_workspace(
    ledger: Ledger,
    folder: Path,
    model: str | None,
    *,
    yes: bool,
    local_only: bool = False,
    hosts: Sequence[str] = (),
    ports: Sequence[int] = (),
) -> tuple[Path, Model | None]:
    workspace = Repository(folder).root
    local_only = local_only or load_config(workspace).privacy == "local_only"
    chosen = None if local_only else consent.model_if_any(model, load_settings())
    for line in consent.exclusions_in_words(workspace, chosen):
        click.echo(inert(line), err=True)
    terms = dict(consent.terms(workspace, chosen)) | grants.port_terms(ports)
    if hosts:
        from remit.gate import host_consent
        from remit.policy.hosts import from_user

        terms |= host_consent.terms(map(from_user, hosts))
    agree(ledger, workspace, terms, yes=yes)
    return workspace, chosen


def agree(
    ledger: Ledger, workspace: Path, terms: Mapping[str, str], *, yes: bool, command: str = "trust"
) -> None:
    granted = ledger.grants(str(workspace))
    new = {subject: meaning for subject, meaning in terms.items() if subject not in granted}
    if not new:
        return
    click.echo(
        inert("\n".join(["remit will be allowed to:", *(f"  - {each}" for each in new.values())])), err=True
    )
    if not yes and not is_interactive():
        raise Blocked(
            "approval", "This needs your approval.", f"Run `remit {command}` in a terminal, or add --yes."
        )
    if not yes and not click.confirm("Allow this?", err=True):
        raise RemitError("Nothing was allowed.")
    grants.grant(ledger, str(workspace), new)
