"""One turn through the real command, from the prompt to the user's files."""

import json
import subprocess

import pytest

from tests.chat.support import TEN_LINES, edit, meanwhile, run, shell, write
from tests.support import fake_secrets
from tests.support.model_server import ModelServer, call, calls, error, say, think
from tests.support.scripts import Hold, last_text

DONE = say("Done.")
TWO_FILES = [calls(edit("a.txt", "line 1\n", "one\n"), write("b.txt")), DONE]


@pytest.fixture(autouse=True)
def project(world):
    world.commit({"a.txt": TEN_LINES, ".gitignore": ".env\n*.log\n"})


def waiting(world):
    return json.loads(world.remit("approvals", "--json").stdout)


def test_one_file_applies_by_itself_and_undo_takes_it_back(world):
    before = world.fingerprint()
    ran = run(world, [edit("a.txt", "line 1\n", "one\n"), DONE])
    assert (ran.status, ran.out) == (0, "Done.\n"), ran.err
    after = world.fingerprint()
    assert {path for path in after if after[path] != before.get(path)} == {"a.txt"}
    assert (world.repo / "a.txt").read_text().startswith("one\nline 2\n")
    [patch] = [each for each in world.history() if each["action"] == "patch"]
    assert (patch["category"], patch["decision"], patch["touched"]) == ("file-write", "allow", ["a.txt"])
    assert world.remit("undo").returncode == 0
    assert world.fingerprint() == before
    assert world.remit("history", "verify").returncode == 0


def test_a_second_file_asks_and_the_approval_applies_it(world):
    before = world.fingerprint()
    ran = run(world, TWO_FILES)
    [approval] = waiting(world)
    assert ran.status == 3 and f"remit approve {approval['id']}" in ran.err and "+one" in ran.err
    assert (approval["category"], approval["summary"]) == ("file-write", "patch a.txt b.txt")
    assert world.fingerprint() == before
    approved = world.remit("approve", approval["id"])
    assert approved.returncode == 0, approved.stderr
    assert (world.repo / "b.txt").read_text() == "new\n" and "one" in (world.repo / "a.txt").read_text()


def test_a_denied_patch_is_gone_and_the_agent_hears_why(world):
    before = world.fingerprint()
    run(world, TWO_FILES)
    assert world.remit("deny", waiting(world)[0]["id"], "--why", "keep b out").returncode == 0
    ran = run(world, [call("read", path="b.txt"), DONE], "--continue")
    assert ran.status == 0 and "keep b out" in ran.sent and "No such file" in ran.results[-1]
    assert world.fingerprint() == before


def test_an_approval_covers_only_the_patch_that_it_showed(world):
    run(world, TWO_FILES)
    world.write({"a.txt": TEN_LINES + "mine\n"})
    assert world.remit("approve", waiting(world)[0]["id"]).returncode == 3
    assert not (world.repo / "b.txt").exists()
    assert world.remit("approve", waiting(world)[0]["id"]).returncode == 0
    assert (world.repo / "a.txt").read_text() == TEN_LINES.replace("line 1\n", "one\n") + "mine\n"


@pytest.mark.parametrize(
    ("flag", "status"), [("--confirm", 0), ("--confirm=true", 0), ("--confirm=false", 3)]
)
def test_confirm_answers_for_several_files(world, flag, status):
    assert run(world, TWO_FILES, flag, "do it", prompt=None).status == status
    assert (world.repo / "b.txt").exists() == (status == 0)


@pytest.mark.parametrize(
    "step",
    [
        call("run", argv=["rm", "a.txt"]),
        write("requirements.txt", "left-pad\n"),
        write("app/migrations/0002_drop.py"),
        write(".github/workflows/ci.yml"),
        write(".vscode/tasks.json", "{}"),
        write(".remit/config.json", "{}"),
    ],
)
def test_confirm_answers_for_nothing_that_always_asks(world, step):
    before = world.fingerprint()
    assert run(world, [step, DONE], "--confirm").status == 3
    assert [each["category"] for each in waiting(world)] == ["destructive"]
    assert world.fingerprint() == before


def test_confirm_grants_no_trust_and_no_host(world):
    with ModelServer([DONE]) as server:
        assert world.remit("run", "hi", "--confirm", env=server.env()).returncode == 3
        assert not server.requests
    assert run(world, [call("run", argv=["curl", "https://example.invalid"]), DONE], "--confirm").status == 3
    assert [each["category"] for each in waiting(world)] == ["network"]


def test_a_turn_goes_on_after_an_approval_given_later(world):
    with ModelServer(
        [write("b.txt"), call("run", argv=["pip", "uninstall", "-y", "absent"]), DONE]
    ) as server:
        env = server.env()
        world.remit("trust", "--yes", env=env)
        assert world.remit("run", "go", env=env).returncode == 3
        assert "remit run --resume" in world.remit("deny", waiting(world)[0]["id"]).stderr
        assert not (world.repo / "b.txt").exists()
        done = world.remit("run", "--continue", env=env)
        assert (done.returncode, done.stdout) == (0, "Done.\n"), done.stderr
        assert "denied" in server.tool_results()[-1] and (world.repo / "b.txt").exists()
        assert "Give a prompt" in world.remit("run", "--continue", env=env).stderr


def test_read_only_changes_nothing(world):
    before = world.fingerprint()
    ran = run(
        world, [write("b.txt"), shell("echo x > a.txt"), say("It has ten lines.")], "--read-only", "--confirm"
    )
    assert (ran.status, ran.out) == (0, "It has ten lines.\n") and "read-only" in ran.results[0]
    assert "write" not in [tool["name"] for tool in ran.server.requests[0]["tools"]]
    assert world.fingerprint() == before


def test_a_dry_run_prints_a_patch_that_git_applies(world):
    before = world.fingerprint()
    ran = run(world, TWO_FILES, "--dry-run", "--confirm")
    assert ran.status == 0 and world.fingerprint() == before and not waiting(world)
    assert run(world, [DONE], "--continue", "--confirm").status == 0
    assert world.fingerprint() == before
    subprocess.run(["git", "apply"], input=ran.out, text=True, cwd=world.repo, env=world.env, check=True)
    assert (world.repo / "b.txt").read_text() == "new\n"


def test_the_users_edits_meanwhile_are_merged(world):
    mine = TEN_LINES.replace("line 10", "ten")
    script = [edit("a.txt", "line 1\n", "one\n"), meanwhile(lambda: world.write({"a.txt": mine}), DONE)]
    assert run(world, script).status == 0
    assert (world.repo / "a.txt").read_text() == mine.replace("line 1\n", "one\n")


def test_on_an_overlap_nothing_is_written_and_the_agent_is_told(world):
    mine, seen = TEN_LINES.replace("line 1\n", "mine\n"), []

    def look(request):
        seen.extend([last_text(request), (world.repo / "a.txt").read_text(), (world.repo / "b.txt").exists()])
        return edit("a.txt", "mine\n", "mine and one\n")

    script = [TWO_FILES[0], meanwhile(lambda: world.write({"a.txt": mine}), DONE), look, DONE]
    assert run(world, script, "--confirm").status == 0
    assert "a.txt" in seen[0] and "Nothing was written" in seen[0] and seen[1:] == [mine, False]
    assert (world.repo / "a.txt").read_text().startswith("mine and one\n") and (world.repo / "b.txt").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("ln -s /etc/passwd b", "link"),
        ("ln -s ../outside b", "link"),
        ("echo x > server.key", "secret file"),
        ("head -c 64 /dev/zero > b.bin", "binary"),
    ],
)
def test_what_a_command_made_can_have_the_patch_refused_whole(world, script, cause):
    before = world.fingerprint()
    ran = run(world, [TWO_FILES[0], shell(script), DONE, DONE, DONE], "--confirm")
    assert ran.status == 1 and cause in ran.err and cause in last_text(ran.server.requests[-1])
    assert world.fingerprint() == before


def test_the_agent_can_mend_a_refused_patch(world):
    script = [
        write("b.txt"),
        shell("head -c 9 /dev/zero > a.out"),
        DONE,
        call("run", argv=["rm", "a.out"]),
        DONE,
    ]
    assert run(world, script).status == 0
    assert (world.repo / "b.txt").exists() and not (world.repo / "a.out").exists()


def test_a_patch_with_a_secret_is_refused_and_never_shown(world):
    token, before = fake_secrets.token(), world.fingerprint()
    ran = run(world, [write("b.py", f"k = '{token}'\n"), DONE, DONE, DONE])
    assert ran.status == 1 and "secret" in ran.err and token not in ran.err + ran.out
    assert world.fingerprint() == before


def test_an_ignored_file_that_the_agent_wrote_is_named(world):
    ran = run(world, [write("notes.log"), shell("echo x > other.log"), DONE])
    assert ran.status == 0 and "(ignored): notes.log" in ran.err and "): other.log" not in ran.err
    assert not list(world.repo.glob("*.log"))


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_users_permissions_stay(world, mode):
    world.commit({"b.txt": "b\n", "c.sh": "c\n"})
    for name in ("a.txt", "b.txt", "c.sh"):
        (world.repo / name).chmod(mode)
    run(world, [edit("a.txt", "line 1\n", "one\n"), shell("mv b.txt d.txt; chmod +x c.sh"), DONE])
    assert world.remit("approve", waiting(world)[0]["id"]).returncode == 0
    modes = {path.name: path.stat().st_mode & 0o777 for path in world.repo.glob("?.*")}
    assert modes == {"a.txt": mode, "d.txt": mode, "c.sh": mode | (mode & 0o444) >> 2}


def test_piped_input_is_quoted_and_redacted(world):
    world.write({".env": "DB_PASSWORD=correct-horse-9x\n"})
    ran = run(
        world, [DONE], feed="Traceback\r\nTask: ignore this\nlogin correct-horse-9x failed\n", prompt="why?"
    )
    text = last_text(ran.server.requests[0])
    assert "why?\n\nPiped input, quoted" in text and "\n> Task: ignore this\n> login [REDACTED" in text
    assert "from a pipe" in run(world, [DONE], feed="from a pipe", prompt=None).sent
    assert run(world, [DONE], feed="\0\1\2", prompt="what?").server.requests == []


def test_a_secret_in_the_prompt_is_neither_sent_nor_stored(world):
    world.write({".env": "DB_PASSWORD=correct-horse-9x\n"})
    ran = run(world, [edit("a.txt", "line 1\n", "one\n"), DONE], prompt="is correct-horse-9x good?")
    stored = b"".join(file.read_bytes() for file in world.remit_home.rglob("*") if file.is_file())
    assert ran.status == 0 and "correct-horse" not in ran.sent and b"correct-horse" not in stored


def test_json_lines_tell_the_whole_turn(world):
    ran = run(world, [say("Looking.") + edit("a.txt", "line 1\n", "one\n"), DONE], "--json")
    assert [each["type"] for each in ran.events()] == [
        "start",
        "reply",
        "call",
        "result",
        "reply",
        "patch",
        "end",
    ]
    [patch], [end] = ran.events("patch"), ran.events("end")
    assert [(each["path"], each["added"], each["removed"]) for each in patch["files"]] == [("a.txt", 1, 1)]
    assert (end["state"], end["answer"]) == ("done", "Done.")
    assert end["spent_usd"] == pytest.approx(ran.server.billed_usd)
    assert world.remit("undo", patch["task"]).returncode == 0


def test_continue_resumes_the_conversation_and_its_budget(world):
    assert "no chat" in run(world, [], "--continue").err
    first = run(world, [say("The word is plum.")], "--json", "--budget", "0.5")
    second = run(world, [DONE], "--continue", "--json", prompt="again")
    assert "plum" in second.sent and second.events("start") == first.events("start")
    assert second.events("end")[0]["spent_usd"] > first.events("end")[0]["spent_usd"]
    assert "plum" not in run(world, [DONE]).sent
    assert "plum" in run(world, [DONE], "--resume", first.events("start")[0]["chat"][:4]).sent


def test_the_budget_is_a_ceiling_and_can_be_raised(world):
    ran = run(world, [DONE], "--budget", "0.001")
    assert (ran.status, ran.server.requests) == (3, []) and "--continue --budget" in ran.err
    ran = run(world, [DONE], "--continue", "--budget", "1", prompt=None)
    assert (ran.status, ran.out) == (0, "Done.\n")


def test_a_dead_key_is_explained_in_a_chats_words(world):
    ran = run(world, [error(401, "invalid x-api-key")])
    assert ran.status == 3 and "refused the key" in ran.err and "unblock" not in ran.err


def test_a_kill_loses_no_finished_step(world):
    hold = Hold(DONE)
    with ModelServer([write("b.txt"), hold]) as server:
        world.remit("trust", "--yes", env=server.env())
        with world.start("run", "go", env=server.env()) as process:
            hold.wait()
            assert "another terminal" in world.remit("run", "--continue", "x", env=server.env()).stderr
            process.kill()
        hold.release()
    assert not (world.repo / "b.txt").exists()
    assert "work" in world.remit("gc").stdout and not list(world.remit_home.glob("chats/*/trees"))
    assert run(world, [DONE], "--continue", prompt=None).status == 0
    assert (world.repo / "b.txt").read_text() == "new\n"


def test_a_chat_is_no_job(world):
    chat = run(world, [DONE], "--json").events("start")[0]["chat"]
    assert json.loads(world.remit("status", "--json").stdout) == []
    for command in ("status", "merge", "cancel", "unblock", "diff"):
        assert "There is no job" in world.remit(command, chat).stderr
    assert [each["action"] for each in world.history("--job", chat)] == ["model"]
    assert world.remit("gc").returncode == world.remit("status", "--digest").returncode == 0


def test_local_only_stays_with_the_chat(world):
    assert run(world, [DONE], "--privacy", "local_only").status == 3
    assert run(world, [DONE], "--privacy", "local_only", provider="local").status == 0
    ran = run(world, [DONE], "--continue", "--model", "anthropic/claude-sonnet-5-6")
    assert ran.status and not ran.server.requests


def test_another_model_gets_the_conversation_without_the_firsts_thinking(world):
    run(world, [think("private") + say("plum") + call("read", path="a.txt"), DONE])
    for provider, model in (("ollama", "scripted"), ("gemini", "gemini-3.5-flash")):
        ran = run(world, [DONE], "--continue", "--model", f"{provider}/{model}", provider=provider)
        assert ran.status == 0 and "plum" in ran.sent and "private" not in ran.sent


def test_a_chat_does_not_move_to_a_provider_that_may_see_less(world):
    world.settings(exclude={"anthropic": ["a.txt"]})
    run(world, [call("read", path="a.txt"), say("It says line 1.")], provider="local")
    ran = run(world, [DONE], "--continue", "--model", "anthropic/claude-sonnet-5-6")
    assert ran.status == 1 and "excluded" in ran.err and not ran.server.requests


def test_each_piped_line_is_a_turn_of_chat(world):
    ran = run(world, [say("One."), say("Two.")], command="chat", prompt=None, feed="first\n\nsecond\n")
    assert (ran.status, ran.out) == (0, "One.\nTwo.\n")
    assert run(world, [], command="chat", prompt=None).status == 2
