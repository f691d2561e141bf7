"""A conversation with an MCP server: with the handshake, or where it takes none, as of 2026-07-28."""

import base64
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from remit import __version__
from remit.apps.auth.credentials import Credentials
from remit.apps.calling.styles import as_text
from remit.apps.mcp.command import is_command
from remit.apps.mcp.messages import Message, NoReply, Transport
from remit.apps.openapi.document import as_list, as_object
from remit.apps.store import digest
from remit.core.errors import RemitError
from remit.core.terminal import one_line

_WITH_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_WITHOUT = "2026-07-28"
_CLIENT = {"name": "remit", "version": __version__}
_META = "io.modelcontextprotocol/"
_MOST_TOOLS, _MOST_PAGES = 10_000, 1000
_DEFINING = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
_WHY_SILENT = (
    "It must speak stdio or Streamable HTTP. A command reaches only what --host names, and "
    "REMIT_APP_TIMEOUT gives a slow one more seconds."
)
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


class ServerError(RemitError):
    def __init__(self, error: Message) -> None:
        self.code, self.text = error.get("code"), one_line(str(error.get("message", "")), 500)
        super().__init__(f"The MCP server answered with an error: {self.text}")


class Session:
    def __init__(self, credentials: Credentials) -> None:
        """A RemitError from here means that no tool was called."""
        self._transport = _transport(credentials)
        self._ids, self._version, self.title = itertools.count(1), "", ""
        try:
            self._greet()
        except BaseException as error:
            self.close()
            if isinstance(error, NoReply):
                raise RemitError(f"The MCP server gave no answer: {error}.", _WHY_SILENT) from None
            raise

    def tools(self) -> dict[str, Message]:
        found: dict[str, Message] = {}
        cursor: Message = {}
        for _ in range(_MOST_PAGES):
            page = self._ask("tools/list", cursor)
            listed = map(as_object, as_list(page.get("tools")))
            found |= {each["name"]: each for each in listed if isinstance(each.get("name"), str)}
            if len(found) > _MOST_TOOLS:
                break
            # Older servers end a list with an empty cursor, which the newest version makes a valid one.
            if (following := page.get("nextCursor")) is None or (
                following == "" and self._version != _WITHOUT
            ):
                return found
            cursor = {"cursor": following}
        raise RemitError(f"The MCP server lists over {_MOST_TOOLS:,} tools or {_MOST_PAGES:,} pages.")

    def call(self, tool: Message, arguments: Mapping[str, Any], *, is_write: bool) -> Message:
        headers = {"Mcp-Name": tool["name"], **dict(_mirrored(as_object(tool.get("inputSchema")), arguments))}
        return self._ask("tools/call", {"name": tool["name"], "arguments": arguments}, headers, is_write)

    def close(self) -> None:
        self._transport.close()

    def _greet(self) -> None:
        offer = {"protocolVersion": _WITH_HANDSHAKE[-1], "capabilities": {}, "clientInfo": _CLIENT}
        try:
            result = self._ask("initialize", offer)
        except ServerError:
            self._version = _WITHOUT
            about = as_object(self._ask("server/discover", {}).get("_meta")).get(f"{_META}serverInfo")
        else:
            self._version, about = result.get("protocolVersion", ""), result.get("serverInfo")
            if self._version not in _WITH_HANDSHAKE:
                raise RemitError(
                    f"The MCP server speaks version {one_line(str(self._version), 20)}, and remit doesn't."
                )
            done = {"jsonrpc": "2.0", "method": "notifications/initialized"}
            self._transport.exchange(done, {"MCP-Protocol-Version": self._version})
        self.title = one_line(str(as_object(about).get("name", "")), 60)

    def _ask(
        self, method: str, parameters: Message, mirrored: Mapping[str, str] = {}, is_write: bool = False
    ) -> Message:
        headers = {"MCP-Protocol-Version": self._version} if self._version else {}
        if self._version == _WITHOUT:
            facts = {"protocolVersion": _WITHOUT, "clientCapabilities": {}, "clientInfo": _CLIENT}
            parameters = parameters | {"_meta": {_META + name: value for name, value in facts.items()}}
            headers |= {"Mcp-Method": method} | {name: _in_header(text) for name, text in mirrored.items()}
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": parameters}
        reply = self._transport.exchange(message, headers, is_write=is_write)
        if "error" in reply:
            raise ServerError(as_object(reply["error"]))
        return as_object(reply.get("result"))


def definition_of(tool: Message) -> str:
    """A hash of all that a model or a person is told about it."""
    return digest(msgspec.json.encode([tool.get(name) for name in _DEFINING], order="sorted")).hex()[:32]


def _transport(credentials: Credentials) -> Transport:
    if not is_command(credentials.app.sources[0]):
        from remit.apps.mcp.over_http import OverHttp

        return OverHttp(credentials)
    from remit.apps.mcp.stdio import Stdio

    return Stdio(credentials)


def _mirrored(schema: Message, value: object) -> Iterator[tuple[str, str]]:
    """The arguments that a server wants in headers too."""
    if isinstance(value, Mapping):
        for name, each in as_object(schema.get("properties")).items():
            yield from _mirrored(as_object(each), value.get(name))
    elif isinstance(value, str | int) and _TOKEN.fullmatch(name := str(schema.get("x-mcp-header", ""))):
        yield f"Mcp-Param-{name}", as_text(value)


def _in_header(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?")
    return text if is_plain else f"=?base64?{base64.b64encode(text.encode()).decode()}?="
