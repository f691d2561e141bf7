"""In each language: a file however it was saved, a plain mistake in it, and too much to parse."""

import pytest

from remit.brain.edit_check import added_error
from remit.brain.focus import files_for
from remit.brain.languages import tree_reader
from remit.brain.task_map import task_map
from tests.brain.projects import graph_of, names

# In each, `pay` calls `tax` in line 3.
SOURCES = {
    "a.py": "def tax(n): return n\ndef pay():\n    return tax(1)\n",
    "a.js": "function tax(n) { return n }\nfunction pay() {\n  return tax(1);\n}\n",
    "a.ts": "function tax(n: number) { return n }\nfunction pay() {\n  return tax(1);\n}\n",
    "a.kt": "fun tax(n: Int) = n\nfun pay(): Int {\n  return tax(1)\n}\n",
    "A.java": "class A { int tax(int n) { return n; }\nint pay() {\n  return tax(1);\n}\n}\n",
    "a.dart": "int tax(int n) => n;\nint pay() {\n  return tax(1);\n}\n",
    "a.go": "package a; func tax(n int) int { return n }\nfunc pay() int {\n  return tax(1)\n}\n",
    "a.rs": "fn tax(n: i32) -> i32 { n }\nfn pay() -> i32 {\n  return tax(1);\n}\n",
    "a.swift": "func tax(_ n: Int) -> Int { n }\nfunc pay() -> Int {\n  return tax(1)\n}\n",
    "a.rb": "def tax(n) = n\ndef pay\n  return tax(1)\nend\n",
    "a.php": "<?php function tax($n) { return $n; }\nfunction pay() {\n  return tax(1);\n}\n",
    "A.cs": "class A { int tax(int n) { return n; }\nint pay() {\n  return tax(1);\n}\n}\n",
}
SAVED = {
    "plain": str.encode,
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_is_read_however_it_was_saved(tmp_path, saved):
    files = {path: SAVED[saved](text) for path, text in SOURCES.items()}
    with graph_of(tmp_path, files) as graph:
        found = {(each.path, each.name, each.line) for each in graph.callers("tax") if not each.guess}
        assert found == {(path, "pay", 3) for path in SOURCES}
        assert graph.summary().syntax_errors == 0
        assert graph.impact_since({path: text.encode() for path, text in SOURCES.items()}).changed == []
        before = SAVED[saved](SOURCES["a.py"].replace("(1)", "(2)"))
        assert names(graph.impact_since({"a.py": before}).changed) == ["pay"]
    assert task_map("pay", files_for("Fix `pay`", ["a.py"], files.get)) == {"a.py": ["2-3 function pay"]}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("path", SOURCES)
def test_a_plain_error_is_told_after_an_edit(path, saved):
    text, save = SOURCES[path], SAVED[saved]
    mistakes = [text.replace("tax(1)", wrong) for wrong in ("tax(1", "tax(1))", "tax([1)")]
    for broken in mistakes + [text.removesuffix("}\n")] * text.endswith("}\n"):
        assert "line" in added_error(path, save(text), save(broken)), broken
    assert added_error(path, save(text), save(text.replace("tax(1)", 'tax(tax(2), ":)")'))) == ""


@pytest.mark.parametrize(
    ("path", "wrong"),
    [
        ("a.kt", 'tax("1)'),
        ("A.java", "tax(1) /* a"),
        ("A.java", "tax(1)\n  int a"),
        ("a.dart", "tax(1)\n  int a"),
    ],
)
def test_what_a_reader_knows_to_be_wrong_is_told_once(path, wrong):
    good, broken = SOURCES[path].encode(), SOURCES[path].replace("tax(1)", wrong).encode()
    assert "near line 3" in added_error(path, good, broken)
    assert added_error(path, broken, b"\n" + broken) == ""


def test_a_file_that_takes_too_long_to_parse_is_cut_off_and_counted(tmp_path, monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr(tree_reader, "thread_time", lambda: next(clock) / 20)  # a twentieth at each look
    slow = SOURCES["a.ts"] * 5000
    with graph_of(tmp_path, {"slow.ts": slow, "a.py": SOURCES["a.py"]}) as graph:
        assert (names(graph.callers("tax")), graph.summary().left_out) == (["pay"], {"slow": 1})
    assert next(clock) < len(slow) / 4096 / 2
    assert added_error("slow.ts", slow.encode(), slow.encode() + b"(") == ""


def test_no_character_is_split_between_the_parts_that_the_parser_gets(tmp_path):
    wanted = [f"größe_{'計' * (n % 7)}{n}" for n in range(2000)]
    with graph_of(tmp_path, {"a.py": "".join(f"def {name}(): ...\n" for name in wanted)}) as graph:
        assert (names(graph.outline("a.py")), graph.summary().syntax_errors) == (wanted, 0)


def test_a_node_that_lacks_a_part_costs_only_its_statement(tmp_path):
    with graph_of(tmp_path, {"a.swift": "let a = .1\nlet b = .init\n" + SOURCES["a.swift"]}) as graph:
        assert names(graph.callers("tax")) == ["pay"]


def test_a_long_chain_of_classes_is_followed_only_so_far(tmp_path):
    chain = "class C0: ...\n" + "".join(
        f"class C{n}(C{n - 1}):\n def m(self): self.m()\n" for n in range(1, 300)
    )
    with graph_of(tmp_path, {"a.py": chain}) as graph:
        assert len(graph.callers("m")) == 299
        assert len(graph.callers("C299.m")) <= 50
