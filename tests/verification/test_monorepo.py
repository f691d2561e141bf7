"""Only the changed packages and their dependents are tested, on both sides."""

import json

from tests.support.model_server import call
from tests.support.programs import need
from tests.verification.support import DONE, runs, section


def package(name, uses=None):
    needs = {"dependencies": {uses: "*"}} if uses else {}
    source = f"require('../{uses or name}/index.js')"
    test = f"require('node:test')('{name} works', () => require('assert').ok({source}))\n"
    return {
        f"packages/{name}/package.json": json.dumps(
            {"name": name, "scripts": {"test": "node --test"}, **needs}
        ),
        f"packages/{name}/index.js": "module.exports = 1\n",
        f"packages/{name}/index.test.js": test,
    }


ROOT = {"package.json": json.dumps({"private": True, "workspaces": ["packages/*"]})}
FILES = ROOT | package("core") | package("app", uses="core") | package("docs")


def change_core(value):
    return call("write", path="packages/core/index.js", content=f"module.exports = {value}\n")


def test_what_was_skipped_is_named_and_never_runs(world):
    need("npm")
    world.commit(FILES)
    job = world.job([change_core(2), DONE])

    assert (job["verification"], job["warnings"]) == ("passed", [])
    assert "covered: app, core\n" in job.report and "reach them: docs\n" in job.report
    [(_, on_base), (_, on_branch)] = runs(world)
    assert on_base == on_branch and "after: 2 passed" in job.report


def test_a_dependent_s_failure_counts(world):
    need("npm")
    world.commit(FILES)
    job = world.job([change_core(0), DONE], "--attempts", "1")

    assert job["verification"] == "failed"
    assert "app works" in section(job, "Tests")


def test_the_user_s_own_command_is_not_narrowed(world):
    need("npm")
    world.commit(FILES)
    job = world.job([change_core(2), DONE], "--verify", "npm test --workspaces")

    assert "after: 3 passed" in job.report and "skipped" not in job.report
