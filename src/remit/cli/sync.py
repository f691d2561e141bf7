"""`remit sync`."""

from collections import Counter
from pathlib import Path

import click
import msgspec

from remit.apps import sync as syncing
from remit.apps.catalog import Catalog
from remit.apps.http_binding import HttpBinding
from remit.apps.planning import Request
from remit.apps.sync import Synced
from remit.apps.watching import watch as watch_apps
from remit.cli.options import ask_secret, echo_json, is_interactive, json_option, repo_option
from remit.core.errors import RemitError, UsageError
from remit.core.terminal import inert
from remit.core.verdict import Category
from remit.ledger.log import Ledger

_MOST_LINES = 20


# click's own complaint about an extra argument would print it, and it may be part of a credential.
@click.command(context_settings={"allow_extra_args": True})
@click.option(
    "--openapi",
    "sources",
    multiple=True,
    metavar="FILE_OR_URL",
    help="An OpenAPI or Swagger document, or the app's address. Several make one app with --name.",
)
@click.option("--db", metavar="URL", help="A database's address, `env:VAR` for one, or an SQLite file.")
@click.option("--source", metavar="DIR", help="The source code of a web app. It is read, and never run.")
@click.option("--mcp", metavar="URL_OR_COMMAND", help="An MCP server. A command runs in the sandbox.")
@click.option("--url", metavar="URL", help="A site whose forms become tools; its login page, if it has one.")
@click.option("--plugin", metavar="NAME", help="An installed plugin.")
@click.option("--base-url", default="", metavar="URL", help="The app's address, where requests go.")
@click.option(
    "--auth-header",
    "auth_headers",
    multiple=True,
    metavar="'NAME: TEXT env:VAR'",
    help="A header for every request. A literal secret is moved to the keychain. Repeatable.",
)
@click.option("--user", metavar="NAME", help="For --url: who logs in.")
@click.option("--password", default="", metavar="env:VAR", help="For --url. `-` reads it for the keychain.")
@click.option(
    "--env", "variables", multiple=True, metavar="NAME", help="A variable for an --mcp command. Repeatable."
)
@click.option(
    "--host",
    "hosts",
    multiple=True,
    metavar="HOST",
    help="A host that an --mcp command may reach. Repeatable.",
)
@click.option(
    "--accept-hints/--ignore-hints", default=None, help="Believe an --mcp server about which tools only read."
)
@click.option("--name", default="", metavar="APP", help="The app's name. Default: from the document's title.")
@click.option("--watch", is_flag=True, help="Keep running, and sync again when the document changes.")
@click.option("--remove", metavar="APP", help="Remove an app, with its overrides and credentials.")
@json_option
@repo_option
@click.pass_context
def sync(
    context: click.Context,
    /,
    sources: tuple[str, ...],
    base_url: str,
    auth_headers: tuple[str, ...],
    user: str | None,
    password: str,
    variables: tuple[str, ...],
    hosts: tuple[str, ...],
    accept_hints: bool | None,
    name: str,
    watch: bool,
    remove: str | None,
    as_json: bool,
    repo: Path,
    **others: str | None,
) -> None:
    """Turn an app into tools. With no source, sync the known apps again."""
    if context.args:
        raise UsageError(
            "`remit sync` takes only options.", "Put --openapi before each document, and quote --auth-header."
        )
    named = {f"--{option}": (value,) for option, value in others.items() if value is not None}
    if len(named) + bool(sources) > 1:
        raise UsageError("One sync takes one kind of source.")
    option, sources = next(iter(named.items()), ("--openapi", sources))
    catalog, ledger = Catalog(repo), Ledger()
    if remove is not None:
        if sources or base_url or auth_headers or name or watch:
            raise UsageError("--remove takes the app's name, and nothing else.")
        _tell(syncing.remove(catalog, ledger, remove, may_prompt=is_interactive()))
        if as_json:
            echo_json({"app": remove, "removed": True})
        else:
            click.echo(f"Removed {remove}.")
        return
    if password == "-" or (user and not password and is_interactive()):
        password = ask_secret("password")
    given = {
        "user": user,
        "env": [*variables] or None,
        "hosts": [*hosts] or None,
        "accepts_hints": accept_hints,
    }
    settings = {key: value for key, value in given.items() if value is not None}
    typed = Request(sources, name.strip(), base_url, auth_headers, option, settings, password)
    requests = _requests(catalog, typed)
    show = _show_json if as_json else _show
    done = []
    for request in requests:
        try:
            done.append(syncing.sync(catalog, ledger, request, may_prompt=is_interactive()))
        except RemitError as error:
            if len(requests) == 1:
                raise
            _tell([f"remit: {error}"])
        else:
            show(done[-1])
    if len(done) < len(requests):
        context.exit(1)
    if watch:
        # Each look at a site would be a login and a walk through its pages.
        sites = [each for each in done if each.reading.app.kind == "site"]
        _tell([f"{each.reading.app.name} is a site, so it is not watched." for each in sites])
        if not (done := [each for each in done if each not in sites]):
            return
        _tell(["Watching for changes. Ctrl-C stops."])
        try:
            for result in watch_apps(catalog, ledger, done):
                if isinstance(result, RemitError):
                    _tell([f"{result} The tools stay as they were."])
                else:
                    show(result)
        except KeyboardInterrupt:
            return


def _requests(catalog: Catalog, typed: Request) -> list[Request]:
    if typed.name:
        return [typed]
    if typed.sources:
        requests = [msgspec.structs.replace(typed, sources=[each]) for each in typed.sources]
    else:
        requests = [msgspec.structs.replace(typed, name=app.name) for app in catalog.apps()]
    if not requests:
        raise UsageError("No app is synced here yet.", "`remit sync --help` lists the kinds of source.")
    if len(requests) > 1 and (
        typed.auth_headers or typed.settings or typed.password or (typed.base_url and not typed.sources)
    ):
        raise UsageError("These options are for one app.", "Say which with --name.")
    return requests


def _show(synced: Synced) -> None:
    reading, changes = synced.reading, synced.changes
    counts = Counter(tool.category for tool in reading.tools)
    kinds = ", ".join(f"{counts[each]} {each}" for each in Category if counts[each])
    address = f" at {_address(synced)}" if reading.app.origin else ""
    total = len(reading.tools)
    lines = [f"{reading.app.name}: {total} tool{'s' * (total != 1)} ({kinds}){address}"]
    if not synced.is_new:
        for label, names in msgspec.structs.asdict(changes).items():
            lines += _first([f"  {label.replace('_', ' ')}: {name}" for name in names])
        if len(lines) == 1:
            lines.append("  No tool changed.")
    click.echo(inert("\n".join(lines)))
    held = "is held, since its server has added or changed it. `remit tools NAME` shows how to release it."
    _tell(_first([f"{name} {held}" for name in synced.held]))
    _tell(_first([f"Skipped {each}." for each in reading.skipped]) + _first(reading.notes))


def _show_json(synced: Synced) -> None:
    reading = synced.reading
    facts = {"app": reading.app.name, "address": _address(synced) or None, "tools": len(reading.tools)}
    changes = msgspec.structs.asdict(synced.changes)
    echo_json(facts | changes | {"held": synced.held, "skipped": reading.skipped, "notes": reading.notes})


def _address(synced: Synced) -> str:
    origin, bindings = synced.reading.app.origin, (tool.binding for tool in synced.reading.tools)
    paths = Counter(each.base_path if isinstance(each, HttpBinding) else "" for each in bindings)
    return origin and origin + paths.most_common(1)[0][0]


def _first(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LINES
    return lines if rest <= 1 else [*lines[:_MOST_LINES], f"  … and {rest} more, which --json lists"]


def _tell(lines: list[str]) -> None:
    for line in lines:
        click.echo(inert(line), err=True)
