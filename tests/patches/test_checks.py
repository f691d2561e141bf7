import json
import os
import random

import pytest

from remit.chat.patching import Refused
from remit.core.patch import Content, FileChange
from remit.core.verdict import Category, Decision
from remit.jobs.attention import about_changes
from remit.policy.patches import concerns, verdict
from remit.workspace.checks import weakened
from tests.patches.desk import content, file, link
from tests.support.fake_secrets import draw

RUNS, DEPENDS = "changes something that runs by itself", "changes dependencies"
GIT = [
    ".git/config",
    "a/.GIT/x",
    ".git",
    ".git./x",
    ".git /x",
    "GIT~1/x",
    ".g\u200cit/x",
    ".git::$INDEX_ALLOCATION/x",
]


def change(path, before=None, after="x\n"):
    return FileChange(path, content(before), content(after))


@pytest.mark.parametrize(
    ("path", "after", "cause"),
    [
        *((path, "x", "`..`") for path in ("../x", "a/../b")),
        ("/x", "x", "absolute"),
        *((path, "x", "plain path") for path in ("", "a//b", "./a", "a/", "a\0b")),
        *((path, "x", "git's own") for path in (*GIT, "a\\.git\\x")),
        *(
            (path, "x", "secret file")
            for path in (".env", "a/.ENV.local", "k.PEM", "k.pem.", ".e\u200cnv", ".envrc")
        ),
        (".env", None, "secret file"),
        *((path, "x", "remit's own") for path in (".remit/apps/a.json", ".remit", ".Remit/.gitignore")),
        *(("d/l", link(target), "leads out") for target in ("../..", "/etc", "a/../../../x")),
        ("l", link(".git/hooks"), "link to something that lies in git's"),
        ("l", link(".env"), "link to something that is a secret"),
        ("a.png", b"\x89PNG\0", "binary"),
        ("pipe", Content(b"", 0o010644), "neither"),
        ("fine/x", "x", "twice"),
    ],
)
def test_a_patch_is_refused_whole_with_the_cause(desk, path, after, cause):
    changes = (change("fine"), change(path, None if after else "old", after))
    assert verdict(changes).decision is Decision.DENY and cause in verdict(changes).why
    with pytest.raises(Refused, match=cause) as refusal:
        desk.apply(changes)
    assert refusal.value.paths == ("fine" if cause == "twice" else path,)
    assert desk.state() == {}


@pytest.mark.parametrize(
    "each",
    [
        *map(
            change,
            (".gitignore", "a.git/x", "a..b", ".remit/flows/a.yaml", "src/hooks/use.ts", "environment.py"),
        ),
        change("a", after="é".encode("utf-16")),
        change("a", after="é".encode("latin-1")),
        change("d/l", after=link("../a")),
        change("tool", b"\0", file(b"\0", 0o755)),
    ],
)
def test_one_ordinary_file_applies_by_itself_and_two_ask(each):
    one, two = verdict((each,)), verdict((each, change("other")))
    assert (one.category, one.decision) == (Category.FILE_WRITE, Decision.ALLOW)
    assert (two.category, two.decision) == (Category.FILE_WRITE, Decision.ASK)


@pytest.mark.parametrize(
    ("each", "why"),
    [
        (change("a", "a", None), "deletes a file"),
        (change("a", "a", link("b")), "replaces a file with a link"),
        *(
            (change(path), DEPENDS)
            for path in ("go.mod", "a/requirements/dev.txt", "dev-requirements.in", "CARGO.TOML")
        ),
        (change("db/migrate/1.rb"), "changes migrations"),
        *(
            (change(path), RUNS)
            for path in (".github/workflows/a.yml", ".VSCode/tasks.json", ".husky/pre-push")
        ),
        *((change(path), RUNS) for path in (".remit/config.json", "lefthook.yml", ".git\u200chub/a")),
        (change(".vscode", after=link("docs")), RUNS),
    ],
)
def test_what_always_asks(each, why):
    assert concerns((each,)) == {each.path: why}
    assert (verdict((each,)).category, verdict((each,)).decision) == (Category.DESTRUCTIVE, Decision.ASK)


PYPROJECT = '[project]\nversion = "1"\ndependencies = ["a"]\n[tool.ruff]\nline-length = 80\n'
SCRIPTS = {"test": "jest", "build": "tsc", "postinstall": "npm run build"}
PACKAGE = json.dumps({"version": "1", "dependencies": {"a": "^2"}, "scripts": SCRIPTS})


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("pyproject.toml", '"1"', '"2"', None),
        ("pyproject.toml", "80", "100", None),
        ("pyproject.toml", "[project]", "\ufeff[project]\r", None),
        ("pyproject.toml", '"a"', '"a", "b"', DEPENDS),
        ("pyproject.toml", "tool.ruff", "tool.uv.sources", DEPENDS),
        ("pyproject.toml", "tool.ruff", "build-system", DEPENDS),
        ("pyproject.toml", "80", "[", DEPENDS),
        ("package.json", '"1"', '"2"', None),
        ("package.json", "jest", "vitest", None),
        ("package.json", "^2", "^3", DEPENDS),
        ("package.json", '"version"', '"overrides"', DEPENDS),
        ("package.json", '"version"', '"lint-staged"', RUNS),
        ("package.json", '"test"', '"preinstall"', RUNS),
        ("package.json", "tsc", "other", RUNS),
    ],
)
def test_a_manifest_asks_only_for_its_dependencies_and_hooks(path, old, new, why):
    text = PACKAGE if path == "package.json" else PYPROJECT
    assert concerns((change(path, text, text.replace(old, new)),)).get(path) == why


@pytest.mark.parametrize(
    ("there", "changes", "cause"),
    [
        ({"real/a": "", "d": link("real")}, {"d/b": "x"}, "d is a link"),
        ({"d": link("..")}, {"d/b": "x"}, "d is a link"),
        ({"d": "file"}, {"d/b": "x"}, "d is a file"),
        ({"d/a": "", "d/b": ""}, {"d/a": None, "d": "x"}, "a folder is in the way"),
        ({"up": link("..")}, {"l": link("up/x")}, "leads out"),
        ({}, {"here": link("."), "l": link("here/../x")}, "leads out"),
        ({}, {"l": link("l")}, "loop"),
        ({"README.md": ""}, {"readme.md": "x"}, "one name"),
        ({"Src/a": ""}, {"src/b": "x"}, "one name"),
        ({}, {"é": "x", "e\u0301": "y"}, "one name"),
        ({}, {"b/HEAD": "x", "b/objects/a": "", "b/refs/a": ""}, "git's own"),
        ({}, {"x" * 300: "x"}, "too long"),
    ],
)
def test_what_the_disk_shows_is_refused(desk, there, changes, cause):
    desk.write(there)
    start = desk.state()
    with pytest.raises(Refused, match=cause):
        desk.apply({"fine": "x", **changes})
    assert desk.state() == start


def test_a_rename_may_change_only_the_case_or_move_a_binary_file(desk):
    desk.write({"Docs/a": "a", "Readme": "r", "a.png": b"\0"})
    desk.apply({"Docs/a": None, "docs/a": "a", "Readme": None, "README": "r", "a.png": None, "b.png": b"\0"})
    assert sorted(desk.state()) == ["README", "b.png", "docs", "docs/a"]


def test_a_git_folder_under_another_name_is_refused_but_a_nested_work_tree_is_not(world, repo_desk):
    world.git("init", "-q", "--separate-git-dir", "meta", "nested")
    with pytest.raises(Refused, match="git's own"):
        repo_desk.prepare({"meta/hooks/pre-commit": "x"})
    assert verdict(repo_desk.prepare({"nested/a": "x"})).decision is Decision.ALLOW


def test_remits_state_inside_the_workspace_is_refused(desk, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(desk.root / "own"))
    with pytest.raises(Refused, match="remit's own"):
        desk.prepare({"own/settings.json": "{}"})


def test_hooks_under_other_names_always_ask(world, repo_desk):
    world.git("config", "core.hooksPath", "checks")
    world.git("config", "include.path", "../team.cfg")
    world.git("config", "hook.tidy.command", "sh tools/tidy.sh")
    world.git("init", "-q", "nested")
    world.git("config", "core.hooksPath", "own", cwd=world.repo / "nested")
    hooks = {"checks/pre-commit": "sh tools/lint.sh; npm test", "checks/pre-push": link("../tools/push")}
    repo_desk.write({**hooks, "package.json": PACKAGE})
    asking = dict.fromkeys(
        ("checks/post-merge", "tools/lint.sh", "tools/push", "tools/tidy.sh", "team.cfg", "nested/own/a"), "#"
    )
    asking["package.json"] = PACKAGE.replace("jest", "other")
    assert concerns(repo_desk.prepare({**asking, "tools/other.sh": "#"})) == dict.fromkeys(asking, RUNS)
    assert not concerns(repo_desk.prepare({"package.json": PACKAGE.replace('"1"', '"2"')}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_added_secret_is_refused_without_its_value(desk, encoding):
    value = draw(random.Random(1), 24)
    with pytest.raises(Refused, match=r"a.py: would hold a secret .* at line 2") as refusal:
        desk.prepare({"a.py": f'\npassword = "{value}"\n'.encode(encoding)})
    assert value not in str(refusal.value)


@pytest.mark.parametrize("path", ["a known value 4711", "../a known value 4711"])
def test_a_secret_in_a_name_is_not_shown(desk, path):
    with pytest.raises(Refused) as refusal:
        desk.prepare((change(path),))
    assert "4711" not in str(refusal.value) + repr(refusal.value)


def test_a_value_is_old_if_an_ordinary_file_held_it_but_not_if_a_secret_file_did(world, repo_desk):
    fixture, secret, typed = (f'password = "{draw(random.Random(n), 24)}"\n' for n in range(3))
    world.commit({"fixture.py": fixture, ".env": secret, "a.py": "1\n2\n"})
    changes = repo_desk.patch({"copy.py": fixture, "a.py": "one\n2\n"})
    world.write({"a.py": "1\n2\n" + typed})
    assert len(repo_desk.prepare(changes)) == 2
    with pytest.raises(Refused):
        repo_desk.prepare({"copy.py": secret})


def test_no_patch_grants_setuid_or_gets_past_the_umask(desk):
    desk.write({"old": "a"})
    os.umask(0o027)
    desk.apply({"old": file("a", 0o4757), "new": file("b", 0o777)})
    assert desk.state() == {"old": file("a", 0o755), "new": file("b", 0o750)}


def test_a_jobs_report_names_the_same_files():
    changes = [weakened.FileChange(path, b"", b"#") for path in ("go.mod", "pyproject.toml", "lefthook.yml")]
    assert list(about_changes(changes, []))[:2] == [
        "Changes dependencies: go.mod.",
        "Changes something that runs by itself: lefthook.yml.",
    ]
