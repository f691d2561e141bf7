"""Put what a source gave into the catalog, and tell what changed. The same for every kind of source."""

from collections import defaultdict

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from remit.apps.app import App
from remit.apps.catalog import Catalog, verification_target
from remit.apps.names import tool_names
from remit.apps.schemas import references
from remit.apps.store import Kind, Store, Untrusted, digest
from remit.apps.tool import Listing, Schema, Tool

_SEARCHED_DESCRIPTION = 300


class Reading(Struct):
    """What a source gave. Its tools have the names that they would like."""

    app: App
    tools: list[Tool] = []
    shared: dict[str, Schema] = {}
    skipped: list[str] = []  # operations that gave no tool, and why
    notes: list[str] = []
    locations: list[str] = []  # of all that was read


class Changes(Struct, frozen=True):
    added: list[str]
    changed: list[str]
    removed: list[str]
    no_longer_verified: list[str]


def save(catalog: Catalog, reading: Reading) -> Changes:
    app, store, encode = reading.app, catalog.store, msgspec.json.encode
    with store.transaction():
        try:
            routes = {tool.name: tool.route for tool in catalog.as_synced(app.name)}
        except Untrusted:
            routes = {}
        names = tool_names(app.name, [(tool.name, tool.route) for tool in reading.tools], routes)
        tools = {n: replace(tool, name=n, app=app.name) for n, tool in zip(names, reading.tools, strict=True)}
        lines: list[tuple[Kind, str, bytes]] = [("tool", name, encode(tool)) for name, tool in tools.items()]
        lines += [("schema", name, encode(schema)) for name, schema in reading.shared.items()]
        before = store.hashes(app.name, "tool")
        changed = _changed(store, reading, tools, lines) if before else set()
        store.save(app, [*lines, ("listing", "", encode([_listing(tool) for tool in tools.values()]))])
        _follow_renames(store, app.name, tools)
        lapsed = []
        for name, target in store.verifications(app.name).items():
            if name not in tools or verification_target(app, tools[name]) != target:
                store.set_verification(app.name, name, None)
                lapsed.append(name)
    store.tidy(app.name)
    return Changes(
        [name for name in tools if name not in before],
        [name for name in tools if name in before and name in changed],
        [name for name in before if name not in tools],
        [name for name in lapsed if name in tools],
    )


def _listing(tool: Tool) -> Listing:
    fields = {name: getattr(tool, name) for name in Listing.__struct_fields__}
    return replace(Listing(**fields), description=tool.description[:_SEARCHED_DESCRIPTION])


def _changed(
    store: Store, reading: Reading, tools: dict[str, Tool], lines: list[tuple[Kind, str, bytes]]
) -> set[str]:
    """The tools that differ, in themselves or in a shared schema that they lead to."""
    hashes = {kind: store.hashes(reading.app.name, kind) for kind in {kind for kind, _, _ in lines}}
    pending = [(kind, name) for kind, name, data in lines if hashes[kind].get(name) != digest(data)]
    users: defaultdict[tuple[Kind, str], list[tuple[Kind, str]]] = defaultdict(list)
    if any(kind == "schema" for kind, _ in pending):
        for kind, name, _ in lines:
            for used in references(tools[name].arguments if kind == "tool" else reading.shared[name]):
                users["schema", used].append((kind, name))
    for each in pending:
        pending += users.pop(each, ())
    return {name for kind, name in pending if kind == "tool"}


def _follow_renames(store: Store, app: str, tools: dict[str, Tool]) -> None:
    """An override follows its route to a new name, so that renaming an operation uncovers nothing."""
    by_route = {tool.route: name for name, tool in tools.items()}
    overrides = store.overrides(app)
    moved = {
        name: by_route[override.route]
        for name, override in overrides.items()
        if override.route in by_route and (name not in tools or tools[name].route != override.route)
    }
    for name in moved:
        store.set_override(app, name, None)
    for name, new_name in moved.items():
        if new_name in moved or new_name not in overrides:
            store.set_override(app, new_name, overrides[name])
