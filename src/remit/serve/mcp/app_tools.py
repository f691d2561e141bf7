"""Synced apps, for a calling agent: a small catalog whole, a large one by search."""

from collections.abc import Collection
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from remit.apps import offering
from remit.apps.catalog import Catalog
from remit.apps.model_schema import from_model
from remit.apps.search import search
from remit.apps.tool import Tool as AppTool
from remit.core.app_calls import AppReply
from remit.core.errors import ToolError
from remit.core.verdict import Category
from remit.serve import tools
from remit.serve.fields import Asked, Line, Lines
from remit.serve.mcp.caller import Caller
from remit.serve.mcp.tool import Does, Offered, Tool, asking_for

_MATCHES = 8


class Search(Asked, frozen=True):
    query: Line


def app_search(caller: Caller, asked: Search) -> str:
    """Find tools of the user's running apps and databases by a few words, such as: list issues."""
    catalog = Catalog(caller.root)
    best = search(catalog.listings(), asked.query, _MATCHES)
    found = [(each, catalog.input_schema(catalog.tool(each.name))) for each in best]
    return offering.found(caller.record.scrub(found))


class Named(Asked, frozen=True):
    name: Line


def app_describe(caller: Caller, asked: Named) -> str:
    """The types and meanings of an app tool's arguments."""
    tool = (catalog := Catalog(caller.root)).tool(asked.name)
    return offering.described(*caller.record.scrub((tool, catalog.input_schema(tool))))


class Call(Asked, frozen=True):
    name: Line
    arguments: Annotated[
        dict[str, Any], Meta(description="Parameters by name, and the request's body under body.")
    ] = msgspec.field(default_factory=dict)
    reply_fields: Annotated[Lines, Meta(description="Keep only these of the reply: id, user.name")] = ()


def app_read(caller: Caller, asked: Call) -> str:
    """Call an app tool that only reads. A write is refused."""
    return _call(caller, asked, only_reads=True)


def app_write(caller: Caller, asked: Call) -> str:
    """Call an app tool that changes or deletes data. remit asks the user first."""
    return _call(caller, asked, only_reads=False)


def by_own_name(caller: Caller, name: str, arguments: dict[str, Any]) -> str:
    tool = (catalog := Catalog(caller.root)).tool(name)
    arguments, fields = dict(arguments), None
    if offering.FIELDS not in catalog.input_schema(tool)["properties"]:
        fields = arguments.pop(offering.FIELDS, None)
    # A client may have let it pass for its hint, which then binds.
    door = Tool(app_read if _does(tool) == "reads" else app_write)
    return str(door.call(caller, {"name": name, "arguments": arguments, offering.FIELDS: fields or []}))


def _call(caller: Caller, asked: Call, *, only_reads: bool) -> str:
    tool = (catalog := Catalog(caller.root)).tool(asked.name)
    arguments = from_model(catalog.input_schema(tool), asked.arguments)
    wanted = tools.Call(arguments=arguments, fields=asked.reply_fields, read_only=only_reads or None)
    called = tools.call_app_tool(caller, tool.name, wanted)
    if called.approval:
        again = "Then make the same call again, within an hour."
        raise asking_for([called.approval], lambda later, _: _call(later, asked, only_reads=False), again)
    if called.status == "dry_run" or called.status == "waiting":
        return f"Dry run, so nothing was sent. It would have been:\n{called.request}"
    body = bytes(called.body).decode() if isinstance(called.body, msgspec.Raw) else called.body
    reply = AppReply(
        status=called.status,
        headline=f"Status {called.code or called.status}",
        text=body,
        next_page=called.next_page,
        notes=called.notes,
    )
    text = offering.told(tool.app, reply, is_read=only_reads)
    if called.status != "ok":
        raise ToolError(text)
    return text


def offered(caller: Caller, taken: Collection[str]) -> list[Offered]:
    """Its size has a limit, whatever the catalog's."""
    listings = (catalog := Catalog(caller.root)).listings()
    if len(listings) <= offering.MOST_WHOLE and not any(each.name in taken for each in listings):
        found = [catalog.tool(each.name) for each in listings]
        pairs = [(tool, catalog.input_schema(tool)) for tool in found]
        specs = [offering.whole(*each) for each in caller.record.scrub(pairs)] if found else []
        if offering.size(specs) <= offering.MOST_WHOLE_BYTES:
            return [
                Offered(spec.name, spec.description, spec.schema, _does(tool), True)
                for spec, tool in zip(specs, found, strict=True)
            ]
    return [each.offered() for each in TOOLS]


def _does(tool: AppTool) -> Does:
    """To MCP an update is destructive too, and a free-form statement can be anything."""
    if tool.category is Category.READ_ONLY:
        return "reads"
    adds = tool.route.startswith("POST ") or getattr(tool.binding, "action", "") == "insert"
    return "adds" if adds and tool.category is not Category.DESTRUCTIVE else "may destroy"


TOOLS = (
    Tool(app_search),
    Tool(app_describe),
    Tool(app_read, reaches_out=True),
    Tool(app_write, "may destroy", reaches_out=True),
)
