"""Call a workspace's synced tools by name, through the gate."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from remit.apps import kinds
from remit.apps.auth.credentials import Credentials
from remit.apps.calling import other_routes
from remit.apps.calling.validation import validate, with_ids_as_text
from remit.apps.catalog import Catalog
from remit.apps.categories import strictest
from remit.apps.http_binding import HttpBinding
from remit.apps.source import Call, Link
from remit.apps.tool import Provenance, Schema, Tool
from remit.core.app_calls import AppReply
from remit.core.errors import RemitError
from remit.gate.app_calls import Step
from remit.gate.calling import AppGate, Upcoming
from remit.gate.record import Record


class Caller:
    def __init__(self, catalog: Catalog, record: Record, *, may_prompt: bool = False) -> None:
        """`may_prompt` lets the keychain ask to be unlocked."""
        self.catalog, self._record, self._may_prompt = catalog, record, may_prompt
        self._links: dict[str, Link] = {}

    def link(self, name: str) -> Link:
        """A new one once the user has synced or logged in again."""
        credentials = Credentials(self.catalog.root, self.catalog.app(name), self._record, self._may_prompt)
        kept = self._links.get(name)
        if not kept or (kept.credentials.app, kept.credentials.logins) != (
            credentials.app,
            credentials.logins,
        ):
            if kept:
                kept.close()
            self._links[name] = kinds.connect(credentials)
        return self._links[name]

    def schema(self, tool: Tool) -> Schema:
        return self.link(tool.app).schema(tool, self.catalog.input_schema(tool))

    def prepare(self, tool: Tool, arguments: Mapping[str, Any], fields: Sequence[str] = ()) -> Call:
        """It sends nothing and records nothing."""
        schema = self.schema(tool)
        if isinstance(tool.binding, HttpBinding):
            arguments = with_ids_as_text(tool.binding, schema, arguments)
        validate(tool.name, schema, arguments)
        call = self.link(tool.app).prepare(tool, schema, arguments, fields)
        if isinstance(tool.binding, HttpBinding):
            reached = other_routes.category_of(self.catalog, tool, arguments)
            if reached is not tool.category:
                call.effect = replace(call.effect, category=strictest(call.effect.category, reached))
        return call

    def send(
        self, gate: AppGate, call: Call, step: str, initiator: str, upcoming: Upcoming = tuple
    ) -> AppReply:
        reply = gate.call(Step(call.effect, step), call, initiator, upcoming)
        if reply.is_evidence and call.tool.provenance is not Provenance.VERIFIED:
            with suppress(RemitError):  # the write has happened, and must be reported as that
                self.catalog.mark_verified(call.app, [call.tool])
        return reply

    def close(self) -> None:
        for each in self._links.values():
            each.close()
