"""Commands end, stay within their limits, and leave a record."""

import signal
import time

import pytest

from tests.sandbox.probes import (
    DETACH,
    ONE_OF_EACH_TIER,
    and_on,
    eventually,
    linux_only,
    on,
    python,
    run,
    sleeping,
    steps,
    unique_seconds,
)
from tests.support.model_script import call, say
from tests.support.model_server import ModelServer

IS_ALIVE = """
import os, sys
try:
    os.kill(pid := int(open(%r).read()), 0)
    print(sys.platform != "linux" or ") Z " not in open(f"/proc/{pid}/stat").read())
except OSError:
    print(False)
"""


def commands(world):
    return [each for each in world.history() if each["action"] == "run"]


@and_on("landlock-portable")
def test_a_step_returns_promptly_and_nothing_outlives_the_job(machine):
    left, background = unique_seconds(), unique_seconds()
    machine.commit({"detach": DETACH})
    results = steps(
        machine,
        run("./detach", left, "0"),
        python(IS_ALIVE % "detached"),
        run("cat"),
        run("sleep", background, background=True),
    )
    assert results[:3] == ["[no output]", "True", "[no output]"]
    assert "[still running]" in results[3]
    assert max(each["duration_ms"] for each in commands(machine)) < 20_000
    assert sleeping(left) == sleeping(background) == []


@and_on("landlock-portable")
def test_a_timeout_kills_the_whole_tree_and_no_other_command(machine):
    machine.commit({"detach": DETACH, "serve": "#!/bin/sh\necho $$ > served\necho ready\nsleep 60\n"})
    results = steps(
        machine,
        run("./serve", background=True),
        run("sleep", "60", background=True, timeout=0.5),
        run("./detach", "60", "60", timeout=1),
        run("sleep", "0.2"),
        python(IS_ALIVE % "detached"),
        python(IS_ALIVE % "served"),
        call("read", path="output:2"),
        call("read", path="output:4"),
    )
    assert results[2] == "[killed: it ran past its timeout]"
    assert results[4:6] == ["False", "True"]
    assert "ready" in results[6] and "[still running]" in results[6]
    assert "ran past its timeout" in results[7]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "cancelled"])
@and_on("landlock-portable")
def test_nothing_outlives_remit(machine, ending):
    left, waiting = unique_seconds(), unique_seconds()
    machine.commit({"detach": DETACH})
    with ModelServer([run("./detach", left, waiting), say("Done.")]) as server:
        env = server.env("anthropic")
        machine.remit("trust", "--yes", env=env)
        with machine.start("submit", "a task", "--wait", env=env) as remit:
            try:
                eventually(lambda: sleeping(left) and sleeping(waiting))
            finally:
                remit.send_signal(ending)
            remit.communicate()
    eventually(lambda: not sleeping(left) and not sleeping(waiting))


@linux_only
@on(*ONE_OF_EACH_TIER[:1])
def test_a_gigabyte_of_output_leaves_memory_flat(machine):
    machine.settings(max_output_mb=2048)
    machine.commit({"flood": "#!/bin/sh\nyes 'a line of output' | head -c 1000000000\necho last\n"})
    peak = "import os; print(open(f'/proc/{os.getppid()}/status').read().split('VmHWM:')[1].split()[0])"
    with ModelServer([run("./flood"), python(peak), say("Done.")]) as server:
        env = server.env("anthropic")
        machine.remit("trust", "--yes", env=env)
        with machine.start("submit", "a task", "--wait", env=env) as remit:
            remit_kb = 0
            while remit.poll() is None:
                with open(f"/proc/{remit.pid}/status") as status:
                    remit_kb = max([remit_kb, *(int(line.split()[1]) for line in status if "VmHWM" in line)])
                time.sleep(0.02)
        flood, server_kb = server.tool_results(2)
    assert flood.endswith("last") and len(flood) < 100_000
    assert int(server_kb) < 50_000 and 0 < remit_kb < 300_000


@and_on("landlock-portable")
def test_limits_stop_the_greedy_command_only(machine):
    machine.settings(max_processes=20, max_memory_mb=100, max_output_mb=1)
    machine.commit({"many": "#!/bin/sh\nfor each in $(seq 40); do sleep 20 & done\nwait\n"})
    results = steps(
        machine,
        run("sleep", "60", background=True),
        run("./many"),
        python("import time; held = b'x' * (200 << 20); time.sleep(20)"),
        python("import time; print('a line\\n' * 500_000); time.sleep(20)"),
        call("read", path="output:2"),
    )
    assert [each.splitlines()[-1] for each in results[1:]] == [
        "[killed: it started too many processes]",
        "[killed: it used too much memory]",
        "[killed: it printed too much]",
        "[still running]",
    ]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
def test_a_command_that_signals_the_server_fails_or_ends_the_job(machine, name):
    left = unique_seconds()
    machine.commit({"detach": DETACH})
    attempt = python(f"import os, signal; os.kill(os.getppid(), signal.{name})")
    started = time.monotonic()
    job = machine.job([run("./detach", left, "0"), attempt, run("echo", "alive"), say("Done.")])
    if (
        machine.tier in ("namespaces", "bubblewrap")
        or "--landlock-abi=4" in machine.launch
        or job["reason"] != "sandbox"
    ):
        assert job.results[-1] == "alive"
    else:
        assert job["state"] == "failed" and "A command may have killed it" in job.report
    assert time.monotonic() - started < 50
    assert sleeping(left) == []


@on(*ONE_OF_EACH_TIER)
def test_each_command_has_its_touched_files(machine):
    machine.commit(dict.fromkeys(["a", "b", "c", "d/one", "d/two", "e/old"], "text\n"))
    machine.write({".venv/pyvenv.cfg": "", ".venv/lib/module.py": ""})
    expected = {
        ("touch", "new"): ["new"],
        ("perl", "-pi", "-e", "s/text/other/", "a"): ["a"],
        ("rm", "b"): ["b"],
        ("mv", "c", "moved"): ["c", "moved"],
        ("ls",): [],
        ("mv", "d", "f"): ["d/one", "d/two", "f/one", "f/two"],
        ("touch", "f/one"): ["f/one"],
        ("python3", "-S", "-c", "import os; os.remove('e/old'); os.rmdir('e'); os.makedirs('e/g')"): [
            "e/old"
        ],
        ("touch", "e/g/deep"): ["e/g/deep"],
        ("touch", ".venv/lib/module.py"): [".venv/lib/module.py"],
    }
    steps(machine, *(run(*argv) for argv in expected))
    assert {tuple(each["arguments"]["argv"]): each["touched"] for each in commands(machine)} == expected


@on(*ONE_OF_EACH_TIER)
def test_a_command_inherits_no_ignored_signal(machine):
    code = "import signal as s; print([s.getsignal(n) is s.SIG_IGN for n in (s.SIGINT, s.SIGHUP, s.SIGTERM)])"
    assert steps(machine, python(code)) == ["[False, False, False]"]
