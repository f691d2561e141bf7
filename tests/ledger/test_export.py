import json
import random
import re
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from remit.core.errors import UsageError
from remit.core.verdict import Category
from remit.ledger import feed, log
from remit.ledger.feed import Feed
from remit.ledger.formats import OCSF_VERSION
from remit.ledger.history import EVERYTHING, Filter
from remit.ledger.moments import parse_moment, stamp

AWKWARD = 'a\n<13>1 - - - - - - b\r"] [x="\\ é 日本 😀 \x1b[2J \x00 \x7f \x85 \u2028'
DECISIONS = ("allow", "ask", "deny", "approved", "denied")


@pytest.fixture
def ledger(place):
    ledger = place.open()
    for job in ("aa", "bb"):
        fields = {"id": job, "task": "t", "workspace": "/w", "state": "running"}
        fields |= {"budget_usd": 1.0, "base": "0", "model": "m", "created": "2020"}
        ledger.append("job", fields, job=job)
    return ledger


def begin(ledger, job="aa", **facts):
    usual = {"initiator": "model", "category": "read-only", "action": "read", "decision": "allow"}
    facts = usual | {"arguments": {"path": AWKWARD}} | facts
    job_seq = job and ledger.last_job_seq(job) + 1
    return ledger.append("action", facts, job=job, job_seq=job_seq, durable=False)


def end(ledger, seq, status="ok"):
    facts = {"status": status, "duration_ms": 1.5, "exit_code": 0, "touched": [AWKWARD], "why": AWKWARD}
    ledger.append("outcome", facts, ref=seq, durable=False)
    return seq


def flags(world):
    return ["--fleet"] * ("REMIT_DATABASE_URL" in world.env)


def export(world, *arguments):
    done = world.remit("history", "export", *arguments, *flags(world))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.replace("\n", "").isprintable() and done.stdout.isascii()
    return done.stdout.splitlines()


@pytest.fixture
def every_sort(ledger):
    for category in Category:
        for decision, status in zip(
            DECISIONS, ("ok", "waiting", "refused", "failed", "refused"), strict=True
        ):
            facts = {"category": category.value, "decision": decision}
            if status in ("ok", "failed"):
                end(ledger, begin(ledger, **facts), status)
            else:
                begin(ledger, None, **facts, status=status)
    begin(ledger)
    ledger.append("crash", {}, job="aa")


def test_ocsf_is_valid_against_its_schema(world, every_sort):
    published = get_ocsf_schema(version=OCSF_VERSION)
    schema = OcsfJsonSchemaEmbedded(published).get_class_schema("api_activity", ["security_control"])
    validator, attributes = Draft202012Validator(schema), published["classes"]["api_activity"]["attributes"]
    events = [json.loads(line) for line in export(world, "--format", "ocsf")]
    assert len(events) == 26 and not validator.is_valid(events[0] | {"actor": {"unheard_of": 1}})
    for event in events:
        validator.validate(event)
        assert event["api"]["request"]["data"] == {"path": AWKWARD}
        for name in ("action", "disposition", "status", "severity"):
            caption = attributes[f"{name}_id"]["enum"][str(event[f"{name}_id"])]["caption"]
            assert caption in (event[name], "Other")


def test_syslog_parses_as_rfc_5424_and_text_stays_text(world, every_sort, monkeypatch):
    # The parser imports these by names that Python 3.15 no longer has.
    monkeypatch.setitem(sys.modules, "sre_parse", re._parser)
    monkeypatch.setitem(sys.modules, "sre_constants", re._constants)
    from syslog_rfc5424_parser import SyslogMessage

    messages = [SyslogMessage.parse(line) for line in export(world, "--format", "syslog")]
    records = [json.loads(line) for line in export(world)]
    assert len(records) == 26 and [json.loads(each.msg) for each in messages] == records
    for message, record in zip(messages, records, strict=True):
        assert (message.appname, message.msgid, message.facility) == ("remit", record["category"], 13)
        assert (message.timestamp, record["arguments"]) == (record["time"], {"path": AWKWARD})
    anchor = "{outcome_seq}:{outcome_hash}".format(**records[0])
    assert world.remit("history", "verify", "--head", anchor, *flags(world)).returncode == 0


def test_history_and_export_are_filtered(world, ledger, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(log, "now", lambda: "2020-03-01T12:00:00.000Z")
        old = end(ledger, begin(ledger, category="network"))
    lookalike = end(ledger, begin(ledger, arguments={"category": "network", "decision": "deny"}))
    denied = begin(ledger, "bb", category="destructive", decision="deny", status="refused")
    cases = {
        "--job b": [denied],
        "--category network": [old],
        "--category network --category destructive": [old, denied],
        "--decision deny": [denied],
        "--since 2h --decision allow": [lookalike],
        "--since 2020-03-01T12:00Z --until 2020-03-02": [old],
    }
    for typed, expected in cases.items():
        assert [row["seq"] for row in world.history(*typed.split(), *flags(world))] == expected
        assert [json.loads(line)["seq"] for line in export(world, *typed.split())] == expected
    for typed in ("--since soon", "--since 1h --until 2h", "--job b export"):
        assert world.remit("history", *typed.split()).returncode == 2


@pytest.fixture
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


def test_times_are_read_as_people_type_them(two_hours_east):
    cases = {
        " 2026-03-01 ": "2026-02-28T22:00",
        "2026-03-01 14:30": "2026-03-01T12:30",
        "2026-03-01t14:30z": "2026-03-01T14:30",
        "2026-03-01 14:30 UTC": "2026-03-01T14:30",
        "2026-03-01T14:30:00-05:00": "2026-03-01T19:30",
        "2026-03-01 14:30:00 +0100": "2026-03-01T13:30",
        "2026-03-01 14:30:00 -0100": "2026-03-01T15:30",
    }
    assert {typed: parse_moment(typed)[:16] for typed in cases} == cases
    assert parse_moment("2026-03-01", is_end=True) == "2026-03-01T22:00:00.000Z"
    for typed, minutes in {"2h": 120, "1h30m": 90, "1.5 Hours ago": 90, "1w": 10080}.items():
        age = datetime.now(UTC) - datetime.fromisoformat(parse_moment(typed))
        assert round(age.total_seconds() / 60) == minutes
    for typed in ("", "2", "3 months", "01/02/2026", "2026-02-30", "9" * 30 + "d"):
        with pytest.raises(UsageError):
            parse_moment(typed)


@pytest.mark.parametrize("seed", range(3))
def test_a_follow_neither_loses_nor_repeats_an_action(ledger, seed):
    rng, following = random.Random(seed), Feed(ledger, EVERYTHING)
    expected, under_way, seen = {}, [], []

    def step():
        if (roll := rng.random()) < 0.4:
            under_way.append(begin(ledger, arguments={"status": "a lookalike"}))
        elif roll < 0.5:
            expected[begin(ledger, status="refused")] = "refused"
        elif roll < 0.55:
            expected.update(dict.fromkeys(under_way, "unknown"))
            under_way.clear()
            ledger.append("crash", {}, job="aa", durable=False)
        elif under_way:
            expected[end(ledger, under_way.pop(rng.randrange(len(under_way))))] = "ok"

    for _ in range(80):
        for _ in range(rng.randrange(6)):
            step()
        for action in following.news():
            seen.append((action.seq, action.status))
            step()
    seen += [(action.seq, action.status) for action in following.news()]
    assert sorted(seen) == sorted(expected.items())
    assert sorted((each.seq, each.status) for each in Feed(ledger, EVERYTHING).news()) == sorted(seen)


def test_an_action_of_a_dead_command_appears_in_the_end(ledger, monkeypatch):
    following = Feed(ledger, EVERYTHING)
    merge, _ = begin(ledger, None, action="merge"), begin(ledger)
    assert list(following.news()) == []
    monkeypatch.setattr(feed, "now", lambda: stamp(datetime.now(UTC) + timedelta(hours=2)))
    assert [(each.seq, each.status) for each in following.news()] == [(merge, "unknown")]
    assert list(following.news()) == []


def test_adjoining_spans_share_out_an_action_that_straddles_them(ledger, monkeypatch):
    monkeypatch.setattr(log, "now", iter(["2020-01-01T00:00:00.000Z", "2020-01-03T00:00:00.000Z"]).__next__)
    seq, border = end(ledger, begin(ledger)), "2020-01-02T00:00:00.000Z"
    spans = [Feed(ledger, Filter(until=border)), Feed(ledger, Filter(since=border))]
    assert [[each.seq for each in span.news()] for span in spans] == [[], [seq]]


def test_a_follow_flushes_and_ends_when_its_reader_leaves(world, ledger):
    first, second = end(ledger, begin(ledger)), begin(ledger)
    with world.start("history", "export", "--follow", *flags(world)) as process:
        try:
            assert json.loads(process.stdout.readline())["seq"] == first
            end(ledger, second)
            assert json.loads(process.stdout.readline())["seq"] == second
            process.stdout.close()
            assert (process.wait(20), process.stderr.read()) == (0, "")
        finally:
            process.kill()


@pytest.mark.parametrize("command", [[], ["--json"], ["export"]])
def test_a_closed_pipe_ends_quietly(world, ledger, command):
    with ledger.database.transaction():
        for _ in range(2000):
            begin(ledger, status="ok")
    with world.start("history", *command, *flags(world)) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(20), process.stderr.read()) == (0, "")
