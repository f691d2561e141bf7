"""Today's remit on what write.py left. The checks share that data, and run in this order."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.stored import neutral
from tests.stored.neutral import PROJECT, git, model, remit, remit_json
from tests.support.model_server import call, say
from tests.support.served import Client


@pytest.fixture(scope="module")
def jobs():
    """By the state that they were stored in."""
    return {job["state"]: job for job in remit_json("status")}


@pytest.fixture(scope="module")
def approvals():
    return {each["category"]: each for each in remit_json("approvals")}


def test_the_record(jobs):
    rows = [json.loads(line) for line in remit("history", "--json", "--job", jobs["done"]["id"]).splitlines()]

    assert ["prices.py"] in [row["touched"] for row in rows]
    remit("history", "verify")


def test_a_done_job_has_its_report_requests_and_branch(jobs):
    job = jobs["done"]

    assert (job["task"], job["verification"]) == ("fix the total", "passed") and job["spent_usd"] > 0
    assert "It adds up now." in Path(job["report"]).read_text()
    assert len(remit_json("requests", job["id"])) == 2
    assert "+    return sum(prices)" in remit("diff", job["id"])


def test_the_apps_have_their_tools():
    assert {"pets_listPets", "shop_update_items"} <= {tool["name"] for tool in remit_json("tools")}
    assert "coffee" in remit("call", "shop_get_items", "--args", '{"id": 1}')


def test_the_code_graph_answers():
    assert [each["name"] for each in remit_json("brain", "callers", "total")] == ["bill"]


def test_the_token_opens_the_qa_run_and_the_chats(jobs):
    with neutral.start("serve", "--port", "0") as server:
        try:
            client = Client(
                server.stdout.readline().partition("/login")[0], f"remit_tok_{neutral.TOKEN_BODY}"
            )
            [run] = client.get("/qa")
            assert [flow["status"] for flow in client.get(f"/qa/{run['id']}")["flows"]] == ["passed"]
            assert "Welcome" in client.http.get(f"/qa/{run['id']}/report").text
            assert "unittest" in json.dumps(client.get(f"/jobs/{jobs['done']['id']}/report"))
        finally:
            server.terminate()


def test_tasks_are_undone():
    remit("undo")
    remit("undo")

    with closing(sqlite3.connect(PROJECT / "shop.db")) as shop:
        assert shop.execute("SELECT name FROM items").fetchall() == [("tea",)]
    assert (PROJECT / "notes.txt").read_bytes() == "Grüße\n".encode()


def test_a_chats_waiting_patch_applies_and_the_chat_goes_on(approvals):
    waiting = approvals["file-write"]
    remit("approve", waiting["id"])
    with model(say("Two.")) as server:
        assert remit("run", "--resume", waiting["job"], "how many?") == "Two.\n"

    assert [(PROJECT / name).read_text() for name in ("a.txt", "b.txt")] == ["a\n", "b\n"]
    assert b"add two files" in server.raw_requests[0] and not server.rejections


def test_a_blocked_job_goes_on_from_its_checkpoint(jobs, approvals):
    job = jobs["blocked"]
    with model(call("edit", path="prices.py", old="max(", new="sum("), say("Migrated.")) as server:
        remit("approve", approvals["destructive"]["id"])
        remit("watch", job["id"])

    changes = git("diff", "--name-status", "main", f"remit/{job['id']}").split()
    assert changes == ["A", "docs/plan.txt", "D", "index.html", "A", "migrated.txt", "M", "prices.py"]
    assert git("show", f"remit/{job['id']}:migrated.txt") == "once\n"
    assert b"migrate the data" in server.raw_requests[0] and not server.rejections


def test_the_done_job_merges_and_the_chain_still_holds(jobs):
    remit("merge", jobs["done"]["id"])
    remit("gc")

    assert "sum(prices)" in git("show", "HEAD:prices.py")
    remit("history", "verify")
