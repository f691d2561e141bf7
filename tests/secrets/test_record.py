"""What the record takes out of structured data."""

from contextlib import closing

from remit.core.app_calls import AppReply
from remit.gate.record import Record
from remit.ledger.log import Ledger
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.support.fake_secrets import token


def test_a_secret_that_is_a_key_is_redacted_at_any_depth(redactor, tmp_path):
    ledger, hidden = Ledger(tmp_path / "remit.db"), redactor.redact(token())
    with closing(ledger.database):
        record = Record(ledger, "", redactor)
        reply = record.scrub(AppReply(next_page={token(): 1, "pages": [{token(): None, 2: "plain"}]}))
        assert reply == AppReply(next_page={hidden: 1, "pages": [{hidden: None, 2: "plain"}]})
        record.add("notice", {"arguments": {token(): True}})
        [(facts,)] = ledger.database.rows("SELECT facts FROM events WHERE kind = 'notice'")
    assert hidden in str(facts) and token() not in str(facts)


def test_a_password_that_is_a_plain_word_renames_no_field(rules_cache, tmp_path):
    ledger, redactor = Ledger(tmp_path / "remit.db"), Redactor(Scanner({"password": "app"}, rules_cache), b"")
    with closing(ledger.database):
        scrubbed = Record(ledger, "", redactor).scrub({"new_password": "password"})
    assert scrubbed == {"new_password": redactor.redact("password")} != {"new_password": "password"}
