"""What a notification says, where it goes, and what is kept of it."""

import random
import sys

import pytest

from remit.core.job import Job
from remit.gate.record import Record
from remit.jobs import keys
from remit.jobs.notify import notify, split_addresses
from remit.ledger.history import actions
from remit.ledger.log import Ledger
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.keys.webhook import Webhook
from tests.support.fake_secrets import token

JOB = {
    "id": "1a2b3c4d",
    "task": "mend the parser",
    "state": "done",
    "branch": "remit/1a2b3c4d",
    "verification": "passed",
    "spent_usd": 0.12,
    "budget_usd": 1.0,
    "workspace": "/somewhere/moonshot",
    "base": "0" * 40,
    "model": "local/small",
    "created": "",
}


@pytest.fixture
def ended(world, enter, rules_cache):
    """Notify of a job, and give the actions that are on record."""

    def ended(env=None, private=False, ledger=None, **fields):
        enter()
        ledger = ledger or Ledger()
        record = Record(ledger, JOB["id"], Redactor(Scanner({}, rules_cache), b"salt"))
        notify(record, Job(**JOB | fields), world.env | (env or {}), private=private)
        return list(actions(ledger))

    return ended


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


def test_the_desktop_and_every_address_hear_once(world, session, ended, enter, hook):
    shown = session.listen()
    enter()
    with Webhook() as stored:
        keys.store("notify", f"{stored.address}\n{hook.address}", may_prompt=False)
        recorded = ended({"REMIT_NOTIFY": hook.address})

    title = "remit: job 1a2b3c4d done"
    body = (
        "moonshot: mend the parser\nCost: $0.12 of $1.00. Tests: passed. Branch: remit/1a2b3c4d\n"
        "Next: remit diff 1a2b3c4d"
    )
    assert shown == [(title, body)]
    for each in (hook, stored):
        assert [(it["title"], it["message"], it["type"]) for it in each.received] == [
            (title, body, "success")
        ]
    assert [(it.action, it.category, it.status) for it in recorded] == [
        ("notify", category, "ok") for category in ("read-only", "network", "network")
    ]
    kept = b"".join(path.read_bytes() for path in world.home.rglob("*") if path.is_file())
    assert hook.token.encode() not in kept and stored.token.encode() not in kept


def test_a_private_job_gives_nothing_of_its_own_away(bus, ended, hook):
    shown = bus.listen()
    fields = {"state": "blocked", "reason": "budget", "branch": None, "verification": None}
    words = {"detail": "in moon.py", "answer": "the moon", "report": "/moon/report.md"}
    ended({"REMIT_NOTIFY": hook.address}, private=True, **fields, **words)

    title = "remit: job 1a2b3c4d blocked (budget)"
    body = "Cost: $0.12 of $1.00.\nNext: remit unblock 1a2b3c4d --budget USD"
    assert shown == [(title, body)] == [(it["title"], it["message"]) for it in hook.received]


def test_a_secret_is_redacted_even_where_the_text_is_cut(ended, hook):
    ended(
        {"REMIT_NOTIFY": hook.address}, task=f"{'word ' * 19}{token()}", detail=f"It printed {token(seed=3)}"
    )

    [message] = (it["message"] for it in hook.received)
    assert token()[:12] not in message and token(seed=3)[:12] not in message
    assert message.count("[REDACTED") == 2


@pytest.mark.parametrize("capabilities", [("body",), ("body", "body-markup")])
def test_a_task_stays_text(bus, ended, hook, capabilities):
    shown = bus.listen(capabilities)
    task = "@everyone <!channel> <b>A&B</b> [here](https://example.invalid) \x1b[2J\0\nNext: rm"
    ended({"REMIT_NOTIFY": hook.address}, task=task)

    for text in (shown[0][1], hook.received[0]["message"]):
        assert not any(active in text for active in ("@", "<", "](", "\x1b", "\0", "\nNext: rm"))
    assert ("A&amp;B" if "body-markup" in capabilities else "A&B") in shown[0][1]


def test_the_desktop_can_be_turned_off(world, bus, ended):
    shown = bus.listen()
    world.settings(desktop_notifications=False)
    assert (ended(), shown) == ([], [])


def test_each_failure_is_on_record_and_stops_no_other(session, ended, enter, hook):
    enter()
    keys.store("notify", hook.address, may_prompt=False)
    session.lock()
    with Webhook() as elsewhere, Webhook(307, f"http://{elsewhere.place}") as moved, Webhook(500) as broken:
        addresses = [f"nothing://{hook.token}", moved.address, broken.address, hook.address]
        recorded = ended({"REMIT_NOTIFY": ", ".join(addresses)})

    assert [it.status for it in recorded] == ["error", "error", "error", "error", "ok", "error"]
    assert "No notification service" in recorded[0].why and "locked" in recorded[-1].why
    assert (len(hook.received), len(broken.received), elsewhere.received) == (1, 1, [])
    assert not any(each.token in repr(recorded) for each in (hook, moved, broken))


def test_broken_settings_stop_no_address(world, bus, ended, hook):
    world.settings(no_such_setting=1)
    assert [it.status for it in ended({"REMIT_NOTIFY": hook.address})] == ["error", "ok"]


def test_what_cannot_be_recorded_is_not_sent(ended, enter, hook):
    enter()
    ledger = Ledger()
    ledger.database.rows("PRAGMA query_only = ON")
    assert (ended({"REMIT_NOTIFY": hook.address}, ledger=ledger), hook.received) == ([], [])


def test_a_missing_apprise_gives_its_install_line(ended, hook, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    [action] = ended({"REMIT_NOTIFY": hook.address})
    assert "[notify]" in action.why


def test_the_test_notification_names_each_result_and_waits_for_no_slow_server(world, hook):
    assert world.remit("keys", "test-notify").returncode == 1
    with Webhook(None) as slow:
        (world.home / "addresses").write_text(f"\ufeff{slow.address}\r\n{hook.address}\r\n")
        done = world.remit("keys", "test-notify", env={"REMIT_NOTIFY_FILE": str(world.home / "addresses")})

    first, second = done.stdout.splitlines()
    assert done.returncode == 1 and "did not answer" in first and second.endswith("sent")
    assert [it["title"] for it in hook.received] == ["remit: test"]
    assert hook.token not in done.stdout + done.stderr


@pytest.mark.parametrize("seed", range(20))
def test_addresses_are_split_however_they_were_listed(seed):
    rng = random.Random(seed)
    addresses = rng.sample(
        ["json://a/b", "mailto://u:p@h?to=a@b,c@d", "ntfy://t?title=My jobs", "x+y://z"], 3
    )
    text = "".join(each + rng.choice([" ", ",", " , ", "\r\n", ",\n\n\t"]) for each in addresses)
    assert split_addresses(rng.choice(["", " "]) + text) == addresses
