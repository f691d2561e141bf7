"""When `setup` runs, when it asks, and whose its result is."""

import json
import os
import subprocess
import time

import pytest

from remit.workspace.dependencies.sweeping import MAX_DAYS
from tests.dependencies import projects
from tests.dependencies.driving import answer_all, configure, drive, entries, remember, run, setups
from tests.support.model_server import ModelServer, call, say
from tests.support.projects import CHANGE_NOTES, NOTES
from tests.support.scripts import by_turn

SPOIL = call("write", path="node_modules/tiny/index.js", content="exports.word = 'spoiled'")
BY_SCRIPT = {"setup.sh": "mkdir -p vendor && cp version vendor/\n", "version": "1", **NOTES}
HAS_VENDOR = ("--verify", "test -f vendor/version")


@pytest.fixture
def project(world, site):
    return projects.npm(world, site)


def install_in_checkout(world):
    env = world.env | {"HOME": str(world.folder / "elsewhere")}
    subprocess.run(["npm", "ci"], cwd=world.repo, env=env, check=True, capture_output=True)


def test_a_job_that_spoils_an_installed_package_spoils_neither_its_tests_nor_the_next_job(machine, site):
    project = projects.npm(machine, site)
    remember(machine, site)
    assert drive(machine, site, [SPOIL, project.mend()], *project.verify).verdict == "passed"
    second = drive(machine, site, [run("cat node_modules/tiny/index.js")], *project.verify)
    assert second.server.tool_results() == ["exports.word = 'tiny'"] and len(setups(machine)) == 1


def test_a_change_to_a_package_is_not_kept_with_an_install(world, site, project):
    remember(world, site)
    look = run("cat node_modules/tiny/index.js")
    ended = drive(world, site, [SPOIL, run(project.add), project.mend(), look], *project.verify)
    assert (ended.verdict, ended.server.tool_results()[-1]) == ("passed", "exports.word = 'tiny'")


def test_jobs_that_race_install_once(world, site, project):
    remember(world, site)
    with ModelServer(by_turn(project.mend(), say("Done."))) as server:
        jobs = [world.submit(server, "--queue-only", *project.verify) for _ in range(3)]
        world.worker("--once", "--jobs", "3", env=server.env())
        assert [world.stopped(job)["verification"] for job in jobs] == ["passed"] * 3
    assert len(setups(world)) == 1


def test_a_checkout_that_has_its_dependencies_installs_only_for_a_change_to_them(machine, site):
    project = projects.npm(machine, site)
    install_in_checkout(machine)
    configure(machine, setup="npm ci")
    rename = call("edit", path="package.json", old='"private": true', new='"private": true, "author": "me"')
    ended = drive(machine, site, [rename, project.mend()], *project.verify)
    assert (ended.verdict, ended.questions, setups(machine)) == ("passed", [], [])

    before = machine.fingerprint()
    ended = drive(machine, site, [run(project.add), project.mend(with_extra=True)], *project.verify)
    assert (ended.verdict, ended.categories, setups(machine)) == ("passed", ["destructive"], [])
    assert machine.fingerprint() == before


def test_the_models_own_install_from_an_edited_manifest_asks_though_the_host_is_remembered(
    world, site, project
):
    remember(world, site)
    script = [project.edit_manifest(), run("npm install"), project.mend(with_extra=True)]
    ended = drive(world, site, script, *project.verify)
    assert (ended.verdict, ended.categories) == ("passed", ["destructive"])
    assert "+extra" in ended.questions[0]["summary"]


def test_nothing_is_installed_from_a_manifest_that_the_user_denied(world, site, project):
    remember(world, site)
    ended = drive(
        world, site, [project.edit_manifest(), project.mend(with_extra=True)], *project.verify, verb="deny"
    )
    assert (ended.verdict, ended.categories) == ("failed", ["destructive"])
    assert not any("extra" in path for path, _ in site.requests)


def test_the_model_has_the_approved_packages_when_the_tests_send_it_back(world, site, project):
    remember(world, site)
    script = [
        project.edit_manifest(),
        call("write", path=project.source, content="throw 1"),
        say("Done."),
        run("node -p require('extra').word"),
        project.mend(),
        say("Done."),
    ]
    with ModelServer(script) as server:
        ended = answer_all(world, site, server, world.submit(server, *project.verify))
    assert (ended.verdict, len(ended.questions), server.tool_results()[2]) == ("passed", 1, "extra")


def test_a_package_that_no_manifest_names_serves_the_model_but_earns_no_pass(world, site):
    project = projects.uv(world, site)
    remember(world, site)
    script = [
        run(f"uv pip install -i {site.url}/simple extra"),
        project.mend(with_extra=True),
        run("dropdb a"),
        run(project.verify[1]),
    ]
    ended = drive(world, site, script, *project.verify)
    assert "OK" in ended.server.tool_results()[-1] and ended.verdict == "failed"


def test_a_follow_up_shares_nothing_of_the_models_and_asks_nothing_again(world, site, project):
    remember(world, site)
    first = [run(project.add), project.mend(with_extra=True), say("Done.")]
    with ModelServer([*first, call("write", path="more.txt", content="more"), say("Done.")]) as server:
        job = world.submit(server, *project.verify)
        assert answer_all(world, site, server, job).verdict == "passed"
        assert world.remit("follow", job, "more", env=server.env()).returncode == 0
        ended = answer_all(world, site, server, job)
    assert (ended.verdict, ended.questions, len(setups(world))) == ("passed", [], 1)
    assert "more.txt" in world.changed(ended.job)


def test_an_install_from_a_jobs_branch_serves_no_other_base(world, site):
    world.commit(BY_SCRIPT)
    configure(world, setup="sh setup.sh")
    world.git("checkout", "-q", "-b", "remit/other")
    world.commit({"version": "by a model"})
    world.git("checkout", "-q", "main")
    look = [run("cat vendor/version")]
    assert drive(world, site, look, "--base", "remit/other", *HAS_VENDOR).server.tool_results() == [
        "by a model"
    ]
    assert drive(world, site, look, *HAS_VENDOR).server.tool_results() == ["1"]


def test_a_package_that_is_installed_as_a_copy_is_installed_again_from_the_jobs_code(world, site):
    project = projects.uv(world, site)
    configure(world, setup="uv sync --frozen --no-editable")
    remember(world, site)
    assert drive(world, site, [project.mend()], *project.verify).verdict == "passed"
    assert (
        drive(world, site, [call("write", path="a", content="a")], *project.verify).verdict
        == "no_new_failures"
    )


def test_pip_gets_an_environment_to_install_into(world, site):
    project = projects.pip(world, site)
    configure(world, setup="pip install -r requirements.txt")
    assert drive(world, site, [project.mend()], *project.verify).verdict == "passed"


def test_the_first_question_shows_a_host_that_no_file_names(world, site):
    project = projects.pip(world, site)
    world.git("rm", "-q", "requirements.txt")
    configure(world, env={"PIP_INDEX_URL": f"{site.url}/simple"})
    with ModelServer([project.mend(), say("Done.")]) as server:
        job = world.submit(server, *project.verify)
        assert world.stopped(job)["reason"] == "approval" and not site.requests
        ended = answer_all(world, site, server, job)
    assert (ended.verdict, [each["hosts"] for each in ended.questions]) == ("passed", [[site.host]])


def test_with_no_sandbox_no_install_runs_before_its_question(world, site):
    project = projects.pip(world, site)
    world.git("rm", "-q", "requirements.txt")
    configure(world, env={"PIP_INDEX_URL": f"{site.url}/simple"})
    with ModelServer([]) as server:
        job = world.submit(server, "--no-sandbox", *project.verify)
        assert (world.stopped(job)["reason"], setups(world), site.requests) == ("approval", [], [])


def test_tests_that_run_as_things_are_ask_nothing_and_are_tried_once(world, site):
    test = "import unittest\nclass Test(unittest.TestCase):\n    def test(self): pass\n"
    world.commit({"requirements.txt": "only-for-the-docs\n", "test_a.py": test, **NOTES})
    edit = call("write", path="requirements.txt", content="only-for-the-docs\nand-another\n")

    def trials():
        return sum(row["arguments"].get("on") == "trial" for row in world.history() if row["arguments"])

    verify = ("--verify", "python3 -m unittest -v")
    assert drive(world, site, [CHANGE_NOTES], *verify).questions == [] and (tried := trials())
    assert (drive(world, site, [CHANGE_NOTES], *verify).verdict, trials()) == ("passed", tried)
    ended = drive(world, site, [edit], *verify)
    assert (ended.verdict, ended.questions) == ("passed", [])


def test_a_local_only_job_installs_nothing_but_uses_the_cache(world, site, project):
    remember(world, site)
    reached, private = site.connections, ("--privacy", "local_only", *project.verify)
    ended = drive(world, site, [project.mend()], *private, provider="local")
    assert (ended.job["verification"], ended.questions, site.connections) == ("failed", [], reached)

    assert drive(world, site, [project.mend()], *project.verify).verdict == "passed"
    assert drive(world, site, [project.mend()], *private, provider="local").verdict == "passed"


def test_a_failed_install_blocks_with_its_output_is_not_cached_and_can_be_tried_again(world, site, project):
    remember(world, site)
    tarball = site.pages.pop(path := "/tiny/-/tiny-1.0.0.tgz")
    with ModelServer([project.mend(), say("Done.")]) as server:
        status = world.stopped(job := world.submit(server, *project.verify))
        assert (status["reason"], entries(world), server.requests) == ("setup", [], [])
        assert "`npm ci` failed" in status["detail"] and "404" in status["detail"]
        site.pages[path] = tarball
        assert world.remit("unblock", job, env=server.env()).returncode == 0
        assert world.stopped(job)["verification"] == "passed"


def test_a_script_needs_no_question_and_runs_again_when_it_changes(world, site):
    world.commit(BY_SCRIPT)
    configure(world, setup="sh setup.sh")
    for change, runs in (({"a": ""}, 1), ({"b": ""}, 1), ({"setup.sh": BY_SCRIPT["setup.sh"] + "true\n"}, 2)):
        world.commit(change)
        ended = drive(world, site, [CHANGE_NOTES], *HAS_VENDOR)
        assert (ended.job["state"], ended.questions, len(setups(world))) == ("done", [], runs)


def test_an_entry_that_a_power_cut_left_short_is_made_again(world, site):
    world.commit(BY_SCRIPT)
    configure(world, setup="sh setup.sh")
    drive(world, site, [CHANGE_NOTES], *HAS_VENDOR)
    [ready] = world.remit_home.glob("cache/dependencies/*/ready.json")
    for runs in (1, 2):
        ready.write_text(json.dumps(json.loads(ready.read_text()) | {"boot": "another"}))
        ended = drive(world, site, [run("cat vendor/version")], *HAS_VENDOR)
        assert (ended.server.tool_results(), len(setups(world))) == (["1"], runs)
        (ready.parent / "installed/vendor/version").write_text("")


def test_gc_keeps_the_latest_install_until_it_is_old(world, site):
    configure(world, setup="sh setup.sh")
    for ending in ("", "true\n"):
        world.commit(BY_SCRIPT | {"setup.sh": BY_SCRIPT["setup.sh"] + ending})
        drive(world, site, [CHANGE_NOTES], *HAS_VENDOR)
    world.stop_workers()
    latest = max(entries(world), key=lambda each: each["made"])
    assert world.remit("gc").returncode == 0 and entries(world) == [latest]

    [ready] = world.remit_home.glob("cache/dependencies/*/ready.json")
    os.utime(ready, (long_ago := time.time() - (MAX_DAYS + 1) * 86400, long_ago))
    assert world.remit("gc").returncode == 0 and not ready.parent.exists()
