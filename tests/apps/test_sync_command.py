"""`remit sync` and `remit tools`, as a user runs them."""

import json
import signal

from tests.apps.documents import openapi, serving, shop
from tests.support.secret_service import Session


def tools(world, *arguments, **options):
    done = world.remit("tools", "--json", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def stored_bytes(world):
    return b"".join(each.read_bytes() for each in world.home.rglob("*") if each.is_file())


def test_sync_list_search_override_and_remove(world):
    world.commit({"api.json": json.dumps(shop()), "src/a.txt": ""})
    done = world.remit(
        "sync", "--openapi", "../api.json", "--base-url", "localhost:9", cwd=world.repo / "src"
    )

    assert done.stdout == "shop: 4 tools (1 read-only, 2 network, 1 destructive) at http://localhost:9\n"
    assert "apps" not in world.git("status", "--porcelain", "-uall")
    facts = {"name": "shop_listPets", "category": "read-only", "provenance": "declared"}
    assert tools(world)[0].items() >= (facts | {"method": "GET", "path": "/pets"}).items()
    assert tools(world, "--search", "remove a pet")[0]["name"] == "shop_deletePet"
    assert list(tools(world, "addPet")["input_schema"]["properties"]) == ["body"]
    assert "shop_addPet" in world.remit("tools", "addPets").stderr

    assert tools(world, "putPet", "--hide")["hidden"]
    assert world.remit("tools", "deletePet", "--category", "read-only").returncode == 1
    assert "No tool changed." in world.remit("sync").stdout
    assert (len(tools(world)), len(tools(world, "--all"))) == (3, 4)

    assert world.remit("sync", "--remove", "shop").returncode == 0
    assert tools(world) == []
    assert [each["action"] for each in world.history()] == ["sync", "override", "sync", "remove_app"]


def test_several_documents_make_one_app_with_a_name_and_one_each_without(world):
    world.write({"a.json": json.dumps(shop()), "b.json": json.dumps(openapi({"/x": {"get": {}}}))})
    world.remit("sync", "--openapi", "a.json", "--openapi", "b.json", "--name", "both")
    world.remit("sync", "--openapi", "a.json", "--openapi", "b.json")

    assert [tool["app"] for tool in tools(world)] == ["both"] * 5 + ["shop"] * 4 + ["shop-2"]


def test_it_works_in_the_home_folder(world):
    world.write({"api.json": json.dumps(shop())}, world.home)
    at_home = {"cwd": world.home, "env": {"REMIT_HOME": str(world.home / ".remit")}}
    world.remit("sync", "--openapi", "api.json", **at_home)

    assert len(tools(world, **at_home)) == 4


def test_a_committed_catalog_is_not_written_to(world):
    world.commit({"api.json": json.dumps(shop()), ".remit/apps/shop.0.jsonl": "{}"})

    assert "is in git" in world.remit("sync", "--openapi", "api.json").stderr
    assert tools(world) == []


def test_a_fetch_is_on_record_and_its_credential_is_in_no_file(world):
    with serving({"/api.json": shop()}) as server:
        url, header = f"{server.origin}/api.json", "Authorization: token env:KEY"
        world.remit("sync", "--openapi", url, "--auth-header", header, env={"KEY": "open-sesame"})
    fetch = world.history()[0]

    assert server.seen[0][1]["Authorization"] == "token open-sesame"
    assert (fetch["action"], fetch["arguments"], fetch["status"]) == ("fetch", {"url": url}, "ok")
    assert b"open-sesame" not in stored_bytes(world)


def test_a_literal_secret_moves_to_the_keychain_and_goes_with_the_app(world):
    with Session(world) as session, serving({"/api.json": shop()}) as server:
        session.start_keyring()
        world.remit("sync", "--openapi", f"{server.origin}/api.json", "--auth-header", "X-Key: open-sesame")
        world.remit("sync")

        assert list(session.entries().values()) == ["open-sesame"]
        assert [headers["X-Key"] for _, headers in server.seen] == ["open-sesame"] * 2
        assert b"open-sesame" not in stored_bytes(world)

        world.remit("sync", "--remove", "shop")
        assert session.entries() == {}


def test_a_documents_text_is_inert_on_a_terminal(world):
    operation = {
        "summary": "\x1b[2Ja",
        "description": "\x9b2J",
        "parameters": [{"name": "\x9b", "in": "query"}],
    }
    world.write({"api.json": json.dumps(openapi({"/x": {"get": operation}, "/\x1b": {"get": {}}}))})
    runs = [
        world.remit(*each) for each in (("sync", "--openapi", "api.json"), ("tools",), ("tools", "get_x"))
    ]

    assert all(each.stdout and {"\x1b", "\x9b"}.isdisjoint(each.stdout + each.stderr) for each in runs)


def test_watch_follows_a_referenced_file_and_outlasts_a_broken_document(world):
    root = json.dumps(openapi({"/x": {"$ref": "x.yaml"}}, servers=[{"url": "https://shop.test"}]))
    world.write({"api.json": root, "x.yaml": "get: {}"})
    with world.start("sync", "--openapi", "api.json", "--watch", "--json") as process:
        try:
            assert json.loads(process.stdout.readline())["added"] == ["shop_get_x"]
            assert "Watching" in process.stderr.readline()
            world.write({"draft": "<html>"})
            (world.repo / "draft").replace(world.repo / "api.json")
            assert "stay as they were" in process.stderr.readline()
            world.write({"api.json": root})
            assert json.loads(process.stdout.readline())["added"] == []
            world.write({"x.yaml": "get: {}\npost: {}"})
            assert json.loads(process.stdout.readline())["added"] == ["shop_post_x"]
        finally:
            process.send_signal(signal.SIGINT)

    assert process.returncode == 0
    assert [each["action"] for each in world.history()] == ["sync", "sync"]  # only those with news
