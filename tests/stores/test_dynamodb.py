import json
import random

import boto3
import pytest

from remit.core.errors import RemitError, ToolError
from remit.effects.databases.dynamo_service import DynamoService
from tests.calling.support import Answer, serving
from tests.support.fake_secrets import draw
from tests.support.stores import losing_replies

pytestmark = pytest.mark.servers
KEY = {"user": "ann", "n": 1}


def address(port, more=""):
    return f"dynamodb://eu-west-1?endpoint=http://127.0.0.1:{port}{more}"


def key_schema(*names):
    return [{"AttributeName": n, "KeyType": kind} for n, kind in zip(names, ("HASH", "RANGE"), strict=False)]


@pytest.fixture(scope="module")
def client(moto_port):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.client("dynamodb", "eu-west-1", endpoint_url=f"http://127.0.0.1:{moto_port}", **keys)


@pytest.fixture
def table(store, client, moto_port, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", draw(random.Random(1), 40))
    types = {"user": "S", "n": "N", "state": "S"}
    client.create_table(
        TableName="orders",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=key_schema("user", "n"),
        AttributeDefinitions=[{"AttributeName": n, "AttributeType": kind} for n, kind in types.items()],
        GlobalSecondaryIndexes=[
            {
                "IndexName": "by_state",
                "KeySchema": key_schema("state"),
                "Projection": {"ProjectionType": "ALL"},
            }
        ],
    )
    common = {"user": {"S": "ann"}, "state": {"S": "open"}, "api_token": {"S": "plum"}}
    puts = [{"PutRequest": {"Item": common | {"n": {"N": str(n)}}}} for n in range(25)]
    client.batch_write_item(RequestItems={"orders": puts})
    store.connect(address(moto_port))
    yield
    client.delete_table(TableName="orders")


def test_pages_miss_and_repeat_nothing(store, table):
    state = {"names": {"#s": "state"}, "values": {":s": "open"}, "limit": 7}
    for pages in (
        store.pages("orders_scan", limit=7),
        store.pages("orders_scan", filter="#s = :s", **state),
        store.pages("orders_scan", filter="#s = :s", index="by_state", **state),
        store.pages("orders_query", key_condition="#s = :s", index="by_state", **state),
    ):
        assert max(map(len, pages)) == 7
        assert sorted(each["n"] for page in pages for each in page) == list(range(25))


def test_values_go_in_and_come_back(store, table):
    item = {"user": "bo", "n": 2.5, "big": {"$number": "1" * 30}, "tags": {"$set": ["a", "b"]}}
    item |= {"data": {"$binary": "/w=="}, "more": {"list": [None, True]}}
    store.value("orders_put", item=item)
    assert store.value("orders_get", key={"user": "bo", "n": 2.5}) == item
    assert store.value("partiql", statement="SELECT * FROM orders WHERE n = ?", parameters=[2.5]) == [item]
    with pytest.raises(ToolError, match="Wrong arguments"):
        store.call("orders_get", {"key": {"user": "bo", "n": "2.5"}})


def test_put_never_replaces_and_update_never_makes(store, table):
    assert "exists" in store.call("orders_put", {"item": KEY}).headline
    absent = {"key": KEY | {"n": 99}, "set": {"a": 1}}
    assert store.call("orders_update", absent).status == "failed"
    either = {"condition": "attribute_exists(a) OR attribute_not_exists(a)"}
    assert store.call("orders_update", absent | either).status == "failed"
    changed = store.value("orders_update", key=KEY, set={"a.b = c": "x"}, add={"count": 2})
    assert changed == KEY | {"state": "open", "api_token": "[masked]", "a.b = c": "x", "count": 2}
    assert store.category("orders_update", key=KEY, remove=["state"]) == "destructive"
    with pytest.raises(ToolError, match="would be stored"):
        store.prepared("orders_put", item=changed, overwrite=True)
    asked, _ = store.approved("orders_put", item=KEY, overwrite=True)
    assert '"state":"open"' in asked and "plum" not in asked
    assert json.loads(store.approved("orders_delete", key=KEY)[1].text) == KEY
    assert store.call("orders_get", {"key": KEY}).headline == "no such item"


def test_a_secret_attribute_cannot_be_probed(store, table):
    with pytest.raises(ToolError, match="masked"):
        store.call("orders_scan", {"filter": "#t > :t", "names": {"#t": "api_token"}, "values": {":t": "p"}})
    with pytest.raises(ToolError, match="masked"):
        store.call("partiql", {"statement": 'SELECT "secrets".a FROM orders'})


def test_a_table_of_keys_has_them_masked_in_a_statement_too(store, table, client):
    client.create_table(
        TableName="api_keys",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=key_schema("id"),
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
    )
    client.put_item(TableName="api_keys", Item={"id": {"S": "a"}, "key": {"S": "plum"}})
    try:
        assert store.value("partiql", statement="SELECT * FROM api_keys") == [{"id": "a", "key": "[masked]"}]
        with pytest.raises(ToolError, match="masked"):
            store.call("partiql", {"statement": """SELECT id FROM "api_keys" WHERE "key" > 'p'"""})
    finally:
        client.delete_table(TableName="api_keys")


def test_a_write_whose_reply_is_lost_is_unknown_and_sent_once(store, table, moto_port, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "5")
    with losing_replies(moto_port, b"UpdateItem") as relay:
        store.connect(address(relay.port))
        assert store.call("orders_update", {"key": KEY, "add": {"count": 1}}).status == "unknown"
        assert (relay.marked, store.value("orders_get", key=KEY)["count"]) == (1, 1)
    with pytest.raises(ToolError, match="Nothing was sent"):
        store.call("orders_put", {"item": KEY})


def test_a_server_error_leaves_a_write_unknown(store, table, client):
    described = json.loads(json.dumps(client.describe_table(TableName="orders"), default=lambda _: 0))
    with serving(lambda seen: Answer({}, 500) if b"Item" in seen.body else described) as server:
        store.connect(address(server.server_port, "&tables=orders"))
        assert store.call("orders_put", {"item": KEY}).status == "unknown"
    assert len(server.seen) == 2


def test_only_the_address_says_where_requests_go(store, table, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    unused = DynamoService("eu-west-1", "", "", 1, use_proxy=False)
    assert unused._client.meta.endpoint_url == "https://dynamodb.eu-west-1.amazonaws.com"


def test_the_metadata_service_is_not_asked_for_credentials(store, moto_port, monkeypatch):
    with serving(lambda seen: Answer({}, 404)) as metadata:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.origin)
        monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        with pytest.raises(RemitError, match="no AWS credentials"):
            store.connect(address(moto_port))
    assert not metadata.seen


@pytest.mark.parametrize("rest", ["localhost:8000", "local", "eu-west-1?endpiont=x", "eu-west-1?endpoint="])
def test_a_doubtful_address_is_refused(store, rest):
    with pytest.raises(RemitError, match="dynamodb://REGION"):
        store.connect(f"dynamodb://{rest}")
