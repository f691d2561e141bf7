"""Real curl, pip and npm in whole jobs. Every host that is approved here is a loopback server of the test."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading

import pytest

from remit.gate.network import ONLINE
from remit.workspace.host import HostView
from tests.dependencies.conftest import machine
from tests.network.servers import Site, certificate, npm_index, python_index
from tests.support.model_server import ModelServer, call, say
from tests.support.programs import need
from tests.support.projects import CHANGE_NOTES, NOTES, python
from tests.support.world import until

__all__ = ["machine"]

REMOTE = "127.0.0.2"  # on loopback, but not an address that a command takes for the sandbox's own
# The name makes it destructive. It fetches each address that it is given.
MANAGE = {
    "manage.py": "import sys, urllib.request\nopen('log.txt', 'a').write('ran\\n')\n"
    "for url in sys.argv[2:] or open('urls').read().split():\n    print(urllib.request.urlopen(url).read())\n"
}


@pytest.fixture
def site():
    with Site({"/": b"hello"}) as server:
        yield server


def run(command, **options):
    return call("run", argv=command.split(), **options)


def outside(site, scheme="http"):
    """A spelling of the site's address that the rules don't take for the sandbox's own loopback."""
    return f"{scheme}://0x7f000001:{site.port}/"


def question(world, job):
    assert world.stopped(job)["reason"] == "approval", world.status(job)
    [approval] = json.loads(world.remit("approvals", "--json").stdout)
    return approval


def answer(world, server, job, *arguments, verb="approve"):
    done = world.remit(verb, question(world, job)["id"], *arguments, env=server.env())
    assert done.returncode == 0, done.stderr
    return done.stdout


def connections(world):
    return [row for row in world.history() if row["action"] == "connect"]


def test_an_approved_command_reaches_the_hosts_that_it_showed_and_no_other(machine):
    need("curl", "openssl")
    tls, public = certificate(machine.folder)
    machine.commit({"ca.crt": public})
    with Site({"/": b"private"}) as other, Site({"/": b"hello", "/on": f"http://{other.host}/"}, tls) as site:
        url = outside(site, "https")
        with ModelServer([run(f"curl -sSL --cacert ca.crt {url} {url}on"), say("Done.")]) as server:
            job = machine.submit(server, "--verify", "true")
            asked = question(machine, job)
            assert asked["hosts"] == [site.host] and site.connections == 0
            assert asked["summary"].endswith(f"(reaching {site.host} on this machine)")
            answer(machine, server, job)
            assert machine.stopped(job)["sandbox"] == machine.tier

    [result] = server.tool_results()
    assert result.startswith("hello") and f"[remit refused to connect to {other.host}" in result
    assert other.connections == 0
    allowed, refused = connections(machine)
    assert (allowed["arguments"]["port"], allowed["status"]) == (site.port, "ok")
    assert allowed["arguments"]["received"] > 0 and allowed["job"] == job
    assert (refused["arguments"]["port"], refused["decision"]) == (other.port, "deny")
    assert machine.remit("history", "verify").returncode == 0


def test_pip_asks_for_each_host_that_it_turns_out_to_need(machine):
    need("openssl", "pip")
    tls, public = certificate(machine.folder)
    subprocess.run([sys.executable, "-m", "venv", machine.repo / ".venv"], check=True, env=machine.env)
    with Site(tls=tls) as files, Site(address=REMOTE) as index:
        files.pages = index.pages = python_index(f"https://localhost:{files.port}")
        requirements = f"--index-url http://{index.host}/simple\ntiny\n"
        machine.commit({"requirements.txt": requirements, "ca.crt": public, ".gitignore": ".venv\n"})
        install = run("python3 -m pip install --cert ca.crt -r requirements.txt")
        script = [install, call("run", argv=["python3", "-c", "import tiny; print(tiny.WORD)"]), say("Done.")]
        with ModelServer(script) as server:
            job = machine.submit(server, "--verify", "true")
            assert question(machine, job)["hosts"] == []
            answer(machine, server, job)
            assert (question(machine, job)["hosts"], index.connections) == ([index.host], 0)
            answer(machine, server, job)
            assert f"was refused localhost:{files.port}" in question(machine, job)["why"]
            assert files.connections == 0
            answer(machine, server, job)
            assert machine.stopped(job)["sandbox"] == machine.tier

    installed, used = server.tool_results()
    assert "Successfully installed tiny" in installed and "This install is kept" in installed
    assert used == "from the index"
    assert not list(machine.repo.glob(".venv/lib/*/site-packages/tiny*"))


def test_npm_runs_unasked_with_a_remembered_host_until_that_is_revoked(machine):
    need("npm", "openssl")
    tls, public = certificate(machine.folder)
    with Site(tls=tls, address=REMOTE) as registry:
        origin = f"https://{registry.host}"
        registry.pages = npm_index(origin)
        machine.commit(
            {
                "package.json": json.dumps({"dependencies": {"tiny": "1"}}),
                ".npmrc": f"registry={origin}\ncafile=ca.crt\naudit=false\n",
                "ca.crt": public,
                ".gitignore": "node_modules\n",
            }
        )
        install, use = run("npm install --no-package-lock"), run("node -p require('tiny').word")
        with ModelServer([install, use, say("Done.")] * 2 + [install]) as server:
            job = machine.submit(server, "--verify", "true")
            answer(machine, server, job)
            assert question(machine, job)["hosts"] == [registry.host]
            answer(machine, server, job, "--remember")
            assert (machine.stopped(job)["sandbox"], server.tool_results()[-1]) == (machine.tier, "from npm")

            job = machine.submit(server, "--verify", "true")
            assert (machine.stopped(job)["reason"], server.tool_results()[-1]) == ("no_change", "from npm")

            machine.remit("trust", "--revoke")
            assert question(machine, machine.submit(server, "--verify", "true"))["hosts"] == []


def test_a_destructive_command_asks_for_every_run_and_starts_from_the_same_tree(world, site):
    world.commit(MANAGE | {"urls": f"http://a.localhost:{site.port}/"})
    world.remit("trust", "--yes", "--host", f"a.localhost:{site.port}", "--host", site.host)
    with ModelServer([run("python3 manage.py migrate"), say("Done.")]) as server:
        job = world.submit(server, "--verify", "true")
        assert question(world, job)["hosts"] == []
        assert f"It may reach {site.host}" in answer(world, server, job, "--host", site.host)
        again = question(world, job)
        assert (again["category"], site.connections) == ("destructive", 0) and "runs it again" in again["why"]
        answer(world, server, job)
        assert world.on_branch(world.stopped(job), "log.txt") == b"ran\n"

    assert server.tool_results() == ["b'hello'"]


def test_a_remembered_host_covers_no_other_and_the_model_hears_of_a_denial(world, site):
    need("curl")
    world.commit(NOTES)
    assert world.remit("trust", "--host", site.host).returncode == 3
    assert site.host in world.remit("trust", "--yes", "--host", site.host).stderr
    with Site() as other:
        script = [run(f"curl -s {outside(site)}"), run(f"curl -s {outside(other)}"), say("Done.")]
        with ModelServer(script) as server:
            job = world.submit(server)
            assert other.host in question(world, job)["hosts"]
            answer(world, server, job, verb="deny")
            world.stopped(job)

    reached, denied = server.tool_results()
    assert (reached, other.connections) == ("hello", 0) and "denied" in denied and other.host in denied


def test_no_other_command_gets_out_during_or_after_one_that_may(machine, site):
    """The proxy's port is no secret, so the others are told it. They try it without the credential."""
    need("curl")
    prober = f"""
import os, socket, sys, time
def attempt(port, request):
    try:
        with socket.create_connection(("127.0.0.1", port), 2) as client:
            client.sendall(request)
            return client.recv(12).decode()
    except OSError:
        return "closed"
while not (os.path.exists("port") and open("port").read()):
    time.sleep(0.02)
through = attempt(int(open("port").read()), b"CONNECT {site.host} HTTP/1.0\\r\\n\\r\\n")
print(through, attempt({site.port}, b"GET / HTTP/1.0\\r\\n\\r\\n"), "http_proxy" in os.environ, flush=True)
open("probed", "w")
"""
    # By its name, this is a network command.
    wget = (
        '#!/bin/sh\necho "${http_proxy##*:}" > port\necho "$http_proxy" > "${TMPDIR:-/tmp}/proxy"\n'
        'until [ -e probed ]; do sleep 0.02; done\ncurl -s "$1"\n'
    )
    late = f'#!/bin/sh\ncurl -s --noproxy "" -x "$(cat "${{TMPDIR:-/tmp}}/proxy")" http://{site.host}/\n'
    machine.commit({"probe.py": prober, "wget": wget, "late": late})
    machine.remit("trust", "--yes", "--host", site.host)
    script = [
        run("python3 probe.py", background=True),
        run(f"./wget {outside(site)}"),
        call("read", path="output:2"),
        run("./late"),
        say("Done."),
    ]
    job = machine.job(script, "--verify", f"curl -s {outside(site)}")

    _, approved, background, afterwards = job.results
    assert approved == "hello" and "HTTP/1.1 407 closed False" in background
    assert (afterwards, site.connections) == ("[exit 7]", 1)


def test_a_command_with_remembered_hosts_is_not_repeated_after_a_crash(world, site):
    need("curl")
    world.commit(NOTES)
    release = threading.Event()
    site.pages["/"] = lambda: release.wait(60) and b"late"
    world.remit("trust", "--yes", "--host", site.host)
    with ModelServer([run(f"curl {outside(site)}"), CHANGE_NOTES, say("Done.")]) as server:
        worker = world.worker()
        world.submit(server, "--verify", "true")
        until(lambda: site.requests)
        os.kill(worker.pid, signal.SIGKILL)
        until(lambda: not world.processes())
        release.set()
        world.remit("serve", "--worker", "--once", env=server.env())

    assert "outcome is unknown" in server.tool_results()[0] and site.connections == 1


@pytest.mark.parametrize(
    ("flags", "options", "why"),
    [
        (["--privacy", "local_only"], {}, "local_only"),
        (["--read-only"], {}, "read-only"),
        ([], {"background": True}, "background"),
    ],
)
def test_a_remembered_host_opens_nothing_where_there_is_no_proxy(world, site, flags, options, why):
    world.commit(NOTES)
    world.remit("trust", "--yes", "--host", site.host)
    job = world.job([run(f"curl {outside(site)}", **options), say("Done.")], *flags, provider="local")

    assert job.results[0].startswith("Refused") and why in job.results[0] and site.connections == 0


def test_an_approved_command_of_a_local_only_job_gets_no_proxy(world, site):
    world.commit(MANAGE)
    with ModelServer([run(f"python3 manage.py migrate http://{site.host}/"), say("Done.")]) as server:
        job = world.submit(server, "--privacy", "local_only", "--verify", "true", provider="local")
        asked = question(world, job)
        assert asked["hosts"] is None
        assert world.remit("approve", asked["id"], "--host", site.host).returncode == 2
        world.remit("approve", asked["id"], env=server.env("local"))
        world.stopped(job)

    assert "URLError" in server.tool_results()[0] and (site.connections, connections(world)) == (0, [])


def test_a_terminal_is_asked_and_its_remembered_host_serves_a_job_that_waited(world, site):
    need("curl")
    world.commit({"docker": f"#!/bin/sh\ncurl -s {outside(site)}\n"})  # its host is in no argument
    fetch, hidden = run(f"curl -s {outside(site)}"), run("./docker pull a")
    keyboard, terminal = pty.openpty()
    with ModelServer([hidden, fetch, fetch, say("Done."), say("Done.")]) as server:
        waiting = world.submit(server)
        assert question(world, waiting)["hosts"] == []
        os.write(keyboard, b"y\ny\n")
        world.remit("submit", "x", "--wait", env=server.env(), stdin=terminal, stderr=terminal)
        assert server.tool_results() == ["hello", "hello"]
        answer(world, server, waiting)
        world.stopped(waiting)
    os.close(keyboard)
    os.close(terminal)

    assert "hello" in server.tool_results()[0]


def test_a_wrong_host_leaves_the_question_open(world):
    world.commit(NOTES)
    job = world.job([run("npm ci")])["id"]
    for arguments in (["--host", "*.example.com"], ["--remember"]):
        assert world.remit("approve", question(world, job)["id"], *arguments).returncode == 2

    assert question(world, job)["hosts"] == []


def test_the_systems_certificates_are_visible(machine):
    machine.commit(NOTES)
    count = "import ssl; print(ssl.create_default_context().cert_store_stats()['x509_ca'])"
    outside_count = subprocess.check_output([sys.executable, "-c", count], env=machine.env, text=True).strip()

    assert machine.job([python(count), say("Done.")]).results == [outside_count] != ["0"]


def test_every_offline_setting_is_lifted(tmp_path):
    offline = HostView({"HOME": str(tmp_path)}, tmp_path, tmp_path / ".git", []).env
    names = [name for name in offline if any(word in name.upper() for word in ("OFFLINE", "PROXY", "SYNC"))]

    assert names and [name for name in names if ONLINE.get(name, offline[name]) == offline[name]] == []


def test_a_job_without_the_network_imports_none_of_it():
    code = "import sys, remit.jobs.run, remit.cli.approvals, remit.cli.trust; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"remit.effects.proxy", "remit.gate.network", "remit.policy.hosts"}.isdisjoint(loaded)
