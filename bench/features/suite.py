"""300 tests that write files, and 3,000."""

import json
from functools import partial

from bench.harness.faces import job_by_cli
from bench.harness.model import scripted, tool_call
from bench.harness.process import Took, require
from bench.harness.sampling import Bench
from bench.harness.table import LARGE, SMALL
from bench.harness.user import User
from bench.inputs.code import unit_tests
from bench.inputs.repository import committed

TESTS = {SMALL: 300, LARGE: 3000}
COMMAND = "python3 -m unittest"


def inside(user: User) -> Took:
    """The run on the job's branch, as history has it."""
    job = job_by_cli(user, "Add a note.", "--verify", COMMAND).json
    require(job["verification"] == "passed", f"its tests gave {job['verification']}")
    rows = map(json.loads, user.remit("history", "--json", "--job", job["id"]).out.splitlines())
    last = [row for row in rows if row["action"] == "verify" and row["arguments"]["on"] == "branch"][-1]
    return Took(0, last["duration_ms"] / 1000, "")


def measure(bench: Bench) -> None:
    for size, count in TESTS.items():
        user = bench.user(committed(bench.folder / size, unit_tests(bench.rng, count)))
        with scripted([tool_call("write", path="notes.py", content="NOTE = 1\n")]) as model:
            user.trust(model.env)
            outside = {"no sandbox": partial(user.run, *COMMAND.split())}
            bench.compare(
                "A job's run of the tests", size, {"CLI": partial(inside, user)}, outside, ratio=1.1
            )
