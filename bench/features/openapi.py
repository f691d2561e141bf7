"""A document of 100 operations, and of 1,000."""

import json
from functools import partial
from pathlib import Path

from bench.harness.process import Took, require
from bench.harness.sampling import Bench
from bench.harness.table import LARGE, SMALL
from bench.inputs.openapi import document

OPERATIONS = {SMALL: 100, LARGE: 1000}
PEER = "FastMCP"


def with_tools(took: Took) -> Took:
    require(took.json["tools"], "it made no tools")
    return took


def measure(bench: Bench) -> None:
    peer = bench.user()

    def first_sync(file: Path) -> Took:
        return with_tools(bench.user().remit("sync", "--openapi", file, "--json", weigh=True))

    def fastmcp(file: Path) -> Took:
        return with_tools(
            peer.floor("fastmcp_sync", file, python=bench.peer("fastmcp/bin/python"), weigh=True)
        )

    for size, file in bench.given(bench.options.openapi).items():
        if not file:
            (file := bench.folder / f"{size}.json").write_text(
                json.dumps(document(bench.rng, OPERATIONS[size]))
            )
        time, memory = (1 / 30, 1 / 4) if file.stem == "stripe" else (1 / 5, None)
        sides = {"CLI": partial(first_sync, file)}, {PEER: partial(fastmcp, file)}
        samples = bench.compare("A first sync", size, *sides, ratio=time)
        bench.put("Its memory", "CLI", size, samples.of("CLI", "mb"), samples.of(PEER, "mb"), ratio=memory)
