"""The agent's way to synced apps: a small catalog whole, a large one by search, describe and call."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from remit.agent.answer import Answer
from remit.agent.extension import Extension, Quoted
from remit.agent.tools import parse
from remit.apps import offering, source
from remit.apps.auth.credentials import NoCredential
from remit.apps.calling.caller import Caller
from remit.apps.catalog import Catalog, UnknownTool
from remit.apps.model_schema import from_model
from remit.apps.remotes import hosted_at
from remit.apps.search import search
from remit.apps.store import Untrusted
from remit.apps.tool import Listing, Tool
from remit.core.app_calls import DryRun
from remit.core.conversation import ToolCall, ToolSpec
from remit.core.errors import Blocked, RemitError, ToolError
from remit.core.sources import Source
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.gate.app_calls import Step
from remit.gate.calling import AppGate
from remit.gate.gate import Gate
from remit.gate.transcript import Transcript
from remit.workspace.store import Store
from remit.workspace.tree import Tree

_MATCHES = 8
_ROUNDABOUT = (offering.SEARCH, offering.DESCRIBE, offering.CALL)


class Search(Struct, forbid_unknown_fields=True):
    query: str


class Describe(Struct, forbid_unknown_fields=True):
    name: str


class Call(Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] | str | None = None
    reply_fields: list[str] | str | None = None


class AppTools(Extension):
    def __init__(
        self, catalog: Catalog, names: Sequence[str] | None, transcript: Transcript, *, read_only: bool
    ) -> None:
        """With no `names`, it is a chat: it gets every app, and goes on without one that can't be used."""
        self._catalog, self._transcript, self._read_only = catalog, transcript, read_only
        self._caller = Caller(catalog, transcript.record)
        self._is_chat = names is None
        self._listings: list[Listing] = []
        self._notices: list[str] = []
        self._open: Sequence[ToolCall] = ()
        self._apps = {}
        for app in catalog.apps() if names is None else map(catalog.app, names):
            try:
                self._caller.link(app.name).credentials.hide_all()
                self._listings += catalog.listings(app.name)
                self._apps[app.name] = app
            except RemitError as error:
                if not self._is_chat:
                    raise
                self._notices.append(f"The agent can't use {app.name}: {error}")
        # A document can hold a real key as an example.
        self.specs = transcript.record.scrub(self._offered())

    def _offered(self) -> tuple[ToolSpec, ...]:
        if len(self._listings) > offering.MOST_WHOLE:
            return offering.BY_SEARCH
        tools = [self._catalog.tool(each.name) for each in self._listings]
        specs = tuple(offering.whole(tool, self._caller.schema(tool)) for tool in tools)
        fits = offering.size(specs) <= offering.MOST_WHOLE_BYTES
        return specs if fits and not any(each.name in _ROUNDABOUT for each in specs) else offering.BY_SEARCH

    def section(self, task: str) -> Quoted | None:
        origins = [each.origin for each in self._apps.values()]
        return self.overview(hosted_at(self._catalog.root, origins)) if self.specs else None

    def overview(self, remotes: dict[str, str]) -> Quoted:
        apps, is_whole = [*self._apps.values()], self.specs != offering.BY_SEARCH
        text = offering.section(apps, self._listings, remotes, is_whole=is_whole, read_only=self._read_only)
        return Quoted(text, [Source("app-tools", name) for name in self._apps])

    def begin(self, gate: Gate, tree: Tree, store: Store) -> None:
        self.attend(gate)

    def attend(self, gate: Gate) -> None:
        """It needs no tree."""
        self._gate = AppGate(gate.record, gate.standing, gate.provider)
        for notice in self._notices:
            gate.record.notice(notice)

    def foresee(self, calls: Sequence[ToolCall]) -> None:
        self._open, self._first = calls, len(self._transcript.messages)

    def answers(self, name: str) -> bool:
        """A model that has found a tool often calls it by its own name."""
        return bool(self.specs) and (name in _ROUNDABOUT or any(each.name == name for each in self._listings))

    def answer(self, call: ToolCall) -> Answer:
        if not self.answers(call.name):
            raise ToolError(f"There is no tool {one_line(call.name, 80)!r}.")
        try:
            if call.name == offering.SEARCH:
                best = search(self._listings, parse(call, Search).query, _MATCHES)
                schemas = [(each, self._caller.schema(self._tool(each.name))) for each in best]
                return Answer(offering.found(schemas), [Source("app-tools", each.name) for each in best])
            if call.name == offering.DESCRIBE:
                tool = self._tool(parse(call, Describe).name)
                return Answer(
                    offering.described(tool, self._caller.schema(tool)), [Source("app-tools", tool.name)]
                )
            return self._send(self._prepared(call))
        except (NoCredential, Untrusted) as error:
            job = self._transcript.record.job
            go_on = "`remit run --continue` goes on" if self._is_chat else f"run `remit unblock {job}` there"
            raise Blocked("app", error.message, f"{error.hint} Then {go_on}.".strip()) from None

    def _send(self, call: source.Call) -> Answer:
        position, tool = len(self._transcript.messages), call.tool
        try:
            reply = self._caller.send(
                self._gate, call, self._step(position), "model", lambda: self._upcoming(position)
            )
        except DryRun as dry:
            self._transcript.record.notice(f"Dry run, not sent: {dry.message}")
            return Answer(f"Dry run, so no request is sent. The user was shown: {one_line(dry.message, 500)}")
        text = offering.told(tool.app, reply, is_read=call.effect.category is Category.READ_ONLY)
        if reply.status != "ok":
            raise ToolError(text)
        return Answer(text, [Source("app-reply", tool.name)])

    def _step(self, position: int) -> str:
        """By the place that the call's result will have in the conversation."""
        return f"{self._transcript.last_reply} {position}"

    def _upcoming(self, after: int) -> list[Step]:
        steps = []
        for position, call in enumerate(self._open, self._first):
            if position > after and self.answers(call.name):
                with suppress(RemitError):  # it is told when its turn comes
                    prepared = self._prepared(call)
                    steps.append(Step(prepared.effect, self._step(position), prepared))
        return steps

    def _prepared(self, call: ToolCall) -> source.Call:
        fields: Any = None
        if call.name not in _ROUNDABOUT:
            tool, arguments = self._tool(call.name), _as_object(call.arguments)
        elif call.name == offering.CALL:
            given = parse(call, Call)
            tool, arguments, fields = self._tool(given.name), _as_object(given.arguments), given.reply_fields
        else:
            raise ToolError(f"{call.name} calls no tool.")
        schema = self._caller.schema(tool)
        if offering.FIELDS not in schema["properties"]:
            fields = arguments.pop(offering.FIELDS, fields)
        names = fields if isinstance(fields, list) else str(fields or "").split(",")
        return self._caller.prepare(
            tool, from_model(schema, arguments), [str(each) for each in names if each]
        )

    def _tool(self, name: str) -> Tool:
        with suppress(UnknownTool):
            if (tool := self._catalog.tool(name)).app in self._apps:
                return tool
        close = ", ".join(each.name for each in search(self._listings, name, 3))
        raise ToolError(f"There is no app tool {one_line(name, 80)!r}.", close and f"The closest: {close}.")


def _as_object(arguments: dict[str, Any] | str | None) -> dict[str, Any]:
    if not isinstance(arguments, str):
        return arguments or {}
    try:
        return msgspec.json.decode(arguments or "{}", type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not a JSON object ({error}).") from None
