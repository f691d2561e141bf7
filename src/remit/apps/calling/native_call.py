"""A call that is no plain HTTP request: to a database, a store, an MCP server or a plugin."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from remit.apps.auth.credentials import Credentials
from remit.apps.calling.narrowing import NOT_JSON, narrowed, parsed
from remit.apps.calling.replies import MAX_BYTES, MAY_HAVE_ACTED
from remit.apps.calling.styles import as_json
from remit.apps.tool import Tool
from remit.core.app_calls import AppReply, CallApp
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.databases.store_failures import Lost, Oversized, Rejected


class NativeCall(ABC):
    """It decides, for them all, whether a call with no answer has failed or may have taken effect."""

    effect: CallApp

    def __init__(self, credentials: Credentials, tool: Tool) -> None:
        self.tool, self.app, self._credentials = tool, credentials.app, credentials

    def get_ready(self) -> None:
        self._credentials.load()

    def perform(self, call: CallApp) -> AppReply:
        advice: tuple[str, ...] = ()
        try:
            reply = self._run()
        except Rejected as error:
            return failure(said(error))
        except Lost as error:
            reply = AppReply(status="unknown", headline=f"no answer: {one_line(str(error), 200)}")
        except Oversized:
            reply = AppReply(status="unknown", headline="its answer is too large to read")
            advice = ("Ask for less, or use a tool that gives pages.",)
        if reply.status != "unknown":
            return reply
        if self._may_have_acted():
            return replace(reply, notes=(*reply.notes, MAY_HAVE_ACTED))
        return replace(reply, status="failed", notes=reply.notes + advice)

    @abstractmethod
    def _run(self) -> AppReply: ...

    def _may_have_acted(self) -> bool:
        return self.effect.category is not Category.READ_ONLY


class NamedCall(NativeCall):
    """Of another program's tool, by its name."""

    def __init__(
        self, credentials: Credentials, tool: Tool, arguments: Mapping[str, Any], send: Callable[[], AppReply]
    ) -> None:
        super().__init__(credentials, tool)
        self._send, request = send, f"{tool.native.target} {as_json(arguments)}"
        self.effect = CallApp(tool.name, request, tool.category, False, (self.app.origin, request))

    def _run(self) -> AppReply:
        return self._send()


def failure(text: str) -> AppReply:
    return AppReply(text, status="failed", headline="failed")


def said(error: Exception) -> str:
    return f"Database error: {one_line(str(error), 600).rstrip('.')}."


def reply_of(
    result: object, fields: Sequence[str], notes: Sequence[str] = (), max_bytes: int = MAX_BYTES
) -> AppReply:
    """Of text or of data."""
    text = result if isinstance(result, str) else msgspec.json.encode(result, enc_hook=str).decode()
    if fields and (whole := parsed(text)) is not NOT_JSON:
        value, more = narrowed(whole, fields)
        text, notes = as_json(value), [*notes, *more]
    if is_cut := len(data := text.encode(errors="replace")) > max_bytes:
        text = data[:max_bytes].decode(errors="ignore")
        notes = [*notes, f"Cut: it is over {max_bytes >> 20} MB. Ask for less, or for fewer fields."]
    return AppReply(text, headline="done", is_cut=is_cut, notes=tuple(notes))
