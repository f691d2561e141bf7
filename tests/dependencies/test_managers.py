"""Real package managers in whole jobs, in both tiers. Only the test's own registry is ever approved."""

import os
import shlex
import subprocess

import pytest

from remit.workspace.dependencies.recipes import recipes
from tests.dependencies import projects
from tests.dependencies.driving import configure, drive, entries, remember, run, setups
from tests.support.programs import need
from tests.support.projects import CHANGE_NOTES, NOTES

FOUR = [projects.pip, projects.uv, projects.npm, projects.pnpm]


@pytest.mark.parametrize("make", FOUR)
def test_the_lock_file_gives_the_command_and_later_jobs_share_its_result(machine, site, make):
    project = make(machine, site)
    machine.write(
        dict.fromkeys((".npm/_cacache/mine", ".cache/uv/mine", ".local/share/pnpm/mine"), ""), machine.home
    )
    own = [machine.repo, *(machine.home / name for name in (".npm", ".cache", ".local"))]
    before = [machine.fingerprint(each) for each in own]

    first = drive(machine, site, [project.mend()], *project.verify)
    assert (first.verdict, first.job["sandbox"]) == ("passed", machine.tier)
    assert [(each["category"], each["hosts"]) for each in first.questions] == [("network", [site.host])]
    assert machine.changed(first.job) == {project.source: "M"}

    machine.commit(NOTES)
    before[0], reached = machine.fingerprint(), site.connections
    second = drive(machine, site, [project.mend()], *project.verify)
    assert (second.verdict, second.questions, site.connections) == ("passed", [], reached)
    assert [machine.fingerprint(each) for each in own] == before


@pytest.mark.parametrize("make", FOUR[1:])
def test_an_approved_install_survives_a_pause_and_reaches_verification_and_no_other_job(machine, site, make):
    project = make(machine, site)
    remember(machine, site)
    pause = run("dropdb nothing")
    script = [run(project.add), project.mend(with_extra=True), pause, run(project.verify[1])]
    ended = drive(machine, site, script, *project.verify)

    assert (ended.verdict, ended.categories) == ("passed", ["destructive"] * 2), ended.server.tool_results()
    added, *_, tested = ended.server.tool_results()
    assert "remit's test run gets it too" in added and "[exit" not in tested
    assert machine.changed(ended.job) == dict.fromkeys((project.source, project.manifest, project.lock), "M")
    assert drive(machine, site, [project.mend(with_extra=True)], *project.verify).verdict == "failed"


@pytest.mark.parametrize("make", FOUR)
def test_an_edited_manifest_asks_though_the_host_is_remembered(machine, site, make):
    project = make(machine, site)
    remember(machine, site)
    ended = drive(machine, site, [project.edit_manifest(), project.mend(with_extra=True)], *project.verify)

    assert (ended.verdict, ended.categories) == ("passed", ["destructive"])
    assert f"{project.manifest}: +extra" in ended.questions[0]["summary"]
    assert b"extra" in machine.on_branch(ended.job, project.lock)
    assert sorted(each["job"] for each in entries(machine)) == ["", ended.job["id"]]


def test_yarn(world, site):
    project = projects.yarn(world, site)
    ended = drive(world, site, [project.edit_manifest(), project.mend(with_extra=True)], *project.verify)
    assert (ended.verdict, ended.categories) == ("passed", ["network", "destructive"])


def go_project(world, site):
    files = {
        "go.mod": "module app\n\ngo 1.21\n\nrequire example.test/tiny v1.0.0\n",
        "a_test.go": 'package app\n\nimport (\n\t"testing"\n\n\t"example.test/tiny"\n)\n\n'
        'func TestWord(t *testing.T) {\n\tif tiny.Word != "tiny" {\n\t\tt.Fail()\n\t}\n}\n',
    }
    env = {"GOPROXY": site.url, "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    world.commit(projects.lock(world, files, "go mod tidy", "go.sum", **env) | NOTES)
    # Go sends nothing for a loopback address to a proxy, and doesn't know this spelling of the site's.
    configure(world, setup=f"env GOPROXY=http://0x7f000002:{site.port} go mod download")
    return "sh check.sh", {"check.sh": 'go list -deps -test ./... && test -z "$(gofmt -l .)"\n'}


def cargo_project(world, site):
    files = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
        '[dependencies]\ntiny = "1"\n',
        "src/lib.rs": '#[test]\nfn word() { assert_eq!(tiny::WORD, "tiny"); }\n',
        ".gitignore": "target\n",
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "own"\n'
        f'[source.own]\nregistry = "sparse+{site.url}/index/"\n',
    }
    need("cargo")
    world.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup")
    return "cargo test --lib", files


def maven_project(world, site):
    need("mvn")
    pom = """<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><packaging>pom</packaging>
    <parent><groupId>test</groupId><artifactId>parent</artifactId><version>1</version><relativePath/></parent>
    </project>"""
    mirror = f"<mirror><id>own</id><mirrorOf>*</mirrorOf><url>{site.url}/maven</url></mirror>"
    settings = {"own.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"}
    return "mvn -B validate", {"pom.xml": pom, ".mvn/maven.config": "--settings=own.xml\n", **settings}


def test_gradle_fetches_through_the_proxy_what_only_the_tests_need(machine, site):
    """Gradle is slow to start, so `setup` names the command that would be found, and it runs once."""
    need("gradle")
    world = machine
    script = f"""plugins {{ id 'java' }}
    repositories {{ maven {{ url = '{site.url}/maven'; allowInsecureProtocol = true }} }}
    dependencies {{ testRuntimeOnly 'test:tiny:1' }}
    """
    world.commit(
        {
            "build.gradle": script,
            "settings.gradle": "",
            "look.sh": 'find "$GRADLE_USER_HOME" -name tiny-1.jar',
        }
    )
    [found] = recipes((), ["build.gradle"], (), str)
    configure(world, setup=shlex.join([*found.commands[0], "--refresh-dependencies"]))
    remember(world, site)
    ended = drive(world, site, [run("sh look.sh")], "--verify", "true")
    assert ended.job["reason"] == "no_change", ended.job["detail"]
    assert ended.server.tool_results()[0].endswith("/tiny-1.jar")


@pytest.mark.parametrize("make", [go_project, cargo_project, maven_project])
def test_packages_that_a_tool_keeps_under_the_home_folder_are_cached_too(machine, site, make):
    check, files = make(machine, site)
    machine.commit(files | NOTES)
    ended = drive(machine, site, [run(check), CHANGE_NOTES], "--verify", check)

    assert (ended.job["state"], ended.categories) == ("done", ["network"]), ended.job["detail"]
    assert "[exit" not in ended.server.tool_results()[0]
    assert [row["decision"] for row in setups(machine) if row["category"] == "network"] == ["approved"]
    assert not any((machine.home / name).exists() for name in ("go", ".cargo", ".m2", ".gradle"))


@pytest.mark.parametrize("make", [cargo_project, maven_project])
def test_a_build_that_fetches_gets_the_proxy_with_remembered_hosts_and_else_says_how_to_ask(
    machine, site, make
):
    build, files = make(machine, site)
    machine.commit(files)
    if make is maven_project:  # Java's home folder is the real one, not the test's
        build += " -Dmaven.repo.local=target/packages"
    ended = drive(machine, site, [run(build)], "--verify", "true")
    assert "To ask the user for it" in ended.server.tool_results()[0] and not site.connections

    remember(machine, site)
    ended = drive(machine, site, [run(build)], "--verify", "true")
    assert "[exit" not in ended.server.tool_results()[0] and site.connections and not ended.questions


def test_pnpm_adds_to_a_node_modules_from_the_checkout(machine, site):
    project = projects.pnpm(machine, site)
    subprocess.run(["pnpm", "install"], cwd=machine.repo, env=machine.env, check=True, capture_output=True)
    remember(machine, site)
    before = machine.fingerprint()
    ended = drive(machine, site, [run(project.add), project.mend(with_extra=True)], *project.verify)

    assert (ended.verdict, ended.categories) == ("passed", ["destructive"]), ended.server.tool_results()
    assert machine.fingerprint() == before


def test_poetry(machine, site):
    project = projects.poetry(machine, site)
    ended = drive(machine, site, [project.edit_manifest(), project.mend(with_extra=True)], *project.verify)
    assert (ended.verdict, ended.categories) == ("passed", ["network", "destructive"])
    assert b"extra" in machine.on_branch(ended.job, project.lock)

    ended = drive(machine, site, [run(project.add), project.mend(with_extra=True)], *project.verify)
    assert (ended.verdict, ended.categories) == ("passed", ["destructive"]), ended.server.tool_results()
