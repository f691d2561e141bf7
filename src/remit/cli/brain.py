"""`remit brain`: ask the code graph. Each command first catches up with the files."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path

import click
import msgspec

from remit.brain import checkout
from remit.brain.graph import Graph
from remit.brain.listing import Listing, count_ignored
from remit.brain.symbols import Symbol
from remit.cli.options import echo_json, json_option, repo_option
from remit.core.errors import Missing, UsageError
from remit.core.terminal import inert
from remit.effects.local_folder import workspace_root

Redact = Callable[[str], str]

uses_option = click.option("--uses", is_flag=True, help="Also count code that names it without calling it.")


@click.group()
def brain() -> None:
    """Ask where something is, who calls it, and what a change affects.

    It only reads: nothing of the repository's is run, and no model is asked.
    """


@brain.command()
@click.option("--rebuild", is_flag=True, help="Read every file again.")
@repo_option
@json_option
def index(rebuild: bool, repo: Path, as_json: bool) -> None:
    """Bring the graph up to date, and say what it holds and leaves out."""
    with _open(Listing(workspace_root(repo))) as graph:
        if rebuild:
            graph.rebuild()
        summary = graph.summary()
    if ignored := count_ignored(graph.root):
        summary.left_out["ignored"] = ignored
    if as_json:
        echo_json(summary)
        return
    click.echo(f"Files: {summary.files} ({summary.read} read now). Definitions: {summary.definitions}.")
    for title, counts in (("Languages", summary.languages), ("Left out", summary.left_out)):
        if counts:
            click.echo(f"{title}: {', '.join(f'{name} {count}' for name, count in counts.items())}.")
    if summary.syntax_errors:
        click.echo(f"Read in part, for syntax errors: {summary.syntax_errors}.")


@brain.command()
@click.argument("name", default="")
@click.option("--kind", metavar="KIND", help="List all of a kind, such as route, test_tag or activity.")
@repo_option
@json_option
def find(name: str, kind: str | None, repo: Path, as_json: bool) -> None:
    """Show where NAME is defined. NAME may be Class.method, path:name, or a part of a name."""
    if not (name or kind):
        raise UsageError("Nothing to find.", "Give a NAME, or --kind.")
    nothing = f"{f'No {kind}' if kind else 'Nothing'} called {name} is defined here."
    _answer(repo, lambda graph: graph.of_kind(kind, name) if kind else graph.find(name), nothing, as_json)


@brain.command()
@click.argument("name")
@uses_option
@repo_option
@json_option
def callers(name: str, uses: bool, repo: Path, as_json: bool) -> None:
    """List what calls or extends NAME."""
    _answer(repo, lambda graph: graph.callers(name, uses=uses), f"No caller of {name} was found.", as_json)


@brain.command()
@click.argument("name")
@uses_option
@repo_option
@json_option
def callees(name: str, uses: bool, repo: Path, as_json: bool) -> None:
    """List what NAME calls or extends, of the project's own code."""
    nothing = f"{name} calls nothing of the project's."
    _answer(repo, lambda graph: graph.callees(name, uses=uses), nothing, as_json)


@brain.command()
@click.argument("path", type=click.Path(readable=False))
@repo_option
@json_option
def outline(path: str, repo: Path, as_json: bool) -> None:
    """List the definitions in a file, or in a folder's files."""
    with _asking(repo) as (graph, redact):
        symbols = graph.outline(_from_root(path, repo))
    if as_json or not symbols:
        _show(symbols, as_json, f"{path} defines nothing.", redact)
        return
    lines, symbols = [], _redacted(symbols, redact)
    for before, each in zip([None, *symbols], symbols, strict=False):
        lines += [each.path] * (not before or before.path != each.path)
        lines.append(f"{each.line:>6}  {'  ' * each.depth}{each.kind} {each.name}{each.signature}")
    _print(lines)


@brain.command()
@click.argument("paths", nargs=-1, metavar="[PATH[:LINE[-LINE]]...]", type=click.Path(readable=False))
@click.option(
    "--base", default="HEAD", metavar="REF", help="Without paths, what to compare with. Default: HEAD."
)
@click.option("--depth", type=click.IntRange(1), metavar="N", help="Follow at most so many steps.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=1000,
    metavar="N",
    help="The most results to show. Default: 1000.",
)
@repo_option
@json_option
def impact(
    paths: tuple[str, ...], base: str, depth: int | None, limit: int, repo: Path, as_json: bool
) -> None:
    """List the code and tests that a change reaches. Default: the working diff."""
    if paths and base != "HEAD":
        raise UsageError("--base is for the working diff.", "Leave out --base or the paths.")
    changes: dict[str, list[tuple[int, int]] | None] = {}
    for text in paths:
        match = re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", text)
        path = _from_root(match[1] if match else text, repo)
        if match and (known := changes.get(path, [])) is not None:
            first, last = sorted((int(match[2]), int(match[3] or match[2])))
            changes[path] = [*known, (first, last)]
        else:
            changes[path] = None
    with _asking(repo) as (graph, redact):
        absent = [path for path in changes if not graph.files_under(path)]
        if absent and len(absent) == len(changes):
            raise graph.why_absent(absent[0])
        for path in absent:
            click.echo(inert(graph.why_absent(path).message), err=True)
        if paths:
            found = graph.impact(changes, depth=depth or 0, limit=limit)
        else:
            found = graph.impact_since(
                checkout.committed_versions(graph, base), depth=depth or 0, limit=limit
            )
    if as_json or not found.changed:
        _show(found.changed + found.reached, as_json, "No source file has changed.", redact)
    else:
        reached = _redacted(found.reached, redact)
        groups = {
            "Changed": _redacted(found.changed, redact),
            "Code that it reaches": [each for each in reached if not each.is_test],
            "Tests that it reaches": [each for each in reached if each.is_test],
        }
        for title, symbols in groups.items():
            _print([f"{title}: {len(symbols)}", *(f"  {each}" for each in symbols)])
    if not found.is_complete:
        click.echo(f"It reaches more than these {limit}. Raise --limit to see them.", err=True)


@brain.command(name="map")
@click.option(
    "--tokens",
    type=click.IntRange(20),
    default=1000,
    metavar="N",
    help="The map's size, at three bytes a token. Default: 1000.",
)
@click.option("--focus", default="", metavar="TEXT", help="Rank by these words, such as a task.")
@click.option("--mermaid", is_flag=True, help="Draw the modules and their imports instead.")
@repo_option
@json_option
def map_(tokens: int, focus: str, mermaid: bool, repo: Path, as_json: bool) -> None:
    """Show a ranked outline of the project within a token limit."""
    if mermaid and focus:
        raise UsageError("--mermaid draws all modules.", "Leave out --focus or --mermaid.")
    with _asking(repo) as (graph, redact):
        text = redact(graph.mermaid(tokens) if mermaid else graph.map(tokens, focus))
    if as_json:
        echo_json({"map": text})
    else:
        click.echo(inert(text), nl=False)


@contextmanager
def _asking(repo: Path) -> Iterator[tuple[Graph, Redact]]:
    from remit.jobs.workspace_secrets import redactor_in

    with _open(listing := Listing(workspace_root(repo))) as graph:
        yield graph, redactor_in(graph.root, listing).redact


def _open(listing: Listing) -> Graph:
    is_terminal, due = sys.stderr.isatty(), time.monotonic() + 1
    has_shown = False

    def progress(done: int, total: int) -> None:
        nonlocal due, has_shown
        if time.monotonic() >= due or (has_shown and done == total):
            due, has_shown = time.monotonic() + (0.1 if is_terminal else 5), True
            line = f"Indexing: {done} of {total} files"
            click.echo("\r" * is_terminal + line, err=True, nl=done == total or not is_terminal)

    return checkout.open_graph(listing.root, progress, listing=listing)


def _from_root(path: str, repo: Path) -> str:
    """A path is taken from the current folder or `--repo`, or else from the repository's root."""
    root = workspace_root(repo)
    place = repo / path if os.path.lexists(repo / path) else root / path
    place = Path(os.path.normpath(place.parent.resolve() / place.name))
    if not place.is_relative_to(root):
        raise UsageError(f"{path} is outside {root}.", "Name a path inside it, or pass --repo.")
    return place.relative_to(root).as_posix()


def _answer(repo: Path, ask: Callable[[Graph], list[Symbol]], nothing: str, as_json: bool) -> None:
    with _asking(repo) as (graph, redact):
        try:
            found = ask(graph)
        except Missing as error:
            found, nothing = [], str(error)
    _show(found, as_json, nothing, redact)


def _show(symbols: list[Symbol], as_json: bool, nothing: str, redact: Redact) -> None:
    if as_json:
        echo_json(_redacted(symbols, redact))
    elif symbols:
        _print(map(str, _redacted(symbols, redact)))
    if not symbols:
        click.echo(inert(redact(nothing)), err=True)  # it may suggest similar names


def _print(lines: Iterable[str]) -> None:
    click.echo(inert("\n".join(line.replace("\n", "\\n") for line in lines)))


def _redacted(symbols: list[Symbol], redact: Redact) -> list[Symbol]:
    """One pass over all their texts clears the usual case."""
    fields = ("name", "path", "qualified_name", "signature", "other")
    texts = dict.fromkeys(text for each in map(attrgetter(*fields), symbols) for text in each)
    if redact(joined := "\n".join(texts)) == joined:
        return symbols
    safe = {text: redact(text) for text in texts}
    return [msgspec.structs.replace(each, **{f: safe[getattr(each, f)] for f in fields}) for each in symbols]
