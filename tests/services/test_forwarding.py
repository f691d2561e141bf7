"""A port that the user lends. Every listener is one that the test opened."""

import socketserver
import threading

import pytest

from tests.sandbox.probes import ONE_OF_EACH_TIER, on, probe, python
from tests.services.support import actions, configure
from tests.support.model_script import say
from tests.support.model_server import ModelServer
from tests.support.projects import CHANGE_NOTES, NOTES
from tests.support.world import until


class Shout(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.heard.append(line := self.rfile.readline())
        self.wfile.write(line.upper())


@pytest.fixture
def own():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Shout) as server:
        server.heard, server.port = [], server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def ask(port, word):
    connected = f"__import__('socket').create_connection(('127.0.0.1', {port}))"
    return f"[(c.send(b'{word}\\n'), c.recv(99).decode())[1] for c in [{connected}]][0]"


@on(*ONE_OF_EACH_TIER)
def test_a_port_is_forwarded_only_by_consent_and_never_for_local_only_or_read_only_work(machine, own):
    assert probe(machine, {"reply": ask(own.port, "early")}) == {"reply": "refused"}
    assert machine.remit("trust", "--forward", str(own.port)).returncode == 3
    machine.remit("trust", "--forward", str(own.port), "--yes")
    local = probe(machine, {"reply": ask(own.port, "local")}, "--privacy", "local_only", provider="local")
    reading = probe(machine, {"reply": ask(own.port, "reading")}, "--read-only")
    configure(machine, services={"db": {"command": "false", "port": own.port}})

    assert probe(machine, {"reply": ask(own.port, "hello")}) == {"reply": "HELLO\n"}
    assert local == reading == {"reply": "refused"} and own.heard == [b"hello\n"]
    [lent] = actions(machine, "forward")
    assert (lent["category"], lent["arguments"], lent["status"]) == ("network", {"port": own.port}, "ok")
    assert not actions(machine, "service")


def test_a_second_job_waits_for_the_port(world, own):
    world.commit(NOTES)
    world.remit("trust", "--forward", str(own.port), "--yes")
    may_end = threading.Event()
    first = [
        python(ask(own.port, "a")),
        lambda _: (may_end.wait(60), python(ask(own.port, "b")))[1],
        CHANGE_NOTES,
        say("Done."),
    ]
    second = [python(ask(own.port, "c")), CHANGE_NOTES, say("Done.")]
    with ModelServer(first) as one, ModelServer(second) as two:
        jobs = [world.submit(one, provider="local")]
        until(lambda: own.heard)
        waiting = world.start("submit", "x", "--wait", env=two.env("local"))
        with waiting:
            assert any(f"Waiting for port {own.port}" in line for line in waiting.stderr)
            assert not two.requests
            may_end.set()
            waiting.communicate()
        assert world.stopped(jobs[0])["state"] == "done" and waiting.returncode == 0

    assert own.heard == [b"a\n", b"b\n", b"c\n"]
