import json
import random
import subprocess

import pytest

from remit.workspace.builds.problems import Locator, in_output, of_tests
from remit.workspace.checks import results
from tests.builds.projects import kotlinc
from tests.support.programs import need

REAL = {
    "kotlinc": ("kotlinc", "src/My Cart.kt", 'fun main() {\n  val x: Int = "a"\n}\n', 2, "mismatch"),
    "dart": ("dart compile kernel", "bin/a.dart", "void main() {\n  print(y);\n}\n", 2, "Undefined name 'y'"),
    "gcc": ("gcc -c", "src/a.c", "int main() {\n  return y;\n}\n", 2, "undeclared"),
    "go": ("gofmt", "a.go", "package a\nfunc (\n", 2, "expected"),
    "rustc": ("rustc --emit=metadata", "src/a.rs", "fn main() {\n  y;\n}\n", 2, "cannot find value"),
    "tsc": ("tsc --noEmit --lib es5", "src/a.ts", "\nconst x: number = 'a';\n", 2, "TS2322"),
    "aapt2": ("aapt2 compile -o .", "res/values/a.xml", "<resources>\n<string/></resources>", 2, "name"),
}


@pytest.mark.servers
@pytest.mark.parametrize("tool", REAL)
def test_a_real_compilers_error_is_placed(tool, tmp_path):
    command, path, source, line, said = REAL[tool]
    program, *words = command.split()
    need(program)
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(source)
    argv = [kotlinc() if tool == "kotlinc" else program, *words, path]
    done = subprocess.run(argv, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    first = in_output(done.stdout, Locator([path], str(tmp_path)))[0]

    assert (first.file, first.line, first.severity) == (path, line, "error"), done.stdout
    assert said in first.message


KOTLIN, XML = "app/src/main/java/Main View.kt", "app/src/main/res/layout/main.xml"
MANIFEST = "app/src/main/AndroidManifest.xml"
FILES = [KOTLIN, XML, XML.replace("/main/", "/debug/"), MANIFEST, "lib/a.dart", "test/a_test.dart", "A.java"]
ROOT = "/home/a/my app"
# In the forms of tools that don't run here.
WRITTEN = {
    "e: file:///home/a/my%20app/app/src/main/java/Main%20View.kt:3:5 Unresolved reference 'x'.": (
        f"{KOTLIN}:3:5: error: Unresolved reference 'x'."
    ),
    f"w: {ROOT}/{KOTLIN}: (3, 5): Never used": f"{KOTLIN}:3:5: warning: Never used",
    f"e: [ksp] {ROOT}/{KOTLIN}:7: No such table": f"{KOTLIN}:7: error: No such table",
    f"     ERROR: {ROOT}/{XML}:12: AAPT: error: no a": f"{XML}:12: error: no a",
    "  com.a.app-main-5:/layout/main.xml:9: error: attribute b not found.": (
        f"{XML}:9: error: attribute b not found."
    ),
    "com.a.app-mergeDebugResources-41:/layout-v13/main.xml:8: error: no b": f"{XML}:8: error: no b",
    f"{ROOT}/{MANIFEST}:5:9-20:19 Error:\n\texported is needed": f"{MANIFEST}:5:9: error: exported is needed",
    "  error • Undefined name 'y' • lib/a.dart:3:9 • undefined_identifier": (
        "lib/a.dart:3:9: error: Undefined name 'y'"
    ),
    "  error - lib/a.dart:3:9 - Undefined name. - code": "lib/a.dart:3:9: error: Undefined name. - code",
    f"[ERROR] {ROOT}/A.java:[3,5] ';' expected": "A.java:3:5: error: ';' expected",
    "\x1b[96mx.ts\x1b[0m:\x1b[93m1\x1b[0m:7 - \x1b[91merror\x1b[0m TS1: no\r": "x.ts:1:7: error: TS1: no",
    "/opt/flutter/a.dart:1:2: Error: no": "/opt/flutter/a.dart:1:2: error: no",
    "* What went wrong:\nTask 'x' not found.\n\n* Try:": "error: Task 'x' not found.",
}


@pytest.mark.parametrize("output", WRITTEN)
def test_each_form_gives_one_problem(output):
    assert [str(each) for each in in_output(f"{output}\n{output}", Locator(FILES, ROOT))] == [WRITTEN[output]]


def test_a_widget_test_is_placed_by_its_own_frame_and_named_alike_in_every_tree():
    said = "Expected: one widget\n  Actual: none"
    trace = "package:flutter_test/src/widget_tester.dart 481:18  expect\ntest/a_test.dart 14:5  main.<fn>\n"
    events = [
        {"type": "suite", "suite": {"id": 0, "platform": "vm", "path": f"{ROOT}/test/a_test.dart"}},
        {"type": "testStart", "test": {"id": 1, "name": "counts", "suiteID": 0}},
        {"type": "error", "testID": 1, "error": said, "stackTrace": trace, "isFailure": True},
        {"type": "testDone", "testID": 1, "result": "failure", "skipped": False, "hidden": False},
        {"type": "done", "success": False},
    ]
    result = results.parse(1, False, "", ["\n".join(map(json.dumps, events)).encode()])

    assert [str(each) for each in of_tests(result, Locator(FILES, ROOT))] == [
        f"test/a_test.dart:14: error: test/a_test.dart > counts: {said}"
    ]


def test_shuffled_pieces_of_output_never_break_the_reader():
    rng, pieces = random.Random(1), " ".join(WRITTEN).replace(":", " : ").split(" ")
    for _ in range(500):
        text = "".join(rng.choice(pieces) + rng.choice(["", "", " ", "\n"]) for _ in range(30))
        for problem in in_output(text + "\n" + rng.choice([*WRITTEN]), Locator(FILES, ROOT)):
            assert problem.line is None or (problem.line > 0 and problem.file)
