"""The manual agrees with the code, and its examples work."""

import json
import re
from itertools import takewhile

import click
import msgspec
import pytest

from remit.cli import reference
from remit.cli.main import COMMANDS, remit
from remit.jobs.configuration.config import Config, load_config
from remit.jobs.configuration.settings import Settings, load_settings
from remit.jobs.demo import sample, scripted
from remit.qa.format.suite import read_suite
from tests.support.manual import MANUAL, PAGES, ROOT, arguments, page
from tests.support.model_server import ModelServer, call, calls, say

WALK_THROUGH = page("docs/getting-started.md")
# These need no model, app, device or keychain. The walk-through runs those that need a job.
RUNNABLE = re.compile(
    r"(approvals|brain|history|preview|qa check|scan|status|tokens|trust|undo --list)\b(?!.*--(follow|fleet))"
)


def resolved(words):
    """The context of the command that the words name, and the rest of them."""
    context = click.Context(remit, info_name="remit")
    while words and isinstance(context.command, click.Group) and re.fullmatch("[a-z][a-z-]*", words[0]):
        command = context.command.get_command(context, words[0])
        assert command, f"`{context.command_path}` has no `{words[0]}`"
        context, words = click.Context(command, context, words[0]), words[1:]
    return context, words


def test_the_published_schema_is_the_configs():
    schema = json.loads(json.dumps(msgspec.json.schema(Config)))  # a default may be a tuple

    assert json.loads((ROOT / "docs/config.schema.json").read_text()) == schema


def test_the_command_reference_is_current():
    is_current = (ROOT / "docs/cli.md").read_text() == reference.page()

    assert is_current, "Run `python -m remit.cli.reference > docs/cli.md`."


def test_the_help_fits_a_screen_and_explains_every_command_and_option():
    top = click.Context(remit, info_name="remit", terminal_width=80)
    lines = top.get_help().splitlines()

    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert set(COMMANDS) <= set(re.findall(r"\w+", "\n".join(lines)))
    for context in reference.commands(top):
        options = [each for each in context.command.params if isinstance(each, click.Option)]
        for each in (context.command, *(option for option in options if not option.hidden)):
            assert (each.help or "").strip().endswith("."), (context.command_path, each.name)


def test_every_setting_and_key_of_the_config_is_documented():
    named = page("docs/configuration.md").spans()

    assert [
        name for name in (*Settings.__struct_fields__, *Config.__struct_encode_fields__) if name not in named
    ] == []


def test_every_test_and_source_file_that_the_manual_names_exists():
    tests = "".join(file.read_text() for file in ROOT.glob("tests/**/*.py"))
    named = {span for span in page("docs/promises.md").spans() if re.fullmatch(r"test_\w+", span)}
    assert named and named - set(re.findall(r"def (test_\w+)", tests)) == set()

    paths = {span for each in MANUAL for span in each.spans() if re.fullmatch(r"\w+/[\w/]+\.py", span)}
    ours = {
        path
        for path in paths
        if any((top / path.split("/")[0]).is_dir() for top in (ROOT, ROOT / "src/remit"))
    }
    absent = {path for path in ours if not ((ROOT / path).exists() or (ROOT / "src/remit" / path).exists())}
    assert absent <= {"tests/runtests.py"}  # a project's own


def test_links_and_anchors_lead_somewhere():
    broken, reached = [], set()
    for each in PAGES.values():
        for link in each.links():
            name, _, anchor = link.partition("#")
            target = (each.path.parent / name).resolve() if name else each.path
            if not target.exists() or (anchor and anchor not in PAGES[target].anchors()):
                broken.append((each.name, link))
            if each.name == "README.md":
                reached.add(target)

    assert broken == []
    assert set(ROOT.glob("docs/**/*.md")) - reached == set()


def test_the_pages_that_the_code_names_exist():
    code = "".join(file.read_text() for file in ROOT.glob("src/**/*.py"))

    assert [name for name in re.findall(r"\bdocs/[\w/-]+\.md", code) if not (ROOT / name).exists()] == []


def test_every_command_in_a_block_parses(monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: value)  # the reader's own files
    lines = [words for each in MANUAL for words in each.commands()]
    for words in lines:
        context, rest = resolved(words)
        try:
            context.command.make_context(context.info_name, rest, context.parent)
        except click.UsageError as error:
            pytest.fail(f"remit {' '.join(words)}: {error.format_message()}")

    assert len(lines) > 100


def test_every_command_in_a_sentence_has_the_options_that_it_names():
    for span in {span for each in MANUAL for span in each.spans() if span.startswith("remit ")}:
        context, rest = resolved(arguments(span)[1:])
        known = {name for each in context.command.params for name in (*each.opts, *each.secondary_opts)}
        named = {word.partition("=")[0] for word in takewhile("--".__ne__, rest) if word.startswith("--")}

        assert named <= known | {"--help"}, span


def test_every_json_example_is_a_valid_config_or_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(tmp_path))
    (tmp_path / ".remit").mkdir()
    examples = [block for each in MANUAL for block in each.blocks("json")]
    for block in examples:
        if (keys := json.loads(block).keys()) <= {"agent_servers", "mcpServers"}:  # another program's
            (servers,) = json.loads(block).values()
            context, rest = resolved(servers["remit"]["args"])
            context.command.make_parser(context).parse_args(rest)
        elif keys <= set(Config.__struct_fields__):
            (tmp_path / ".remit/config.json").write_text(block)
            assert load_config(tmp_path.resolve()) != Config()
        else:
            (tmp_path / "settings.json").write_text(block)
            assert load_settings() != Settings()

    assert examples


def test_every_flow_passes_the_check(tmp_path):
    flows = [block for each in MANUAL for block in each.blocks("yaml")]
    for number, block in enumerate(flows):
        (tmp_path / f"{number}.yaml").write_text(block)
    suite = read_suite(tmp_path, [str(tmp_path)])

    assert suite.problems == [] and len(suite.flows) == len(flows) > 0


def test_the_commands_that_need_no_service_run(world):
    world.commit(
        {
            "src/cart.py": "def tax(): ...\ndef parse_date(): ...\n",
            "config.yml": "a: 1\n",
            "gradle/libs.versions.toml": "",
            "tests/certs/test.pem": "a fixture\n",
            ".remit/flows/login.yaml": page("docs/qa/flows.md").blocks("yaml")[0],
        }
    )
    lines = [words for each in MANUAL if each is not WALK_THROUGH for words in each.commands()]
    tokens = []
    with ModelServer() as server:
        for words in dict.fromkeys(tuple(words) for words in lines if RUNNABLE.match(" ".join(words))):
            if words[:2] == ("tokens", "create"):  # two examples may give out one name
                words = (*words[:2], words[2] + "2" * (words[2] in tokens), *words[3:])
                tokens.append(words[2])
            done = world.remit(*words, *["--yes"] * (words[0] == "trust"), env=server.env())

            assert done.returncode == 0, (words, done.stderr)
    assert server.requests == []


def test_the_walk_through(world):
    world.commit(sample.FILES)
    job = [calls(*(call(name, **values) for name, values in turn)) for turn in scripted.CALLS]
    chat = call("edit", path="README.md", old="type them.", new="type them, ISO weeks too.")
    shown_id = job_id = "1a2b3c4d"
    with ModelServer([*job, say("Done."), chat, say("Done.")]) as server:
        for step in re.split(r"(?m)^\$ remit ", "".join(WALK_THROUGH.blocks("console")))[1:]:
            line, *shown = step.replace(shown_id, job_id).splitlines()
            done = world.remit(*arguments(line), env=server.env())
            job_id = world.git("branch", "--list", "remit/*").rpartition("/")[2] or job_id
            printed = (" ".join(each.split()) for each in (done.stderr + done.stdout).splitlines())

            assert done.returncode == 0, done.stderr
            for each in (" ".join(each.replace(shown_id, job_id).split()) for each in shown if each != "…"):
                pattern = re.compile(".*".join(map(re.escape, each.split("…"))))
                assert any(map(pattern.fullmatch, printed)), (line, each, done.stderr + done.stdout)
