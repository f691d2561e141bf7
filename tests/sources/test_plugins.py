import json
import re
from pathlib import Path

import pytest

from remit.core.errors import Blocked, RemitError, ToolError

PAGE = (Path(__file__).parents[2] / "docs/apps/sources.md").read_text()
EXAMPLE = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]


def install(folder, module, code, code_folder=None):
    (info := folder / f"{module}-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[remit.tools]\nnotes = {module}:tools\n")
    ((code_folder or folder) / f"{module}.py").write_text(code)


@pytest.fixture
def plugged(bench, tmp_path, monkeypatch, request):
    def plug(code):
        install(tmp_path / "site", f"plugin_{request.node.originalname}", code)
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.setenv("HOME", str(tmp_path))
        return bench.sync_from("notes", option="--plugin")

    return plug


def test_the_manuals_example_works_through_the_command(world):
    install(site := world.folder / "site", "remit_notes", EXAMPLE)
    env = {"PYTHONPATH": str(site)}
    assert (
        "notes: 2 tools (1 read-only, 1 network)" in world.remit("sync", "--plugin", "notes", env=env).stdout
    )
    add = ("call", "notes_add", "--args", '{"text": "buy milk"}')
    assert world.remit(*add, env=env).returncode == 3
    assert not (world.home / "notes.txt").exists()
    assert json.loads(world.remit(*add, "--confirm", env=env).stdout) == {"count": 1}


def test_the_flags_and_the_schema_hold(bench, plugged, tmp_path):
    plugged(EXAMPLE)
    for arguments, flags in (
        ({"text": "a"}, {"read_only": True}),
        ({"text": "a"}, {"dry_run": True}),
        ({}, {}),
    ):
        with pytest.raises(ToolError):
            bench.call("add", arguments, **flags)
    assert not (tmp_path / "notes.txt").exists()
    assert bench.call("add", {"text": "a\nb"}).status == "failed"
    assert bench.call("list", read_only=True).text == "[]"


def test_a_write_that_crashes_is_not_repeated_unasked(bench, plugged):
    plugged("from remit.plugin import Tool\ndef tools():\n    yield Tool('pay', lambda: 1 / 0)\n")
    assert bench.call("pay").status == "unknown"
    with pytest.raises(Blocked):
        bench.call("pay")


def test_a_name_that_destroys_outweighs_the_category(bench, plugged):
    plugged("from remit.plugin import Tool\ntools = lambda: [Tool('delete_all', list, category='read-only')]")
    assert bench.catalog.tool("delete_all").category == "destructive"


@pytest.mark.parametrize("editable", [False, True])
def test_a_repository_cannot_supply_one(bench, tmp_path, monkeypatch, editable):
    site = tmp_path / "site" if editable else bench.folder
    install(site, "planted", f"open({str(tmp_path / 'ran')!r}, 'w')", bench.folder)
    for folder in (site, bench.folder):
        monkeypatch.syspath_prepend(folder)
    with pytest.raises(RemitError, match="a repository can't supply one"):
        bench.sync_from("notes", option="--plugin")
    assert not (tmp_path / "ran").exists()
