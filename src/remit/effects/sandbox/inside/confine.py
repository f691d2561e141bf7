"""How the server confines itself on Linux, in each tier."""

import errno
import os
import resource
import signal
import socket
from contextlib import suppress

from remit.effects.sandbox.inside import kernel, landlock, namespaces, seccomp
from remit.effects.sandbox.plan import Plan


def confine(plan: Plan, supervisor: socket.socket) -> None:
    version = landlock.abi()
    tasks = namespaces.tasks_allowed(plan["limits"]["processes"])
    if plan["tier"] == "landlock":
        if version < landlock.ABI_TRUNCATE:
            raise OSError(errno.ENOSYS, "Landlock is off, or Linux is older than 6.2")
        # Here the kernel counts the user's other threads against the limit too.
        _restrict(plan, version, _rules_on_host(plan), tasks + _tasks_on_machine())
        listener: int | None = seccomp.restrict_on_host(version, segments=plan.get("has_postgres", False))
    else:
        if plan["tier"] == "namespaces":
            namespaces.build_root(plan)
        _restrict(plan, version, _rules_in_namespaces(plan), tasks)
        listener = seccomp.restrict_in_namespaces(version)
    if listener is not None:
        socket.send_fds(supervisor, [b"."], [listener])
        os.close(listener)


def enter_namespaces() -> None:
    """Returns in the first process of the new ones. The caller stays behind, and ends with it."""
    namespaces.enter()
    kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    if first := os.fork():
        os.closerange(0, 1024)
        os.waitpid(first, 0)
        os._exit(0)


def _restrict(plan: Plan, version: int, rules: list[tuple[str, int]], tasks: int) -> None:
    with suppress(ValueError):  # the user's own limit is lower already
        resource.setrlimit(resource.RLIMIT_NPROC, (tasks, tasks))
    kernel.drop_privileges(keep_other_user=plan.get("has_postgres", False))
    # Commands run as the same user. This keeps them out of the server's memory and descriptors.
    kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
    # The first version forbids every rename between folders. The mounts hold without it.
    if version >= landlock.ABI_RENAME:
        devices = [(device, landlock.WRITE) for device in namespaces.DEVICES]
        landlock.restrict(version, [*rules, *devices], deny_tcp=plan["tier"] == "landlock")


def _rules_in_namespaces(plan: Plan) -> list[tuple[str, int]]:
    writable = [
        plan["root"],
        *namespaces.throwaway_folders(plan),
        *(each["target"] for each in plan["overlays"]),
    ]
    return [("/", landlock.READ), *((path, landlock.WRITE) for path in (*writable, "/dev/pts"))]


def _rules_on_host(plan: Plan) -> list[tuple[str, int]]:
    readable = [part for path in plan["readable"] for part in landlock.around(path, plan["hidden"])]
    writable = [plan["root"], plan["scratch"], os.path.realpath("/dev/ptmx")]
    return [
        *((path, landlock.READ) for path in (*readable, "/proc")),
        *((path, landlock.WRITE) for path in writable),
        ("/dev/shm", landlock.SHARED_MEMORY),
    ]


def _tasks_on_machine() -> int:
    with open("/proc/loadavg") as load:
        return int(load.read().split()[3].partition("/")[2])
