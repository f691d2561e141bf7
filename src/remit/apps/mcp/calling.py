"""Call an MCP server's tool, if the server still defines it as the user saw it."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from remit.apps.auth.credentials import Credentials
from remit.apps.calling.native_call import NamedCall, reply_of
from remit.apps.mcp.messages import Message, NoReply, SessionEnded
from remit.apps.mcp.session import ServerError, Session, definition_of
from remit.apps.openapi.document import as_list, as_object
from remit.apps.source import Call, Link
from remit.apps.tool import Schema, Tool
from remit.core.app_calls import AppReply
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.core.verdict import Category

_BEFORE_THE_TOOL = (-32700, -32600, -32601, -32602)  # JSON-RPC's codes for a request that was not taken


class McpLink(Link):
    def __init__(self, credentials: Credentials) -> None:
        super().__init__(credentials)
        self._session: Session | None = None

    def prepare(
        self, tool: Tool, schema: Schema, arguments: Mapping[str, Any], fields: Sequence[str]
    ) -> Call:
        return NamedCall(self.credentials, tool, arguments, lambda: self._run(tool, arguments, fields))

    def close(self) -> None:
        if session := self._session:
            self._session = None
            session.close()

    def _run(self, tool: Tool, arguments: Mapping[str, Any], fields: Sequence[str]) -> AppReply:
        session, listed = self._listed()
        if not (now := listed.get(tool.native.target)) or definition_of(now) != tool.definition:
            raise ToolError(
                f"The server has changed {tool.name} since it was synced, so it was not called.",
                f"Run `remit sync --name {tool.app}` to see how.",
            )
        try:
            return _reply(
                session.call(now, arguments, is_write=tool.category is not Category.READ_ONLY), fields
            )
        except ServerError as error:
            status: Any = "failed" if error.code in _BEFORE_THE_TOOL else "unknown"
            return AppReply(error.text, status=status, headline="error")
        except NoReply as why:
            self.close()
            status = "failed" if isinstance(why, SessionEnded) else "unknown"
            return AppReply(status=status, headline=f"no reply: {why}")

    def _listed(self) -> tuple[Session, dict[str, Message]]:
        """Before each call, which also finds a server that has ended since the last."""
        while True:
            is_new = self._session is None
            self._session = self._session or Session(self.credentials)
            try:
                return self._session, self._session.tools()
            except NoReply as why:
                self.close()
                if is_new:
                    raise ToolError(
                        f"The MCP server listed no tools: {why}.", "Nothing was called."
                    ) from None


def _reply(result: Message, fields: Sequence[str]) -> AppReply:
    if result.get("resultType", "complete") != "complete":
        return AppReply(status="failed", headline="it asked for input, which remit gives no server")
    texts, notes = [], []
    for part in map(as_object, as_list(result.get("content"))):
        if isinstance(text := part.get("text", as_object(part.get("resource")).get("text")), str):
            texts.append(text)
        elif part.get("type") == "resource_link":
            texts.append(str(part.get("uri")))
        else:
            notes.append(f"It also has {one_line(str(part.get('type')), 20)} content, which is not shown.")
    data = result.get("structuredContent")
    reply = reply_of("\n".join(texts) if data is None or (texts and not fields) else data, fields, notes[:5])
    return replace(reply, status="failed", headline="error") if result.get("isError") else reply
