"""The real programs, against a scripted provider that checks each request as the real one would."""

import json
import secrets

import pytest

from tests.support.model_script import raw_call
from tests.support.model_server import call, say, think
from tests.support.programs import need

pytestmark = pytest.mark.servers
SHELLS = {"codex": ("exec_command", "cmd"), "pi": ("bash", "command"), "claude": ("Bash", "command")}
# It counts, since the gateway would redact a key that it printed.
SEARCH = (
    "echo keys found: $({ env; cat /proc/[0-9]*/environ; grep -rhaI test- ~ /tmp/guest-* .; }"
    " 2>/dev/null | grep -caE 'test-[0-9a-f]{32}')"
)


@pytest.mark.parametrize(
    ("agent", "provider"),
    [
        ("codex", "openai"),
        ("claude", "anthropic"),
        ("pi", "anthropic"),
        ("pi", "openai"),
        ("pi", "azure"),
        ("pi", "gemini"),
    ],
)
def test_a_real_guest_finishes_a_job(world, agent, provider):
    need(agent)
    tool, field = SHELLS[agent]
    world.commit({"answer.txt": "41\n"})
    command = f"echo 42 > answer.txt; {SEARCH}"
    script = [think("Hm.") + call(tool, **{field: command}), say("It is 42 now.")]
    job = world.job(script, "--agent", agent, "--verify", "grep 42 answer.txt", provider=provider)
    assert (job.outcome, job["verification"]) == (("done", None), "passed"), job["detail"]
    assert (world.on_branch(job, "answer.txt"), job["answer"]) == (b"42\n", "It is 42 now.")
    assert list(world.changed(job)) == ["answer.txt"]
    assert "do the task" in job.sent and "keys found: 0" in job.sent
    assert job["spent_usd"] == pytest.approx(job.server.billed_usd)


def test_codex_edits_in_its_code_mode_and_its_calls_are_on_record(world):
    need("codex")
    password = secrets.token_urlsafe(18)
    world.commit({"answer.txt": "41\n", "netrc.txt": f"machine a\nlogin b\npassword {password}\n"})
    patch = "*** Begin Patch\n*** Update File: answer.txt\n@@\n-41\n+42\n*** End Patch"
    script = [
        raw_call("custom:exec", "text(await tools.exec_command({cmd: 'cat netrc.txt'}))"),
        raw_call("custom:exec", f"text(await tools.apply_patch({json.dumps(patch)}))"),
        say("Done."),
    ]
    job = world.job(script, "--agent", "codex", "--model", "openai/gpt-6-sol", provider="openai")
    assert (job.outcome, world.on_branch(job, "answer.txt")) == (("done", None), b"42\n")
    assert "login b" in job.sent and password not in job.sent
    steps = [each["arguments"] for each in world.history() if each["action"] == "guest_step"]
    assert [each["tool"] for each in steps] == ["exec", "exec"] and "apply_patch" in str(steps)
