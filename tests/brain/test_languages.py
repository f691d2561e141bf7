"""What holds alike for Go, Rust, Swift, Ruby, PHP and C#."""

import random
import subprocess
import sys

import pytest

from remit.brain.entries import read_entry
from tests.brain import test_csharp, test_go, test_php, test_ruby, test_rust, test_swift
from tests.brain.projects import graph_of, names, write
from tests.brain.test_incremental import check_changes

STEMS = ("lib", "a", "b", "a/mod", "a/b", "b/a", "tests/a_test")
# By suffix: how a file may begin, what it may hold, and the manifests that may lie beside it.
PIECES = {
    ".go": (
        ('package a\nimport "m/b"', 'package b\nimport . "m/a"', "package a"),
        (
            *("func {f}() *{C} {{ {g}().{m}(); b.{g}() }}", "type {C} struct {{ {D} }}", "type {C} = {D}"),
            *("func (x {C}) {m}() {D} {{ x.{n}() }}", "type {C} interface {{ {m}() }}", "var {f} = {g}"),
        ),
        {"go.mod": "module m", "a/go.mod": "module m/b"},
    ),
    ".rs": (
        ("mod a; mod b;", "use super::*;", "use crate::a::*; mod b;"),
        (
            *("fn {f}() -> {C} {{ {g}().{m}(); t!(a::{g}()) }}", "struct {C};", "type {C} = {D};"),
            *("impl {C} {{ fn {m}(&self) {{ self.{n}() }} }}", "trait {C}: {D} {{ fn {m}(&self); }}"),
            *(
                "impl {C} for {D} {{}}",
                "pub use b::{f} as {g};",
                "use m::{C};",
                "mod a {{ pub use super::*; }}",
            ),
        ),
        {"Cargo.toml": '[package]\nname = "m"\n[lib]\npath = "lib.rs"'},
    ),
    ".swift": (
        ("import a", "import b", ""),
        (
            *("func {f}() -> {C} {{ {g}().{m}() }}", "class {C}: {D} {{ func {m}() {{ {n}() }} }}"),
            *(
                "extension {C}: {D} {{ func {m}() {{ {f}() }} }}",
                "typealias {C} = {D}",
                "private let {f} = {C}()",
            ),
        ),
        {"Package.swift": 'f([.target(name: "a", path: "a"), .target(name: "b", path: "b")])'},
    ),
    ".rb": (
        ("require_relative 'a'", "include C", ""),
        (
            *("def {f} = {g}.{m}", "class {C} < {D}\ndef {m} = {n}\nend", "{C} = {D}", "{C}::{D}.new.{m}"),
            *("module {C}\ninclude {D}\ndef {m} = {D}.new\nend", "class {C}::{D}\ndef {m} = super\nend"),
        ),
        {},
    ),
    ".php": (
        ("<?php namespace a;", r"<?php namespace b; use a\C;", "<?php"),
        (
            *("function {f}(): {C} {{ {g}()->{m}(); }}", "trait {C} {{ function {m}() {{ {f}(); }} }}"),
            *("class {C} extends {D} {{ use {C}; function {m}() {{ $this->{n}(); }} }}", r"new \a\{C}();"),
        ),
        {},
    ),
    ".cs": (
        ("namespace a;", "using a; namespace a.b;", "global using a.b;"),
        (
            "partial class {C} : {D} {{ {D} {m}() => {n}().{m}(); }}",
            "static class {C} {{ static void {m}(this {D} x) => new {C}().{n}(); }}",
        ),
        {"a/a.csproj": '<Using Include="a" />', "b/b.csproj": ""},
    ),
}
MODULES = dict(zip(PIECES, (test_go, test_rust, test_swift, test_ruby, test_php, test_csharp), strict=True))
# A function `b` that calls `a`, and a line that breaks the syntax.
PAIRS = {
    ".go": ("package p\nfunc a() {}\nfunc b() {\na()\n}\n", "func c() { x := := }"),
    ".rs": ("fn a() {}\nfn b() {\na()\n}\n", "fn c() { let = ; }"),
    ".swift": ("func a() {}\nfunc b() {\na()\n}\n", "func c() { let = }"),
    ".rb": ("def a; end\ndef b\na\nend\n", "def c; x = = ; end"),
    ".php": ("<?php\nfunction a() {}\nfunction b() {\na();\n}\n", "function c() { $x = = ; }"),
    ".cs": (
        "namespace N;\nclass C { void a() {}\nvoid b() {\na();\n} }\n",
        "class D { void c() { x = = ; } }",
    ),
}


def content(rng, suffix):
    starts, pieces, _ = PIECES[suffix]
    lines = [rng.choice(starts)]
    for _ in range(rng.randrange(7)):
        choices = (("fg", "fgh"), ("CD", "CDE"), ("mn", "mno"))
        lines.append(
            rng.choice(pieces).format(**{key: rng.choice(each) for keys, each in choices for key in keys})
        )
    return "\n".join([*lines, "broken(" * (rng.random() < 0.1)])


def change(rng, root, suffix):
    files, manifests = sorted(path for path in root.rglob("*") if path.is_file()), PIECES[suffix][2]
    choice, target = rng.random() if files else 1, rng.choice(STEMS) + suffix
    if choice < 0.15:
        rng.choice(files).unlink()
    elif choice < 0.35:
        (root / target).parent.mkdir(exist_ok=True)
        rng.choice(files).rename(root / target)
    elif choice < 0.45 and manifests:
        write(root, dict([rng.choice(sorted(manifests.items()))]))
    else:
        write(root, {target: content(rng, suffix)})


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("suffix", PIECES)
def test_after_any_changes_it_equals_a_fresh_graph(tmp_path, suffix, seed):
    rng, root = random.Random(seed), tmp_path / "project"
    write(root, {stem + suffix: content(rng, suffix) for stem in STEMS} | PIECES[suffix][2])
    edges = check_changes(tmp_path, 6, lambda: [change(rng, root, suffix) for _ in range(rng.randint(1, 3))])
    assert edges > 10


@pytest.mark.parametrize("suffix", PIECES)
def test_any_mangled_code_is_read(tmp_path, suffix):
    rng, files = random.Random(1), {}
    with open(MODULES[suffix].__file__, "rb") as file:
        examples = file.read().split(b'"""')[1::2]
    for number in range(50):
        source = bytearray(rng.choice(examples))
        for _ in range(rng.randrange(1, 6)):
            at = rng.randrange(len(source) + 1)
            source[at : at + rng.randrange(12)] = rng.choice(
                [b"", b"\xff", *(bytes([x]) for x in b"(){}[].,:=<*@#~\n")]
            )
        files[f"d{number}/f{suffix}"] = bytes(source)
    with graph_of(tmp_path, files) as graph:
        assert graph.impact({".": None}).changed
        assert graph.map(300)
        assert graph.mermaid()


@pytest.mark.parametrize("suffix", PAIRS)
def test_a_bom_crlf_or_a_syntax_error_loses_no_call(tmp_path, suffix):
    source, broken = PAIRS[suffix]
    for number, text in enumerate((source, "\ufeff" + source.replace("\n", "\r\n"), source + broken)):
        with graph_of(tmp_path, {f"f{suffix}": text.encode()}) as graph:
            assert [each.removeprefix("C.") for each in names(graph.callers("a"))] == ["b"]
            assert graph.summary().syntax_errors == (number == 2)


def test_a_member_that_is_nested_too_deeply_spares_the_others():
    source = "namespace N; class C { int a = " + "(\n" * 2000 + "1" + ")" * 2000 + "; void b() {} }"
    facts = read_entry("f.cs", source.encode()).facts
    assert (facts.definitions[-1].name, facts.has_errors) == ("b", True)


def test_a_grammar_is_loaded_only_for_its_files():
    code = (
        "import sys; from remit.brain.entries import read_entry; read_entry('a.go', b'package a');"
        "print(*sorted(name for name in sys.modules if name.startswith('tree_sitter_') and '.' not in name))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["tree_sitter_go"]
