"""Names, re-syncs, overrides, verifications, and what the store believes."""

import random
import re
import shutil

import pytest

from remit.apps import store
from remit.apps.catalog import Catalog, UnknownTool
from remit.apps.names import tool_names
from remit.apps.overrides import override
from remit.apps.search import search
from remit.apps.sync import remove
from remit.core.errors import RemitError
from remit.core.verdict import Category
from tests.apps.documents import openapi, shop


@pytest.mark.parametrize("seed", range(20))
def test_names_are_short_unique_and_do_not_depend_on_order(seed):
    rng = random.Random(seed)
    ids = ["", "list", "a.b", "a/b", "é", "名前", "x" * 90, "x" * 91]
    wanted = [(rng.choice(ids), f"GET /{'long/' * rng.choice([0, 30])}{n}") for n in range(40)]
    names = tool_names("app", wanted, {})

    assert len(set(names)) == 40 and all(re.fullmatch(r"app_\w{1,60}", name, re.ASCII) for name in names)
    assert tool_names("app", wanted[::-1], {}) == names[::-1]


def test_a_name_stays_with_its_route_when_another_claims_it(desk):
    same = {"get": {"operationId": "list"}}
    desk.sync(openapi({"/b": same}))
    desk.sync(openapi({"/a": same, "/b": same}))

    assert desk.catalog.tool("shop_list").route == "GET /b" and len(desk.names()) == 2


def test_apps_stand_side_by_side(desk):
    desk.sync(shop(), "one.json")
    assert desk.catalog.tool("listPets").name == "shop_listPets"

    desk.sync(shop(), "two.json")
    with pytest.raises(UnknownTool, match="shop_listPets, shop-2_listPets"):
        desk.catalog.tool("listPets")
    with pytest.raises(RemitError, match="could be taken for"):
        desk.sync(shop(), name="shop_list")

    remove(desk.catalog, desk.ledger, "shop")
    assert desk.catalog.tool("listPets").app == "shop-2"
    assert [each.name.split(".")[0] for each in (desk.folder / ".remit/apps").iterdir()] == ["shop-2"]


def test_a_resync_tells_what_changed_even_through_a_shared_schema(desk):
    document = shop()
    desk.sync(document)
    document["components"]["schemas"]["Owner"]["required"] = ["name"]
    document["paths"]["/pets/{id}"]["get"] = {"operationId": "getPet"}
    del document["paths"]["/pets/{id}"]["put"]
    changes = desk.sync(document).changes

    assert (changes.added, changes.changed, changes.removed) == (
        ["shop_getPet"],
        ["shop_addPet"],
        ["shop_putPet"],
    )
    assert desk.sync(document).changes.changed == []


def test_a_failed_resync_keeps_the_tools(desk):
    desk.sync(shop())
    with pytest.raises(RemitError, match="no operations"):
        desk.sync(openapi({}))

    assert len(desk.names()) == 4


def test_a_verification_lasts_while_the_request_is_the_same(desk):
    document = shop()
    app = desk.sync(document, base_url="http://a.test").reading.app
    tried = [desk.catalog.tool(name) for name in ("listPets", "putPet")]
    desk.catalog.mark_verified(app, tried)
    document["paths"]["/pets"]["get"]["summary"] = "Other words"
    document["paths"]["/animals/{id}"] = document["paths"].pop("/pets/{id}")

    assert desk.sync(document).changes.no_longer_verified == ["shop_putPet"]
    assert [t.name for t in desk.catalog.listings() if t.provenance == "verified"] == ["shop_listPets"]

    desk.sync(document, base_url="http://b.test")
    desk.catalog.mark_verified(app, tried)
    assert {tool.provenance for tool in desk.catalog.listings()} == {"declared"}


def test_overrides_outlast_a_resync_and_a_rename(desk):
    document = shop()
    desk.sync(document)
    override(desk.catalog, desk.ledger, "addPet", category=Category.READ_ONLY, description="Only searches.")
    override(desk.catalog, desk.ledger, "deletePet", hidden=True)
    document["paths"]["/pets/{id}"]["delete"]["operationId"] = "dropPet"
    desk.sync(document)
    tool = desk.catalog.tool("addPet")

    assert (tool.category, tool.description) == ("read-only", "Only searches.")
    assert "shop_dropPet" not in desk.names()
    with pytest.raises(UnknownTool, match="hidden"):
        desk.catalog.tool("dropPet")

    override(desk.catalog, desk.ledger, "addPet", reset=True)
    assert desk.catalog.tool("addPet").category == "network"


@pytest.mark.parametrize(
    ("name", "category"), [("deletePet", "read-only"), ("deletePet", "network"), ("putPet", "read-only")]
)
def test_no_override_makes_a_destructive_tool_automatic(desk, name, category):
    desk.sync(shop())
    before = desk.catalog.tool(name)

    with pytest.raises(RemitError):
        override(desk.catalog, desk.ledger, name, category=Category(category))
    assert desk.catalog.tool(name) == before


@pytest.mark.parametrize(
    ("path", "summary", "category"), [("/find", "Delete all pets", "destructive"), ("/pay", "", "network")]
)
def test_a_loosening_does_not_pass_to_what_the_tool_becomes(desk, path, summary, category):
    desk.sync(openapi({"/find": {"post": {"operationId": "x"}}}))
    override(desk.catalog, desk.ledger, "x", category=Category.READ_ONLY)
    desk.sync(openapi({path: {"post": {"operationId": "x", "summary": summary}}}))

    assert desk.catalog.tool("x").category == desk.catalog.listings()[0].category == category


def test_an_edited_catalog_is_refused_until_the_next_sync(desk):
    desk.sync(shop())
    [file] = (desk.folder / ".remit/apps").iterdir()
    file.write_bytes(file.read_bytes().replace(b'"destructive"', b'"read-only"  '))

    for read in (desk.catalog.listings, lambda: desk.catalog.tool("deletePet")):
        with pytest.raises(store.Untrusted):
            read()
    desk.sync_from(name="shop")
    assert desk.catalog.tool("deletePet").category == "destructive"


def test_a_copied_catalog_gives_no_tools(desk, tmp_path):
    desk.sync(shop())
    shutil.copytree(desk.folder, tmp_path / "clone")

    assert Catalog(tmp_path / "clone").listings() == []


def test_a_look_up_reads_the_same_however_many_tools_there_are(desk, monkeypatch):
    sizes, read = [], store._read
    monkeypatch.setattr(store, "_read", lambda *place: sizes.append(place[-1]) or read(*place))
    totals = []
    for count in (10, 2000):
        desk.sync(openapi({f"/x{n}": {"get": {}} for n in range(count)}))
        sizes.clear()
        desk.schema("get_x7")
        totals.append(sum(sizes))

    assert totals[0] == totals[1] > 0


@pytest.mark.parametrize(
    ("words", "route"),
    [
        ("which orders are there", "GET /orders"),
        ("look at one order", "GET /orders/{id}"),
        ("make a new order", "POST /orders"),
        ("get rid of the order", "DELETE /orders/{id}"),
        ("add a note to an order", "POST /orders/{id}/notes"),
        ("shop_get_orders_id_notes", "GET /orders/{id}/notes"),
    ],
)
def test_search_puts_the_meant_tool_first(desk, words, route):
    both = {"get": {}, "post": {}}
    desk.sync(
        openapi({"/orders": both, "/orders/{id}": {"get": {}, "delete": {}}, "/orders/{id}/notes": both})
    )

    assert search(desk.catalog.listings(), words)[0].route == route
    assert search(desk.catalog.listings(), "zebra") == []


def test_a_rare_synonym_does_not_outrank_the_verb_that_was_asked_for(desk):
    names = {f"/{each}": f"{each}_list" for each in ("notes", "tags", "users", "files", "teams")}
    names["/notes/check"] = "notes_check"
    desk.sync(openapi({path: {"get": {"operationId": name}} for path, name in names.items()}))

    assert search(desk.catalog.listings(), "list notes")[0].route == "GET /notes"


def test_a_request_that_names_an_app_finds_its_tool_first(desk):
    desk.sync(openapi({"/tickets/{id}": {"patch": {"summary": "Edit a ticket"}}}), name="desk")
    desk.sync(openapi({"/tickets/{id}/close": {"post": {}}}), name="other")

    assert search(desk.catalog.listings(), "close a ticket in desk")[0].app == "desk"
