"""Whatever happened to the files or to the graph, it answers as a new one would."""

import os
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from remit.brain.entries import MAX_BYTES, Role, read_entry, syntax_errors
from tests.brain import test_android, test_dart, test_java, test_javascript, test_kotlin, test_python
from tests.brain.projects import graph_of, names, write

STEMS = ("a", "b", "pkg/a", "pkg/c", "pkg/__init__", "pkg/index", "tests/test_a")
PYTHON = (
    "def {f}(x):\n    return {g}(x).{m}()",
    "class {C}({D}):\n    def {m}(self):\n        self.{n}()\n        return {D}()",
    *("from {module} import {f} as {g}", "from {module} import *", "from . import a", "import {module}"),
    *("from {module} import {C}", "{f} = {g}", "{module}.{f}()", "{C}().{m}()", "def broken(:"),
)
SCRIPT = (
    "export function {f}(x) {{ return {g}(x).{m}() }}",
    "export class {C} extends {D} {{ {m}() {{ this.{n}(); return new {D}() }} }}",
    *("import {{ {f} as {g}, {C} }} from '{file}'", "export * from '{file}'", "import {f} from '{file}'"),
    *("export default {f}", "{C}.prototype.{m} = function () {{ {f}() }}", "new {C}().{m}()", "function ("),
)
MOBILE = {
    ".kt": (
        *(
            "import {module}.*",
            "import {module}.{C} as {D}",
            "import {module}.{f}",
            "fun broken(",
            "fun {C}.{m}() = {f}()",
        ),
        *("fun {f}(x: {C}) = {g}(x).{m}(R.string.{n})", "class {C} : {D}() {{ fun {m}() = {n}() }}"),
        'fun {f}() {{ composable("{m}") {{ {g}() }}; navigate("{n}") }}',
    ),
    ".java": (
        *("import {module}.*;", "import static {module}.{C}.{m};", "class {{"),
        "class {C} extends {D} {{ {D} {m}() {{ {n}(); AKt.{f}(this); return new {D}(); }} }}",
    ),
    ".dart": (
        *("import 'package:a/a.dart';", "export 'b.dart' hide {f};", "part 'b.dart';", "part of 'a.dart';"),
        *("class {C} with {D} {{ {D} {m}() => {n}().{m}(); }}", "{C} {f}() => {g}().{m}();", "void ("),
    ),
    ".gradle": ("dependencies {{ api project(':{module}') }}", "android {{ namespace '{module}' }}"),
    ".yaml": ("name: {module}", "dependencies:\n  {module}: any"),
    "strings.xml": ('<resources><string name="{m}">@string/{n}</string></resources>',),
    "Manifest.xml": ('<manifest><application><activity name=".{C}"/></application></manifest>',),
}
MOBILE_FILES = (
    *("src/A.kt", "src/B.kt", "src/C.java", "src/D.java", "lib/a.dart", "lib/b.dart", "build.gradle"),
    *("pubspec.yaml", "src/res/values/strings.xml", "src/AndroidManifest.xml"),
)


def content(rng, path):
    if path.endswith(".json"):
        return b'{"compilerOptions": {"paths": {"@/*": ["%b*"]}}}' % rng.choice([b"./", b"./pkg/"])
    if rng.random() < 0.05:
        return b"\0"
    lines = [f"package {rng.choice('ab')};"] if path.endswith((".kt", ".java")) else []
    usual = PYTHON if path.endswith(".py") else SCRIPT
    templates = next((each for ending, each in MOBILE.items() if path.endswith(ending)), usual)
    for _ in range(rng.randrange(8)):
        words = {
            key: rng.choice(each)
            for keys, each in (("fg", "fgh"), ("CD", "CDE"), ("mn", "mno"))
            for key in keys
        }
        words |= {
            "module": rng.choice(["a", "b", "pkg", "pkg.c"]),
            "file": rng.choice(["./a", "./pkg", "@/a", "../b"]),
        }
        lines.append(rng.choice(templates).format(**words))
    return "\n".join(lines).encode()


def any_path(rng):
    return (
        "tsconfig.json"
        if rng.random() < 0.1
        else rng.choice(STEMS) + rng.choice([".py", ".py", ".ts", ".js"])
    )


def any_mobile_path(rng):
    return rng.choice(["a/", "b/"]) + rng.choice(MOBILE_FILES)


def change(rng, root, any_path):
    files, target = sorted(path for path in root.rglob("*") if path.is_file()), root / any_path(rng)
    target.parent.mkdir(parents=True, exist_ok=True)
    choice = rng.random() if files else 1
    if choice < 0.15:
        rng.choice(files).unlink()
    elif choice < 0.35:
        rng.choice(files).rename(target)
    elif choice < 0.5:  # neither its size nor its time of modification shows it
        file = rng.choice(files)
        before = file.stat()
        file.write_bytes(file.read_bytes().translate(bytes.maketrans(b"CDgh", b"DChg")))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        target.write_bytes(content(rng, target.name))


def everything(graph):
    view = graph.edges.view
    defined = sorted({name for name, _ in view.names(Role.DEFINES)})
    return (
        {path: view.facts(path) for path in view.paths},
        [sorted(view.names(role)) for role in Role],
        [
            (graph.find(name), graph.callers(name, uses=True), graph.callees(name, uses=True))
            for name in defined
        ],
        [graph.impact({path: None}) for path in sorted(view.paths)],
        graph.map(300),
        graph.mermaid(),
    )


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def check_changes(folder, steps, change):
    """Returns how many edges were compared."""
    root, edges = folder / "project", 0
    for step in range(steps):
        with graph_of(folder) as earlier:
            before = contents(root)
            change()
            after = contents(root)
            earlier.see(
                {path: after.get(path) for path in {*before, *after} if before.get(path) != after.get(path)}
            )
            with graph_of(folder) as kept, graph_of(folder, database=f"{step}.db") as fresh:
                expected = everything(fresh)
                assert everything(kept) == expected
                assert everything(earlier) == expected
                assert kept.summary().left_out == fresh.summary().left_out
        edges += sum(len(callers) for _, callers, _ in expected[2])
    return edges


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("any_path", [any_path, any_mobile_path])
def test_after_any_changes_it_equals_a_fresh_graph(tmp_path, seed, any_path):
    rng, root = random.Random(seed), tmp_path / "project"
    write(root, {path: content(rng, path) for path in (any_path(rng) for _ in range(14))})
    edges = check_changes(
        tmp_path, 12, lambda: [change(rng, root, any_path) for _ in range(rng.randint(1, 4))]
    )
    assert edges > 20


@pytest.mark.parametrize(
    "module, suffixes",
    [
        *((test_python, [".py"]), (test_javascript, [".js", ".ts", ".tsx"])),
        *((test_java, [".java"]), (test_kotlin, [".kt"]), (test_dart, [".dart", "/pubspec.yaml"])),
        (
            test_android,
            ["/build.gradle", "/AndroidManifest.xml", "/res/layout/a.xml", ".versions.toml", ".kt"],
        ),
    ],
)
def test_any_mangled_code_is_read(tmp_path, module, suffixes):
    rng = random.Random(1)
    with open(module.__file__, "rb") as file:
        lines = [line.removeprefix(b" " * 8) for line in file]
    files = {}
    for number in range(400):
        start = rng.randrange(len(lines))
        source = bytearray(b"".join(lines[start : start + 25]))
        for _ in range(rng.randrange(6)):
            at = rng.randrange(len(source) + 1)
            source[at : at + rng.randrange(8)] = rng.choice(
                [b"", b"\xff", *(bytes([x]) for x in b"(){}[].,:=<*@#\n")]
            )
        files[path := f"f{number}{rng.choice(suffixes)}"] = bytes(source)
        is_blamed, has_errors = (
            bool(syntax_errors(path, files[path])),
            read_entry(path, files[path]).facts.has_errors,
        )
        # Where a grammar is known to reject valid code, not every error that it finds is reported.
        assert is_blamed == has_errors or module not in (test_python, test_javascript)
    with graph_of(tmp_path, files) as graph:
        assert graph.impact({".": None}).changed


FILES = {"a.py": "def f(): ...", "b.py": "from a import f\ndef g(): f()"}


def test_only_what_changed_is_read(tmp_path):
    graph_of(tmp_path, FILES).close()
    with graph_of(tmp_path, FILES | {"a.py": "def f(x): ..."}) as graph:
        assert graph.summary().read == 1


def test_changes_in_memory_are_not_stored(tmp_path):
    with graph_of(tmp_path, FILES) as graph:
        graph.see({"b.py": None, "c.py": b"import a\ndef h(): a.f()", ".env/d.py": b"import a\na.f()"})
        assert names(graph.callers("f")) == ["h"]
        with graph_of(tmp_path) as other:
            assert names(other.callers("f")) == ["g"]
        graph.see({})
        assert names(graph.callers("f")) == ["g"]


def test_an_excluded_file_is_in_no_answer_of_a_shared_graph(tmp_path):
    graph_of(tmp_path, FILES).close()
    with graph_of(tmp_path, excludes=lambda path: path == "b.py") as graph:
        assert graph.callers("f") == graph.find("g") == []
        assert "b.py" not in graph.map() + graph.mermaid()
        assert graph.summary().left_out == {"excluded": 1}
        assert graph.impact_since({"b.py": b"def hidden(): ..."}).changed == []
        graph.see({"b.py": b"def g(): ..."})
        assert graph.find("g") == []
    with graph_of(tmp_path) as graph:
        assert (names(graph.callers("f")), graph.summary().read) == (["g"], 0)


def test_what_is_left_out_is_counted(tmp_path):
    code = "function leak() {}"
    write(tmp_path, {"outside/x.js": code})
    files = {
        ".env.js": code,
        "huge.js": code + "\n" * MAX_BYTES,
        "data.js": code + "\0",
        "packed.js": code * 500,
    }
    write(tmp_path / "project", files | {"a.min.js": code, os.fsdecode(b"\xff.js"): code, "ok.js": ""})
    (tmp_path / "project/link.js").symlink_to(tmp_path / "outside/x.js")
    os.mkfifo(tmp_path / "project/pipe.js")
    with graph_of(tmp_path) as graph:
        assert graph.find("leak") == []
        reasons = {"binary": 1, "huge": 1, "link": 1, "minified": 2, "secret": 1, "unreadable": 1}
        assert (graph.summary().files, graph.summary().left_out) == (1, reasons)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"no database" * 100),
        lambda file: os.truncate(file, 6000),
        lambda file: file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\x07")),
        lambda file: file.write_bytes(file.read_bytes().replace(b"function", b"fXnction")),
        "DROP TABLE names",
        "DELETE FROM facts",
        "UPDATE imports SET imports = x'c1'",
    ],
)
def test_a_damaged_graph_is_rebuilt(tmp_path, damage):
    with graph_of(tmp_path, FILES) as graph:
        expected = graph.callers("f"), graph.mermaid()
    if callable(damage):
        damage(tmp_path / "graph.db")
    else:
        with closing(sqlite3.connect(tmp_path / "graph.db")) as database:
            database.executescript(damage)
    with graph_of(tmp_path) as graph:
        assert (graph.callers("f"), graph.mermaid()) == expected


def test_a_graph_that_was_copied_here_is_not_used(tmp_path):
    (tmp_path / "here").mkdir()
    graph_of(tmp_path / "here", FILES).close()
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    with graph_of(tmp_path / "there") as graph:
        assert graph.summary().read == 2


def test_many_may_build_one_graph_at_once(tmp_path):
    write(tmp_path / "project", {f"m{n}.py": "import a\na.f()" for n in range(60)} | FILES)

    def ask(_):
        with graph_of(tmp_path) as graph:
            return len(graph.callers("f")), graph.summary().read

    with ThreadPoolExecutor(4) as pool:
        callers, read = zip(*pool.map(ask, range(4)), strict=True)
    assert (set(callers), sum(read)) == ({61}, 62)
