"""Bad input gets one or two clear lines, and nothing is lost."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.model_server import ModelServer, call, say
from tests.support.projects import CHANGE_NOTES, NOTES
from tests.support.world import REMIT

MODEL = {"REMIT_LOCAL_URL": "http://127.0.0.1:9/v1"}  # never contacted: each of these is refused first


def assert_clear(done, status, words):
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr and len(done.stderr.splitlines()) <= 2


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([" \n"], 2, "task is empty"),
        (["x", "--budget", "0"], 2, "more than 0"),
        (["x", "--budget", "-1"], 2, "more than 0"),
        (["x", "--budget", "nan"], 2, "more than 0"),
        (["x", "--budget", "inf"], 2, "more than 0"),
        (["x", "--base", "--all"], 1, "no commit '--all'"),
        (["x", "--verify", "a && b"], 2, "without a shell"),
        (["x", "--verify", "a 'b"], 2, "closing quotation"),
        (["x", "--model", "acme/one"], 2, "Unknown model provider"),
        (["x", "--model", "anthropic"], 1, "ANTHROPIC_API_KEY"),
        (["caf\udce9"], 2, "not UTF-8"),
        (["x", "--verify", "echo caf\udce9"], 2, "not UTF-8"),
        (["x" * 100_001], 2, "longer than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_refused(world, arguments, status, words):
    world.commit(NOTES)
    world.remit("trust", "--yes")
    assert_clear(world.remit("submit", "--wait", *arguments, env=MODEL), status, words)


def test_a_place_where_no_job_can_start_is_named(world):
    assert_clear(world.remit("submit", "x", env=MODEL, cwd=world.home), 1, "not in a git repository")
    assert_clear(world.remit("submit", "x", env=MODEL), 1, "no commits")
    world.commit(NOTES)
    assert_clear(world.remit("submit", "x"), 1, "no model")
    world.git("branch", "remit")
    assert_clear(world.remit("submit", "x", env=MODEL), 1, "branch named `remit`")
    assert_clear(world.remit("status", "abc"), 1, "no job 'abc'")
    assert json.loads(world.remit("status", "--json").stdout) == []


def test_an_unpriced_cloud_model_is_refused_until_it_has_a_price(world):
    world.commit(NOTES)
    unknown = {"REMIT_MODEL": "openai/home-made"}
    job = world.job([], provider="openai", env=unknown)

    assert job.process.returncode == 1 and "no price for openai/home-made" in job.process.stderr
    assert job.server.requests == []


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"budgit": 1}', "budgit"), ('{\n"budget": 1,\n}', "line "), ("[" * 10**5, "settings.json")],
)
def test_broken_settings_name_the_cause(world, text, words):
    world.commit(NOTES)
    (world.remit_home / "settings.json").write_text(text)

    assert_clear(world.remit("submit", "x", env=MODEL), 1, words)


def test_a_task_comes_from_stdin(world):
    world.commit(NOTES)
    world.remit("trust", "--yes")
    feed = os.fsdecode("größer\r\nmachen\r\n".encode("utf-16"))
    done = world.remit("submit", "-", "--queue-only", "--json", env=MODEL, feed=feed)

    assert json.loads(done.stdout)["task"] == "größer\nmachen"


def test_ctrl_c_cancels_and_keeps_the_work(world):
    world.commit(NOTES)
    with ModelServer([CHANGE_NOTES, call("run", argv=["sleep", "100"])]) as server:
        world.remit("trust", "--yes", env=server.env())
        process = world.start("submit", "x", "--wait", "--json", env=server.env())
        while len(server.requests) < 2:
            time.sleep(0.02)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        job = json.loads(process.communicate(timeout=20)[0])

    assert (process.returncode, job["state"]) == (1, "cancelled")
    assert "+2" in world.remit("diff", job["id"]).stdout


@pytest.mark.parametrize("room_kb", [0, 60, 200, 3000])
def test_a_full_disk_gives_a_clear_end_and_loses_nothing(world, room_kb):
    """remit's home lies on a small file system of its own, which is filled to leave `room_kb`."""
    world.commit(NOTES)
    before = world.fingerprint()
    fill = call("run", argv=["dd", "if=/dev/zero", "of=big", "bs=1M", "count=20"])
    script = f"""
        mount -t tmpfs -o size=12m small ~/small && cp -r "$REMIT_HOME"/cache ~/small || exit
        export REMIT_HOME=~/small
        {REMIT} trust --yes >/dev/null 2>&1
        free=$(df --output=avail ~/small | tail -1)
        head -c $(( (free - {room_kb}) * 1024 )) /dev/zero > ~/small/filler
        {REMIT} submit x --wait >&2; echo "status $?"
        rm ~/small/filler; {REMIT} history verify; cat ~/small/jobs/*/checkpoints/1/files/* 2>/dev/null
    """
    (world.home / "small").mkdir()
    with ModelServer([CHANGE_NOTES, fill, say("Done.")]) as server:
        command = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "bash", "-c", script]
        done = subprocess.run(
            command, cwd=world.repo, env=world.env | server.env(), capture_output=True, text=True
        )

    assert done.stdout.split("\n")[0] in ("status 1", "status 3"), done.stderr
    assert "is intact" in done.stdout and world.fingerprint() == before
    assert "disk" in done.stderr and "Unexpected" not in done.stderr
    assert len(server.requests) < 2 or done.stdout.endswith("one\n2\nthree\n")
