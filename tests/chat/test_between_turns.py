"""What happens to the user's files, their rules and the sandbox between two turns."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from tests.chat.support import TEN_LINES, chatting, edit, meanwhile, run, shell, write
from tests.chat.test_mirror import SURVEY, turns
from tests.support.model_server import call, calls, say
from tests.support.scripts import last_text
from tests.support.world import until

DONE = say("Done.")


@pytest.fixture(autouse=True)
def project(world):
    world.commit({"a.txt": TEN_LINES, "src/b.txt": "b\n"})


def add_submodule(world):
    world.git("clone", world.repo, world.home / "library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", world.home / "library", "lib")
    world.git("commit", "-m", "Add a library")


def answer_later(world, how):
    return world.remit(how, json.loads(world.remit("approvals", "--json").stdout)[0]["id"])


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the sandbox in /proc")
def test_an_edit_that_could_not_be_copied_in_is_not_taken_for_the_agents(world):
    world.write({"a.txt": "mine, first\n"})
    with chatting(world, [DONE, call("read", path="a.txt"), DONE, DONE]) as terminal:
        terminal.ask("one")
        pid = terminal.process.pid
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                os.kill(int(child), signal.SIGKILL)  # as when memory runs out
        world.write({"a.txt": "mine, second\n"})
        terminal.ask("two")
        terminal.ask("three")
        assert (world.repo / "a.txt").read_text() == "mine, second\n", terminal.text
        assert "mine, second" in terminal.server.tool_results()[0] and "set aside" not in terminal.text


@pytest.mark.parametrize("launch", [("--nobody",), ("--nobody", "--no-namespaces")])
def test_a_folder_that_the_agent_locked_blocks_no_later_turn(make_world, launch):
    world = make_world(*launch)
    world.commit({"src/b.txt": "b\n", "src/c.txt": "c\n"})
    mine = meanwhile(lambda: world.write({"src/b.txt": "mine\n"}), DONE)
    script = [edit("src/c.txt", "c", "d"), shell("chmod 555 src"), mine, call("read", path="src/b.txt"), DONE]
    ran = turns(world, script, 2)
    assert ran.status == 0 and "mine" in ran.results[2], ran.err
    assert (world.repo / "src/c.txt").read_text() == "d\n"


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude", "../.config/git/ignore"])
def test_a_file_that_the_user_now_ignores_leaves_the_tree(world, rules):
    world.write({"diary.txt": "monday"})
    files = {rules: "diary*\n", "diary.txt": "tuesday", "diary2.txt": "tuesday"}
    ran = turns(world, [meanwhile(lambda: world.write(files), DONE), SURVEY, DONE], 2)
    assert "a.txt" in ran.results[0] and "diary.txt" not in ran.results[0] and "tuesday" not in ran.sent


def test_a_conflict_brings_in_no_ignored_file(world):
    world.commit({".gitignore": "private/\n"})
    world.write({"private/diary.txt": "dear diary"})
    script = [calls(write(".gitignore", "\n"), write("private/diary.txt")), DONE, SURVEY, DONE]
    ran = run(world, script)
    assert "a.txt" in ran.results[2] and "dear diary" not in ran.sent
    assert (world.repo / "private/diary.txt").read_text() == "dear diary"


def test_a_repository_inside_keeps_the_users_ignore_rules(world):
    world.write({"inner/kept.txt": "1", "inner/a.mine": "2", "inner/local.txt": "3"})
    world.git("init", cwd=world.repo / "inner")
    world.write({"../.config/git/ignore": "*.mine\n", "inner/.git/info/exclude": "local.txt\n"})
    ran = run(world, [SURVEY, DONE])
    assert sorted(json.loads(ran.results[0])) == ["a.txt", "inner/kept.txt", "src/b.txt"]


def test_the_agent_is_told_of_edits_that_were_committed(world):
    world.write({"draft.txt": "draft"})

    def commit():
        world.commit({"a.txt": "mine\n", "draft.txt": "draft"})

    ran = turns(world, [edit("src/b.txt", "b", "c"), meanwhile(commit, DONE), DONE], 2)
    assert "the user has changed a.txt.]" in last_text(ran.server.requests[-1])


def test_a_chat_that_is_taken_up_hears_of_an_undo_and_of_nothing_else(world):
    world.write({"draft.txt": "draft"})
    run(world, [edit("a.txt", "line 1\n", "one\n"), DONE])
    assert "has changed" not in run(world, [DONE], "--continue").sent
    world.remit("undo")
    assert "the user has changed a.txt.]" in run(world, [DONE], "--continue").sent


@pytest.mark.parametrize("act", ["edit", "commit"])
def test_what_a_background_command_writes_between_turns_joins_the_next_patch(world, act):
    waits = "import os, time\nwhile not os.path.exists('/tmp/go'): time.sleep(.02)\n"
    waits += "time.sleep(1); open('made.txt', 'w').write('late')"
    script = [
        call("run", argv=["python3", "-S", "-c", waits], background=True),
        shell("touch /tmp/go"),
        DONE,
        DONE,
    ]
    with chatting(world, script) as terminal:
        terminal.ask("one")
        until(lambda: any(each.read_text() for each in world.remit_home.glob("chats/**/files/made.txt")))
        (world.write if act == "edit" else world.commit)({"a.txt": "mine\n"})
        terminal.ask("two")
        assert (world.repo / "made.txt").read_text() == "late"


def test_an_excluded_file_that_the_agent_wrote_is_named_after_further_steps(world):
    world.settings(exclude={"*": ["src/"]})
    ran = run(world, [shell("echo x > src/new.txt"), write("c.txt"), DONE])
    assert "Left out of the patch (excluded): src/new.txt" in ran.err


def test_the_same_step_in_many_turns_is_no_loop(world):
    ran = turns(world, [call("read", path="a.txt"), DONE] * 7, 7)
    assert ran.status == 0, ran.err


@pytest.mark.parametrize("rule", ["local_only", "revoked"])
def test_a_rule_that_is_tightened_holds_for_the_next_turn(world, rule):
    def tighten():
        if rule == "revoked":
            world.remit("trust", "--revoke")
        else:
            world.write({".remit/config.json": '{"privacy": "local_only"}'})

    ran = turns(world, [meanwhile(tighten, DONE), DONE], 2)
    assert ran.status != 0 and len(ran.server.requests) == 1, ran.err


def test_a_patch_that_was_stopped_at_its_question_is_asked_again(world):
    with chatting(world, [calls(write("b.txt"), write("c.txt")), DONE]) as terminal:
        terminal.send("work")
        terminal.see("Apply these 2 files?")
        terminal.type("\x03")
        terminal.see("set aside")
    ran = run(world, [], "--continue", prompt=None)
    assert ran.status == 3 and "patch b.txt c.txt" in ran.err


def test_an_approved_patch_that_could_not_be_written_is_asked_again(world):
    run(world, [calls(write("b.txt"), write("c.txt")), DONE])
    world.write({"tasks": "in the way of the checkpoint"}, world.remit_home)
    assert answer_later(world, "approve").returncode == 1
    (world.remit_home / "tasks").unlink()
    assert run(world, [], "--continue", prompt=None).status == 3
    assert answer_later(world, "approve").returncode == 0 and (world.repo / "c.txt").exists()


@pytest.mark.parametrize("flag", ["--dry-run", "--read-only"])
def test_a_turn_that_was_to_write_nothing_does_not_go_on_without_its_flag(world, flag):
    assert run(world, [say("x")], flag, "--budget", "0.00001").status == 3
    ran = run(world, [write("c.txt"), DONE], "--continue", "--budget", "1", prompt=None)
    assert not (world.repo / "c.txt").exists() and flag in ran.err


def test_a_dry_run_that_goes_on_has_its_earlier_changes_and_a_real_turn_has_none(world):
    stops = [write("c.txt"), call("run", argv=["pip", "uninstall", "-y", "absent"])]
    assert run(world, stops, "--dry-run").status == 3
    answer_later(world, "deny")
    assert "+++ b/c.txt" in run(world, [DONE], "--continue", "--dry-run", prompt=None).out
    assert run(world, stops, "--continue", "--dry-run").status == 3
    assert run(world, [DONE], "--continue").status == 0 and not (world.repo / "c.txt").exists()


def test_a_first_turn_goes_on_after_its_install_was_answered(world):
    world.commit({".remit/config.json": '{"setup": "npm ci --registry http://registry.invalid"}'})
    assert run(world, []).status == 3
    [waiting] = json.loads(world.remit("approvals", "--json").stdout)
    assert f"--resume {waiting['job']} PROMPT" in world.remit("deny", waiting["id"]).stderr
    assert "Give the prompt again" in run(world, [], "--resume", waiting["job"], prompt=None).err
    assert run(world, [DONE], "--resume", waiting["job"]).out == "Done.\n"


def test_the_agent_is_told_of_the_subfolder_that_the_user_is_in(world):
    assert "shell is in src." in run(world, [DONE], cwd=world.repo / "src").sent


@pytest.mark.parametrize("place", ["staged", "submodule", "repository"])
def test_a_new_secret_file_is_known_wherever_git_lists_it(world, place):
    if place == "submodule":
        add_submodule(world)
    elif place == "repository":
        world.git("clone", world.repo, "lib")

    def add_secret():
        world.write({"lib/.env": "DB_PASSWORD=correct-horse-9x\n", "notes.txt": "try correct-horse-9x\n"})
        world.git("add", "--all")

    ran = turns(world, [meanwhile(add_secret, DONE), call("read", path="notes.txt"), DONE], 2)
    assert "try [REDACTED" in ran.results[0] and "correct-horse" not in ran.sent


@pytest.mark.parametrize("launch", [(), ("--no-namespaces",)])
def test_edits_and_deletions_in_a_submodule_go_both_ways(make_world, launch):
    world = make_world(*launch)
    world.commit(dict.fromkeys(("a.txt", "kept.txt", "src/b.txt", "old/c.txt", "old/d.txt"), "1\n"))
    add_submodule(world)
    (world.repo / "lib/a.txt").unlink()
    world.write({"lib/src/b.txt": "mine\n"})
    remakes = shell("rm -r lib/old; mkdir lib/old; echo 1 > lib/old/c.txt")
    ran = run(world, [SURVEY, edit("lib/src/b.txt", "mine", "ours"), remakes, DONE])
    assert "lib/a.txt" not in ran.results[0] and "`patch lib/old/d.txt lib/src/b.txt`" in ran.err
    assert answer_later(world, "approve").returncode == 0
    assert (world.repo / "lib/src/b.txt").read_text() == "ours\n"


def test_a_merge_with_conflicts_and_another_branch_are_followed(world):
    world.git("switch", "-c", "other")
    world.commit({"a.txt": "theirs\n", "only.txt": "1"})
    world.git("switch", "main")
    world.commit({"a.txt": "ours\n"})

    def leave():
        world.git("merge", "--abort")
        world.git("switch", "other")

    merge = meanwhile(lambda: world.git("merge", "other", check=False), DONE)
    ran = turns(world, [merge, SURVEY, meanwhile(leave, DONE), SURVEY, DONE], 3)
    during, after = map(json.loads, ran.results)
    assert "<<<<<<<" in during["a.txt"] and "only.txt" in during and after["a.txt"] == ":theirs\n"
    assert world.git("status", "--short") == ""


def test_a_patch_that_is_approved_later_is_not_told_as_the_users_edit(world):
    run(world, [calls(write("b.txt"), write("c.txt")), DONE])
    answer_later(world, "approve")
    world.write({"a.txt": "mine\n"})
    assert "the user has changed a.txt.]" in run(world, [DONE], "--continue").sent


def test_a_late_approval_that_conflicts_says_how_to_go_on(world):
    run(world, [calls(write("b.txt"), write("c.txt")), DONE])
    world.write({"b.txt": "mine\n"})
    assert "remit run --resume" in answer_later(world, "approve").stderr


def test_the_answer_to_an_install_applies_no_changes_that_were_set_aside(world):
    run(world, [write("b.txt")])  # the script ends, so the turn fails
    run(world, [DONE], "--continue", "--read-only")
    world.commit({".remit/config.json": '{"setup": "npm ci --registry http://registry.invalid"}'})
    assert run(world, [], "--continue").status == 3
    assert answer_later(world, "deny").returncode == 0 and not (world.repo / "b.txt").exists()
