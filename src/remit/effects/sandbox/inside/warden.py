"""Decide the system calls that Landlock can't confine. It runs in the supervisor, outside the sandbox.

A call goes on only if it was judged by its registers, or if the kernel confines it anyway, since a
caller can change its memory and its descriptors after the check. Any other call is made here.
"""

import _thread
import errno
import os
from collections.abc import Callable
from functools import partial

from remit.effects.sandbox.inside import (
    calls,
    datagrams,
    kernel,
    landlock,
    metadata,
    notices,
    processes,
    unix_sockets,
)
from remit.effects.sandbox.inside.loopback import Loopback
from remit.effects.sandbox.inside.notices import Call
from remit.effects.sandbox.inside.segments import Segments
from remit.effects.sandbox.plan import NOBODY, Plan

Handler = Callable[[Call], None]

_PID_ARGUMENT = {"setpriority": 1, "ioprio_set": 1, "fcntl": 2}  # in the others it comes first


class Warden:
    def __init__(self, listener: int, server: int, plan: Plan) -> None:
        self.listener, self._server = listener, server
        self._own_folders = tuple(os.path.realpath(each) + "/" for each in (plan["root"], plan["scratch"]))
        self._loopback = Loopback(server, plan["ports"], plan.get("private_ports", []))
        self._has_two_users = plan.get("has_postgres", False) and os.geteuid() == 0
        segments = Segments(for_group=self._has_two_users)
        self._landlock_abi = landlock.abi()
        self._names = {calls.number(name): name for name in calls.NUMBERS if calls.exists(name)}
        self._handlers: dict[str, Handler] = {
            **{
                name: partial(metadata.change, each, self._own_folders)
                for name, each in metadata.CALLS.items()
            },
            "socket": self._loopback.create,
            "bind": self._bind,
            "listen": self._loopback.listen,
            "connect": self._connect if plan["tier"] == "landlock" else unix_sockets.connect_in_namespaces,
            "setsockopt": self._set_ipv6_only,
            "ioctl": _open_terminal,
            "shmget": segments.create,
            "shmat": segments.attach,
            "shmctl": segments.control,
        }
        notices.hasten(listener)

    def answer_next(self) -> None:
        if not (call := notices.receive(self.listener)):
            return
        handler = self._handlers.get(name := self._names[call.number], self._act_on_process)
        if self._has_two_users:
            handler = partial(_as_caller, handler)
        if name != "connect":
            _answer(handler, call)
            return
        try:  # it waits while the listener's backlog is full
            _thread.start_new_thread(_answer, (handler, call))
        except RuntimeError:
            call.answer(errno.EAGAIN)

    def _act_on_process(self, call: Call) -> None:
        require_own_process(call.integer(_PID_ARGUMENT.get(self._names[call.number], 0)), self._server)
        call.let_through()

    def _bind(self, call: Call) -> None:
        if self._loopback.is_about_tcp(call):
            self._loopback.bind(call)
        elif self._loopback.is_about_udp(call):
            datagrams.bind(call)
        else:
            call.let_through()  # if it becomes TCP after all, Landlock or the tie to loopback holds

    def _set_ipv6_only(self, call: Call) -> None:
        if self._loopback.is_about_udp(call):
            call.answer()  # the kernel refuses it once a socket is bound
        else:
            call.let_through()

    def _connect(self, call: Call) -> None:
        if self._loopback.is_about_tcp(call):
            self._loopback.connect(call)
        elif self._loopback.is_about_udp(call):
            call.answer(errno.ENETUNREACH)
        elif self._landlock_abi >= landlock.ABI_UNIX_SOCKETS:
            call.let_through()  # if it becomes TCP after all, Landlock refuses it
        else:
            unix_sockets.connect_on_host(call, self._own_folders)


def _answer(handler: Handler, call: Call) -> None:
    try:
        handler(call)
    except (OSError, OverflowError, ValueError) as error:
        call.answer(getattr(error, "errno", None) or errno.EINVAL)


def _as_caller(handler: Handler, call: Call) -> None:
    """Only its own user may look into a process. The change holds for this thread alone."""
    if os.stat(f"/proc/{call.thread}").st_uid != NOBODY:
        return handler(call)
    kernel.call("setfsuid", NOBODY)
    try:
        return handler(call)
    finally:
        kernel.call("setfsuid", 0)


def require_own_process(pid: int, server: int) -> None:
    """A negative number is a process group. Each command has its own session, so no group is mixed."""
    if pid == 0 or (pid > 0 and processes.descends_from(pid, server)):
        return
    if pid < -1 and processes.has_group(server, -pid):
        return
    if pid != -1:
        os.kill(pid, 0)  # raises if there is no such process
    raise OSError(errno.EPERM, "not a process of the sandbox")


def _open_terminal(call: Call) -> None:
    """The other end of the caller's own pty. A rule for /dev/pts would open the user's terminals."""
    if not (index := call.descriptor_facts().get("tty-index")):
        raise OSError(errno.ENOTTY, "not a pty")
    flags = call.integer(2)
    terminal = os.open(f"/dev/pts/{index}", flags & (os.O_ACCMODE | os.O_NONBLOCK) | os.O_NOCTTY)
    try:
        call.answer_with(terminal, flags)
    finally:
        os.close(terminal)
