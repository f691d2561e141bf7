"""Run small programs in a real job, and see how each ends."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.support.model_script import call, say

ON_LINUX = sys.platform == "linux"
linux_only = pytest.mark.skipif(not ON_LINUX, reason="it is about Linux's tiers")

# Each name starts with the tier that the machine must get. Without Landlock ABI 9, the warden does more.
MACHINES = (
    {
        "namespaces-root": (),
        "namespaces-abi1-user": ("--nobody", "--landlock-abi=1"),
        "bubblewrap-abi4-user": ("--nobody", "--only-bubblewrap", "--landlock-abi=4"),
        "landlock-root": ("--no-namespaces",),
        "landlock-user": ("--userns-limit=0", "--nobody"),
        "landlock-abi4-user": ("--nobody", "--no-mounts", "--no-borrowing", "--landlock-abi=4"),
    }
    if ON_LINUX
    else {"seatbelt": ()}
)
# For the tests that ask for them by name.
MORE_MACHINES = {
    "namespaces-user": ("--nobody",),
    "namespaces-no-warden": ("--nobody", "--no-borrowing", "--landlock-abi=4"),
    "bubblewrap-user": ("--nobody", "--only-bubblewrap"),
    # Landlock's signal scope stands in for Seatbelt's `same-sandbox`.
    "landlock-portable": ("--nobody", "--no-namespaces", "--portable"),
}
ON_HOST = "landlock-user" if ON_LINUX else "seatbelt"
ONE_OF_EACH_TIER = ["namespaces-user", "bubblewrap-user", "landlock-user"] if ON_LINUX else ["seatbelt"]

DETACH = """#!/bin/sh
perl -MPOSIX -e 'exit if fork; setsid; open F, ">detached"; print F $$; close F; exec "sleep", @ARGV' "$1"
until [ -s detached ]; do sleep 0.01; done
sleep "$2"
"""


def on(*machines):
    """Run a test on these machines in place of the usual ones."""
    return pytest.mark.parametrize("machine", machines, indirect=True)


def and_on(*machines):
    return on(*MACHINES, *(machines if ON_LINUX else ()))


_RUNNER = """
import ctypes, errno, fcntl, json, os, resource, signal, socket, subprocess, sys, tempfile, time
from pathlib import Path

def connect(kind, address, family=socket.AF_UNIX):
    with socket.socket(family, kind) as client:
        client.settimeout(2)
        client.connect(address)
        client.send(b"x")

def kill_by_pidfd(pid):  # not every build of Python has these two calls
    syscall = ctypes.CDLL(None, use_errno=True).syscall
    if (pidfd := syscall(434, pid, 0)) < 0 or syscall(424, pidfd, 9, None, 0) < 0:
        raise OSError(ctypes.get_errno(), "pidfd")

seen = {}
for name, code in json.loads(Path("probes.json").read_text()).items():
    try:
        seen[name] = eval(code)
    except OSError as error:
        seen[name] = "refused"
print(json.dumps(seen, default=str))
"""


def probe(world, expressions, *arguments, **options):
    """Each expression's value inside the sandbox, or "refused" if it raised OSError."""
    world.commit({"probes.py": _RUNNER, "probes.json": json.dumps(expressions)})
    [result] = steps(world, run("python3", "-S", "probes.py"), arguments=arguments, **options)
    assert result.startswith("{"), result
    return json.loads(result)


def not_refused(seen):
    return {name: value for name, value in seen.items() if value != "refused"}


def run(*argv, **options):
    return call("run", argv=list(argv), **options)


def python(code, **options):
    return run("python3", "-S", "-c", code, **options)


def steps(world, *turns, arguments=(), **options):
    world.last = job = world.job([*turns, say("Done.")], *arguments, **options)
    assert json.loads(job.process.stdout)["sandbox"] == world.tier
    return job.results


def unique_seconds():
    """An argument for `sleep` by which the test finds its own processes."""
    return f"60.{int.from_bytes(os.urandom(5))}"


def sleeping(seconds):
    rows = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "args="], errors="replace").splitlines()
    return [int(row.split()[0]) for row in rows if row.split()[1:] == ["sleep", seconds]]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
