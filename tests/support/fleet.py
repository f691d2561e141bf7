"""A fleet in small: real servers on the loopback, and a world for each machine."""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import zlib
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from remit.effects.fleet.postgres import Address, Connection
from remit.ledger import roster
from remit.ledger.jobs import find_job
from remit.ledger.postgres import Postgres as Tables
from remit.ledger.shared import SharedLedger
from tests.support.databases import Postgres
from tests.support.programs import need
from tests.support.world import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def shared_ledger(url, head, machine="tests"):
    address = Address(url)
    return SharedLedger(Tables(str(address), partial(Connection, address)), head, machine)


class _Restartable:
    process = None

    def start(self):
        with (log := self.folder / "log").open("a") as output:
            self.process = subprocess.Popen(self.argv, stdout=output, stderr=output, **self.how)
        until(lambda: self.process.poll() is not None or self.answers(), 120)
        assert self.process.poll() is None, log.read_text()

    def crash(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()


class OwnPostgres(_Restartable, Postgres):
    """It flushes its commits, and `crash` leaves it to recover from its log."""

    def __init__(self, folder):
        super().__init__(folder)
        self.how = {"cwd": folder, "env": {"PATH": os.defpath}}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self.how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        make, serve = self.commands()
        subprocess.run(make, check=True, capture_output=True, **self.how)
        self.argv = [*serve, "-cfsync=on"]

    def answers(self):
        with suppress(ConnectionError):
            Connection(Address(self.url("postgres"))).close()
            return True


class TemporalServer(_Restartable):
    stop_signal = signal.SIGKILL

    def __init__(self, folder):
        self.program = need("temporal")
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.how = {"cwd": folder, "env": {"HOME": str(folder), "PATH": os.defpath}}
        self.argv = [
            *(self.program, "server", "start-dev", "--headless", "--log-level", "error"),
            *("--ip", "127.0.0.1", "--port", str(self.port), "--db-filename", folder / "temporal.db"),
            *("--sqlite-pragma", "journal_mode=WAL"),
        ]

    def cli(self, *arguments):
        argv = [self.program, *arguments, "--address", self.address]
        return subprocess.run(argv, capture_output=True, text=True, **self.how)

    def answers(self):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self.port)):
                return False
        return self.cli("workflow", "count").returncode == 0


@contextmanager
def started(kind):
    with tempfile.TemporaryDirectory(prefix="remit-fleet-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.crash()


@pytest.fixture(scope="session")
def temporal():
    with started(TemporalServer) as server:
        yield server


class Fleet:
    """`user` is the submitter's world. It has the model's address, and never its key."""

    def __init__(self, make_world, url, temporal_address, model, timeout=10):
        self._make_world, self.model, self.url = make_world, model, url
        self.env = {
            "REMIT_DATABASE_URL": url,
            "REMIT_TEMPORAL_ADDRESS": temporal_address,
            "REMIT_FLEET_TIMEOUT": str(timeout),
        }
        self.user = make_world()
        self.user.env |= self.env | {name: value for name, value in model.env().items() if value != model.key}
        self.ledger = shared_ledger(url, self.user.folder / "tests.head")

    def remit(self, *arguments, status=0, **options):
        done = self.user.remit(*arguments, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.remit(*arguments, "--json", **options).stdout)

    def join(self, files):
        self.user.commit(files)
        return self.remit("trust", "--fleet", "--yes")

    def submit(self, *arguments, task="do the task"):
        return self.remit("submit", task, *arguments).stdout.strip()

    def machine(self, **env):
        """For a worker. It has a key and no checkout."""
        world = self._make_world()
        shutil.rmtree(world.repo)
        world.repo.mkdir()
        world.env |= self.env | self.model.env() | env
        return world

    def start_worker(self, world, *arguments):
        with (world.folder / "log").open("a") as log:
            process = world.worker(*arguments, stderr=log)
        until(lambda: self.is_up(world) or process.poll() is not None)
        assert process.poll() is None, (world.folder / "log").read_text()
        return process

    def is_up(self, world):
        return any(each.is_up and each.name == name_of(world) for each in roster.members(self.ledger))

    def job(self, job_id):
        return find_job(self.ledger, job_id)

    def stopped(self, job_id):
        until(lambda: self.job(job_id).state not in ("queued", "running"), 120)
        return self.job(job_id)


def name_of(world):
    link = world.remit_home / "machine"
    return os.readlink(link) if link.is_symlink() else None


def everything_in(ledger):
    """All that the database holds, as bytes."""
    rows = ledger.database.rows
    tables = [name for (name,) in rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    texts = [text.encode() for table in tables for (text,) in rows(f"SELECT t::text FROM {table} t")]
    return b"\n".join([*texts, *(zlib.decompress(body) for (body,) in rows("SELECT body FROM objects"))])
