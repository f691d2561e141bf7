"""Call a workspace's synced tools by name, through the gate."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from remit.apps.auth.credentials import Credentials
from remit.apps.calling.connection import Connection
from remit.apps.calling.http_call import HttpCall
from remit.apps.calling.validation import validate
from remit.apps.catalog import Catalog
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
        self._connections: dict[str, Connection] = {}

    def connection(self, name: str) -> Connection:
        """A new one once the user has synced or logged in again."""
        credentials = Credentials(self.catalog.root, self.catalog.app(name), self._record, self._may_prompt)
        kept = self._connections.get(name)
        if not kept or (kept.credentials.app, kept.credentials.logins) != (
            credentials.app,
            credentials.logins,
        ):
            self._connections[name] = Connection(credentials)
        return self._connections[name]

    def schema(self, tool: Tool) -> Schema:
        """Without the parameters that a credential fills."""
        schema, slots = self.catalog.input_schema(tool), self.connection(tool.app).credentials.slots
        filled = {p.argument for p in tool.binding.parameters if (p.location, p.name.lower()) in slots}
        return schema | {
            "properties": {name: each for name, each in schema["properties"].items() if name not in filled},
            "required": [name for name in schema.get("required", ()) if name not in filled],
        }

    def prepare(self, tool: Tool, arguments: Mapping[str, Any], fields: Sequence[str] = ()) -> HttpCall:
        """It sends nothing and records nothing."""
        validate(tool.name, schema := self.schema(tool), arguments)
        return HttpCall(self.connection(tool.app), tool, schema, arguments, fields)

    def send(
        self, gate: AppGate, call: HttpCall, step: str, initiator: str, upcoming: Upcoming = tuple
    ) -> AppReply:
        reply = gate.call(Step(call.effect, step), call, initiator, upcoming)
        if reply.is_evidence and call.tool.provenance is not Provenance.VERIFIED:
            with suppress(RemitError):  # the write has happened, and must be reported as that
                self.catalog.mark_verified(call.app, [call.tool])
        return reply

    def close(self) -> None:
        for each in self._connections.values():
            each.close()
