import json
import shlex

import pytest

from remit.workspace.checks.detect import detect

PYTEST = "python -m pytest --continue-on-collection-errors"
CARGO = "cargo test --offline --no-fail-fast"
MAVEN = "--batch-mode --offline test -Dmaven.test.failure.ignore=true"
FUNCTION = "def test_a(): pass\n"
CLASS = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"


class Files:
    def __init__(self, texts, missing=()):
        self.texts, self.files, self.missing, self.reads = texts, list(texts), missing, 0

    def read(self, path):
        self.reads += 1
        return self.texts.get(path, "")

    def has_program(self, name):
        return name not in self.missing

    has_module = has_program

    def prefetch(self, paths):
        pass

    def has_installed(self, path):
        return False

    def hook_cache(self, repositories):
        return ""


def package(script=None, **more):
    return json.dumps({"scripts": {"test": script} if script else {}, **more})


WORKSPACE = {"package.json": package(workspaces=["p/*"]), "p/a/package.json": package("jest")}
GO = {"go.mod": "", "a_test.go": ""}
JAVA = {"src/test/java/ATest.java": ""}
RAKE = {"Rakefile": "Rake::TestTask.new", "test/test_a.rb": ""}
CMAKE = {"CMakeLists.txt": "enable_testing()", "Makefile": "test:\n\t./sample"}
CTEST = (
    "ctest --build-and-test . .cmake-build --build-generator 'Unix Makefiles' --build-noclean "
    "{}--test-command ctest --output-on-failure"
)
CASES = [
    ({}, "", ""),
    ({"pyproject.toml": "[tool.pytest.ini_options]", "a.py": ""}, "", ""),
    ({"setup.py": "", "a/testing.py": "def helper(): pass"}, "", ""),
    ({"tests/test_a.py": FUNCTION}, "", PYTEST),
    ({"tests/test_a.py": FUNCTION}, "pytest", PYTEST),
    ({"tests/test_a.py": FUNCTION}, "python", PYTEST.replace("python", "python3")),
    ({"tests/test_a.py": FUNCTION, "examples/test_b.py": FUNCTION}, "", f"{PYTEST} tests"),
    (
        {"test_a.py": FUNCTION, "tox.ini": "\ufeff[pytest]\r\naddopts =\r\n  -x\r\n"},
        "",
        f"{PYTEST} --maxfail=0",
    ),
    ({"test_a.py": FUNCTION, "tox.ini": "[testenv]\ncommands = pytest -x"}, "", PYTEST),
    ({"test.py": FUNCTION}, "", "python -m pytest test.py"),
    ({"tests/test_a.py": CLASS}, "", PYTEST),
    ({"tests/test_a.py": CLASS}, "pytest", "python -m unittest discover -s tests"),
    ({"tests/test_a.py": CLASS, "tests/__init__.py": ""}, "pytest", "python -m unittest discover"),
    ({"a_test.py": CLASS}, "pytest", "python -m unittest discover -p '*_test.py'"),
    ({"manage.py": "import django", "shop/tests.py": CLASS}, "", "python manage.py test --noinput"),
    ({"manage.py": "import django", "shop/test_a.py": CLASS, "pytest.ini": ""}, "", PYTEST),
    ({"tests/runtests.py": "", "tests/a/tests.py": CLASS}, "", "python tests/runtests.py"),
    ({"package.json": package('echo "Error: no test specified" && exit 1')}, "", ""),
    ({"package.json": "{broken"}, "", ""),
    ({"package.json": '{"scripts": []}'}, "", ""),
    ({"package.json": "\ufeff" + package("echo start && ava")}, "", "npm test"),
    ({"package.json": package("tsc && NODE_ENV=test jest")}, "", "npm test -- --verbose"),
    ({"package.json": package("jest && eslint .")}, "", "npm test"),
    ({"package.json": package("vitest"), "pnpm-lock.yaml": ""}, "", "pnpm test --reporter=verbose"),
    ({"package.json": package("ava", packageManager="yarn@4.1.0")}, "", "yarn test"),
    ({"package.json": package("ava"), "yarn.lock": ""}, "yarn", "npm test"),
    ({"test/a.js": "require('node:test')"}, "", "node --test"),
    (WORKSPACE, "", "npm test --workspaces --if-present"),
    (WORKSPACE | {"pnpm-workspace.yaml": ""}, "", "pnpm --recursive --no-bail run test"),
    (WORKSPACE | {"yarn.lock": "", ".yarnrc.yml": ""}, "", "yarn workspaces foreach --all run test"),
    (GO | {"scripts/test_release.py": FUNCTION}, "", "go test ./..."),
    ({"go.mod": "", "vendor/a/a_test.go": ""}, "", ""),
    ({"go.work": "go 1.22\nuse (\n\t.\n\t./b // tools\n)\n", "b/a_test.go": ""}, "", "go test ./... ./b/..."),
    ({"Cargo.toml": "", "src/lib.rs": "#[cfg(test)]"}, "", CARGO),
    ({"Cargo.toml": "", "src/main.rs": "fn main() {}"}, "", ""),
    ({"Cargo.toml": "[workspace]", "a/tests/a.rs": "#[test]"}, "", CARGO.replace("test", "test --workspace")),
    (JAVA | {"gradlew": "", "settings.gradle.kts": ""}, "gradle", "./gradlew test --offline --continue"),
    ({"gradlew": "", "build.gradle": "", "app/src/androidTest/ATest.kt": ""}, "", ""),
    (JAVA | {"pom.xml": "", "mvnw": ""}, "", f"mvn {MAVEN}"),
    (JAVA | {"pom.xml": "", "mvnw": ""}, "mvn", f"./mvnw {MAVEN}"),
    ({"pubspec.yaml": "", "test/a_test.dart": ""}, "", "dart test"),
    (
        {"app/pubspec.yaml": "  sdk: flutter", "app/test/a_test.dart": ""},
        "",
        "env -C app flutter test --no-pub",
    ),
    (RAKE, "", "rake test"),
    (RAKE | {"Gemfile.lock": ""}, "", "bundle exec rake test"),
    (RAKE | {"bin/rails": ""}, "", "./bin/rails test"),
    ({"spec/a_spec.rb": "", ".rspec": "", "Gemfile.lock": ""}, "", "bundle exec rspec"),
    ({"Rakefile": "Rake::TestTask.new", "fastlane/test_notes.rb": ""}, "", ""),
    (CMAKE, "", CTEST.format("")),
    (CMAKE, "ctest", "make -k test"),
    (CMAKE | {"Makefile": "test:\n\tcmake -B b && ctest --test-dir b"}, "", "make -k test"),
    (CMAKE | {"tests/CMakeLists.txt": "FetchContent_Declare(googletest)"}, "", "make -k test"),
    ({"CMakeLists.txt": "# enable_testing()"}, "", ""),
    (
        {"CMakeLists.txt": "option(NO_TESTS x)option(A_FUZZ_TESTS x)OPTION(A_TESTS x)\ninclude(CTest)"},
        "",
        CTEST.format("--build-options -DA_TESTS=ON "),
    ),
    (GO | CMAKE, "", "go test ./..."),
    ({"examples/a/package.json": package("jest")}, "", ""),
    ({"Makefile": ".PHONY: test\nall check: a.o\n\t./a"}, "", "make -k check"),
    ({"Makefile": "test := 1\nall:\n"}, "", ""),
    (GO | {"package.json": package("ava")}, "", "npm test; go test ./..."),
    (GO | {"package.json": package("playwright test"), "a.spec.ts": ""}, "", "go test ./..."),
    ({"setup.py": "", "test_a.py": FUNCTION, "Cargo.toml": "pyo3 = '1'", "a.rs": "#[test]"}, "", PYTEST),
]


@pytest.mark.parametrize(("texts", "missing", "expected"), CASES)
def test_detects(texts, missing, expected):
    assert "; ".join(map(shlex.join, detect(Files(texts, missing.split())))) == expected


def test_reads_few_files_of_a_large_project():
    project = Files({f"p{n % 100}/test_{n}.py": FUNCTION for n in range(50_000)})
    assert detect(project) == [tuple(PYTEST.split())]
    assert project.reads <= 30
