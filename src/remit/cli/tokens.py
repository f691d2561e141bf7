"""`remit tokens`."""

import click

from remit.cli.options import echo_json, json_option
from remit.core.job import dollars
from remit.core.terminal import inert
from remit.jobs.request import checked_budget
from remit.ledger.log import Ledger
from remit.serve.tokens import ROLES, Role, Token, Tokens


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def tokens(context: click.Context, as_json: bool) -> None:
    """List the named tokens of `remit serve`."""
    if context.invoked_subcommand:
        return
    listed = sorted(Tokens().by_hash().values(), key=lambda token: token.name)
    if as_json:
        echo_json(listed)
    elif listed:
        width = max(len(token.name) for token in listed)
        rows = (
            f"{each.name:<{width}}  {each.role:<8}  {each.created[:10]}  {_limits(each)}" for each in listed
        )
        click.echo(inert("\n".join(row.rstrip() for row in rows)))
    else:
        click.echo("No tokens yet. Make one with `remit tokens create NAME --role ROLE`.")


@tokens.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(ROLES, case_sensitive=False),
    default="viewer",
    help="What it may do. Default: viewer.",
)
@click.option(
    "--app",
    "apps",
    multiple=True,
    metavar="APP",
    help="Only this app's tools, and no repository. Repeatable.",
)
@click.option(
    "--tool", "tools", multiple=True, metavar="TOOL", help="Only this tool, and no repository. Repeatable."
)
@click.option("--daily-budget", type=float, metavar="USD", help="The most that its work may cost in a day.")
def create(
    name: str, role: Role, apps: tuple[str, ...], tools: tuple[str, ...], daily_budget: float | None
) -> None:
    """Make a token, and print it this once."""
    token = Token(
        name=name.strip().lower(),
        role=role,
        apps=tuple(map(str.strip, apps)),
        tools=tuple(map(str.strip, tools)),
        daily_budget_usd=None if daily_budget is None else checked_budget(daily_budget),
    )
    click.echo(Tokens().create(Ledger(), token))
    click.echo(
        f"That is the token of {token.name} ({role}). Only its hash is kept, so copy it now.", err=True
    )


@tokens.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token at once, with its logins, connections and chat turns."""
    Tokens().revoke(Ledger(), name := name.strip().lower())
    click.echo(f"The token {name} is revoked.")


def _limits(token: Token) -> str:
    only = [f"only {', '.join((*token.apps, *token.tools))}"] if token.is_limited else []
    return "; ".join(only + ([f"{dollars(token.daily_budget_usd)} a day"] if token.daily_budget_usd else []))
