"""Call a plugin's tool, in this process, once the gate has allowed it."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from functools import cached_property
from typing import Any

from remit import plugin
from remit.apps.calling.native_call import NamedCall, reply_of
from remit.apps.plugins.loading import load
from remit.apps.source import Call, Link
from remit.apps.tool import Schema, Tool
from remit.core.app_calls import AppReply
from remit.core.errors import ToolError


class PluginLink(Link):
    def prepare(
        self, tool: Tool, schema: Schema, arguments: Mapping[str, Any], fields: Sequence[str]
    ) -> Call:
        return NamedCall(self.credentials, tool, arguments, lambda: self._run(tool, arguments, fields))

    def close(self) -> None:
        """A plugin keeps nothing open that remit knows of."""

    @cached_property
    def _tools(self) -> dict[str, plugin.Tool]:
        return load(self.credentials.app.sources[0], self.credentials.root)

    def _run(self, tool: Tool, arguments: Mapping[str, Any], fields: Sequence[str]) -> AppReply:
        now = self._tools.get(tool.native.target)
        if not now or now.category != tool.native.facts["category"]:
            raise ToolError(f"The plugin has changed {tool.name}.", f"Run `remit sync --name {tool.app}`.")
        try:
            with redirect_stdout(sys.stderr):  # remit's own may carry JSON or a protocol
                return reply_of(now.run(**arguments), fields)
        except plugin.Refusal as refusal:
            return AppReply(str(refusal), status="failed", headline="refused")
        except Exception as error:
            return AppReply(str(error), status="unknown", headline=f"failed with {type(error).__name__}")
