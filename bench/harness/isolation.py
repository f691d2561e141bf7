"""Keep a benchmark off the network, and its processes from outliving their run."""

import ctypes
import os
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

OUTER_NETWORK = "BENCH_OUTER_NETWORK"
PR_SET_CHILD_SUBREAPER = 36


def isolate() -> None:
    """Start this program again in a network namespace that has only loopback."""
    network = os.readlink("/proc/self/ns/net")
    if os.environ.get(OUTER_NETWORK, network) == network:
        argv = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        if os.geteuid():
            # Root just long enough to bring loopback up; the agents run as the user.
            user = [f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
            argv = ["--map-root-user", *argv, "unshare", *user]
        env = {**os.environ, OUTER_NETWORK: network, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
        os.execvpe("unshare", ["unshare", "--net", *argv, sys.executable, *sys.orig_argv[1:]], env)
    adopt_orphans()


def adopt_orphans() -> None:
    """They then stay our descendants, to be counted and ended."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children(pid: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return found


def end_orphans(spared: Collection[int] = ()) -> None:
    while orphans := [pid for pid in children(os.getpid()) if pid not in spared]:
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
