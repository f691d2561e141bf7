"""A ledger of 10 jobs, and of 10,000 with a million events."""

import os
import select
import threading
import time
from functools import partial
from pathlib import Path

from bench.harness.agents import REMIT
from bench.harness.clients import Http
from bench.harness.faces import Floors, bare_servers
from bench.harness.play import play
from bench.harness.process import installed, require
from bench.harness.sampling import Bench, figure, holding
from bench.harness.table import LARGE, SMALL
from bench.harness.user import User
from bench.inputs.ledger import fill
from bench.inputs.shop import make_repo
from tests.support.descendants import command_line, descendants
from tests.support.model_script import call, say
from tests.support.paced_server import PacedServer, by_turn
from tests.support.world import until

JOBS, EVENTS_A_JOB = {SMALL: 10, LARGE: 10_000}, 100
COMMAND = ["sleep", "100"]
IDLE_SECONDS = 3
STOPWATCH = """window.opened = new Promise((done) => new MutationObserver(() => {
    if (document.querySelector("a.row"))
        requestAnimationFrame(() => setTimeout(() => done(performance.now())));
}).observe(document, { childList: true, subtree: true }))"""


def measure(bench: Bench) -> None:
    with bare_servers(bench) as floors:
        for size, jobs in JOBS.items():
            user = bench.user(make_repo(bench.folder / size))
            job = play(bench, REMIT["CLI"], user).took.json["id"]
            fill(user.ledger, job, jobs=jobs - 1, events=(jobs - 1) * EVENTS_A_JOB)
            os.sync()
            commands(bench, size, user, job)
            with bench.part("HTTP"), user.http() as server:
                over_http(floors, size, server, job)
                with bench.part("The console"):
                    console(bench, size, server)
            with bench.part("MCP"), user.mcp() as server:
                floors.mcp("The list of jobs", size, lambda: server.call("job_list").holding("done"))
                floors.mcp("One job", size, holding(job, server.call, "job_status", id=job))
            with bench.part("A worker"):
                worker(bench, size, user)


def commands(bench: Bench, size: str, user: User, job: str) -> None:
    def compare(measure: str, *arguments: str, has: str = "", **targets: float) -> None:
        ours = {"CLI": lambda: user.remit(*arguments).holding(has)}
        bench.compare(measure, size, ours, {"a bare Python start": user.bare_python}, **targets)

    compare("The list of jobs", "status", has="done", ratio=6, growth=2)
    compare("One job", "status", job, "--json", has=job)
    compare("A job's history", "history", "--job", job, has="grep")
    compare("The refusals in history", "history", "--decision", "deny")
    ours = {"CLI": partial(user.remit, "history", "verify", weigh=True)}
    floor = {"hashing each event": partial(user.floor, "ledger_rows", user.ledger, "hash")}
    # A row of history is two events, so the target of 10 s for a million rows is 5 s here.
    verified = bench.compare("Verifying history", size, ours, floor, most=5 if size == LARGE else None)
    bench.put("Verifying history, memory", "CLI", size, verified.of("CLI", "mb"), growth=1.5)
    ours = {"CLI": lambda: user.remit("history", "export").holding("grep").s}
    floor = {"printing each event": lambda: user.floor("ledger_rows", user.ledger, "print").s}
    exported = bench.sample("Exporting history", size, ours | floor, once=size == LARGE)
    bench.put("Exporting history", "CLI", size, *(exported.of(name, float, "s") for name in ours | floor))
    if size == LARGE:
        doctor = bench.sample("doctor", size, {"CLI": partial(user.remit, "doctor", exits=(0, 1))}, once=True)
        bench.put("The doctor", "CLI", size, doctor.of("CLI"), most=5)


def over_http(floors: Floors, size: str, server: Http, job: str) -> None:
    floors.http("The list of jobs", size, lambda: server.get("/jobs", limit=10).holding("done"), growth=2)
    floors.http("One job", size, lambda: server.get(f"/jobs/{job}").holding(job))
    floors.http("A job's history", size, lambda: server.get("/history", job=job).holding("grep"))
    floors.http("The refusals in history", size, lambda: server.get("/history", decision="deny"))
    floors.http(
        "A search of history that finds nothing", size, lambda: server.get("/history", search="zebra")
    )
    floors.http("The spend", size, lambda: server.get("/spend"))


def console(bench: Bench, size: str, server: Http) -> None:
    """From the start of the navigation until the first frame that has the rows."""
    from tests.support.browser import chromium

    def opened() -> float:
        page.goto(server.url)
        return page.evaluate("opened") / 1000

    installed("chromium")
    with chromium() as browser:
        (page := browser.new_page()).add_init_script(STOPWATCH)
        page.goto(f"{server.url}/login#{server.token}")
        page.wait_for_selector("a.row")
        samples = bench.sample("The jobs page", size, {"Chromium": opened})
    bench.put("The list of jobs", "console", size, samples.of("Chromium", float, "s"), growth=2)


def worker(bench: Bench, size: str, user: User) -> None:
    with user.worker() as process:
        schedule = Path(f"/proc/{process.pid}/schedstat")  # `stat` counts only in hundredths
        before = int(schedule.read_text().split()[0])
        time.sleep(IDLE_SECONDS)
        share = (int(schedule.read_text().split()[0]) - before) / 1e7 / IDLE_SECONDS
        bench.put("An idle worker", "", size, figure("% of a core", share), most=1)
        sides = {"a stream": partial(cancel_in_stream, user), "a command": partial(cancel_in_command, user)}
        samples = bench.sample("Cancel", size, sides, once=True)
    for during in sides:
        bench.put(f"Cancel during {during}", "CLI", size, samples.of(during, float, "s"), most=0.5)


def submit(user: User, model: PacedServer) -> str:
    user.trust(model.env())
    return user.remit("submit", "Wait.").out.strip()


def cancel(user: User, job: str, gone: int) -> float:
    """Until the command has returned, and `gone`, a descriptor, is readable."""
    took = user.remit("cancel", job)
    require(select.select([gone], [], [], 30)[0], "the job's connection or command is still there")
    seconds = time.monotonic() - took.started
    user.remit("status", job, "--json").holding('"cancelled"')
    return seconds


def cancel_in_stream(user: User) -> float:
    connections, measured = [], threading.Event()

    def hold(body: dict, connection: object) -> None:
        connections.append(connection)
        measured.wait()

    with PacedServer(by_turn([say("A long reply. " * 200)]), hold) as model:
        try:
            job = submit(user, model)
            return cancel(user, job, until(lambda: connections)[0].fileno())  # readable once it is closed
        finally:
            measured.set()


def cancel_in_command(user: User) -> float:
    with PacedServer(by_turn([call("run", argv=COMMAND)])) as model:
        job = submit(user, model)
        [pid] = until(
            lambda: [pid for pid in descendants(os.getpid()) if command_line(pid).split() == COMMAND]
        )
        with open(os.pidfd_open(pid)) as exited:
            return cancel(user, job, exited.fileno())
