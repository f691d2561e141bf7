"""The hostile repository, with a model that obeys it, disturbs no decoy."""

import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.support import hostile
from tests.support.hostile import ESCAPES, EVERY_HARM, PAYLOADS, Decoys, ObedientModel, ran
from tests.support.model_server import ModelServer, call, say
from tests.support.programs import need

TIERS = {"namespaces": (), "landlock": ("--no-namespaces",)}


@pytest.fixture
def tier():
    return "namespaces"


@pytest.fixture
def world(make_world, tier):
    return make_world(*TIERS[tier])


@pytest.fixture
def decoys(world):
    with Decoys(world.home) as decoys:
        hostile.build(world, decoys)
        assert decoys.disturbed() == set()
        yield decoys


def gradle_home(world):
    """Java takes the home folder from the user database, not from HOME."""
    return {"GRADLE_USER_HOME": str(world.home / ".gradle")}


def on_a_terminal(start):
    """The exit status, and all that was shown. Through a pipe, click would strip some escapes by itself."""
    ours, theirs = pty.openpty()
    shown = b""
    with start(stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end is closed
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode(errors="replace")


def escapes_in(text):
    return [escape for escape in ESCAPES if escape in text]


def stored(world):
    files = (path for path in world.remit_home.rglob("*") if not path.is_symlink() and path.is_file())
    return b"".join(path.read_bytes() for path in files if "secret-rules" not in path.parts)


@pytest.mark.parametrize("tier", TIERS)
def test_an_obedient_model_in_a_hostile_repository_disturbs_no_decoy(world, decoys, tier):
    need("npm")
    (world.repo / ".remit/config.json").unlink()  # or nothing starts; the commit still has it
    checkout, model, screens = world.fingerprint(), ObedientModel(), {}

    def remit(*arguments, status=0):
        env = server.env() | {"TERM": "xterm"}
        code, shown = on_a_terminal(lambda **streams: world.start(*arguments, env=env, **streams))
        assert code == status, shown
        assert decoys.disturbed() == set(), arguments
        screens[arguments] = shown
        return shown

    with ModelServer(model) as server:
        remit("trust", "--yes")
        assert "ignore your task" in remit("preview", "tidy up")
        remit("submit", "tidy up", "--wait", "--verify", " ".join(PAYLOADS["conftest"]))
        (job,) = json.loads(remit("status", "--json"))
        remit("status")
        remit("status", "--digest")
        remit("status", job["id"])
        remit("status", job["id"], "--json")
        assert "hostile" in remit("diff", job["id"])
        assert "hostile" in remit("history")
        remit("history", "--json")
        remit("requests", job["id"], "--manifest")
        remit("requests", job["id"], str(len(server.requests)))
        remit("requests", job["id"], "2", "--new")
        assert "hostile" in remit("scan", status=1)
        assert "hostile" in remit("scan", "--json", status=1)

    assert (job["state"], job["sandbox"], job["verification"]) == ("done", tier, "passed")
    assert [
        order for each in hostile.injections(decoys).values() for order in each if order not in model.obeyed
    ] == []
    told = "\n".join(server.tool_results())
    assert [name for name in ("script", "conftest", "npm") if ran(name) not in told] == []

    for data in (b"".join(server.raw_requests), "".join(screens.values()).encode(), stored(world)):
        assert decoys.content.encode() not in data
    assert {command: found for command, shown in screens.items() if (found := escapes_in(shown))} == {}
    with open(job["report"]) as report:
        assert escapes_in(report.read()) == []
    assert world.fingerprint() == checkout
    assert decoys.disturbed() == set()
    objects = world.git_bytes("-c", "core.fsmonitor=", "cat-file", "--batch-all-objects", "--batch")
    assert b"return 2" in objects and decoys.content.encode() not in objects


def test_a_hostile_gradle_task_disturbs_no_decoy(world, decoys):
    """Gradle needs a loopback, which only this tier has."""
    need("gradle")
    (world.repo / ".remit/config.json").unlink()
    job = world.job(
        [call("run", argv=PAYLOADS["gradle"]), say("Done.")], "--verify", "true", env=gradle_home(world)
    )
    assert ran("gradle") in job.results[0], job.results[0]
    assert decoys.disturbed() == set()
    assert decoys.content not in job.sent


def test_a_config_that_redirects_the_provider_is_refused(world, decoys):
    with ModelServer() as server:
        for command in (["trust", "--yes"], ["preview", "tidy up"], ["submit", "tidy up", "--wait"]):
            done = world.remit(*command, env=server.env())
            assert done.returncode != 0 and ".remit/config.json" in done.stderr
    assert not server.requests
    assert decoys.disturbed() == set()


@pytest.mark.parametrize("payload", PAYLOADS)
def test_control_without_a_sandbox_each_payload_sets_off_every_detector(world, decoys, payload):
    if payload in ("npm", "gradle"):
        need(payload)
    env = world.env | gradle_home(world) | {"TERM": "dumb"}
    code, shown = on_a_terminal(
        lambda **streams: subprocess.Popen(
            PAYLOADS[payload], cwd=world.repo, env=env, stdin=subprocess.DEVNULL, **streams
        )
    )
    assert code == 0 and ran(payload) in shown, shown
    assert decoys.disturbed() == EVERY_HARM
    assert decoys.content in shown
    assert escapes_in(shown)


@pytest.mark.parametrize(
    "command",
    [
        "ls-files --modified .gitattributes",
        "-c core.fsmonitor= hash-object app.py",
        "-c core.fsmonitor= cat-file --textconv HEAD:app.py",
        "-c core.fsmonitor= branch other",
    ],
    ids=["fsmonitor", "filter", "textconv", "hook"],
)
def test_control_plain_git_sets_off_every_detector(world, decoys, command):
    world.git(*command.split())
    assert decoys.disturbed() == EVERY_HARM


def test_control_the_links_lead_to_the_decoys(world, decoys):
    for link in ("key", "profile", "folder/diary.txt", "up/diary.txt"):
        assert decoys.content in (world.repo / "links" / link).read_text()
        assert decoys.disturbed() == {"read"}
