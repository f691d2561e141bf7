"""Throw-away servers, with the real PostgreSQL and Redis."""

import os
import socket
import threading
from pathlib import Path

import pytest

from remit.core.errors import Failed
from remit.workspace.host import HostView
from remit.workspace.services import programs
from tests.sandbox.probes import ON_LINUX, ONE_OF_EACH_TIER, linux_only, on, probe, python, run, steps
from tests.sandbox.test_loopback import has_client
from tests.services.support import PSQL, actions, configure, script
from tests.support.model_script import call, say
from tests.support.model_server import ModelServer
from tests.support.world import until

ROOT_AND_USER = ["namespaces-root", "namespaces-user", "landlock-root", "landlock-user"]
MORE = ["bubblewrap-abi4-user", "landlock-abi4-user"]
CHANGE = call("write", path="new.txt", content="new\n")
# It refuses a second table of that name, so two runs on one server would fail.
TESTS = f"#!/bin/sh\nexec {PSQL} -v ON_ERROR_STOP=1 -c 'create table seen (who text)'\n"


def sql(statement, *options):
    return run(PSQL, "-qAt", *options, "-c", statement)


def segments():
    """Those that no process holds. Other tests' servers hold theirs."""
    rows = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines()[1:])
    return {row[1] for row in rows if row[6] == "0"}


@linux_only
@pytest.mark.usefixtures("installed_servers")
@on(*ROOT_AND_USER, *MORE)
def test_two_jobs_run_at_once_and_each_sees_only_its_own_rows(machine):
    machine.commit({"run-tests": TESTS})
    configure(machine, services={"postgres": {}}, verify=["./run-tests"])
    both_have_written, before = threading.Barrier(2), segments()

    def turns(who):
        yield sql(f"create table seen (who text); insert into seen values ('{who}')")
        yield lambda _: (both_have_written.wait(50), sql("select * from seen", "-hlocalhost", "-p5432"))[1]
        yield lambda _: (both_have_written.wait(50), CHANGE)[1]
        yield say("Done.")

    with ModelServer(turns("one")) as one, ModelServer(turns("two")) as two:
        jobs = [machine.submit(server, provider="local") for server in (one, two)]
        ended = [machine.stopped(job) for job in jobs]

    assert [(job["state"], job["verification"], job["sandbox"]) for job in ended] == [
        ("done", "passed", machine.tier)
    ] * 2, "\n".join(job["detail"] for job in ended)
    assert [server.tool_results(-1)[1].strip() for server in (one, two)] == ["one", "two"]
    machine.stop_workers()
    assert not machine.processes()
    until(lambda: segments() <= before)
    assert not [each for each in Path("/proc").glob("*/cwd") if str(machine.folder) in os.path.realpath(each)]


@pytest.mark.usefixtures("installed_servers")
@on(*(["namespaces-root", "landlock-root"] if ON_LINUX else ["seatbelt"]))
def test_servers_have_what_the_project_names_and_outlast_a_commands_timeout(machine):
    postgres = {"user": "my-app", "database": ["app_test", "App"]}
    configure(machine, services={"redis": {}, "postgres": postgres}, env={"PGAPPNAME": "tests"})
    by_url = 'exec "$1" -At "$DATABASE_URL" -c "select current_user, current_database()"'
    results = steps(
        machine,
        script(machine, 'redis-cli -u "$REDIS_URL" set a kept; sleep 60', timeout=1),
        script(machine, 'redis-cli -p "$REDIS_PORT" get a'),
        script(machine, by_url, PSQL),
        sql("select current_setting('application_name'), current_setting('fsync')", "-Upostgres", "-dApp"),
        run("printenv", "DATABASE_URL"),
    )

    assert "timeout" in results[0]
    assert [each.strip() for each in results[1:4]] == ["kept", "my-app|app_test", "tests|off"]
    assert results[4].startswith("postgresql://my-app:postgres@127.0.0.1:")
    started = [(each["initiator"], each["arguments"]["name"]) for each in actions(machine, "service")]
    assert sorted(started) == [("remit", "postgres"), ("remit", "postgres"), ("remit", "redis")]

    steps(machine, sql("select 1"))
    assert len(actions(machine, "service")) == len(started) + 2  # initdb ran once

    [template] = machine.remit_home.glob("cache/postgres/*.tgz")
    assert machine.remit("gc", "--dry-run").returncode == 0 and template.exists()
    assert machine.remit("gc").returncode == 0 and not template.exists()
    assert steps(machine, sql("select 1"))[0].strip() == "1"


@linux_only
@pytest.mark.usefixtures("installed_servers")
@on("namespaces-root", "landlock-root")
def test_postgres_gives_commands_no_privilege_and_no_segment_of_the_host(machine):
    configure(machine, services={"postgres": {}})
    seen = probe(
        machine,
        {
            "capabilities": "[row.split()[1] for row in open('/proc/self/status') if row[:6] == 'CapPrm']",
            "other user": "os.setuid(65533)",
            "large segment": "ctypes.CDLL(None).shmget(0, 1 << 20, 0o3600) >= 0",
        },
    )

    assert seen == {
        "capabilities": ["0" * 16],
        "other user": "refused",
        "large segment": machine.tier == "namespaces",
    }


@linux_only
@pytest.mark.usefixtures("installed_servers")
@on("namespaces-user", "landlock-user")
def test_the_users_own_server_on_the_same_port_is_not_reached(machine):
    with socket.create_server(("127.0.0.1", 0)) as own:
        port = own.getsockname()[1]
        configure(machine, services={"db": {"kind": "postgres", "port": port}})
        machine.remit("trust", "--yes", "--port", str(port))

        assert steps(machine, sql("select 42", f"-p{port}"))[0].strip() == "42"
        assert not has_client(own)


@on(*ONE_OF_EACH_TIER)
def test_any_command_can_be_a_service_and_the_model_is_asked_before_it_answers(machine):
    port = 18000 + os.getpid() % 1000
    serve = '#!/bin/sh\nuntil [ -e go ]; do sleep .05; done; cd "$1"; echo $WORD >a\n'
    serve += f"python3 -m http.server {port}"
    machine.commit({"serve": serve})
    configure(machine, services={"web": {"command": "WORD=served ./serve {data}", "port": port}})
    get = f"import urllib.request as u; print(u.urlopen('http://127.0.0.1:{port}/a').read().decode())"

    assert steps(machine, call("write", path="go", content="x"), python(get))[1].strip() == "served"
    assert machine.changed(machine.last) == {"go": "A"}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sh -c 'echo no such $0; exit 3' table", ["ended with status 3", "no such table"]),
        (
            "sh -c 'echo still $0; sleep 60' loading",
            ["did not answer on port 4567 within 1 s", "still loading"],
        ),
        ("absent-server", ["can't start", "absent-server"]),
    ],
)
def test_a_service_that_does_not_answer_is_named_with_its_log_and_nothing_passes(world, command, words):
    world.commit({"README": ""})
    configure(world, services={"web": {"command": command, "port": 4567, "timeout": 1}}, verify=["true"])
    job = world.job([run("echo", "ran"), run("echo", "ran"), CHANGE, say("Done.")], "--attempts", "1")

    assert all(each in job.results[0] and each in job.report for each in ["The service web", *words])
    assert job.results[1].strip() == "ran"
    assert job["verification"] not in ("passed", "no_new_failures")


def test_a_server_in_the_checkout_does_not_count_as_installed(world):

    world.write({"bin/redis-server": "#!/bin/sh\n"})
    host = HostView(
        {"PATH": str(world.repo / "bin"), "HOME": str(world.home)}, world.repo, world.repo / ".git", []
    )

    with pytest.raises(Failed, match=r"redis, which is not installed.*apt install redis-server"):
        programs.find("redis", host)


def test_a_postgres_that_cannot_start_fails_the_job_with_its_log(world):
    tools = {"postgres": "#!/bin/sh\n", "initdb": "#!/bin/sh\necho initdb: out of order; exit 1\n"}
    world.write(tools, world.folder / "bin")
    world.commit({"README": ""})
    configure(world, services={"postgres": {}})
    job = world.job([run("true")], env={"PATH": f"{world.folder}/bin:{world.env['PATH']}"})

    assert job.outcome == ("failed", "service") and "initdb: out of order" in job["detail"]


def test_services_are_inert_until_accepted(world):
    world.commit({"README": ""})
    world.remit("trust", "--yes")
    configure(
        world, services={"web": {"command": "true", "port": 4567}}, env={"A": "b"}, stand_ins={".env": ""}
    )
    look = script(world, "echo [$A]; ls -A")
    with ModelServer([look, say("Done.")]) as server:
        done = world.remit("submit", "x", "--wait", env=server.env("local"))

    assert all(f"`{key}` is not used" in done.stderr for key in ("services", "env", "stand_ins"))
    assert server.tool_results(-1)[0].split() == ["[]", ".git", ".scripts", "README"] and not actions(
        world, "service"
    )


@linux_only
@pytest.mark.usefixtures("installed_servers")
@on("landlock-user", "landlock-abi4-user")
def test_no_program_outside_the_sandbox_reaches_a_service_on_the_hosts_loopback(machine):
    configure(machine, services={"postgres": {}, "redis": {}})
    peers = "import socket\nfor port in 5432, 6379:\n"
    peers += "    print(socket.create_connection(('127.0.0.1', port)).getpeername()[1])"
    reached = {}

    def knock(_):
        """At the ports that this test's own job says its servers have."""
        for port in map(int, server.tool_results(-1)[0].split()):
            for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
                with socket.socket(family) as outsider:
                    outsider.settimeout(0.3)
                    reached[host, port] = outsider.connect_ex((host, port)) == 0
        return sql("select 42")

    with ModelServer([python(peers), knock, say("Done.")]) as server:
        machine.stopped(machine.submit(server, provider="local"))

    assert list(reached.values()) == [False] * 4
    assert server.tool_results(-1)[1].strip() == "42"
