import random

import pytest

from remit.brain.edit_check import added_error

PYTHON = "def f(a):\n    if a:\n        return [a, (1, 2)]\n    return {}\n"
SCRIPT = "function f(a) {\n  if (a) {\n    return [a, g(1, 2)];\n  }\n}\n"


@pytest.mark.parametrize(
    ("path", "old", "before", "after", "told"),
    [
        ("a.py", PYTHON, "        return [", "    return [", "expected an indented block"),
        ("a.py", PYTHON, "if a:", "if a", "expected ':', in line 2"),
        ("a.py", PYTHON, "{}", "= 1", "invalid syntax, in line 4"),
        ("a.py", PYTHON, "{}", 'g(f"{a}"', "'(' was never closed, in line 4"),
        ("a.py", "\ufeff" + PYTHON.replace("\n", "\r\n"), "2)]", "2)", "'[' was never closed, in line 3"),
        ("a.py", PYTHON + "x = = 1\n", "if a:", "if a", "expected ':', in line 2"),
        ("a.js", SCRIPT, "  }\n", "", "a { is never closed"),
        ("a.ts", SCRIPT, "2)]", "2))]", "a ) closes nothing, near line 3"),
        ("a.js", "let = = 1;\n" + SCRIPT, "2)]", "2]", "a ( is never closed, near line 4"),
    ],
)
def test_an_added_error_is_told(path, old, before, after, told):
    assert told in added_error(path, old.encode(), old.replace(before, after).encode())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "x = (\n", "y = 1\nx = (\n"),
        ("a.py", "x = (\n", "x = (1,\n"),
        ("a.py", "x = = 1\ny = = 2\n", "x = 1\ny = = 2\n"),
        ("a.py", "", "class Box[T = int]:\n    pass\n"),
        ("a.py", "", "type Pair[T] = tuple[T, T]\n"),
        ("a.py", "", 'x = f"{a["k"]}("\n'),
        ("a.py", "", 'x = t"{a}"\nlazy import json\n'),
        ("a.py", "", "try:\n    pass\nexcept A, B:\n    pass\n"),
        ("a.py", "", "x = [*each for each in y]\n"),
        ("a.js", "f(\n", "let a;\nf(\n"),
        ("a.js", "f((\n", "f(\n"),
        ("a.js", "", "// @flow :)\nfunction f(a: ?{| b: number |}): string { return '(('; }\n"),
        ("a.ts", "", "import defer * as a from 'a'; // (\nclass A<in out T> { accessor #b = 1 }\n"),
        ("a.json", "{}", "{"),
        ("a.txt", "", "("),
    ],
)
def test_old_errors_and_newer_syntax_are_not(path, old, new):
    assert added_error(path, old.encode(), new.encode()) == ""


@pytest.mark.parametrize(("path", "source"), [("a.py", PYTHON), ("a.js", SCRIPT), ("a.tsx", SCRIPT)])
def test_any_lost_bracket_is_told_once_and_its_repair_is_not(path, source):
    rng, good = random.Random(7), source.encode()
    for place in rng.sample([n for n, each in enumerate(source) if each in "()[]{}"], 6):
        broken = good[:place] + good[place + 1 :]
        assert added_error(path, good, broken), broken
        assert not added_error(path, broken, good)
        assert not added_error(path, broken, b"\n" * rng.randint(1, 5) + broken)
