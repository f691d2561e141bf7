"""The agent sees the files that the user has, turn after turn."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from tests.chat.support import TEN_LINES, edit, meanwhile, run, shell, write
from tests.support.model_server import call, say

DONE = say("Done.")
TIERS = {"namespaces": (), "landlock": ("--no-namespaces",), "nobody": ("--nobody",)}
_SURVEY = """
import json, os
found = {}
for folder, folders, names in os.walk("."):
    folders[:] = [each for each in folders if each != ".git"]
    for name in names + [each for each in folders if os.path.islink(f"{folder}/{each}")]:
        path = f"{folder}/{name}"
        found[path[2:]] = "->" + os.readlink(path) if os.path.islink(path) else (
            "x" * (os.stat(path).st_mode >> 6 & 1) + ":" + open(path, newline="").read())
"""
SURVEY = call("run", argv=["python3", "-S", "-c", _SURVEY + "print(json.dumps(found))"])


def users_files(folder):
    scope, before = {}, os.getcwd()
    os.chdir(folder)
    try:
        exec(_SURVEY, scope)
    finally:
        os.chdir(before)
    return scope["found"]


def turns(world, script, count, *arguments, **options):
    return run(world, script, *arguments, command="chat", prompt=None, feed="go on\n" * count, **options)


@pytest.mark.parametrize("tier", TIERS)
def test_uncommitted_and_untracked_files_are_there_and_secrets_are_not(make_world, tier):
    world = make_world(*TIERS[tier])
    world.commit({"kept": "1", "edited": "1", "staged": "1", "gone/file": "1", ".gitignore": "*.log\n"})
    world.write(
        {"edited": "2", "staged": "2", "new/run": "#!/bin/sh\n", "link": Path("kept"), "é \n.txt": "3"}
    )
    world.git("add", "staged")
    shutil.rmtree(world.repo / "gone")
    expected = users_files(world.repo)
    world.write({".env": "A=1", "deep/id_rsa": "k", "debug.log": "x"})
    before = world.fingerprint()
    ran = run(world, [SURVEY, call("run", argv=["git", "status", "--short"]), DONE])
    assert json.loads(ran.results[0]) == expected
    assert " M edited" in ran.results[1] and " D gone/file" in ran.results[1]
    assert "run" in ran.server.requests[0]["messages"][0]["content"][0]["text"]
    assert ran.status == 0 and (tier == "nobody" or world.fingerprint() == before)


@pytest.mark.parametrize(("tier", "seed"), [("namespaces", 1), ("namespaces", 2), ("landlock", 3)])
def test_after_any_series_of_edits_the_tree_equals_the_users_files(make_world, tier, seed):
    world, chance = make_world(*TIERS[tier]), random.Random(seed)
    world.commit({"a": "1", "b/a": "2", "b/b": "3", "c/a/b": "4"})
    expected = []

    def change_something():
        for _ in range(chance.randint(1, 4)):
            path = world.repo.joinpath(*chance.choices("abc", k=chance.randint(1, 3)))
            for each in [*reversed(path.parents), path]:
                if each.is_symlink() or each.is_file():
                    each.unlink()
            shutil.rmtree(path, ignore_errors=True)
            content = chance.choice(
                [None, Path("elsewhere"), "#!" + str(chance.random()), str(chance.randint(1, 4))]
            )
            world.write({path.relative_to(world.repo): content} if content else {})
        if (act := chance.random()) < 0.3:
            world.git("add", "--all")
        if act < 0.15:
            world.git("commit", "--allow-empty", "-m", "more")
        expected.append(users_files(world.repo))

    def tell(request):
        seen.append(request["messages"][-1]["content"][-1]["content"])
        change_something()
        return DONE

    seen = []
    change_something()
    ran = turns(world, [SURVEY, tell] * 20, 20)
    assert ran.status == 0, ran.err
    assert [json.loads(each.split("\n")[0]) for each in seen] == expected[:20]


def test_the_agent_is_told_what_the_user_changed_and_a_background_command_lives_on(world):
    world.commit({"a.txt": TEN_LINES})
    script = [
        call("run", argv=["sleep", "600"], background=True),
        meanwhile(lambda: world.write({"a.txt": "mine\n"}), DONE),
        call("read", path="a.txt") + call("read", path="output:2"),
        DONE,
    ]
    ran = turns(world, script, 2)
    assert "the user has changed a.txt" in ran.sent
    assert "mine" in ran.results[1] and "still running" in ran.results[2]


def test_a_secret_that_the_user_adds_is_known_in_the_next_turn(world):
    world.commit({".gitignore": ".env\n"})
    files = {".env": "DB_PASSWORD=correct-horse-9x\n", "notes.txt": "try correct-horse-9x\n"}
    ran = turns(world, [meanwhile(lambda: world.write(files), DONE), call("read", path="notes.txt"), DONE], 2)
    assert "try [REDACTED" in ran.results[0] and "correct-horse" not in ran.sent


def test_an_excluded_files_uncommitted_lines_are_withheld(world):
    world.commit({"plans/a.txt": "old\n"})
    world.settings(exclude={"*": ["plans/"]})
    line = "we acquire the rival company in the third quarter"
    world.write({"plans/a.txt": line + "\n", "plans/merger.txt": line.replace("third", "fourth") + "\n"})
    script = [shell("cat plans/*; echo x > plans/a.txt"), call("run", argv=["git", "diff"]), DONE]
    ran = run(world, script)
    assert "withheld" in ran.results[0] and "rival" not in ran.sent and "merger" not in ran.sent
    assert (world.repo / "plans/a.txt").read_text() == line + "\n"


@pytest.mark.parametrize("how", ["autocrlf", "assume-unchanged", "split-index", "worktree"])
def test_files_that_git_status_passes_over(world, how):
    world.commit({"a.txt": "one\ntwo\n"})
    folder = world.repo
    if how == "autocrlf":
        world.git("config", "core.autocrlf", "true")
        (folder / "a.txt").unlink()
        world.git("checkout", "a.txt")
    elif how == "worktree":
        world.git("worktree", "add", folder := world.home / "second")
    else:
        world.git("update-index", f"--{how}", "a.txt")
    world.write({} if how == "autocrlf" else {"a.txt": "one\r\ntwo\r\n"}, folder)
    ran = run(world, [SURVEY, edit("a.txt", "two", "2"), DONE], cwd=folder)
    assert json.loads(ran.results[0]) == {"a.txt": ":one\r\ntwo\r\n"}
    assert (folder / "a.txt").read_bytes() == b"one\r\n2\r\n"


def test_no_filter_hook_or_monitor_of_the_repository_runs(world):
    mark = world.folder / "ran"
    world.commit({"a.txt": "1\n", ".gitattributes": "* filter=spy diff=spy\n"})
    for key in ("filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "core.fsmonitor"):
        world.git("config", key, f"touch '{mark}'; cat")
    world.write({"a.txt": "2\n"})
    assert run(world, [call("run", argv=["git", "diff"]), edit("a.txt", "2", "3"), DONE]).status == 0
    assert (world.repo / "a.txt").read_text() == "3\n" and not mark.exists()


def test_a_link_in_place_of_a_folder_brings_in_nothing_from_outside(world):
    world.commit({"docs/a.txt": "public"})
    world.write({"a.txt": "private words"}, world.home / "private")
    shutil.rmtree(world.repo / "docs")
    world.write({"docs": world.home / "private"})
    ran = run(world, [call("read", path="docs/a.txt"), shell("cat docs/a.txt"), DONE])
    assert ran.status == 0 and "private words" not in ran.sent


@pytest.mark.parametrize("kind", ["plain", "no commit"])
def test_a_folder_without_history_works(world, kind):
    folder = world.home / "notes"
    world.write({"a.txt": TEN_LINES, "inner/b.txt": "b", ".env": "A=1", "AGENTS.md": "Be brief."}, folder)
    world.git("init", cwd=folder / "inner")
    if kind == "no commit":
        world.git("init", cwd=folder)
    before = world.fingerprint(folder)
    ran = run(
        world,
        [SURVEY, call("search", pattern="line 3"), edit("a.txt", "line 1\n", "one\n"), DONE],
        cwd=folder,
    )
    assert ran.status == 0, ran.err
    assert sorted(json.loads(ran.results[0])) == ["AGENTS.md", "a.txt", "inner/b.txt"]
    assert "a.txt:3" in ran.results[1] and "Be brief." in ran.sent
    assert (folder / "a.txt").read_text().startswith("one\n")
    assert world.remit("undo", cwd=folder).returncode == 0
    assert world.fingerprint(folder) == before


@pytest.mark.parametrize("is_repository", [False, True])
def test_a_home_folder_is_not_mirrored(world, is_repository):
    world.write({"diary.txt": "dear diary"}, world.home)
    if is_repository:
        world.git("init", cwd=world.home)
        world.git("add", "diary.txt", cwd=world.home)
        world.git("commit", "-m", "dotfiles", cwd=world.home)
    script = [SURVEY, shell(f"cat {world.home}/diary.txt; echo x > made.txt"), write("b.txt"), DONE]
    ran = run(world, script, cwd=world.home)
    assert ran.status == 0 and "your home folder" in ran.err
    assert ran.results[0] == "{}" and "dear diary" not in ran.sent
    assert not (world.home / "made.txt").exists() and not (world.home / "b.txt").exists()
