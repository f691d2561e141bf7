"""The code graph of one folder, and the questions that it answers."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from msgspec import Struct, structs

from remit.brain.edges import Edges
from remit.brain.entries import Role, read_entry
from remit.brain.facts import FUNCTIONS, USES, Facts
from remit.brain.indexing import Progress, catch_up, read_source, refusal
from remit.brain.languages.table import as_utf8, language_of
from remit.brain.resolve import DEFINED, Value
from remit.brain.store import Store, is_damage
from remit.brain.symbols import Symbol, in_order, lineage, symbol
from remit.brain.view import View
from remit.core.errors import Missing, RemitError
from remit.core.terminal import valid_unicode

if TYPE_CHECKING:
    from remit.brain.impact import Impact

Contents = Mapping[str, bytes | None]  # by path; None where there is no such file
Lines = Sequence[tuple[int, int]]  # first and last, counted from 1
_P = ParamSpec("_P")
_T = TypeVar("_T")


class Summary(Struct, frozen=True):
    files: int
    definitions: int
    read: int  # files that were new or changed
    languages: dict[str, int]
    syntax_errors: int  # files that have one
    left_out: dict[str, int]  # by reason


def _mending(method: Callable[Concatenate["Graph", _P], _T]) -> Callable[Concatenate["Graph", _P], _T]:
    """Damage shows only when its place is read. The graph is then built anew, and asked again."""

    @wraps(method)
    def ask(graph: "Graph", /, *arguments: _P.args, **options: _P.kwargs) -> _T:
        try:
            try:
                return method(graph, *arguments, **options)
            except Exception as error:
                if not is_damage(error):
                    raise
            graph.rebuild()
            return method(graph, *arguments, **options)
        except sqlite3.Error as error:
            raise RemitError(
                f"The code graph can't be used: {error}.", "Check its disk and folder."
            ) from error

    return ask


class Graph:
    """Opening it catches up with `paths`, the files under `root`. It then answers for that moment.

    Several processes may share one `database`. A file that `excludes` names is in no answer.
    """

    def __init__(
        self,
        database: Path,
        root: Path,
        paths: Iterable[str],
        *,
        excludes: Callable[[str], bool] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.root, self._database, self._paths = root, database, list(paths)
        self._excludes, self._progress = excludes, progress
        self._changed: dict[str, Facts | None] = {}
        self._contents: Contents = {}
        self._open()

    @_mending
    def _open(self) -> None:
        if not hasattr(self, "_indexed"):  # or else it has just been rebuilt
            self._store = Store(self._database)
            self._catch_up()

    def rebuild(self) -> None:
        self._store.close()
        self._store = Store(self._database, anew=True)
        self._catch_up()

    def _catch_up(self) -> None:
        self._indexed = catch_up(self._store, self.root, self._paths, self._excludes, self._progress)
        self.edges = self._edges_with({})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def see(self, changes: Contents) -> None:
        """From now on, answer as if these were the only files that differ from `root`. Nothing is stored."""
        same = {path for path, source in changes.items() if self._contents.get(path, ...) == source}
        self._changed = {path: facts for path, facts in self._changed.items() if path in same}
        self._changed |= self._read({path: changes[path] for path in changes.keys() - same})
        self._contents = dict(changes)
        self.edges = self._edges_with({})

    def _read(self, contents: Contents) -> dict[str, Facts | None]:
        return {
            path: None if source is None or refusal(path, self._excludes) else read_entry(path, source).facts
            for path, source in contents.items()
            if language_of(path)
        }

    def _edges_with(self, more: Mapping[str, Facts | None]) -> Edges:
        return Edges(View(self._store, self._indexed.files, {**self._changed, **more}))

    @_mending
    def summary(self) -> Summary:
        """Of the stored graph, without what `see` was given."""
        files, details = self._indexed.files, self._store.details()
        languages = Counter(language.name for path in files if (language := language_of(path)))
        return Summary(
            len(files),
            sum(details[file][2] for file in files.values()),
            self._indexed.read,
            dict(sorted(languages.items())),
            sum(details[file][1] for file in files.values()),
            dict(sorted(Counter(self._indexed.left_out.values()).items())),
        )

    @_mending
    def digests(self) -> dict[str, str]:
        """The git blob id of each stored file."""
        details = self._store.details()
        return {path: details[file][0] for path, file in self._indexed.files.items()}

    @_mending
    def find(self, name: str, limit: int = 50) -> list[Symbol]:
        """The definitions of that name. If there are none, up to `limit` whose names contain it."""
        if found := self._named(name):
            return in_order(symbol(self.edges, value) for value in found)
        part = name.strip().casefold()
        names = {each for each, _ in self.edges.view.names(Role.DEFINES) if part and part in each.casefold()}
        similar: list[Symbol] = []
        for each in sorted(names, key=lambda each: (len(each), each))[:limit]:
            similar += in_order(symbol(self.edges, value) for value in self.edges.resolver.named(each))
        return similar[:limit]

    @_mending
    def of_kind(self, kind: str, part: str = "") -> list[Symbol]:
        """Each definition of a kind, such as `route` or `test_tag`, whose name contains `part`."""
        view, kind, part = self.edges.view, valid_unicode(kind), part.strip().casefold()
        if not (files := view.files_with(Role.HAS_KIND, kind)):
            kinds = ", ".join(sorted({each for each, _ in view.names(Role.HAS_KIND)}))
            raise Missing(f"Nothing of the kind {kind} is defined here.", kinds and f"Kinds here: {kinds}.")
        return in_order(
            symbol(self.edges, Value(DEFINED, path, number))
            for path in files
            for number, each in enumerate(view.facts(path).definitions)
            if each.kind == kind and part in each.name.casefold()
        )

    def _named(self, text: str) -> list[Value]:
        """`name`, `Class.name` or `module.name`, each with or without `path:` in front."""
        text, resolver = valid_unicode(text.strip()).removesuffix("()"), self.edges.resolver
        if found := resolver.named(text):
            return found
        path, _, dotted = text.replace("::", ".").rpartition(":")
        wanted = dotted.split(".")

        def matches(value: Value) -> bool:
            module = value.path.rpartition(".")[0].removesuffix("/__init__").split("/")
            is_there = f"/{value.path}".endswith(f"/{path.removeprefix('./')}") or not path
            return is_there and [*module, *lineage(self.edges, value)][-len(wanted) :] == wanted

        whole = [each for each in resolver.named(dotted) if path and f"/{each.path}".endswith(f"/{path}")]
        return whole or list(filter(matches, resolver.named(wanted[-1])))

    def _required(self, name: str) -> list[Value]:
        if found := self._named(name):
            return found
        similar = ", ".join(dict.fromkeys(each.name for each in self.find(name.rpartition(".")[2], 5)))
        raise Missing(f"Nothing called {name} is defined here.", similar and f"Similar names: {similar}.")

    @_mending
    def callers(self, name: str, *, uses: bool = False) -> list[Symbol]:
        """Each place that calls, extends or otherwise names it; with `uses`, also those that only read it.

        What can't be called, such as a constant, has its uses listed anyway.
        """
        found, guessed = [], set()
        for target in self._required(name):
            family = self.edges.view.rules(target.path), self.edges.is_reachable(target)
            is_code = self.edges.resolver.definition(target).kind in FUNCTIONS | {"class", "widget"}
            edges = self.edges.without_uses if is_code and not uses else self.edges
            found += edges.into(target, by_name=family not in guessed)
            guessed.add(family)
        # A guess would fit every namesake alike, so it is given once, and not beside a sure answer.
        sure = {(edge.source, edge.line) for edge in found if not edge.is_guess}
        guesses = {(edge.source, edge.line): edge for edge in found if (edge.source, edge.line) not in sure}
        kept = [edge for edge in found if not edge.is_guess] + list(guesses.values())
        return in_order(symbol(self.edges, edge.source, edge) for edge in kept)

    @_mending
    def callees(self, name: str, *, uses: bool = False) -> list[Symbol]:
        """The project's definitions that it calls or extends; with `uses`, also those that it only reads."""
        found: dict[Value, bool] = {}
        for source in self._required(name):
            for edge in self.edges.out_of(source):
                if uses or edge.kind != USES:
                    found[edge.target] = edge.is_guess and found.get(edge.target, True)
        return in_order(structs.replace(symbol(self.edges, each), guess=found[each]) for each in found)

    @_mending
    def outline(self, path: str) -> list[Symbol]:
        """The definitions in a file, or in each file under a folder, in their order."""
        found = []
        if not (files := self.files_under(path)):
            raise self.why_absent(path)
        for file in files:
            values = [Value(DEFINED, file, n) for n in range(len(self.edges.view.facts(file).definitions))]
            symbols = [symbol(self.edges, each, None, len(lineage(self.edges, each)) - 1) for each in values]
            found += sorted(symbols, key=lambda each: each.line)
        return found

    def files_under(self, path: str) -> list[str]:
        paths, prefix = self.edges.view.paths, "" if path in ("", ".") else path.rstrip("/") + "/"
        return [path] if path in paths else sorted(each for each in paths if each.startswith(prefix))

    def why_absent(self, path: str) -> Missing:
        if reason := self._indexed.left_out.get(path):
            return Missing(f"{path} is left out of the graph: {reason}.")
        return Missing(f"The graph has no file at {path}.", "It is missing, ignored or in another language.")

    @_mending
    def impact(self, changes: Mapping[str, Lines | None], *, depth: int = 0, limit: int = 1000) -> "Impact":
        """What a change to these lines reaches. None stands for a whole file or folder. Depth 0 is any.

        A path that the graph doesn't hold reaches nothing.
        """
        from remit.brain import impact

        files = {file: lines for path, lines in changes.items() for file in self.files_under(path)}
        return impact.of_lines(self.edges, files, depth, limit)

    @_mending
    def impact_since(self, before: Contents, *, depth: int = 0, limit: int = 1000) -> "Impact":
        """What the edits reach that made today's files out of these, removed definitions included."""
        from remit.brain import impact

        edits = {}
        for path, old in before.items():
            if language_of(path) and not refusal(path, self._excludes) and path not in self._indexed.left_out:
                versions = [
                    as_utf8(each or b"").replace(b"\r\n", b"\n") for each in (old, self._source(path))
                ]
                if versions[0] != versions[1]:
                    edits[path] = versions[0], versions[1]
        earlier = self._edges_with(self._read({path: before[path] for path in edits}))
        return impact.of_edits(self.edges, earlier, edits, depth, limit)

    def _source(self, path: str) -> bytes | None:
        if path in self._contents:
            return self._contents[path]
        return read_source(self.root, path)[0] if path in self._indexed.files else None

    @_mending
    def map(self, tokens: int = 1000, focus: str = "") -> str:
        """An outline of what matters most, or most to the words of `focus`, at three bytes a token."""
        from remit.brain.maps import ranked_outline

        return ranked_outline(self.edges, tokens, focus)

    @_mending
    def mermaid(self, tokens: int = 1000) -> str:
        from remit.brain.maps import module_picture

        return module_picture(self.edges, tokens)
