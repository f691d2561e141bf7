"""A mistake in settings.json or a repository's config.json is named, with its line."""

import json
import random

import pytest

from remit.core.errors import RemitError
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.json_faults import places
from remit.jobs.configuration.settings import load_settings


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(tmp_path))
    (tmp_path / ".remit").mkdir()

    def read(which, content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / {"settings": "settings.json", "config": ".remit/config.json"}[which]).write_bytes(data)
        return load_settings() if which == "settings" else load_config(tmp_path)

    return read


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("which", "lines", "words"),
    [
        (
            "settings",
            '{"jobs": 1,|"Bugdet": 1}',
            "`Bugdet` is not a key that remit knows. Did you mean `budget`?",
        ),
        ("settings", '{"prices": {"a/b": {"output": 1,|"imput": 1}}}', "`prices.a/b.imput` is not a key"),
        ("settings", '{"prices": {"x": {"input": 1, "output": 1},|"y": {"input": 1}}}', "lacks `output`"),
        ("settings", '{"prices": {"x": {"input": 1,|"output": -1}}}', "`prices.x.output` must be a number"),
        ("settings", '{|"budget": "0.5"}', "without quotes"),
        ("settings", '{|"daily_budget": Infinity}', "at most 1,000,000"),
        ("settings", '{|"budget": NaN}', "more than 0"),
        ("settings", '{|"max_memory_mb": 1.5}', "a whole number"),
        ("settings", '{|"jobs": true}', "a whole number"),
        ("settings", '{|"desktop_notifications": "no"}', "true or false"),
        ("settings", '{"local_hosts": ["a",|2]}', "`local_hosts[1]` must be text"),
        ("settings", '{"servers": {|"olama": "x"}}', "Did you mean `ollama`?"),
        ("settings", '{|"model": "antropic/x"}', "Did you mean `anthropic`?"),
        ("settings", '{|"verify": []}', "belongs in a repository's"),
        ("settings", '{"budget": 1,|"\\u0062udget": 9}', "`budget` is already set on line 1"),
        ("settings", '{"servers": {"local": "a",|"local": "b"}}', "`servers.local` is already set"),
        ("settings", '{"budget": 1|"jobs": 2}', "not JSON"),
        ("config", '{"carry": [],|"verfy": []}', "Did you mean `verify`?"),
        ("config", '{|"privacy": "local-only"}', "Did you mean `local_only`?"),
        ("config", '{|"privacy": ["local_only"]}', "`privacy`"),
        ("config", '{|"verify": "make test"}', "must be a list"),
        ("config", '{"verify": ["a",|"a && b"]}', "`verify[1]` runs without a shell"),
        ("config", '{"verify": [|"a\\n  - b"]}', "line break"),
        ("config", '{"carry": ["a",|"../b"]}', "no part of the workspace"),
        *(
            ("config", f'{{|"{key}": "x"}}', "no repository may set it")
            for key in ("model", "servers", "base_url", "prices", "local_hosts", "sandbox", "no_sandbox")
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(read, which, lines, words, line_end):
    with pytest.raises(RemitError) as caught:
        read(which, lines.replace("|", line_end))

    assert ".json, line 2: " in str(caught.value) and words in str(caught.value)


@pytest.mark.parametrize("which", ["settings", "config"])
def test_a_whole_number_may_have_a_point_and_a_file_may_be_blank(read, which):
    assert read(which, '{"max_steps": 3.0}').max_steps == 3
    assert read(which, "\r\n") == read(which, "{}")


@pytest.mark.parametrize(
    "content",
    [
        b"[]",
        b'{"carry": ["caf\xe9"]}',
        '{"carry": ["\\ud800"]}',
        '{"\\ud800": 1}',
        '{"budget": ' + "9" * 5000 + "}",
        '{"budget": ' + "9" * 400 + "}",
        '{"carry": ' + "[" * 500 + "]" * 500 + ', "carry": 1}',
        "[" * 10**5,
        " " * (2 << 20),
    ],
    ids=range(9),
)
def test_odd_input_gets_a_short_message(read, content):
    with pytest.raises(RemitError, match=r"config\.json") as caught:
        read("config", content)

    assert len(str(caught.value)) < 400


def test_a_config_that_leads_out_of_the_workspace_is_not_read(tmp_path):
    (tmp_path / "private.json").write_text('{"private name": 1}')
    (tmp_path / "work/.remit").mkdir(parents=True)
    (tmp_path / "work/.remit/config.json").symlink_to(tmp_path / "private.json")

    with pytest.raises(RemitError, match="leads out of the workspace"):
        load_config(tmp_path / "work")


@pytest.mark.parametrize("seed", range(30))
def test_every_entry_is_found_on_its_line(seed):
    draw, expected = random.Random(seed), []

    def text():
        return "".join(draw.choices('a"\\{}[],:\né ', k=draw.randrange(6)))

    def value(place):
        kind = draw.choice([dict, list] if not place else [dict, list, str, float][len(place) // 4 * 2 :])
        if kind in (str, float):
            return text() if kind is str else draw.choice([-1e30, None, True, 7])
        keys = list({text(): 0 for _ in range(draw.randrange(4))})
        entries = {}
        for key in keys if kind is dict else range(len(keys)):
            expected.append((*place, key))
            entries[key] = value((*place, key))
        return entries if kind is dict else list(entries.values())

    document = json.dumps(value(()), indent=1)
    starts = [n for n, line in enumerate(document.split("\n"), 1) if n > 1 and line.strip()[0] not in "]}"]

    assert list(places(document)) == list(zip(expected, starts, strict=True))
