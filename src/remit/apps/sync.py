"""Add an app to the catalog, read it again, or remove it."""

import os

from msgspec import Struct
from msgspec.structs import replace

from remit.apps import auth_headers, kinds, url_secrets
from remit.apps.app import App
from remit.apps.auth.logins import Logins
from remit.apps.catalog import Catalog
from remit.apps.names import app_name_from, check_app_name
from remit.apps.planning import Request, default_title, plan
from remit.apps.reach import Reach
from remit.apps.saving import Changes, Reading, save
from remit.core.errors import RemitError
from remit.gate.acts import acting, record_act
from remit.ledger.log import Ledger
from remit.secrets import keychain


class Synced(Struct, frozen=True):
    reading: Reading
    changes: Changes
    is_new: bool
    held: tuple[str, ...] = ()


def sync(
    catalog: Catalog,
    ledger: Ledger,
    request: Request,
    *,
    may_prompt: bool = False,
    last: Reading | None = None,
) -> Synced:
    """If it fails, the app stays as it was. So it does, with no sync on record, if it reads as `last` did."""
    planned, apps = plan(catalog, request, os.environ), catalog.apps()
    before = planned.before
    if request.name and not before:
        check_app_name(request.name, [app.name for app in apps])
    reading = kinds.read(
        planned.app, Reach(catalog.root, ledger, os.environ, may_prompt, planned.typed_password)
    )
    app = reading.app
    if not reading.tools:
        why = f"The first that can't be read is {reading.skipped[0]}." if reading.skipped else ""
        raise RemitError(f"{app.sources[0]} has no operations to make tools of.", why)
    name = app.name or app_name_from(default_title(app), [each.name for each in apps])
    if (
        last
        and before == app
        and set(reading.notes) <= set(last.notes)
        and replace(reading, notes=last.notes) == last
    ):
        return Synced(last, Changes([], [], [], []), is_new=False)
    facts = {
        "app": name,
        "sources": [each.partition("?")[0] for each in app.sources],
        "origin": app.origin.partition("?")[0],
    }
    with acting(ledger, "sync", facts | {"tools": len(reading.tools)}):
        headers = [
            auth_headers.stored(each, catalog.root, name, app.origin, may_prompt=may_prompt)
            for each in app.auth_headers
        ]
        reading.app = app = replace(app, name=name, auth_headers=tuple(headers))
        if typed := planned.typed_password:
            password = url_secrets.store(typed, catalog.root, app, may_prompt=may_prompt)
            reading.app = replace(app, password=password)
        changes = save(catalog, reading)
    if before:
        reading.notes += _forget(_entries(before) - _entries(reading.app), may_prompt)
    if not app.origin:
        reading.notes.append(f"Nothing says where the app is. Run `remit sync --name {name} --base-url URL`.")
    for variable in auth_headers.unset_variables(headers, os.environ):
        reading.notes.append(f"{variable} is not set here. Calls will need it.")
    may_hold = any(tool.definition for tool in reading.tools)
    held = [each.name for each in catalog.listings(name, hidden=True) if each.is_held] if may_hold else []
    return Synced(reading, changes, before is None, tuple(held))


def remove(catalog: Catalog, ledger: Ledger, name: str, *, may_prompt: bool = False) -> list[str]:
    """With its overrides, verifications and credentials. Returns what the user should know."""
    app = catalog.app(name)
    record_act(ledger, "remove_app", {"app": app.name})
    catalog.store.remove(app.name)
    notes = _forget(_entries(app), may_prompt)
    notes += Logins(catalog.root, app.name).forget(may_prompt=may_prompt)
    catalog.store.tidy(app.name)
    return notes


def _entries(app: App) -> set[str]:
    """Its own in the keychain."""
    return {each.keychain for each in (*app.auth_headers, app.password) if each and each.keychain}


def _forget(entries: set[str], may_prompt: bool) -> list[str]:
    notes = []
    for entry in sorted(entries):
        try:
            keychain.delete(entry, may_prompt=may_prompt)
        except keychain.Unavailable as error:
            notes.append(f"{error.message} Its entry `{entry}` is no longer used, and can be deleted.")
    return notes
