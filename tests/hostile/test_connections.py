"""remit's commands reach for nothing but the chosen provider and the synced app, as the kernel sees it."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from remit.cli.main import COMMANDS
from tests.hostile.every_command import STEP
from tests.support.programs import need

ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\)[^}"]*"([^"]+)"')
TRACED = "connect,sendto,sendmsg,sendmmsg,getsockname"


def destinations(trace):
    """For each step, where its processes tried to connect or send, and the addresses that they had bound."""
    tried, own, step = defaultdict(set), defaultdict(set), "start"
    for line in trace.splitlines():
        if mark := re.search(rf'sun_path=@"{STEP}([\w-]+)"', line):
            step = mark[1]
        found = {(host, int(port)) for port, host in ADDRESS.findall(line)}
        (own if "getsockname" in line else tried)[step].update(found)
    return tried, own


@pytest.mark.timeout(900)  # about 60 commands, under strace
def test_no_command_connects_to_anything_but_the_provider(world, rules_cache, pytestconfig):
    need("strace", "unshare", "ip", "mount")
    trace = world.folder / "trace"
    unshare = ["unshare", "--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "signal=none", "-e", TRACED, "-o", trace]
    done = subprocess.run(
        [*unshare, *strace, sys.executable, "-m", "tests.hostile.every_command", world.folder, rules_cache],
        cwd=pytestconfig.rootpath,
        env=world.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    provider = ("127.0.0.1", seen["provider"])
    tried, own = destinations(trace.read_text(errors="replace"))

    assert {("127.0.0.1", seen["other"]), ("127.0.0.1", 53)} <= tried.pop("control")
    assert any("stray" in query for query in seen["queries_with_control"])

    assert set(COMMANDS) <= set(tried), "a command is missing from every_command.py"
    assert provider in tried["submit"] | tried["watch"], "the worker was not traced"
    # The self-test's decoy and the demo's scripted model are listeners that these open themselves.
    for step in ("doctor", "diagnostics", "demo"):
        tried[step] -= {address for address in own[step] if address[0] == "127.0.0.1"}
    app = ("127.0.0.1", seen["app"])
    assert [tried.pop(step) for step in ("sync-url", "call", "doctor-write")] == [{app}] * 3
    assert tried.pop("run-app") == {app, provider}
    assert {step: others for step, found in tried.items() if (others := found - {provider})} == {}
    assert seen["queries"] == []
    silent = "preview trust scan diagnostics demo undo brain sync tools login call-unsent"
    assert [step for step in silent.split() if tried[step]] == []
