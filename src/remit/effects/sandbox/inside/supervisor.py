"""Stay outside the sandbox, and end all of it when its server or its client is gone."""

import os
import select
import signal
import socket
import time
from contextlib import ExitStack, suppress

from remit.effects.sandbox import frames
from remit.effects.sandbox.frames import Header
from remit.effects.sandbox.inside import kernel, processes
from remit.effects.sandbox.inside.server import ANSWERS
from remit.effects.sandbox.plan import Plan

_CLEAN_UP_SECONDS = 5


def supervise(child: int, start: Header, channel: socket.socket) -> None:
    """`child` is the server, or the process that waits for it outside its namespaces."""
    plan: Plan = start["plan"]
    os.close(ANSWERS)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with ExitStack() as afterwards:
        afterwards.callback(_end_all if processes.CAN_ADOPT else _let_it_end_all, child, plan)
        if shortcut := plan["temp_shortcut"]:
            os.symlink(f"{plan['scratch']}/tmp", shortcut)
            afterwards.callback(os.unlink, shortcut)
        frames.send(channel.fileno(), start)
        _watch(child, plan, channel, start["side"])


def _watch(child: int, plan: Plan, channel: socket.socket, client: int) -> None:
    child_changed = processes.child_events()
    watch = select.poll()
    for fd in (client, child_changed, channel.fileno()):
        watch.register(fd, select.POLLIN)
    warden = None
    while _is_running(child):
        for fd, event in watch.poll():
            if fd == child_changed:
                os.read(fd, 4096)
            elif fd == channel.fileno():
                watch.unregister(fd)
                for listener in socket.recv_fds(channel, 1, 1)[1]:
                    from remit.effects.sandbox.inside.warden import Warden

                    kernel.drop_privileges(keep_other_user=plan.get("has_postgres", False))
                    warden = Warden(listener, child, plan)
                    watch.register(listener, select.POLLIN)
            elif warden and fd == warden.listener and event & select.POLLIN:
                warden.answer_next()
            else:
                return


def _is_running(child: int) -> bool:
    """A stopped server enforces no timeout, so that ends the sandbox too."""
    return os.waitpid(child, os.WNOHANG | os.WUNTRACED)[0] == 0


def _signal_unless_reaped(child: int, number: int) -> bool:
    with suppress(ChildProcessError):
        if os.waitpid(child, os.WNOHANG)[0] == 0:
            os.kill(child, number)
            return True
    return False


def _end_all(child: int, plan: Plan) -> None:
    _signal_unless_reaped(child, signal.SIGKILL)  # with our own namespaces, the kernel now ends the rest
    with suppress(ChildProcessError):
        while True:
            if plan["tier"] != "namespaces":
                processes.kill(processes.Marks())
            os.wait()
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _let_it_end_all(server: int, _: Plan) -> None:
    """Where orphans go to the system, only the server knows which processes are the sandbox's."""
    _signal_unless_reaped(server, signal.SIGTERM)
    deadline = time.monotonic() + _CLEAN_UP_SECONDS
    while _signal_unless_reaped(server, signal.SIGCONT if time.monotonic() < deadline else signal.SIGKILL):
        time.sleep(0.005)
