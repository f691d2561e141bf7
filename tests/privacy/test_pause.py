import json
import os
import select

from tests.privacy.test_preview import printed
from tests.support.model_server import ModelServer, call, error, say
from tests.support.world import until

MARK = "__import__('tempfile').gettempdir() + '/mark'"  # a new sandbox would not have it


def approval(world):
    [only] = json.loads(world.remit("approvals", "--json").stdout)
    return only["id"]


def waiting(world, job_id, number):
    """The body of that request, once it waits."""
    until(lambda: f"request {number} " in world.remit("approvals").stdout)
    return printed(world, "requests", job_id, str(number)).stdout


def test_a_paused_job_sends_only_what_was_shown_and_keeps_its_sandbox(world):
    world.commit({"a.py": ""})
    make = call("run", argv=["python3", "-S", "-c", f"print('still here', file=open({MARK}, 'w'))"])
    script = [
        make,
        call("run", argv=["python3", "-S", "-c", f"print(open({MARK}).read().strip())"]),
        error(529, retry_after=0),
        say("Done."),
    ]
    with ModelServer(script) as server:
        job_id, shown = world.submit(server, "--pause", "--read-only"), []
        for number in (1, 2, 3):
            shown.append(waiting(world, job_id, number))
            assert len(server.requests) == number - 1
            news = world.remit("requests", job_id, str(number), "--new").stdout
            assert world.remit("approve", approval(world)).returncode == 0
        assert world.stopped(job_id)["state"] == "done"

    assert server.raw_requests == [*shown, shown[-1]]
    assert server.tool_results()[-1] == "still here" and b"resumed" not in shown[-1]
    assert "content: still here" in news and "coding agent" not in news


def test_a_denied_request_is_not_sent_and_its_file_can_be_excluded_afterwards(world):
    world.commit({"plan.txt": "buy\nsell\n"})
    with ModelServer([call("read", path="plan.txt"), say("Done.")]) as server:
        job_id = world.submit(server, "--pause", "--read-only")
        waiting(world, job_id, 1)
        world.remit("approve", approval(world))
        assert b"buy\\nsell" in waiting(world, job_id, 2)
        assert "stops" in world.remit("deny", approval(world)).stdout
        assert world.stopped(job_id)["state"] == "cancelled" and len(server.requests) == 1
        world.settings(exclude={"*": ["plan.txt"]})
        world.remit("follow", job_id, "go on", env=server.env())
        waiting(world, job_id, 2)
        world.remit("approve", approval(world))
        assert world.stopped(job_id)["state"] == "done"

    assert server.tool_results() == ["[withheld: excluded]"]


def test_a_request_approved_after_the_job_blocked_goes_as_it_was_shown(world):
    world.commit({"a.py": ""})
    world.settings(pause_wait=1)
    with ModelServer([call("read", path="a.py"), call("read", path="."), say("Done.")]) as server:
        job_id, shown = world.submit(server, "--pause", "--read-only"), []
        for number in (1, 2, 3):
            assert world.stopped(job_id)["reason"] == "approval"
            shown.append(waiting(world, job_id, number))
            world.remit("approve", approval(world), env=server.env())
        assert world.stopped(job_id)["state"] == "done"

    assert server.raw_requests == shown
    assert [b"has resumed" in each for each in shown] == [False, False, True]


def test_a_follow_up_replaces_the_waiting_request_and_a_cancel_ends_it(world):
    world.commit({"a.py": ""})
    with ModelServer() as server:
        world.remit("trust", "--yes", env=server.env())
        done = world.remit("submit", "task", "--pause", "--wait", "--json", env=server.env())
        job_id = json.loads(done.stdout)["id"]
        assert done.returncode == 3 and "remit approve" in json.loads(done.stdout)["detail"]
        world.remit("follow", job_id, "one more thing", env=server.env())
        until(lambda: "one more thing" in world.remit("requests", job_id, "1").stdout)
        assert len(json.loads(world.remit("approvals", "--json").stdout)) == 1
        world.remit("cancel", job_id)

    assert world.status(job_id)["state"] == "cancelled" and server.requests == []


def test_a_terminal_is_asked_about_each_request(world):
    world.commit({"a.py": "greeting = 'hello \x1b[2J there'\n"})
    keyboard, terminal = os.openpty()
    screen = bytearray()

    def has_asked(times):
        if select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 1 << 16))
        return screen.count(b"Send it?") == times

    with ModelServer([call("read", path="a.py"), say("Done.")]) as server:
        world.remit("trust", "--yes", env=server.env())
        options = {"env": server.env(), "stdin": terminal, "stderr": terminal}
        with world.start("submit", "task", "--pause", "--wait", "--read-only", **options) as process:
            try:
                for times, word in enumerate([b"y\n", b"b\n", b"y\n"], 1):
                    until(lambda times=times: has_asked(times))
                    os.write(keyboard, word)
                assert process.wait(60) == 0
            finally:
                process.kill()
    os.close(keyboard)
    os.close(terminal)

    assert b"hello \\x1b[2J there" in screen and server.raw_requests[1] in screen


def test_a_denied_request_stops_every_candidate_and_the_digest_showed_it(world):
    world.commit({"a.py": ""})
    with ModelServer() as server:
        job = world.submit(server, "--pause", "--candidates", "2")
        [approval] = until(lambda: json.loads(world.remit("approvals", "--json").stdout))
        assert f"remit approve {approval['id']}" in world.remit("status", "--digest").stdout
        world.remit("deny", approval["id"])

        assert (world.stopped(job)["state"], server.requests) == ("cancelled", [])
