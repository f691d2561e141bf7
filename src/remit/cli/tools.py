"""`remit tools`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from remit.apps.catalog import Catalog
from remit.apps.http_binding import HttpBinding
from remit.apps.search import search
from remit.apps.shown import as_described, as_listed
from remit.apps.tool import Listing, Schema, Tool
from remit.cli.options import echo_json, json_option, repo_option
from remit.core.errors import UsageError
from remit.core.terminal import inert, inert_json, one_line
from remit.core.verdict import Category

Shown = TypeVar("Shown")
_CATEGORIES = [each.value for each in (Category.READ_ONLY, Category.NETWORK, Category.DESTRUCTIVE)]


@click.command()
@click.argument("name", required=False)
@click.option("--search", "request", metavar="WORDS", help="The ten tools that best fit a request.")
@click.option("--app", metavar="APP", help="Only this app's tools.")
@click.option("--all", "with_hidden", is_flag=True, help="Hidden and held tools too.")
@click.option("--category", type=click.Choice(_CATEGORIES), help="Override NAME's category.")
@click.option("--description", metavar="TEXT", help="Override NAME's description.")
@click.option("--hide/--show", "hidden", default=None, help="A hidden tool is neither offered nor called.")
@click.option("--reset", is_flag=True, help="Drop NAME's overrides.")
@click.option("--accept", metavar="MARK", help="Release a held NAME. Showing it gives its MARK.")
@json_option
@repo_option
def tools(
    name: str | None,
    request: str | None,
    app: str | None,
    with_hidden: bool,
    category: str | None,
    description: str | None,
    hidden: bool | None,
    reset: bool,
    accept: str | None,
    as_json: bool,
    repo: Path,
) -> None:
    """List or search the synced tools, or show or override one."""
    overriding = reset or any(each is not None for each in (category, description, hidden, accept))
    if overriding and name is None:
        raise UsageError("An override is for one tool.", "Give its name.")
    if name is not None and (request is not None or app):
        raise UsageError("Give a tool's name, or --search and --app, not both.")
    catalog = Catalog(repo)
    if name is None:
        listed = catalog.listings(app, hidden=with_hidden)
        shown = listed if request is None else search(listed, request)
        _show_list(_redacted(catalog, shown) if shown else shown, as_json, bool(catalog.apps()))
        return
    tool = catalog.tool(name.strip(), hidden=True)
    if overriding:
        from remit.apps.overrides import override
        from remit.ledger.log import Ledger

        chosen = Category(category) if category else None
        override(
            catalog,
            Ledger(),
            tool.name,
            category=chosen,
            hidden=hidden,
            description=description,
            reset=reset,
            accept=accept,
        )
        tool = catalog.tool(tool.name, hidden=True)
    held = {"mark": tool.mark} if tool.is_held else {}
    tool, schema = _redacted(catalog, (tool, catalog.input_schema(tool)))
    if as_json:
        echo_json(msgspec.to_builtins(as_described(tool, schema)) | held)
    elif overriding:
        _show_list([tool], as_json=False, has_apps=True)
    else:
        _show_one(catalog, tool, schema)
        if held:
            click.echo(
                f"\nTo release it as it is shown here: remit tools {tool.name} --accept {held['mark']}"
            )


def _redacted(catalog: Catalog, value: Shown) -> Shown:
    """A document can hold a real key, as an example or a default."""
    from remit.gate.record import Record
    from remit.jobs.workspace_secrets import redactor_in
    from remit.ledger.log import Ledger

    return Record(Ledger(), "", redactor_in(catalog.root)).scrub(value)


def _show_list(listed: Sequence[Listing], as_json: bool, has_apps: bool) -> None:
    if as_json:
        echo_json([as_listed(tool) for tool in listed])
    elif listed:
        width = max(len(tool.name) for tool in listed)
        rows = (
            f"{tool.name:<{width}}  {tool.category:<11}  {tool.provenance}  {tool.route}  "
            f"{_remarks(tool)}{one_line(tool.summary, 80)}"
            for tool in listed
        )
        click.echo(inert("\n".join(row.rstrip() for row in rows)))
    else:
        nothing = "No tool matches." if has_apps else "No app is synced here. See `remit sync --help`."
        click.echo(nothing, err=True)


def _show_one(catalog: Catalog, tool: Tool, arguments: Schema) -> None:
    origin, binding = catalog.app(tool.app).origin, tool.binding
    if isinstance(binding, HttpBinding):
        place = tool.route.replace(" ", f" {binding.elsewhere or origin}{binding.base_path}", 1)
    else:
        place = f"{tool.route} at {origin}"
    heading = f"{tool.name}  {_remarks(tool)}{tool.category}, {tool.provenance}\n{place}"
    summary = "" if tool.description.startswith(tool.summary) else tool.summary
    schema = msgspec.json.format(inert_json(msgspec.json.encode(arguments))).decode()
    click.echo(inert("\n\n".join(filter(None, (heading, summary, tool.description, f"Arguments: {schema}")))))


def _remarks(tool: Listing) -> str:
    return "(held) " * tool.is_held + "(hidden) " * tool.hidden + "(deprecated) " * tool.deprecated
