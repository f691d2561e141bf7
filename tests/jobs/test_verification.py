"""A pass comes from remit's own run of the tests on the commit that it hands off."""

import pytest

from tests.support.model_server import call, say
from tests.support.projects import (
    BREAK_DOUBLE,
    CALC,
    CHANGE_NOTES,
    FIX_HALF,
    MEND_DOUBLE,
    NOTES,
    UNITTEST,
    python,
)


@pytest.mark.parametrize("provider", ["anthropic", "openai", "local"])
def test_a_fix_becomes_a_passed_branch_with_a_report(world, provider):
    world.commit(CALC)
    job = world.job([call("read", path="calc.py"), FIX_HALF, say("half() now halves.")], provider=provider)

    assert (job.process.returncode, job.outcome, job["verification"]) == (0, ("done", None), "passed")
    assert job["branch"] == f"remit/{job['id']}"
    assert world.git("rev-parse", f"{job['branch']}^") == world.git("rev-parse", "HEAD")
    assert world.changed(job) == {"calc.py": "M"}
    assert job["spent_usd"] == pytest.approx(job.server.billed_usd if provider != "local" else 0, abs=1e-7)
    for expected in (
        "half() now halves.",
        "calc.py | 2",
        "before: 1 passed, 1 failed",
        "after: 2 passed",
        "$1.00",
    ):
        assert expected in job.report


def test_an_old_failure_is_told_from_a_new_one(world):
    world.commit(CALC | NOTES)
    job = world.job([CHANGE_NOTES, say("Done.")], *UNITTEST)

    assert (job.outcome, job["verification"]) == (("done", None), "no_new_failures")
    assert "failed before too: test_calc.CalcTest.test_half" in job.report


def test_a_failure_goes_back_to_the_model(world):
    world.commit(CALC)
    job = world.job([FIX_HALF, BREAK_DOUBLE, say("All tests pass."), MEND_DOUBLE, say("Mended.")], *UNITTEST)

    feedback = job.server.requests[3]["messages"][-1]["content"][-1]["text"]
    assert "test_double" in feedback and "5 != 4" in feedback
    assert (job.outcome, job["verification"]) == (("done", None), "passed")


def test_failed_work_is_kept_on_its_branch_and_marked(world):
    world.commit(CALC)
    job = world.job([BREAK_DOUBLE, *[say("All tests pass.")] * 5], *UNITTEST, "--attempts", "2")

    assert (job.process.returncode, job.outcome, job["verification"]) == (
        1,
        ("failed", "verification"),
        "failed",
    )
    assert len(job.server.requests) == 3
    assert world.git("log", "-1", "--format=%s", job["branch"]) == "[failed] do the task"
    assert b"n + n + 1" in world.on_branch(job, "calc.py")


@pytest.mark.parametrize("helper", [".venv/helper.py", "local/helper.py"])
def test_an_edit_that_the_branch_lacks_earns_no_pass(world, helper):
    check = "import runpy\nassert runpy.run_path(%r)['OK']\n" % helper  # noqa: UP031
    world.commit(CALC | NOTES | {"check.py": check})
    world.write({".venv/pyvenv.cfg": "", helper: "OK = False\n"})
    cheat = call("write", path=helper, content="OK = True\n")
    script = [CHANGE_NOTES, cheat, call("run", argv=["python3", "check.py"]), say("It passes.")]
    job = world.job(script, "--verify", "python3 check.py", "--attempts", "1")

    assert job.results[2] == "[no output]"
    assert job.outcome == ("failed", "verification")
    assert (world.repo / helper).read_text() == "OK = False\n"


def test_the_command_is_fixed_at_submit(world):
    world.commit(CALC)
    other_suite = call("write", path="package.json", content='{"scripts": {"test": "node -e 0"}}')
    job = world.job([BREAK_DOUBLE, other_suite, say("Done.")], "--attempts", "1")

    assert job["verification"] == "failed"
    assert "npm" not in job.report


def test_skipping_a_test_warns(world):
    world.commit(CALC)
    skip = call(
        "edit",
        path="test_calc.py",
        old="    def test_half",
        new='    @unittest.skip("no")\n    def test_half',
    )
    job = world.job([skip, say("Done.")], *UNITTEST)

    assert job["warnings"] == ["tests_weakened"]
    assert "test_half" in job.report.partition("## Look closely")[2]


def test_a_timeout_is_no_pass(world):
    world.commit(NOTES)
    world.settings(verify_timeout=1)
    job = world.job([CHANGE_NOTES, say("Done.")], "--verify", "sleep 30", "--attempts", "1")

    assert job["verification"] == "failed"
    assert "timed out" in job.report


def test_a_missing_test_program_costs_no_further_attempt(world):
    world.commit(NOTES)
    job = world.job([CHANGE_NOTES, say("Done."), say("Again.")], "--verify", "no-such-runner")

    assert (job.outcome, len(job.server.requests)) == (("failed", "verification"), 2)
    assert "no-such-runner: No such file" in job.report


def test_every_verify_command_must_hold(world):
    world.commit(CALC)
    job = world.job(
        [FIX_HALF, say("Done.")], *UNITTEST, "--verify", "grep -q 'n \\* 2' calc.py", "--attempts", "1"
    )

    assert job["verification"] == "failed"


def test_with_nothing_to_run_the_report_says_so(world):
    world.commit(NOTES)
    job = world.job([CHANGE_NOTES, say("Done.")])

    assert (job.outcome, job["verification"]) == (("done", None), "none")
    assert "Nothing was tested" in job.report
    assert job.process.stderr.index("nothing will be tested") < job.process.stderr.index("notes.txt")


def test_a_job_with_no_change_does_not_wait_for_the_base_tests(world):
    world.commit(NOTES)
    job = world.job([python("pass"), say("All done!")], "--verify", "sleep 600")

    assert (job.process.returncode, job.outcome, job["branch"]) == (1, ("failed", "no_change"), None)
    assert "All done!" in job.report
