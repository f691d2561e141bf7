"""In each monorepo `app` uses `mid` only in its tests, `mid` uses `core`, and `lone` stands alone."""

import shlex

import pytest

from remit.workspace.checks.detect import detect
from remit.workspace.checks.packages import scope
from tests.checks.gated import Gated, manifest
from tests.checks.test_detect import Files
from tests.support.programs import need

USES = {"core": "", "mid": "core", "app": "mid", "lone": ""}


def node(root=None, **more):
    files = {"package.json": manifest(workspaces=["p/*"], scripts={"test": root} if root else {}, **more)}
    for name, used in USES.items():
        needs = {"devDependencies" if name == "app" else "dependencies": {used: "*"} if used else {}}
        files[f"p/{name}/package.json"] = manifest(
            name, scripts={"test": f"node -p \"'ran_'+'{name}'\""}, **needs
        )
    return files


def pnpm(root=None):
    return node(root) | {"pnpm-workspace.yaml": "packages:\n  - p/*\n"}


def uv(settings=""):
    files = {"pyproject.toml": f"[tool.uv.workspace]\nmembers = ['p/*']\n{settings}"}
    for name, used in USES.items():
        needs = "[dependency-groups]\ndev" if name == "app" else "dependencies"
        listed = [f"{used.upper()}>=1"] if used else []
        files[f"p/{name}/pyproject.toml"] = f"[project]\nname = '{name}'\n{needs} = {listed}\n"
        files[f"p/{name}/tests/test_{name}.py"] = f"def test_ran_{name}(): assert 0\n"
    return files


def cargo():
    files = {"Cargo.toml": "[workspace]\nmembers = ['p/*']\n"}
    for name, used in USES.items():
        needs = (
            f"[{'dev-' * (name == 'app')}dependencies]\nx = {{ package = 'p{used}', path = '../{used}' }}\n"
        )
        files[f"p/{name}/Cargo.toml"] = (
            f"[package]\nname = 'p{name}'\nversion = '0.1.0'\n{needs * bool(used)}"
        )
        files[f"p/{name}/src/lib.rs"] = f"#[test]\nfn ran_{name}() {{}}\n"
    return files


def go(modules=False):
    files = {"go.mod": "module example.test\ngo 1.21\n"}
    if modules:
        files = {"go.work": "go 1.21\n" + "".join(f"use ./p/{name}\n" for name in USES)}
        files |= {f"p/{name}/go.mod": f"module example.test/p/{name}\ngo 1.21\n" for name in USES}
    for name, used in USES.items():
        imports = f'import _ "example.test/p/{used}"\n' * bool(used)
        files[f"p/{name}/a.go"] = f"package {name}\n{imports * (name != 'app')}"
        files[f"p/{name}/a_test.go"] = (
            f'package {name}\n{imports}import "testing"\n'
            f'func TestA(t *testing.T) {{ t.Error("ran_{name}") }}\n'
        )
    return files


def gradle():
    files = {"settings.gradle": "include " + ", ".join(f"'p:{name}'" for name in USES)}
    for name, used in USES.items():
        needs = {"mid": "implementation project(':p:core')", "app": "testImplementation project(':p:mid')"}
        files[f"p/{name}/build.gradle"] = (
            f"plugins {{ id 'java' }}\ndependencies {{ {needs[name] if used else ''} }}\n"
            f"test {{ onlyIf {{ println 'ran_{name}'; false }} }}\n"
        )
        files[f"p/{name}/src/test/java/ATest.java"] = "class ATest {}"
    return files


REAL = {
    "npm": ("npm", node(), "a.js"),
    "npm script": ("npm", node("npm run test --workspaces"), "a.js"),
    "pnpm": ("pnpm", pnpm(), "a.js"),
    "pnpm script": ("pnpm", pnpm("pnpm -r run test"), "a.js"),
    "turbo": (
        "turbo",
        node("turbo run test", packageManager="npm@10.0.0") | {"turbo.json": '{"tasks": {"test": {}}}'},
        "a.js",
    ),
    "uv": ("python", uv(), "a.py"),
    "uv with settings": ("python", uv("[tool.pytest.ini_options]\n"), "a.py"),
    "uv with testpaths": ("python", uv("[tool.pytest.ini_options]\ntestpaths = ['p/*/tests']\n"), "a.py"),
    "cargo": ("cargo", cargo(), "src/lib.rs"),
    "go": ("go", go(), "a.go"),
    "go.work": ("go", go(modules=True), "a.go"),
    "gradle": ("gradle", gradle(), "src/main/java/A.java"),
}


@pytest.mark.parametrize("case", REAL)
def test_a_change_runs_its_package_and_those_that_use_it(tmp_path, case):
    program, files, source = REAL[case]
    need(program)
    folder = Gated(tmp_path)
    project = folder.commit(files)
    checks = detect(project)
    narrowed = scope(project, checks, [f"p/core/{source}"])
    assert len(narrowed.checks) == len(checks)
    assert [name[-4:] for name in narrowed.skipped] == ["lone"]
    output = "".join(folder.start(check).stdout for check in narrowed.checks if check)
    assert {name for name in USES if f"ran_{name}" in output} == {"core", "mid", "app"}
    assert len(scope(project, checks, [f"p/app/{source}"]).skipped) == 3


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        (pnpm(), "README.md"),
        (pnpm(), "pnpm-lock.yaml"),
        (pnpm(), "p/core/package.json"),
        (pnpm(), "p/core/tsconfig.base.json"),
        (pnpm(), "scripts/shared.js"),
        (pnpm("pnpm build && pnpm -r test"), "p/core/a.js"),
        (pnpm("vitest"), "p/core/a.js"),
        (pnpm() | {"tsconfig.json": '{"compilerOptions": {"paths": {}}}'}, "p/core/a.js"),
        (node(devDependencies={"core": "*"}), "p/core/a.js"),
        (node() | {"p/lone/tsconfig.json": '{"extends": "../core/base.json"}'}, "p/core/base.json"),
        (node() | {"p/lone/package.json": manifest("lone")}, "p/lone/a.js"),
        (node() | {"p/lone/a.ts": "import { a } from 'core/a'"}, "p/core/a.js"),
        (node() | {"p/lone/test/a.js": "require('../../core/a.js')"}, "p/core/a.js"),
        (
            uv() | {"p/core/src/heart/a.py": "", "p/lone/a.py": "from heart.a import b"},
            "p/core/src/heart/a.py",
        ),
        (uv(), "uv.lock"),
        (uv() | {"p/lone/tests/test_lone.py": ""}, "p/lone/a.py"),
        (cargo(), "rust-toolchain.toml"),
        (cargo() | {"p/lone/src/lib.rs": ""}, "p/lone/src/lib.rs"),
        (go(), "p/core/testdata/a.json"),
        (go(), "p/new/a.go"),
        (go() | {"p/lone/b_test.go": 'package lone\nimport "os/exec"\n'}, "p/core/a.go"),
        (gradle(), "buildSrc/src/A.kt"),
        (gradle() | {"p/lone/build.gradle": "api project(name)"}, "p/core/src/A.java"),
    ],
)
def test_doubt_covers_everything(files, changed):
    project = Files(files)
    checks = detect(project)
    assert checks
    assert scope(project, checks, [changed]) == (checks, (), ())


def test_modern_yarn_is_narrowed_by_name():
    project = Files(node(packageManager="yarn@4.0.0") | {".yarnrc.yml": ""})
    [check] = scope(project, detect(project), ["p/mid/a.js"]).checks
    assert shlex.join(check) == "yarn workspaces foreach --all --include=app --include=mid run test"


def test_a_deleted_go_package_is_not_named():
    project, gone = Files(go()), ["p/lone/a.go", "p/lone/a_test.go"]
    assert scope(project, detect(project), gone, gone).checks == [("go", "test", "./...")]


def test_a_gradle_dependent_without_tests_is_still_built():
    files = gradle()
    files["p/app/src/main/java/A.java"] = files.pop("p/app/src/test/java/ATest.java")
    [check] = scope(project := Files(files), detect(project), ["p/core/src/main/java/A.java"]).checks
    assert ":p:app:test" in check and ":p:lone:test" not in check
