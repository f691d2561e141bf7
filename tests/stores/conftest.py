import json
import os

import pytest

from remit.core.errors import Blocked
from remit.gate import approvals
from remit.gate.calling import AppGate
from remit.ledger.jobs import open_approvals
from remit.policy.effects import Standing
from tests.calling.conftest import Bench, workspace  # noqa: F401
from tests.support.stores import mongo_port, moto_port, redis_port  # noqa: F401


class Counter(Bench):
    """One store, synced as `s`, and called through the gate."""

    def connect(self, url, **options):
        return self.sync_from(url, option="--db", name="s", **options)

    def prepared(self, name, /, **arguments):
        return self.caller.prepare(self.catalog.tool(name), arguments)

    def category(self, name, /, **arguments):
        return self.prepared(name, **arguments).effect.category.value

    def value(self, name, /, **arguments):
        reply = self.call(name, arguments)
        assert reply.status == "ok", reply
        return json.loads(reply.text)

    def pages(self, name, /, **arguments):
        found = []
        while (reply := self.call(name, arguments)).next_page:
            found.append(json.loads(reply.text))
            arguments |= reply.next_page
        assert reply.status == "ok" and reply.next_page is None
        return [*found, json.loads(reply.text)]

    def approved(self, name, /, **arguments):
        """What the user was asked in spite of --confirm, and the reply once they agreed."""
        call, step = self.prepared(name, **arguments), str(next(self._steps))
        gate = AppGate(self.record, Standing(confirm=True))
        with pytest.raises(Blocked):
            self.caller.send(gate, call, step, "user")
        *_, (seq, approval) = open_approvals(self.ledger).items()
        with self.ledger.database.transaction():
            approvals.record_answer(self.ledger, seq, approval, approved=True)
        return approval.summary, self.caller.send(gate, call, step, "user")


@pytest.fixture
def store(workspace, tmp_path, monkeypatch, rules_cache):  # noqa: F811
    for name in [each for each in os.environ if each.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))
    store = Counter(workspace, None, rules_cache)
    yield store
    store.caller.close()
