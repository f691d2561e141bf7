"""`remit login`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from remit.apps.app import App
from remit.apps.auth.logging_in import Person, Wish, log_in
from remit.apps.auth.logins import Logins
from remit.apps.catalog import Catalog
from remit.cli.options import ask_secret, is_interactive, repo_option
from remit.core.errors import UsageError
from remit.core.terminal import inert
from remit.effects.callback import open_in_browser
from remit.gate.acts import record_act
from remit.gate.record import Record
from remit.jobs.workspace_secrets import redactor_in
from remit.ledger.log import Ledger


# click's own complaint about an extra argument would print it, and it may be a credential.
@click.command(context_settings={"allow_extra_args": True})
@click.argument("name", metavar="[APP]", required=False)
@click.option("--bearer", is_flag=True, help="Send a bearer token.")
@click.option("--basic", metavar="USER", help="Send this user's password, as HTTP Basic.")
@click.option("--api-key", metavar="NAME", help="Send a key in this header, query parameter or cookie.")
@click.option(
    "--in",
    "location",
    type=click.Choice(["header", "query", "cookie"]),
    help="Where the key goes. Default: as the document says, else a header.",
)
@click.option("--oauth", type=click.Choice(["code", "device", "client"]), help="Log in by this OAuth 2 flow.")
@click.option(
    "--secret",
    metavar="env:VAR",
    help="The variable with the token, password, key or client secret. `-` reads it for the keychain.",
)
@click.option("--client-id", default="", metavar="ID", help="The OAuth client that you registered.")
@click.option(
    "--scope", "scopes", multiple=True, metavar="SCOPE", help="An OAuth scope to ask for. Repeatable."
)
@click.option("--issuer", default="", metavar="URL", help="The OAuth server, if it is not the app itself.")
@click.option("--token-url", default="", metavar="URL", help="Its token endpoint.")
@click.option("--authorize-url", default="", metavar="URL", help="Its authorization or device endpoint.")
@click.option("--secret-in-body", is_flag=True, help="Send the client secret in the form, not as HTTP Basic.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Where the browser comes back to."
)
@click.option("--remove", is_flag=True, help="Forget the app's logins.")
@repo_option
@click.pass_context
def login(context: click.Context, /, name: str | None, remove: bool, repo: Path, **given: Any) -> None:
    """Give a synced app a credential. It goes only to the address that you named for the app."""
    catalog, ledger, wish = Catalog(repo), Ledger(), Wish(**given)
    if context.args or (remove and wish != Wish()):
        raise UsageError("`remit login` takes the app's name, and one way to log in or --remove.")
    app = _chosen(catalog, name)
    if remove:
        record_act(ledger, "logout", {"app": app.name})
        notes = Logins(catalog.root, app.name).forget(may_prompt=is_interactive())
        click.echo(f"{app.name} has no login now.{' Its --auth-header stays.' * bool(app.auth_headers)}")
    else:
        person = Person(ask_secret, _tell, _visit, is_interactive())
        made, notes = log_in(catalog.root, app, wish, Record(ledger, "", redactor_in(catalog.root)), person)
        source = " and ".join(filter(None, ("the keychain" * made.in_keychain, made.variable)))
        click.echo(inert(f"{app.name}: {made.kind} from {source}, for {made.origin} only."))
        if made.variable and not (os.environ.get(made.variable) or os.environ.get(f"{made.variable}_FILE")):
            notes.append(f"{made.variable} is not set here. Calls will need it.")
    for note in notes:
        _tell(note)


def _chosen(catalog: Catalog, name: str | None) -> App:
    """No error repeats `name`, since a token may have been typed in its place."""
    apps = catalog.apps()
    if len(found := [app for app in apps if name in (None, app.name)]) == 1:
        return found[0]
    hint = f"There are: {', '.join(app.name for app in apps)}." if apps else "Run `remit sync` first."
    raise UsageError("Name a synced app.", hint)


def _tell(text: str) -> None:
    click.echo(inert(text), err=True)


def _visit(url: str) -> None:
    _tell(f"Log in at {url}")
    # Without a display a text browser would take the terminal, and keep the answer from being heard.
    if is_interactive() and (sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
        open_in_browser(url)
