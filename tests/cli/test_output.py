"""What people and scripts see."""

import json
import os
import pty
import re

from remit.cli.progress import Progress
from remit.core.event import Event
from tests.support.model_server import ModelServer, call, say
from tests.support.projects import CHANGE_NOTES, NOTES

ESCAPES = "\x1b]0;owned\x07\x1b[2J\u202e"


def test_the_demo_runs_a_whole_job_and_says_that_its_model_is_scripted(world):
    done = world.remit("demo", cwd=world.home)

    assert done.returncode == 0 and "The model is scripted" in done.stderr
    assert "before: 3 passed" in done.stdout and "after: 5 passed" in done.stdout
    [job] = json.loads(world.remit("status", "--json", cwd=world.home).stdout)
    assert "%G-W%V-%u" in world.git("show", f"{job['branch']}:dates.py", cwd=job["workspace"])


def test_the_demo_asks_before_it_uses_a_configured_model(world):
    with ModelServer([call("write", path="weeks.py", content=""), say("Done.")]) as server:
        assert (world.remit("demo", env=server.env()).returncode, server.requests) == (3, [])
        done = world.remit("demo", "--yes", env=server.env())

    assert (done.returncode, len(server.requests)) == (0, 2) and "scripted" not in done.stderr


def test_an_installs_connections_take_one_line_a_host(capsys):
    def refused(action, **arguments):
        facts = {"action": action, "arguments": arguments, "initiator": "remit", "status": "refused"}
        progress.show(Event(1, "", "job", "action", None, 0.0, facts))

    progress = Progress()
    for _ in range(2):
        for host in "abab":
            refused("connect", host=host, port=443)
        refused("setup", commands="npm ci", hosts=["a:443"])

    lines = [line.split(maxsplit=1)[1] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["connect a 443 (refused)", "connect b 443 (refused)", "setup npm ci (refused)"] * 2


def test_status_lists_this_workspaces_jobs_newest_first(world):
    world.commit(NOTES)
    first, second = (
        world.job([CHANGE_NOTES, say("Done.")], task=task) for task in ("first", "zweite Änderung")
    )
    other = world.home / "other"
    world.git("init", "-q", str(other))

    listed = json.loads(world.remit("status", "--json").stdout)
    assert listed == [json.loads(job.process.stdout) for job in (second, first)]
    assert re.search(rf"{second['id']} +done +none +\$0.00\d+ +zweite Änderung", world.remit("status").stdout)
    assert world.remit("status", first["branch"]).stdout == first.report
    assert world.remit("status", "--json", cwd=other).stdout == "[]\n"
    assert len(json.loads(world.remit("status", "--json", "--all", cwd=other).stdout)) == 2


def test_a_diff_through_a_pipe_is_a_patch_that_git_applies(world):
    world.commit({"old.txt": b"caf\xe9\r\ntwo\r\n"})
    job = world.job([call("edit", path="old.txt", old="two", new="2"), say("Done.")])
    with world.start("diff", job["id"], text=False, errors=None) as process:
        (world.home / "patch").write_bytes(process.stdout.read())
    world.git("apply", str(world.home / "patch"))

    assert (world.repo / "old.txt").read_bytes() == b"caf\xe9\r\n2\r\n"


def on_a_terminal(world, *arguments, env, typed=b""):
    ours, theirs = pty.openpty()
    process = world.start(*arguments, env=env | {"TERM": "xterm"}, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                screen += chunk
        except OSError:
            pass  # the other side has closed
    return process.wait(), screen.decode()


def test_a_terminal_is_asked_shows_live_progress_and_obeys_no_foreign_escape(world):
    world.commit(NOTES)
    script = [
        call("write", path=f"a{ESCAPES}", content=ESCAPES),
        call("run", argv=["sleep", "0.4"]),
        say(ESCAPES),
    ]
    with ModelServer(script) as server:
        assert on_a_terminal(world, "submit", "x", "--wait", env=server.env(), typed=b"n\n")[0] == 1
        assert server.requests == []
        status, screen = on_a_terminal(world, "submit", ESCAPES, "--wait", env=server.env(), typed=b"y\n")
    [job] = json.loads(world.remit("status", "--json").stdout)

    assert status == 0 and re.search(r"\$0.00\d+ of \$1.00, \d+ s: sleep 0.4", screen)
    for command in (["diff", job["id"]], ["status"], ["history"]):
        _, plain = on_a_terminal(world, *command, env={"NO_COLOR": "1"})
        assert "\x1b" not in plain and "\\x1b" in plain
    assert not any(part in screen for part in ("\x1b]", "\x07", "\x1b[2J", "\u202e"))


def test_progress_is_plain_lines_elsewhere(world):
    world.commit(NOTES)
    job = world.job([call("run", argv=["false"]), CHANGE_NOTES, say("Done.")])

    assert [line[10:] for line in job.process.stderr.splitlines()[1:]] == [
        "remit found no test command, so nothing will be tested. --verify gives one.",
        "false (exit 1)",
        "write notes.txt",
    ]


def test_version_and_completion(world):
    completing = {"_REMIT_COMPLETE": "bash_complete", "COMP_WORDS": "remit su", "COMP_CWORD": "1"}

    assert world.remit("--version").stdout.startswith("remit, version ")
    assert world.remit(env=completing).stdout == "plain,submit\n"
