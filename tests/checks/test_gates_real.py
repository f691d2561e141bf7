"""Each gate is detected, run for real, and compared between a base and a branch."""

import shutil

import pytest

from remit.workspace.checks.detect import detect, unavailable
from remit.workspace.checks.formatters import formatters_for
from remit.workspace.checks.gates import kind_of
from tests.checks.gated import Gated, manifest
from tests.support.programs import PATH, need

ESLINT = {"eslint.config.mjs": "export default [{ rules: { 'no-var': 'error' } }];\n"}
CRATE = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'}
GO = {"go.mod": "module example.test/a\n\ngo 1.21\n"}


def script(text):
    return {"package.json": manifest(scripts={"lint": text})}


def make(recipe):
    return {"Makefile": f"lint:\n\t{recipe}\n"}


# The program, what declares it, a file's name for {}, and code with one finding about {}.
CASES = {
    "ruff": ("ruff", {"ruff.toml": "fix = true\n"}, "{}.py", "import {}\n"),
    "ruff format": ("ruff", make("ruff format ."), "{}.py", "{}  = 1\n"),
    "flake8": ("flake8", {".flake8": ""}, "{}.py", "import {}\n"),
    "pylint": ("pylint", {".pylintrc": "[MAIN]\ndisable=C\n"}, "{}.py", "import os\n"),
    "mypy": ("mypy", {"mypy.ini": "[mypy]\n"}, "{}.py", "{}: int = ''\n"),
    "pretty mypy": ("mypy", {"mypy.ini": "[mypy]\npretty = True\n"}, "{}.py", "{}: int = ''\n"),
    "pyright": ("pyright", {"pyrightconfig.json": "{}"}, "{}.py", "{}: int = ''\n"),
    "black": ("black", {"pyproject.toml": "[tool.black]\n"}, "{}.py", "{}  = 1\n"),
    "isort": ("isort", {".isort.cfg": "[settings]\n"}, "{}.py", "import sys\nimport os\n"),
    "eslint": ("eslint", ESLINT | script("eslint --fix ."), "{}.js", "var {} = 1;\n"),
    "eslint script": ("eslint", ESLINT | script("eslint ."), "{}.js", "var {} = 1;\n"),
    "prettier": ("prettier", script("prettier --write '*.js'"), "{}.js", "let  {}\n"),
    "biome": ("biome", script("biome lint --write"), "{}.js", "debugger;\n"),
    "biome format": ("biome", script("biome format --write"), "{}.js", "let  {}\n"),
    "tsc": ("tsc", script("tsc") | {"tsconfig.json": "{}"}, "{}.ts", "let {}: number = '';\n"),
    "pretty tsc": ("tsc", script("tsc --pretty") | {"tsconfig.json": "{}"}, "{}.ts", "let {}: 1 = 2;\n"),
    "go vet": ("go", GO | make("go vet ./..."), "{}.go", "package a\n\nfunc {}(x int) { x = x }\n"),
    "gofmt": ("gofmt", GO | make('test -z "$$(gofmt -l .)"'), "{}.go", "package a\nvar  {} int\n"),
    "clippy": (
        "cargo-clippy",
        CRATE | make("cargo clippy --keep-going -- -D warnings"),
        "src/bin/{}.rs",
        "fn main() { return; }\n",
    ),
    "rustfmt": ("cargo-fmt", CRATE | {"rustfmt.toml": ""}, "src/bin/{}.rs", "fn  main() {}\n"),
}


@pytest.fixture
def folder(tmp_path):
    return Gated(tmp_path)


@pytest.mark.parametrize("case", CASES)
def test_an_old_finding_may_move_and_a_new_one_shows(folder, case):
    program, declaration, name, code = CASES[case]
    need(program)
    old, old_code = name.format("older"), code.replace("{}", "older") if "main()" not in code else code
    project = folder.commit(declaration | {old: old_code})
    [gate] = detect(project)
    assert kind_of(gate, project) == "lint"
    before = folder.findings(gate)
    assert before
    assert folder.read(old) == old_code

    comment = "# Moved.\n" if old.endswith(".py") else "// Moved.\n"
    folder.write({old: comment + old_code})
    assert folder.findings(gate) == before

    folder.write({name.format("newer"): code.replace("{}", "newer") if "main()" not in code else code})
    new = folder.findings(gate) - before
    assert new
    assert all("newer" in finding for finding in new)


@pytest.mark.parametrize("root", ["pnpm -r lint", "turbo run lint"])
def test_an_old_finding_in_one_package_hides_none_in_the_next(folder, root):
    need("pnpm", "tsc", root.split()[0])
    folder.root.mkdir()
    version = folder.start(("pnpm", "-v")).stdout.strip()
    files = {
        "package.json": manifest(scripts={"lint": root}, packageManager=f"pnpm@{version}"),
        "pnpm-workspace.yaml": "packages: ['p/*']",
        "turbo.json": '{"tasks": {"lint": {}}}',
    }
    for name in "ab":
        files[f"p/{name}/package.json"] = manifest(name, scripts={"lint": "tsc --noEmit --lib es5 x.ts"})
        files[f"p/{name}/x.ts"] = "let x: number = '';\n"
    [gate] = detect(folder.commit(files | {"p/b/x.ts": ""}))
    before = folder.findings(gate)
    folder.write({"p/a/x.ts": "\n" + files["p/a/x.ts"]})
    assert folder.findings(gate) == before
    folder.write({"p/b/x.ts": files["p/b/x.ts"]})
    new = folder.findings(gate) - before
    assert any("x.ts: error TS2322" in finding for finding in new)
    assert all(finding.startswith(("b", "p/b")) for finding in new)


def test_a_run_that_gave_up_is_not_understood(folder):
    need("mypy")
    [gate] = detect(folder.commit({"mypy.ini": "[mypy]\n", "a.py": "def (\n"}))
    assert not folder.findings(gate)


def test_pre_commit_runs_from_the_users_cache_and_sees_new_files(folder, tmp_path):
    need("pre-commit")
    hooks = Gated(tmp_path / "hooks")
    hooks.commit(
        {".pre-commit-hooks.yaml": "- {id: todo, name: t, entry: TODO, language: pygrep, types: [python]}"}
    )
    revision = hooks.start(("git", "rev-parse", "HEAD")).stdout.strip()
    config = f"repos:\n- repo: {hooks.root}\n  rev: '{revision}'\n  hooks: [{{id: todo}}]\n"
    project = folder.commit({".pre-commit-config.yaml": config, "a.py": "# TODO\n"})
    assert detect(project) == []
    assert "pre-commit install-hooks" in unavailable(project)[0]

    folder.start(("pre-commit", "install-hooks")).check_returncode()
    hooks.root.rename(tmp_path / "gone")
    database = folder.base / "home/.cache/pre-commit/db.db"
    stored = database.read_bytes()
    [gate] = detect(project := folder.project())
    assert (kind_of(gate, project), unavailable(project)) == ("lint", [])
    before = folder.findings(gate)
    folder.write({"a.py": "\n# TODO\n", "b.py": "# TODO\n"})
    assert list(folder.findings(gate) - before) == ["b.py:# TODO"]
    assert database.read_bytes() == stored


def test_a_missing_tool_is_named_unless_setup_installs_it(folder):
    folder.commit({"package.json": manifest(scripts={"lint": "xo"}, devDependencies={"xo": "1"})})
    assert detect(folder.project()) == []
    assert unavailable(folder.project()) == [
        "`npm run lint`, from package.json, was not run: xo is not installed."
    ]
    assert detect(folder.project(has_setup=True)) == [("npm", "run", "lint")]


UGLY = {".py": "x  = 1\n", ".js": "let  x\n", ".go": "package a\nvar  x int\n", ".rs": "fn  main() {}\n"}
FORMATTERS = {
    "ruff": ({"ruff.toml": "exclude = ['made']\n[format]\n"}, ".py"),
    "black": ({"pyproject.toml": "[tool.black]\nextend-exclude = '^/made/'\n"}, ".py"),
    "prettier": ({".prettierrc": "{}", ".prettierignore": "made\n"}, ".js"),
    "biome": ({"biome.json": '{"files": {"includes": ["**", "!made"]}}'}, ".js"),
    "gofmt": (GO | make("gofmt -l src ./-dash.go"), ".go"),
    "cargo-fmt": (CRATE | {"rustfmt.toml": "ignore = ['made']\n"}, ".rs"),
}


@pytest.mark.parametrize("program", FORMATTERS)
def test_the_formatter_touches_only_the_changed_files_that_it_owns(folder, program):
    need(program)
    declaration, suffix = FORMATTERS[program]
    names = [name + suffix for name in ("-dash", "src/a b", "src/other", "made/x")]
    ugly = dict.fromkeys(names, UGLY[suffix])
    if suffix == ".rs":
        ugly[names[1]] += "mod other;\n"
    project = folder.commit(declaration | ugly)
    for command in formatters_for(project, [*names[:2], names[3], "notes.txt"]):
        folder.start(command).check_returncode()
    assert [name for name in names if folder.read(name) != ugly[name]] == names[:2]
    assert all(len(folder.read(name)) > 5 for name in names)


def test_a_formatter_that_only_pre_commit_has_runs_through_it(folder, tmp_path):
    need("pre-commit")
    hooks = Gated(tmp_path / "hooks")
    hooks.write({"neat": '#!/bin/sh\nfor each; do echo neat > "./$each"; done\n'})
    (hooks.root / "neat").chmod(0o755)
    hooks.commit({".pre-commit-hooks.yaml": "- {id: black, name: b, entry: neat, language: script}"})
    revision = hooks.start(("git", "rev-parse", "HEAD")).stdout.strip()
    config = f"repos:\n- repo: {hooks.root}\n  rev: '{revision}'\n  hooks: [{{id: black}}]\n"
    folder.commit({".pre-commit-config.yaml": config, "-a.py": "", "b.py": ""})
    folder.start(("pre-commit", "install-hooks")).check_returncode()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/pre-commit").symlink_to(shutil.which("pre-commit", path=PATH))
    [command] = formatters_for(folder.project(PATH=str(tmp_path / "bin")), ["-a.py"])
    folder.start(command)
    assert (folder.read("-a.py"), folder.read("b.py")) == ("neat\n", "")
