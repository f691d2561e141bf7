import random
from pathlib import Path

import pytest

from remit.workspace.tool_settings import harmless
from tests.support.model_script import call, say

MIRROR = (
    '[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "https://m.example/index"\n'
)
RANDOM = random.Random(3).randbytes(10).hex()


@pytest.mark.parametrize(
    "text",
    [
        "credentials { username = 'me' }",
        '[registry]\ntoken = "x"',
        '[env]\nSOMETHING = "x"',
        'index = "https://me:word@m.example/"',
        'index = "https://word@m.example/"',
        'index = "https://m.example/?sig=word"',
        f"url 'https://m.example/{RANDOM}/maven'",
        "p\0a\0s\0s\0",
    ],
)
def test_settings_that_may_hold_a_credential_stay_hidden(tmp_path, text):
    (tmp_path / "a.gradle").write_text(text)
    (tmp_path / "b.gradle").write_text(MIRROR)
    assert list(harmless([str(tmp_path)])) == [str(tmp_path / "b.gradle")]


def test_a_command_sees_only_the_harmless_ones(world):
    world.commit({"show.sh": "cat ~/.cargo/* ~/.gradle/init.d/*\n"})
    files = {".cargo/config.toml": MIRROR, ".gradle/init.d/a.gradle": f"password = '{RANDOM}'"}
    world.write(files | {".gradle/init.d/b.gradle": "// plain"}, world.home)
    job = world.job([call("run", argv=["sh", "show.sh"]), say("Done.")])
    assert "replace-with" in job.results[0] and "// plain" in job.results[0]
    assert "password" not in job.results[0]


def test_a_program_in_a_node_modules_on_the_path_starts_without_that_projects_caches(world):
    world.commit({"a.txt": ""})
    modules = world.home / "tools/node_modules"
    program = f"#!/bin/sh\necho started\ncat {modules}/.cache/bundle.js\n"
    world.write(
        {"tool/main": program, ".bin/tool": Path("../tool/main"), ".cache/bundle.js": "inlined"}, modules
    )
    path = f"{modules}/.bin:{world.env['PATH']}"
    job = world.job([call("run", argv=["tool"]), say("Done.")], env={"PATH": path})
    assert "started" in job.results[0] and "inlined" not in job.results[0]
