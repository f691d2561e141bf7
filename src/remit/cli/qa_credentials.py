"""`remit qa credential`."""

import sys

import click

from remit.cli.options import is_interactive
from remit.core.errors import RemitError, UsageError
from remit.core.terminal import inert


@click.group()
def credential() -> None:
    """Keep the passwords that flows type in the OS keychain."""


# click's own complaint about an extra argument would print it, and it may be the value.
@credential.command("set", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.argument("name")
@click.option(
    "--for", "app", required=True, metavar="APP", help="The one origin or application id that gets it."
)
@click.pass_context
def set_credential(context: click.Context, name: str, app: str) -> None:
    """Store a credential, from a hidden prompt or stdin.

    A flow types it with `inputText: {credential: NAME}`.
    """
    from remit.cli.options import ask_secret
    from remit.gate.acts import record_act
    from remit.ledger.log import Ledger
    from remit.qa import credentials

    if context.args:
        raise UsageError(
            "A value is never an argument, since your shell's history would keep it.", "Pipe it in."
        )
    name, owner = credentials.checked_name(name), credentials.owner_of(app.strip())
    if not (value := ask_secret(f"Value of {name}")).strip():
        raise UsageError("The value is empty.")
    record_act(Ledger(), "set credential", {"name": name, "for": owner})
    credentials.store(name, credentials.Credential(owner, value), may_prompt=sys.stderr.isatty())
    click.echo(inert(f"{name} is in the keychain, for {owner} only."))


@credential.command("delete")
@click.argument("name")
def delete_credential(name: str) -> None:
    """Remove a credential from the OS keychain."""
    from remit.gate.acts import record_act
    from remit.ledger.log import Ledger
    from remit.qa import credentials

    record_act(Ledger(), "delete credential", {"name": credentials.checked_name(name)})
    if not credentials.delete(name, may_prompt=is_interactive()):
        raise RemitError(f"The keychain has no credential `{name}`.")
    click.echo(f"Deleted {name} from the keychain.")
