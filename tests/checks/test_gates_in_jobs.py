"""The detected gates and the formatter work inside a real job's sandbox."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from remit.workspace import hook_cache
from tests.support.model_server import call, say
from tests.support.programs import need
from tests.support.projects import CALC, FIX_HALF, UNITTEST


def install_hooks(world):
    need("pre-commit")
    hooks = world.home / "hooks"
    world.write({".pre-commit-hooks.yaml": "- {id: todo, name: t, entry: 'TO+DO', language: pygrep}"}, hooks)
    for command in (("init",), ("add", "--all"), ("commit", "-m", "Add a hook")):
        world.git(*command, cwd=hooks)
    revision = world.git("rev-parse", "HEAD", cwd=hooks).strip()
    config = f"repos:\n- repo: {hooks}\n  rev: '{revision}'\n  hooks: [{{id: todo}}]\n"
    world.commit(CALC | {".pre-commit-config.yaml": config})
    subprocess.run(["pre-commit", "install-hooks"], cwd=world.repo, env=world.env, check=True)
    return world.home / ".cache/pre-commit"


@pytest.mark.parametrize("flags", [(), ("--no-namespaces",)])
def test_a_command_sees_only_this_projects_part_of_the_hooks_cache(make_world, flags):
    cache = install_hooks(world := make_world(*flags))
    world.write({"patch1700000000-1": "+unstaged work", "repoother/a.py": "private hook"}, cache)
    world.commit({"show.sh": f"cat {cache}/patch1700000000-1 {cache}/repoother/a.py\n"})
    job = world.job([call("run", argv=["sh", "show.sh"]), FIX_HALF, say("Done.")])

    assert "unstaged work" not in job.results[0] and "private hook" not in job.results[0]
    assert (job["verification"], job["warnings"]) == ("passed", [])


def test_the_users_own_call_of_pre_commit_finds_its_hooks(world):
    install_hooks(world)
    job = world.job([FIX_HALF, say("Done.")], *UNITTEST, "--verify", "pre-commit run --all-files")

    assert job["verification"] == "passed"


def test_a_cache_with_a_login_in_an_address_is_not_shown(world):
    cache = install_hooks(world)
    env = {"HOME": str(world.home)}
    assert hook_cache.clones(env, world.repo)
    with closing(sqlite3.connect(cache / "db.db")) as database, database:
        database.execute("INSERT INTO repos VALUES ('https://word@m.example/a', '1', '/gone')")
    assert not hook_cache.clones(env, world.repo)


def test_cached_hooks_see_a_new_file(world):
    install_hooks(world)
    notes = [call("write", path="notes.txt", content=text) for text in ("TODO\n", "Done\n")]
    job = world.job([FIX_HALF, notes[0], say("Done."), notes[1], say("Mended.")])

    assert job["verification"] == "passed"
    assert world.on_branch(job, "notes.txt") == b"Done\n"


def test_the_branch_is_formatted(world):
    world.commit(CALC | {"ruff.toml": "include = ['new.py']\n[format]\n"})
    job = world.job([FIX_HALF, call("write", path="new.py", content="x  = 1\n"), say("Done.")])

    assert job["verification"] == "passed"
    assert world.on_branch(job, "new.py") == b"x = 1\n"
