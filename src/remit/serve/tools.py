"""The synced tools: list, describe and call."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from remit.apps.catalog import Catalog, UnknownTool
from remit.apps.search import search
from remit.apps.shown import Described, Listed, as_described, as_listed
from remit.apps.tool import Tool
from remit.chat.direct_call import call_tool
from remit.chat.reach import LimitedCatalog
from remit.core.app_calls import DryRun
from remit.core.errors import Blocked, ToolError
from remit.core.job import Approval
from remit.gate.record import Record
from remit.jobs.workspace_secrets import redactor_in
from remit.policy.effects import Standing
from remit.serve.approvals import awaited_by
from remit.serve.errors import Forbidden, NotFound
from remit.serve.fields import InWorkspace, Line, Lines
from remit.serve.setup import FlagsAsked
from remit.serve.visit import Visit


class ToolsWanted(InWorkspace, frozen=True, kw_only=True):
    app: Line | None = None
    search: Line | None = None  # gives the ten that fit best


def list_tools(visit: Visit, asked: ToolsWanted) -> list[Listed]:
    """The tools of the synced apps."""
    by_root = {root: _catalog(visit, root).listings() for root in map(Path, visit.roots(asked.workspace))}
    listings = [tool for own in by_root.values() for tool in own if asked.app in (None, tool.app)]
    found = [as_listed(each) for each in (search(listings, asked.search) if asked.search else listings)]
    for root, own in by_root.items():
        if own and found:
            found = _record(visit, root).scrub(found)
    return found


def show_tool(visit: Visit, name: str, asked: InWorkspace) -> Described:
    """One tool, with the schema of its arguments."""
    tool = _find(catalog := _catalog(visit, visit.workspace(asked.workspace)), name)
    return _record(visit, catalog.root).scrub(as_described(tool, catalog.input_schema(tool)))


class Call(FlagsAsked, frozen=True, kw_only=True):
    # Parameters by name, and the request's body under `body`.
    arguments: dict[str, Any] = msgspec.field(default_factory=dict)
    fields: Lines = ()  # keep only these of the reply


class Called(Struct, frozen=True):
    status: Literal["ok", "failed", "unknown", "dry_run", "waiting"]
    code: int | None = None
    body: Any = None
    cut: bool = False
    next_page: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()
    request: str | None = None  # what a dry run would have sent
    approval: Approval | None = None  # what it waits for

    @property
    def is_waiting(self) -> bool:
        return self.status == "waiting"


def call_app_tool(visit: Visit, name: str, asked: Call) -> Called:
    """Call one tool, with no model. A write waits: once it is approved, send the same call again."""
    flags, root = visit.setup.flags.tightened(asked), visit.workspace(asked.workspace)
    tool = _find(_catalog(visit, root), name)
    try:
        reply = call_tool(root, tool.name, asked.arguments, asked.fields, Standing(**asdict(flags)), None)
    except DryRun as dry:
        return Called("dry_run", request=dry.message)
    except Blocked as blocked:
        if waiting := awaited_by(visit, blocked):
            return Called("waiting", approval=waiting[0])
        raise
    except ToolError as error:
        if error.message.startswith("Refused"):
            raise Forbidden(error.message, error.hint) from None
        raise
    return Called(reply.status, reply.code, reply.body, reply.is_cut, reply.next_page, reply.notes)


def _record(visit: Visit, root: Path) -> Record:
    """A document can hold a real key, as an example or a default."""
    return Record(visit.ledger, "", redactor_in(root))


def _catalog(visit: Visit, root: Path) -> Catalog:
    token = visit.token
    return LimitedCatalog(root, token.apps, token.tools) if token.is_limited else Catalog(root)


def _find(catalog: Catalog, name: str) -> Tool:
    try:
        return catalog.tool(name)
    except UnknownTool as error:
        raise NotFound(error.message, error.hint) from None
