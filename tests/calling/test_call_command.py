import json
import secrets
import threading
import time

import pytest
from msgspec.structs import replace

from remit.apps.openapi.reading import read
from remit.apps.reach import Reach
from remit.apps.saving import save
from remit.apps.tool import Provenance
from remit.core.app_calls import DryRun
from remit.core.errors import Blocked, ToolError
from remit.jobs import control
from remit.ledger.log import Ledger
from tests.apps.documents import taking
from tests.calling.support import (
    HANG_UP,
    Answer,
    call_tool,
    named_approval,
    parameter,
    serving,
    shop,
    stored,
    sync,
    waiting,
)
from tests.support.terminal import Terminal
from tests.support.world import until

REX = {"body": {"name": "Rex"}}
CALLS = (("getPet", {"id": 1}), ("addPet", REX), ("deletePet", {"id": 1}))


def fate(bench, name, arguments, flags):
    before = len(bench.server.seen)
    try:
        result = bench.call(name, arguments, **{"confirm": False} | dict.fromkeys(flags.split(), True)).status
    except (ToolError, Blocked) as stop:
        result = {DryRun: "shown", Blocked: "asks", ToolError: "refused"}[type(stop)]
    assert len(bench.server.seen) - before == (result == "ok")
    return result


@pytest.mark.parametrize(
    ("flags", "fates"),
    [
        ("", "ok asks asks"),
        ("confirm", "ok ok asks"),
        ("strict confirm", "ok ok asks"),
        ("read_only confirm", "ok refused refused"),
        ("dry_run confirm", "shown shown shown"),
        ("dry_run read_only", "shown refused refused"),
        ("local_only confirm", "refused refused refused"),
    ],
)
def test_the_four_flags_decide_what_reaches_the_app(bench, flags, fates):
    bench.offer()

    assert [fate(bench, *each, flags) for each in CALLS] == fates.split()


@pytest.mark.parametrize(
    ("name", "arguments", "category"),
    [
        ("api", {"Action": "DescribeQueues"}, "read-only"),
        ("api", {"title": "delete"}, "read-only"),
        ("api", {"Action": "logout"}, "network"),
        ("api", {"Action": "DeleteQueue"}, "destructive"),
        ("listChanges", {"action": "delete"}, "read-only"),
        ("control", {"id": "delete", "action": "start"}, "network"),
        ("control", {"id": "1", "action": "destroy"}, "destructive"),
        ("bulk", {"body": {"actions": [{"action": "create"}]}}, "network"),
        ("bulk", {"body": {"files": [{"operation": "update"}, {"operation": "delete"}]}}, "destructive"),
        ("bulk", {"body": {"jsonrpc": "2.0", "method": "host.delete"}}, "destructive"),
        ("bulk", {"body": [{"op": "remove", "path": "/tag"}]}, "network"),
        ("bulk", {"body": {"bulk_action": "bulk_delete", "id": [1, 2]}}, "destructive"),
        ("bulk", {"body": {"remove": "7"}}, "destructive"),
        ("bulk", {"body": {"remove_asset": 7}}, "destructive"),
        ("bulk", {"body": {"lines": [{"id": 1, "_destroy": True}]}}, "destructive"),
        ("bulk", {"body": {"form-0-DELETE": "on"}}, "destructive"),
        (
            "bulk",
            {"body": {"_destroy": "0", "remove": [], "deleted": True, "transaction": "delete"}},
            "network",
        ),
        ("api", {"delete": "7"}, "destructive"),
        ("api", {"remove_duplicates": "1"}, "read-only"),
    ],
)
def test_an_argument_that_says_what_to_do_counts_towards_the_category(bench, name, arguments, category):
    taken = [*map(parameter, ("Action", "title", "delete", "remove_duplicates"))]
    paths = {
        "/api.php": {"get": {"operationId": "api", "parameters": taken}},
        "/changes": {"get": {"operationId": "listChanges", "parameters": [parameter("action")]}},
        "/machines/{id}/{action}": {"post": {"operationId": "control"}},
        "/things": {"patch": taking({}, "bulk")},
    }
    bench.offer(shop(paths=paths))
    fates = {"read-only": ["ok", "ok"], "network": ["refused", "ok"], "destructive": ["refused", "asks"]}

    assert [fate(bench, name, arguments, flag) for flag in ("read_only", "confirm")] == fates[category]


def test_an_operation_of_another_host_is_called_only_by_an_app_that_is_there(bench):
    with serving() as files:
        upload = {"post": {"operationId": "upload", "servers": [{"url": f"{files.origin}/v1"}]}}
        document = shop(paths={"/files": upload}, servers=[{"url": f"{bench.server.origin}/v1"}])
        bench.offer(document)
        with pytest.raises(ToolError, match=f"shop_upload is at {files.origin}"):
            bench.call("upload")
        assert bench.server.seen == files.seen == []

        bench.sync(document, name="files", base_url=files.origin)
        bench.call("files_upload")
        assert files.lines() == ["POST /v1/files"]


def test_a_stand_in_for_the_documents_server_gets_the_operations_of_all_its_hosts(bench):
    upload = {"post": {"operationId": "upload", "servers": [{"url": "https://files.shop.test"}]}}
    bench.offer(shop(paths={"/files": upload}, servers=[{"url": "https://api.shop.test"}]))

    assert bench.sent("upload").line == "POST /files"


def test_strict_refuses_an_inferred_tool_until_a_call_has_verified_it(bench):
    bench.offer()
    reading = read(bench.catalog.app("shop"), Reach(bench.catalog.root, bench.ledger, {}))
    reading.tools = [replace(each, provenance=Provenance.INFERRED) for each in reading.tools]
    save(bench.catalog, reading)

    assert [fate(bench, *each, "strict confirm") for each in CALLS] == ["refused"] * 3
    for n, answer in enumerate(
        (Answer(status=400), Answer(b"<html>", headers={"Content-Type": "text/html"}), {})
    ):
        assert bench.catalog.tool("editPet").provenance == "inferred"
        bench.server.answer = lambda seen, answer=answer: answer
        bench.call("editPet", {"id": n})
    assert fate(bench, "editPet", {"id": 9}, "strict confirm") == "ok"


def test_an_approval_covers_that_exact_call_once(world, app):
    sync(world, app)
    approval = named_approval(call_tool(world, "addPet", REX))

    assert named_approval(call_tool(world, "addPet", REX)) == approval
    request = f"""POST {app.origin}/pets -H 'Content-Type: application/json' -d '{{"name":"Rex"}}'"""
    assert [(each["category"], each["summary"]) for each in waiting(world)] == [
        ("network", f"shop_addPet: {request}")
    ]
    assert world.remit("approve", approval).returncode == 0
    assert call_tool(world, "addPet", {"body": {"name": "Tom"}}).returncode == 3
    assert call_tool(world, "addPet", REX, "--dry-run").stdout == request + "\n"
    assert app.seen == []
    assert json.loads(call_tool(world, "addPet", REX).stdout) == {"ok": True}
    assert named_approval(call_tool(world, "addPet", REX)) != approval
    assert [each.body for each in app.seen] == [b'{"name":"Rex"}']
    [sent] = [each for each in world.history() if each["decision"] == "approved"]
    assert (sent["initiator"], sent["status"], sent["arguments"]["request"]) == ("user", "ok", request)
    assert world.remit("history", "verify").returncode == world.remit("gc").returncode == 0
    assert world.remit("status", "--json").stdout.strip() == "[]"


def test_an_approval_that_is_not_used_within_an_hour_lapses(world, app, monkeypatch):
    sync(world, app)
    first = named_approval(call_tool(world, "deletePet", {"id": 1}))
    with monkeypatch.context() as patch:
        patch.setenv("REMIT_HOME", str(world.remit_home))
        patch.setattr(time, "time_ns", lambda: int((time.time() - 3601) * 1e9))
        control.answer(Ledger(), first, approved=True)

    second = named_approval(call_tool(world, "deletePet", {"id": 1}))

    assert second != first and app.seen == []
    world.remit("approve", second)
    assert [call_tool(world, "deletePet", {"id": 1}).returncode for _ in range(2)] == [0, 3]


def test_a_denial_holds_against_confirm(world, app):
    sync(world, app)
    assert world.remit("deny", named_approval(call_tool(world, "addPet", REX))).returncode == 0

    done = call_tool(world, "addPet", REX, "--confirm")

    assert (done.returncode, app.seen) == (1, []) and "denied" in done.stderr


def test_at_a_terminal_it_asks(world, app):
    sync(world, app)
    for answer, status in (("n", 1), ("y", 0)):
        with Terminal(
            world, "call", "deletePet", "--args", '{"id": 7}', "--confirm", columns=200
        ) as terminal:
            terminal.see("Send it once?")
            assert (
                f"destructive: shop_deletePet: DELETE {app.origin}/pets/7" in terminal.text and not app.seen
            )
            terminal.type(answer + "\r")
            assert terminal.exit_status() == status
    assert app.lines() == ["DELETE /pets/7"]


def test_a_write_cut_off_by_a_crash_asks_even_under_confirm(world, app):
    sync(world, app)
    release = threading.Event()
    app.answer = lambda seen: release.wait(60) and HANG_UP
    with world.start("call", "addPet", "--args", json.dumps(REX), "--confirm") as process:
        until(lambda: app.seen)
        process.kill()
    release.set()
    app.answer = lambda seen: {}

    again = call_tool(world, "addPet", REX, "--confirm")

    assert "nothing says whether it took effect" in again.stderr and len(app.seen) == 1
    world.remit("approve", named_approval(again))
    assert [call_tool(world, "addPet", REX, "--confirm").returncode for _ in range(2)] == [0, 0]


def test_a_password_in_the_arguments_is_sent_but_not_kept(world, app):
    sync(world, app)
    arguments = {"body": {"password": (password := secrets.token_urlsafe(12) + "aA1")}}
    asked = call_tool(world, "addPet", arguments)
    world.remit("approve", named_approval(asked))

    assert call_tool(world, "addPet", arguments).returncode == 0
    assert password.encode() in app.seen[0].body
    assert password not in asked.stderr and password.encode() not in stored(world)


def test_a_local_only_workspace_reaches_no_app(world, app):
    sync(world, app)
    world.write({".remit/config.json": '{"privacy": "local_only"}'})

    assert "local_only" in call_tool(world, "listPets").stderr and app.seen == []


def test_errors_have_their_exit_status(world, app):
    sync(world, app, shop())
    app.answer = lambda seen: Answer({"message": "no\x1b[2J"}, 404)

    missing = call_tool(world, "getPet", {"id": 1})

    assert (missing.returncode, missing.stderr) == (
        1,
        "HTTP 404 Not Found\n",
    ) and "\x1b" not in missing.stdout
    assert [world.remit("call", "getPet", "--args", each).returncode for each in ("{", "[]", "{}")] == [
        2,
        2,
        1,
    ]
    assert world.remit("call", "getPet", "--args", "-", feed='\ufeff{"id": 2}\r\n').returncode == 1
    assert app.lines() == ["GET /pets/1", "GET /pets/2"]


def test_tools_shows_an_operation_at_the_host_that_has_it(world, app):
    upload = {"post": {"operationId": "upload", "servers": [{"url": "https://files.shop.test"}]}}
    sync(world, app, shop(paths={"/files": upload}, servers=[{"url": app.origin}]))

    assert "POST https://files.shop.test/files" in world.remit("tools", "upload").stdout
