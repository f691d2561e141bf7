"""300 files of Python and TypeScript, and 3,000."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.harness.faces import Floors, bare_servers
from bench.harness.process import Took, require
from bench.harness.sampling import Bench, Samples, holding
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

    def row(measure: str, our_side: Callable, their_side: Callable, ratio: float, **more: float) -> Samples:
        sides = {"CLI": our_side}, {PEER: their_side}
        return bench.compare(f"{measure}, CPU", size, *sides, "cpu", ratio=ratio, **more)

    index, sync, init = partial(remit, "index"), partial(peer, "sync"), partial(peer, "init", "--yes")
    colds = partial(cold, ours.repo / ".remit", index), partial(cold, theirs.repo / ".codegraph", init)
    samples = row("A cold index", *colds, 1 / 3, **({} if bench.options.code else {"growth": 12}))
    memory = samples.of("CLI", "mb"), samples.of(PEER, "mb")
    bench.put("A cold index, memory", "CLI", size, *memory, ratio=1 / 4 if is_large else None)
    row("No change", index, sync, 1 / 4)
    found = remit("find", name, "--json").json[0]
    path, depth = found["path"], "--depth=2"
    finds = holding(path, remit, "find", name), holding(path, peer, "query", name)
    row("find", *finds, 1 / 2)
    row("callers", *(holding(":", ask, "callers", name) for ask in (remit, peer)), 1 / 2)
    place = f"{path}:{found['line']}"
    row("impact", partial(remit, "impact", place, depth), partial(peer, "impact", name, depth), 1 / 2)
    our_change = partial(changed, ours.repo / path, index, finds[0])
    their_change = partial(changed, theirs.repo / path, sync, finds[1])
    row("One changed file", our_change, their_change, 1 / 10 if is_large else 1 / 3)
    return path


def cold(folder: Path, index: Callable[..., Took]) -> Took:
    shutil.rmtree(folder, ignore_errors=True)
    return index(weigh=True)


def changed(file: Path, update: Callable[[], Took], find: Callable[[], Took]) -> Took:
    before = find().out
    file.write_bytes(b"\n" + file.read_bytes())
    took = update()
    require(find().out != before, f"the change to {file.name} went unseen")
    return took


def queries(bench: Bench, floors: Floors, size: str, user: User, name: str, path: str) -> None:
    start = {"a bare Python start": user.bare_python}
    bench.compare("map", size, {"CLI": partial(user.remit, "brain", "map")}, start)
    bench.compare("callers of `get`", size, {"CLI": partial(user.remit, "brain", "callers", "get")}, start)
    with bench.part("MCP"), user.mcp() as server:
        for ask, about in {"find": name, "callers": name, "impact": path, "map": ""}.items():
            floors.mcp(ask, size, partial(server.call, "brain", ask=ask, about=about))
