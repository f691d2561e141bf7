"""A job's or a chat's way to the code graph of its base. All parsing happens in another process.

The graph lies in the cache, one for each checkout, and each job brings it to its own commit.
"""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from remit.brain.languages.table import ENDINGS
from remit.core.errors import ToolError
from remit.core.home import cache_dir
from remit.effects.helper_process import Helper, HelperLost
from remit.workspace.snapshot import Snapshot, slots_of

Contents = Mapping[str, bytes | None]
_QUICK_FILES = 300  # so few are indexed in a moment, when the first question comes
_HEAD_START_SECONDS = 1  # for the first request
_TOOL_PATIENCE, _REPORT_PATIENCE = 20, 5  # seconds to wait for the index
_ANSWER_SECONDS, _BRIEF_SECONDS = 60, 20
_FILES_WORTH_A_WAIT = 5000  # a first index of more would outlast the report's patience
_MOST_LOSSES = 3


class Caller(NamedTuple):
    path: str
    line: int
    name: str
    relation: str
    target: str
    is_target_gone: bool
    is_guess: bool
    is_test: bool


def graphs_folder() -> Path:
    return cache_dir() / "graphs"


class CodeGraph:
    """Its questions raise ToolError if there is no answer. Nothing starts before it is needed."""

    def __init__(self, snapshot: Snapshot, excludes: Callable[[str], bool] | None) -> None:
        self.snapshot, self._excludes = snapshot, excludes
        repository = snapshot.base.repository
        self._folder = graphs_folder() / slots_of(repository.root, repository.object_format).name
        self._helper: Helper | None = None
        self._is_indexing = False
        self._losses = {"graph": 0, "files": 0}  # a file that crashes the index needn't end the syntax check
        self._timer: threading.Timer | None = None
        self._turn = threading.RLock()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        if self._helper:
            self._helper.close()
        self._helper, self._is_indexing = None, False

    def shows(self, path: str) -> bool:
        return not (self._excludes and self._excludes(path))

    def index_soon(self) -> None:
        """A first index that takes a while is built beside the work."""
        is_large = len(self.snapshot.base.files) > _QUICK_FILES
        if is_large and not self._timer and not (self._folder / "complete").exists():
            self._timer = threading.Timer(_HEAD_START_SECONDS, self.index_now)
            self._timer.daemon = True
            self._timer.start()

    def index_now(self) -> None:
        """It doesn't wait for the result."""
        with suppress(ToolError):
            self._index()

    def warm_up(self) -> None:
        """Start the process, for a question that is likely to come."""
        with suppress(OSError), self._turn:
            self._started()

    def ask(self, ask: str, about: str, changes: Contents) -> tuple[str, list[str]]:
        self._index()
        text, paths = self._call("graph", _ANSWER_SECONDS, "ask", ask, about, changes, _TOOL_PATIENCE)
        return text, paths

    def callers(self, changes: Contents, before: Contents) -> list[Caller]:
        """What directly uses the definitions that differ from `before`."""
        if not (self._folder / "complete").exists() and len(self._paths()) > _FILES_WORTH_A_WAIT:
            raise ToolError("The code graph is still being built.")
        self._index()
        seconds = _REPORT_PATIENCE + _BRIEF_SECONDS
        rows = self._call("graph", seconds, "callers", changes, before, _REPORT_PATIENCE)
        return [Caller(*row) for row in rows]

    def task_map(self, task: str, sources: Contents) -> dict[str, list[str]]:
        return dict(self._call("files", _BRIEF_SECONDS, "map", task, sources))

    def added_error(self, path: str, old: bytes, new: bytes) -> str:
        return str(self._call("files", _BRIEF_SECONDS, "check", path, old, new))

    def _index(self) -> None:
        with self._turn:
            if not self._is_indexing:
                paths = self._paths()
                excluded = frozenset(filter(self._excludes, paths) if self._excludes else ())
                places = str(self._folder), str(self.snapshot.tree)
                self._call("graph", _BRIEF_SECONDS, "index", *places, paths, excluded)
                self._is_indexing = True

    def _paths(self) -> list[str]:
        return [path for path in self.snapshot.base.files if path.endswith(ENDINGS)]

    def _started(self) -> Helper:
        self._helper = self._helper or Helper("remit.brain.serving")
        return self._helper

    def _call(self, kind: str, seconds: float, *request: object) -> Any:
        if self._losses[kind] >= _MOST_LOSSES:
            raise ToolError("The code graph keeps failing on this project.")
        with self._turn:
            try:
                went_well, value = self._started().call(request, seconds)
            except BaseException as error:
                self._helper, self._is_indexing = None, False
                if not isinstance(error, HelperLost | OSError):
                    raise
                self._losses[kind] += 1
                raise ToolError(f"The code graph gave no answer: {error}.") from None
        if not went_well:
            raise ToolError(value)
        return value
