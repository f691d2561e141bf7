import itertools
import json
import os
import re
import secrets
import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.support.descendants import command_line, descendants
from tests.support.model_server import ModelServer, call, drop, error, say
from tests.support.scripts import Hold
from tests.support.world import until

CODE = Path(__file__).with_name("small_guest.py").read_text()
SMALL = {"argv": [sys.executable, "-c", CODE, "${base_url}/chat/completions"], "env": {"TOKEN": "${token}"}}
DONE, FIX, CHECK = say("Done."), call("sh", sh="echo 42 > answer.txt"), ("--verify", "grep 42 answer.txt")


def sh(command):
    return call("sh", sh=command)


def set_up(world, files=None, **settings):
    world.settings(**{"agents": {"small": SMALL}} | settings)
    world.commit({"answer.txt": "41\n"} | (files or {}))


def job_of(world, script, *arguments, provider="openai", **options):
    return world.job(script, "--agent", "small", *CHECK, *arguments, provider=provider, **options)


@pytest.mark.parametrize("launch", [(), ("--nobody", "--no-namespaces")], ids=" ".join)
def test_a_guest_finds_no_key_and_no_other_way_out(make_world, launch):
    set_up(world := make_world(*launch))

    def script():
        search = "env; cat /proc/[0-9]*/environ; grep -rhaI test- ~ $TMPDIR ."
        yield sh(f"{{ {search}; }} 2>/dev/null | grep -caE 'test-[0-9a-f]{{32}}'")
        yield sh(f"curl -s -m 5 {server.url}/v1/models; echo curl $?")
        yield from (FIX, DONE)

    with ModelServer(script()) as server:
        env = server.env("openai")
        world.remit("trust", "--yes", env=env)
        done = world.remit("submit", "fix it", "--wait", "--agent", "small", *CHECK, env=env)
    assert done.returncode == 0, done.stdout
    assert (server.tool_results()[:2], server.questions) == (["0\n", "curl 7\n"], [])
    assert {each["model"] for each in server.requests} == {"gpt-5.2"}
    rows = world.history()
    assert [each["action"] for each in rows].count("model") == 4
    assert world.remit("requests", rows[-1]["job"]).stdout.count("guest with whatever it has read") == 4
    assert any("echo 42" in each["arguments"].get("input", "") for each in rows)
    assert any("answer.txt" in (each["touched"] or ()) for each in rows)


def test_a_guest_that_loops_stops_at_its_budget(world):
    set_up(world)
    turns = itertools.repeat(sh("echo 42 > answer.txt").but(output_tokens=900))
    job = job_of(world, turns, "--budget", "0.10")
    assert job.outcome == ("blocked", "budget")
    assert 0.07 < job.server.billed_usd <= 0.10
    assert job["spent_usd"] == pytest.approx(job.server.billed_usd)


def test_a_free_model_stops_at_the_step_limit(world):
    set_up(world, max_steps=5)
    job = job_of(world, itertools.repeat(FIX), "--privacy", "local_only", provider="local")
    assert (job.outcome, len(job.server.requests)) == (("failed", "step_limit"), 5)
    assert world.on_branch(job, "answer.txt") == b"42\n"


def test_secrets_and_excluded_lines_reach_no_provider_and_stay_in_their_files(world):
    password, line = secrets.token_urlsafe(18), "the quarterly merger plan names seven subsidiaries"
    files = {
        "app.py": f'DB_PASSWORD = "{password}"\n',
        "b.py": f'API_PASSWORD = "{password}x"\n',
        "plan.md": line,
    }
    set_up(world, files, exclude={"openai": ["plan.md"]})

    def rewrite(body):
        shown = shlex.quote(body["messages"][-1]["content"].splitlines()[0])
        return sh(f"echo {shown} | tee app.py b.py; echo 'PORT = 1' >> app.py")

    job = job_of(world, [sh("cat app.py plan.md"), rewrite, FIX, DONE])
    assert job.outcome == ("done", None)
    assert password not in job.sent and line not in job.sent
    assert world.on_branch(job, "app.py").decode() == files["app.py"] + "PORT = 1\n"
    assert sorted(world.changed(job)) == ["answer.txt", "app.py"]


def test_a_secret_that_it_writes_blocks_the_handoff(world):
    set_up(world)
    job = job_of(world, [sh(f"echo ghp_{secrets.token_hex(18)} > token.txt"), FIX, DONE])
    assert (job.outcome, job["branch"]) == (("blocked", "secret"), None)


def test_failing_tests_go_back_to_it_with_the_task(world):
    set_up(world)
    job = job_of(world, [sh("echo 43 > answer.txt"), say("It is 43."), FIX, DONE])
    assert (job.outcome, job["verification"]) == (("done", None), "passed")
    [second] = job.server.requests[2]["messages"]
    assert all(each in second["content"] for each in ("do the task", "It is 43.", "grep 42 answer.txt"))


def test_a_dead_key_blocks_after_one_request(world):
    set_up(world)
    job = job_of(world, [FIX], env={"OPENAI_API_KEY": "test-" + secrets.token_hex(16)})
    assert (job.outcome, len(job.server.requests)) == (("blocked", "key"), 1)


def test_an_outage_is_retried_and_a_rejection_is_named(world):
    set_up(world)
    job = job_of(world, [error(503, retry_after=0), drop(FIX), FIX, error(400, "No such model.")])
    assert job.outcome == ("failed", "provider") and "No such model" in job["detail"]
    assert job.server.billed_usd <= job["spent_usd"]


@pytest.mark.parametrize(
    ("argv", "why"),
    [
        (["sh", "-c", "echo broken; exit 4"], "status 4: broken"),
        (["true"], "without a model"),
        (["sleep", "60"], "timeout"),
    ],
)
def test_a_guest_that_does_nothing_fails_with_the_reason(world, argv, why):
    set_up(world, agents={"small": {"argv": argv}}, guest_timeout=1 if "sleep" in argv else 60)
    job = job_of(world, [])
    assert job.outcome == ("failed", "guest") and why in job["detail"]


def test_after_a_crash_it_restarts_on_the_tree_as_it_was(world):
    set_up(world)

    def crash(body):
        os.kill(process.pid, signal.SIGKILL)
        return DONE

    with ModelServer([FIX, crash, sh("cat answer.txt"), DONE]) as server:
        env = server.env("openai")
        world.remit("trust", "--yes", env=env)
        with world.start("submit", "fix it", "--wait", "--agent", "small", *CHECK, env=env) as process:
            until(lambda: process.poll() is not None)
        world.remit("serve", "--worker", "--once", env=env)
    [job] = json.loads(world.remit("status", "--json").stdout)
    assert (job["state"], server.tool_results()) == ("done", ["42\n"])
    assert "You were interrupted" in server.requests[2]["messages"][0]["content"]


def test_candidates_mix_agents_and_providers(world):
    set_up(world)
    own = [call("write", path="answer.txt", content="42\nand more\n"), DONE]
    with ModelServer([FIX, DONE]) as other:
        env = {name: value for name, value in other.env("openai").items() if name != "REMIT_MODEL"}
        world.remit("trust", "--yes", env=other.env("openai"))
        models = ("--model", "anthropic/claude-sonnet-5-6", "--model", "openai/gpt-5.2")
        job = world.job(own, "--agent", "remit", "--agent", "small", *models, *CHECK, env=env)
    assert (job.outcome, job["model"]) == (("done", None), "openai/gpt-5.2")
    assert job["spent_usd"] == pytest.approx(job.server.billed_usd + other.billed_usd)
    first, second = [line for line in job.report.splitlines() if line.startswith("- Candidate")]
    assert "1: remit with anthropic/claude-sonnet-5-6, passed" in first
    assert "2 (chosen): small with openai/gpt-5.2, passed" in second and second.endswith(" s")


@pytest.mark.parametrize(
    ("arguments", "provider", "why"),
    [
        (("--agent", "nobody"), "openai", "There are: remit, codex, claude, pi, small"),
        (("--agent", "small"), "anthropic", "doesn't translate"),
        (("--agent", "small"), "ollama", "cuts a long conversation"),
        (("--agent", "small", "--no-sandbox"), "openai", "no --no-sandbox"),
    ],
)
def test_what_cannot_work_is_refused_at_once(world, arguments, provider, why):
    set_up(world)
    with ModelServer() as server:
        done = world.remit("submit", "fix it", "--wait", *arguments, env=server.env(provider))
    assert (done.returncode, why in done.stderr, server.requests) == (2, True, [])


def test_a_local_servers_dummy_key_is_no_secret(world):
    set_up(world)
    job = job_of(world, [FIX, DONE], provider="local", env={"REMIT_LOCAL_KEY": "answer"}, key="answer")
    assert job.outcome == ("done", None) and "REDACTED:key" not in job.sent


@pytest.mark.parametrize("options", [(), ("--pause",)], ids=["running", "paused"])
def test_a_follow_up_is_heard_before_the_next_call(world, options):
    set_up(world)
    hold = Hold(sh("echo 43 > answer.txt"))

    def waiting():
        return json.loads(world.remit("approvals", "--json").stdout)

    def approve():
        if options:
            world.remit("approve", until(waiting)[0]["id"])

    with ModelServer([hold, FIX, DONE]) as server:
        job_id = world.submit(server, "--agent", "small", *CHECK, *options, provider="openai")
        approve()
        hold.wait()
        if options:
            hold.release()
            until(waiting)
        assert world.remit("follow", job_id, "make it 42", env=server.env("openai")).returncode == 0
        hold.release()
        approve()
        approve()
        assert world.stopped(job_id)["state"] == "done"
    [told] = server.requests[1]["messages"]
    assert "make it 42" in told["content"] and "You were interrupted" in told["content"]


def test_nothing_that_it_started_runs_on_during_the_tests(world):
    set_up(world)
    mark = f"left-{secrets.token_hex(6)}"
    linger = f"setsid sh -c 'sleep 100; : {mark}' >/dev/null 2>&1 </dev/null &"
    seen = []

    def look(body):
        seen.extend(pid for pid in descendants(os.getpid()) if mark in command_line(pid))
        return FIX if len(body["messages"]) == 1 else DONE

    job = job_of(world, [sh(f"{linger} echo 43 > answer.txt"), DONE, look, DONE])
    assert (job.outcome, seen) == (("done", None), [])
    assert not re.search(r"output \d", job.process.stderr)


def test_a_blocked_guest_shows_its_work_and_goes_on_with_more_budget(world):
    password = secrets.token_urlsafe(18)
    set_up(world, {"app.py": f'DB_PASSWORD = "{password}"\n'})

    def rewrite(body):
        shown = shlex.quote(body["messages"][-1]["content"].strip())
        return sh(f"echo {shown} > app.py; echo 42 > answer.txt")

    def script():
        yield from (sh("cat app.py"), rewrite)
        while not has_blocked:
            yield sh("true").but(output_tokens=900)
        yield DONE

    has_blocked = False
    with ModelServer(script()) as server:
        env = server.env("openai")
        job_id = world.submit(server, "--agent", "small", *CHECK, "--budget", "0.03", provider="openai")
        assert world.stopped(job_id)["reason"] == "budget"
        has_blocked = True
        assert "+42" in world.remit("diff", job_id).stdout
        assert world.remit("unblock", job_id, "--budget", "1", env=env).returncode == 0
        job = world.stopped(job_id)
    assert (job["state"], list(world.changed(job))) == ("done", ["answer.txt"])


def test_a_failed_guest_that_moved_a_secret_as_its_placeholder_loses_no_value(world):
    line = f'DB_PASSWORD = "{secrets.token_urlsafe(18)}"\n'
    set_up(world, {"app.py": line}, max_steps=2)

    def move(body):
        return sh(f"echo {shlex.quote(body['messages'][-1]['content'].strip())} > moved.py; rm app.py")

    job = job_of(world, [sh("cat app.py"), move])
    assert (job.outcome, world.on_branch(job, "app.py").decode()) == (("failed", "step_limit"), line)
    assert "app.py is as it was" in job.process.stderr


def test_a_denied_request_ends_a_guest_that_would_ask_again(world):
    code = f"while True:\n try: exec({CODE!r})\n except SystemExit: pass"
    set_up(world, agents={"small": SMALL | {"argv": [sys.executable, "-c", code, SMALL["argv"][-1]]}})
    with ModelServer([DONE]) as server:
        job_id = world.submit(server, "--agent", "small", "--pause", provider="openai")
        [waiting] = until(lambda: json.loads(world.remit("approvals", "--json").stdout))
        world.remit("deny", waiting["id"])
        assert (world.stopped(job_id)["state"], server.requests) == ("cancelled", [])


def test_a_repository_that_turns_local_only_stops_a_later_candidates_cloud_model(world):
    set_up(world)
    with ModelServer([DONE]) as local, ModelServer([DONE]) as cloud:
        env = cloud.env("openai") | local.env("local")
        world.remit("trust", "--yes", env=cloud.env("openai"))
        models = ("--model", "local/scripted", "--model", "openai/gpt-5.2")
        job = world.submit(local, "--queue-only", *models, provider="local", env=env)
        world.write({".remit/config.json": '{"privacy": "local_only"}'})
        world.remit("serve", "--worker", "--once", env=env)
    ended = json.loads(world.remit("status", job, "--json").stdout)
    assert (ended["state"], ended["reason"], cloud.requests) == ("blocked", "no_local_model", [])


def test_a_running_guest_makes_no_more_calls_once_the_repository_is_local_only(world):
    set_up(world)

    def turn_private(body):
        world.write({".remit/config.json": '{"privacy": "local_only"}'})
        return FIX

    job = job_of(world, [turn_private, DONE])
    assert (job.outcome, len(job.server.requests)) == (("blocked", "no_local_model"), 1)
