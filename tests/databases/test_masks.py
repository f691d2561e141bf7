"""No way of asking tells the value of a masked column."""

import json

import pytest

from remit.apps.masking import MASK, is_secret, is_secret_in, masked
from remit.core.errors import RemitError, ToolError
from remit.ledger.log import Ledger
from tests.databases.conftest import HASH, only

WAYS = {
    "postgres mysql sqlite": [
        "SELECT * FROM users",
        "SELECT u.* FROM users u",
        "SELECT PASSWORD_HASH AS p FROM users ORDER BY p",
        "SELECT upper(password_hash) FROM users",
        "SELECT id FROM users WHERE password_hash LIKE 'a%'",
        "SELECT id FROM users ORDER BY password_hash",
        "SELECT * FROM users ORDER BY 4",
        "SELECT max(p) FROM (SELECT password_hash AS p FROM users) AS t",
        "WITH t (a, b, c, d) AS (SELECT * FROM users) SELECT d, length(d) FROM t WHERE d > 'b'",
        "WITH users AS (SELECT * FROM users) SELECT * FROM users",
        "SELECT 1, 'a', 1, 'b' UNION SELECT * FROM users",
        "SELECT id FROM users NATURAL JOIN (SELECT 'x' AS a) AS t",
        "SELECT 1 AS x WHERE (1, 'Ann', 30, 'b') > (SELECT * FROM users WHERE id = 1)",
        "SELECT*FROM users",
        "SELECT u.*, v.* FROM users u, users v ORDER BY 4, 5",
        "SELECT *, (SELECT max(d) FROM (SELECT 1, 'a', 2, 'b' AS d UNION SELECT * FROM users) t) FROM users",
        "SELECT * FROM (SELECT * FROM (SELECT * FROM users) a) b",
        "SELECT * FROM (users JOIN orders ON user_id = users.id)",
        "SELECT * FROM renamed",
        "SELECT * FROM nested",
        "SELECT * FROM whole",
        "SELECT id FROM renamed WHERE p > 'b'",
        "UPDATE users SET name = password_hash WHERE id = 1",
        "UPDATE users SET age = 30 WHERE id = 1 AND password_hash > 'b'",
        "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM users WHERE password_hash > 'b')",
        "INSERT INTO copy SELECT * FROM users",
        "CREATE TABLE more (a) AS SELECT * FROM users",
        "ALTER TABLE users RENAME COLUMN password_hash TO p",
    ],
    "postgres": [
        "SELECT row_to_json(u), u::text, u.to_json FROM users u",
        "SELECT to_jsonb(users) FROM public.users",
        "SELECT u.to_json FROM users u",
        "SELECT d FROM users u (a, b, c, d)",
        "SELECT j::text FROM (users u CROSS JOIN orders o (x, y, z)) j",
        "SELECT j::text FROM (orders o (x, y, z) CROSS JOIN users u) j",
        "SELECT (u).password_hash || '' FROM users u",
        "SELECT password_hash(u) FROM users u",
        "SELECT count(DISTINCT u.*) FROM users u WHERE u.*::text ~ 'ann'",
        "SELECT * FROM (TABLE users) t",
        "SELECT * FROM ONLY users",
        "CREATE TABLE more2 (a, b, c, d) AS TABLE users",
        "DELETE FROM orders USING users WHERE false RETURNING password_hash",
        "SELECT name::int FROM (SELECT users::text AS name FROM users) t",
        "SELECT x FROM users, LATERAL (SELECT users::text) l (x)",
        "UPDATE users SET age = 30 WHERE id = 1 RETURNING *",
        "UPDATE users SET age = 30 WHERE id = 1 RETURNING users::text",
        "UPDATE users SET age = 30 WHERE id = 1 RETURNING password_hash AS p",
        "UPDATE orders SET total = total FROM users WHERE orders.id = 1 AND users.id = 1 RETURNING *",
        "UPDATE orders SET total = total FROM renamed r WHERE orders.id = 1 AND r.id = 1 RETURNING p",
        "UPDATE users SET name = NULL WHERE id = 1",
    ],
    "mysql": ["SELECT concat(`pássword_hash`) FROM users", "SELECT hex(`PASSWORD_HASH`) FROM users"],
    "sqlite": [
        "SELECT * FROM 'users'",
        "SELECT hex(u.'password_hash') FROM users u",
        "SELECT hex([password_hash]) FROM main.USERS",
        f"SELECT (1, 'Ann', 30, '{HASH}') IN users AS x",
        f"SELECT (1, 'Ann', 30, '{HASH}') IN 'users' AS x",
        "UPDATE users SET age = 30 WHERE id = 1 RETURNING *",
    ],
}


def test_no_answer_depends_on_a_masked_value(shop):
    shop.sync("""CREATE VIEW renamed AS SELECT id, upper(password_hash) AS p FROM users;
        CREATE VIEW nested (n, q) AS SELECT * FROM renamed;
        CREATE VIEW whole AS SELECT 'x' AS a, 'y' AS b, 'z' AS c
          UNION SELECT name, name, password_hash FROM users;
        CREATE TABLE copy (a integer, b text, c integer, d text)""")

    def answer(statement):
        try:
            return shop.reply("sql", {"statement": statement}).text
        except ToolError as error:
            return error.message

    ways = [each for dialects, listed in WAYS.items() if shop.dialect in dialects for each in listed]
    shop.run("UPDATE users SET password_hash = 'mm' WHERE id = 2")
    first = {each: answer(each) for each in ways}
    shop.run("UPDATE users SET password_hash = 'zz' WHERE id = 1; UPDATE users SET age = 40 WHERE id = 2")
    assert {each: answer(each) for each in ways} == first
    assert not [each for each in [*first.values(), *map(str, shop.asked)] if "hashhash" in each.lower()]
    assert shop.dump("copy") == [[]] and len(shop.dump()[1]) == 3


def test_what_tells_nothing_is_allowed(shop):
    ann = {"id": 1, "name": "Ann", "age": 30, "password_hash": MASK}
    assert shop.call("get_users", {"id": 1}) == ann
    assert shop.sql("SELECT * FROM users WHERE password_hash IS NOT NULL") == [ann]
    assert shop.sql("SELECT users.password_hash AS p FROM users ORDER BY id") == [{"p": MASK}, {"p": None}]
    assert shop.sql("SELECT count(password_hash) AS n FROM users") == [{"n": 1}]
    joined = "SELECT u.* FROM orders o JOIN users AS u ON u.id = o.user_id WHERE o.id = 1"
    assert shop.sql(joined) == [ann]
    shop.sql("UPDATE users SET password_hash = NULL WHERE id = 1")
    shop.sql("INSERT INTO users (name, password_hash) VALUES ('Cy', 'x')")
    shop.run("CREATE TABLE other (id integer PRIMARY KEY, users integer)")
    shop.sql("UPDATE other SET users = users + 1")
    shop.sql("DELETE FROM users WHERE NOT EXISTS (SELECT * FROM orders WHERE user_id = users.id)")
    assert shop.run("SELECT password_hash FROM users") == [(None,), (None,)]
    shop.sync(
        "CREATE VIEW v AS SELECT name, password_hash AS p FROM users; UPDATE users SET password_hash = 'x'"
    )
    assert shop.call("list_v", {"where": {"name": "Ann"}}) == [{"name": "Ann", "p": MASK}]


def test_typed_tools_neither_filter_by_a_mask_nor_store_one(shop):
    for tool, arguments in (
        ("list_users", {"where": {"password_hash": {"like": "a%"}}}),
        ("list_users", {"order_by": ["-password_hash"]}),
        ("update_users", {"id": 1, "body": {"password_hash": MASK}}),
        ("sql", {"statement": f"UPDATE users SET password_hash = '{MASK}' WHERE id = 1"}),
    ):
        with pytest.raises(ToolError):
            shop.call(tool, arguments)
    assert shop.dump()[0][0][3] == HASH


def test_a_column_added_since_the_sync_is_masked(shop):
    shop.run("ALTER TABLE orders ADD COLUMN api_token text; UPDATE orders SET api_token = 'plain'")
    assert shop.call("get_orders", {"id": 1})["api_token"] == MASK
    assert shop.sql("SELECT * FROM orders")[0]["api_token"] == MASK


def test_secret_fields_of_json_and_secret_keys_are_masked(db):
    db.sync(
        "CREATE TABLE t (id integer PRIMARY KEY, j json);"
        'CREATE TABLE authtoken_token ("key" varchar(9) PRIMARY KEY)'
    )
    db.call("insert_t", {"body": {"id": 1, "j": {"a": [{"apiKey": "plain", "b": 1}]}}})
    db.run("INSERT INTO authtoken_token VALUES ('plain')")
    assert db.call("get_t", {"id": 1})["j"] == {"a": [{"apiKey": MASK, "b": 1}]}
    assert "plain" not in str(db.sql("SELECT j FROM t"))
    path = "j -> 'a' -> 0 ->> 'apiKey'" if db.dialect == "postgres" else "json_extract(j, '$.a[0].apiKey')"
    with pytest.raises(ToolError, match="apiKey is masked"):
        db.sql(f"SELECT {path} FROM t")
    assert db.call("list_authtoken_token") == [{"key": MASK}]
    db.sql("DELETE FROM authtoken_token")
    db.run("INSERT INTO authtoken_token VALUES ('plain'); INSERT INTO t (id) VALUES (2)")
    assert "plain" not in db.asked[-1].summary and "were that way" in db.undo().message


SETTINGS = {"theme": "dark", "mail": {"host": "a", "password": "plum"}}
PICK = {
    "postgres": "j::json -> '{}' ->> '{}'",
    "mysql": "json_value(j, '$.{}.{}')",
    "sqlite": "j ->> '$.{}.{}'",
}
SLICES = {
    "postgres mysql sqlite": [
        "SELECT replace(concat(j), 'pass', '') FROM t",
        "SELECT id FROM t WHERE j LIKE '%pl%'",
        "SELECT replace(x, 'pass', '') FROM (SELECT j AS x FROM t) s",
        "SELECT replace(j, 'pass', '') FROM (SELECT * FROM t) s",
        "WITH s (a, b, c) AS (SELECT * FROM t) SELECT replace(b, 'pass', '') FROM s",
        "UPDATE t SET note = replace(j, 'pass', '') WHERE id = 1",
    ],
    "postgres": [
        "SELECT replace(t::text, 'pass', '') FROM t",
        "SELECT value FROM t, json_each_text(j::json -> 'mail')",
        "SELECT j::json -> 'mail' ->> ('pass' || 'word') FROM t",
        "SELECT replace(j::json #>> '{mail}', 'pass', '') FROM t",
    ],
    "mysql": ["SELECT json_extract(j, '$.mail.*') FROM t", "SELECT json_value(j, '$.mail.password') FROM t"],
    "sqlite": ["SELECT value FROM t, json_tree(j)", "SELECT replace(j ->> 'mail', 'pass', '') FROM t"],
}


@pytest.mark.parametrize("kind", ["json", "text"])
def test_json_with_a_secret_field_is_not_taken_apart(db, kind):
    plain = ", ".join(f"({number}, '{{}}', NULL)" for number in range(-300, 0))
    db.sync(f"CREATE TABLE t (id integer PRIMARY KEY, j {kind}, note text); INSERT INTO t VALUES {plain}")
    db.call("insert_t", {"body": {"id": 1, "j": json.dumps(SETTINGS), "note": '{"a": "tea"}'}})
    for statement in (each for names, listed in SLICES.items() if db.dialect in names for each in listed):
        try:
            reply = db.reply("sql", {"statement": statement})
        except ToolError as error:
            assert "masked" in error.message, statement
        else:
            assert "plum" not in reply.text, statement
    if kind == "text":
        with pytest.raises(ToolError, match="masked fields"):
            db.call("list_t", {"where": {"j": {"like": "%pl%"}}})

    host = PICK[db.dialect].format("mail", "host")
    [row] = db.sql(f"SELECT j, upper({host}) AS host, substr(note, 8, 3) AS n FROM t WHERE {host} LIKE 'a%'")
    assert (row["host"], row["n"]) == ("A", "tea") and MASK in str(row["j"])
    change = "(j::jsonb - 'theme')::json" if db.dialect == "postgres" else "json_remove(j, '$.theme')"
    db.sql(f"UPDATE t SET j = {change} WHERE id = 1")
    assert db.run("SELECT count(*) FROM t WHERE id = 1 AND j IS NOT NULL") == [(1,)]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('{"a": 1, "password": "pl', '{"a": 1, "password": [masked]'),
        ('x "token": "a\\"b", "b": 2, "pin": 12}', 'x "token": [masked], "b": 2, "pin": [masked]}'),
        ('"secrets": {"a": "plum"}, "b"', '"secrets": [masked]'),
        ('"api_key"=>"plum", "b"=>"c"', '"api_key"=>[masked], "b"=>"c"'),
        ('(1,"{""password"": ""plum""}")', '(1,"{""password"": [masked]'),
        ('a:1:{s:8:"password";s:4:"plum";}', 'a:1:{s:8:"password";[masked]'),
        ('{"password": null, "title": "password: no', '{"password": null, "title": "password: no'),
        ('Type your "password": it is hidden.', 'Type your "password": it is hidden.'),
    ],
)
def test_a_secret_field_is_masked_in_text_that_is_not_whole_json(text, shown):
    assert masked(text) == shown


@only("mysql")
def test_a_view_that_cannot_be_read_has_its_text_masked(shop, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "pässword")
    user = f"'{shop.name}'@'127.0.0.1'"
    shop.run(f"""CREATE VIEW v AS SELECT id, password_hash AS p FROM users;
        CREATE USER {user} IDENTIFIED BY 'pässword'; GRANT SELECT ON {shop.name}.* TO {user}""")
    synced = shop.sync(url=shop.server.url(shop.name, f"{shop.name}:env:SHOP_PASSWORD"))
    assert "SHOW VIEW" in synced.reading.notes[0]
    assert shop.call("list_v", {"limit": 1}) == [{"id": 1, "p": MASK}]
    monkeypatch.setenv("SHOP_PASSWORD", "wrong-one")
    with pytest.raises(RemitError, match="Access denied"):
        shop.call("list_v")


def test_names_of_secrets():
    secret = (
        "password PasswordHash encrypted_password password_digest api_token token_hash salt otp_secret apiKey"
    )
    plain = (
        "token_count input_tokens password_changed_at token_type has_password key sort_key commit_hash author"
    )
    assert [each for each in f"{secret} {plain}".split() if is_secret(each)] == secret.split()
    assert is_secret_in("api_keys", "value") and not is_secret_in("settings", "value")


@only("sqlite")
def test_a_stand_in_gives_no_wrong_rowid(shop):
    assert shop.sql("SELECT rowid AS r FROM users WHERE name = 'Bob'") == [{"r": 2}]
    assert shop.sql("SELECT rowid + 0 AS r, * FROM users")[1]["r"] == 2
    with pytest.raises(ToolError, match="named columns"):
        shop.sql("SELECT * FROM (SELECT rowid, * FROM users)")


def test_masks_leave_grouping_by_a_key_alone(shop):
    joined = "FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id"
    ann = shop.sql(f"SELECT u.*, count(*) AS n {joined} ORDER BY n DESC")[0]
    assert ann == {"id": 1, "name": "Ann", "age": 30, "password_hash": MASK, "n": 2}
    query = f"WITH t AS (SELECT u.name, count(*) AS n {joined}) SELECT * FROM t WHERE n > 1"
    assert shop.sql(query) == [{"name": "Ann", "n": 2}]


@only("postgres")
def test_other_sessions_are_listed_without_their_statements(shop):
    found = shop.sql("SELECT * FROM pg_stat_activity WHERE pid = pg_backend_pid()", read_only=True)
    assert [(each["state"], each["query"]) for each in found] == [("active", MASK)]
    with pytest.raises(ToolError, match="query is masked"):
        shop.sql("SELECT pid FROM pg_stat_activity WHERE query LIKE '%a%'")


def test_a_store_s_values_are_masked_as_a_table_s_are():
    row = {"key": "plum", "settings": '{"apiKey": "plum", "a": 1.10}', "note": "[1"}
    assert masked([row], "find api_keys") == [
        {"key": MASK, "settings": '{"apiKey":"[masked]","a":1.10}', "note": "[1"}
    ]
    assert masked(row, "find flags")["key"] == "plum"
    assert masked({"key": "a", "app_tokens": [row]})["app_tokens"] == masked([row], "tokens")


def test_a_secret_that_a_statement_stores_is_not_on_record(shop):
    shop.sql("UPDATE users SET name = 'Al', password_hash = 'plum' WHERE id = 1")
    shop.sql("INSERT INTO users (password_hash, name) VALUES ('plum', 'Cy'), ('plum''s', 'Di')")
    asked = shop.question("sql", {"statement": "ALTER ROLE someone PASSWORD 'plum'"})
    record = str(Ledger().database.rows("SELECT * FROM events"))
    assert "plum" not in asked + record and "'Di'" in shop.asked[-1].summary
    assert shop.run("SELECT count(*) FROM users WHERE password_hash LIKE 'plum%'") == [(3,)]


@only("sqlite")
def test_an_approval_shows_no_half_of_a_value(db):
    db.sync(
        f"CREATE TABLE t (id integer PRIMARY KEY, a); INSERT INTO t VALUES (1, '{'so ' * 55}{'plum' * 9}')"
    )
    asked = db.question("delete_t", {"id": 1})
    assert "so so" in asked and "plum" not in asked
