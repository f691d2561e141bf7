"""Lint gates and formatters, with the real ruff and mypy."""

import json

import pytest

from tests.support.model_server import call
from tests.support.programs import need
from tests.support.projects import CALC, FIX_HALF, UNITTEST
from tests.verification.support import DONE, runs, section, told

RUFF = ("--verify", "ruff check --select F .")
ONCE = ("--attempts", "1")
UNUSED = {"old.py": "import os\n"}
FORMATTED = {"pyproject.toml": "[tool.ruff.format]\nquote-style = 'double'\n"}
SLOPPY_FIX = call("edit", path="calc.py", old="n * 2", new="n/2")


def configure(world, **config):
    world.commit({".remit/config.json": json.dumps(config)})


@pytest.mark.parametrize(
    ("command", "old"), [("ruff check --select F .", "import os\n"), ("mypy old.py", "x: int = ''\n")]
)
def test_a_finding_that_only_moved_is_old(world, command, old):
    world.commit(CALC | {"old.py": old})
    moved = call("write", path="old.py", content=f"# One.\n# Two.\n{old}")
    job = world.job([FIX_HALF, moved, DONE], *UNITTEST, "--verify", command)

    assert job["verification"] == "no_new_failures"
    assert "before: 1 finding" in job.report and "found before too: old.py" in job.report


def test_a_new_finding_beside_old_ones_goes_back_to_the_model(world):
    world.commit(CALC | UNUSED)
    swap = call("write", path="old.py", content="import sys\n")
    job = world.job([FIX_HALF, swap, DONE, call("write", path="old.py", content=""), DONE], *UNITTEST, *RUFF)

    assert "New findings:\n- old.py: F401" in told(job, 3) and "`sys`" in told(job, 3)
    assert job["verification"] == "passed"


@pytest.mark.parametrize("files", [{}, UNUSED])
def test_lint_alone_is_no_pass(world, files):
    world.commit(CALC | files)
    job = world.job([FIX_HALF, DONE], *RUFF)

    assert (job.outcome, job["verification"]) == (("done", None), "none")
    assert "No test ran" in job.report


def test_a_script_of_the_user_s_named_check_is_a_test(world):
    world.commit(CALC | {"check": "#!/bin/sh\ngrep -q 'n / 2' calc.py\n"})

    assert world.job([FIX_HALF, DONE], "--verify", "./check")["verification"] == "passed"


def test_a_gate_that_breaks_down_on_both_sides_has_not_passed(world):
    world.commit(CALC | {"ruff.toml": "no-such-key = 1\n"})
    job = world.job([FIX_HALF, DONE], *UNITTEST, *RUFF, *ONCE)

    assert job["verification"] == "failed"


@pytest.mark.parametrize(
    "command",
    ["ruff check --fix --select F .", "sh -c 'ruff check -q --fix --select F . && python3 -m unittest'"],
)
def test_a_gate_that_rewrites_a_file_does_not_pass_it_unrewritten(world, command):
    world.commit(CALC)
    job = world.job(
        [FIX_HALF, call("write", path="new.py", content="import os\n"), DONE],
        *UNITTEST,
        "--verify",
        command,
        *ONCE,
    )

    assert job["verification"] == "failed"
    assert "rewrites new.py" in job["detail"]


def test_what_a_gate_rewrites_on_the_base_too_is_old_and_later_commands_do_not_see_it(either_layout):
    world = either_layout
    world.commit(CALC | UNUSED)
    fixer = ("--verify", "ruff check --fix --select F .")
    job = world.job([FIX_HALF, DONE], *fixer, "--verify", "grep -q os old.py", *UNITTEST, *ONCE)

    assert job["verification"] == "no_new_failures"


def test_a_gate_that_asks_git_finds_the_change_committed(either_layout):
    world = either_layout
    world.commit(CALC)
    gate = "sh -c 'git diff --exit-code HEAD && git ls-files | grep -q new.txt'"
    job = world.job(
        [FIX_HALF, call("write", path="new.txt", content="x"), DONE], *UNITTEST, "--verify", gate, *ONCE
    )

    assert job["verification"] == "passed", job.report


def test_the_formatted_files_are_what_is_verified_and_handed_off(either_layout):
    world = either_layout
    world.commit(CALC | FORMATTED | {"other.py": "x=1\n"})
    new = call("write", path="-new file.py", content="y = 'a'\n")
    job = world.job([SLOPPY_FIX, new, DONE], *UNITTEST, "--verify", "grep -q 'n / 2' calc.py", *ONCE)

    assert job["verification"] == "passed", job.report
    assert world.changed(job) == {"calc.py": "M", "-new file.py": "A"}
    assert world.on_branch(job, "-new file.py") == b'y = "a"\n'
    assert "Formatted: -new file.py, calc.py." in job.report
    assert [row["category"] for row in world.history() if row["action"] == "format"] == ["build-test"] * 2


def test_a_file_that_was_not_formatted_on_the_base_is_not_reformatted(world):
    messy = "".join(f"x{n}={n}\n" for n in range(20))
    world.commit(CALC | FORMATTED | {"messy.py": messy, "moved.py": messy.replace("x", "y")})
    edit = call("edit", path="messy.py", old="x7=7", new="x7=8")
    job = world.job([SLOPPY_FIX, edit, call("run", argv=["mv", "moved.py", "there.py"]), DONE], *UNITTEST)

    assert world.on_branch(job, "messy.py").decode() == messy.replace("x7=7", "x7=8")
    assert world.on_branch(job, "there.py").decode() == messy.replace("x", "y")
    assert b"n / 2" in world.on_branch(job, "calc.py")
    assert "Not formatted, since they weren't on the base: messy.py, there.py." in job.report


def test_a_formatter_changes_no_other_file(world):
    world.commit(CALC | {"other.py": "x=1\n"})
    configure(world, format=["sh -c 'ruff format . && touch made.txt'"])
    job = world.job([SLOPPY_FIX, DONE], *UNITTEST)

    assert world.changed(job) == {"calc.py": "M"}
    assert b"n / 2" in world.on_branch(job, "calc.py")


@pytest.mark.parametrize(
    ("formatter", "note"),
    [("no-such-formatter", "is not installed"), ("sh -c ': > $0; exit 2'", "exit status 2")],
)
def test_a_formatter_that_is_absent_or_breaks_off_fails_no_job(world, formatter, note):
    world.commit(CALC)
    configure(world, format=[formatter])
    job = world.job([SLOPPY_FIX, DONE], *UNITTEST)

    assert job["verification"] == "passed"
    assert b"n/2" in world.on_branch(job, "calc.py")
    assert note in section(job, "Notes")


def test_declared_gates_run_unasked_and_one_that_cannot_is_named(world):
    steps = "".join(f"      - run: {each}\n" for each in ("pytest", "ruff check .", "pyrefly check calc.py"))
    world.commit(CALC | {".github/workflows/ci.yml": f"on: push\njobs:\n  ci:\n    steps:\n{steps}"})
    job = world.job([FIX_HALF, DONE])

    assert any(command.startswith("ruff check") for _, command in runs(world))
    assert job["warnings"] == ["gates_not_run"]
    assert "pyrefly" in section(job, "Look closely")


@pytest.mark.parametrize(("old_test", "lint_runs"), [("", 0), ("test('old', () => { throw 1 })", 2)])
def test_a_gate_inside_the_test_script_runs_alone_only_if_that_failed(world, old_test, lint_runs):
    need("npm")
    package = {"scripts": {"test": "node --test && ruff check .", "lint": "ruff check ."}}
    tests = f"const test = require('node:test')\ntest('a', () => {{}})\n{old_test}"
    world.commit({"package.json": json.dumps(package), "a.test.js": tests})
    job = world.job([call("write", path="b.js", content="1\n"), DONE], *ONCE)

    assert job["verification"] == ("no_new_failures" if old_test else "passed")
    assert [command for _, command in runs(world)].count("ruff check --no-fix .") == lint_runs


def test_a_detected_tool_that_breaks_down_as_on_the_base_is_named_and_fails_no_job(world):
    world.commit(CALC | {"mypy.ini": "[mypy]\n", "a/run.py": "", "b/run.py": ""})
    job = world.job([FIX_HALF, DONE], *ONCE)

    assert (job["verification"], job["warnings"]) == ("no_new_failures", ["gates_not_run"])
    assert "checked nothing" in section(job, "Look closely")


def test_a_detected_tool_that_the_change_breaks_fails_it(world):
    world.commit(CALC | {"ruff.toml": "line-length = 90\n"})
    job = world.job([FIX_HALF, call("write", path="ruff.toml", content="no-such-key = 1\n"), DONE], *ONCE)

    assert job["verification"] == "failed"
