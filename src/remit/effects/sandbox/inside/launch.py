"""Split into a supervisor, which stays outside, and a server, which is confined."""

import array  # noqa: F401 - socket imports it late, when the sandbox may hide this Python
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from remit.effects.sandbox import frames
from remit.effects.sandbox.frames import Header
from remit.effects.sandbox.inside import kernel, processes
from remit.effects.sandbox.inside.server import ANSWERS, REQUESTS, Server
from remit.effects.sandbox.inside.supervisor import supervise
from remit.effects.sandbox.plan import Plan


def main() -> NoReturn:
    """The arguments are the folder that holds remit and, under bwrap or sandbox-exec, a descriptor."""
    try:
        if len(sys.argv) > 2:
            _serve(socket.socket(fileno=int(sys.argv[2])))
        else:
            _split(frames.receive(REQUESTS)[0])
    except (EOFError, ConnectionError):
        pass
    except OSError as error:
        frames.send(ANSWERS, {"error": error.strerror, "errno": error.errno})
    except Exception as error:
        frames.send(ANSWERS, {"error": f"its server failed with {error!r}", "errno": None})
    finally:
        os._exit(0)


def _split(start: Header) -> None:
    plan: Plan = start["plan"]
    os.umask(0o022)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    processes.adopt_orphans()
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as first_to_be_killed:
        first_to_be_killed.write("500")
    outside, inside = socket.socketpair()
    if child := os.fork():
        inside.close()
        supervise(child, start, outside)
        return
    outside.close()
    if host := start["host"]:
        inside.set_inheritable(True)
        os.execv(host[0], [*host, str(inside.fileno())])
    if plan["tier"] == "namespaces":
        from remit.effects.sandbox.inside.confine import enter_namespaces

        enter_namespaces()
    _serve(inside)


def _serve(supervisor: socket.socket) -> None:
    start = frames.receive(supervisor.fileno())[0]
    plan: Plan = start["plan"]
    side = socket.socket(fileno=start["side"])
    side.set_inheritable(False)
    # A command would inherit an ignored or blocked signal, but not a handler that does nothing.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM):
        if number == signal.SIGINT or signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    processes.adopt_orphans()
    if processes.CAN_ADOPT:
        kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    with supervisor:
        if plan["tier"] not in ("seatbelt", "none"):
            from remit.effects.sandbox.inside.confine import confine

            confine(plan, supervisor)
    os.chdir(plan["root"])
    server = Server(plan, side)
    frames.send(ANSWERS, {})
    server.serve()
