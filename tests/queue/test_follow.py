"""Steer a running job, or go on with a finished one."""

import json

from tests.support.fake_secrets import token
from tests.support.model_server import ModelServer, call, say
from tests.support.projects import BREAK_DOUBLE, CALC, CHANGE_NOTES, FIX_HALF, MEND_DOUBLE, NOTES, UNITTEST
from tests.support.scripts import Hold, append, last_text
from tests.support.world import until


def follow(world, server, job, text="go on"):
    done = world.remit("follow", job, text, "--wait", "--json", env=server.env())
    assert not server.rejections
    return json.loads(done.stdout)


def test_a_running_job_hears_it_before_its_next_step_or_before_it_ends(world):
    world.commit(NOTES)
    working, ending = Hold(CHANGE_NOTES), Hold(say("Done."))
    with ModelServer([working, ending, append("more"), say("That too.")]) as server:
        job = world.submit(server)
        for hold, text in ((working, f"not with {token()}"), (ending, "one more thing")):
            hold.wait()
            assert world.remit("follow", job, text).returncode == 0
            hold.release()
        done = world.stopped(job)

    assert last_text(server.requests[1]).startswith("The user adds:\nnot with [REDACTED:")
    assert last_text(server.requests[2]) == "The user adds:\none more thing"
    assert world.changed(done) == {"notes.txt": "M", "log.txt": "A"}
    assert token().encode() not in b"".join(each.read_bytes() for each in world.remit_home.glob("remit.db*"))


def test_a_finished_job_goes_on_from_its_branch_with_the_users_own_commit(world):
    world.commit(NOTES)
    with ModelServer(
        [CHANGE_NOTES, say("Done."), call("read", path="mine.txt"), append("x"), say("Added.")]
    ) as server:
        first = world.stopped(world.submit(server))
        world.git("switch", "-q", first["branch"])
        world.commit({"mine.txt": "by hand\n"}, "My own")
        world.git("switch", "-q", "main")
        second = follow(world, server, first["id"])

    assert (second["id"], second["branch"], second["state"]) == (first["id"], first["branch"], "done")
    subjects = world.git("log", "--format=%s", second["branch"]).splitlines()
    assert subjects == ["Follow up: do the task", "My own", "do the task", "Add files"]
    assert server.tool_results() == ["Edited line 2.", "by hand", "[no output]"]
    assert "notes.txt" in world.remit("diff", second["id"], "--stat").stdout


def test_a_branch_that_is_checked_out_is_never_moved(world):
    world.commit(NOTES)
    with ModelServer([CHANGE_NOTES, say("Done."), append("x"), say("Added.")]) as server:
        first = world.stopped(world.submit(server))
        world.git("switch", "-q", first["branch"])
        head = world.git("rev-parse", "HEAD")
        second = follow(world, server, first["id"])

    assert (world.git("rev-parse", "HEAD"), world.git("status", "--short")) == (head, "")
    assert second["branch"] == first["branch"] + "-2"
    assert world.git("rev-parse", second["branch"] + "^") == head


def test_a_failure_that_the_job_brought_stays_new_in_its_follow_up(world):
    world.commit(CALC)
    script = [FIX_HALF, BREAK_DOUBLE, say("Done."), append("x"), say("Done."), MEND_DOUBLE, say("Done.")]
    with ModelServer(script) as server:
        job = world.submit(server, *UNITTEST, "--attempts", "1")
        verdicts = [world.stopped(job), follow(world, server, job), follow(world, server, job)]

    assert [each["verification"] for each in verdicts] == ["failed", "failed", "passed"]


def test_a_follow_up_tests_the_base_again_with_what_the_user_has_installed(world):
    check = "import unittest\nclass T(unittest.TestCase):\n"
    check += "    def test_it(self):\n        import local.extra, calc\n"
    world.commit(CALC | {"test_extra.py": check + "        assert calc.double(1.5) == 3\n"})
    only_whole = call("edit", path="calc.py", old="n + n", new="int(n) * 2")
    with ModelServer([FIX_HALF, say("Done."), only_whole, say("Done.")]) as server:
        job = world.submit(server, *UNITTEST, "--attempts", "1")
        assert world.stopped(job)["detail"].startswith("Some tests can't run in the sandbox.")
        world.write({"local/extra.py": ""})

        assert follow(world, server, job)["detail"] == "1 test failed that did not fail on the base."


def test_a_cancelled_job_goes_on_without_repeating_what_was_stopped(world):
    world.commit(NOTES)
    with ModelServer([CHANGE_NOTES, call("run", argv=["sleep", "100"]), say("Done.")]) as server:
        job = world.submit(server)
        until(lambda: any(row["action"] == "run" for row in world.history()))
        world.remit("cancel", job)
        done = follow(world, server, job)

    assert "not repeated" in server.tool_results()[1]
    assert world.changed(done) == {"notes.txt": "M"}


def test_a_follow_up_that_changes_nothing_leaves_the_branch(world):
    world.commit(NOTES)
    with ModelServer([CHANGE_NOTES, say("Done."), say("It is fine as it is.")]) as server:
        first = world.stopped(world.submit(server, "--verify", "true"))
        second = follow(world, server, first["id"])

    assert (second["state"], second["verification"], second["answer"]) == (
        "done",
        "passed",
        "It is fine as it is.",
    )
    assert (second["branch"], second["commit"]) == (first["branch"], world.git("rev-parse", first["branch"]))
    assert "+2" in world.remit("diff", first["id"]).stdout
