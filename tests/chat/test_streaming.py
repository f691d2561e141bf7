import random

import pytest
from rich.console import Console

from remit.cli.chatting.markup import Indented, last_part, markdown, settled_length
from remit.models import live_text
from remit.models.live_text import LiveText
from tests.support.model_client import Client
from tests.support.model_server import MODELS, ModelServer, call, say, think

TEXT = "Voilà 🙂, a reply\nin two lines. " * 5


@pytest.mark.parametrize("provider", MODELS)
def test_each_format_shows_its_text_and_not_its_thinking_however_the_bytes_are_cut(provider, monkeypatch):
    take, chance, shown = LiveText.take, random.Random(provider), []

    def take_in_pieces(self, chunk):
        while chunk:
            take(self, chunk[: (size := chance.randint(1, 40))])
            chunk = chunk[size:]

    monkeypatch.setattr(LiveText, "take", take_in_pieces)
    monkeypatch.setattr(live_text, "_MOST_OF_THE_TIME", 1)
    script = [think("private") + say(TEXT) + call("read", path="a")]
    with ModelServer(script) as server, Client(server.env(provider), on_text=shown.append) as client:
        assert client.step().text == TEXT
    assert shown[-1] == TEXT and len(set(shown)) > 1
    assert all(TEXT.startswith(each.removesuffix("\ufffd")) for each in shown)


@pytest.mark.parametrize("seed", range(20))
def test_a_settled_part_stays_settled_and_never_ends_inside_a_fence(seed):
    chance = random.Random(seed)
    blocks = ["A line.\nMore.", "```py\na\n\nb\n```", "````\n```\n\nx\n````", "- a\n\n- b\n\n  c", "# Title"]
    chosen = chance.choices(blocks, k=8)
    text = "\n\n".join(chosen)
    starts = {len("\n\n".join([*chosen[:count], ""])) for count in range(8)}
    lengths = [settled_length(text[:end]) for end in range(len(text) + 1)]
    assert lengths == sorted(lengths) and set(lengths) <= starts and len(set(lengths)) > 1


@pytest.mark.parametrize(
    ("start", "line"), [("Here:\n```python\n", "x = {}\n"), ("|a|\n|-|\n", "|{}|\n"), ("", "- {}\n")]
)
def test_the_live_part_of_a_long_block_is_its_end_and_keeps_its_form(start, line):
    lines = [line.format(number) for number in range(10_000)]
    assert last_part(start + "".join(lines), 30, 80) == start.removeprefix("Here:\n") + "".join(lines[-30:])
    assert last_part(start + lines[0], 30, 80) == start + lines[0]


def test_a_replys_lines_stay_lines():
    console = Console(width=80)
    with console.capture() as shown:
        console.print(Indented(markdown("a.py\nb.py")))
    assert [line.rstrip() for line in shown.get().splitlines()] == ["  a.py", "  b.py"]
