"""Time `remit sync --openapi` beside FastMCP, each as a whole process, and the look-up of one tool.

DOCUMENTS are OpenAPI files. FastMCP runs from its own virtual environment: `pip install fastmcp==4.2.12`.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench.isolation import isolate
from bench.play import environment
from bench.report import Report, absolute, number, options, print_table

FASTMCP = """
import asyncio, json, sys
import httpx2
from fastmcp import FastMCP
with open(sys.argv[1], "rb") as file:
    if sys.argv[1].endswith(".json"):
        document = json.load(file)
    else:
        import yaml
        document = yaml.load(file, yaml.CSafeLoader)
server = FastMCP.from_openapi(document, client=httpx2.AsyncClient(base_url="http://127.0.0.1:9"))
print(json.dumps({"tools": len(asyncio.run(server.list_tools()))}))
"""
QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "OTEL_SDK_DISABLED": "true"}
SIZES = (10, 5000)


def run(argv, cwd, env):
    """Its figures and output, or None if it failed. The memory is that of its largest process."""
    began = time.monotonic()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, cwd=cwd, env=env, **pipes) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    figures = {"s": time.monotonic() - began, "CPU s": usage.ru_utime + usage.ru_stime}
    return None if status else figures | {"MB": usage.ru_maxrss / 1024, "output": json.loads(output)}


def sync(program, document, scratch):
    """In a new workspace and a new home, so that it is a first sync."""
    user = Path(tempfile.mkdtemp(dir=scratch))
    env = environment(user)
    if not (done := run([program, "sync", "--openapi", document, "--json"], user / "tmp", env)):
        raise SystemExit(f"remit can't sync {document}.")
    return done, user / "tmp", env


def compare_syncs(args, scratch, report):
    peer_env = environment(scratch / "peer") | QUIET
    rows = [["document", "tools", "remit s", "CPU s", "MB", "FastMCP tools", "s", "CPU s", "MB"]]
    sync(args.remit, args.documents[0], scratch)  # untimed warm-ups, for bytecode
    run([args.fastmcp, "-c", FASTMCP, args.documents[0]], scratch, peer_env)
    for document in args.documents:
        samples, counts = Report(), {}
        for _ in range(args.rounds):
            ours = sync(args.remit, document, scratch)[0]
            theirs = run([args.fastmcp, "-c", FASTMCP, document], scratch, peer_env)
            for name, done in (("remit", ours), ("FastMCP", theirs)):
                if done and (tools := done.pop("output")["tools"]):
                    counts[name] = tools
                    samples.add(name, done)
        row = [document.name]
        for name in ("remit", "FastMCP"):
            medians = (number(samples.median(name, each)) for each in ("s", "CPU s", "MB"))
            row += [str(counts[name]), *medians] if name in counts else ["fails", "", "", ""]
        rows.append(row)
        if "FastMCP" in counts:
            is_stripe = document.stem == "stripe"
            limits = {"s": 1 / 30, "MB": 1 / 4} if is_stripe else {"s": 1 / 5}
            for measure, limit in limits.items():
                ratio = samples.median("remit", measure) / samples.median("FastMCP", measure)
                report.compare(f"{document.name}, {measure}: remit / FastMCP", ratio, limit)
    print_table(rows)


def compare_look_ups(args, scratch, report):
    places = {}
    for size in SIZES:
        body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"}}}}
        paths = {
            f"/things{n}": {"post": {"operationId": f"add{n}", "requestBody": body}} for n in range(size)
        }
        schemas = {"Thing": {"properties": {"name": {"type": "string"}}}}
        document = scratch / f"{size}.json"
        document.write_text(
            json.dumps({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}})
        )
        places[size] = sync(args.remit, document, scratch)[1:]
    for _ in range(10 * args.rounds):
        for size, place in places.items():
            done = run([args.remit, "tools", "add7", "--json"], *place)
            report.add(
                f"remit tools NAME, of {size}", {"ms": done["s"] * 1000, "CPU ms": done["CPU s"] * 1000}
            )
    few, many = (report.median(f"remit tools NAME, of {size}", "ms") for size in SIZES)
    report.compare(f"one tool of {SIZES[1]} / of {SIZES[0]}", many / few, 1.1)


def main():
    parser = options(__doc__, rounds=3)
    parser.add_argument("--fastmcp", type=absolute, required=True, metavar="PYTHON")
    parser.add_argument("documents", type=absolute, nargs="+")
    args = parser.parse_args()
    isolate()
    report = Report()
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        compare_syncs(args, Path(scratch), report)
        compare_look_ups(args, Path(scratch), report)
    report.show(args.json)


if __name__ == "__main__":
    main()
