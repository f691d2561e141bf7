from contextlib import ExitStack, closing

import pytest

from remit.gate.asking import AskingGate
from remit.gate.record import Record
from remit.ledger.log import Ledger
from remit.policy.effects import Standing
from remit.qa.android.driver import open_driver
from remit.qa.driver import Opening
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.android.people import User
from tests.support.android import _adb_server, adb_server, apks, phone, simulated  # noqa: F401
from tests.support.android_app import APP


@pytest.fixture
def user():
    return User()


@pytest.fixture
def make_gate(tmp_path, monkeypatch, rules_cache, user):
    monkeypatch.setenv("REMIT_HOME", str(tmp_path / "remit"))
    (root := tmp_path / "project").mkdir()
    ledger, redactor = Ledger(), Redactor(Scanner({}, rules_cache), b"salt")

    def make(ask=user, job="", **standing):
        return AskingGate(Record(ledger, job, redactor), Standing(**standing), root, ask, "remit qa run")

    with closing(ledger.database):
        yield make


@pytest.fixture
def gate(make_gate):
    return make_gate()


@pytest.fixture
def drive(phone, gate):  # noqa: F811
    with ExitStack() as opened:

        def drive(kind="uiautomator2", gate=gate, serial=phone):
            driver = open_driver(Opening(gate, gate.root, (APP,), serial, kind))
            return opened.enter_context(closing(driver))

        yield drive


@pytest.fixture(params=["uiautomator2", "adb"])
def app(request, drive, apks):  # noqa: F811
    """Each driver in turn, with the sample app on its first screen."""
    driver = drive(request.param)
    driver.install(apks.sample)
    driver.begin(APP)
    driver.launch(APP, {}, restart=True)
    return driver
