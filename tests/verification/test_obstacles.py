"""Tests that can't start cost no further attempt, and earn no pass."""

from tests.support.model_server import call
from tests.support.projects import BREAK_DOUBLE, CALC, FIX_HALF, MEND_DOUBLE
from tests.verification.support import DONE, PYTEST, section, told

NEEDY = {"test_needy.py": "import os\ndef test_needy():\n    assert os.environ['SHOP_URL']\n"}


def test_what_is_missing_is_named_with_its_mend(world):
    world.commit(CALC | {"conftest.py": "import os\nURL = os.environ['SHOP_URL']\n"})
    job = world.job([FIX_HALF, DONE, DONE], *PYTEST)

    assert (job["verification"], len(job.server.requests)) == ("failed", 2)
    assert '"env": {"SHOP_URL"' in section(job, "What the tests lack")
    assert "SHOP_URL" in job["detail"]


def test_tests_that_could_not_run_on_either_side_are_not_old_failures(world):
    world.commit(CALC | NEEDY)
    job = world.job([FIX_HALF, DONE, DONE], *PYTEST)

    assert (job["verification"], len(job.server.requests)) == ("failed", 2)
    assert job["detail"].startswith("Some tests can't run in the sandbox.")


def test_a_stray_one_among_many_is_an_old_failure_and_is_still_named(world):
    many = "import pytest\n@pytest.mark.parametrize('n', range(60))\ndef test_many(n): pass\n"
    world.commit(CALC | NEEDY | {"test_many.py": many})
    job = world.job([FIX_HALF, DONE], *PYTEST)

    assert job["verification"] == "no_new_failures"
    assert "SHOP_URL" in section(job, "What the tests lack")


def test_the_model_still_hears_of_its_own_failures(world):
    world.commit(CALC | NEEDY)
    job = world.job([FIX_HALF, BREAK_DOUBLE, DONE, MEND_DOUBLE, DONE, DONE], *PYTEST, "--attempts", "5")

    assert "New failures:\n- test_calc.py::CalcTest::test_double" in told(job, 3)
    assert (job["verification"], len(job.server.requests)) == ("failed", 5)


def test_an_obstacle_that_the_change_brought_is_the_model_s_to_mend(world):
    world.commit(CALC)
    needy = call("edit", path="calc.py", old="def double", new="import not_installed\ndef double")
    mend = call("edit", path="calc.py", old="import not_installed\n", new="")
    job = world.job([FIX_HALF, needy, DONE, mend, DONE], *PYTEST)

    assert "not_installed" in told(job, 3)
    assert job["verification"] == "passed"


def test_words_that_a_passing_test_prints_are_no_obstacle(world):
    noisy = "def test_noisy():\n    print(\"KeyError: 'SHOP_URL'\")\n    print(\"No module named 'extra'\")\n"
    world.commit(CALC | {"test_noisy.py": noisy, "notes.txt": "one\n"})
    job = world.job(
        [call("write", path="notes.txt", content="two\n"), DONE], "--verify", "python3 -m pytest -s"
    )

    assert job["verification"] == "no_new_failures"
    assert not section(job, "What the tests lack")
