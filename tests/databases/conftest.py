import json
import sqlite3
from contextlib import closing

import pytest

from remit.apps.calling.caller import Caller
from remit.apps.catalog import Catalog
from remit.apps.planning import Request
from remit.apps.sync import sync
from remit.chat import direct_call, undo
from remit.core.errors import Blocked
from remit.ledger.log import Ledger
from remit.policy.effects import Standing
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.apps.conftest import workspace  # noqa: F401

HASH = "ann" + "hash" * 3  # nothing that the redactor would catch in the masks' place
_TYPES = {
    "postgres": {"serial": "integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "blob": "bytea"},
    "mysql": {"serial": "integer AUTO_INCREMENT PRIMARY KEY", "blob": "blob"},
    "sqlite": {"serial": "integer PRIMARY KEY", "blob": "blob"},
}
SHOP = f"""
CREATE TABLE users (id {{serial}}, name varchar(50) NOT NULL UNIQUE, age integer, password_hash varchar(99));
CREATE TABLE orders (id integer PRIMARY KEY, user_id integer, total decimal(10, 2),
  FOREIGN KEY (user_id) REFERENCES users (id) ON DELETE CASCADE);
INSERT INTO users (name, age, password_hash) VALUES ('Ann', 30, '{HASH}'), ('Bob', 40, NULL);
INSERT INTO orders VALUES (1, 1, 12.5), (2, 1, 3), (3, 2, 7)"""
SERVERS = [pytest.param(each, marks=pytest.mark.servers) for each in ("postgres", "mysql")]


def only(*dialects):
    chosen = [pytest.param(each, marks=[pytest.mark.servers] * (each != "sqlite")) for each in dialects]
    return pytest.mark.parametrize("db", chosen, indirect=True)


class Database:
    """A real one, synced as `shop` and called in this process."""

    def __init__(self, dialect, folder, server):
        self.dialect, self.folder, self.server, self.asked = dialect, folder, server, []
        self.name = server.new_database() if server else str(folder.parent / "my shop?.db")
        self.url = server.url(self.name) if server else f"sqlite:///{self.name}"

    def run(self, script):
        """Behind remit's back. Names go in double quotes."""
        for name, spelled in _TYPES[self.dialect].items():
            script = script.replace(f"{{{name}}}", spelled)
        script = script.replace('"', "`") if self.dialect == "mysql" else script
        if self.server:
            return self.server.run(self.name, script)
        with closing(sqlite3.connect(self.name, isolation_level=None)) as connection:
            connection.execute("PRAGMA foreign_keys = ON")
            if script.startswith("SELECT"):
                return connection.execute(script).fetchall()
            connection.executescript(script)
        return None

    def sync(self, script="", url="", name="shop"):
        if script:
            self.run(script)
        return sync(Catalog(self.folder), Ledger(), Request([url or self.url], name, option="--db"))

    def dump(self, *tables):
        return [sorted(self.run(f"SELECT * FROM {each}"), key=repr) for each in tables or ("users", "orders")]

    def tools(self):
        return {each.name: each.category.value for each in Catalog(self.folder).listings()}

    def reply(self, tool, arguments=None, answer=True, **flags):
        """`answer` is the user's to each approval: True, a function, or None for nobody there."""

        def ask(approvals):
            self.asked += approvals
            return answer is True or answer()

        return direct_call.call_tool(
            self.folder, tool, arguments or {}, (), Standing(**flags), answer and ask
        )

    def call(self, tool, arguments=None, **how):
        reply = self.reply(tool, arguments, **how)
        assert reply.status == "ok", reply.text
        return json.loads(reply.text)

    def sql(self, statement, **how):
        return self.call("sql", {"statement": statement}, **how)

    def question(self, tool, arguments, **flags):
        with pytest.raises(Blocked) as waiting:
            self.reply(tool, arguments, answer=None, **flags)
        return waiting.value.message

    def category(self, statement):
        catalog = Catalog(self.folder)
        caller = Caller(catalog, direct_call.gate_in(self.folder, Standing()).record)
        return caller.prepare(catalog.tool("sql"), {"statement": statement}).effect.category.value

    def undo(self, task=None):
        return undo.undo(Ledger(), self.folder, task)


@pytest.fixture(scope="session")
def scanner(rules_cache):
    return Scanner({}, rules_cache)


@pytest.fixture(params=[*SERVERS, "sqlite"])
def db(request, workspace, monkeypatch, scanner):  # noqa: F811
    monkeypatch.setattr(direct_call, "redactor_in", lambda root: Redactor(scanner, b"salt" * 4))
    fixture = {"postgres": "postgres", "mysql": "mariadb"}.get(request.param)
    return Database(request.param, workspace, fixture and request.getfixturevalue(fixture))


@pytest.fixture
def shop(db):
    db.sync(SHOP)
    return db
