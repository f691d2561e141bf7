"""Real Redis and MongoDB servers and moto, one of each for a test session, and a relay that loses replies."""

import os
import select
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.programs import need
from tests.support.world import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(program, *arguments):
    """Gives its port, which stands for `{port}` in the arguments. It runs in a folder of its own."""
    found = need(program)
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="remit-store-") as folder:
        env = {"PATH": os.defpath, "HOME": folder, "AWS_EC2_METADATA_DISABLED": "true"}
        with (log := Path(folder, "log")).open("w") as output:
            command = [found, *(str(each).format(port=port) for each in arguments)]
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)

        def listens():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            until(listens, 180)
            yield port
        finally:
            process.kill()
            process.wait()


def redis_server(*options):
    return started("redis-server", "--bind", "127.0.0.1", "--save", "", *(options or ("--port", "{port}")))


@pytest.fixture(scope="session")
def redis_port():
    with redis_server() as port:
        yield port


@pytest.fixture(scope="session")
def mongo_port():
    options = ("--dbpath=.", "--nounixsocket", "--wiredTigerCacheSizeGB=0.25")
    with started("mongod", "--bind_ip=127.0.0.1", "--port={port}", *options) as port:
        yield port


@pytest.fixture(scope="session")
def moto_port():
    with started("moto_server", "-H", "127.0.0.1", "-p", "{port}") as port:
        yield port


class _Relaying(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client, is_marked = self.server, self.request, False
        with suppress(OSError), socket.create_connection(("127.0.0.1", relay.target)) as server:
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(1 << 16)) or (ready is server and is_marked):
                    return
                if ready is client and relay.marker in data:
                    is_marked = True
                    relay.marked += 1
                (server if ready is client else client).sendall(data)


@contextmanager
def losing_replies(target, marker):
    """A request that holds `marker` reaches the port `target`, and its reply never comes back."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relaying) as relay:
        relay.daemon_threads, relay.port = True, relay.server_address[1]
        relay.target, relay.marker, relay.marked = target, marker, 0
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        try:
            yield relay
        finally:
            relay.shutdown()
