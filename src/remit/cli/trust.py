"""`remit trust`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from remit.cli.options import is_interactive, model_option, repo_option
from remit.core.errors import Blocked, RemitError
from remit.core.terminal import exactly, inert
from remit.gate import trust as grants
from remit.jobs import consent, exposure
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.ledger.log import Ledger
from remit.models.providers import Model
from remit.workspace.plain_folder import repository_or_folder
from remit.workspace.repository import Commit

_MAX_LISTED = 40


@click.command()
@click.option("--yes", is_flag=True, help="Agree without being asked.")
@click.option("--revoke", is_flag=True, help="Take back all trust and consent for this workspace.")
@click.option(
    "--host",
    "hosts",
    multiple=True,
    metavar="HOST[:PORT]",
    help="Let network commands reach it unasked. Repeatable.",
)
@click.option(
    "--origin", "origins", multiple=True, metavar="URL", help="Let web flows reach it unasked. Repeatable."
)
@click.option(
    "--port",
    "ports",
    multiple=True,
    type=click.IntRange(1, 65535),
    metavar="N",
    help="Share this loopback port with commands, where the sandbox has no network of its own. Repeatable.",
)
@click.option(
    "--forward",
    "forwarded",
    multiple=True,
    type=click.IntRange(1024, 65535),
    metavar="N",
    help="Let commands reach your own server on this local port, one job at a time. Repeatable.",
)
@click.option(
    "--expose",
    "exposed",
    multiple=True,
    metavar="PATH",
    help="Let tests read the committed secret files there. Repeatable.",
)
@click.option("--fleet", is_flag=True, help="Join the fleet: this workspace's code will leave the machine.")
@click.option(
    "--share",
    "shared",
    multiple=True,
    metavar="PATH",
    help="Send this file to the fleet despite a finding. Repeatable.",
)
@model_option
@repo_option
def trust(
    yes: bool,
    revoke: bool,
    hosts: tuple[str, ...],
    origins: tuple[str, ...],
    ports: tuple[int, ...],
    forwarded: tuple[int, ...],
    exposed: tuple[str, ...],
    fleet: bool,
    shared: tuple[str, ...],
    model: str | None,
    repo: Path,
) -> None:
    """Trust this workspace, and consent to the chosen provider."""
    if yes and revoke:
        raise click.UsageError("Give --yes or --revoke, not both.")
    loosening = {"host": hosts, "port": ports, "forward": forwarded, "expose": exposed, "share": shared}
    for option, given in (*loosening.items(), ("origin", origins), ("fleet", fleet)):
        if given and revoke:
            raise click.UsageError(f"--revoke takes back everything, so give it without --{option}.")
    if revoke:
        workspace = repository_or_folder(repo).root
        grants.revoke(ledger := Ledger(), str(workspace))
        if ledger.grants(grants.ON_A_FLEET + str(workspace)):
            from remit.jobs.fleet.joining import leave

            leave(ledger, str(workspace))
        click.echo(inert(f"{workspace} is no longer trusted."))
        return
    ledger, base = Ledger(), repository_or_folder(repo).commit("HEAD")
    paths = [os.path.relpath(repo.resolve() / each, base.repository.root) for each in exposed]
    named = (
        grants.port_terms(ports)
        | grants.forward_terms(forwarded)
        | exposure.terms(exposure.named(base, paths))
    )
    if origins:
        from remit.gate.origins import terms

        named |= terms(origins)
    if fleet or shared:
        from remit.cli.fleet import fleet_terms

        named |= fleet_terms(
            ledger,
            base,
            [os.path.relpath(repo.resolve() / each, base.repository.root) for each in shared],
            joins=fleet,
        )
    workspace, chosen = trust_workspace(ledger, repo, model, yes=yes, hosts=hosts, named=named)
    if fleet or shared:
        from remit.cli.fleet import tell_what_stays

        tell_what_stays(ledger, base)
    _offer_secret_files(ledger, base, may_ask=not (yes or exposed) and is_interactive())
    click.echo(inert(f"{workspace} is trusted" + (f", with {chosen.label}." if chosen else ".")))
    if not (chosen or origins) and load_config(workspace).privacy != "local_only":  # flows need no model
        click.echo("There is no model yet. Run `remit setup`, and then this again.", err=True)


def _offer_secret_files(ledger: Ledger, base: Commit, *, may_ask: bool) -> None:
    """A question of its own, which --yes doesn't answer."""
    workspace = str(base.repository.root)
    exposed = exposure.exposed(base, ledger.grants(workspace))
    absent = {path: blob for path, blob in exposure.tracked(base).items() if path not in exposed}
    if not absent:
        return
    lines = ["These committed files look secret, so tests don't get them:"]
    lines += [f"  - {exactly(path)}" for path in list(absent)[:_MAX_LISTED]]
    if len(absent) > _MAX_LISTED:
        lines.append(f"  and {len(absent) - _MAX_LISTED} more")
    click.echo(inert("\n".join(lines)), err=True)
    question = "Are they all fixtures, which commands may read?"
    if may_ask and len(absent) <= _MAX_LISTED and click.confirm(question, err=True):
        grants.grant(ledger, workspace, exposure.terms(absent))
    else:
        click.echo("`remit trust --expose PATH` lets them read one, or a folder's.", err=True)


def trust_workspace(
    ledger: Ledger,
    folder: Path,
    model: str | None,
    *,
    yes: bool,
    local_only: bool = False,
    hosts: Sequence[str] = (),
    named: Mapping[str, str] | None = None,
) -> tuple[Path, Model | None]:
    workspace = repository_or_folder(folder).root
    local_only = local_only or load_config(workspace).privacy == "local_only"
    chosen = None if local_only else consent.model_if_any(model, load_settings())
    for line in consent.exclusions_in_words(workspace, chosen):
        click.echo(inert(line), err=True)
    terms = dict(consent.terms(workspace, chosen)) | dict(named or {})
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
