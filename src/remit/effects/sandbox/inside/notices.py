"""A system call that waits for the warden's answer, and what can be learnt about its caller."""

import errno
import fcntl
import os
import re
import struct
from contextlib import suppress
from typing import NamedTuple

from remit.effects.sandbox.inside.kernel import system_call

# From linux/seccomp.h.
_RECEIVE, _SEND, _IS_VALID, _ADD_FD, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x80082102, 0x40182103, 0x40082104
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_CONTINUE, _AT_NUMBER, _AS_RESULT, _SAME_PROCESSOR = 1, 1, 2, 1

AT_CWD = -100
_PATH_MAX = 4096
_RESOLVE_IN_ROOT = 0x10
_OWN_DESCRIPTOR = re.compile(r"/(?:proc/self|proc/thread-self|dev)/fd/(\d+)(/.*)?", re.DOTALL)


class Call(NamedTuple):
    listener: int
    id: int
    thread: int
    number: int
    arguments: list[int]

    def integer(self, index: int) -> int:
        """As the kernel reads a C int."""
        return (self.arguments[index] + (1 << 31)) % (1 << 32) - (1 << 31)

    def memory(self, index: int, size: int) -> bytes:
        """A copy of what an argument points to."""
        if len(copy := self._read(index, size)) < size:
            raise OSError(errno.EFAULT, "bad address")
        return copy

    def text(self, index: int) -> str:
        text, ended, _ = self._read(index, _PATH_MAX).partition(b"\0")
        if not ended:
            raise OSError(errno.ENAMETOOLONG, "no end")
        return os.fsdecode(text)

    def _read(self, index: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            self.require_waiting()
            return os.pread(memory, size, self.arguments[index])
        except (OSError, OverflowError):
            raise OSError(errno.EFAULT, "bad address") from None
        finally:
            os.close(memory)

    def require_waiting(self) -> None:
        """Otherwise the caller's number may be another process's by now."""
        fcntl.ioctl(self.listener, _IS_VALID, struct.pack("Q", self.id))

    def facts(self, file: str) -> dict[str, str]:
        with open(f"/proc/{self.thread}/{file}", errors="replace") as lines:
            return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}

    def descriptor_facts(self) -> dict[str, str]:
        """Of the first argument."""
        try:
            return self.facts(f"fdinfo/{self.integer(0)}")
        except FileNotFoundError:
            raise OSError(errno.EBADF, "not open") from None

    def pin_descriptor(self, fd: int) -> int:
        try:
            return os.open(f"/proc/{self.thread}/" + ("cwd" if fd == AT_CWD else f"fd/{fd}"), os.O_PATH)
        except FileNotFoundError:
            raise OSError(errno.EBADF, "not open") from None

    def pin(self, path: str, folder: int = AT_CWD, *, follow: bool = True) -> int:
        """The file that the caller means, as a descriptor that no rename or link can redirect."""
        flags = os.O_PATH | (0 if follow else os.O_NOFOLLOW)
        if own := _OWN_DESCRIPTOR.fullmatch(path):
            path = f"/proc/{self.thread}/fd/{own[1]}{own[2] or ''}"
        if path.startswith("/"):
            return os.open(path, flags)
        start = self.pin_descriptor(folder)
        try:
            return os.open(path, flags, dir_fd=start)
        finally:
            os.close(start)

    def pin_in_own_root(self, path: str) -> int:
        """The same, for a caller in another mount namespace."""
        if _OWN_DESCRIPTOR.fullmatch(path):
            return self.pin(path)
        whole = os.path.join(os.readlink(f"/proc/{self.thread}/cwd"), path)
        how = struct.pack("3Q", os.O_PATH, 0, _RESOLVE_IN_ROOT)
        root = os.open(f"/proc/{self.thread}/root", os.O_PATH)
        try:
            return system_call("openat2", root, whole, how, len(how))
        finally:
            os.close(root)

    def answer_with(self, fd: int, flags: int) -> None:
        self._add(fd, _AS_RESULT, 0, flags)

    def replace_descriptor(self, fd: int, flags: int) -> None:
        """The one in the first argument."""
        self._add(fd, _AT_NUMBER, self.integer(0), flags)

    def _add(self, fd: int, how: int, number: int, flags: int) -> None:
        request = struct.pack("=QIIiI", self.id, how, fd, number, flags & os.O_CLOEXEC)
        fcntl.ioctl(self.listener, _ADD_FD, bytearray(request))

    def answer(self, code: int = 0, *, result: int = 0) -> None:
        self._send(code, 0, result)

    def let_through(self) -> None:
        """Only for a call that is safe whatever its caller's memory and descriptors hold by then."""
        self._send(0, _CONTINUE)

    def _send(self, code: int, flags: int, result: int = 0) -> None:
        with suppress(OSError):  # the caller is gone
            fcntl.ioctl(self.listener, _SEND, bytearray(struct.pack("=QqiI", self.id, result, -code, flags)))


def receive(listener: int) -> Call | None:
    notification = bytearray(_NOTIFICATION.size)
    try:
        fcntl.ioctl(listener, _RECEIVE, notification)
    except OSError:
        return None  # the caller was interrupted meanwhile
    id, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
    return Call(listener, id, thread, number, arguments)


def hasten(listener: int) -> None:
    """From Linux 6.6, caller and warden can take turns on one processor."""
    with suppress(OSError):
        fcntl.ioctl(listener, _SET_FLAGS, _SAME_PROCESSOR)


def name_of(fd: int) -> str:
    """A path that leads to the very file, even if that is a link."""
    return f"/proc/self/fd/{fd}"


def require_within(fd: int, folders: tuple[str, ...], code: int) -> None:
    if not f"{os.readlink(name_of(fd))}/".startswith(folders):
        raise OSError(code, "it belongs to the host")
