"""Add an app to the catalog, read it again, or remove it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from remit.apps import auth_headers
from remit.apps.addresses import is_url, looks_like_address, origin_of, typed_url
from remit.apps.app import App, AuthHeader
from remit.apps.auth.logins import Logins
from remit.apps.catalog import Catalog
from remit.apps.names import app_name_from, check_app_name
from remit.apps.openapi.reading import read
from remit.apps.saving import Changes, Reading, save
from remit.core.errors import RemitError, UsageError
from remit.gate.acts import record_act
from remit.ledger.log import Ledger
from remit.secrets import keychain


class Request(Struct, frozen=True):
    """As the user typed it. What is left out stays as the app has it."""

    sources: Sequence[str] = ()
    name: str = ""
    base_url: str = ""
    auth_headers: Sequence[str] = ()


class Synced(Struct, frozen=True):
    reading: Reading
    changes: Changes
    is_new: bool


def sync(
    catalog: Catalog,
    ledger: Ledger,
    request: Request,
    *,
    may_prompt: bool = False,
    last: Reading | None = None,
) -> Synced:
    """If it fails, the app stays as it was. So it does, with no sync on record, if it reads as `last` did."""
    sources = tuple(dict.fromkeys(map(_source, request.sources)))
    apps = catalog.apps()
    before = _existing(catalog, request, sources)
    if request.name and not before:
        check_app_name(request.name, [app.name for app in apps])
    reading = read(_planned(request, sources, before), ledger, os.environ, may_prompt=may_prompt)
    app = reading.app
    if not reading.tools:
        why = f"The first that can't be read is {reading.skipped[0]}." if reading.skipped else ""
        raise RemitError(f"{app.sources[0]} has no operations to make tools of.", why)
    name = app.name or app_name_from(app.title or Path(app.sources[0]).stem, [each.name for each in apps])
    if (
        last
        and before == app
        and set(reading.notes) <= set(last.notes)
        and replace(reading, notes=last.notes) == last
    ):
        return Synced(last, Changes([], [], [], []), is_new=False)
    facts = {"app": name, "sources": [each.partition("?")[0] for each in app.sources], "origin": app.origin}
    seq = record_act(ledger, "sync", facts | {"tools": len(reading.tools)}, has_outcome=True)
    status = "error"
    try:
        headers = [
            auth_headers.stored(each, catalog.root, name, app.origin, may_prompt=may_prompt)
            for each in app.auth_headers
        ]
        reading.app = replace(app, name=name, auth_headers=tuple(headers))
        changes, status = save(catalog, reading), "ok"
    finally:
        ledger.append("outcome", {"status": status}, ref=seq, durable=False)
    if before:
        reading.notes += _forget(set(before.auth_headers) - set(headers), may_prompt)
    if not app.origin:
        reading.notes.append(f"Nothing says where the app is. Run `remit sync --name {name} --base-url URL`.")
    for variable in auth_headers.unset_variables(headers, os.environ):
        reading.notes.append(f"{variable} is not set here. Calls will need it.")
    return Synced(reading, changes, before is None)


def remove(catalog: Catalog, ledger: Ledger, name: str, *, may_prompt: bool = False) -> list[str]:
    """With its overrides, verifications and credentials. Returns what the user should know."""
    app = catalog.app(name)
    record_act(ledger, "remove_app", {"app": app.name})
    catalog.store.remove(app.name)
    notes = _forget(app.auth_headers, may_prompt)
    notes += Logins(catalog.root, app.name).forget(may_prompt=may_prompt)
    catalog.store.tidy(app.name)
    return notes


def _source(typed: str) -> str:
    text = typed.strip()
    if is_url(text) or (looks_like_address(text) and not os.path.exists(text)):
        return typed_url(text, "--openapi")
    return os.path.abspath(os.path.expanduser(typed if os.path.exists(typed) else text))


def _existing(catalog: Catalog, request: Request, sources: tuple[str, ...]) -> App | None:
    if not sources:
        return catalog.app(request.name)
    if request.name:
        return next((app for app in catalog.apps() if app.name == request.name), None)
    same = [app for app in catalog.apps() if app.sources == sources]
    if len(same) > 1:
        names = ", ".join(app.name for app in same)
        raise UsageError(f"Several apps were synced from there: {names}.", "Say which with --name.")
    return same[0] if same else None


def _planned(request: Request, sources: tuple[str, ...], before: App | None) -> App:
    """The app before its documents are read, so that they have no say in where a credential goes."""
    old = before or App(request.name, "openapi", sources)
    sources = sources or old.sources
    base_url = typed_url(request.base_url, "--base-url") if request.base_url else old.base_url
    if "?" in base_url:
        raise UsageError("--base-url takes no query.")
    named = origin_of(base_url or next(filter(is_url, sources), "")) or old.origin * old.origin_named
    headers = tuple(auth_headers.parse(request.auth_headers)) or old.auth_headers
    if headers and not named:
        raise UsageError(
            "A credential goes only to an address that you name, never to one that a file names.",
            "Add --base-url URL.",
        )
    if old.auth_headers and not request.auth_headers and named != old.origin:
        raise UsageError(
            f"The credential of {old.name} is for {old.origin}, not {named}.",
            "Give --auth-header again, or sync under another --name.",
        )
    origin = named or (old.origin if sources == old.sources else "")
    return replace(
        old,
        sources=sources,
        title="",
        base_url=base_url,
        origin=origin,
        origin_named=bool(named),
        auth_headers=headers,
        security_schemes={},
    )


def _forget(headers: Iterable[AuthHeader], may_prompt: bool) -> list[str]:
    notes = []
    for entry in filter(None, (header.keychain for header in headers)):
        try:
            keychain.delete(entry, may_prompt=may_prompt)
        except keychain.Unavailable as error:
            notes.append(f"{error.message} Its entry `{entry}` is no longer used, and can be deleted.")
    return notes
