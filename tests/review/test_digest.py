"""`remit status --digest`."""

import json

import pytest

from remit.ledger.log import Ledger, now, today
from tests.review.support import DONE, write
from tests.support.projects import NOTES


@pytest.fixture
def add(world):
    ledger, numbers = Ledger(world.remit_home / "remit.db"), iter(range(0xA0000000, 0xB0000000))

    def add_job(state, usd=0.0, **fields):
        job_id = fields.get("id") or f"{next(numbers):x}"
        task = "Make the importer accept dates in every format that our customers send \x1b[2J"
        facts = {"id": job_id, "task": task, "state": state, "budget_usd": 1.0, "workspace": str(world.repo)}
        facts |= {"base": "0" * 40, "model": "anthropic/model", "created": now()}
        ledger.append("job", facts | fields, job=job_id)
        ledger.append("notice", {"text": "", "day": today()}, job=job_id, usd=usd)
        return job_id

    add_job.ledger = ledger
    yield add_job
    ledger.database.close()


def test_the_morning_view(world, add):
    world.commit(NOTES)
    world.settings(daily_budget=5)
    ready, merged, by_git, rejected = (world.job([write(name), DONE]) for name in "abcd")
    world.remit("merge", merged["id"])
    world.git("merge", "-q", "--no-edit", by_git["branch"])
    world.remit("reject", rejected["id"])
    wait = {"other_key_than": "f"}
    on_key = [
        add("blocked", reason="key", detail="anthropic refused the key.", waits_for=wait) for _ in range(20)
    ]
    poor = add("blocked", 1.0, reason="budget", detail="It has used its budget.")
    asking = add("blocked", reason="approval")
    question = {
        "id": "q1",
        "category": "destructive",
        "summary": "pip install left-pad",
        "why": "adds a dependency",
    }
    add.ledger.append("question", question, job=asking)
    failed, dead, queued = (
        add("failed", 0.25, reason="stuck", detail="It went in circles."),
        add("running"),
        add("queued"),
    )
    add("cancelled")

    shown = world.remit("status", "--digest", cwd=world.home, env={"COLUMNS": "80"}).stdout
    print(shown)
    found = json.loads(world.remit("status", "--digest", "--json").stdout)

    def ids(jobs):
        return [job["id"] for job in jobs]

    parts = [ids(found[part]) for part in ("ready", "failed", "interrupted", "queued", "running")]
    assert parts == [[ready["id"]], [failed], [dead], [queued], []]
    assert [ids(group["jobs"]) for group in found["waiting"]] == [on_key, [poor], [asking]]
    assert found["spent_usd"] == pytest.approx(1.25 + ready["spent_usd"])
    assert found["spent_today_usd"] == pytest.approx(
        1.25 + sum(job["spent_usd"] for job in (ready, merged, by_git, rejected))
    )
    for words in (
        f"remit merge {ready['id']}",
        "remit keys set anthropic",
        "remit approve q1",
        "pip install left-pad",
        f"remit unblock {poor} --budget 2",
        "No worker is running",
        "of your daily $5.00",
    ):
        assert shown.count(words) == 1, words
    assert max(map(len, shown.splitlines())) <= 80 and "\x1b" not in shown
    assert f"remit merge {ready['id']}" in world.remit("status", ready["id"]).stderr
    assert "running (process died)" in world.remit("status", dead).stdout
    assert "running (process died)" in world.remit("status").stdout


def test_an_empty_digest(world):
    assert world.remit("status", "--digest").stdout == "Nothing waits for you. Spent today: $0.00.\n"


def test_what_a_chat_or_a_call_asks_is_waiting_too(world, add):
    chat, call, _idle = add("chat"), add("chat", id="call-1", task=""), add("chat")
    for number, owner in enumerate([chat, call, call]):
        question = {"id": f"q{number}", "category": "network", "summary": "POST /pets", "why": "It writes."}
        add.ledger.append("question", question, job=owner)

    shown = world.remit("status", "--digest").stdout

    assert "Waiting (2)" in shown and "Nothing waits" not in shown
    for words in ("$ remit approve q0", "my project: remit call", "2 actions wait", "$ remit approvals"):
        assert words in shown
