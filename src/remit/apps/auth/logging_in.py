"""From what the user gave `remit login` to a stored credential."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from remit.apps.app import App
from remit.apps.auth import endpoints, flows
from remit.apps.auth.credentials import from_variable
from remit.apps.auth.logins import Flow, Location, Login, Logins, OAuthClient, Secrets
from remit.apps.auth.tokens import TokenServer
from remit.apps.auth_headers import HEADER_NAME, RESERVED_HEADERS
from remit.core import saved
from remit.core.errors import RemitError, UsageError
from remit.gate.acts import record_act
from remit.gate.record import Record
from remit.secrets import keychain

_VARIABLE = re.compile(r"env:([A-Za-z_][A-Za-z0-9_]*)")


class Wish(Struct, frozen=True, kw_only=True):
    """As the user typed it."""

    bearer: bool = False
    basic: str | None = None
    api_key: str | None = None
    location: Location | None = None
    oauth: Flow | None = None
    secret: str | None = None
    client_id: str = ""
    scopes: tuple[str, ...] = ()
    issuer: str = ""
    token_url: str = ""
    authorize_url: str = ""
    secret_in_body: bool = False
    port: int = 0


class Person(NamedTuple):
    ask_secret: Callable[[str], str]
    tell: Callable[[str], None]
    visit: Callable[[str], None]
    is_there: bool  # so the keychain may ask to be unlocked


def log_in(root: Path, app: App, wish: Wish, record: Record, person: Person) -> tuple[Login, list[str]]:
    """The login, and what the user should know."""
    if not app.origin_named:
        raise UsageError(
            "A credential goes only to an address that you name, never to one that a file names.",
            f"Run `remit sync --name {app.name} --base-url URL` first.",
        )
    login, named = _planned(app, wish), _VARIABLE.fullmatch((wish.secret or "").strip())
    if wish.secret not in (None, "-") and not named:
        raise UsageError(
            "--secret takes env:VAR, or - to read it.", "A command line is no place for a secret."
        )
    is_personal = wish.oauth in ("code", "device")
    is_typed = not named and (wish.secret == "-" or not is_personal)
    login = replace(login, variable=named[1] if named else "", in_keychain=is_typed or is_personal)
    if login.in_keychain:
        _require_keychain(person, is_personal=is_personal)
    secrets = Secrets(_typed(login, person) if is_typed else "")
    if wish.oauth:
        login, secrets = _by_oauth(app, login, secrets.secret, wish, record, person)
    facts = {"app": app.name, "kind": login.kind, "origin": login.origin}
    record_act(record.ledger, "login", facts)
    return login, Logins(root, app.name).add(login, secrets, may_prompt=person.is_there)


def _planned(app: App, wish: Wish) -> Login:
    if sum((wish.bearer, wish.basic is not None, wish.api_key is not None, bool(wish.oauth))) != 1:
        raise UsageError("Give one of --bearer, --basic, --api-key and --oauth.", _declared(app))
    if wish.basic is not None:
        if ":" in wish.basic or not wish.basic.isprintable():
            raise UsageError("--basic takes the user's name alone.", "Give the password with --secret.")
        return Login("basic", app.origin, user=wish.basic)
    if wish.api_key is not None:
        return _api_key(app, wish.api_key.strip(), wish.location)
    if wish.oauth and not wish.client_id.strip():
        raise UsageError("--oauth needs --client-id.", "Register remit with the app to get one.")
    return Login("oauth" if wish.oauth else "bearer", app.origin)


def _api_key(app: App, name: str, location: str | None) -> Login:
    for label, scheme in app.security_schemes.items():
        if scheme.type == "apiKey" and name in (label, scheme.name) and not location:
            name, location = scheme.name, scheme.location
    location = location or "header"
    is_reserved = location == "header" and name.lower() in (*RESERVED_HEADERS, "content-type")
    if location not in get_args(Location) or not HEADER_NAME.fullmatch(name) or is_reserved:
        raise UsageError(
            "--api-key takes the name of a header, a query parameter or a cookie.", _declared(app)
        )
    return Login("api-key", app.origin, cast(Location, location), name)


def _declared(app: App) -> str:
    options = {"basic": "--basic USER", "bearer": "--bearer", "oauth2": "--oauth", "openIdConnect": "--oauth"}
    found = (
        f"--api-key {each.name[:60]}" if each.type == "apiKey" else options.get(each.scheme or each.type)
        for each in app.security_schemes.values()
    )
    listed = ", ".join(sorted(set(filter(None, found)))[:10])
    return f"Its document offers: {listed}." if listed else ""


def _require_keychain(person: Person, *, is_personal: bool) -> None:
    """Before the user types or approves anything."""
    try:
        keychain.read("login", may_prompt=person.is_there)
    except keychain.Unavailable as error:
        hint = "Get a token another way, and use --bearer" if is_personal else "Put it in a variable, and add"
        raise RemitError(
            f"{error.message} remit keeps a credential nowhere else.", f"{hint} --secret env:VAR."
        ) from None


def _typed(login: Login, person: Person) -> str:
    what = {"bearer": "token", "basic": "password", "api-key": "key", "oauth": "client secret"}[login.kind]
    secret = saved.trimmed(person.ask_secret(what))
    if not (secret and secret.isprintable() and (secret.isascii() or login.kind == "basic")):
        raise UsageError(f"The {what} is empty, or is not one line of plain text.")
    return secret


def _by_oauth(
    app: App, login: Login, typed: str, wish: Wish, record: Record, person: Person
) -> tuple[Login, Secrets]:
    assert wish.oauth
    secret = from_variable(login.variable) if login.variable else typed
    where = endpoints.find(
        app, wish.oauth, record, issuer=wish.issuer, token_url=wish.token_url, start_url=wish.authorize_url
    )
    in_body = wish.secret_in_body or where.secret_in_body
    resource = app.sources[0].partition("?")[0] if app.kind == "mcp" else ""
    client = OAuthClient(wish.oauth, wish.client_id.strip(), where.token, wish.scopes, in_body, resource)
    server = TokenServer(client, secret, record, "user")
    if wish.oauth == "code":
        tokens = flows.by_code(server, where.start, wish.port, person.visit)
    elif wish.oauth == "device":
        tokens = flows.by_device(server, where.start, person.tell)
    else:
        server.for_client()  # only to try it: each process gets a token of its own
        tokens = Secrets()
    return replace(login, oauth=client), replace(tokens, secret=typed)
