"""Trust, consent, approvals, the budget and the record, as a user meets them."""

import itertools
import json
import sqlite3

import pytest

from tests.support.model_server import ModelServer, call, error, say
from tests.support.projects import CHANGE_NOTES, NOTES, python


def test_nothing_runs_or_leaves_before_trust_and_consent(world):
    world.commit(NOTES)
    with ModelServer([say("Hi.")]) as agreed, ModelServer([say("Hi.")]) as other:

        def submit(server):
            return world.remit("submit", "x", "--wait", "--read-only", env=server.env())

        assert (submit(agreed).returncode, world.remit("trust", env=agreed.env()).returncode) == (3, 3)
        assert "remit trust" in submit(agreed).stderr
        assert agreed.url in world.remit("trust", "--yes", env=agreed.env()).stderr
        assert submit(other).returncode == 3
        assert (agreed.requests, other.requests) == ([], [])
        assert submit(agreed).returncode == 0
        world.remit("trust", "--revoke")
        assert (submit(agreed).returncode, len(agreed.requests)) == (3, 1)


def test_a_repository_cannot_choose_the_provider_or_the_budget(world):
    world.commit(NOTES | {".remit/config.json": json.dumps({"model": "openai/x", "budget": 99})})
    refused = world.remit("trust", "--yes")

    assert refused.returncode == 1 and "no repository may set it" in refused.stderr


@pytest.mark.parametrize(
    ("argv", "category"), [(["npm", "ci"], "network"), (["uv", "add", "six"], "destructive")]
)
def test_an_action_that_needs_approval_blocks_with_the_work_kept(world, argv, category):
    world.commit(NOTES)
    job = world.job([CHANGE_NOTES, call("run", argv=argv), say("Done.")])

    assert (job.process.returncode, job.outcome, job["branch"]) == (3, ("blocked", "approval"), None)
    assert " ".join(argv) in job.report
    assert "-two\n+2\n" in world.remit("diff", job["id"][:4]).stdout
    asked = world.history()[-1]
    assert (asked["category"], asked["decision"], asked["exit_code"]) == (category, "ask", None)


def test_the_budget_is_a_ceiling_that_is_mostly_used(world):
    world.commit(NOTES)
    steps = (call("run", argv=["seq", str(n), "1500"]).but(output_tokens=300) for n in itertools.count())
    job = world.job(itertools.chain([CHANGE_NOTES], steps), "--budget", "0.25")

    assert (job.process.returncode, job.outcome) == (3, ("blocked", "budget"))
    assert 0.8 * 0.25 <= job.server.billed_usd <= 0.25
    assert job["spent_usd"] == pytest.approx(job.server.billed_usd, abs=1e-6)
    assert "+2" in world.remit("diff", job["id"]).stdout


def test_a_dead_key_blocks_with_no_retry(world):
    world.commit(NOTES)
    job = world.job([error(401, "invalid x-api-key"), say("Hi.")])

    assert (job.outcome, len(job.server.requests), job["spent_usd"]) == (("blocked", "key"), 1, 0)


def test_history_holds_every_action_with_its_facts(world):
    world.commit(NOTES)
    job = world.job(
        [python("open('made', 'w'); raise SystemExit(4)"), call("read", path=".env"), say("Done.")],
        "--verify",
        "true",
    )
    rows = world.history("--job", job["id"])

    fields = "seq time job initiator provider category action arguments decision status"
    fields += " exit_code duration_ms touched"
    assert all(set(fields.split()) <= set(row) for row in rows)
    assert sorted(row["action"] for row in rows) == [
        "branch",
        "model",
        "model",
        "model",
        "read",
        "run",
        "verify",
        "verify",
    ]
    by_action = {row["action"]: row for row in rows}
    run, read = by_action["run"], by_action["read"]
    assert (run["category"], run["initiator"], run["provider"]) == ("build-test", "model", "anthropic")
    assert (run["status"], run["exit_code"], run["touched"]) == ("failed", 4, ["made"])
    assert run["duration_ms"] > 0 and run["arguments"]["argv"][0] == "python3"
    assert (read["decision"], read["status"]) == ("deny", "refused")
    assert world.remit("history", "verify").returncode == 0


@pytest.mark.parametrize("action", ["run", "model"])
def test_an_action_that_cannot_be_recorded_does_not_run(world, action):
    world.commit(NOTES)
    world.remit("status")
    with sqlite3.connect(world.remit_home / "remit.db") as ledger:
        ledger.execute(
            f"""CREATE TRIGGER broken BEFORE INSERT ON events
            WHEN json_extract(NEW.facts, '$.action') = '{action}'
            BEGIN SELECT abs(-9223372036854775808); END"""
        )
    job = world.job([call("run", argv=["touch", "ran"]), say("Done.")])

    assert job["state"] == "blocked" and "ledger" in job["detail"]
    assert job["tree"] is None
    assert len(job.server.requests) == (action == "run")


def test_remits_home_is_for_its_owner_only(world):
    world.remit_home.chmod(0o755)
    world.remit("status")

    assert world.remit_home.stat().st_mode & 0o777 == 0o700
    assert (world.remit_home / "remit.db").stat().st_mode & 0o777 == 0o600
