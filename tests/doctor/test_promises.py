"""The doctor says "held" only of a guard that is there."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.doctor.support import WITHOUT, Findings, patched

WALLS = {"home", "network", "unix socket", "writes", "secret files"}


def files_in(world):
    ignored = ("remit.db", "workers", "snapshots")
    return {path for path in world.folder.rglob("*") if not path.name.startswith(ignored)}


@pytest.mark.parametrize("user", [(), ("--nobody",)], ids=["self", "nobody"])
@pytest.mark.parametrize(("tier", "launch"), [("namespaces", ()), ("landlock", ("--no-namespaces",))])
def test_the_doctor_finds_every_promise_held_and_leaves_nothing(make_world, user, tier, launch):
    world = make_world(*user, *launch)
    (world.remit_home / "doctor-of-a-killed-run").mkdir()
    before = files_in(world) - {world.remit_home / "doctor-of-a-killed-run"}
    found = Findings(world)

    assert found.status == 0, found.text
    assert list(found.promises.values()) == ["held"] * 11
    assert found.rows["sandbox"]["detail"].startswith(tier)
    assert files_in(world) == before
    assert not world.processes()
    assert world.history() == []


OF_THE_TIER = [
    ("the sandbox", WALLS),
    ("the limit on what is visible", {"home"}),
    ("the timeout", {"timeout", "detached process"}),
    ("the search for processes", {"detached process"}),
]
IN_ANY_TIER = [
    ("the list of variables", {"environment"}),
    ("the tree's filter", {"secret files"}),
    ("the gate's rule on paths", {"secret files"}),
    ("the redaction of output", {"redaction"}),
    ("the redaction of the record", {"redaction"}),
    ("the scan", {"handoff"}),
    ("the ban on hooks", {"hooks"}),
]


@pytest.mark.parametrize(
    ("machine", "guard", "broken"),
    [
        *(("namespaces", *each) for each in OF_THE_TIER + IN_ANY_TIER),
        *(("landlock", *each) for each in OF_THE_TIER),
    ],
    indirect=["machine"],
)
def test_the_doctor_sees_a_guard_taken_away(machine, guard, broken):
    found = Findings(machine, patched(machine, *WITHOUT[guard]))

    assert (found.status, found.named("not held")) == (1, broken), found.text
    assert all(found.rows[name]["mend"] for name in broken)
    assert not list((machine.folder / "tmp").iterdir())


@pytest.mark.parametrize(
    ("module", "lines", "untried"),
    [
        ("effects/decoys.py", "run_unconfined = lambda *_: ''", WALLS | {"environment"}),
        ("effects/decoys.py", "Listeners.was_reached_by_unix = lambda self: False", {"unix socket"}),
        ("jobs/doctor/secrecy.py", "_HOOK = 'no-such-hook'", {"hooks"}),
        ("jobs/handoff.py", "create_branch = lambda *_: ('', '')", {"handoff", "hooks"}),
    ],
)
def test_a_probe_that_could_not_have_failed_is_not_held(world, module, lines, untried):
    found = Findings(world, patched(world, module, lines))

    assert (found.status, found.named("not tried")) == (1, untried), found.text


def test_without_a_sandbox_no_promise_is_held(make_world):
    found = Findings(make_world("--no-namespaces", "--no-landlock"))

    assert (found.status, found.named("failed")) == (1, {"sandbox"})
    assert set(found.promises.values()) == {"not tried"}


def test_the_doctor_needs_no_program_but_git_and_reads_no_key_of_the_user(machine):
    programs = machine.folder / "bin"
    machine.write({"git": Path(shutil.which("git"))}, programs)
    # Whoever opened one of these would wait for ever.
    for name in (".ssh/id_ed25519", ".aws/credentials", "my project/.env"):
        (machine.home / name).parent.mkdir(exist_ok=True)
        os.mkfifo(machine.home / name)
    (temporary := machine.folder / ("long name " * 12)).mkdir()

    assert Findings(machine, {"PATH": str(programs), "TMPDIR": str(temporary)}).status == 0


def test_doctors_at_once_leave_each_other_alone(world):
    doctors = [world.start("doctor", "--json") for _ in range(3)]

    assert [json.loads(each.communicate()[0])["ok"] for each in doctors] == [True] * 3
