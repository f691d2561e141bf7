"""A job's new tests run on the base too."""

import os
from pathlib import Path

import pytest

from tests.support.model_server import call
from tests.support.programs import need
from tests.support.projects import CALC, FIX_HALF, UNITTEST
from tests.verification.support import DONE, PYTEST, section, shapes


def adding(**bodies):
    methods = "".join(f"    def {name}(self):\n        assert {body}\n\n" for name, body in bodies.items())
    return call("edit", path="test_calc.py", old="    def test_half", new=f"{methods}    def test_half")


@pytest.mark.parametrize(
    ("command", "prefix"), [(PYTEST, "test_calc.py::CalcTest::"), (UNITTEST, "test_calc.CalcTest.")]
)
def test_those_that_fail_there_are_told_from_those_that_pass_on_both(world, command, prefix):
    world.commit(CALC)
    job = world.job(
        [FIX_HALF, adding(test_six="calc.half(6) == 3", test_zero="calc.half(0) == 0"), DONE], *command
    )

    assert section(job, "New and changed tests").strip().splitlines() == [
        f"- Fail on the base and pass on the branch: {prefix}test_six",
        f"- Pass on both: {prefix}test_zero",
    ]
    assert shapes(world) == ["base", "branch", "base with the new tests, some"]
    assert "don't show what the change does" not in job.report


def test_a_changed_test_counts_and_tests_that_prove_nothing_are_pointed_out(world):
    world.commit(CALC)
    changed = call("edit", path="test_calc.py", old="double(2), 4", new="double(3), 6")
    job = world.job([FIX_HALF, changed, DONE], *PYTEST)

    assert (
        section(job, "New and changed tests").strip() == "- Pass on both: test_calc.py::CalcTest::test_double"
    )
    assert "don't show what the change does" in section(job, "Look closely")


def test_one_that_cannot_be_loaded_there_says_why(world):
    world.commit(CALC)
    code = call("edit", path="calc.py", old="def half", new="def third(n):\n    return n / 3\n\n\ndef half")
    test = call(
        "write", path="test_third.py", content="from calc import third\ndef test_it(): assert third(3) == 1\n"
    )
    job = world.job([FIX_HALF, code, test, DONE], *PYTEST)

    proof = section(job, "New and changed tests")
    assert "Can't run on the base (ImportError: cannot import name 'third'" in proof and "::test_it" in proof


def test_a_job_that_changes_no_test_runs_nothing_more(world):
    world.commit(CALC)
    job = world.job([FIX_HALF, DONE], *PYTEST)

    assert (shapes(world), section(job, "New and changed tests")) == (["base", "branch"], "")


def test_rust_s_tests_beside_the_code(world):
    need("cargo")
    zero = "    #[test]\n    fn zero() {\n        assert_eq!(super::half(0), 0);\n    }\n"
    code = "pub fn half(n: u8) -> u8 { n * 2 }\n\n#[cfg(test)]\nmod tests {\n" + zero + "}\n"
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    world.commit({"src/lib.rs": code, "Cargo.toml": manifest})
    four = "    #[test]\n    fn four() {\n        assert_eq!(super::half(4), 2);\n    }\n"
    fixed = code.replace("n * 2", "n / 2").replace("    #[test]\n", f"{four}    #[test]\n")
    env = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
    job = world.job(
        [call("write", path="src/lib.rs", content=fixed), DONE], "--verify", "cargo test", env=env
    )

    assert "Fail on the base and pass on the branch: calc (src/lib.rs)::tests::four\n" in job.report
