"""Variables, stand-ins and exposed files reach the tests, and no secret comes with them."""

import json
import os
import random

import pytest

from remit.core.errors import RemitError
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.config_entries import is_settable
from remit.workspace.host import HostView
from tests.sandbox.probes import run
from tests.services.support import CONFIG, configure, script
from tests.support import fake_secrets
from tests.support.model_script import call, say
from tests.support.model_server import ModelServer

CHANGE = [call("write", path="new.txt", content="new\n"), say("Done.")]
DUMMIES = {"SECRET_KEY": "dummy", "DATABASE_URL": "postgres://postgres:postgres@localhost/test"}


def test_every_tree_has_the_variables_and_stand_ins_and_the_branch_has_none(either_layout):
    world = either_layout
    check = '#!/bin/sh\nset -e; [ "$SECRET_KEY" = dummy ]; grep -q A=1 .env\n'
    check += "grep -q inline a/b/db.yml; grep -q inline api/.env.test"
    world.commit({"run-tests": check, ".env.example": "A=1\n", "api/.env.test": "the real one\n"})
    stand_ins = {".env": {"copy": ".env.example"}, "./api/.env.test": "inline\n", "a/b/db.yml": "inline\n"}
    configure(world, env=DUMMIES, stand_ins=stand_ins, verify=["./run-tests"])
    meddle = "cat .env api/.env.test; echo B=2 >>.env; rm api/.env.test; printenv SECRET_KEY DATABASE_URL"
    job = world.job([script(world, meddle), *CHANGE])

    assert job.results[0].split() == ["A=1", "inline", *DUMMIES.values()]
    assert (job["verification"], world.changed(job)) == ("passed", {"new.txt": "A"})
    assert not job["warnings"] and ".env" not in job.report and "db.yml" not in job.report
    assert {each["exit_code"] for each in world.history() if each["action"] == "verify"} == {0}


def test_a_changed_stand_in_is_in_no_checkpoint_and_is_back_after_a_wait(either_layout):
    world = either_layout
    world.commit({"README": ""})
    configure(world, stand_ins={".env": "A=1\n", "db.yml": "a: 1\n"})
    meddle = script(world, "echo meddled | tee .env db.yml new.txt")
    with ModelServer(
        [meddle, run("npm", "uninstall", "a"), run("cat", ".env", "db.yml"), say("Done.")]
    ) as server:
        job = world.submit(server, provider="local")
        assert world.stopped(job)["reason"] == "approval"
        kept = list(world.remit_home.glob("jobs/*/checkpoints/*/files/*"))
        assert len(kept) == 1
        [question] = json.loads(world.remit("approvals", "--json").stdout)
        world.remit("deny", question["id"], env=server.env("local"))
        world.stopped(job)

    assert server.tool_results(-1)[-1].split() == ["A=1", "a:", "1"]


@pytest.mark.parametrize("key", ["env", "stand_ins", "services"])
@pytest.mark.parametrize("known_from", ["its shape", "the checkout"])
def test_a_real_secret_in_the_config_is_refused_and_never_shown(world, key, known_from):
    secret = fake_secrets.token() if known_from == "its shape" else fake_secrets.draw(random.Random(1), 14)
    world.commit({"README": ""})
    world.write({".env": f"DB_PASSWORD={secret}\n"} if known_from == "the checkout" else {})
    entry = {"command": f"serve {secret}", "port": 4567} if key == "services" else secret
    configure(world, **{key: {"A": entry}})

    for done in (world.remit("trust", "--yes"), world.remit("config")):
        assert done.returncode == 1 and f"line 3: `{key}.A` holds a secret" in done.stderr
        assert secret not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("stand_ins", "words"),
    [
        ({".env": {"copy": ".env.production"}}, "is a secret file and no template"),
        ({".env": {"copy": ".env.example"}}, "whose line 2 holds a secret"),
        ({".env": {"copy": ".env.sample"}}, "no committed file"),
        ({"README": ""}, "is no absent file"),
        ({"link/.env": ""}, "is no absent file"),
    ],
)
def test_a_stand_in_brings_no_secret_and_hides_no_file(world, stand_ins, words):
    example = f"A=1\nTOKEN={fake_secrets.token()}\n"
    world.commit({"README": "", ".env.production": "A=1\n", ".env.example": example, "link": world.home})
    world.write({".env.sample": "A=1\n"})
    configure(world, stand_ins=stand_ins)
    job = world.job([])

    assert job.process.returncode == 1 and words in job.process.stderr


def test_a_committed_secret_file_is_exposed_only_by_name_and_only_as_it_was(either_layout):
    world, draw = either_layout, random.Random(2)
    key, store = fake_secrets.private_key(draw), draw.randbytes(1200)
    world.commit({"fixtures/tls.pem": key, "fixtures/tls.p12": store, "deploy.pem": "other\n"})
    listed = world.remit("trust", "--yes").stderr
    assert all(name in listed for name in ("fixtures/tls.pem", "deploy.pem", "--expose"))
    assert "tls" not in world.job([run("find", ".", "-name", "tls.*"), say("Done.")]).results[0]
    assert world.remit("trust", "--expose", "fixtures").returncode == 3
    assert world.remit("trust", "--expose", "absent", "--yes").returncode == 2
    world.remit("trust", "--expose", ".", "--yes", cwd=world.repo / "fixtures")
    (world.repo / "fixtures/tls.pem").unlink()

    shows = ["cat fixtures/tls.pem", "sed -n 2p fixtures/tls.pem", "cat fixtures/tls.p12"]
    job = world.job(
        [
            script(world, "wc -c <fixtures/tls.p12; ls"),
            call("read", path="fixtures/tls.pem"),
            *(script(world, each) for each in reversed(shows)),
            script(world, "echo changed >>fixtures/tls.pem"),
            *CHANGE,
        ]
    )
    assert job.results[0].split() == ["1200", "fixtures"] and "secret file" in job.results[1]
    assert all("[REDACTED:" in each for each in job.results[2:5])
    assert not [line for line in key.splitlines()[1:-1] if line in job.sent]
    text = store.decode(errors="replace")
    assert sum(text[at : at + 8] in job.results[2] for at in range(len(text) - 8)) < 20
    assert world.changed(job) == {"new.txt": "A"}

    world.commit({"fixtures/tls.pem": fake_secrets.private_key(draw)})
    job = world.job([run("ls", "fixtures"), say("Done.")])
    assert job.results[0].split() == ["tls.p12"] and "fixtures/tls.pem has changed" in job.process.stderr


@pytest.mark.parametrize(("answers", "seen"), [("y\ny\n", ["tls.pem"]), ("y\n\n", [])])
def test_a_terminal_asks_about_committed_secret_files_separately(world, answers, seen):
    world.commit({"tls.pem": "fixture\n"})
    keyboard, terminal = os.openpty()
    os.write(keyboard, answers.encode())
    with world.start("trust", stdin=terminal, stderr=terminal) as process:
        assert process.wait(60) == 0
    os.close(keyboard)
    os.close(terminal)

    listing = world.job([run("ls", "-a"), say("Done.")]).results[0]
    assert listing.split() == [".", "..", ".git", *seen]


def test_an_exposed_key_that_is_copied_to_another_file_blocks_the_handoff(world):
    world.commit({"tls.pem": fake_secrets.private_key(random.Random(3))})
    world.remit("trust", "--expose", "tls.pem", "--yes")

    assert world.job([run("cp", "tls.pem", "notes.txt"), say("Done.")]).outcome == ("blocked", "secret")


def test_no_variable_that_the_sandbox_sets_can_be_configured(tmp_path):
    (tmp_path / "work").mkdir()
    own = HostView(
        {"HOME": str(tmp_path)}, tmp_path / "work", tmp_path / "work/.git", [tmp_path / "venv"]
    ).env

    assert set(filter(is_settable, (*own, "TMPDIR", "https_proxy", "NO_PROXY"))) <= {"LANG", "TERM"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"env": {"HOME": "/"}}, "`env.HOME` is set by the sandbox"),
        ({"env": {"A=B": "c"}}, "no variable's name"),
        ({"env": {"PORT": 80}}, "`env.PORT` must be text"),
        ({"env": {"A": "\0"}}, "NUL"),
        ({"stand_ins": {"../.env": ""}}, "no file of the project"),
        ({"stand_ins": {"a/.GIT/config": ""}}, "no file of the project"),
        ({"stand_ins": {".env": {"copy": "/etc/passwd"}}}, "no file of the project"),
        ({"stand_ins": {".env": {"cpy": "a"}}}, "Did you mean `copy`?"),
        ({"stand_ins": {".env": "", ".env/a": ""}}, "another stand-in"),
        ({"services": {"mysql": {}}}, "needs a `command` and a `port`"),
        ({"services": ["postgres"]}, "must be an object"),
        ({"services": {"postgres": {"prot": 5433}}}, "Did you mean `port`?"),
        ({"services": {"postgres": {"port": 80}}}, "at least 1,024"),
        ({"services": {"postgres": {"database": 'a"; drop'}}}, "letters, digits"),
        ({"services": {"postgres": {"database": ["a", 1]}}}, "`services.postgres.database[1]` must be text"),
        ({"services": {"redis": {"user": "a"}}}, "only for PostgreSQL"),
        ({"services": {"postgres": {}, "b": {"kind": "postgres"}}}, "same port as `postgres`"),
        (
            {"services": {"a": {"command": "a && b", "port": 4567}}},
            "`services.a.command` runs without a shell",
        ),
        ({"setup": "a | b"}, "`setup` runs without a shell"),
        ({"format": [" "]}, "`format[0]` is empty"),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, config, words):
    (tmp_path / ".remit").mkdir()
    (tmp_path / CONFIG).write_text(json.dumps(config))

    with pytest.raises(RemitError) as caught:
        load_config(tmp_path)
    assert words in str(caught.value)
