"""`remit merge` and `remit reject`."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.review.support import DONE, hook, notes_job, on_terminal, state_of, with_follow_up, write
from tests.support.model_server import ModelServer, call
from tests.support.projects import CHANGE_NOTES, NOTES
from tests.support.world import until


def refused(world, job, words, status=1):
    before, done = state_of(world), world.remit("merge", job["id"])
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert state_of(world) == before and world.status(job["id"])["review"] is None
    return done.stderr


def test_a_merge_is_one_commit_of_the_users_and_leaves_their_other_work_alone(world):
    job = notes_job(world, write("new dir/é.txt"), files={"staged.txt": "a\n", "dirty.txt": "a\n"})
    world.commit({"notes.txt": NOTES["notes.txt"] + "four\n"})
    world.git("config", "merge.autoStash", "true")
    world.write({"staged.txt": "b\n"})
    world.git("add", "staged.txt")
    world.write({"staged.txt": "c\n", "dirty.txt": "b\n", "untracked.txt": "x"})
    status, staged, head = (
        world.git("status", "-s"),
        world.git("diff", "--cached"),
        world.git("rev-parse", "@"),
    )

    done = world.remit("merge", job["id"], cwd=world.home)

    assert done.returncode == 0, done.stderr
    assert world.git("log", "--format=%an %cn %s", f"{head}..") == "Test Test do the task"
    assert world.git("diff", "--name-only", "-z", head, "@") == "new dir/é.txt\0notes.txt\0"
    assert (world.repo / "notes.txt").read_text() == "one\n2\nthree\nfour\n"
    assert (world.git("status", "-s"), world.git("diff", "--cached")) == (status, staged)
    assert world.git("stash", "list") == "" and world.status(job["id"])["review"] == "merged"
    act = world.history("--job", job["id"])[-1]
    assert (act["initiator"], act["action"], act["status"], len(act["touched"])) == ("user", "merge", "ok", 2)
    assert "already" in world.remit("merge", job["id"]).stdout
    assert "has been merged" in world.remit("reject", job["id"]).stderr


def test_whatever_is_in_the_way_is_refused(world):
    job = notes_job(world, write("dir/new.txt"))
    world.write({".git/info/exclude": "dir\n"})
    for files in (
        {"dir/new.txt": "mine"},
        {"dir": "mine"},
        {"dir/new.txt/deep": "mine"},
        {"dir": Path("..")},
    ):
        world.write(files)
        refused(world, job, "in the way: dir")
        place = world.repo / "dir"
        place.unlink() if "dir" in files else shutil.rmtree(place)
    world.write({"notes.txt": "one\nmine\nthree\n"})
    refused(world, job, "in the way: notes.txt")
    world.git("update-index", "--assume-unchanged", "notes.txt")
    refused(world, job, "notes.txt")
    world.git("update-index", "--no-assume-unchanged", "notes.txt")
    world.git("commit", "-qam", "Mine")
    refused(world, job, "conflicts with main in notes.txt")
    world.git("merge", job["branch"], check=False)
    refused(world, job, "A merge is under way")
    world.git("merge", "--abort")
    world.git("bisect", "start")
    refused(world, job, "A bisect is under way")
    world.git("bisect", "reset")
    world.git("switch", "--detach")
    refused(world, job, "detached")


def test_files_and_folders_can_swap_places(world):
    swap = call(
        "run",
        argv=[
            "python3",
            "-S",
            "-c",
            "from shutil import move; move('a', 'c'); move('b', 'a'); move('c', 'b')",
        ],
    )
    job = notes_job(world, swap, files={"a": "file\n", "b/inner": "inner\n"})
    assert world.remit("merge", job["id"]).returncode == 0
    assert (world.git("ls-files"), world.git("status", "-s")) == ("a/inner\nb\nnotes.txt", "")


def test_a_failed_job_needs_a_flag_or_a_yes(world):
    world.commit(NOTES)
    first, second = (
        world.job([write(name), DONE], "--verify", f"test ! -e {name}", "--attempts", "1") for name in "ab"
    )
    refused(world, first, "--allow-failed", status=3)
    assert on_terminal(world, "n", "merge", first["id"]) == 1
    assert on_terminal(world, "y", "merge", first["id"]) == 0
    assert world.remit("merge", second["id"], "--allow-failed").returncode == 0
    assert world.git("ls-files") == "a\nb\nnotes.txt"
    refused(world, world.job([DONE]), "no branch")


def test_a_failing_hook_or_signature_leaves_the_checkout_as_it_was(world):
    job = notes_job(world, write("dir/new.txt"), files={"mine.txt": "a\n"})
    world.write({"mine.txt": "b\n"})
    for name, body, words in (
        ("pre-commit", "echo tidy | tee -a note*; rm dir/*; exit 1", "shows the hook's edits"),
        ("pre-commit", "git add -A", "added your uncommitted work to the commit: mine.txt"),
        ("commit-msg", 'grep -q ^feat: "$1"', "--message"),
        ("reference-transaction", "exit 1", "could not move main"),
    ):
        hook(world, name, body)
        refused(world, job, words)
        (world.repo / ".git/hooks" / name).unlink()
    world.git("config", "commit.gpgSign", "true")
    world.git("config", "gpg.program", "false")
    refused(world, job, "could not sign")
    assert world.history("--job", job["id"])[-1]["status"] == "error"


def test_a_merge_that_is_stopped_in_a_hook_is_taken_back(world):
    job = notes_job(world)
    hook(world, "pre-commit", "touch ../began; exec sleep 2")
    before = state_of(world)
    with world.start("merge", job["id"]) as process:
        until((world.home / "began").exists)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 1
    assert state_of(world) == before


def test_hooks_see_the_change_and_may_amend_it_and_the_commit_is_signed(world):
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")
    job, key = notes_job(world), world.home / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {"commit.gpgSign": "yes", "gpg.format": "ssh", "user.signingKey": str(key)}.items():
        world.git("config", name, value)
    hook(
        world, "pre-commit", "for f in $(git diff --cached --name-only); do echo tidy >> $f; git add $f; done"
    )
    hook(world, "commit-msg", 'printf "\\nChecked: yes\\n" >> "$1"')
    hook(world, "post-commit", "touch ../after")

    done = world.remit("merge", job["id"], "-m", "feat: two")

    assert done.returncode == 0, done.stderr
    assert "SSH SIGNATURE" in world.git("cat-file", "commit", "@")
    assert world.git("log", "-1", "--format=%B") == "feat: two\n\nChecked: yes"
    assert world.git("show", "@:notes.txt").endswith("three\ntidy") and world.git("status", "-s") == ""
    assert (world.home / "after").exists()


SCRIPT = "#!/bin/sh\ntouch ../ran\n"


@pytest.mark.parametrize(
    ("path", "content", "files"),
    [
        ("tools/hooks/pre-commit", SCRIPT, {}),
        ("checks.d/10-new", SCRIPT, {"tools/hooks/pre-commit": "#!/bin/sh\nrun-parts checks.d"}),
        (".pre-commit-config.yaml", "repos: []\n", {}),
        (
            "bin/inner.sh",
            SCRIPT,
            {"tools/hooks/pre-commit": "#!/bin/sh\nmake lint", "Makefile": "lint:\n\tsh bin/inner.sh"},
        ),
        ("package.json", json.dumps({"lint-staged": {"*": "true"}}), {}),
        (
            "package.json",
            json.dumps({"scripts": {"prelint": "true"}}),
            {"tools/hooks/pre-commit": "#!/bin/sh\nexit 1; npm run lint"},
        ),
    ],
)
def test_a_changed_hook_is_shown_and_needs_a_terminal(world, path, content, files):
    job = notes_job(world, write(path, content), files=files)
    world.git("config", "core.hooksPath", "tools/hooks")
    shown = refused(world, job, f"outside any sandbox: {path}.", status=3)
    assert f"+{content.splitlines()[-1]}" in shown and not (world.home / "ran").exists()


def test_a_script_that_gits_config_runs_counts_as_a_hook(world):
    job = notes_job(world, write("tools/tidy.sh", SCRIPT))
    for key in ("hook.tidy.command", "filter.tidy.smudge"):
        world.git("config", key, "sh tools/tidy.sh")
        refused(world, job, "outside any sandbox: tools/tidy.sh.", status=3)
        world.git("config", "--unset", key)


def test_a_reftable_repository_merges_but_not_during_a_revert(world):
    world.repo = world.home / "tables"
    world.git("init", "-q", "--ref-format=reftable", str(world.repo), cwd=world.home, check=False)
    if not world.repo.exists():  # before git 2.45
        world.git("init", "-q", str(world.repo), cwd=world.home)
    job = notes_job(world)
    world.commit({"other.txt": "a\n"})
    world.git("revert", "--no-commit", "HEAD")
    refused(world, job, "A revert is under way")
    world.git("revert", "--abort")
    assert world.remit("merge", job["id"]).returncode == 0


def test_ordinary_source_files_raise_no_question(world):
    config = "repos:\n- repo: local\n  hooks:\n  - id: main\n    entry: python -m tools.style\n"
    files = {".pre-commit-config.yaml": config, "tools/style.py": "pass\n"}
    plain = notes_job(world, write("main.py"), write("src/hooks/useThing.ts"), files=files)
    refused(world, world.job([write("tools/style.py"), DONE]), "sandbox: tools/style.py.", status=3)
    assert world.remit("merge", plain["id"]).returncode == 0


def test_a_sparse_checkout_stays_sparse(world):
    job = notes_job(world, write("far/b"), files={"far/a": "a\n", "near/a": "a\n"})
    world.git("sparse-checkout", "set", "near")
    assert world.remit("merge", job["id"]).returncode == 0
    assert (world.git("show", "@:far/b"), world.git("status", "-s")) == ("new", "")
    assert not (world.repo / "far").exists()


def test_a_linked_hook_runs_only_after_a_yes_and_other_changes_ask_nothing(world):
    files = {"check": "#!/bin/sh\ntrue\n", "package.json": '{"version": "1"}'}
    plain = notes_job(world, write("package.json", '{"version": "2"}'), files=files)
    job = world.job([call("edit", path="check", old="true", new="touch ../ran"), DONE])
    world.write({".git/hooks/pre-commit": Path("../../check")})
    assert world.remit("merge", plain["id"]).returncode == 0
    assert on_terminal(world, "n", "merge", job["id"]) == 1 and not (world.home / "ran").exists()
    assert on_terminal(world, "y", "merge", job["id"]) == 0 and (world.home / "ran").exists()


@pytest.mark.parametrize("collects", [False, True])
def test_a_follow_up_of_a_merged_job_merges_again(world, collects):
    world.commit(NOTES)

    def merge(job_id):
        assert world.remit("merge", job_id).returncode == 0
        if collects:
            assert f"remit/{job_id}" in world.remit("gc").stdout
            world.git("gc", "-q", "--prune=now")

    job_id, _ = with_follow_up(
        world, [CHANGE_NOTES], [call("edit", path="notes.txt", old="2", new="II")], merge
    )
    done = world.remit("merge", job_id)
    assert done.returncode == 0, done.stderr
    assert (world.repo / "notes.txt").read_text() == "one\nII\nthree\n"


def test_a_merge_goes_to_the_work_tree_that_the_user_is_in_and_takes_only_the_jobs_change(world):
    world.commit({"first.txt": "a\n"})
    world.git("worktree", "add", "-q", "../side")
    job = notes_job(world)
    refused_there = world.remit("merge", job["id"], cwd=world.home / "side")
    assert "conflicts with side" in refused_there.stderr
    other = world.job([write("new.txt"), DONE])
    assert "Only its own change" in world.remit("merge", other["id"], cwd=world.home / "side").stderr
    assert world.git("ls-files", cwd=world.home / "side") == "first.txt\nnew.txt"


def test_reject_deletes_only_a_branch_that_is_all_the_jobs(world):
    job = notes_job(world)
    world.git("switch", "-q", job["branch"])
    assert "is checked out" in world.remit("reject", job["id"]).stdout
    world.commit({"mine.txt": "mine\n"})
    world.git("switch", "-q", "main")
    assert "not the job's" in world.remit("reject", job["id"]).stdout
    assert "not the job's" in world.remit("gc").stdout
    world.git("branch", "-f", job["branch"], job["commit"])
    assert f"git branch NAME {job['commit'][:12]}" in world.remit("reject", job["id"]).stdout
    assert world.git("branch", "--list", "remit/*") == ""
    assert "was rejected" in world.remit("merge", job["id"]).stderr


def test_an_open_job_is_not_merged_and_reject_cancels_it(world):
    world.commit(NOTES)
    with ModelServer([]) as server:
        job_id = world.submit(server, "--queue-only")
    assert "still queued" in world.remit("merge", job_id).stderr
    assert world.remit("reject", job_id).returncode == 0
    assert [world.status(job_id)[field] for field in ("state", "review")] == ["cancelled", "rejected"]


def test_a_follow_up_after_gc_brings_none_of_the_commits_that_it_was_merged_beside(world):
    world.commit(NOTES)

    def merge_elsewhere(job_id):
        world.git("switch", "-q", "-c", "experiment")
        world.commit({"experiment.txt": "private\n"})
        assert world.remit("merge", job_id).returncode == 0
        assert f"remit/{job_id}" in world.remit("gc").stdout
        world.git("switch", "-q", "main")

    job_id, _ = with_follow_up(world, [CHANGE_NOTES], [write("more.txt")], merge_elsewhere)

    assert "experiment" not in world.remit("diff", job_id).stdout
    assert world.remit("merge", job_id).returncode == 0
    assert world.git("ls-files") == "more.txt\nnotes.txt"


def test_a_merge_that_was_undone_can_be_rejected(world):
    job = notes_job(world)
    world.remit("merge", job["id"])
    assert world.remit("reject", job["id"]).returncode == 1
    world.git("reset", "-q", "--hard", "HEAD^")

    assert world.remit("reject", job["id"]).returncode == 0
    assert world.git("branch", "--list", "remit/*") == ""
