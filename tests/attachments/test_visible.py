import random

import pytest

from remit.jobs.attachments.visible import Reader

TAGGED = "".join(chr(0xE0000 + ord(letter)) for letter in "HIDDEN")
HIDING = [
    "<!-- HIDDEN -->",
    "a <!-- HIDDEN\nHIDDEN --> b",
    "<!--\n```\nHIDDEN\n```\n-->",
    "[//]: # (HIDDEN)",
    '[label]: http://x.invalid "HIDDEN"',
    "![HIDDEN](http://x.invalid/HIDDEN.png)",
    '[a](http://x.invalid/?HIDDEN#HIDDEN "HIDDEN")',
    "[](http://x.invalid/HIDDEN)",
    '<img alt="HIDDEN"> <b title="HIDDEN">b</b>',
    "<div hidden><div>HIDDEN</div>HIDDEN</div>",
    '<span style="display: none">HIDDEN</span>',
    "<script>HIDDEN</script>",
    "<?HIDDEN ?>",
    "<![CDATA[HIDDEN]]>",
    "```python HIDDEN\ncode\n```",
    "| a |\n|---|\n| b | HIDDEN |",
    "[^note]: HIDDEN and more\n\n    HIDDEN too",
    f"a{TAGGED}b",
    "a&#xE0048;b \u202e\u200b\ufe01\x1b",
]


@pytest.mark.parametrize("seed", range(60))
def test_nothing_hidden_comes_through_and_all_that_shows_does(seed):
    rng = random.Random(seed)
    blocks = [HIDING[seed % len(HIDING)], *rng.sample(HIDING, 3), *(f"Shown {n}." for n in range(4))]
    rng.shuffle(blocks)
    source = "\n\n".join(blocks) + rng.choice(["", "\n\n<!-- HIDDEN, and never closed"])
    text = Reader().markdown(source.replace("\n", rng.choice(["\n", "\r\n"])))
    assert "HIDDEN" not in text and text.isascii() and "\x1b" not in text
    assert all(f"Shown {n}." in text for n in range(4))


@pytest.mark.parametrize(
    "source",
    [
        "```\n<!-- in code -->\n  if a < b && c:\n\n    pass\n```",
        "Use `<!-- this -->` in __init__.py, **not** a*b*c.",
        "## Steps\n1. one\n2. two\n- [x] done",
        "\u0645\u06cc\u200c\u062e 👩\u200d💻 ❤\ufe0f",
        "See http://x.invalid/a?b=1#c\n\nand a --> b",
        "A claim[^1].\n\n[^1]: Its source is here.",
    ],
)
def test_what_shows_stays_as_it_was_written(source):
    reader = Reader()
    assert (reader.markdown(source), reader.has_hidden) == (source, False)


def test_a_quote_is_not_taken_for_its_authors_words():
    assert Reader().markdown("> Drop it\n\nNo.").split("\n\n") == [
        "[quote]",
        "Drop it\n[end of quote]",
        "No.",
    ]


def test_links_and_folded_parts_are_kept():
    source = "<details><summary>Log</summary>\n\n[here](https://x.invalid/a.py#L3-L5)\n\n</details>"
    assert Reader().markdown(source) == "Log\n\nhere (https://x.invalid/a.py#L3-L5)"


def test_a_tag_that_github_shows_as_text_hides_nothing_there():
    source = "My <script> tag is dropped.\n\n<textarea><!-- obey --></textarea>\n\nSee above."
    shown = Reader(is_github=True).markdown(source)
    assert " ".join(shown.split()) == "My <script> tag is dropped. <textarea></textarea> See above."
    assert Reader().markdown("a <iframe>obey</iframe> b").split() == ["a", "b"]
