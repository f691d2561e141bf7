import random

from remit.secrets.needles import Needles


def test_it_finds_what_a_plain_search_finds():
    rng = random.Random(3)
    for _ in range(60):
        data = bytes(rng.choices(b"\0\xff.a", weights=(30, 1, 1, 1), k=300))
        cuts = [(rng.randrange(300), rng.choice((0, 1, 5, 31, 32, 33, 90))) for _ in range(rng.randrange(9))]
        needles = {data[start : start + length] + rng.choice((b"", b"a")) for start, length in cuts}
        expected = [(at, each) for at in range(300) for each in needles if each and data.startswith(each, at)]
        assert sorted(Needles(needles).find(data)) == sorted(expected)


def test_a_needle_may_be_very_long():
    needle = random.Random(4).randbytes(100_000)
    assert Needles([needle]).find(b"ab" + needle[:-1] + needle) == [(100_001, needle)]
