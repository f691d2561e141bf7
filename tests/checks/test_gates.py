import random
import shlex

import pytest

from remit.workspace.checks import detect_limits
from remit.workspace.checks.detect import detect, unavailable
from remit.workspace.checks.formatters import formatters_for
from remit.workspace.checks.gates import findings, is_part_of, kind_of
from remit.workspace.checks.packages import scope
from tests.checks.gated import manifest
from tests.checks.test_detect import FUNCTION, PYTEST, Files

HOOKS = ".pre-commit-config.yaml"
RUFF_HOOK = "repos:\n- {repo: r, rev: '1', hooks: [{id: ruff, args: [--fix]}, {id: check-yaml}]}\n"


def scripts(**named):
    return {"package.json": manifest(scripts={name.replace("_", ":"): text for name, text in named.items()})}


def ci(*steps, on="push"):
    text = f"on: {on}\njobs:\n  a:\n    steps:\n" + "".join(f"    - {step}\n" for step in steps)
    return {".github/workflows/ci.yml": text}


CASES = [
    (scripts(lint="eslint .", typecheck="tsc --noEmit"), "npm run lint; npm run typecheck"),
    (scripts(lint="eslint --fix . && prettier --write src"), "eslint .; prettier --check src"),
    (scripts(typecheck="tsc --watch"), "tsc --noEmit"),
    (scripts(lint="node lint.js"), "npm run lint"),
    (scripts(lint="node lint.js --fix", lint_fix="eslint .", format="prettier -w .", build="tsc"), ""),
    (scripts(check="npm run lint && npm publish", lint="npm run check"), ""),
    (scripts(lint="run-p lint:*", lint_a="eslint a", lint_fix="eslint --fix b"), "npm run lint:a"),
    ({"Makefile": "SRC := a b\nlint: types\n\t@uv run ruff check $(SRC)\ntypes:\n\tmypy a\n"},
     "mypy a; ruff check --no-fix a b"),
    ({"justfile": "src := 'a'\nlint:\n    black {{src}}\n"}, "black --check a"),
    ({"tox.ini": "[testenv:lint-{a,b}]\ncommands =\n  a: black .\n  b: flake8\n"} | ci("run: tox -f a"),
     "black --check ."),
    (scripts(test="pnpm -r test") | {"pnpm-lock.yaml": ""}, "pnpm --recursive --no-bail run test"),
    (scripts(test="turbo run test"), "npm test -- --continue"),
    ({"tox.ini": "[testenv:lint]\ncommands =\n    flake8 {posargs:src}\n"}, "flake8 src"),
    ({"pyproject.toml": "\ufeff[tool.mypy]\r\nfiles = ['a']\r\n[tool.ruff]\r\n"},
     "ruff check --no-fix .; mypy"),
    ({"mypy.ini": ""} | ci("run: ruff check --output-format github src"), "ruff check --no-fix src"),
    (ci("{run: mypy ., continue-on-error: true}"), ""),
    (ci("run: mypy .", on="schedule"), ""),
    (ci("{run: mypy ., working-directory: ../other}"), ""),
    ({"a/x": ""} | ci("run: (cd a && mypy .) && flake8"), "env -C a mypy .; flake8"),
    ({"check.sh": 'F="a b"\n.venv/bin/mypy $F\n'} | ci("run: ./check.sh"), "mypy a b"),
    (ci("run: cargo clippy --manifest-path ${{ matrix.a }}/Cargo.toml -- -D warnings"),
     "cargo clippy --offline -- -D warnings"),
    ({".gitlab-ci.yml": "a: {script: [go vet ./...]}\nb: {script: [mypy .], allow_failure: true}"},
     "go vet ./..."),
    ({HOOKS: RUFF_HOOK, "a.py": ""}, "ruff check --no-fix ."),
    ({HOOKS: f"exclude: ^a/made/\n{RUFF_HOOK}", "a/made/x.py": "", "a/b/x.py": "", "c/d/x.py": ""},
     "ruff check --no-fix --force-exclude a/b c"),
    ({"backend/pyproject.toml": "[tool.ruff]", "backend/test_a.py": FUNCTION,
      "frontend/package.json": manifest(scripts={"test": "ava", "lint": "xo"})},
     f"env -C backend {PYTEST}; env -C frontend npm test; env -C backend ruff check --no-fix .; "
     "env -C frontend npm run lint"),
]  # fmt: skip


@pytest.mark.parametrize(("texts", "expected"), CASES)
def test_detects(texts, expected):
    assert "; ".join(map(shlex.join, detect(Files(texts, ["pre-commit"])))) == expected


def test_what_is_not_installed_is_named():
    texts = {HOOKS: RUFF_HOOK, "a.py": "", "build.gradle": "plugins {\n  id 'pmd'\n}"}
    project = Files(texts, ["pre-commit", "ruff"])
    assert detect(project) == []
    ruff, hooks, gradle = unavailable(project)
    assert ruff == f"`ruff check --no-fix .`, from {HOOKS}, was not run: ruff is not installed."
    assert hooks.endswith("pre-commit is not installed: check-yaml.")
    assert "pmdMain" in gradle


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("uv run --group dev ruff check", "lint"),
        ("python -m mypy tests", "lint"),
        ("npx tsc", "lint"),
        ("pre-commit run -a", "lint"),
        ("npm run lint", "lint"),
        ("./gradlew :a:detekt", "lint"),
        ("./gradlew detekt test", "test"),
        ("npm run check", "test"),
        ("make check", "test"),
        ("pytest mypy", "test"),
        ("sh -c 'ruff check && ./unknown'", "test"),
        ("./unknown", "test"),
    ],
)
def test_kind(command, kind):
    project = Files(scripts(lint="node lint.js", check="eslint . && jest") | {"Makefile": "check:\n\t./a\n"})
    assert kind_of(shlex.split(command), project) == kind


@pytest.mark.parametrize(
    ("command", "kind"),
    [("./check", "test"), ("sh check", "test"), ("env A=1 ./check", "test"), ("make check-all", "test"),
     ("npm run check", "test"), ("npm run lint:check", "lint"), ("mypy check.py", "lint")],
)  # fmt: skip
def test_a_check_that_the_user_names_is_a_test_unless_it_only_lints(command, kind):
    texts = {"check": "#!/bin/sh\nruff check\n./a", "Makefile": "check-all:\n\tmypy .\n\t./a\n"}
    project = Files(texts | scripts(check="node a.js", lint_check="node a.js"))
    assert kind_of(shlex.split(command), project, is_given=True) == kind


@pytest.mark.parametrize(
    ("script", "is_included"),
    [('pnpm run "/^test:.*/"', True), ("eslint . && jest", True), ("jest && npm run test:lint", True),
     ("run-p test:*", True), ("jest", False), ("eslint src && jest", False), ("eslint . ; jest", False),
     ("eslint . || true && jest", False), ("eslint . | cat && jest", False), ("cd a && eslint .", False)],
)  # fmt: skip
def test_a_gate_is_part_of_a_test_script_that_would_fail_with_it(script, is_included):
    project = Files(scripts(test=script, test_lint="eslint .", test_spec="jest"))
    assert is_part_of(("pnpm", "run", "test:lint"), ("pnpm", "test"), project) == is_included


@pytest.mark.parametrize(
    ("script", "is_included"), [("prettier . -l", True), ("prettier .", False), ("prettier -w .", False)]
)
def test_only_a_checking_form_stands_for_a_gate(script, is_included):
    project = Files(scripts(test=f"{script} && jest"))
    assert is_part_of(("node_modules/.bin/prettier", "--check", "."), ("npm", "test"), project) == is_included


def test_an_unknown_step_of_a_split_target_is_named():
    project = Files({"Makefile": "lint:\n\tpip install a\n\tmkdir -p b\n\tblack .\n\tvulture src\n"})
    assert detect(project) == [("black", "--check", ".")]
    assert unavailable(project) == [
        "`vulture src`, from the Makefile, was not run: remit doesn't know the tool."
    ]


LONG = "a" * 60


@pytest.mark.parametrize(
    "texts",
    [
        {HOOKS: f"files: (a+)+$\n{RUFF_HOOK}", f"{LONG}.py": ""},
        {"pyproject.toml": "[tool.black]\nexclude = '(a+)+$'"},
        scripts(lint='pnpm run "/(a+)+$/"', **{f"{LONG}b": "a"}),
        {"Makefile": "lint: lint-0\n" + "".join(f"lint-{n}: lint-{n + 1}\n" for n in range(1900))},
    ],
)
def test_what_would_never_end_is_refused(monkeypatch, texts):
    monkeypatch.setattr(detect_limits, "SECONDS", 1)
    with pytest.raises(detect_limits.TooIntricate):
        formatters_for(Files(texts, ["pre-commit"]), [f"{LONG}.py"])


def test_a_glob_with_many_wildcards_ends():
    members = {f"{LONG}{end}/package.json": manifest(scripts={"lint": "xo"}) for end in "bc"}
    assert detect(Files(members | {"package.json": manifest(workspaces=["*a" * 20 + "b"])}))


@pytest.mark.parametrize(
    "text",
    ["- " * 100_000, f"a: &a {'x' * 200_000}\nb: [{'*a,' * 20_000}]", "a: ["],
    ids=["deep", "vast", "cut"],
)
def test_yaml_that_cannot_be_read_is_named(text):
    project = Files({".gitlab-ci.yml": text})
    assert unavailable(project) == [".gitlab-ci.yml can't be read as YAML, so its checks were not run."]


OLD = "a.py:1:1: F401 unused\n"


def test_colours_and_positions_make_no_finding_new():
    assert findings("\x1b[1ma.py\x1b[0m:9:2: F401 unused\r\nFound 1 error.\r\n") == findings(OLD)
    assert findings(OLD * 2) - findings(OLD) == {"a.py: F401 unused": 1}


def test_an_old_finding_hides_no_other_error():
    assert findings(OLD + "error: bad settings\n") - findings(OLD)
    assert not findings(OLD + "Traceback (most recent call last):\n")
    assert not findings("error: bad settings\n")


@pytest.mark.parametrize("seed", range(300))
def test_damaged_files_give_commands_that_write_nothing(seed):
    chance = random.Random(seed)
    texts = {}
    for path, text in (chance.choice(CASES)[0] | chance.choice(CASES)[0]).items():
        at = chance.randint(0, len(text))
        noise = chance.choice(
            ["", "'", '"', "(", ")", "$(", "[", "{", "\n", " && ", ": ", " cd ", " env ", " -- "]
        )
        texts[path] = text[:at] + noise + text[at + chance.randint(0, 6) :]
    project = Files(texts, ["pre-commit"])
    checks = detect(project)
    assert not {"--fix", "--write", "--watch"}.intersection(word for check in checks for word in check)
    assert all(kind_of(check, project) in ("test", "lint") for check in checks)
    assert len(scope(project, checks, ["a/b.py"]).checks) == len(checks)
    assert all(command[-1] == "./-a.py" for command in formatters_for(project, ["-a.py"]))


def test_a_hook_that_failed_before_hides_nothing_that_it_prints_now():
    before = "a....Failed\n- hook id: a\n- exit code: 1\n\nx is wrong\n"
    assert findings(f"{before}y is wrong\nb....Passed\n") - findings(before) == {"y is wrong": 1}
