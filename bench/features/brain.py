"""300 files of Python and TypeScript, and 3,000."""

import shutil
from functools import partial

from bench.harness.faces import Floors, bare_servers
from bench.harness.process import Took, require
from bench.harness.sampling import Bench
from bench.harness.table import LARGE, SIZES, SMALL
from bench.harness.user import User
from bench.inputs import code
from bench.inputs.repository import committed, copied

FILES = {SMALL: 300, LARGE: 3000}
PEER = "codegraph"
PROGRAM = "node_modules/@colbymchenry/codegraph-*/bin/codegraph"  # npm's launcher would start a second Node


def measure(bench: Bench) -> None:
    names = dict(zip(SIZES, bench.options.names or [code.WELL_KNOWN] * 2, strict=True))
    with bare_servers(bench) as floors:
        for size, source in bench.given(bench.options.code).items():
            files = {} if source else code.project(bench.rng, FILES[size])
            places = (bench.folder / f"{size}-{each}" for each in ("remit", PEER))
            ours, theirs = (
                bench.user(copied(source, at) if source else committed(at, files)) for at in places
            )
            path = compare(bench, size, ours, theirs, names[size])
            queries(bench, floors, size, ours, names[size], path)


def compare(bench: Bench, size: str, ours: User, theirs: User, name: str) -> str:
    """In processor time, since codegraph uses every core. Gives the file that defines the name."""
    remit, is_large = partial(ours.remit, "brain"), size == LARGE

    def peer(*arguments: str, **how: bool) -> Took:
        return theirs.run(bench.peer(PROGRAM), *arguments, **how)

    def row(measure: str, our_side: partial, their_side: partial, **targets: float | None):
        return bench.compare(f"{measure}, CPU", size, {"CLI": our_side}, {PEER: their_side}, "cpu", **targets)

    def cold(user: User, folder: str, index: partial) -> Took:
        shutil.rmtree(user.repo / folder, ignore_errors=True)
        return index(weigh=True)

    def changed(user: User, update: partial, find: partial) -> Took:
        before, file = find().out, user.repo / path
        file.write_bytes(b"\n" + file.read_bytes())
        took = update()
        require(find().out != before, f"the change to {path} went unseen")
        return took

    index, sync = partial(remit, "index"), partial(peer, "sync")
    colds = (
        partial(cold, ours, ".remit", index),
        partial(cold, theirs, ".codegraph", partial(peer, "init", "--yes")),
    )
    samples = row("A cold index", *colds, ratio=1 / 3, growth=None if bench.options.code else 12)
    memory = samples.of("CLI", "mb"), samples.of(PEER, "mb")
    bench.put("A cold index, memory", "CLI", size, *memory, ratio=1 / 4 if is_large else None)
    row("No change", index, sync, ratio=1 / 4)
    row(
        "callers", *(lambda ask=ask: ask("callers", name).holding(name) for ask in (remit, peer)), ratio=1 / 2
    )
    path = remit("find", name, "--json").json[0]["path"]
    updates = partial(changed, ours, index, partial(remit, "find", name))
    row(
        "One changed file",
        updates,
        partial(changed, theirs, sync, partial(peer, "query", name)),
        ratio=1 / 10 if is_large else 1 / 3,
    )
    row(
        "find",
        *(
            lambda ask=ask: ask(name).holding(path)
            for ask in (partial(remit, "find"), partial(peer, "query"))
        ),
        ratio=1 / 2,
    )
    row("impact", partial(remit, "impact", path), partial(peer, "impact", name), ratio=1 / 2)
    return path


def queries(bench: Bench, floors: Floors, size: str, user: User, name: str, path: str) -> None:
    start = {"a bare Python start": user.bare_python}
    bench.compare("map", size, {"CLI": partial(user.remit, "brain", "map")}, start)
    bench.compare("callers of `get`", size, {"CLI": partial(user.remit, "brain", "callers", "get")}, start)
    with bench.part("MCP"), user.mcp() as server:
        for ask, about in {"find": name, "callers": name, "impact": path, "map": ""}.items():
            floors.mcp(ask, size, partial(server.call, "brain", ask=ask, about=about))
