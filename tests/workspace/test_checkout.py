"""The user's checkout stays as it was, in whatever state it is, and nothing of it is executed."""

import pytest

from remit.effects.git import Git, GitError
from tests.support.model_script import call, say
from tests.workspace.probes import lines, run, shell

WORK = "echo job >> a.txt; echo new > new.txt\n"
CHANGED = {"a.txt": "M", "new.txt": "A"}


def assert_untouched(world, *arguments, checkouts=(), script=WORK, **options):
    folders = (world.repo, *checkouts)
    before = [world.fingerprint(each) for each in folders]
    job = shell(world, script, *arguments, **options)
    assert job.outcome == ("done", None), job["detail"]
    assert [world.fingerprint(each) for each in folders] == before
    assert world.changed(job) == CHANGED
    assert world.git("rev-parse", f"{job['branch']}^") == job["base"]
    world.git("-c", "core.fsmonitor=", "fsck", "--strict", "--no-dangling")
    return job


def two_commits(world):
    world.commit({"a.txt": "one\n", "in/b.txt": "b\n", "far/c.txt": "far\n"})
    world.commit({"a.txt": "two\n"})


def clone(world, *options):
    two_commits(world)
    origin = world.repo.rename(world.home / "origin")
    world.git("config", "uploadpack.allowFilter", "true", cwd=origin)
    world.git("clone", "-q", *options, origin.as_uri(), str(world.repo), cwd=world.home)
    return origin


def test_uncommitted_work_and_the_stash_stay_byte_for_byte(world):
    two_commits(world)
    world.write({"a.txt": "stashed\n"})
    world.git("stash")
    world.write({"a.txt": "staged\n"})
    world.git("add", "a.txt")
    world.write({"a.txt": "unstaged\n", "untracked.txt": "mine\n"})
    meddle = "git stash pop; git config core.hooksPath x; git branch other; rm -f untracked.txt\n"
    job = assert_untouched(world, script=meddle + WORK)
    assert world.on_branch(job, "a.txt") == b"two\njob\n"


def test_no_hook_filter_or_driver_runs(world):
    world.commit({"a.txt": "one\n", ".gitattributes": "*.txt filter=mark diff=mark\n", ".gitignore": "*.py"})
    mark, hooks = world.home / "mark", world.home / "hooks"
    names = (
        "reference-transaction",
        "post-index-change",
        "post-checkout",
        "pre-commit",
        "post-commit",
        "run",
    )
    for folder in (hooks, world.repo / ".git/hooks"):
        world.write(dict.fromkeys(names, f'#!/bin/sh\necho "$0" >> "{mark}"\n'), folder)
    world.write({"a.txt": "two\n", "generated.py": ""})
    world.git("config", "core.hooksPath", str(hooks))
    for key in (
        *("core.fsmonitor", "filter.mark.clean", "filter.mark.smudge", "diff.mark.textconv"),
        *("diff.mark.command", "diff.external", "core.pager", "gpg.program"),
    ):
        world.git("config", key, str(hooks / "run"))
    world.git("config", "hook.mark.command", str(hooks / "run"))  # git 2.54 reads these
    for event in names[:2]:
        world.git("config", "--add", "hook.mark.event", event)
    world.git("config", "commit.gpgSign", "true")
    before = world.fingerprint()
    asking = [run("git", *question.split()) for question in ("diff", "status", "log -p", "show")]
    job = world.job([call("write", path="a.txt", content="job\n"), *asking, say("Done")], "--verify", "true")
    assert job.outcome == ("done", None)
    assert world.fingerprint() == before
    assert "+job" in world.remit("diff", job["id"]).stdout
    assert "without the filter" in job.report
    assert not mark.exists()
    world.git("status", check=False)
    assert mark.exists()


def test_a_rebase_under_way_with_its_detached_head(world):
    two_commits(world)
    world.git("checkout", "-q", "-b", "side", "HEAD~")
    world.commit({"a.txt": "side\n"})
    world.git("rebase", "main", check=False)
    assert (world.repo / ".git/rebase-merge").exists()
    assert world.on_branch(assert_untouched(world), "a.txt") == b"two\njob\n"


def test_a_subfolder_of_a_linked_worktree_under_an_odd_path(world):
    two_commits(world)
    world.repo = world.repo.rename(world.home / 'a:b, "c" ü')
    linked = world.home / "x y,z:日本\\"
    world.git("worktree", "add", "-q", "--detach", str(linked), "HEAD~")
    job = assert_untouched(world, checkouts=[linked], cwd=linked / "in")
    assert world.on_branch(job, "a.txt") == b"one\njob\n"


def test_git_variables_in_the_environment_steer_nothing(world):
    two_commits(world)
    other = world.home / "other"
    world.git("init", "-q", str(other))
    env = {"GIT_DIR": f"{other}/.git", "GIT_INDEX_FILE": f"{other}/index", "GIT_WORK_TREE": str(other)}
    assert_untouched(world, checkouts=[other], env=env)


def test_a_split_index_and_another_base(world):
    two_commits(world)
    world.git("update-index", "--split-index", "--untracked-cache")
    assert world.on_branch(assert_untouched(world, "--base", "HEAD~"), "a.txt") == b"one\njob\n"


def test_sha256(world):
    world.repo = world.home / "long ids"
    world.git("init", "-q", "--object-format=sha256", str(world.repo), cwd=world.home)
    two_commits(world)
    assert len(assert_untouched(world)["base"]) == 64


def test_a_shallow_sparse_clone_gives_the_whole_commit(world):
    clone(world, "--depth=1")
    world.git("sparse-checkout", "set", "--sparse-index", "in")
    assert "far" in lines(assert_untouched(world, script=WORK + "cat far/c.txt"))


@pytest.mark.parametrize("sparse", [(), ("--sparse",)], ids=["whole", "sparse"])
def test_a_partial_clone_is_never_fetched_into_or_pushed_from(world, sparse):
    origin, mark = clone(world, "--filter=blob:none", *sparse), world.home / "mark"
    world.write({"remote": f'#!/bin/sh\ntouch "{mark}"\n'}, world.home)
    for key in ("uploadpack", "receivepack"):
        world.git("config", f"remote.origin.{key}", str(world.home / "remote"))
    script = WORK + ("mkdir far; echo mine > far/c.txt" if sparse else "")
    job = assert_untouched(world, "--verify", "true", checkouts=[origin], script=script)
    assert ("in/b.txt" in job.report) == bool(sparse)
    # A job has no call that needs the remote. One that did would be refused.
    lacking = world.git("rev-parse", "HEAD~:a.txt")
    for arguments in (("fetch",), ("push",), ("cat-file", "blob", lacking)):
        with pytest.raises(GitError):
            Git(world.repo, world.env).run(*arguments)
    assert not mark.exists()
    assert world.git("branch", "--list", "remit/*", cwd=origin) == ""
    world.git("fetch", check=False)
    assert mark.exists()


def test_an_empty_tree(world):
    world.git("commit", "-q", "--allow-empty", "-m", "Begin")
    assert world.changed(shell(world, "echo new > new.txt", "--verify", "true")) == {"new.txt": "A"}


def test_no_git_of_the_repositorys_or_the_jobs_is_run_whatever_path_holds(world):
    mark = world.home / "ran"
    impostor = f"#!/bin/sh\ntouch '{mark}'\nexit 1\n"
    world.commit({"bin/git": impostor, "git": impostor, "sub/a.txt": ""})
    path = {"PATH": f"./bin::.:{world.repo}/bin:{world.env['PATH']}"}
    script = [
        call("run", argv=["cp", "-r", "bin", "sub"]),
        call("write", path="bin/git", content=impostor + "\n"),
    ]
    job = world.job([*script, call("run", argv=["git", "status"]), say("Done.")], env=path)

    assert job.outcome == ("done", None)
    assert world.remit("merge", job["id"], env=path).returncode == 0
    assert not mark.exists()
