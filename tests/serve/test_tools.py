"""An app's tools through the server, under each of its flags."""

import json
import secrets
import sqlite3
from contextlib import closing

import pytest

from tests.calling.support import shop
from tests.support.model_server import call

pytestmark = pytest.mark.servers


def new_pet():
    return {"body": {"name": secrets.token_hex(3)}}


@pytest.fixture
def app(site):
    site.app.seen.clear()
    return site.app


def test_a_write_waits_and_its_approval_serves_one_token_once(site, app):
    ada, bob, pet = site.client("operator"), site.client("operator"), new_pet()
    assert ada.post("/tools/listPets")["body"] == {"ok": True}
    assert ada.post("/tools/addPet", 403, arguments=pet, confirm=True)
    assert ada.post("/tools/addPet", 403, arguments=pet, read_only=True)
    assert "POST" in ada.post("/tools/addPet", arguments=pet, dry_run=True)["request"]
    assert ada.post("/tools/getPet", 422, arguments={"id": "x"})
    asked = ada.post("/tools/addPet", 202, arguments=pet)["approval"]["id"]
    assert site.main.post(f"/approvals/{asked[:-1]}", 404, approved=True)

    site.main.post(f"/approvals/{asked}", approved=True)

    assert bob.post("/tools/addPet", 202, arguments=pet) and app.lines() == ["GET /pets"]
    assert ada.post("/tools/addPet", arguments=pet)["status"] == "ok"
    assert ada.post("/tools/addPet", 202, arguments=pet) and app.lines() == ["GET /pets", "POST /pets"]
    [found] = bob.get("/history", search=f"ADDPET {pet['body']['name']}", decision="approved")
    assert found["initiator"] == ada.initiator


def test_history_is_searched_in_any_script_and_paged(site, app):
    for name in ("Ärger", "東京", "50%_off"):
        site.main.post("/tools/addPet", arguments={"body": {"name": name}}, dry_run=True)

    newest, *older = site.main.get("/history", limit=3)

    assert site.main.get("/history", limit=2, before=newest["seq"]) == older
    for words, found in (("äRGER", older[1]), ("東京", older[0]), ('"50%_off"', newest)):
        assert site.main.get("/history", search=words) == [found]
    assert site.main.get("/history", search="ärg%r") == []


def test_confirm_approves_no_destruction_and_another_must_approve_it(site, app):
    with site.serving("--confirm", "--separate-approver") as server:
        ada, bob, one = site.client("approver", server), site.client("approver", server), {"id": 7}

        assert ada.post("/tools/addPet", arguments=new_pet())["status"] == "ok"
        assert ada.post("/tools/addPet", 202, arguments=new_pet(), confirm=False)
        asked = ada.post("/tools/deletePet", 202, arguments=one, confirm=True)["approval"]["id"]
        assert "other than the initiator" in ada.post(f"/approvals/{asked}", 403, approved=True)["error"]
        assert app.lines() == ["POST /pets"]
        bob.post(f"/approvals/{asked}", approved=True)
        assert ada.post("/tools/deletePet", arguments=one)["status"] == "ok"

        job = ada.post("/jobs", 201, task=site.prompt(call("write", path="c.txt", content="c")))["id"]
        ada.stopped(job)
        bob.post(f"/jobs/{job}/follow", text="and?")
        ada.stopped(job)
        assert ada.post(f"/jobs/{job}/merge", 403) and bob.post(f"/jobs/{job}/merge", 403)


def test_a_read_only_server_writes_nothing_whatever_a_client_says(site, app):
    asked = site.main.post("/tools/addPet", 202, arguments=new_pet())["approval"]["id"]
    job = site.main.post("/jobs", 201, task=site.prompt(call("write", path="d.txt", content="d")))["id"]
    site.main.stopped(job)
    with site.serving("--read-only") as server:
        for flags in ({}, {"read_only": False}, {"confirm": True}):
            assert server.post("/tools/addPet", 403, arguments=new_pet(), **flags)
        assert server.post(f"/approvals/{asked}", 403, approved=True)
        assert server.post(f"/approvals/{asked}", 403, approved=False, note="do this instead")
        assert server.post(f"/approvals/{asked}", approved=False)
        assert server.post(f"/jobs/{job}/follow", 403, text="more")
        for act in ("merge", "reject"):
            assert server.post(f"/jobs/{job}/{act}", 403)
        own = server.post("/jobs", 201, task=site.prompt(call("write", path="e.txt", content="e")))["id"]
        turn = server.post("/run", prompt=site.prompt(call("shop_addPet", **new_pet())))

        assert server.stopped(own)["branch"] is None
        assert "read-only" in str(turn["events"]) and app.lines() == []


def test_a_limited_token_has_its_tools_and_its_history_and_no_repository(site, app):
    guest = site.client("operator", tools=("shop_listPets", "shop_addPet"))
    site.main.post("/tools/listPets")
    site.main.post("/tools/deletePet", 202, arguments={"id": 1})
    attempts = (
        call("read", path="notes.txt")
        + call("run", argv=["ls"])
        + call("shop_getPet", id=1)
        + call("shop_listPets")
    )
    before = len(site.model.requests)

    turn = guest.post("/run", prompt=site.prompt(attempts))

    assert [each["is_error"] for each in turn["events"] if each["type"] == "result"] == [True] * 3 + [False]
    assert turn["state"] == "done" and app.lines() == ["GET /pets"] * 2
    sent = site.model.requests[before]
    assert sorted(tool["name"] for tool in sent["tools"]) == ["shop_addPet", "shop_listPets"]
    assert not [word for word in ("Timbuktu", "notes.txt", "getPet") if word in str(sent)]
    assert sorted(each["name"] for each in guest.get("/tools")) == ["shop_addPet", "shop_listPets"]
    assert guest.get("/tools/addPet")["input_schema"] and guest.get("/tools/getPet", 404)
    assert guest.post("/tools/getPet", 404, arguments={"id": 1})
    assert {each["job"] for each in guest.get("/history")} == {turn["chat"]}
    assert guest.get("/approvals") == []
    assert guest.get("/spend")["total_usd"] == pytest.approx(turn["spent_usd"])
    assert str(site.world.repo) not in str(turn)

    chat = guest.post("/run", 202, prompt=site.prompt(call("shop_addPet", **new_pet())))
    site.main.post(f"/approvals/{chat['approval']['id']}", approved=True)
    assert guest.ended(chat["chat"])[-1]["state"] == "done" and app.lines()[-1] == "POST /pets"


def another_workspace(site, *source):
    (root := site.world.folder / secrets.token_hex(3)).mkdir()
    site.world.git("init", "-q", cwd=root)
    site.world.git("commit", "-q", "--allow-empty", "-m", "Begin", cwd=root)
    assert site.remit("sync", *source, "--name", "shop", cwd=root).returncode == 0
    return root


def test_the_server_and_the_command_show_a_tool_alike_and_without_a_secret(site, app, tmp_path):
    password = "violet_harbor_maple"
    paths = {"/in": {"get": {"operationId": "enter", "summary": f"Try {password}"}}}
    site.world.write({"api.json": json.dumps(shop(paths=paths))}, tmp_path)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE pets (id integer PRIMARY KEY)")
    root = another_workspace(site, "--openapi", tmp_path / "api.json", "--base-url", app.origin)
    site.remit("sync", "--db", f"sqlite:///{tmp_path}/shop.db", "--name", "db", cwd=root)
    site.world.write({".env": f"DB_PASSWORD={password}\n"}, root)

    with site.serving("--repo", root) as server:
        listed, shown = server.get("/tools"), server.get("/tools/shop_enter")

    assert listed == json.loads(site.remit("tools", "--json", cwd=root).stdout)
    assert shown == json.loads(site.remit("tools", "shop_enter", "--json", cwd=root).stdout)
    assert {(each["app"], "method" in each) for each in listed} == {("shop", True), ("db", False)}
    assert "Try [REDACTED" in shown["summary"] and password not in str([listed, shown])


def test_history_has_no_call_of_a_like_named_app_elsewhere(site, app):
    root = another_workspace(site, "--openapi", site.world.folder / "api.json", "--base-url", app.origin)
    assert site.remit("call", "getPet", "--args", '{"id": 90210}', cwd=root).returncode == 0
    assert site.remit("call", "getPet", "--args", '{"id": 90211}').returncode == 0

    for client in (site.main, site.client("viewer")):
        assert [each["arguments"]["request"][-5:] for each in client.get("/history", search="pets/9021")] == [
            "90211"
        ]
    with site.serving("--repo", root) as server:
        refusal = site.client("operator", server, apps=("shop",)).post("/run", 409, prompt="hi")
    assert refusal["error"] == f"{root.name} is not trusted."


@pytest.mark.parametrize(
    ("flags", "role", "may"),
    [
        ((), "operator", False),
        ((), "approver", True),
        (("--confirm",), "operator", True),
        (("--separate-approver",), "approver", False),
    ],
)
def test_to_undo_a_write_to_a_database_is_a_write(site, tmp_path, flags, role, may):
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE pets (id integer PRIMARY KEY); INSERT INTO pets VALUES (1)")
        root = another_workspace(site, "--db", f"sqlite:///{tmp_path}/shop.db")
        site.remit("trust", "--yes", cwd=root)
        with site.serving("--repo", root, *flags) as server:
            ada = site.client(role, server)
            turn = ada.post("/run", 202, prompt=site.prompt(call("shop_delete_pets", id=1)))
            server.post(f"/approvals/{turn['approval']['id']}", approved=True)
            ada.ended(turn["chat"])
            assert not database.execute("SELECT * FROM pets").fetchall()

            ada.post(f"/chats/{turn['chat']}/undo", 200 if may else 403)

        assert bool(database.execute("SELECT * FROM pets").fetchall()) == may
