"""`remit keys`."""

import os
import sys

import click

from remit.cli.options import ask_secret, echo_json, is_interactive, json_option
from remit.core.errors import RemitError, UsageError
from remit.core.terminal import inert
from remit.jobs import key_management as manage
from remit.jobs.configuration.settings import load_settings
from remit.jobs.keys import DATABASE, NOTIFY
from remit.jobs.notify import send_test
from remit.ledger.log import Ledger
from remit.models.providers import key_source

_ROW = "{:<10}  {:<22}  {}"


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def keys(context: click.Context, as_json: bool) -> None:
    """Show where each provider's key comes from, and check it for free."""
    if context.invoked_subcommand:
        return
    ledger, trouble = Ledger(), manage.keychain_trouble()
    found = [manage.status_of(ledger, each) for each in manage.holdings(os.environ, load_settings(), trouble)]
    if as_json:
        echo_json(found)
    else:
        click.echo(inert("\n".join([_ROW.format("PROVIDER", "KEY FROM", "CHECK"), *map(_row, found)])))
    if trouble:
        click.echo(trouble.message, err=True)
    if all(each.state == "none" for each in found):
        click.echo("No provider is set up. Run `remit setup`.", err=True)
    sys.exit(int(any(each.state in ("refused", "unusable") for each in found)))


# click's own complaint about an extra argument would print it, and it may be the key.
@keys.command("set", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.argument("name")
@click.pass_context
def set_key(context: click.Context, name: str) -> None:
    """Store a key in the OS keychain, from a hidden prompt or stdin.

    NAME is a provider, its key's variable, `notify` for Apprise addresses, or `database` for a fleet's.
    """
    if context.args:
        raise UsageError(
            "A key is never an argument, since your shell's history would keep it.",
            "Run `remit keys set NAME` and paste it, or pipe it in.",
        )
    name, settings = manage.name_of(name), load_settings()
    model = None if name in (NOTIFY, DATABASE) else manage.model_of(name, os.environ, settings)
    at_terminal = sys.stderr.isatty()  # also when a password manager pipes the key in
    manage.open_keychain(name, may_prompt=at_terminal)
    if name == DATABASE:
        from remit.jobs.fleet.connecting import database_address

        address = str(database_address())
        password = manage.cleaned_password(ask_secret(f"Password for {address}"))
        manage.store(Ledger(), name, password, address, may_prompt=at_terminal)
        click.echo(
            inert(f"The password is in the keychain, for {address} only. Check it with `remit fleet`.")
        )
        return
    if model is None:
        addresses = manage.cleaned_addresses(ask_secret("Apprise addresses"))
        manage.store(Ledger(), name, addresses, "", may_prompt=at_terminal)
        click.echo("The addresses are in the keychain. Try them with `remit keys test-notify`.")
        return
    key = manage.cleaned_key(ask_secret(f"Key for {name}"), model, settings)
    queued = manage.store(Ledger(), name, key, model.base_url, may_prompt=at_terminal)
    click.echo(f"The {name} key is in the keychain, for {model.base_url} only. Check it with `remit keys`.")
    tell_queued(queued)
    if variable := key_source(name, os.environ):
        click.echo(f"{variable} is set here and comes first. Unset it to use this key.", err=True)


@keys.command()
@click.argument("name")
def delete(name: str) -> None:
    """Remove a key from the OS keychain."""
    name = manage.name_of(name)
    if not manage.delete(Ledger(), name, may_prompt=is_interactive()):
        raise RemitError(f"The keychain has nothing for {name}.")
    click.echo(f"Deleted {name} from the keychain.")


@keys.command("test-notify")
def test_notify() -> None:
    """Send a test notification to the desktop and to each address."""
    results = send_test(Ledger(), os.environ)
    if not results:
        raise RemitError("There is no desktop or address to notify.", "Add one with `remit keys set notify`.")
    click.echo(inert("\n".join(f"{each.to}: {each.problem or 'sent'}" for each in results)))
    sys.exit(int(any(each.problem for each in results)))


def tell_queued(jobs: int) -> None:
    if jobs:
        click.echo(f"Queued again: {jobs} job{'s' * (jobs > 1)} that waited for this key.")


def _row(status: manage.Status) -> str:
    place = f" at {status.address}" if status.address else ""
    check = "-" if status.state == "none" else f"{status.state}{place}: {status.detail}"
    return _ROW.format(status.provider, status.source or "-", check)
