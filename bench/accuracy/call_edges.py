"""Compare the call edges of remit and of codegraph with Jedi's or the TypeScript compiler's answers.

Precision is over the edges at calls for which that resolver has an answer. Recall is over the calls that it
resolves to a definition in the repository; parameters and local variables are none.
"""

import argparse
import ast
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from bench.features.brain import PROGRAM
from bench.harness.isolation import isolate
from bench.harness.options import absolute
from bench.harness.process import execute
from bench.harness.table import grid
from bench.harness.user import environment
from bench.inputs.repository import copied
from remit.brain.checkout import open_graph
from remit.brain.facts import CALLS, SHAPED
from remit.brain.graph import Graph

ORACLES = Path(__file__).with_name("oracles")
SUFFIXES = {
    "python": (".py",),
    "go": (".go",),
    "java": (".java",),
    "typescript": (".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs", ".cjs"),
}


class Site(NamedTuple):
    path: str
    first_line: int
    line: int  # of the name that is called
    name: str
    targets: list[list]  # the path, line and name of each declaration in the repository
    is_known: bool
    is_wanted: bool


class Call(NamedTuple):
    path: str
    line: int
    spelling: str
    target: str
    name: str
    first_line: int
    last_line: int
    is_guess: bool = False


def jedi_sites(root: Path, every: set[str], sample: list[str]) -> Iterator[Site]:
    import jedi

    jedi.settings.cache_directory = str(root.parent / "jedi")
    project = jedi.Project(root, added_sys_path=[root / "src", root / "tests"])
    # Only the standard library, so that no installed copy of the project is found instead.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root.parent / "venv"], check=True)
    environment = jedi.create_environment(root.parent / "venv", safe=False)
    for path in sample:
        source = (root / path).read_text()
        script, lines = (
            jedi.Script(source, path=root / path, project=project, environment=environment),
            source.split("\n"),
        )
        with suppress(SyntaxError):
            for call, callee in python_calls(ast.parse(source)):
                name = callee.attr if isinstance(callee, ast.Attribute) else callee.id
                column = len(lines[callee.end_lineno - 1].encode()[: callee.end_col_offset].decode()) - 1
                named = inferred = []
                with suppress(Exception):  # Jedi fails on some code, which then has no answer
                    named = script.goto(callee.end_lineno, column, follow_imports=True)
                    inferred = script.infer(callee.end_lineno, column)
                places = {each: _place(each, root, every) for each in (*named, *inferred)}
                code = [each for each in named if each.type in ("function", "class")]
                is_wanted = any(places[each] for each in code)
                targets = [place for place in places.values() if place]
                is_known = bool(code or inferred)
                yield Site(path, call.lineno, callee.end_lineno, name, targets, is_known, is_wanted)


def python_calls(tree: ast.AST) -> Iterator[tuple[ast.expr, ast.Name | ast.Attribute]]:
    for node in ast.walk(tree):
        pairs = [(node, node.func)] if isinstance(node, ast.Call) else []
        pairs += [(each, each) for each in getattr(node, "decorator_list", ())]
        yield from (pair for pair in pairs if isinstance(pair[1], ast.Name | ast.Attribute))


def _place(name, root: Path, every: set[str]) -> list | None:
    file = name.module_path
    path = str(file.relative_to(root)) if file and file.is_relative_to(root) else ""
    return [path, name.line, name.name] if path in every and name.line else None


def compiler_sites(root: Path, every: set[str], sample: list[str], peers: Path) -> Iterator[Site]:
    argv = ["node", ORACLES / "calls.js", peers / "node_modules/typescript", root]
    output = subprocess.check_output(
        argv, input=json.dumps({"all": list(every), "sample": sample}), text=True
    )
    return (Site(**site) for site in json.loads(output))


def javac_sites(root: Path, every: set[str], sample: list[str]) -> Iterator[Site]:
    files = "\n".join(sorted(path for path in every if not path.endswith("module-info.java")))
    argv = ["java", ORACLES / "calls.java", root]
    for row in subprocess.check_output(argv, input=files, text=True).splitlines():
        path, first_line, line, name, known, file, start, declared = row.split("\t")
        if path in sample:
            targets = [[file, int(start), declared]] if file else []
            name = "constructor" if name in ("this", "super") else name
            yield Site(path, int(first_line), int(line), name, targets, bool(known), bool(targets))


def go_sites(root: Path, sample: list[str]) -> Iterator[Site]:
    output = subprocess.check_output(["go", "run", ORACLES / "calls.go", root])
    return (Site(**site) for site in json.loads(output) if site["path"] in sample)


def remit_calls(graph: Graph, sample: list[str]) -> Iterator[Call]:
    for path in sample:
        for reference in graph.edges.view.facts(path).references:
            targets, is_guess = graph.edges.targets(path, reference) if reference[1] == CALLS else ([], False)
            spelling = "super" if reference[0] == "^.constructor" else reference[0].rpartition(".")[2]
            spelling = spelling.partition(SHAPED)[0]
            for target in targets:
                each = graph.edges.resolver.definition(target)
                yield Call(
                    path,
                    reference[3],
                    spelling,
                    target.path,
                    each.name,
                    each.first_line,
                    each.last_line,
                    is_guess,
                )


def codegraph_calls(root: Path, peers: Path) -> list[Call]:
    execute([*peers.glob(PROGRAM), "init", "--yes"], root, environment(root.parent))
    with closing(sqlite3.connect(root / ".codegraph/codegraph.db")) as database:
        rows = database.execute(
            "SELECT a.file_path, e.line, coalesce(json_extract(e.metadata, '$.refName'), b.name),"
            " b.file_path, b.name, b.start_line, b.end_line"
            " FROM edges e JOIN nodes a ON a.id = source JOIN nodes b ON b.id = target"
            " WHERE e.kind IN ('calls', 'instantiates', 'decorates') AND e.line IS NOT NULL"
        )
        return [Call(path, line, name.rpartition(".")[2], *target) for path, line, name, *target in rows]


def judge(sites: list[Site], calls: list[Call]) -> tuple[int, set[Call], list[Site]]:
    """How many edges are right, those that are wrong, and the calls that were missed."""
    at = defaultdict(list)
    for number, site in enumerate(sites):
        for line in {site.first_line, site.line}:
            at[site.path, line].append(number)
    right, wrong, found = 0, set(), set()
    for call in set(calls):
        here = at[call.path, call.line]
        named = [number for number in here if sites[number].name == call.spelling]
        hits = {
            number
            for number in named or here
            for path, line, name in sites[number].targets
            if path == call.target and call.first_line <= line <= call.last_line
            if name == call.name or line == call.first_line  # and not just something inside it
        }
        found |= hits
        right += bool(hits)
        if named and not hits and all(sites[number].is_known for number in named):
            wrong.add(call)
    return right, wrong, [site for number, site in enumerate(sites) if site.is_wanted and number not in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=absolute)
    parser.add_argument("language", choices=SUFFIXES)
    parser.add_argument("--peers", type=absolute, required=True, metavar="DIR")
    parser.add_argument("--files", type=int, default=150, metavar="N", help="a seeded sample of so many")
    parser.add_argument("--answers", type=absolute, metavar="FILE", help="keep the resolver's answers there")
    parser.add_argument("--explain", action="store_true", help="list remit's wrong and missed edges")
    args = parser.parse_args()
    isolate()
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        root = copied(args.repository, Path(scratch, "repo"))
        with open_graph(root) as graph:
            every = {path for path in graph.edges.view.paths if path.endswith(SUFFIXES[args.language])}
            sample = sorted(random.Random(0).sample(sorted(every), min(args.files, len(every))))
            ours = list(remit_calls(graph, sample))
        if args.answers and args.answers.exists():
            sites = [Site(*each) for each in json.loads(args.answers.read_text())]
        elif args.language == "go":
            sites = list(go_sites(root, sample))
        elif args.language == "java":
            sites = list(javac_sites(root, every, sample))
        elif args.language == "python":
            sites = list(jedi_sites(root, every, sample))
        else:
            sites = list(compiler_sites(root, every, sample, args.peers))
        if args.answers:
            args.answers.write_text(json.dumps(sites))
        resolved = [call for call in ours if not call.is_guess]
        subjects = {
            "remit": resolved,
            "remit with guesses": ours,
            "codegraph": codegraph_calls(root, args.peers),
        }
    wanted = sum(site.is_wanted for site in sites)
    rows = [
        [
            f"{args.repository.name}: {wanted} calls in {len(sample)} files",
            "precision %",
            "recall %",
            "judged",
        ]
    ]
    for name, calls in subjects.items():
        right, wrong, missed = judge(sites, calls)
        shares = right / (right + len(wrong) or 1), 1 - len(missed) / (wanted or 1)
        rows.append([name, *(f"{share * 100:.1f}" for share in shares), str(right + len(wrong))])
        if args.explain and name == "remit":
            print(
                *(f"wrong {each}" for each in sorted(wrong)),
                *(f"missed {each[:5]}" for each in missed),
                sep="\n",
            )
    print(grid(rows))


if __name__ == "__main__":
    main()
