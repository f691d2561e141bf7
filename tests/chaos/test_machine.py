"""A machine that goes wrong around a job: its disk, its repository, its clock and its ledger."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.chaos.scenes import SLOW, TWO_LINES, HeldServer, assert_done, crashes, in_tree, queue, sh
from tests.support.launch_as import own_mounts
from tests.support.model_script import error, say
from tests.support.paced_server import PacedServer, by_turn
from tests.support.world import until

pytestmark = pytest.mark.chaos


@pytest.fixture
def small_disk(world):
    """remit's state on a file system of its own, which only this process and its children see."""
    if os.geteuid():
        pytest.skip("Mounting needs root.")
    own_mounts()
    aside = world.remit_home.rename(world.folder / "aside")
    world.remit_home.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=100m,mode=700", "tmpfs", world.remit_home], check=True
    )
    shutil.copytree(aside, world.remit_home, dirs_exist_ok=True)
    yield
    world.stop_workers()
    subprocess.run(["umount", "--lazy", world.remit_home], check=True)


def fill(file, spare_bytes):
    with file.open("ab", buffering=0) as filler, pytest.raises(OSError) as full:
        while True:
            filler.write(bytes(1 << 20))
    assert full.value.errno == errno.ENOSPC
    os.truncate(file, file.stat().st_size - spare_bytes)


def assert_clear(done, words):
    assert done.returncode == 1
    assert words in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert "Unexpected" not in done.stderr


@pytest.mark.parametrize("spare_mb", [1, 3], ids=["in-the-command", "in-the-checkpoint"])
def test_a_step_that_finds_no_room_blocks_the_job(world, small_disk, spare_mb):
    project = {"log.txt": "start\n", "append.sh": 'echo "$1" >> log.txt\n'}
    project["big.sh"] = "echo big >> log.txt; head -c 2000000 /dev/zero > big.bin\n"
    with HeldServer([sh("append.sh", "one"), sh("big.sh"), say("Done.")], turn=1) as server:
        job_id = queue(world, server, project=project)
        world.worker(env=server.env())
        assert server.holding.wait(60)
        fill(filler := world.remit_home / "filler", spare_mb << 20)
        server.release.set()
        job = world.stopped(job_id)
        assert (job["state"], job["reason"]) == ("blocked", "disk")
        filler.unlink()
        assert world.remit("unblock", job_id, env=server.env()).returncode == 0
        job = assert_done(world, job_id, "start one big")
    assert len(world.on_branch(job, "big.bin")) == 2_000_000
    assert server.turns() == [0, 1, 2]


def test_a_disk_with_no_byte_to_spare_loses_nothing(world, small_disk):
    with HeldServer(TWO_LINES, turn=1) as server:
        job_id, worker = queue(world, server), world.worker(env=server.env())
        assert server.holding.wait(60)
        fill(filler := world.remit_home / "filler", 0)
        server.release.set()
        world.stopped(job_id)
        shown = json.loads(world.remit("status", job_id, "--json").stdout)
        assert (shown["state"], shown["reason"]) == ("blocked", "disk")
        assert worker.poll() is None
        filler.unlink()
        assert world.remit("unblock", job_id, env=server.env()).returncode == 0
        job = assert_done(world, job_id, "start one two")
    assert round(server.billed_usd, 9) <= job["spent_usd"]


def test_a_read_only_state_folder_is_named_and_runs_nothing(world, small_disk):
    with HeldServer(TWO_LINES, turn=1) as server:
        job_id = queue(world, server)
        world.worker(env=server.env())
        assert server.holding.wait(60)
        world.stop_workers()
        subprocess.run(["mount", "-o", "remount,ro", world.remit_home], check=True)
        for command in (
            ["serve", "--worker"],
            ["submit", "more"],
            ["submit", "more", "--wait"],
            ["cancel", job_id],
        ):
            assert_clear(world.remit(*command, env=server.env()), str(world.remit_home))
        assert server.turns() == [0, 1]
        subprocess.run(["mount", "-o", "remount,rw", world.remit_home], check=True)
        world.worker(env=server.env())
        assert_done(world, job_id, "start one two")


@pytest.mark.parametrize(
    ("either_layout", "moment"),
    [("overlay", "queued"), ("overlay", "command"), ("copy", "reply"), ("overlay", "last reply")],
    indirect=["either_layout"],
)
def test_a_job_waits_for_its_deleted_repository(either_layout, moment):
    world, backup = either_layout, either_layout.folder / "backup"
    with HeldServer(SLOW, turn={"reply": 1, "last reply": 2}.get(moment)) as server:
        job_id = queue(world, server)
        shutil.copytree(world.repo, backup)
        if moment != "queued":
            world.worker(env=server.env())
            assert in_tree(world, "begun") if moment == "command" else server.holding.wait(60)
        shutil.rmtree(world.repo)
        server.release.set()
        world.remit("serve", "--worker", "--once", env=server.env(), cwd=world.home)
        job = world.stopped(job_id)
        assert (job["state"], job["reason"]) == ("blocked", "workspace")
        assert not world.repo.exists()
        backup.rename(world.repo)
        assert world.remit("unblock", job_id, env=server.env()).returncode == 0
        assert_done(world, job_id, "start one begin end")
    assert server.turns() == [0, 1, 2]


@pytest.fixture
def clock(world):
    """An environment with a wall clock of its own, and a function that moves it."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        pytest.skip("libfaketime is not installed.")
    file = world.folder / "clock"

    def move(offset):
        file.with_suffix(".new").write_text(offset)
        file.with_suffix(".new").replace(file)

    move("+0")
    env = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(file), "FAKETIME_NO_CACHE": "1"}
    return env | {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}, move


def test_a_clock_set_back_does_not_stretch_a_rate_limits_wait(world, clock):
    env, move = clock
    second = iter([error(429, type="rate_limit_error", retry_after=3600), TWO_LINES[1]])
    with PacedServer(by_turn([TWO_LINES[0], lambda _: next(second), TWO_LINES[2]])) as server:
        job_id = queue(world, server)
        world.worker(env=server.env() | env)
        assert world.stopped(job_id)["reason"] == "rate_limit"
        move("-2d")
        until(lambda: world.status(job_id)["state"] != "blocked", 20)
        assert_done(world, job_id, "start one two")
    assert crashes(world, job_id) == []


def test_a_clock_set_back_opens_no_new_daily_allowance(world, clock):
    env, move = clock
    world.settings(daily_budget=0.095)
    script = [TWO_LINES[0].but(output_tokens=8000), *TWO_LINES[1:]]
    with PacedServer(by_turn(script)) as server:
        job_id = queue(world, server)
        world.worker(env=server.env() | env)
        job = world.stopped(job_id)
        assert (job["reason"], "daily cap" in job["detail"]) == ("budget", True)
        served = server.turns()
        move("-2d")
        assert world.remit("unblock", job_id, env=server.env()).returncode == 0
        assert (world.stopped(job_id)["reason"], server.turns()) == ("budget", served)
        move("+1d")
        until(lambda: world.status(job_id)["state"] != "blocked", 20)
        assert_done(world, job_id, "start one two")


def test_a_ledger_from_a_newer_release_is_refused_and_not_changed(world):
    with PacedServer(by_turn(TWO_LINES)) as server:
        job_id, ledger = queue(world, server), world.remit_home / "remit.db"
        with closing(sqlite3.connect(ledger)) as newer:
            newer.execute("PRAGMA user_version = 1000")
        before = ledger.read_bytes()
        commands = ["status", "history", "trust --yes", "submit more", "submit more --wait", "approvals"]
        for command in (*commands, f"cancel {job_id}", "serve --worker", "serve --worker --once"):
            assert_clear(world.remit(*command.split(), env=server.env()), "newer remit")
    assert (ledger.read_bytes(), server.served, world.worker_pids()) == (before, [], [])


def test_a_running_worker_leaves_a_ledger_alone_once_it_is_upgraded(world):
    with PacedServer(by_turn(TWO_LINES)) as server:
        job_id, ledger = queue(world, server), world.remit_home / "remit.db"
        assert world.remit("cancel", job_id).returncode == 0
        world.worker(env=server.env())
        time.sleep(1.5)
        with closing(sqlite3.connect(ledger)) as newer:
            newer.execute("PRAGMA user_version = 1000")
            due = "json_set(fields, '$.state', 'blocked', '$.waits_for', json('{\"span\": [1, 2]}'))"
            with newer:
                newer.execute(f"UPDATE jobs SET state = 'blocked', waits = 1, fields = {due}")
            before = list(newer.iterdump())
            time.sleep(2.5)
            assert list(newer.iterdump()) == before
