import json
import random

import pytest

from remit.jobs.attention import about_changes
from remit.workspace.checks.weakened import FileChange, is_test_path, weakened

PYTHON = """\
import pytest

class TestDates:
    @pytest.mark.parametrize(
        "week", [1, 53],
    )
    def test_parses(self, week):
        date = parse(f"2020-W{week}")
        assert date.year == 2020
        assert date.week == week

def test_rejects():
    with pytest.raises(ValueError):
        parse("soon")
"""
SCRIPT = """\
describe('dates', () => {
  it('parses', () => {
    expect(parse('2020').year).toBe(2020)
    expect(parse('2020').week).toBe(1)
  })
})
"""
GO = 'package a\n\nfunc TestParses(t *testing.T) {\n\tif parse() != 1 {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
RUST = (
    "fn parse() {}\nmod tests {\n    #[test]\n    fn parses() {\n        assert_eq!(parse(), 1);\n    }\n}\n"
)
JAVA = "class ATest {\n  @Test\n  void parses() {\n    assertEquals(1, parse());\n  }\n}\n"
DART = "void main() {\n  test('parses', () {\n    expect(parse(), 1);\n  });\n}\n"
FILES = {
    "tests/test_a.py": PYTHON,
    "a.test.ts": SCRIPT,
    "a_test.go": GO,
    "src/lib.rs": RUST,
    "src/test/java/ATest.java": JAVA,
    "test/a_test.dart": DART,
    "package.json": json.dumps(
        {"scripts": {"test": "npm run unit", "unit": "jest", "build": "tsc"}, "jest": {}}
    ),
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-q"\ntestpaths = ["tests", "src"]\n',
    "setup.cfg": "[tool:pytest]\naddopts = -q\n",
    "conftest.py": "collect_ignore = [\n    'setup.py',\n]\n",
    "Makefile": "FLAGS = -q\ntest: unit\nunit:\n\tpytest $(FLAGS)\ndocs:\n\tsphinx\n",
    "vitest.config.ts": "export default { test: { include: ['a', 'b'], coverage: { exclude: ['x'] } } }",
    ".mocharc.yml": "spec:\n  - a/*.js\n  - b/*.js\n",
    "build.gradle": "test {\n  useJUnitPlatform()\n}\n",
    "pom.xml": "<configuration>\n</configuration>\n",
    "ci/all.sh": "set -e\npytest\nmypy\n",
}


def change(path, old, new):
    return FileChange(path, old and old.encode(), new and new.encode())


def after_edit(path, old, new, vanished=()):
    assert old in FILES[path]
    edit = change(path, FILES[path], FILES[path].replace(old, new))
    return weakened([edit], vanished, [("sh", "./ci/all.sh")])


@pytest.mark.parametrize(
    ("path", "old", "new", "sentence"),
    [
        (
            "tests/test_a.py",
            "def test_rejects",
            "def _test_rejects",
            "Deleted from tests/test_a.py: test_rejects.",
        ),
        ("tests/test_a.py", "def test_rejects", "@pytest.mark.xfail\ndef test_rejects", "Skipped"),
        ("tests/test_a.py", "    @pytest", "    @pytest.mark.skip\n    @pytest", ": test_parses."),
        ("tests/test_a.py", "class", "@unittest.skip('slow')\nclass", ": test_parses."),
        ("tests/test_a.py", "class", "pytestmark = pytest.mark.skip\nclass", "test_parses, test_rejects"),
        ("tests/test_a.py", "        date =", "        return\n        date =", "Skipped"),
        ("tests/test_a.py", "assert date.week", "# assert date.week", "Assertions removed"),
        ("tests/test_a.py", "assert date.week == week", "assert True", "Assertions removed"),
        ("a.test.ts", "it(", "it.skip(", "Skipped"),
        ("a.test.ts", "it(", "xit(", "Skipped"),
        ("a.test.ts", "describe(", "describe.skip(", "Skipped"),
        ("a.test.ts", "it(", "it.only(", "singles out"),
        ("a.test.ts", "expect(parse('2020').week).toBe(1)", "", "Assertions removed"),
        ("a_test.go", "\tif", "\tt.Skip()\n\tif", "Skipped"),
        ("a_test.go", "t.Fatal", "t.Log", "Assertions removed"),
        ("a_test.go", "package", "//go:build never\npackage", "Skipped"),
        ("src/lib.rs", "#[test]", "#[test]\n    #[ignore]", "Skipped"),
        ("src/lib.rs", "#[test]", "", "Deleted"),
        ("src/test/java/ATest.java", "class", "@Disabled\nclass", "Skipped"),
        ("src/test/java/ATest.java", "@Test", "", "Deleted"),
        ("test/a_test.dart", "});", "}, skip: true);", "Skipped"),
        ("package.json", '"unit": "jest"', '"unit": "jest src/easy"', "test script"),
        ("package.json", '"unit": "jest"', '"unit": "jest -t easy"', "test script"),
        ("package.json", "npm run unit", "npm run unit || true", "test script"),
        ("package.json", "npm run unit", "echo ok", "test script"),
        (
            "package.json",
            '"jest": {}',
            '"jest": {"testPathIgnorePatterns": ["hard"]}',
            "testPathIgnorePatterns",
        ),
        ("pyproject.toml", "-q", "-q --deselect tests/test_a.py", "addopts"),
        ("pyproject.toml", ', "src"', "", "testpaths"),
        ("setup.cfg", "-q", "-q -k 'not hard'", "addopts"),
        ("conftest.py", "]", "    'test_hard.py',\n]", "collect_ignore"),
        ("Makefile", "= -q", "= -q --ignore=hard", "test target"),
        ("Makefile", "test: unit", "test:", "test target"),
        ("Makefile", "\tpytest", "\t-pytest", "test target"),
        ("vitest.config.ts", ", 'b'", "", "include"),
        (".mocharc.yml", "  - b/*.js\n", "", "spec"),
        ("build.gradle", "}", "  exclude '**/HardTest*'\n}", "exclude"),
        ("pom.xml", "</", "<skipTests>true</skipTests>\n</", "skipTests"),
        ("ci/all.sh", "mypy", "# mypy", "ci/all.sh"),
    ],
)
def test_warns(path, old, new, sentence):
    [warning] = after_edit(path, old, new)
    assert sentence in warning


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_a.py", "\n", "\r\n"),
        ("tests/test_a.py", "TestDates", "TestWeeks"),
        ("tests/test_a.py", "== 2020", "== int('2020')"),
        (
            "tests/test_a.py",
            "def test_rej",
            "@pytest.mark.skipif(WINDOWS)\ndef test_new(): pass\ndef test_rej",
        ),
        (
            "tests/test_a.py",
            "        assert date.week",
            "        check(date)\ndef check(date):\n    assert date.week",
        ),
        ("a.test.ts", "it('parses', ", "it(\n    'parses',\n    "),
        ("a.test.ts", "  })\n", "  })\n  it.skip('later', () => {})\n"),
        ("src/lib.rs", "fn parse() {}", "fn read() {}"),
        ("package.json", "tsc", "vite build"),
        ("package.json", '"unit": "jest"', '"unit": "jest --coverage && eslint ."'),
        ("pyproject.toml", "-q", "--strict-markers"),
        ("pyproject.toml", '"src"', '"src", "docs"'),
        ("Makefile", "sphinx", "mkdocs"),
        ("Makefile", "-q", "-v"),
        ("vitest.config.ts", "'x'", "'x', 'y'"),
        ("build.gradle", "}", "}\nconfigurations.all { exclude group: 'log4j' }"),
        ("ci/all.sh", "mypy", "mypy\nruff check"),
    ],
)
def test_stays_quiet(path, old, new):
    assert after_edit(path, old, new) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "reported"),
    [
        ("tests/test_a.py", "test_parses", "test_reads", "tests/test_a.py::TestDates::test_parses[53]"),
        ("a.test.ts", "'parses'", "'reads a year'", "a.test.ts > dates > parses"),
        ("a_test.go", "TestParses", "TestReads", "example.com/a::TestParses/leap"),
        ("src/test/java/ATest.java", "parses", "reads", "ATest::parses()"),
    ],
)
def test_a_renamed_test_has_not_vanished(path, old, new, reported):
    assert after_edit(path, old, new, [reported]) == []
    assert weakened([], [reported]) == [f"Ran on the base, but no longer: {reported}."]


def test_moving_a_file_is_fine_unless_it_leaves_the_tests():
    skipping = "import pytest\npytestmark = pytest.mark.skipif(WINDOWS)\n" + PYTHON
    gone = change("tests/test_a.py", skipping, None)
    assert weakened([gone, change("tests/unit/test_b.py", None, skipping)], []) == []
    assert weakened([gone, change("attic/a.py", None, skipping)], ["tests/test_a.py::test_rejects"]) == [
        "Deleted from tests/test_a.py: test_parses, test_rejects."
    ]


@pytest.mark.parametrize("seed", range(30))
def test_only_the_dropped_test_is_named_after_any_shuffle(seed):
    rng = random.Random(seed)

    def files(numbers, prefix):
        texts = dict.fromkeys((f"test_{n}.py" for n in range(4)), "")
        for n in rng.sample(numbers, len(numbers)):
            name = rng.choice(["test_old", prefix])
            texts[rng.choice(list(texts))] += f"def {name}{n}():\n    assert f{n}({n}) == {n + 100}\n"
        return texts

    old, dropped = files(range(20), "test_old"), rng.randrange(20)
    new = files([n for n in range(25) if n != dropped], "test_new")
    [warning] = weakened([change(path, old[path], new[path]) for path in old], [])
    assert warning.endswith(f": test_old{dropped}.")


def test_binary_and_broken_files_are_no_error():
    noise = random.Random(0).randbytes(5000)
    assert weakened([FileChange(path, noise, noise[::-1]) for path in FILES], []) == []


def test_test_paths():
    tests = [
        "tests/a.json",
        "a/test_a.py",
        "a.spec.tsx",
        "a_test.go",
        "app/src/androidTest/A.kt",
        "ATest.java",
    ]
    others = ["src/latest.py", "contest/a.py", "attest.go", "docs/testing.md", "src/Manifest.java"]
    assert [path for path in tests + others if is_test_path(path)] == tests


@pytest.mark.parametrize(
    ("added", "is_silent"), [("#[test]\nfn b() {\n    a();\n}\n", True), ("fn b() {}\n", False)]
)
def test_a_test_inside_a_rust_source_file_counts_as_added(added, is_silent):
    old = "#[test]\nfn a() {}\n"
    notes = list(about_changes([FileChange("src/lib.rs", old.encode(), (old + added).encode())], []))
    assert notes == ([] if is_silent else ["No test was added or changed."])
