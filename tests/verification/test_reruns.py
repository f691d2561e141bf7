"""A flaky test costs no attempt, a test that CI would fail is never called flaky, and failures go first."""

import pytest

from tests.support.model_server import call
from tests.support.projects import BREAK_DOUBLE, CALC, FIX_HALF, MEND_DOUBLE, UNITTEST
from tests.verification.support import DONE, PYTEST, shapes, told


def chancy(luck):
    return {"test_chance.py": f"def test_chance():\n    assert {luck.draw} == 'P'\n"}


@pytest.mark.parametrize("outcomes", ["PFPP", "PFFPP", "PFPFP"])
def test_a_flaky_test_is_named_and_costs_no_attempt(world, luck, outcomes):
    world.commit(CALC | chancy(luck))
    luck.deal(outcomes)
    job = world.job([FIX_HALF, DONE], *PYTEST, "--attempts", "1")

    assert (job["verification"], job["warnings"]) == ("passed", ["flaky"])
    assert "flaky (failed, then passed on a rerun): test_chance.py::test_chance" in job.report
    assert shapes(world)[-1] == "branch"


def test_a_plain_command_can_be_flaky_too(world, luck):
    world.commit(CALC | {"check.py": f"assert {luck.draw} == 'P'\n"})
    luck.deal("PFFP")
    job = world.job([FIX_HALF, DONE], "--verify", "python3 check.py", "--attempts", "1")

    assert (job["verification"], job["warnings"]) == ("passed", ["flaky"])


def test_the_model_hears_only_of_the_failure_that_is_real(world, luck):
    world.commit(CALC | chancy(luck))
    luck.deal("PF")
    job = world.job([FIX_HALF, BREAK_DOUBLE, DONE, MEND_DOUBLE, DONE], *PYTEST)

    assert "test_double" in told(job, 3) and "test_chance" not in told(job, 3)
    assert (job["verification"], job["warnings"]) == ("passed", ["flaky"])


def test_a_suite_that_fails_somewhere_each_time_is_no_pass(world, luck):
    tests = "".join(f"def test_{name}():\n    assert DRAWN != {name!r}\n" for name in "abc")
    world.commit(CALC | {"test_chance.py": f"DRAWN = {luck.draw}\n{tests}"})
    luck.deal("PaPbc")
    job = world.job([FIX_HALF, DONE], *PYTEST, "--attempts", "1")

    assert job["verification"] == "failed"
    assert "not in the same test" in job["detail"]


def test_a_test_that_passes_only_alone_is_no_flake(world):
    tests = "import shop\ndef test_a(): assert shop.add(1) == [1]\ndef test_b(): assert shop.add(2) == [2]\n"
    world.commit({"shop.py": "def add(item):\n    return [item]\n", "test_shop.py": tests})
    shared = call("write", path="shop.py", content="def add(item, to=[]):\n    to += [item]\n    return to\n")
    job = world.job([shared, DONE, DONE], *PYTEST, "--attempts", "2")

    assert (job["verification"], job["warnings"]) == ("failed", [])
    assert "test_shop.py::test_b fails in every whole run but passed when run again alone" in told(job, 2)


def test_a_test_that_passes_only_the_second_time_is_no_flake(world):
    world.commit(
        {
            "app.py": "def start():\n    return True\n",
            "test_app.py": "import app\ndef test_start(): assert app.start()\n",
        }
    )
    code = "import os\ndef start():\n    return os.path.isdir('state') or os.mkdir('state')\n"
    job = world.job([call("write", path="app.py", content=code), DONE], *PYTEST, "--attempts", "1")

    assert (job["verification"], job["warnings"]) == ("failed", [])


@pytest.mark.parametrize("command", [PYTEST, UNITTEST])
def test_the_failing_tests_go_first_and_the_whole_suite_once_they_pass(world, command):
    world.commit(CALC)
    worse = call("edit", path="calc.py", old="n + n + 1", new="n + n + 2")
    mend = call("edit", path="calc.py", old="n + n + 2", new="n + n")
    job = world.job([FIX_HALF, BREAK_DOUBLE, DONE, worse, DONE, mend, DONE], *command, "--attempts", "4")

    assert "6 != 4" in told(job, 5) and "The whole suite runs once these pass" in told(job, 5)
    assert job["verification"] == "passed"
    first, second, third = ["branch", *["branch, some"] * 2], ["branch, some"], ["branch, some", "branch"]
    assert shapes(world) == ["base", *first, *second, *third]


def test_the_last_verdict_rests_on_a_whole_run(world):
    world.commit(CALC)
    job = world.job([BREAK_DOUBLE, DONE, FIX_HALF, DONE], *PYTEST, "--attempts", "2")

    assert job["verification"] == "failed"
    assert "after: 1 passed, 1 failed\n" in job.report


def test_a_test_that_needs_the_others_is_not_judged_alone(world):
    tests = "import calc\nN = []\ndef test_a(): N.append(2)\ndef test_b(): assert calc.double(N[0]) == 4\n"
    world.commit({"calc.py": CALC["calc.py"], "test_calc.py": tests})
    job = world.job([FIX_HALF, BREAK_DOUBLE, DONE, MEND_DOUBLE, DONE], *PYTEST, "--attempts", "5")

    assert (job["verification"], len(job.server.requests)) == ("passed", 5)


def test_a_rerun_has_what_an_earlier_command_built(world, luck):
    test = f"def test_chance():\n    assert {luck.draw} == 'P'\n    assert open('built').read() == ''\n"
    world.commit(CALC | {"test_chance.py": test})
    luck.deal("PF")
    job = world.job([FIX_HALF, DONE], "--verify", "touch built", *PYTEST, "--attempts", "1")

    assert (job["verification"], job["warnings"]) == ("passed", ["flaky"])
