"""The frames of a crash, tied to the workspace's files through the code graph."""

from collections import defaultdict
from posixpath import basename, dirname
from urllib.parse import unquote

from msgspec.structs import replace

from remit.brain.graph import Graph
from remit.core.paths import shared_start
from remit.qa.results import Crash, Frame


class Sources:
    def __init__(self, graph: Graph) -> None:
        self._view = graph.edges.view
        self._named: dict[str, list[str]] = defaultdict(list)
        for path in graph.files_under(""):
            self._named[basename(path)].append(path)

    def tied(self, crash: Crash) -> Crash:
        return replace(crash, frames=tuple(replace(each, path=self._path(each)) for each in crash.frames))

    def _path(self, frame: Frame) -> str:
        """Nothing if it is in doubt. The framework's View.java is not the project's."""
        file = unquote(frame.file.partition("?")[0].partition("#")[0])
        paths = self._named.get(basename(file), [])
        if file.startswith("package:"):
            package, _, rest = file.removeprefix("package:").partition("/")
            specs = (
                each
                for each in self._named.get("pubspec.yaml", ())
                if self._package(each) == f"pub:{package}"
            )
            wanted = {f"{dirname(spec)}/lib/{rest}".lstrip("/") for spec in specs}
            paths = [each for each in paths if each in wanted]
        elif file.endswith((".kt", ".java")):
            package = ".".join(frame.function.split(".")[:-2])
            paths = [each for each in paths if self._package(each) == f"jvm:{package}"]
            # Each build variant may have the class, and only `main` is sure to be in this one.
            paths = paths if len(paths) == 1 else [each for each in paths if "/src/main/" in f"/{each}"]
        elif "/node_modules/" in file or file.startswith("dart:"):
            paths = []
        elif paths:
            shared = {each: shared_start(file.split("/")[::-1], each.split("/")[::-1]) for each in paths}
            paths = [each for each in paths if shared[each] == max(shared.values())]
        return paths[0] if len(paths) == 1 else ""

    def _package(self, path: str) -> str:
        return self._view.facts(path).package
