"""The detected gates and the formatter work inside a real job's sandbox."""

import subprocess

from tests.checks.projects import need
from tests.support.model_server import call, say
from tests.support.projects import CALC, FIX_HALF


def test_cached_hooks_see_a_new_file(world):
    need("pre-commit")
    hooks = world.home / "hooks"
    world.write({".pre-commit-hooks.yaml": "- {id: todo, name: t, entry: 'TO+DO', language: pygrep}"}, hooks)
    for command in (("init",), ("add", "--all"), ("commit", "-m", "Add a hook")):
        world.git(*command, cwd=hooks)
    revision = world.git("rev-parse", "HEAD", cwd=hooks).strip()
    config = f"repos:\n- repo: {hooks}\n  rev: '{revision}'\n  hooks: [{{id: todo}}]\n"
    world.commit(CALC | {".pre-commit-config.yaml": config})
    subprocess.run(["pre-commit", "install-hooks"], cwd=world.repo, env=world.env, check=True)

    notes = [call("write", path="notes.txt", content=text) for text in ("TODO\n", "Done\n")]
    job = world.job([FIX_HALF, notes[0], say("Done."), notes[1], say("Mended.")])

    assert job["verification"] == "passed"
    assert world.on_branch(job, "notes.txt") == b"Done\n"


def test_the_branch_is_formatted(world):
    world.commit(CALC | {"ruff.toml": "include = ['new.py']\n[format]\n"})
    job = world.job([FIX_HALF, call("write", path="new.py", content="x  = 1\n"), say("Done.")])

    assert job["verification"] == "passed"
    assert world.on_branch(job, "new.py") == b"x = 1\n"
