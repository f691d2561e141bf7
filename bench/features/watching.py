"""20 clients that watch 20 running jobs, and 200.

The jobs' model takes half a second a step. An event's delay runs from its time in the ledger to its arrival.
"""

import asyncio
import json
import multiprocessing
import socket
import time
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from statistics import quantiles

from websockets.asyncio.client import connect

from bench.harness.clients import Http
from bench.harness.memory import resident_mb
from bench.harness.process import require
from bench.harness.sampling import Bench, figure
from bench.harness.table import LARGE, SMALL
from bench.inputs.shop import MODULES, make_repo
from remit.ledger.log import Ledger
from tests.support.model_script import call
from tests.support.paced_server import PacedServer, turn_of
from tests.support.world import until

CLIENTS, JOBS, STALLED = {SMALL: 20, LARGE: 200}, 20, 10
STEP_SECONDS = 0.5


def measure(bench: Bench) -> None:
    user = bench.user(make_repo(bench.folder / "shop"))

    def reply(body: dict) -> object:
        return call("read", path=MODULES[turn_of(body) % len(MODULES)])

    with PacedServer(reply, lambda *_: time.sleep(STEP_SECONDS)) as model, ExitStack() as stack:
        user.trust(model.env())
        server = stack.enter_context(user.http("--jobs", str(JOBS)))
        ids = [server.post("/jobs", task="Read on.", read_only=True).json["id"] for _ in range(JOBS)]
        for job in ids:
            until(lambda job=job: time.sleep(0.05) or '"read"' in server.get(f"/jobs/{job}/events").out, 300)
        for size in CLIENTS:
            observe(bench, size, server, user.ledger, "")
        for _ in range(STALLED):
            stack.enter_context(stalled(server))
        observe(bench, LARGE, server, user.ledger, f", with {STALLED} stalled clients")
        require(len(server.get("/jobs", state="running").json) == JOBS, "a job ended early")


def stalled(server: Http) -> socket.socket:
    """It asks for the whole record, and never reads."""
    line = socket.socket()
    line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    line.connect(("127.0.0.1", server.port))
    line.sendall(
        "GET /events?after=0 HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n"
        f"Authorization: Bearer {server.token}\r\n\r\n".encode()
    )
    assert b" 101 " in line.recv(100)
    return line


async def watch(url: str, headers: dict, pid: int, clients: int, seconds: int) -> tuple:
    """When it ended, each client's frames as they arrived, and the server's memory each second."""
    address, texts = url.replace("http", "ws", 1) + "/events", {}

    async def keep(line, frames: list) -> None:
        async for text in line:
            frames.append((time.time(), texts.setdefault(text, text)))

    lines, frames, tasks, memory = [], [[] for _ in range(clients)], [], []
    for own in frames:
        lines.append(await connect(address, additional_headers=headers, proxy=None))
        tasks.append(asyncio.create_task(keep(lines[-1], own)))
    for _ in range(seconds):
        await asyncio.sleep(1)
        memory.append(resident_mb(pid))
    ended = time.time()
    await asyncio.gather(*(line.close() for line in lines), *tasks)
    return ended, frames, memory


def watched(*arguments) -> tuple:
    return asyncio.run(watch(*arguments))


def observe(bench: Bench, size: str, server: Http, path: Path, condition: str) -> None:
    seconds = max(4, bench.options.rounds)
    # The clients have a process of their own, since the scripted model's threads would hold them up.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        arguments = server.url, server.headers, server.process.pid, CLIENTS[size], seconds
        ended, frames, memory = pool.apply(watched, arguments)
    parsed = {text: json.loads(text) for text in {text for own in frames for _, text in own}}
    first = min(parsed[own[0][1]]["seq"] for own in frames)
    with closing(Ledger(path).database) as database:
        rows = database.rows("SELECT seq, time FROM events WHERE seq > ? ORDER BY seq", (first,))
    times = {seq: datetime.fromisoformat(stamp).timestamp() for seq, stamp in rows}
    due, delays = max(seq for seq, moment in times.items() if moment < ended - 1), []
    for own in frames:
        got = [(event["seq"], arrived) for arrived, text in own for event in parsed[text]["events"]]
        numbers = [seq for seq, _ in got]
        require(numbers == sorted(set(numbers)), "an event came twice, or out of order")
        require({seq for seq in times if parsed[own[0][1]]["seq"] < seq <= due} <= {*numbers}, "one was lost")
        delays += [arrived - times[seq] for seq, arrived in got]
    delay = figure("s", quantiles(delays, n=100)[-1])
    bench.put(f"An event's delay, 99th percentile{condition}", "WebSocket", size, delay, most=0.1)
    growth = figure("times", memory[-1] / memory[0])
    bench.put(f"The server's memory, last second / first{condition}", "", size, growth, most=1.05)
