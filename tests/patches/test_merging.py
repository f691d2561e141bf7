import random

import pytest

from remit.chat.patching import Conflict
from tests.patches.samples import FORMS, saved


def merged(desk, base, users, agents):
    desk.write({"a": base})
    changes = desk.patch({"a": agents})
    desk.write({"a": users})
    return next((each.after.data for each in desk.prepare(changes)), (desk.root / "a").read_bytes())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_edits_apart_from_each_other_merge(desk, form, end):
    rng = random.Random(f"{form}{end}")
    for _ in range(8):
        base = [[f"café {n}", f"kept {n}"] for n in range(rng.choice([2, 10, 200]))]
        users, agents, both = list(base), list(base), list(base)
        for n in rng.sample(range(len(base)), min(len(base), 6)):
            lines = [*rng.choice([[], [f"né {n}"], [base[n][0], f"é {n}", ""]]), base[n][1]]
            for side in (both, *rng.choice([[users], [agents], [users, agents]])):
                side[n] = lines
        is_closed = rng.random() < 0.5
        *three, expected = (
            saved([line for pair in each for line in pair], form, end, is_closed)
            for each in (base, users, agents, both)
        )
        assert merged(desk, *three) == expected


@pytest.mark.parametrize(
    ("base", "users", "agents", "expected"),
    [
        (b"1\n2\n", b"1\nb\n", b"a\n2\n", b"a\nb\n"),
        (b"1\n2", b"1\n2\n3", b"1\nb", b"1\nb\n3"),
        (b"1\n2", b"1\n2\n", b"1\nb", b"1\nb\n"),
        (b"1\n2\n", b"1\r\n2\r\n", b"1\nb\nc\n", b"1\r\nb\r\nc\r\n"),
        (b"1\r\n2\n3\n", b"a\r\n2\n3\n", b"1\r\n2\nc\n", b"a\r\n2\nc\n"),
        (b"1\n2\n", "1\n2\n".encode("utf-16"), b"a\n2\n", "a\n2\n".encode("utf-16")),
    ],
)
def test_neighbouring_lines_and_an_editors_conversions_merge(desk, base, users, agents, expected):
    assert merged(desk, base, users, agents) == expected


@pytest.mark.parametrize(
    ("base", "users", "agents"),
    [
        ("1\n2\n", "1\nb\n", "1\nc\n"),
        ("1\n", "1\nb\n", "1\nc\n"),
        ("1\n2\n3\n", "1\n2\nb\n3\n", "1\n"),
        ("1\n2\n", "1\nimport x\n2\n", "1\nimport x\nb\n"),
        ("a\nx\nx\nb\n", "a\nx\nb\n", "A\nx\nb\n"),
        ("é\n2\n".encode("latin-1"), "é\n2\n", "é\n2\nà\n".encode("latin-1")),
        ("1\n2\n", b"1\n\0", "a\n2\n"),
    ],
)
def test_an_overlap_or_a_doubt_is_a_conflict(desk, base, users, agents):
    with pytest.raises(Conflict) as conflict:
        merged(desk, base, users, agents)
    assert conflict.value.paths == ("a",)
