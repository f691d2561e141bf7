"""UDP for a sandbox that shares the host's network: sockets that exist, and carry nothing.

Java lists network devices through one, and Gradle won't start without a port on which to wait for its kin.
A datagram names its address as it is sent, so no check could hold. The kernel itself stops each one.
"""

import ctypes
import errno
import os
import socket
import struct
from contextlib import suppress

from remit.effects.sandbox.inside.notices import Call

_ATTACH_FILTER, _LOCK_FILTER = 26, 44  # from asm-generic/socket.h
_DROP_ALL = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0), 8)
_TRIES = 8


def mute_socket(family: int, flags: int) -> socket.socket:
    """A command can undo none of this: not the shutdown, the locked filter, the device or the port."""
    made = socket.socket(family, socket.SOCK_DGRAM)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    made.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(_DROP_ALL)))
    made.setsockopt(socket.SOL_SOCKET, _LOCK_FILTER, 1)
    try:
        made.shutdown(socket.SHUT_WR)
    except OSError as error:
        if error.errno != errno.ENOTCONN:  # Linux says so, and shuts it down all the same
            raise
    os.set_blocking(made.fileno(), not flags & os.O_NONBLOCK)
    # By its number, since a disconnect gives up a port that the kernel chose, and then any could be bound.
    for _ in range(_TRIES):
        with socket.socket(family, socket.SOCK_DGRAM) as trial:
            trial.bind(("", 0))
            port = trial.getsockname()[1]
        with suppress(OSError):
            made.bind(("", port))
            return made
    raise OSError(errno.ENOBUFS, "no free port")


def bind(call: Call) -> None:
    """It has a port already, which serves a caller that asks for any."""
    call.answer(errno.EACCES if any(call.memory(1, 4)[2:]) else 0)
