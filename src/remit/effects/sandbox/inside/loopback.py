"""TCP for a sandbox that shares the host's network: on loopback, and only to its own servers.

The warden makes each TCP socket and ties it to the loopback device, which a command can't undo. It keeps
a copy until the first use, and binds or connects that copy with an address that it has read once.

Where a port is the host's or another sandbox's, a free one stands in for it, in both bind and connect.
A service takes only segments that are signed with a key of the warden's, so no other program reaches it.
"""

import errno
import os
import select
import socket
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress

from remit.effects.sandbox.inside import datagrams, kernel
from remit.effects.sandbox.inside.notices import Call
from remit.effects.sandbox.inside.unix_sockets import address_of

_MAX_KEPT = 256  # a command may close a socket unused, and we don't hear of that
_LISTENING = b"0A"
_MAPPED = bytes(10) + b"\xff\xff"  # with an IPv4 address after it
_ANY_4, _ANY_6 = _MAPPED + bytes(4), bytes(16)
_LOOPBACK_4, _LOOPBACK_6 = _MAPPED + bytes([127, 0, 0, 1]), bytes(15) + b"\1"
_RECHECK_MS = 50
_TCP_MD5SIG_EXT, _FOR_PREFIX = 32, 1  # from linux/tcp.h


class _Address:
    def __init__(self, raw: bytes) -> None:
        self.family = struct.unpack_from("H", raw)[0]
        # Without the scope of an IPv6 address, which could tie the socket to another device.
        size = 24 if self.family == socket.AF_INET6 else 16
        if self.family not in (socket.AF_INET, socket.AF_INET6) or len(raw) < size:
            raise OSError(errno.EAFNOSUPPORT, "not an IP address")
        self.raw = raw[:size]
        self.port = int.from_bytes(raw[2:4])
        self.host = raw[8:24] if self.family == socket.AF_INET6 else _MAPPED + raw[4:8]

    def at(self, port: int) -> "_Address":
        return _Address(self.raw[:2] + port.to_bytes(2) + self.raw[4:])

    @property
    def is_local(self) -> bool:
        return self.host in (_ANY_4, _ANY_6, _LOOPBACK_6) or self.host.startswith(_MAPPED + b"\x7f")


class Loopback:
    def __init__(self, server: int, shared_ports: Collection[int], private_ports: Collection[int]) -> None:
        self._server, self._shared_ports = server, {*shared_ports} - {*private_ports}
        self._moved = dict.fromkeys(private_ports, 0)  # the port that stands in for each, once there is one
        self._states: dict[int, str] = {}  # of every socket made here, by inode: new, bound or busy
        self._kept: dict[int, socket.socket] = {}
        self._mute: set[int] = set()  # the inodes of its UDP sockets
        self._private_ports, self._key = private_ports, os.urandom(16)

    def create(self, call: Call) -> None:
        if call.integer(1) & 0xF == socket.SOCK_DGRAM:
            with datagrams.mute_socket(call.integer(0), call.integer(1)) as mute:
                self._mute.add(_inode_of(mute))
                call.answer_with(mute.fileno(), call.integer(1))
            return
        made = self._make(call.integer(0), call.integer(1))
        if call.thread == self._server:  # its memory is closed to us, and it only ever wants a port
            with made:
                made.bind(("127.0.0.1", 0))
                made.listen()
                call.answer_with(made.fileno(), call.integer(1))
            return
        self._keep(made)
        call.answer_with(made.fileno(), call.integer(1))

    def is_about_tcp(self, call: Call) -> bool:
        return _inode_in(call) in self._states

    def is_about_udp(self, call: Call) -> bool:
        return bool(self._mute) and _inode_in(call) in self._mute

    def bind(self, call: Call) -> None:
        if not (address := _Address(address_of(call))).is_local:
            raise OSError(errno.EADDRNOTAVAIL, "not on loopback")
        if self._states.get(_inode_in(call)) != "new":
            raise OSError(errno.EINVAL, "bound already")
        with self._take(call, address.family) as taken:
            try:
                self._bind(taken, address)
            except OSError:
                self._keep(taken.dup())  # for a try at the next port
                raise
            self._states[_inode_of(taken)] = "bound"
        call.answer()

    def _bind(self, taken: socket.socket, address: _Address) -> None:
        real = address.at(self._moved.get(address.port, address.port))
        try:
            kernel.call("bind", taken.fileno(), real.raw, len(real.raw))
        except OSError as error:
            if error.errno != errno.EADDRINUSE or not self._is_foreign(address.port, real.port):
                raise
            kernel.call("bind", taken.fileno(), address.at(0).raw, len(address.raw))
        if address.port in self._private_ports:
            self._sign(taken)
        if address.port and (port := taken.getsockname()[1]) != address.port:
            self._moved[address.port] = port

    def _sign(self, end: socket.socket) -> None:
        """For every peer, by RFC 2385. A kernel that was built without it leaves both ends unsigned."""
        peers = [_ANY_6, _ANY_4] if end.family == socket.AF_INET6 else [b""]
        for peer in peers:
            address = struct.pack("H6x16s", end.family, peer)
            option = struct.pack("128sBBHi80s", address, _FOR_PREFIX, 0, len(self._key), 0, self._key)
            try:
                end.setsockopt(socket.SOL_TCP, _TCP_MD5SIG_EXT, option)
            except OSError as error:
                if error.errno != errno.ENOPROTOOPT:
                    raise

    def _is_foreign(self, asked: int, real: int) -> bool:
        """Whether a port is in use by something that a sandbox with its own network wouldn't meet."""
        holders = [inode in self._states for _, inode in _listeners(real)]
        return asked not in self._shared_ports and not any(holders) and (bool(holders) or real != asked)

    def listen(self, call: Call) -> None:
        """Our copy must not keep a closed server's port open."""
        if call.thread != self._server and (inode := _inode_in(call)) in self._states:
            self._states[inode] = "busy"
            if kept := self._kept.pop(inode, None):
                kept.close()
        call.let_through()

    def connect(self, call: Call) -> None:
        address = _Address(address_of(call))
        address = address.at(self._moved.get(address.port, address.port))
        if self._states.get(_inode_in(call)) == "busy":
            raise OSError(errno.EISCONN, "connected already")
        with self._take(call, address.family) as taken:
            if not address.is_local:
                raise OSError(errno.ENETUNREACH, "not on loopback")
            if not self._may_reach(address):
                raise OSError(errno.ECONNREFUSED, "no server of the sandbox is there")
            if any(self._moved[port] == address.port for port in self._private_ports):
                self._sign(taken)
            waits = os.get_blocking(fd := taken.fileno())
            os.set_blocking(fd, False)
            try:
                with suppress(BlockingIOError):
                    kernel.call("connect", fd, address.raw, len(address.raw))
            finally:
                os.set_blocking(fd, waits)
            self._states[_inode_of(taken)] = "busy"
            if not waits and not _is_settled(taken, 0):
                call.answer(errno.EINPROGRESS)
            self._see_through(taken, address)
            code = taken.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) if waits else errno.EINPROGRESS
        call.answer(code)

    def _see_through(self, connecting: socket.socket, address: _Address) -> None:
        """While a backlog is full the kernel tries again, and by then the port may be the host's."""
        while not _is_settled(connecting, _RECHECK_MS):
            if not self._may_reach(address):
                connecting.shutdown(socket.SHUT_RDWR)

    def _may_reach(self, address: _Address) -> bool:
        if address.port in self._shared_ports:
            return True
        host = {_ANY_4: _LOOPBACK_4, _ANY_6: _LOOPBACK_6}.get(address.host, address.host)
        answering = {host, _ANY_6, _ANY_4} if host.startswith(_MAPPED) else {host, _ANY_6}
        found = [inode for bound_to, inode in _listeners(address.port) if bound_to in answering]
        return bool(found) and all(inode in self._states for inode in found)

    def _make(self, family: int, flags: int) -> socket.socket:
        made = socket.socket(family)
        made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        os.set_blocking(made.fileno(), not flags & os.O_NONBLOCK)
        self._states[_inode_of(made)] = "new"
        return made

    def _keep(self, made: socket.socket) -> None:
        self._kept[_inode_of(made)] = made
        for inode in list(self._kept)[:-_MAX_KEPT]:
            if oldest := self._kept.pop(inode, None):
                oldest.close()

    def _take(self, call: Call, family: int) -> socket.socket:
        """Our copy of the caller's socket. If that is gone, a new socket takes its place."""
        if kept := self._kept.pop(_inode_in(call), None):
            return kept
        flags = int(call.descriptor_facts()["flags"], 8)
        made = self._make(family, flags)
        call.replace_descriptor(made.fileno(), flags)
        return made


def _inode_of(opened: socket.socket) -> int:
    return os.fstat(opened.fileno()).st_ino


def _inode_in(call: Call) -> int:
    """Of the socket in the first argument, or 0."""
    with suppress(FileNotFoundError):
        kind, _, inode = os.readlink(f"/proc/{call.thread}/fd/{call.integer(0)}").partition(":[")
        if kind == "socket":
            return int(inode[:-1])
    return 0


def _is_settled(connecting: socket.socket, milliseconds: int) -> bool:
    """Also once the caller has filled the buffer of a connection that stands."""
    watch = select.poll()
    watch.register(connecting, select.POLLOUT)
    syn_sent = b"\2"
    return (
        bool(watch.poll(milliseconds))
        or connecting.getsockopt(socket.SOL_TCP, socket.TCP_INFO, 1) != syn_sent
    )


def _listeners(port: int) -> Iterator[tuple[bytes, int]]:
    """The address and inode of each one on this port, whoever owns it."""
    ending = b":%04X" % port
    for table, prefix in (("tcp", _MAPPED), ("tcp6", b"")):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}", "rb") as rows:
            next(rows)
            for fields in map(bytes.split, rows):
                if fields[3] != _LISTENING:
                    break  # listeners come first
                if fields[1].endswith(ending):
                    words = [int(fields[1][at : at + 8], 16) for at in range(0, len(fields[1]) - 5, 8)]
                    yield prefix + struct.pack(f"{len(words)}I", *words), int(fields[9])
