import random

import pytest

from remit.agent.alignment import shared_runs
from remit.agent.editing import replace, rewrite
from remit.core.errors import ToolError
from remit.core.text_files import decode


def edit(data, old, new):
    file = decode(data)
    return file.encode(replace(file.text, old, new).text)


@pytest.mark.parametrize(
    ("text", "old", "new", "result", "note"),
    [
        ("a b\na  b\n", "a b", "c", "c\na  b\n", ""),
        ("a\nb\nc\n", "b\n", "", "a\nc\n", ""),
        ("a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n", ""),
        ("a\r\nb\r\n", "\nb", "", "a\r\n", ""),
        ("a\r\nb\r\n", "a\r", "x", "x\r\nb\r\n", ""),
        ("a\nb", "b", "b\r\nc", "a\nb\nc", ""),
        ("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r", ""),
        ("a\r\nb\nc\r\nd", "a\nb\nc\n", "a\nx\nB\ny\nc\n", "a\r\nx\nB\ny\nc\r\nd", "line ends"),
        ("a\nb", "b\n", "c\n", "a\nc", "line ends"),
        ("a\nb", "b\n", "", "a\n", "line ends"),
        ("a  \nb = 1 \nc\n", "a\nb = 1\n", "a\nb = 2\n", "a  \nb = 2 \nc\n", "trailing"),
        ("    a\n    b\n", "a\nb", "b", "    b\n", "indentation"),
        (
            "    if a:\n        b\n",
            "if a:\n    b",
            "if a:\n    if c:\n        b",
            "    if a:\n        if c:\n            b\n",
            "indent",
        ),
        (
            "\tif a {\n\t\tb\n\t}\n",
            "    if a {\n        b\n",
            "    if a {\n        b\n            c\n",
            "\tif a {\n\t\tb\n\t\t\tc\n\t}\n",
            "indent",
        ),
        (
            "def f():\n    a\n",
            "def f():\n  a\n",
            "def f():\n  if b:\n    a\n",
            "def f():\n    if b:\n        a\n",
            "indent",
        ),
        ("def f():\n  a\n", "    a", "    if b:\n        a", "def f():\n  if b:\n    a\n", "indent"),
        ("x = f(\n\ta,\n)\n", "f(\n    a,", "g(\n    a,\n    b,", "x = g(\n\ta,\n\tb,\n)\n", "indent"),
        ("\ta\n\tb\n", "    a\n    ", "    a\n    c\n    ", "\ta\n\tc\n\tb\n", "indent"),
        (
            "def f():\n    # a\n      # b\n    # c\n    d\n    e\n",
            "d\ne",
            "if x:\n    d\ne",
            "def f():\n    # a\n      # b\n    # c\n    if x:\n        d\n    e\n",
            "indent",
        ),
        ("  a  = 1\n", "a = 1", "a = 2\n  b = 3", "  a  = 2\n  b = 3\n", "whitespace"),
        ("max  = 1\nx\xa0= 1\n", "x = 1", "x = 2", "max  = 1\nx\xa0= 2\n", "whitespace"),
        ("say “a” — b…\n", 'say "a" - b...', 'say "c" - b...', "say “c” — b…\n", "punctuation"),
        ('say "a"\n', "say “a”", "say “b”", 'say "b"\n', "punctuation"),
        ("# “a”\n", '# "a"', 'x = f("b")', 'x = f("b")\n', "punctuation"),
    ],
)
def test_only_what_was_asked_changes(text, old, new, result, note):
    edited = replace(text, old, new)
    assert edited.text == result
    assert note in edited.note and bool(note) == bool(edited.note)


def test_line_is_the_first_that_changed():
    assert replace("a\r\nb\r\nc\r\n", "b\nc", "b\nx").line == 3


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        ("a", "", "b", "empty"),
        ("a", "a", "a", "the same"),
        ("a\nb\na\n", "a", "c", "2 places, at lines 1, 3"),
        ("a\na\na\n", "a\na", "c", "2 places, at lines 1, 2"),
        ("a  b\nc\na\tb\n", "a b", "c", "lines 1, 3"),
        ("a\n" * 1000, "a", "c", "50 or more"),
        ("a\r\n", "a\r\n", "a\n", "Nothing would change"),
        ("a\n  b\nc\n", "a\nb\nc", "a\nx\nb\nc", "how deep"),
        ("", "a", "b", "not in the file"),
        ("total = price * 2\n", "sum = 1", "total = price * 2", "already is, at line 1"),
    ],
)
def test_refusal(text, old, new, message):
    with pytest.raises(ToolError, match=message):
        replace(text, old, new)


@pytest.mark.parametrize("old", ["def parse_week(txt):\n    return 1", "parse_wek"])
def test_miss_shows_the_nearest_lines(old):
    text = "def a():\n    return 1\n" * 100 + "def parse_week(text):\r\n    return 2\n" + "b = 1\n" * 50
    with pytest.raises(ToolError) as miss:
        replace(text, old, "x")
    assert "201\tdef parse_week(text):\n202\t    return 2\n" in miss.value.hint
    assert miss.value.hint.count("\n") < 8


def test_miss_never_shows_part_of_a_word():
    with pytest.raises(ToolError) as miss:
        replace("token = " + "q" * 500, "token: 1", "x")
    assert "token =" in miss.value.hint and "q" not in miss.value.hint


@pytest.mark.parametrize("seen", ["\ufffd", "?", "é"])
def test_latin_1_bytes_survive_inside_the_match(seen):
    assert edit(b'a = "caf\xe9 1"\n', f'"caf{seen} 1"', f'"caf{seen} 2"') == b'a = "caf\xe9 2"\n'


@pytest.mark.parametrize(("new", "message"), [("naïve", "mix two encodings"), ("\ufffd", "U.FFFD")])
def test_encodings_are_not_mixed(new, message):
    with pytest.raises(ToolError, match=message):
        edit(b"caf\xe9\nx\n", "x", new)
    with pytest.raises(ToolError, match=message):
        rewrite(decode(b"caf\xe9\nx\n"), f"caf\ufffd\n{new}\n")


def test_utf_8_with_a_stray_byte_takes_more_utf_8():
    start = "привет ".encode() + b"\xff "
    assert edit(start + b"x", "x", "ü") == start + "ü".encode()


@pytest.mark.parametrize(
    ("data", "content", "result"),
    [
        (b"", "a\r\n", b"a\r\n"),
        (b"a\n", "b\r\nc", b"b\nc"),
        (b"a\r", "b\nc\n", b"b\rc\r"),
        (b"\xef\xbb\xbfa\r\n", "\ufeffb\n", b"\xef\xbb\xbfb\r\n"),
        ("a\r\n".encode("utf-16"), "é\n", "é\r\n".encode("utf-16")),
        (b"a\r\nb\nc\r\n", "a\nx\nb\ny\nc\n", b"a\r\nx\r\nb\ny\nc\r\n"),
        (b"\xe9 1\n\xe8\xe8 b\n", "\ufffd 2\n\ufffd\ufffd b\n", b"\xe9 2\n\xe8\xe8 b\n"),
    ],
)
def test_rewrite_keeps_the_form_of_the_file(data, content, result):
    assert rewrite(decode(data), content) == result


def test_lines_that_look_alike_keep_their_own_bytes():
    data = b"\xe9\nx\n\xe8\ny\n"
    assert edit(data, "\ufffd\nx\n\ufffd\ny", "\ufffd 1\nx\n\ufffd 2\ny") == b"\xe9 1\nx\n\xe8 2\ny\n"
    with pytest.raises(ToolError, match=r"U\+FFFD"):
        edit(data, "\ufffd\nx\n\ufffd\ny", "\ufffd\nx\n\ufffd\ny\n\ufffd")


@pytest.mark.parametrize("seed", range(4))
def test_exact_match_is_plain_replacement(seed):
    rng = random.Random(seed)

    def some(size):
        return "".join(rng.choices("ab \t\n\né“", k=size))

    for _ in range(500):
        text, new, at = some(40), some(rng.randrange(12)), rng.randrange(30)
        old = text[at : at + rng.randint(3, 20)]
        if old != new and text.find(old) == text.rfind(old):
            assert replace(text, old, new).text == text.replace(old, new)
            crlf = text.replace("\n", "\r\n")
            if "\n" in text:
                assert replace(crlf, old, new).text == text.replace(old, new).replace("\n", "\r\n")


@pytest.mark.parametrize("seed", range(4))
def test_loose_copy_changes_only_the_changed_word(seed):
    rng = random.Random(seed)
    forms = [("“", '"'), ("—", "-"), ("…", "..."), ("\udce9", "\ufffd"), ("é", "é"), ("x", "x")]
    for _ in range(200):
        own, seen = [], []
        for row in range(rng.randint(2, 12)):
            depth, (real, typed) = rng.randrange(3), rng.choice(forms)
            gap, end = rng.choice([" ", "  ", "\t"]), rng.choice(["\n", "\r\n", " \n", "\t\r\n"])
            own.append("\t" * depth + f"w{row}_{gap}{real}{gap}v{row}_{end}")
            seen.append("  " * depth + f"w{row}_ {typed} v{row}_\n")
        first, last = sorted(rng.sample(range(len(own) + 1), 2))
        word = f"{rng.choice('wv')}{rng.randrange(first, last)}_"
        text, old = "".join(own), "".join(seen[first:last])
        assert replace(text, old, old.replace(word, "other")).text == text.replace(word, "other")


def test_any_input_is_edited_or_refused():
    rng = random.Random(0)
    pieces = [*"ab  \t\n\n\r?.…\ufffd", "\r\n", "\udce9", "  "]
    for _ in range(20000):
        text, old, new = ("".join(rng.choices(pieces, k=rng.randint(1, size))) for size in (14, 4, 4))
        try:
            edited = replace("<" + text + ">", old, new)
        except ToolError:
            continue
        assert edited.text[0] + edited.text[-1] == "<>" and edited.text[1:-1] != text


@pytest.mark.parametrize("variety", [2, 50, 100_000])
def test_shared_runs_are_shared_and_in_order(variety):
    rng = random.Random(variety)
    for _ in range(30):
        a = [str(rng.randrange(variety)) for _ in range(rng.randrange(400))]
        b = [x for item in a for x in rng.choices([[item], [], [item, "new"]], [30, 1, 1])[0]]
        from_a = from_b = shared = 0
        for i, j, size in shared_runs(a, b):
            assert i >= from_a and j >= from_b and a[i : i + size] == b[j : j + size]
            from_a, from_b, shared = i + size, j + size, shared + size
        assert shared >= 0.8 * len(a) - 3


def test_large_repetitive_file():
    text = "\tsame line\r\n" * 100_000
    old = "  same line\n" * 2000
    edited = replace(text + "\tend\r\n", old + "  end\n", "  start\n" + old + "  other\n")
    assert (
        edited.text == "\tsame line\r\n" * 98_000 + "\tstart\r\n" + "\tsame line\r\n" * 2000 + "\tother\r\n"
    )
