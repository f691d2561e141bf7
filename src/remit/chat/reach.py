"""The part of a workspace's catalog that a limited token may use."""

from collections.abc import Sequence
from pathlib import Path

from remit.apps.app import App
from remit.apps.catalog import Catalog
from remit.apps.tool import Listing, Tool


class LimitedCatalog(Catalog):
    """All the tools of `apps`, and those named in `tools`. Any other is as if it didn't exist."""

    def __init__(self, folder: Path, apps: Sequence[str], tools: Sequence[str]) -> None:
        super().__init__(folder)
        self._whole_apps, self._single_tools = set(apps), set(tools)

    def apps(self) -> list[App]:
        return [
            app
            for app in super().apps()
            if app.name in self._whole_apps
            or any(self.store.line(app.name, "tool", name) for name in self._single_tools)
        ]

    def listings(self, app: str | None = None, *, hidden: bool = False) -> list[Listing]:
        return list(filter(self._admits, super().listings(app, hidden=hidden)))

    def synced_tool(self, name: str) -> Tool:
        if not self._admits(tool := super().synced_tool(name)):
            raise self._unknown(name)
        return tool

    def _admits(self, tool: Listing) -> bool:
        return tool.app in self._whole_apps or tool.name in self._single_tools
