import random
import subprocess
import sys

import kingfisher_sdk
import pytest

from remit.secrets.needles import Search
from remit.secrets.rules import vendor_rules
from remit.secrets.sieve import open_sieve
from tests.support.fake_secrets import SHAPES, plant, token


def test_it_changes_no_finding(rules_cache, monkeypatch):
    rng = random.Random(7)
    planted = [plant(rng, shape).text.encode() for shape in SHAPES * 10]
    texts = [change(text) for text in planted for change in (bytes, bytes.upper, bytes.swapcase)]
    rules = vendor_rules(rules_cache)
    sifted = [list(rules.spans(text)) for text in texts]
    monkeypatch.setattr(Search, "finds_any", lambda *_: True)
    assert sifted == [list(rules.spans(text)) for text in texts]
    assert sum(map(bool, sifted)) > 100


def test_every_rule_starts_from_its_pattern(rules_cache):
    rules = kingfisher_sdk.Rules(cache_dir=rules_cache / "secret-rules")
    assert all(rules.detail(each["id"])["vectorscan_compatible"] for each in rules.metadata())


def test_kingfisher_is_loaded_only_for_a_text_that_a_rule_fits(rules_cache):
    program = (
        "import sys, pathlib; from remit.secrets.scanner import Scanner\n"
        "for text in sys.argv[2:]:\n"
        "    found = Scanner({}, pathlib.Path(sys.argv[1])).spans(text.encode())\n"
        "    print(len(found), 'kingfisher_sdk' in sys.modules)"
    )
    texts = ["def parse(text): return text", token("linear")]
    printed = subprocess.check_output([sys.executable, "-c", program, rules_cache, *texts], text=True)
    assert printed.splitlines() == ["0 False", "1 True"]


def test_a_cache_behind_a_link_is_used(rules_cache, tmp_path):
    (tmp_path / "secret-rules").symlink_to(rules_cache / "secret-rules")
    assert vendor_rules(tmp_path)._scanner.rules.cache_status == "loaded"


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[:-9], lambda whole: whole[:200] + bytes(len(whole) - 200)]
)
def test_a_damaged_file_is_made_again(tmp_path, damage):
    file = tmp_path / "sieve"
    open_sieve(file, lambda: ["^key-[0-9]{4}$"])
    file.write_bytes(damage(file.read_bytes()))
    for patterns in (lambda: ["^key-[0-9]{4}$"], pytest.fail):
        sieve = open_sieve(file, patterns)
        assert [sieve.finds_any(text) for text in (b"a\nkey-1234\nb", b"key-12")] == [True, False]
