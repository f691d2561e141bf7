"""An app of 10 tools, and of 1,000."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from bench.harness.clients import Http, Mcp
from bench.harness.faces import Floors, bare_servers
from bench.harness.sampling import Bench, holding
from bench.harness.table import LARGE, SMALL
from bench.harness.user import FLOORS, User
from bench.inputs.openapi import document
from bench.inputs.shop import large_repo, make_repo
from bench.inputs.words import sentence

TOOLS, RECORDS = {SMALL: 10, LARGE: 1000}, {SMALL: 100, LARGE: 1000}
READ, WRITE = "books_show_invoice", "books_change_invoice"
REQUEST = "show an invoice"


def measure(bench: Bench) -> None:
    argv = [sys.executable, FLOORS / "http_route.py"]
    with bare_servers(bench) as floors, bench.user().http(argv=argv) as app:
        for size, count in TOOLS.items():
            records = [{"note": "paid", "text": sentence(bench.rng, 25)} for _ in range(RECORDS[size])]
            with synced(bench, bench.user(), app, count) as ways:
                look_ups(bench, floors, size, ways)
                calls(bench, "A read", size, ways, growth=1.05)
                calls(bench, "A write", size, ways, body={"note": "paid"}, growth=1.05)
                calls(bench, "A read of 100 records, and of 1,000", size, ways, reply=records)
            repo = make_repo(bench.folder / "shop") if size == SMALL else large_repo(bench.shared)
            with synced(bench, bench.user(repo), app, TOOLS[SMALL]) as ways:
                calls(bench, "A read in a workspace of 41 files, and of 50,000", size, ways)


class Ways(NamedTuple):
    user: User
    http: Http
    mcp: Mcp
    app: Http


@contextmanager
def synced(bench: Bench, user: User, app: Http, count: int) -> Iterator[Ways]:
    (file := user.folder / "api.json").write_text(json.dumps(document(bench.rng, count)))
    user.remit("sync", "--openapi", file, "--base-url", app.url, "--name", "books")
    with user.http("--confirm") as http, user.mcp("--confirm") as mcp:
        yield Ways(user, http, mcp, app)


def look_ups(bench: Bench, floors: Floors, size: str, ways: Ways) -> None:
    user, http, mcp, _ = ways
    commands = {"The list": ["--json"], "One tool": [READ, "--json"], "A search": ["--search", REQUEST]}
    for measure, arguments in commands.items():
        ours = {"CLI": holding(READ, user.remit, "tools", *arguments)}
        bench.compare(measure, size, ours, {"a bare Python start": user.bare_python})
    floors.http("The list", size, holding(READ, http.get, "/tools"))
    floors.http("One tool", size, holding(READ, http.get, f"/tools/{READ}"))
    floors.http("A search", size, holding(READ, http.get, "/tools", search=REQUEST))
    floors.mcp("One tool", size, holding(READ, mcp.call, "app_describe", name=READ))
    floors.mcp("A search", size, holding(READ, mcp.call, "app_search", query=REQUEST))


def calls(
    bench: Bench,
    measure: str,
    size: str,
    ways: Ways,
    body: dict | None = None,
    reply: object = None,
    growth: float | None = None,
) -> None:
    user, http, mcp, app = ways
    app.send("PUT", "/", json.dumps(reply or {"note": "paid"}).encode())
    name, method, door = (WRITE, "PATCH", "app_write") if body else (READ, "GET", "app_read")
    arguments, sent = ({"id": 1, "body": body}, json.dumps(body)) if body else ({"id": 1}, "")
    ours = {"CLI": holding("paid", user.remit, "call", name, "--args", json.dumps(arguments), "--confirm")}
    client = partial(user.floor, "http_request", f"127.0.0.1:{app.port}", method, "/invoices/1", sent)
    bench.compare(measure, size, ours, {"a bare client's process": client}, growth=growth)
    served = {
        "HTTP": holding("paid", http.post, f"/tools/{name}", arguments=arguments),
        "MCP": holding("paid", mcp.call, door, name=name, arguments=arguments),
    }
    request = partial(app.send, method, "/invoices/1", sent.encode())
    bench.compare(measure, size, served, {"the same request": request})
