"""Time `remit call` as a whole process, in a catalog of 10 tools and in one of 1,000."""

import json
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.isolation import isolate
from bench.openapi import run
from bench.play import environment
from bench.report import Report, options

SIZES = (10, 1000)
CALLS = {
    "read": ["get7", "--args", '{"id": 1}'],
    "write": ["edit7", "--args", '{"id": 1, "body": {"name": "a"}}', "--confirm"],
}


class App(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"id": 1}')

    do_PATCH = do_GET

    def log_message(self, *_):
        pass


def document(size):
    paths, schemas = {}, {}
    for n in range(5, 5 + size // 2):
        schemas[f"Thing{n}"] = {"properties": {name: {"type": "string"} for name in ("name", f"note{n}")}}
        body = {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/Thing{n}"}}}}
        paths[f"/things{n}/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}],
            "get": {"operationId": f"get{n}"},
            "patch": {"operationId": f"edit{n}", "requestBody": body},
        }
    return {"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}


def synced(program, size, origin, user):
    env, folder = environment(user), user / "tmp"
    (file := user / "api.json").write_text(json.dumps(document(size)))
    done = run([program, "sync", "--openapi", file, "--base-url", origin, "--json"], folder, env)
    if not done or done["output"]["tools"] != size:
        raise SystemExit(f"remit can't sync {size} tools.")
    return folder, env


def main():
    args = options(__doc__, rounds=15).parse_args()
    isolate()
    report, server = Report(), ThreadingHTTPServer(("127.0.0.1", 0), App)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{server.server_port}"
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        places = {size: synced(args.remit, size, origin, Path(scratch, str(size))) for size in SIZES}
        for kind, arguments in CALLS.items():
            for is_timed in [False] + [True] * args.rounds:  # the first compiles the secret rules
                for size, place in places.items():
                    done = run([args.remit, "call", *arguments], *place)
                    if not done or done["output"] != {"id": 1}:
                        raise SystemExit(f"The {kind} failed.")
                    if is_timed:
                        figures = {"ms": done["s"] * 1000, "CPU ms": done["CPU s"] * 1000, "MB": done["MB"]}
                        report.add(f"{kind}, of {size}", figures)
            few, many = (report.median(f"{kind}, of {size}", "ms") for size in SIZES)
            report.compare(f"a {kind} among {SIZES[1]} tools / among {SIZES[0]}", many / few, 1.05)
    report.show(args.json)


if __name__ == "__main__":
    main()
