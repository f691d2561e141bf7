"""Jobs on one commit share the base's results, for as long as those can be believed."""

import json
import os
import threading
import time

import pytest

from remit.jobs.verification.base_cache import Entry
from remit.jobs.verification.verdict import Run
from remit.ledger.log import Ledger
from remit.workspace.checks.results import SuiteResult
from tests.support.fake_secrets import token as fake_token
from tests.support.model_server import ModelServer, call
from tests.support.projects import CALC, CHANGE_NOTES, FIX_HALF, NOTES, UNITTEST
from tests.support.scripts import by_turn
from tests.verification.support import DONE, PYTEST, shapes


def entries(world):
    return list((world.remit_home / "cache/results").glob("*.json"))


def age(world, seconds):
    for file in entries(world):
        runs = json.loads(file.read_text())
        file.write_text(json.dumps([run | {"cached_at": run["cached_at"] - seconds} for run in runs]))
    for file in (world.remit_home / "cache/results").iterdir():
        os.utime(file, (time.time() - seconds,) * 2)


def test_jobs_in_turn_run_the_base_once(either_layout):
    world = either_layout
    world.commit(CALC | NOTES)
    first, second = (world.job([edit, DONE], *UNITTEST) for edit in (FIX_HALF, CHANGE_NOTES))

    assert (first["verification"], second["verification"]) == ("passed", "no_new_failures")
    assert shapes(world) == ["base", "branch", "branch"]
    assert "before: 1 passed, 1 failed (from an earlier job)" in second.report


def test_jobs_at_once_run_the_base_once(world):
    # The key holds the state of the PATH, and pyenv or an install can touch the developer's at any time.
    world.env["PATH"] = os.defpath
    world.commit(NOTES)
    with ModelServer(by_turn(CHANGE_NOTES, DONE)) as server:
        jobs = [world.submit(server, "--queue-only", "--verify", "sleep 2") for _ in range(4)]
        world.remit("serve", "--worker", "--once", "--jobs", "4", env=server.env("anthropic"))

    assert [world.status(job)["verification"] for job in jobs] == ["passed"] * 4
    assert shapes(world).count("base") == 1


@pytest.mark.parametrize("change", ["commit", "command", "variable", "program", "package"])
def test_another_commit_command_or_environment_runs_it_again(world, change):
    world.commit(CALC)
    world.write({".venv/pyvenv.cfg": "", ".venv/lib/python3.11/site-packages/a.py": ""})
    (tools := world.folder / "tools").mkdir()
    world.env["PATH"] += f":{tools}"
    world.job([FIX_HALF, DONE], *UNITTEST)
    if change == "commit":
        world.commit(NOTES)
    world.write(
        {"program": {tools / "new": ""}, "package": {".venv/lib/python3.11/site-packages/b.py": ""}}.get(
            change, {}
        )
    )
    command = PYTEST if change == "command" else UNITTEST
    world.job([FIX_HALF, DONE], *command, env={"TZ": "Asia/Tokyo"} if change == "variable" else {})

    assert shapes(world).count("base") == 2


@pytest.mark.parametrize("command", ["sleep 30", "no-such-runner", "python3 -c 'import not_installed'"])
def test_a_run_that_timed_out_or_could_not_start_is_not_kept(world, command):
    world.commit(NOTES)
    world.settings(verify_timeout=1)
    world.job([CHANGE_NOTES, DONE], "--verify", command, "--attempts", "1")

    assert not entries(world)


def test_a_run_that_ended_with_its_job_is_not_kept(world):
    world.commit(NOTES)
    job = world.job([call("run", argv=["sleep", "1"]), DONE], "--verify", "sleep 600")

    assert (job.outcome, shapes(world), entries(world)) == (("failed", "no_change"), ["base"], [])


@pytest.mark.parametrize(("seconds", "error"), [(7200, "F"), (0, "X")])
def test_a_failure_that_the_base_no_longer_has_excuses_nothing(world, luck, seconds, error):
    body = f"    state = app.STATE or {luck.draw}\n    assert state == 'P'\n"
    test = f"import app\ndef test_ok(): pass\ndef test_chance():\n{body}"
    world.commit(NOTES | {"app.py": "STATE = ''\n", "test_app.py": test})
    luck.deal("F")
    world.job([CHANGE_NOTES, DONE], *PYTEST)
    age(world, seconds)
    job = world.job(
        [call("write", path="app.py", content=f"STATE = {error!r}\n"), DONE], *PYTEST, "--attempts", "1"
    )

    assert job["verification"] == "failed"
    assert "new failures: test_app.py::test_chance" in job.report


def test_an_old_entry_is_confirmed_by_its_failures_alone_and_a_very_old_one_is_dropped(world):
    world.commit(CALC | NOTES)
    world.job([CHANGE_NOTES, DONE], *UNITTEST)
    for seconds, expected in ((7200, ["branch", "base again, some"]), (86400, ["base", "branch"])):
        age(world, seconds)
        job = world.job([CHANGE_NOTES, DONE], *UNITTEST)

        assert (job["verification"], shapes(world, "--job", job["id"])) == ("no_new_failures", expected)


def test_an_entry_is_redacted_and_out_of_a_sandbox_s_sight(world):
    token = fake_token()
    test = f"def test_ok(): pass\ndef test_old(): raise ValueError({token[:10]!r} + {token[10:]!r})\n"
    world.commit(NOTES | {"test_app.py": test})
    world.job([CHANGE_NOTES, DONE], *PYTEST)
    [entry] = entries(world)
    job = world.job([call("run", argv=["cat", str(entry)]), DONE], *PYTEST)

    assert "REDACTED" in entry.read_text() and token not in entry.read_text()
    assert "test_old" not in job.results[0]


def test_a_damaged_entry_is_replaced(world):
    world.commit(CALC)
    world.job([FIX_HALF, DONE], *UNITTEST)
    entries(world)[0].write_text('[{"result": ')

    assert world.job([FIX_HALF, DONE], *UNITTEST)["verification"] == "passed"
    assert json.loads(entries(world)[0].read_text())


def test_entries_are_swept(world):
    world.commit(CALC)
    world.job([FIX_HALF, DONE], *UNITTEST)
    [old] = entries(world)
    age(world, 90000)
    (world.remit_home / "housekeeping").unlink(missing_ok=True)
    world.job([FIX_HALF, DONE], *PYTEST)
    assert old not in entries(world) and entries(world)

    assert "test results" in world.remit("gc").stdout
    assert not list((world.remit_home / "cache/results").iterdir())


@pytest.mark.parametrize(("times_out", "count"), [(False, 1), (True, 10)])
def test_ten_at_once_wait_for_one_run_but_do_not_queue_behind_a_useless_one(
    tmp_path, monkeypatch, times_out, count
):
    monkeypatch.setenv("REMIT_HOME", str(tmp_path))
    waiting, together, calls, results = threading.Barrier(10), threading.Barrier(9), [], []

    def run():
        calls.append(None)
        (waiting if len(calls) == 1 else together).wait(30)
        return [Run(SuiteResult(0), "", True, was_stopped=times_out)]

    def ask():
        results.append(Entry("key", 0).obtain(run, 30, threading.Event(), lambda: waiting.wait(30)))

    threads = [threading.Thread(target=ask) for _ in range(10)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))

    assert (len(calls), len(results)) == (count, 10)


def test_a_check_event_of_an_earlier_release_opens(world):
    world.commit(CALC)
    old = [{"result": {"exit_code": 0}, "output": "", "started": True}]
    with ModelServer([FIX_HALF, DONE]) as server:
        job = world.submit(server, "--queue-only", *UNITTEST)
        ledger = Ledger(world.remit_home / "remit.db")
        facts = {"summary": "1 check passed", "on": "base", "tree": None}
        ledger.append("check", facts, job=job, job_seq=ledger.last_job_seq(job) + 1, payload=old)
        ledger.database.close()
        world.remit("serve", "--worker", "--once", env=server.env())

    assert world.status(job)["verification"] == "passed"
    assert "tests on the base: 1 check passed" in world.remit("watch", job).stderr
