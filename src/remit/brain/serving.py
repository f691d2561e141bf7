"""The process that parses for a job or a chat. It indexes in one thread, and answers in another."""

import gc
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from remit.brain import briefly
from remit.brain.graph import Contents, Graph
from remit.brain.indexing import read_source
from remit.brain.languages.table import language_of
from remit.core.errors import RemitError
from remit.effects.helper_process import serve
from remit.effects.locks import FileLock

if TYPE_CHECKING:
    from remit.brain.symbols import Symbol

_MOST_CALLERS = 2000


class Server:
    """Each public method is a call. A reply is whether it went well, and a value or the reason."""

    def __init__(self) -> None:
        self._graph: Graph | None = None
        self._indexed = threading.Event()
        self._trouble = ""
        self._progress = "another job is at it"
        self._paths: set[str] = set()
        self._lock: FileLock | None = None

    def __call__(self, request: tuple[Any, ...]) -> tuple[bool, object]:
        try:
            return True, getattr(self, request[0])(*request[1:])
        except Exception as error:
            return False, _reason(error)

    def index(self, folder: str, root: str, paths: list[str], excluded: frozenset[str]) -> None:
        """Returns at once."""

        def note(done: int, total: int) -> None:
            self._progress = f"{done} of {total} files"

        def build() -> None:
            try:
                database = self._held(folder) / "graph.db"
                excludes = excluded.__contains__ if excluded else None
                self._graph = Graph(database, Path(root), paths, excludes=excludes, progress=note)
                Path(folder, "complete").touch()
            except Exception as error:
                self._trouble = _reason(error)
            self._indexed.set()

        self._paths = set(paths) - excluded
        threading.Thread(target=build, daemon=True).start()

    def ask(self, ask: str, about: str, changes: Contents, patience: float) -> briefly.Answer:
        graph = self._with(changes, patience)
        return briefly.answer(graph, ask, about, lambda: {path: self._original(path) for path in changes})

    def callers(self, changes: Contents, before: Contents, patience: float) -> list[tuple[Any, ...]]:
        impact = self._with(changes, patience).impact_since(before, depth=1, limit=_MOST_CALLERS)
        removed = {each.qualified_name for each in impact.changed if each.relation == "removed"}

        def row(each: "Symbol") -> tuple[Any, ...]:
            name = "top level" if each.kind == "file" else each.qualified_name
            facts = each.other in removed, each.guess, each.is_test
            return each.path, each.line, name, each.relation, each.other, *facts

        return [row(each) for each in impact.reached if each.relation not in ("imports", "contains")]

    def map(self, task: str, sources: dict[str, bytes]) -> dict[str, list[str]]:
        from remit.brain.task_map import task_map

        return task_map(task, sources)

    def check(self, path: str, old: bytes, new: bytes) -> str:
        from remit.brain.edit_check import added_error

        return added_error(path, old, new)

    def _held(self, folder: str) -> Path:
        """`remit gc` leaves it alone from now on, and reckons its age from now."""
        Path(folder).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(Path(f"{folder}.lock"))
        self._lock.acquire(shared=True)
        Path(folder).mkdir(exist_ok=True)
        os.utime(folder)
        return Path(folder)

    def _with(self, changes: Contents, patience: float) -> Graph:
        if not self._indexed.wait(patience):
            raise RemitError(f"The code graph is still being built ({self._progress}).")
        if not self._graph:
            raise RemitError(self._trouble)
        self._graph.see(changes)
        return self._graph

    def _original(self, path: str) -> bytes | None:
        if self._graph and path in self._paths and language_of(path):
            with suppress(OSError):  # a link
                return read_source(self._graph.root, path)[0]
        return None


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, RemitError) else f"The code graph failed ({type(error).__name__})."


if __name__ == "__main__":
    gc.set_threshold(50_000)  # facts are many objects and no garbage
    serve(Server())
