import itertools

import pytest

from remit.apps.calling.caller import Caller
from remit.gate.calling import AppGate
from remit.gate.record import Record
from remit.policy.effects import Standing
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.apps.conftest import Desk, workspace  # noqa: F401
from tests.calling.support import serving, shop


class Bench(Desk):
    """Calls in this process, through the gate, with --confirm."""

    def __init__(self, folder, server, rules_cache):
        super().__init__(folder)
        self.server = server
        self.record = Record(self.ledger, "job", Redactor(Scanner({}, rules_cache), b"salt"))
        self._steps = itertools.count()
        self.caller = Caller(self.catalog, self.record)

    def offer(self, document=None, **options):
        self.sync(document or shop(), base_url=self.server.origin, name="shop", **options)

    def call(self, name, arguments=None, fields=(), **flags):
        call = self.caller.prepare(self.catalog.tool(name), arguments or {}, fields)
        return self.caller.send(
            AppGate(self.record, Standing(**{"confirm": True} | flags)), call, str(next(self._steps)), "user"
        )

    def sent(self, name, arguments=None):
        self.call(name, arguments)
        return self.server.seen[-1]


@pytest.fixture
def app():
    with serving() as server:
        yield server


@pytest.fixture
def bench(workspace, app, rules_cache):  # noqa: F811
    bench = Bench(workspace, app, rules_cache)
    yield bench
    bench.caller.close()
