"""The manual agrees with the code."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from remit.cli.main import COMMANDS
from remit.jobs.configuration.config import Config
from remit.jobs.configuration.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "bench/README.md"]


def test_the_published_schema_is_the_configs():
    schema = json.loads(json.dumps(msgspec.json.schema(Config)))  # a default may be a tuple

    assert json.loads((ROOT / "docs/config.schema.json").read_text()) == schema


def test_every_setting_and_command_is_documented():
    settings, manual = (
        (ROOT / "docs/configuration.md").read_text(),
        "".join(page.read_text() for page in PAGES),
    )

    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in settings] == []
    assert [name for name in COMMANDS if not re.search(rf"(remit |`){name}\b", manual)] == []


def test_every_test_that_a_promise_names_exists():
    defined = {
        name
        for file in ROOT.glob("tests/**/*.py")
        for name in re.findall(r"def (test_\w+)", file.read_text())
    }
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/promises.md").read_text()))

    assert named and named - defined == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [each for each in targets if not (page.parent / each).exists()] == []


def test_the_help_fits_a_screen_and_names_every_command(world):
    lines = world.remit("--help").stdout.splitlines()

    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert set(COMMANDS) <= set(re.findall(r"\w+", "\n".join(lines)))
