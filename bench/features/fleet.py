"""1 worker, and 4, with a model that takes 1 s."""

import os
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path

from bench.harness.process import cpu_seconds, require
from bench.harness.sampling import Bench, figure
from bench.harness.table import LARGE, SMALL
from bench.inputs.shop import MODULES, commands, module
from remit.core.job import ACTIVE
from remit.ledger.jobs import jobs_in
from remit.secrets.scanner import Scanner
from tests.support.chaos import run_all
from tests.support.fleet import Fleet, OwnPostgres, TemporalServer, shared_ledger, started
from tests.support.model_script import call, say
from tests.support.paced_server import PacedServer, by_turn
from tests.support.world import World, until

CALL_SECONDS = 1.0
WORKERS, SLOTS, STEPS = {SMALL: 1, LARGE: 4}, 2, 12
WARM_UP = "Warm up."
WRITERS, WRITING_SECONDS = 4, 1


def counters(postgres: OwnPostgres, name: str) -> dict[str, float]:
    until(lambda: not postgres.run("postgres", f"SELECT FROM pg_stat_activity WHERE datname = '{name}'"))
    [(transactions, writes, log, size)] = postgres.run(
        "postgres",
        "SELECT xact_commit + xact_rollback, pg_snapshot_xmax(pg_current_snapshot())::text::bigint,"
        " pg_current_wal_lsn() - '0/0', pg_database_size(datid)"
        f" FROM pg_stat_database WHERE datname = '{name}'",
    )
    time.sleep(0.2)  # for the connection that asked to end
    return {
        "transactions": transactions,
        "transactions that write": writes,
        "kB of log": float(log) / 1e3,
        "kB stored": size / 1e3,
        "ms of its CPU": cpu_seconds(postgres.process.pid) * 1e3,
    }


def play(scratch: Path, postgres: OwnPostgres, temporal: TemporalServer, workers: int) -> tuple[float, dict]:
    """Steps a second, and the load of each, with its share of submitting, starting and polling."""
    script = [
        *(call("run", argv=argv) for argv in commands(STEPS - 2)),
        call("write", path="done.txt", content="x"),
    ]
    all_queued = threading.Event()

    def is_warm_up(body: dict) -> bool:
        return WARM_UP in str(body["messages"][0])

    def reply(body: dict):
        return by_turn([*script[-1 if is_warm_up(body) else 0 :], say("Done.")])(body)

    def pause(body: dict, connection) -> None:
        all_queued.wait() if is_warm_up(body) else time.sleep(CALL_SECONDS)

    machines, name = [], postgres.new_database()
    with PacedServer(reply, pause) as model:
        fleet = Fleet(
            lambda: World(Path(tempfile.mkdtemp(dir=scratch)), scratch),
            postgres.url(name),
            temporal.address,
            model,
            20,
        )
        fleet.join({path: module(path) for path in MODULES})
        fleet.ledger.database.close()
        before = counters(postgres, name)
        try:
            for _ in range(workers):
                machines.append(fleet.machine())
                fleet.start_worker(machines[-1], "--jobs", str(SLOTS))
            # Every place is held by a first job until all are queued, so that the clock sees only work.
            run_all(fleet.user, [["submit", WARM_UP]] * (workers * SLOTS))
            until(lambda: len(model.served) == workers * SLOTS)
            job_ids = run_all(fleet.user, [["submit", "Work."]] * (workers * SLOTS)).stdout.split()
            began = time.time()
            all_queued.set()
            while jobs_in(fleet.ledger, *ACTIVE, limit=1):
                time.sleep(1)
            jobs = [*map(fleet.job, job_ids)]
        finally:
            all_queued.set()
            for machine in machines:
                machine.stop_workers()
            fleet.ledger.database.close()
    require([job.state for job in jobs] == ["done"] * workers * SLOTS, "not every job is done")
    seconds = max(datetime.fromisoformat(job.updated).timestamp() for job in jobs) - began
    load = {
        what: (value - before[what]) / len(model.served) for what, value in counters(postgres, name).items()
    }
    return len(jobs) * STEPS / seconds, load


def write_flat_out(url: str, head: Path, start: float) -> int:
    """As a machine of its own."""
    with closing((ledger := shared_ledger(url, head, head.name)).database):
        time.sleep(max(0, start - time.time()))
        for count in range(1 << 30):
            if time.time() > start + WRITING_SECONDS:
                return count
            ledger.append("message", {"origin": "tool"}, job=head.name, job_seq=count, payload="word " * 300)
    raise AssertionError


def most_writes_a_second(scratch: Path, postgres: OwnPostgres) -> float:
    url, start = postgres.url(postgres.new_database()), time.time() + 2
    with ProcessPoolExecutor(WRITERS) as pool:
        counts = [
            pool.submit(write_flat_out, url, scratch / os.urandom(4).hex(), start) for _ in range(WRITERS)
        ]
    return sum(each.result() for each in counts) / WRITING_SECONDS


def measure(bench: Bench) -> None:
    Scanner({}, bench.folder).spans(b"")
    rates = {}
    with started(OwnPostgres) as postgres, started(TemporalServer) as temporal:
        for size, workers in WORKERS.items():
            rates[size], load = play(bench.folder, postgres, temporal, workers)
            bench.put("Steps a second", "CLI", size, figure("", rates[size]))
            for name, value in load.items():
                bench.put(f"A step's load on the database, {name}", "", size, figure("", value))
        shortfall = figure("times", WORKERS[LARGE] * rates[SMALL] / rates[LARGE])
        bench.put("Linear growth / the steps a second", "CLI", LARGE, shortfall, most=1.15)
        writes = most_writes_a_second(bench.folder, postgres)
        bench.put("The writes that it commits in a row, a second", "", LARGE, figure("", writes))
