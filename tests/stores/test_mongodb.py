import datetime
import itertools
import json
import random
import uuid

import bson
import pymongo
import pytest

from remit.core.errors import Blocked, RemitError, ToolError
from tests.support.fake_secrets import draw
from tests.support.stores import losing_replies

pytestmark = pytest.mark.servers
_numbers = itertools.count()


@pytest.fixture
def db(mongo_port, store):
    with pymongo.MongoClient("127.0.0.1", mongo_port, uuidRepresentation="standard") as client:
        db = client[f"shop{next(_numbers)}"]
        db.users.insert_many({"_id": n, "age": n % 3, "login": {"password_hash": "plum"}} for n in range(130))
        store.connect(f"mongodb://127.0.0.1:{mongo_port}/{db.name}")
        yield db
        client.drop_database(db)


def test_collections_and_views_become_tools(store, db, mongo_port):
    db.command({"create": "adults", "viewOn": "users", "pipeline": []})
    assert store.connect(f"mongodb://127.0.0.1:{mongo_port}").reading.app.title == db.name
    assert [each for each in store.names() if "adults" in each] == [
        f"s_adults_{action}" for action in ("find", "count", "aggregate")
    ]
    assert "age (int), login (object)" in store.catalog.tool("users_find").description
    with pytest.raises(RemitError, match="can't be used"):
        store.connect(f"mongodb://127.0.0.1:{mongo_port}/a?tsl=true")


def test_pages_miss_and_repeat_nothing(store, db):
    for pages in (
        store.pages("users_find", sort={"age": 1}, limit=20),
        store.pages("users_aggregate", pipeline=[{"$sort": {"_id": -1}}], limit=65),
        store.pages("users_aggregate", pipeline=[{"$sort": {"age": 1}}], limit=20),
        store.pages("users_aggregate", pipeline=[{"$group": {"_id": "$_id"}}], limit=20),
        store.pages("users_aggregate", pipeline=[{"$sortByCount": "$_id"}], limit=20),
    ):
        assert all(pages) and sorted(each["_id"] for page in pages for each in page) == list(range(130))
    assert store.value("users_count", filter={"age": 1}) == {"count": 43}
    assert store.value("users_count", filter={"age": 7}) == {"count": 0}
    assert "more" in store.call("command", {"command": {"find": "users"}}).notes[0]
    assert db.command("serverStatus")["metrics"]["cursor"]["open"]["total"] == 0


def test_a_page_ends_at_its_size(store, db):
    db.users.update_many({"_id": {"$lt": 3}}, {"$set": {"text": "a " * 200_000}})
    assert store.call("users_find").next_page == {"offset": 2}
    db.users.update_one({"_id": 0}, {"$set": {"text": "a " * 600_000}})
    reply = store.call("users_find")
    assert reply.is_cut and reply.next_page == {"offset": 1} and len(reply.text) <= 1 << 20


def test_values_are_readable_and_go_back_the_same(store, db):
    original = {
        "_id": bson.ObjectId(),
        "at": datetime.datetime(2030, 1, 31),
        "price": bson.Decimal128("1.10"),
        "uuid": uuid.UUID(int=1),
        "more": [b"\xff", float("inf"), 2**60, bson.Timestamp(1, 2), 1.5, None],
    }
    db.users.insert_one(original)
    [found] = store.value("users_find", filter={"_id": {"$oid": str(original["_id"])}})
    assert (found["at"], found["uuid"]) == (
        {"$date": "2030-01-31T00:00:00Z"},
        {"$uuid": str(original["uuid"])},
    )
    [made] = store.value("users_insert", documents=[{k: v for k, v in found.items() if k != "_id"}])["ids"]
    assert db.users.find_one(bson.ObjectId(made["$oid"])) | {"_id": original["_id"]} == original
    assert "$oid" in store.call("users_find", {"filter": {"_id": made["$oid"]}}).notes[0]
    for wrong in ({"$oid": "x"}, {"$date": "soon"}, {"$numberDecimal": "x"}, {"$date": 0, "$ne": 1}, 2**70):
        with pytest.raises(ToolError, match="Extended JSON"):
            store.call("users_find", {"filter": {"a": wrong}})


def test_a_pattern_keeps_the_operators_beside_it(store, db):
    db.users.insert_many([{"name": "ann"}, {"name": "amy"}])
    assert store.value("users_count", filter={"name": {"$regex": "^a", "$ne": "ann"}}) == {"count": 1}


def test_secret_fields_are_masked_and_keep_their_names(store, db):
    [found] = store.value("users_find", limit=1)
    assert found["login"] == {"password_hash": "[masked]"}
    for name, arguments in (
        ("users_find", {"projection": {"x": "$login.password_hash"}}),
        ("users_count", {"filter": {"login.password_hash": {"$regex": "^p"}}}),
        ("users_aggregate", {"pipeline": [{"$project": {"x": {"$objectToArray": "$login"}}}]}),
        ("command", {"command": {"distinct": "users", "key": "login.password_hash"}}),
        ("users_update", {"filter": {"_id": 0}, "update": {"$set": found}}),
    ):
        with pytest.raises(ToolError, match="masked"):
            store.call(name, arguments)
    assert (
        store.value("users_update", filter={"_id": 0}, update={"$set": {"api_token": "$x"}})["changed"] == 1
    )


def test_many_documents_change_only_once_they_were_shown(store, db):
    assert store.value("users_update", filter={"_id": 1}, update={"$set": {"age": 9}}) == {
        "matched": 1,
        "changed": 1,
    }
    asked, reply = store.approved("users_delete", filter={"age": 0}, many=True)
    assert "matches 44 documents" in asked and "and 34 more" in asked and "plum" not in asked
    assert json.loads(reply.text) == {"deleted": 44} and db.users.count_documents({}) == 86
    with pytest.raises(ToolError, match="replace the whole"):
        store.call("users_update", {"filter": {"_id": 1}, "update": {"age": 1}})


def test_a_read_that_writes_or_runs_code_is_destructive(store, db):
    with pytest.raises(ToolError, match="read-only"):
        store.call("users_aggregate", {"pipeline": [{"$out": "copy"}]}, read_only=True)
    with pytest.raises(Blocked):
        store.call("users_find", {"filter": {"$where": "true"}})
    assert not hasattr(store.prepared("users_delete", filter={"$where": "true"}), "preview")
    assert db.list_collection_names() == ["users"]
    assert store.approved("users_aggregate", pipeline=[{"$out": "copy"}])[1].status == "ok"
    assert db.copy.count_documents({}) == 130


def test_an_insert_that_fails_part_way_says_what_was_stored(store, db):
    reply = store.call("users_insert", {"documents": [{"_id": "new"}, {"_id": 1}, {"_id": "later"}]})
    assert reply.status == "failed" and json.loads(reply.text)["ids"] == ["new"] and "E11000" in reply.text


def test_a_write_whose_reply_is_lost_is_unknown_and_sent_once(store, db, mongo_port):
    with losing_replies(mongo_port, b"$inc") as relay:
        store.connect(f"mongodb://127.0.0.1:{relay.port}/{db.name}?retryWrites=true&w=majority")
        reply = store.call("users_update", {"filter": {"_id": 0}, "update": {"$inc": {"age": 1}}})
        options = store.caller.link("s")._server._client.options
    assert (reply.status, relay.marked, db.users.find_one(0)["age"]) == ("unknown", 1, 1)
    assert not options.retry_writes  # only a replica set would show it


def test_the_server_stops_a_slow_query(store, db, monkeypatch):
    monkeypatch.setenv("REMIT_APP_TIMEOUT", "2")
    unwinding = [[{"$set": {"n": {"$range": [0, 1000]}}}, {"$unwind": "$n"}]] * 4
    reply = store.call("users_aggregate", {"pipeline": [*itertools.chain(*unwinding), {"$count": "n"}]})
    assert reply.status == "failed" and "time" in reply.headline


def test_a_password_is_checked_and_never_shown(store, db, mongo_port, monkeypatch):
    password = draw(random.Random(1), 12) + "@/%"
    db.command({"createUser": "ann", "pwd": password, "roles": ["read"]})
    url = f"mongodb://ann:env:SECRET@127.0.0.1:{mongo_port}/{db.name}"
    monkeypatch.setenv("SECRET", f"{password}x")
    with pytest.raises(RemitError, match="Authentication failed") as refusal:
        store.connect(url)
    assert password[:12] not in str(refusal.value)
    monkeypatch.setenv("SECRET", password)
    store.connect(url)
    assert store.value("users_count") == {"count": 130}


def test_a_collection_of_keys_has_them_masked(store, db, mongo_port):
    db.api_keys.insert_one({"_id": 1, "key": "plum", "settings": '{"password": "plum"}'})
    store.connect(f"mongodb://127.0.0.1:{mongo_port}/{db.name}")
    assert store.value("api_keys_find") == [
        {"_id": 1, "key": "[masked]", "settings": '{"password":"[masked]"}'}
    ]
    assert "plum" not in store.call("command", {"command": {"find": "api_keys"}}).text
    assert (
        "plum"
        not in store.call(
            "users_aggregate", {"pipeline": [{"$match": {"_id": 0}}, {"$unionWith": "api_keys"}]}
        ).text
    )
    assert "plum" not in store.approved("api_keys_delete", filter={})[0]
    with pytest.raises(ToolError, match="is masked"):
        store.call("api_keys_find", {"projection": {"k": "$key"}})
