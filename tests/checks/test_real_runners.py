"""Every runner, for real, on a suite with two passes, one old failure and one skip.

In each suite, 1001 is what a passing test expects and 2002 is what the failing one expects.
"""

import json
from pathlib import Path

import pytest

from remit.workspace.checks.errors import gist
from remit.workspace.checks.judge import feedback, judge
from remit.workspace.checks.selection import select
from tests.checks.projects import need

PYTEST = """\
import pytest
class TestMath:
    def test_adds(self): assert 1000 + 1 == 1001
@pytest.mark.parametrize("text", ["a - b"])
def test_steady(text): print("FAILED noise.py::test_noise")
def test_old(): assert 2000 + 1 == 2002
@pytest.mark.skip
def test_later(): pass
"""
UNITTEST = '''\
import unittest
class Math(unittest.TestCase):
    def test_adds(self):
        """Adds numbers."""
        self.assertEqual(1000 + 1, 1001)
    def test_steady(self): print("noise", flush=True)
    def test_old(self): self.assertEqual(2000 + 1, 2002)
    @unittest.skip("later")
    def test_later(self): pass
'''
DESCRIBE = """\
describe('math', () => {
  describe('inner', () => {
    it('adds', () => { assert.strictEqual(1000 + 1, 1001) })
  })
  it('steady', () => { console.log('noise') })
  it('old', () => { assert.strictEqual(2000 + 1, 2002) })
  it.skip('later', () => {})
})
"""
ASSERT = "const assert = require('node:assert')\n"
NODE_TEST = ASSERT + "const { describe, it } = require('node:test')\n" + DESCRIBE
VITEST = "import assert from 'node:assert'\nimport { describe, it } from 'vitest'\n" + DESCRIBE
FLAT = """\
test('adds', t => { EQUAL(1000 + 1, 1001); END })
test('steady', t => { EQUAL(1, 1); END })
test('old', t => { EQUAL(2000 + 1, 2002); END })
test.skip('later', t => {})
"""
AVA = "import test from 'ava'\n" + FLAT.replace("EQUAL", "t.is").replace("END", "")
TAPE = "const test = require('tape')\n" + FLAT.replace("EQUAL", "t.equal").replace("END", "t.end()")
UVU = (
    "const { test } = require('uvu'), assert = require('uvu/assert')\n"
    + FLAT.replace("EQUAL", "assert.is").replace("END", "")
    + "test.run()\n"
)
GO = """\
package math
import "testing"
func TestAdds(t *testing.T) { if want := 1001; 1000+1 != want { t.Errorf("want %d", want) } }
func TestSteady(t *testing.T) { t.Parallel(); print("noise") }
func TestOld(t *testing.T) { if 2000+1 != 2002 { t.Error("wrong") } }
func TestLater(t *testing.T) { t.Skip() }
"""
RUST = """\
#[test] fn adds() { assert_eq!(1000 + 1, 1001); }
#[test] fn old() { assert_eq!(2000 + 1, 2002); }
#[test] #[ignore] fn later() {}
"""
JAVA = """\
import org.junit.*;
public class MathTest {
  @Test public void adds() { Assert.assertEquals(1001, 1000 + 1); }
  @Test public void steady() { System.out.println("noise"); }
  @Test public void old() { Assert.assertEquals(2002, 2000 + 1); }
  @Ignore @Test public void later() {}
}
"""
MINITEST = """\
require "minitest/autorun"
class MathTest < Minitest::Test
  def test_adds; assert_equal 1001, 1000 + 1; end
  def test_steady; puts "noise"; end
  def test_old; raise "wrong" unless 2000 + 1 == 2002; end
  def test_later; skip; end
end
"""
TEST_UNIT = (
    MINITEST.replace("minitest/autorun", "test/unit")
    .replace("Minitest::Test", "Test::Unit::TestCase")
    .replace("skip", "omit")
)
RSPEC = """\
RSpec.describe "math" do
  it("adds") { expect(1000 + 1).to eq 1001 }
  it("steady") { puts "noise" }
  [2002].each { |sum| it("old # one") { expect(2000 + 1).to eq sum } }
  xit("later") {}
end
"""
RAKEFILE = {"Rakefile": 'require "rake/testtask"\nRake::TestTask.new'}
CTEST = """\
cmake_minimum_required(VERSION 3.19)
project(math NONE)
option(MATH_BUILD_TESTS "Build the tests" OFF)
if(MATH_BUILD_TESTS)
  enable_testing()
  add_test(NAME adds COMMAND sh -xc "test 1001 -eq $((1000 + 1))")
  add_test(NAME "steady, with a name too long to leave room for dots" COMMAND echo noise)
  add_test(NAME old COMMAND sh -c "echo a.c:1:fine:PASS; test 2001 -eq 2002")
  add_test(NAME later COMMAND false)
  set_tests_properties(later PROPERTIES DISABLED TRUE)
endif()
"""
DEBIAN_JUNIT = Path("/usr/share/java/junit4.jar")
DEBIAN_MAVEN = Path("/usr/share/maven-repo")
GRADLE = f"""\
plugins {{ id 'java' }}
dependencies {{ testImplementation files('{DEBIAN_JUNIT}', '{DEBIAN_JUNIT.with_name("hamcrest.jar")}') }}
"""
GO_FILES = {"math_test.go": GO, "go.mod": "module example.com/math\ngo 1.19\n"}
CARGO_FILES = {
    "src/lib.rs": RUST,
    "tests/more.rs": "#[test] fn steady() {}",
    "Cargo.toml": '[package]\nname = "math"\nversion = "0.1.0"\nedition = "2021"\n',
}


def npm(script, source, path="test/math.test.js", **more):
    return {path: source, "package.json": json.dumps({"name": "math", "scripts": {"test": script}, **more})}


def workspace(**root):
    return {
        "packages/a/test/math.test.js": NODE_TEST,
        "packages/a/package.json": json.dumps({"name": "a", "scripts": {"test": "node --test"}}),
        "packages/b/package.json": json.dumps({"name": "b", "scripts": {"test": "node -e 0"}}),
        "package.json": json.dumps({"private": True, **root}),
    }


def make(command):
    return {"Makefile": f".PHONY: test\ntest:\n\t{command}\n"}


# The program that is needed, the files (the tests first), and the command, if it isn't the detected one.
SUITES = {
    "pytest": ("python", {"tests/test_math.py": PYTEST}, ()),
    "pytest, quiet": ("python", {"tests/test_math.py": PYTEST}, ("pytest", "-qq", "-ra")),
    "pytest, own summary": ("make", {"test_math.py": PYTEST, **make("pytest -ra -q")}, ("make", "test")),
    "pytest, xdist": ("python", {"tests/test_math.py": PYTEST}, ("pytest", "-n1")),
    "pytest, -x in addopts": (
        "python",
        {"test_math.py": PYTEST, "pytest.ini": "[pytest]\naddopts = -xq"},
        (),
    ),
    "pytest, make": ("make", {"test_math.py": PYTEST, **make("pytest")}, ("make", "test")),
    "unittest": ("python", {"tests.py": UNITTEST}, ()),
    "unittest, -f": ("python", {"tests.py": UNITTEST}, ("python", "-m", "unittest", "-f", "tests")),
    "unittest, make": ("make", {"tests.py": UNITTEST, **make("python -m unittest")}, ("make", "test")),
    "node:test": ("node", npm("node --test", NODE_TEST), ()),
    "node:test, spec": ("node", npm("node --test --test-reporter=spec", NODE_TEST), ()),
    "npm workspace": ("npm", workspace(workspaces=["packages/*"]), ()),
    "pnpm workspace": ("pnpm", workspace() | {"pnpm-workspace.yaml": "packages: ['packages/*']"}, ()),
    "pnpm, several scripts": (
        "pnpm",
        npm("", NODE_TEST, scripts={"test": "pnpm run /^test:/", "test:a": "true", "test:b": "node --test"})
        | {"pnpm-lock.yaml": ""},
        (),
    ),
    "yarn": ("yarn", npm("node --test", NODE_TEST) | {"yarn.lock": ""}, ()),
    "jest": ("jest", npm("jest", ASSERT + DESCRIBE), ()),
    "jest, compound": ("jest", npm("jest --verbose=false && echo done", ASSERT + DESCRIBE), ()),
    "vitest": ("vitest", npm("vitest", VITEST, type="module"), ()),
    "vitest, compound": ("vitest", npm("vitest run && echo done", VITEST, type="module"), ()),
    "mocha": ("mocha", npm("mocha", ASSERT + DESCRIBE, mocha={"bail": True}), ()),
    "mocha, dots": ("mocha", npm("mocha -R dot --bail", ASSERT + DESCRIBE), ()),
    "ava": ("ava", npm("ava", AVA, type="module"), ()),
    "uvu": ("uvu", npm("uvu test", UVU), ()),
    "tape": ("tape", npm("tape test/*.js", TAPE), ()),
    "go": ("go", GO_FILES, ()),
    "go, json": ("go", GO_FILES, ("go", "test", "-json", "./...")),
    "go, nested": ("go", {f"server/{path}": text for path, text in GO_FILES.items()}, ()),
    "cargo": ("cargo", CARGO_FILES, ()),
    "cargo, quiet": ("cargo", CARGO_FILES, ("cargo", "test", "-q", "--offline")),
    "minitest": ("rake", {"test/test_math.rb": MINITEST, **RAKEFILE}, ()),
    "test-unit": ("rake", {"test/test_math.rb": TEST_UNIT, **RAKEFILE}, ()),
    "rspec": ("rspec", {"spec/math_spec.rb": RSPEC, ".rspec": ""}, ()),
    "ctest": ("ctest", {"CMakeLists.txt": CTEST}, ()),
}


def set_up(project, suite):
    program, files, argv = SUITES[suite]
    need(program)
    if program in ("vitest", "ava", "uvu", "tape"):
        project.link_node_modules(program)
    project.write(files)
    return next(iter(files)), argv


def check_story(project, tests, argv):
    """An old failure is tolerated, a new one is named with its message, and a mended suite passes."""
    base = project.run(*argv)
    assert (base.pass_count, base.fail_count, base.stopped) == (2, 1, "")
    assert "old" in base.failed[0].lower()

    project.write({tests: "\n" + project.read(tests)})
    same = judge(base, project.run(*argv))
    assert (same.verification, same.old_failures, same.vanished) == ("no_new_failures", base.failed, ())

    project.edit(tests, "1001", "1777")
    broken = judge(base, project.run(*argv))
    assert (broken.verification, broken.old_failures, broken.vanished) == ("failed", base.failed, ())
    [name] = broken.new_failures
    assert "adds" in name.lower()
    assert name in base.passed or base.unnamed_passed
    assert "1777" in broken.details[name]
    assert "1777" in feedback(argv, broken, project.output)

    project.edit(tests, "1777", "1001")
    project.edit(tests, "2002", "2001")
    mended = judge(base, project.run(*argv))
    assert (mended.verification, mended.fixed, mended.vanished) == ("passed", base.failed, ())


@pytest.mark.parametrize("suite", SUITES)
def test_old_new_and_mended_failures(project, suite):
    check_story(project, *set_up(project, suite))


UNSELECTABLE = {
    *("unittest, make", "npm workspace", "pnpm workspace", "pnpm, several scripts"),
    *("jest, compound", "vitest, compound", "ava", "uvu", "tape"),
    *("minitest", "test-unit", "rspec", "ctest"),
}


def run_failures_alone(project, argv, whole):
    """They fail as they did among the others."""
    command = select(argv or project.detected[0], whole.runners, whole.failed, project.read)
    alone = project.run(*command.argv, pytest_options=command.pytest_options)
    assert alone.failed == whole.failed
    assert [gist(alone.details[name]) for name in whole.failed] == [
        gist(whole.details[name]) for name in whole.failed
    ]
    return alone


@pytest.mark.parametrize("suite", SUITES)
def test_a_failure_can_be_run_without_the_other_tests(project, suite):
    tests, argv = set_up(project, suite)
    if suite.startswith(("jest", "vitest", "mocha", "node", "yarn")):
        project.edit(tests, "it('old'", "it('old (a + b) [$HOME] \"/\" > c|d'")
        project.write({tests: project.read(tests) + "it('apart', () => {})\n"})
    whole = project.run(*argv)

    if suite in UNSELECTABLE:
        assert select(argv or project.detected[0], whole.runners, whole.failed, project.read) is None
    else:
        # node:test runs the failure's whole group.
        others = 2 if suite.startswith(("node", "yarn")) else 0
        assert run_failures_alone(project, argv, whole).pass_count == others


@pytest.mark.parametrize(
    ("command", "passed", "verdict"),
    [
        ("pnpm -r test", 3, "no_new_failures"),
        ("pnpm --filter a test", 2, "no_new_failures"),
        ("pnpm test", 2, "failed"),
    ],
)
def test_an_old_failure_in_one_pnpm_package_hides_no_other(project, command, passed, verdict):
    need("pnpm")
    later = {"name": "b", "scripts": {"test": "node --test"}, "dependencies": {"a": "workspace:*"}}
    project.write(workspace(scripts={"test": "pnpm -r run test"}))
    project.write(
        {
            "pnpm-workspace.yaml": "packages: ['packages/*']",
            "packages/b/package.json": json.dumps(later),
            "packages/b/b.test.js": "require('node:test')('later', () => {})",
        }
    )
    base, branch = project.run(*command.split()), project.run(*command.split())

    assert (base.exit_code, base.pass_count, judge(base, branch).verification) == (1, passed, verdict)


def test_a_ctest_failure_is_shown_without_its_passing_cases(project):
    set_up(project, "ctest")
    assert project.run().details == {"old": "Failed"} and "fine:PASS" in project.output


def test_django(project):
    pytest.importorskip("django")
    manage = """\
import sys
from django.conf import settings
from django.core.management import execute_from_command_line
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
execute_from_command_line(sys.argv)
"""
    tests = "import django.test\n" + UNITTEST.replace("unittest.TestCase", "django.test.TestCase")
    project.write({"site/manage.py": manage, "site/shop/__init__.py": "", "site/shop/tests.py": tests})
    assert run_failures_alone(project, (), project.run()).pass_count == 0
    check_story(project, "site/shop/tests.py", ())


def check_build(project):
    """A shorter story, since each run starts a JVM."""
    tests = "src/test/java/MathTest.java"
    project.write({tests: JAVA})
    base = project.run()
    assert (base.summary(), base.failed) == ("2 passed, 1 failed, 1 skipped", ("MathTest::old",))
    assert "2002" in base.details["MathTest::old"]
    other = "public class OtherTest { @org.junit.Test public void other() {} }"
    project.write({"src/test/java/OtherTest.java": other})
    assert judge(base, project.run()).verification == "no_new_failures"
    assert run_failures_alone(project, (), base).passed == base.passed
    project.edit(tests, "1001", "nonsense")
    broken = judge(base, project.run())
    assert broken.verification == "failed"
    assert "cannot find symbol" in feedback(["build"], broken, project.output)


def test_gradle(project):
    need("gradle")
    if not DEBIAN_JUNIT.exists():
        pytest.skip("Debian's junit4 is not installed")
    project.write({"build.gradle": GRADLE})
    check_build(project)


def test_maven(project):
    need("mvn")
    plugins = ""
    for name in ("resources", "compiler", "surefire"):
        versions = sorted(DEBIAN_MAVEN.glob(f"org/apache/maven/plugins/maven-{name}-plugin/[0-9]*"))
        if not versions:
            pytest.skip(f"Debian's build of maven-{name}-plugin is not installed")
        plugins += f"<plugin><artifactId>maven-{name}-plugin</artifactId>"
        plugins += f"<version>{versions[0].name}</version></plugin>"
    pom = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>math</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies><build><plugins>{plugins}</plugins></build></project>"""
    project.write({"pom.xml": pom, ".mvn/maven.config": f"-Dmaven.repo.local={DEBIAN_MAVEN}"})
    check_build(project)


EXIT_JS = ("assert.strictEqual(2000 + 1, 2002)", "process.exit(0)")
CUT_SHORT = [
    ("pytest", "assert 2000 + 1 == 2002", "import os; os._exit(0)"),
    ("pytest, quiet", "assert 2000 + 1 == 2002", "import os; os._exit(0)"),
    ("pytest", "assert 2000 + 1 == 2002", "pytest.exit('enough', returncode=0)"),
    ("pytest", "import pytest", "import pytest; pytestmark = pytest.mark.skip"),
    ("pytest", "import pytest", "import missing"),
    ("pytest", "def test_", "def check_"),
    ("unittest", "self.assertEqual(2000 + 1, 2002)", "import os; os._exit(0)"),
    ("unittest", "def test_", "def check_"),
    ("node:test", "describe('math'", "process.exit(0); describe('math'"),
    ("node:test, spec", "describe('math'", "process.exit(0); describe('math'"),
    ("node:test", "describe('math'", "describe.skip('math'"),
    ("minitest", 'puts "noise"', "exit!(0)"),
    ("test-unit", 'puts "noise"', "exit!(0)"),
    ("rspec", 'puts "noise"', "exit!(0)"),
    ("rspec", "RSpec.describe", "require 'missing'; RSpec.describe"),
    ("ctest", "endif()", ""),
    ("jest", *EXIT_JS),
    ("jest", "describe('math'", "describe.skip('math'"),
    ("vitest", "describe('math'", "describe.skip('math'"),
    ("vitest", "console.log('noise')", "Promise.reject(new Error('stray'))"),
    ("mocha", *EXIT_JS),
    ("mocha", "describe('math'", "describe.skip('math'"),
    ("ava", "t.is(1, 1)", "t.pass(); Promise.reject(new Error('stray'))"),
    ("tape", "t.equal(2000 + 1, 2002)", "process.reallyExit(0)"),
    ("uvu", "assert.is(2000 + 1, 2002)", "process.exit(0)"),
    ("go", 't.Error("wrong")', 'panic("wrong")'),
    ("go", 't.Error("wrong")', "nonsense"),
    ("go", "func Test", "func check"),
    ("cargo", "assert_eq!(2000 + 1, 2002)", "std::process::exit(0)"),
    ("cargo", "assert_eq!(2000 + 1, 2002)", "nonsense"),
]


@pytest.mark.parametrize(("suite", "old", "new"), CUT_SHORT)
def test_a_run_that_proves_nothing_fails(project, suite, old, new):
    tests, argv = set_up(project, suite)
    base = project.run(*argv)
    project.edit(tests, old, new)
    assert judge(base, project.run(*argv)).verification == "failed"


def test_exit_in_conftest_is_no_pass(project):
    set_up(project, "pytest")
    base = project.run()
    project.write({"conftest.py": "import os; os._exit(0)"})
    assert judge(base, project.run()).why == "The command reported no tests, though it did on the base."


def test_an_old_collection_error_hides_nothing(project):
    set_up(project, "pytest")
    project.write({"tests/test_extra.py": "import missing"})
    base = project.run()
    assert base.failed == ("tests/test_extra.py", "tests/test_math.py::test_old")
    assert "No module named 'missing'" in base.details["tests/test_extra.py"]
    project.write({"tests/test_extra.py": "def test_extra(): pass"})
    judgement = judge(base, project.run())
    assert (judgement.verification, judgement.vanished) == ("no_new_failures", ())


def test_a_fail_fast_stop_at_an_old_failure_fails(project):
    set_up(project, "pytest")
    result = project.run("pytest", "-x")
    assert "left tests unrun" in judge(result, result).why


@pytest.mark.parametrize("runner", [("pytest",), ("python", "-m", "unittest")])
def test_a_new_subtest_failure_in_an_old_failing_test(project, runner):
    source = """\
import unittest
class Math(unittest.TestCase):
    def test_steady(self): pass
    def test_each(self):
        for n in range(3):
            with self.subTest(n=n): self.assertLess(n, 2)
"""
    project.write({"test_math.py": source})
    base = project.run(*runner)
    assert judge(base, base).verification == "no_new_failures"
    project.edit("test_math.py", "n, 2", "n, 1")
    [name] = judge(base, project.run(*runner)).new_failures
    assert name.endswith("test_each (n=1)")
    project.edit("test_math.py", "n, 1", "n, 3")
    mended = judge(base, project.run(*runner))
    assert (mended.verification, mended.vanished) == ("passed", ())


def test_a_test_may_start_its_own_pytest(project):
    source = "import os\ndef test_outer(): assert os.system('pytest inner.py') == 0"
    project.write({"test_outer.py": source, "inner.py": "def test_inner(): pass"})
    result = project.run("pytest", "-s")
    assert judge(result, result).verification == "passed"


@pytest.mark.parametrize(
    ("suite", "command"),
    [
        ("pytest", "pytest"),
        ("unittest", "python -m unittest -v"),
        ("node:test", "node --test --test-reporter=tap"),
        ("node:test", "node --test --test-reporter=spec"),
        *((runner, "npm --silent test") for runner in ("jest", "vitest", "mocha", "ava", "uvu", "tape")),
        ("go", "go test -v"),
    ],
)
def test_each_run_of_a_make_target_counts(project, suite, command):
    need("make")
    set_up(project, suite)
    project.write(make(f"{command}; {command}"))
    result = project.run("make", "test")
    assert (result.pass_count, len(result.failed), result.unnamed_failed, result.stopped) == (4, 2, 0, "")


@pytest.mark.parametrize(
    ("files", "argv"),
    [
        ({"Makefile": "test: lint unit\nlint:\n\tsh lint.sh\nunit:\n\tpytest\n"}, ("make", "-k", "test")),
        ({"check.sh": "pytest; status=$?; sh lint.sh && exit $status"}, ("sh", "check.sh")),
    ],
)
def test_a_lint_error_does_not_hide_behind_an_old_failure(project, files, argv):
    need(argv[0])
    project.write({"test_math.py": PYTEST, "lint.sh": "true", **files})
    base = project.run(*argv)
    assert judge(base, project.run(*argv)).verification == "no_new_failures"
    project.write({"lint.sh": "echo 'math.py:1:1: F401 unused import'; exit 1"})
    assert judge(base, project.run(*argv)).why.startswith("Besides the old failures")


@pytest.mark.parametrize("suite", ["npm workspace", "pnpm workspace"])
def test_a_package_that_crashes_does_not_hide_behind_an_old_failure(project, suite):
    set_up(project, suite)
    base = project.run()
    project.edit("packages/b/package.json", "-e 0", "-e nonsense")
    assert judge(base, project.run()).verification == "failed"


def test_jest_coverage_threshold(project):
    need("jest")
    config = {"collectCoverage": True, "coverageThreshold": {"global": {"functions": 100}}}
    project.write(
        npm("jest", ASSERT + "require('../lib')\n" + DESCRIBE, jest=config) | {"lib.js": "exports.a = 1"}
    )
    base = project.run()
    project.write({"lib.js": "exports.a = () => 1"})
    assert "threshold" in judge(base, project.run()).why


def test_a_make_target_that_did_not_run_is_no_pass(project):
    need("make")
    project.write({"Makefile": "test:\n\tsh test/all.sh\n", "test/all.sh": "echo it ran"})
    idle = project.run("make", "test")
    assert judge(idle, idle).why == "No test passed (no tests ran)."
    assert project.run().summary() == "1 check passed"
    assert "it ran" in project.output


def test_a_plain_command_is_one_check(project):
    project.write({"check.sh": "echo 'All checks passed!'"})
    base = project.run("sh", "check.sh")
    assert (base.summary(), judge(base, base).verification) == ("1 check passed", "passed")
    project.write({"check.sh": "exit 3"})
    broken = project.run("sh", "check.sh")
    assert (broken.summary(), judge(broken, broken).verification) == ("exit status 3", "failed")
