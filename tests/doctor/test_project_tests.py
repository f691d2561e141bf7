import json
import re

from tests.doctor.support import patched
from tests.support.model_script import call, say

# It fails as a project does whose settings need a variable from .env.
CHECK = """\
import os, pathlib
pathlib.Path("ran").touch()
os.environ["SHOP_MODE"]
"""
WARNING = "This runs its build logic."


def project(world, check=CHECK):
    world.commit({"check.py": check, ".remit/config.json": '{"verify": ["python check.py"]}'})
    world.write({".env": "SHOP_MODE=value-of-mine\n"})


def doctor(world, *arguments):
    done = world.remit("doctor", "--json", *arguments)
    assert "value-of-mine" not in done.stdout + done.stderr
    return done, [(row["name"], row["state"]) for row in json.loads(done.stdout)["tests"]]


def test_an_untrusted_workspace_runs_nothing(world):
    project(world)
    done, rows = doctor(world, "--tests")
    assert (done.returncode, rows) == (1, [("tests", "not tried")])
    assert doctor(world)[1] == []
    assert world.history() == []


def test_it_names_what_the_last_job_lacked_and_sees_that_its_mend_works(world):
    project(world)
    job = world.job([call("write", path="a.txt", content="a\n"), say("Done.")], "--attempts", "1")
    assert job["verification"] == "failed"

    done, rows = doctor(world, "--no-tests")
    assert rows == [("variable", "warning"), ("tests", "warning")]
    assert job["id"] in done.stdout and WARNING not in done.stderr

    before = world.fingerprint()
    done, rows = doctor(world)
    assert (done.returncode, rows) == (1, [("variable", "failed"), ("tests", "failed")])
    assert WARNING in done.stderr and world.fingerprint() == before
    assert [row["action"] for row in world.history() if (row["job"] or "").startswith("doctor-")] == [
        "verify"
    ]
    assert not list(world.remit_home.glob("doctor-*"))

    line = re.search(r"Add `(.*)` to", json.loads(done.stdout)["tests"][0]["mend"])[1]
    world.write({".remit/config.json": f'{{"verify": ["python check.py"], {line}}}'})
    assert world.remit("trust", "--yes").returncode == 0
    assert doctor(world)[1] == [("tests", "ok")]
    assert world.remit("history", "verify").returncode == 0


def test_tests_that_no_job_has_run_start_only_when_asked_for(world):
    project(world, "raise SystemExit('something odd')\n")
    assert world.remit("trust", "--yes").returncode == 0
    done, rows = doctor(world)
    assert rows == [("tests", "ok")] and WARNING not in done.stderr
    done, rows = doctor(world, "--tests")
    assert rows == [("tests", "failed")] and "something odd" in done.stdout


def test_tests_that_hang_are_not_called_started(world):
    project(world, "import time\ntime.sleep(60)\n")
    assert world.remit("trust", "--yes").returncode == 0
    env = patched(world, "jobs/doctor/project_tests.py", "_PATIENCE_SECONDS = 1")
    (row,) = json.loads(world.remit("doctor", "--json", "--tests", env=env).stdout)["tests"]
    assert row["state"] == "warning" and "still running" in row["detail"]
