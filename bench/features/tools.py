"""An app of 10 tools, and of 1,000. A list of 100 records, and of 1,000."""

import json
import sys
from functools import partial

from bench.harness.clients import Http, Mcp
from bench.harness.faces import Floors, bare_servers
from bench.harness.sampling import Bench, holding
from bench.harness.table import LARGE, SMALL
from bench.harness.user import FLOORS, User
from bench.inputs.openapi import document
from bench.inputs.words import sentence

TOOLS, RECORDS = {SMALL: 10, LARGE: 1000}, {SMALL: 100, LARGE: 1000}
REQUEST = "show an invoice"


def measure(bench: Bench) -> None:
    with (
        bare_servers(bench) as floors,
        bench.user().http(argv=[sys.executable, FLOORS / "http_route.py"]) as app,
    ):
        for size, count in TOOLS.items():
            user = bench.user()
            (file := user.folder / "api.json").write_text(json.dumps(document(bench.rng, count)))
            user.remit("sync", "--openapi", file, "--base-url", app.url)
            names = {
                each["path"] + each["method"]: each["name"] for each in user.remit("tools", "--json").json
            }
            read, write = names["/invoices/{id}GET"], names["/invoices/{id}PATCH"]
            with user.http("--confirm") as http, user.mcp("--confirm") as mcp:
                look_ups(bench, floors, size, user, http, mcp, read)
                call = partial(calls, bench, size, user, http, mcp, app)
                app.send("PUT", "/", b'{"id": 1, "note": "paid"}')
                call("A read", read, {"id": 1}, growth=1.05)
                call("A write", write, {"id": 1, "body": {"note": "paid"}}, growth=1.05)
                records = [
                    {"id": n, "note": "paid", "text": sentence(bench.rng, 25)} for n in range(RECORDS[size])
                ]
                app.send("PUT", "/", json.dumps(records).encode())
                call("A read of the list", read, {"id": 1})


def look_ups(bench: Bench, floors: Floors, size: str, user: User, http: Http, mcp: Mcp, name: str) -> None:
    commands = {"The list": ["--json"], "One tool": [name, "--json"], "A search": ["--search", REQUEST]}
    for measure, arguments in commands.items():
        ours = {"CLI": holding(name, user.remit, "tools", *arguments)}
        bench.compare(measure, size, ours, {"a bare Python start": user.bare_python})
    floors.http("The list", size, lambda: http.get("/tools").holding(name))
    floors.http("One tool", size, lambda: http.get(f"/tools/{name}").holding(name))
    floors.http("A search", size, lambda: http.get("/tools", search=REQUEST).holding(name))
    floors.mcp("One tool", size, lambda: mcp.call("app_describe", name=name).holding(name))
    floors.mcp("A search", size, lambda: mcp.call("app_search", query=REQUEST).holding(name))


def calls(
    bench: Bench,
    size: str,
    user: User,
    http: Http,
    mcp: Mcp,
    app: Http,
    measure: str,
    name: str,
    arguments: dict,
    growth: float | None = None,
) -> None:
    body = json.dumps(arguments["body"]) if "body" in arguments else ""
    method, tool = ("PATCH", "app_write") if body else ("GET", "app_read")
    ours = {
        "CLI": lambda: user.remit("call", name, "--args", json.dumps(arguments), "--confirm").holding("paid")
    }
    client = partial(user.floor, "http_request", f"127.0.0.1:{app.port}", method, "/invoices/1", body)
    bench.compare(measure, size, ours, {"a bare client's process": client}, growth=growth)
    served = {
        "HTTP": lambda: http.post(f"/tools/{name}", arguments=arguments).holding("paid"),
        "MCP": lambda: mcp.call(tool, name=name, arguments=arguments).holding("paid"),
    }
    bench.compare(
        measure, size, served, {"the same request": partial(app.send, method, "/invoices/1", body.encode())}
    )
