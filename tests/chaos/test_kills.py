"""`kill -9` and SIGTERM at chosen moments."""

import json
from pathlib import Path

import pytest

from tests.chaos.scenes import (
    PROJECT,
    SLOW,
    TWO_LINES,
    HeldServer,
    assert_done,
    crashes,
    git_that_kills,
    in_tree,
    kill_job,
    kill_with_job,
    leftovers,
    queue,
    sh,
)
from tests.support.descendants import adopting_orphans
from tests.support.model_script import say
from tests.support.paced_server import PacedServer, by_turn
from tests.support.world import until

pytestmark = pytest.mark.chaos


@pytest.mark.parametrize(
    ("either_layout", "victim"),
    [("overlay", "job"), ("overlay", "worker"), ("copy", "job"), ("copy", "both")],
    indirect=["either_layout"],
)
def test_a_killed_command_is_taken_back_and_run_again(either_layout, victim):
    world = either_layout
    with adopting_orphans() as left, PacedServer(by_turn(SLOW)) as server:
        job_id, worker = queue(world, server), world.worker(env=server.env())
        in_tree(world, "begun")
        {"job": kill_job, "worker": type(worker).kill, "both": kill_with_job}[victim](worker)
        if victim != "job":
            world.worker(env=server.env())
        job = assert_done(world, job_id, "start one begin end")
        world.stop_workers()
        assert left() == []
    assert world.changed(job) == {"log.txt": "M", "other.txt": "D", "moved.txt": "A", "begun": "A"}
    assert "mv:" not in server.tool_results()[-1]
    assert (server.turns(), server.rejections) == ([0, 1, 2], [])
    assert crashes(world, job_id) == [["run after reply 2"]]


def test_a_reply_that_was_cut_off_stays_counted_and_is_asked_for_again(world):
    with HeldServer(TWO_LINES, turn=1) as server:
        job_id, worker = queue(world, server), world.worker(env=server.env())
        assert server.holding.wait(60)
        kill_job(worker)
        job = assert_done(world, job_id, "start one two")
    assert server.turns() == [0, 1, 1, 2]
    assert round(server.billed_usd, 9) <= job["spent_usd"] <= job["budget_usd"]


def test_a_kill_during_verification_repeats_only_that_run(either_layout):
    world = either_layout
    check = "if grep -q two log.txt; then touch begun; sleep 1; fi; echo 1..1; echo ok 1 - fine\n"
    with PacedServer(by_turn(TWO_LINES)) as server:
        job_id = queue(world, server, "--verify", "sh check.sh", project=PROJECT | {"check.sh": check})
        worker = world.worker(env=server.env())
        in_tree(world, "begun", tree="branch")
        kill_job(worker)
        job = assert_done(world, job_id, "start one two")
    assert (job["verification"], world.changed(job)) == ("passed", {"log.txt": "M"})
    assert server.turns() == [0, 1, 2]
    runs = [each["arguments"]["on"] for each in world.history() if each["action"] == "verify"]
    assert runs == ["base", "branch", "branch"]


MOMENTS = {
    "snapshot-checkout": ("*--reset*", ""),
    "snapshot-pack": ("*--window=0*", ""),
    "capture": ("*--replace*", ""),
    "commit": ("*commit-tree?-p*", ""),
    "unpack": ("*unpack-objects*", ""),
    "before-the-branch": ("*update-ref*", ""),
    "after-the-branch": ("*update-ref*", 'GIT "$@"'),
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_kill_while_git_works_leaves_one_commit_on_one_branch(world, moment):
    pattern, first = MOMENTS[moment]
    with PacedServer(by_turn(TWO_LINES)) as server:
        job_id, checkout = queue(world, server), world.fingerprint()
        world.worker(env=server.env() | git_that_kills(world, pattern, first=first))
        job = assert_done(world, job_id, "start one two")
    assert len(crashes(world, job_id)) == 1
    assert (server.turns(), world.changed(job)) == ([0, 1, 2], {"log.txt": "M"})
    assert world.fingerprint() == checkout


def test_what_a_job_had_no_time_to_remove_is_removed(world):
    """As after a kill between the record of its end and its clean-up."""
    with PacedServer(by_turn(TWO_LINES)) as server:
        job_id = queue(world, server)
        world.remit("serve", "--worker", "--once", env=server.env())
    world.write({"trees/0/1/files/a": "", "checkpoints/1/3.json": ""}, world.remit_home / "jobs" / job_id)
    world.worker()
    assert_done(world, job_id, "start one two")


def test_a_power_cut_that_empties_unsynced_files_loses_nothing(world):
    """A file that was never synced may come back empty, while a later one is whole."""
    check = "if grep -q two log.txt; then touch begun; sleep 1; fi; grep -q other other.txt\n"
    with PacedServer(by_turn(TWO_LINES)) as server:
        job_id = queue(world, server, "--verify", "sh check.sh", project=PROJECT | {"check.sh": check})
        worker = world.worker(env=server.env())
        in_tree(world, "begun", tree="branch")
        kill_with_job(worker)
        for pattern in ("jobs/*/git/**/*", "cache/snapshots/*/*/tree/*"):
            for file in filter(Path.is_file, world.remit_home.glob(pattern)):
                file.unlink()
                file.touch()
        [ready] = world.remit_home.glob("cache/snapshots/*/*/ready.json")
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        ready.write_text(ready.read_text().replace(boot, "an earlier boot"))
        world.worker(env=server.env())
        job = assert_done(world, job_id, "start one two")
    assert (job["verification"], world.changed(job)) == ("passed", {"log.txt": "M"})


def test_three_deaths_at_one_step_fail_the_job_and_keep_its_work(world):
    script = [sh("append.sh", "one"), sh("slow.sh"), sh("append.sh", "two"), say("Done.")]
    with PacedServer(by_turn(script)) as server:
        job_id, seen = queue(world, server), set()
        for _ in range(3):
            worker = world.worker(env=server.env())
            until(lambda: in_tree(world, "begun") not in seen)
            seen.add(in_tree(world, "begun"))
            kill_with_job(worker)
        world.worker(env=server.env())
        job = world.stopped(job_id)
        assert (job["state"], job["reason"]) == ("failed", "crashed")
        assert server.turns() == [0, 1]
        until(lambda: "trees" not in leftovers(world), 10)
        assert world.remit("follow", job_id, "Leave the slow step out.", env=server.env()).returncode == 0
        assert_done(world, job_id, "start one two")
    assert not server.rejections


@pytest.mark.parametrize("during", ["command", "stream"])
def test_sigterm_parks_a_job_for_the_next_worker(world, during):
    with adopting_orphans() as left, HeldServer(SLOW, turn=1 if during == "stream" else None) as server:
        job_id, worker = queue(world, server), world.worker(env=server.env())
        assert server.holding.wait(60) if during == "stream" else in_tree(world, "begun")
        worker.terminate()
        assert worker.wait(20) == 0
        assert left(seconds=0) == []
        assert json.loads(world.remit("status", job_id, "--json").stdout)["state"] == "queued"
        assert "trees" not in leftovers(world)
        assert world.remit("serve", "--worker", "--once", env=server.env()).returncode == 0
        job = assert_done(world, job_id, "start one begin end")
    assert crashes(world, job_id) == []
    assert round(server.billed_usd, 9) <= job["spent_usd"]
