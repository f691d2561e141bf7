"""A synced tool as programs get it, from `remit tools --json` and from the server."""

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from remit.apps.tool import Listing, Provenance, Schema, Tool
from remit.core.verdict import Category


class Listed(Struct, frozen=True, kw_only=True):
    name: str
    app: str
    category: Category
    provenance: Provenance
    summary: str
    deprecated: bool
    hidden: bool
    held: bool
    method: str | UnsetType = UNSET  # with `path`, for HTTP
    path: str | UnsetType = UNSET
    route: str | UnsetType = UNSET  # for any other


class Described(Listed, frozen=True, kw_only=True):
    description: str
    input_schema: Schema


def as_listed(tool: Listing) -> Listed:
    method, _, path = tool.route.partition(" ")
    is_http = path.startswith("/") and method.isupper()
    return Listed(
        name=tool.name,
        app=tool.app,
        category=tool.category,
        provenance=tool.provenance,
        summary=tool.summary,
        deprecated=tool.deprecated,
        hidden=tool.hidden,
        held=tool.is_held,
        **({"method": method, "path": path} if is_http else {"route": tool.route}),
    )


def as_described(tool: Tool, input_schema: Schema) -> Described:
    return Described(**asdict(as_listed(tool)), description=tool.description, input_schema=input_schema)
