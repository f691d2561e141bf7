"""Documents at an address, and where a credential may go."""

import pytest

from remit.apps import auth_headers
from remit.apps.openapi import sources
from remit.core.errors import RemitError
from tests.apps.documents import openapi, serving, shop, taking

AUTH = {"auth_headers": ["Authorization: token env:SHOP_TOKEN"]}


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "sesame")


def test_a_bare_address_is_searched_in_the_usual_places(desk):
    pages = {"/": (302, {"Location": "/login"}), "/openapi.json": b"<html>", "/v3/api-docs": shop()}
    with serving(pages) as server:
        desk.sync_from(server.origin.removeprefix("http://"))

    assert len(desk.names()) == 4 and desk.catalog.app("shop").origin == server.origin


def test_a_blanket_401_asks_for_a_credential(desk):
    with serving({"/": (401, {})}) as server, pytest.raises(RemitError, match=r"HTTP 401.*--auth-header"):
        desk.sync_from(server.origin)


def test_nothing_in_a_document_steers_a_request_elsewhere(desk):
    with serving({"/s.json": {}}) as other:
        references = [f"{other.origin}/s.json", "moved.json", "/logout", "delete.yaml"]
        paths = {"/x": {"post": taking({"allOf": [{"$ref": each} for each in references]})}}
        pages = {
            "/api.json": openapi(paths, servers=[{"url": f"{other.origin}/v1"}]),
            "/moved.json": (307, {"Location": f"{other.origin}/s.json"}),
            "/delete.yaml": b"type: string",
        }
        with serving(pages) as server:
            desk.sync_from(f"{server.origin}/api.json", **AUTH)

    assert other.seen == []
    assert [path for path, _ in server.seen] == ["/api.json", "/moved.json", "/delete.yaml"]
    assert {headers["Authorization"] for _, headers in server.seen} == {"token sesame"}
    assert desk.catalog.app("shop").origin == server.origin
    assert desk.schema("add")["properties"]["body"]["allOf"] == [{}, {}, {}, {"type": "string"}]


def test_the_documents_host_gets_no_credential_that_is_for_the_base_url(desk):
    with serving({"/api.json": shop()}) as server:
        desk.sync_from(f"{server.origin}/api.json", base_url="https://shop.test", **AUTH)

    assert server.seen[0][1]["Authorization"] is None


def test_a_credential_needs_an_origin_that_the_user_named(desk):
    with pytest.raises(RemitError, match="--base-url"):
        desk.sync(shop(servers=[{"url": "https://shop.test"}]), **AUTH)

    desk.sync(shop(), base_url="https://shop.test", **AUTH)
    with pytest.raises(RemitError, match=r"is for https://shop\.test"):
        desk.sync(shop(), base_url="https://other.test")


def test_a_changed_document_does_not_move_the_app(desk):
    desk.sync(shop(servers=[{"url": "https://shop.test"}]))
    notes = desk.sync(shop(servers=[{"url": "https://other.test"}])).reading.notes

    assert desk.catalog.app("shop").origin == "https://shop.test" and "other.test" in notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"base_url": "https://me:sesame@shop.test"},
        {"base_url": "https://shop.test/?api_key=sesame"},
        {"auth_headers": ["Bearer sesame"]},
        {"auth_headers": ["X-Key: sesame\r\nHost: a"]},
        {"auth_headers": ["X-Key: sesame"]},  # and there is no keychain
        {"auth_headers": ["X-Key: id=sesame; key=env:SHOP_TOKEN"]},
    ],
)
def test_a_secret_that_cannot_be_kept_is_refused_and_not_repeated(desk, options):
    with pytest.raises(RemitError) as refusal:
        desk.sync(shop(), **{"base_url": "https://shop.test"} | options)

    assert "sesame" not in str(refusal.value) and desk.catalog.apps() == []


def test_a_variable_may_name_a_file(tmp_path):
    (tmp_path / "key").write_text("sesame\n")
    [header] = auth_headers.parse(["X-Key: v=env:KEY"])

    assert auth_headers.resolve(header, {"KEY_FILE": str(tmp_path / "key")}) == ("v=sesame", ["sesame"])
    with pytest.raises(RemitError, match="KEY is not set"):
        auth_headers.resolve(header, {})


def test_a_fetch_has_limits(desk, monkeypatch):
    pages = {"/big.json": b" " * (33 << 20), "/loop.json": (302, {"Location": "/loop.json"})}
    with serving(pages) as server:
        for name, answer in (("big", "over 32 MB"), ("loop", "more than 5 times")):
            with pytest.raises(RemitError, match=answer):
                desk.sync_from(f"{server.origin}/{name}.json")
        server.shutdown()  # it still listens, and never answers
        monkeypatch.setattr(sources, "SECONDS_EACH", 0.1)
        with pytest.raises(RemitError, match="timed out"):
            desk.sync_from(f"{server.origin}/big.json")
