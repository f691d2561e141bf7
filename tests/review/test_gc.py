"""`remit gc`, and the housekeeping that needs no asking."""

import json
import os
import shutil
from contextlib import closing

import pytest

from remit.effects.locks import FileLock
from remit.jobs import states
from remit.jobs.sweep import remains, snapshots
from remit.jobs.sweep.housekeeping import keep_house
from remit.jobs.sweep.tally import size_of
from remit.ledger.log import Ledger
from remit.ledger.pruning import spare_bytes
from tests.review.support import DONE, make_old, notes_job, sql, with_follow_up, write
from tests.support.model_server import call, error
from tests.support.projects import CHANGE_NOTES, NOTES


@pytest.fixture
def ledger(world, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(world.remit_home))
    opened = Ledger()
    yield opened
    opened.database.close()


def gc(world, *options):
    done = world.remit("gc", "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def slots(world):
    return list(world.remit_home.glob("cache/snapshots/*/*/tree"))


def payload_kinds(world, job):
    return {
        kind
        for (kind,) in sql(
            world, "SELECT kind FROM payloads JOIN events USING (seq) WHERE job = ?", job["id"]
        )
    }


def house(world, ledger):
    (world.remit_home / "housekeeping").unlink()
    keep_house(ledger)


def test_only_merged_branches_go_and_a_dry_run_changes_nothing(world):
    world.commit(NOTES)
    by_git, by_remit, undone, waiting = (world.job([write(name), DONE]) for name in "abcd")
    world.git("merge", "-q", by_git["branch"])
    for job in (by_remit, undone):
        world.remit("merge", job["id"])
    world.git("reset", "-q", "--hard", "@^")
    world.git("branch", "remit/mine")
    branches, events = world.git("branch"), sql(world, "SELECT count(*) FROM events")

    planned, said = gc(world, "--dry-run"), world.remit("gc", "--dry-run").stdout
    print(said)
    assert said.startswith("Would free") and "neither merged nor rejected" in said
    assert (world.git("branch"), sql(world, "SELECT count(*) FROM events")) == (branches, events) and slots(
        world
    )

    assert gc(world)["freed"] == planned["freed"] and not slots(world)
    assert set(world.git("branch", "--list", "remit/*").split()) == {
        undone["branch"],
        waiting["branch"],
        "remit/mine",
    }


def test_work_that_exists_nowhere_else_stays_until_it_is_rejected(world):
    world.commit(NOTES)
    job = world.job([CHANGE_NOTES, error(401, type="authentication_error")])
    assert job.outcome == ("blocked", "key")
    for step in ("status", "cancel"):
        world.remit(step, job["id"])
        make_old(world, job["id"])
        assert ("work", job["id"]) in [(each["kind"], each["name"]) for each in gc(world)["kept"]]
        assert "+2" in world.remit("diff", job["id"]).stdout and "message" in payload_kinds(world, job)
    world.remit("reject", job["id"])
    gc(world)
    assert not (world.remit_home / "jobs" / job["id"]).exists() and payload_kinds(world, job) == {"job"}


def test_trees_go_only_if_their_run_died_and_nothing_in_use_goes(world, ledger):
    world.commit(NOTES)
    job = world.job([CHANGE_NOTES, error(401, type="authentication_error")])
    folder = world.remit_home / "jobs" / job["id"]
    world.write({"trees/1/file": "only here"}, folder)
    gc(world, "--dry-run")
    with closing(FileLock(slots(world)[0].with_name("lock"))) as slot:
        slot.acquire(shared=True)
        gc(world)
        assert (folder / "trees").exists() and slots(world)
    states.update(ledger, job["id"], state="running")
    with closing(FileLock(folder / "lock")) as running:
        running.acquire()
        gc(world)
        assert (folder / "trees").exists()
    gc(world)
    assert not (folder / "trees").exists() and list(folder.glob("checkpoints/*/*.json"))


def test_pruned_text_is_gone_from_the_file_and_the_job_can_still_be_followed(world):
    world.commit(NOTES | {"long.txt": "".join(f"an unmistakable line {n}\n" for n in range(700))})

    def stored():
        return b"".join(file.read_bytes() for file in world.remit_home.glob("remit.db*"))

    def prune(job_id):
        make_old(world, job_id)
        before = stored()
        gc(world)
        assert b"unmistakable" in before and b"unmistakable" not in stored()
        assert len(stored()) < len(before)
        assert world.remit("history", "verify").returncode == 0
        assert world.remit("status", job_id).returncode == 0

    job_id, server = with_follow_up(
        world, [call("read", path="long.txt"), CHANGE_NOTES], [write("more.txt")], prune
    )
    fresh = server.raw_requests[3].decode()
    assert "do the task" in fresh and "and more" in fresh and "unmistakable" not in fresh
    assert world.changed(world.status(job_id)) == {"notes.txt": "M", "more.txt": "A"}


def test_pruned_text_is_overwritten_also_while_other_jobs_need_the_ledger(world, ledger):
    world.commit(NOTES | {"long.txt": "".join(f"an unmistakable line {n}\n" for n in range(700))})
    old, other = world.job([call("read", path="long.txt"), CHANGE_NOTES, DONE]), world.job([write("a"), DONE])
    make_old(world, old["id"])
    states.queue(ledger, other["id"])
    house(world, ledger)
    assert sql(world, "PRAGMA freelist_count") > [(0,)]
    assert all(b"unmistakable" not in file.read_bytes() for file in world.remit_home.glob("remit.db*"))


def test_the_tests_on_the_base_are_kept_while_the_job_can_be_followed(world):
    world.commit(NOTES)
    job = world.job([CHANGE_NOTES, DONE], "--verify", "true")
    make_old(world, job["id"])
    gc(world)
    checks = sql(world, "SELECT facts FROM payloads JOIN events USING (seq) WHERE kind = 'check'")
    assert [json.loads(facts)["on"] for (facts,) in checks] == ["base"]
    world.remit("reject", job["id"])
    gc(world)
    assert payload_kinds(world, job) == {"job"}


def test_a_job_keeps_house_when_that_is_due_and_leaves_branches_alone(world):
    old = notes_job(world)
    world.remit("merge", old["id"])
    make_old(world, old["id"])
    world.job([write("a"), DONE])
    assert "message" in payload_kinds(world, old)

    os.utime(world.remit_home / "housekeeping", (0, 0))
    new = world.job([write("b"), DONE])

    assert payload_kinds(world, old) == {"job"} and not os.path.exists(old["report"])
    assert "message" in payload_kinds(world, new) and new.report and slots(world)
    assert world.git("rev-parse", old["branch"]) == old["commit"]


def test_housekeeping_bounds_size_and_count(world, ledger, monkeypatch):
    first, second = notes_job(world), world.job([write("a"), DONE])
    [slot] = (tree.parent for tree in slots(world))
    for name in "12":
        shutil.copytree(slot, slot.with_name(name))
    monkeypatch.setattr(snapshots, "MAX_COUNT", 2)
    held = sum(spare_bytes(ledger).values()) + size_of(world.remit_home / "jobs")
    monkeypatch.setattr(remains, "MAX_BYTES", held - 1)
    house(world, ledger)
    assert len(slots(world)) == 2
    assert payload_kinds(world, first) == {"job"} and "message" in payload_kinds(world, second)
    monkeypatch.setattr(snapshots, "MAX_BYTES", 1)
    house(world, ledger)
    assert len(slots(world)) == 1
    shutil.rmtree(world.repo)
    house(world, ledger)
    assert not list(world.remit_home.glob("cache/snapshots/*"))
