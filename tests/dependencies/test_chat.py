"""Installs in a chat. Only the test's own registry is ever approved."""

import json

import pytest

from tests.chat import support as chat
from tests.dependencies import projects
from tests.dependencies.driving import configure, remember, run
from tests.support.model_server import ModelServer, say


def talk(world, site, calls):
    """One turn to its end. Returns the first word of each question, and what the model saw."""
    asked = []
    with ModelServer([*calls, say("Done.")]) as server:
        assert world.remit("trust", "--yes", env=server.env()).returncode == 0
        done = world.remit("run", "do it", env=server.env())
        while waiting := json.loads(world.remit("approvals", "--json").stdout):
            [question] = waiting
            asked.append(question["summary"].split()[0])
            assert len(asked) < 5 and set(question["hosts"] or ()) <= {site.host}, question
            done = world.remit("approve", question["id"], env=server.env())
            if not question["summary"].startswith("patch"):
                # A question before the first request comes before the turn has begun.
                again = () if server.requests else ("do it",)
                done = world.remit("run", "--resume", question["job"], *again, env=server.env())
        assert done.returncode == 0, done.stderr
    return asked, server.tool_results()


@pytest.mark.parametrize("make", [projects.uv, projects.npm])
def test_an_approved_install_patches_in_its_manifest_and_lock_file_and_nothing_else(machine, site, make):
    project = make(machine, site)
    remember(machine, site)
    asked, results = talk(
        machine, site, [run(project.add), project.mend(with_extra=True), run(project.verify[1])]
    )

    assert asked == [project.add.split()[0], "patch"] and "[exit" not in results[-1], results
    changed = machine.git_bytes("status", "--porcelain", "--ignored").decode().splitlines()
    assert sorted(changed) == sorted(
        f" M {each}" for each in (project.source, project.manifest, project.lock)
    )
    assert "extra" in (machine.repo / project.lock).read_text()


def test_setup_asks_before_the_first_turn_and_leaves_the_checkout_alone(world, site):
    project = projects.npm(world, site)
    configure(world, setup="npm ci")
    asked, results = talk(world, site, [project.mend(), run(project.verify[1])])

    assert asked == ["setup"] and "[exit" not in results[-1], results
    assert world.git("status", "--porcelain", "--ignored") == f"M {project.source}"


def test_a_setup_that_fails_is_named_and_the_chat_goes_on(world):
    configure(world, setup="no-such-program")
    ran = chat.run(world, [say("It is not installed.")])

    assert not ran.status and "It is not installed." in ran.out
    assert "`no-such-program` did not install dependencies, since it failed" in ran.err


def test_a_chat_can_be_left_while_its_setup_is_still_to_run(world):
    world.commit({"install": "#!/bin/sh\nsleep 600\n"})
    configure(world, setup="./install")
    with chat.chatting(world, []) as terminal:
        terminal.send("start")
        terminal.until(lambda: any(row["action"] == "setup" for row in world.history()))
        terminal.type("\x03")
        terminal.send("/exit")
        assert terminal.exit_status() == 0
