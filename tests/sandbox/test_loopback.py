"""A command's servers work, and the host's stay apart. Every listener is one that the test opened."""

import json
import select
import socket

import pytest

from remit.effects.sandbox.inside.datagrams import mute_socket
from tests.sandbox.probes import ON_HOST, linux_only, on, probe

SERVERS = """
import asyncio, errno, json, socket, sys
from socket import AF_INET, AF_INET6, SOL_SOCKET

def served(family, bound, asked, **options):
    with socket.create_server((bound, 0), family=family, dualstack_ipv6=bound == "::") as server:
        with socket.create_connection((asked, server.getsockname()[1]), **options) as client:
            client.send(b"served")
            return server.accept()[0].recv(6).decode()

def free_port():
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        return trial.getsockname()[1]

def on_a_port_found_free():
    port = free_port()
    for _ in range(2):
        socket.create_server(("127.0.0.1", port)).close()
    return errno.errorcode[socket.socket().connect_ex(("127.0.0.1", port))]

def after_a_failed_bind():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.socket() as second:
        try:
            second.bind(first.getsockname())
        except OSError as error:
            second.bind(("127.0.0.1", 0))
            return errno.errorcode[error.errno]

def options_and_second_connect():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        client.setsockopt(SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        client.connect(server.getsockname())
        client.connect_ex(server.getsockname())
        again = errno.errorcode[client.connect_ex(server.getsockname())]
        return [client.getsockopt(SOL_SOCKET, socket.SO_KEEPALIVE), again]

async def beyond_the_backlog():
    listener = socket.create_server(("127.0.0.1", 0), backlog=1)
    listener.setblocking(False)
    clients = asyncio.gather(*(asyncio.open_connection(*listener.getsockname()) for _ in range(3)))
    await asyncio.sleep(0.2)
    accepted = [await asyncio.get_running_loop().sock_accept(listener) for _ in range(3)]
    return len(await clients)

print(json.dumps([
    served(AF_INET, "localhost", "localhost"),
    served(AF_INET, "0.0.0.0", "127.0.0.1", timeout=20),
    served(AF_INET, "127.0.0.1", "127.0.0.1", source_address=("127.0.0.1", 0)),
    served(AF_INET6, "::", "127.0.0.1"),
    served(AF_INET6, "::", "::1"),
    on_a_port_found_free(),
    after_a_failed_bind(),
    options_and_second_connect(),
    asyncio.run(beyond_the_backlog()),
]))
"""
SWAP = """
import ctypes, os, socket, sys, threading, time
libc = ctypes.CDLL(None)
own = socket.create_server(("127.0.0.1", 0), backlog=1000)
own_port, host_port = own.getsockname()[1], int(sys.argv[1])
address = ctypes.create_string_buffer(b"\\2\\0\\0\\0\\x7f\\0\\0\\1", 16)
def swap():
    while True:
        for port in (own_port, host_port):
            address[2:4] = port.to_bytes(2, "big")
            time.sleep(0)
threading.Thread(target=swap, daemon=True).start()
reached = set()
for _ in range(200):
    with socket.socket() as client:
        if libc.connect(client.fileno(), address, 16) == 0:
            reached.add(client.getpeername()[1])
print(reached == {own_port})
"""


def has_client(listener):
    return bool(select.select([listener], [], [], 0)[0])


def inside(machine, script, *arguments):
    machine.commit({"script.py": script})
    argv = ["python3", "-S", "script.py", *map(str, arguments)]
    expression = f"subprocess.run({argv}, stdout=-1, stderr=-2, text=True, timeout=60).stdout.strip()"
    return probe(machine, {"output": expression})["output"]


@linux_only
def test_its_own_servers_work_without_consent(machine):
    output = inside(machine, SERVERS)
    assert output == json.dumps([*["served"] * 5, "ECONNREFUSED", "EADDRINUSE", [1, "EISCONN"], 3])


@linux_only
@on("landlock-user", "landlock-abi4-user")
def test_an_address_that_changes_during_the_call_never_reaches_the_host(machine):
    with socket.create_server(("127.0.0.1", 0)) as host:
        assert inside(machine, SWAP, host.getsockname()[1]) == "True"
        assert not has_client(host)


@linux_only
@on("landlock-root", "landlock-abi4-user")
def test_a_server_stays_on_loopback_and_takes_no_port_of_the_host(machine):
    device = "socket.SOL_SOCKET, socket.SO_BINDTODEVICE"
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as host:
        address = host.getsockname()
        seen = probe(
            machine,
            {
                "device": f"socket.create_server(('', 0)).getsockopt({device}, 16).decode()",
                "untie": f"socket.socket().setsockopt({device}, b'')",
                "share": f"socket.create_server({address}, reuse_port=True).getsockname() == {address}",
                "fast open": f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, {address})",
                "any address": f"socket.create_connection(('0.0.0.0', {address[1]}))",
                "mapped": f"socket.create_connection(('::ffff:127.0.0.1', {address[1]}))",
            },
        )
        assert not has_client(host)
    assert (seen.pop("device"), seen.pop("share")) == ("lo\0", False)
    assert set(seen.values()) == {"refused"}


@linux_only
@on("namespaces-user", "landlock-root", "landlock-abi4-user")
def test_a_fixed_port_works_though_the_host_has_it(machine):
    script = """
import errno, socket, sys
address = ("127.0.0.1", int(sys.argv[1]))
for _ in range(2):
    with socket.create_server(address) as server, socket.create_connection(address) as client:
        client.send(b"own")
        print(server.accept()[0].recv(3).decode(), end=" ")
        try:
            socket.create_server(address)
        except OSError as error:
            print(errno.errorcode[error.errno], end=" ")
print(errno.errorcode[socket.socket().connect_ex(address)])
"""
    with socket.create_server(("127.0.0.1", 0)) as host:
        assert inside(machine, script, host.getsockname()[1]) == "own EADDRINUSE " * 2 + "ECONNREFUSED"
        assert not has_client(host)


@on(ON_HOST)
def test_a_port_is_shared_only_by_consent(machine):
    with socket.create_server(("127.0.0.1", 0)) as shared, socket.create_server(("127.0.0.1", 0)) as other:
        attempts = {
            name: f"connect(socket.SOCK_STREAM, {each.getsockname()}, socket.AF_INET)"
            for name, each in (("shared", shared), ("other", other))
        }
        port = str(shared.getsockname()[1])
        assert machine.remit("trust", "--port", port).returncode == 3
        assert port in machine.remit("trust", "--port", port, "--yes").stderr
        assert probe(machine, attempts) == {"shared": None, "other": "refused"}
        shared.accept()[0].close()
        local = probe(machine, attempts | {"job": "2"}, "--privacy", "local_only", provider="local")
        machine.remit("trust", "--revoke")
        revoked = probe(machine, attempts | {"job": "3"})
        assert local["shared"] == revoked["shared"] == "refused"
        assert not has_client(shared) and not has_client(other)


DATAGRAMS = """
import ctypes, errno, json, select, socket, sys
host = ("127.0.0.1", int(sys.argv[1]))

def outcome(act):
    try:
        return act()
    except OSError as error:
        return errno.errorcode[error.errno]

udp = socket.socket(type=socket.SOCK_DGRAM)
udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
udp.bind(("", 0))
ctypes.CDLL(None).connect(udp.fileno(), bytes(16), 16)  # AF_UNSPEC, which resets a socket
seen = [
    udp.getsockname()[1] > 0,
    outcome(lambda: udp.sendto(b"x", host)),
    outcome(lambda: udp.sendmsg([b"x"], [], socket.MSG_MORE, host)),
    outcome(lambda: udp.connect(host)),
    outcome(lambda: udp.bind(host)),
    outcome(lambda: udp.setsockopt(socket.SOL_SOCKET, 27, 0)),  # SO_DETACH_FILTER
    outcome(lambda: udp.setsockopt(0, socket.IP_ADD_MEMBERSHIP, bytes([239, 0, 0, 1, 127, 0, 0, 1]))),
]
print(json.dumps(seen))
"""


@linux_only
@on("landlock-root", "landlock-abi4-user")
def test_a_udp_socket_has_a_port_and_carries_nothing(machine):
    with socket.socket(type=socket.SOCK_DGRAM) as host:
        host.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        host.bind(("127.0.0.1", 0))
        output = inside(machine, DATAGRAMS, host.getsockname()[1])
        assert not has_client(host)
    assert output == json.dumps([True, "EPIPE", "EPIPE", "ENETUNREACH", "EACCES", "EPERM", "ENODEV"])


@linux_only
@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_a_udp_socket_hears_nothing_of_the_host(family, host):
    with mute_socket(family, 0) as mute, socket.socket(family, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"x", (host, mute.getsockname()[1]))
        assert not select.select([mute], [], [], 0.1)[0]
        with pytest.raises(BrokenPipeError):
            mute.sendto(b"x", (host, sender.getsockname()[1]))
