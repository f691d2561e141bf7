"""The synced tools of one workspace, with the user's overrides and the verifications applied."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from remit.apps.app import App
from remit.apps.names import MAX_NAME
from remit.apps.schemas import standalone
from remit.apps.store import Store, digest
from remit.apps.tool import Listing, Override, Provenance, Schema, Tool
from remit.core.errors import RemitError, ToolError
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.local_folder import workspace_root

AnyTool = TypeVar("AnyTool", bound=Listing)


class UnknownTool(ToolError):
    """No tool has that name, or more than one has."""


class Catalog:
    """Reading creates nothing in the workspace, and always sees the latest sync."""

    def __init__(self, folder: Path) -> None:
        self.root = workspace_root(folder.resolve())
        self.store = Store(self.root)

    def apps(self) -> list[App]:
        return self.store.apps()

    def app(self, name: str) -> App:
        apps = self.apps()
        for app in apps:
            if app.name == name:
                return app
        known = f"There are: {', '.join(app.name for app in apps)}." if apps else "Run `remit sync` first."
        raise RemitError(f"No app named {one_line(name)!r} is synced in {self.root}.", known)

    def listings(self, app: str | None = None, *, hidden: bool = False) -> list[Listing]:
        found = []
        for each in [self.app(app)] if app else self.apps():
            overrides, verified = self.store.overrides(each.name), self.store.verifications(each.name)
            for tool in self.as_synced(each.name):
                found.append(_marked(tool, overrides.get(tool.name), tool.name in verified))
        return [tool for tool in found if hidden or not (tool.hidden or tool.is_held)]

    def as_synced(self, app: str) -> list[Listing]:
        """With no override or verification applied."""
        return msgspec.json.decode(self.store.line(app, "listing") or b"[]", type=list[Listing])

    def tool(self, name: str, *, hidden: bool = False) -> Tool:
        """By its name, which may leave out the app's prefix if only one app has such a tool."""
        tool = self.synced_tool(name)
        override = self.store.overrides(tool.app, tool.name).get(tool.name)
        if override and override.hidden and not hidden:
            raise UnknownTool(f"{tool.name} is hidden.", f"`remit tools {tool.name} --show` brings it back.")
        tool = _marked(tool, override, bool(self.store.verifications(tool.app, tool.name)))
        if tool.is_held and not hidden:
            raise UnknownTool(
                f"{tool.name} is held, since its server has added or changed it.",
                f"`remit tools {tool.name}` shows it, and how to release it.",
            )
        return tool

    def synced_tool(self, name: str) -> Tool:
        """With no override or verification applied."""
        apps = [app.name for app in self.apps()] if name.isascii() and len(name) <= MAX_NAME else []
        lines = [line for app in apps if (line := self.store.line(app, "tool", name))] or [
            line for app in apps if (line := self.store.line(app, "tool", f"{app}_{name}"))
        ]
        tools = [msgspec.json.decode(line, type=Tool) for line in lines]
        if len(tools) > 1:
            raise UnknownTool(f"Several apps have {name}.", f"Name one: {', '.join(t.name for t in tools)}.")
        if not tools:
            raise self._unknown(name)
        return tools[0]

    def _unknown(self, name: str) -> UnknownTool:
        from remit.apps.search import search

        near = ", ".join(each.name for each in search(self.listings(), name[:MAX_NAME], 3))
        hint = f"The nearest are: {near}." if near else "`remit tools` lists them."
        return UnknownTool(f"There is no tool named {one_line(name)!r}.", hint)

    def input_schema(self, tool: Tool) -> Schema:
        """JSON Schema 2020-12, with `$defs` for what is recursive or used more than once."""

        def shared(name: str) -> Schema:
            if (line := self.store.line(tool.app, "schema", name)) is None:
                raise ToolError(f"{tool.name} was changed by a sync just now.", "Try again.")
            return msgspec.json.decode(line, type=Schema)

        with self.store.transaction(writing=False):
            return standalone(tool.arguments, shared)

    def mark_verified(self, app: App, tools: Iterable[Tool], *, verified: bool = True) -> None:
        """`app` and `tools` are as they were tried. One that a sync has changed since stays as it is."""
        with self.store.transaction():
            current = self.app(app.name)
            for tool in tools:
                line = self.store.line(app.name, "tool", tool.name)
                target = verification_target(app, tool)
                if line and verification_target(current, msgspec.json.decode(line, type=Tool)) == target:
                    self.store.set_verification(app.name, tool.name, target if verified else None)


def verification_target(app: App, tool: Tool) -> bytes:
    """A verification holds for as long as the same request would go to the same place."""
    return digest(msgspec.json.encode((app.origin, tool.binding)))


def _marked(tool: AnyTool, override: Override | None, verified: bool) -> AnyTool:
    if verified:
        tool = replace(tool, provenance=Provenance.VERIFIED)
    if override is None:
        return tool
    if override.accepted:
        tool = replace(tool, is_held=override.accepted != tool.definition)
    if override.description is not None:
        tool = replace(tool, summary=one_line(override.description), description=override.description)
    return replace(tool, hidden=override.hidden, category=_category(tool, override))


def _category(tool: Listing, override: Override) -> Category:
    """Nothing loosens a destructive tool, and a loosening is for the route that the user saw."""
    if override.category is None or tool.category is Category.DESTRUCTIVE:
        return tool.category
    if override.category is Category.READ_ONLY and override.route != tool.route:
        return tool.category
    return override.category
