"""One call of an HTTP tool: the effect that the gate judges, and the place that performs it."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from remit.apps.calling import commands, paging, replies, requests
from remit.apps.calling.connection import Connection
from remit.apps.tool import Provenance, Schema, Tool
from remit.core.app_calls import AppReply, CallApp
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.exchange import HttpRequest


class HttpCall:
    def __init__(
        self,
        connection: Connection,
        tool: Tool,
        schema: Schema,
        arguments: Mapping[str, Any],
        fields: Sequence[str],
    ) -> None:
        self.tool, self.app = tool, connection.credentials.app
        self._connection, self._schema, self._arguments, self._fields = connection, schema, arguments, fields
        if not self.app.origin:
            hint = f"Run `remit sync --name {tool.app} --base-url URL`."
            raise ToolError(f"Nothing says where {tool.app} is.", hint)
        if elsewhere := tool.http.elsewhere:
            raise ToolError(
                f"{tool.name} is at {elsewhere}, and {tool.app} reaches only {self.app.origin}.",
                f"To use it, sync the document again with another --name and --base-url {elsewhere}.",
            )
        request = requests.build(self.app.origin, tool.http, arguments)
        connection.credentials.require_room(request)
        is_disguised = requests.names_another_method(request)
        category = Category.DESTRUCTIVE if is_disguised else commands.category_of(tool, arguments)
        is_inferred = tool.provenance is Provenance.INFERRED
        self.effect = CallApp(tool.name, requests.shown(request), category, is_inferred, request)

    def get_ready(self) -> None:
        self._connection.credentials.load()

    def perform(self, call: CallApp) -> AppReply:
        request = call.payload
        assert isinstance(request, HttpRequest)
        if is_write := call.category is not Category.READ_ONLY:
            last, received = request, self._connection.write(request, replies.MAX_BYTES)
        else:
            last, received = self._connection.read(request, replies.MAX_BYTES)
        has_pages = self.app.kind == "source"
        reply, body = replies.read(received, self._fields, is_write=is_write, is_form=has_pages)
        # An app's own pages are mostly markup, and would be cut before their content begins.
        if has_pages and replies.media_type(received) == "text/html":
            from remit.apps.forms.pages import Page

            reply = replace(reply, text=Page(last.origin + last.target, reply.text).text)
        if last != request:
            reply = replace(reply, headline=f"{reply.headline} at {one_line(last.target.partition('?')[0])}")
        if reply.status != "ok":
            return reply
        binding = self.tool.http
        if is_write:
            # A single-page app answers any request with its page.
            is_page = replies.media_type(received) == "text/html" and "text/html" not in binding.accept
            return replace(reply, is_evidence=received.status < 300 and not (is_page and received.body))
        following = paging.next_page(binding, self._schema, self._arguments, received.headers, body)
        return replace(reply, next_page=following)
