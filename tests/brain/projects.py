"""Small projects for the graph's tests."""

import re
from textwrap import dedent

from remit.brain.facts import CALLS
from remit.brain.graph import Graph
from remit.brain.symbols import qualified_name

_MARK = re.compile(r"(?:#|//) ->(.*)")


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(
            content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
        )


def graph_of(folder, files=None, database="graph.db", **options):
    """The graph of `folder/project`, once `files` are written there."""
    root = folder / "project"
    root.mkdir(exist_ok=True)
    write(root, files or {})
    paths = [str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()]
    return Graph(folder / database, root, paths, **options)


def check_calls(folder, files):
    """A line that ends in `# -> a B.c? lib/d.py:e` calls just these. `?` marks a guess.

    Each must also be found from its other end, by `callers`.
    """
    with graph_of(folder, files) as graph:
        wanted, found = {}, {}
        for path in files:
            for number, line in enumerate((graph.root / path).read_text().split("\n"), 1):
                if mark := _MARK.search(line):
                    place = f"{path}:{number} {line[: mark.start()].strip()}"
                    wanted[place] = set(mark[1].split())
                    found[place] = set(_calls(graph, path, number, wanted[place]))
        assert wanted
        assert found == wanted, {place: found[place] for place in found if found[place] != wanted[place]}


def _calls(graph, path, line, wanted):
    for reference in graph.edges.view.facts(path).references:
        if (reference[1], reference[3]) == (CALLS, line):
            targets, is_guess = graph.edges.targets(path, reference)
            for target in targets:
                name = qualified_name(graph.edges, target) + "?" * is_guess
                back = {(edge.source.path, edge.line) for edge in graph.edges.into(target)}
                name += "" if (path, line) in back else " (unknown to callers)"
                yield f"{target.path}:{name}" if f"{target.path}:{name}" in wanted else name


def names(symbols):
    return [each.qualified_name + "?" * each.guess for each in symbols]
