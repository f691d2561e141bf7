"""A chat has what a job has, and none of it reaches the user's files."""

import pytest

from tests.chat.support import chatting, run, shell, write
from tests.sandbox.probes import python
from tests.services.support import PSQL, configure
from tests.services.test_forwarding import ask, own
from tests.support.model_script import say

__all__ = ["own"]
DONE = say("Done.")


@pytest.mark.usefixtures("installed_servers")
def test_it_has_services_variables_and_stand_ins_and_patches_none_in(either_layout):
    world = either_layout
    world.commit({".env.example": "MODE=dummy\n", ".gitignore": ".env\n"})
    own_files = {".env": "MODE=the-users-own-value\n", "config/local.yml": "the user's own\n"}
    world.write(own_files)
    stand_ins = {".env": {"copy": ".env.example"}, "config/local.yml": "stand-in\n", "absent.ini": "other\n"}
    configure(world, services={"postgres": {}}, env={"WORD": "set"}, stand_ins=stand_ins)
    look = shell(f"{PSQL} -Atc 'select 42'; echo $WORD; cat .env config/local.yml absent.ini")
    change = shell("echo x >>.env; rm config/local.yml; echo x >>absent.ini")
    ran = run(world, [look, change, write("new.txt"), DONE])

    assert ran.status == 0, ran.err
    assert ran.results[0].split() == ["42", "set", "MODE=dummy", "stand-in", "other"]
    assert {name: (world.repo / name).read_text() for name in own_files} == own_files
    assert (world.repo / "new.txt").exists() and not (world.repo / "absent.ini").exists()


def test_it_reaches_a_forwarded_port(either_layout, own):
    either_layout.commit({"README": ""})
    either_layout.remit("trust", "--forward", str(own.port), "--yes")
    assert run(either_layout, [python(f"print({ask(own.port, 'a')})"), DONE]).results[0].strip() == "A"


def test_one_that_waits_for_a_port_can_be_interrupted_and_left(world, own):
    world.commit({"README": ""})
    world.remit("trust", "--forward", str(own.port), "--yes")
    with chatting(world, [DONE]) as first:
        first.ask("take the port")
        with chatting(world, [DONE]) as second:
            second.send("wait for it")
            second.see(f"Waiting for port {own.port}")
            second.type("\x03")
            second.send("/exit")
            assert second.exit_status() == 0 and not second.server.requests


def test_one_that_is_left_unused_while_another_has_the_port_ends(world, own):
    world.commit({"README": ""})
    world.remit("trust", "--forward", str(own.port), "--yes")
    with chatting(world, [DONE]) as first:
        first.ask("take the port")
        with chatting(world, []) as second:
            second.send("/exit")
            assert second.exit_status() == 0
