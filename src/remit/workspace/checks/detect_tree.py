"""A project's files as detection reads them. A file that can't be parsed counts as empty."""

import json
import re
import time
import tomllib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from posixpath import dirname
from typing import Any, Protocol

from remit.workspace.checks import detect_limits

Command = tuple[str, ...]

SIDE_FOLDERS = frozenset(
    ("example", "examples", "samples", "doc", "docs", "website", "benchmarks", "templates")
)
_FOREIGN = re.compile(r"(?:^|/)(?:node_modules|vendor|third_party|site-packages|testdata|fixtures|\.[^/]+)/")
_NESTED_MANIFESTS = (
    *("/package.json", "/go.mod", "/Cargo.toml", "/pubspec.yaml", "/pom.xml", "/settings.gradle"),
    *("/settings.gradle.kts", "/pyproject.toml", "/setup.py", "/manage.py", "/requirements.txt"),
)
_MOST_NESTED = 8


class Project(Protocol):
    @property
    def files(self) -> Sequence[str]:
        """The tracked paths at the base."""

    def read(self, path: str) -> str:
        """A file's text, or '' if there is none."""

    def prefetch(self, paths: Iterable[str]) -> None:
        """These are about to be read, and reading them together is cheaper."""

    def has_program(self, name: str) -> bool:
        """Whether it is on the sandbox's PATH."""

    def has_module(self, name: str) -> bool:
        """Whether it is installed in the project's Python."""

    def has_installed(self, path: str) -> bool:
        """Whether an untracked path exists in the checkout or, after `~/`, a pattern in the home folder."""

    def hook_cache(self, repositories: Iterable[tuple[str, str]]) -> str:
        """The folder of pre-commit's cache if it has each of these names and revisions, else ''."""


class Tree:
    """A folder of a project. Paths are relative to it."""

    def __init__(self, project: Project, folder: str = "") -> None:
        self.project, self.folder = project, folder
        self._prefix = f"{folder}/" if folder else ""
        self._trees = {folder: self}
        self._opened = time.thread_time()
        self._tables: dict[str, dict[str, Any]] = {}

    def at(self, folder: str) -> "Tree":
        """`folder` is relative to the project's root."""
        if folder not in self._trees:
            tree = self._trees[folder] = Tree(self.project, folder)
            tree._trees, tree._tables, tree._tracked = self._trees, self._tables, self._tracked
        return self._trees[folder]

    def require_time(self) -> None:
        if time.thread_time() - self._opened > detect_limits.SECONDS:
            raise detect_limits.TooIntricate("Following the project's tasks")

    @cached_property
    def _tracked(self) -> frozenset[str]:
        return frozenset(self.project.files)

    @cached_property
    def paths(self) -> Sequence[str]:
        prefix, files = self._prefix, self.project.files
        return [path[len(prefix) :] for path in files if path.startswith(prefix)] if prefix else files

    @cached_property
    def names(self) -> list[str]:
        """The files directly in it."""
        return [path for path in self.paths if "/" not in path]

    def has(self, *paths: str) -> bool:
        return any(self._prefix + path in self._tracked for path in paths)

    def has_like(self, *beginnings: str) -> bool:
        return any(name.startswith(beginnings) for name in self.names)

    def prefetch(self, paths: Iterable[str]) -> None:
        self.project.prefetch([self._prefix + path for path in paths if self.has(path)])

    def text(self, *paths: str) -> str:
        self.prefetch(paths)
        texts = (self.project.read(self._prefix + path) for path in paths if self.has(path))
        return "\n".join(text.removeprefix("\ufeff") for text in texts).replace("\r\n", "\n")

    def ending(self, *suffixes: str) -> list[str]:
        """The project's own files of a kind, without vendored code and fixtures."""
        return [path for path in self.paths if path.endswith(suffixes) and not is_foreign(path)]

    def tests_ending(self, *suffixes: str) -> list[str]:
        """Those that may be tests, which spares a large repository's other files the slower checks."""
        likely = (path for path in self.paths if "test" in path or "spec" in path)
        return [path for path in likely if path.endswith(suffixes) and not is_foreign(path)]

    def nested_projects(self) -> list[str]:
        """The outermost folders with a manifest, one or two levels down, unless there are many."""
        manifests = [path for path in self.ending(*_NESTED_MANIFESTS) if path.count("/") <= 2]
        folders = {dirname(path) for path in manifests if not is_aside(path)} - {"test", "tests"}
        outermost = sorted(folder for folder in folders if dirname(folder) not in folders)
        return outermost if len(outermost) <= _MOST_NESTED else []

    def json(self, path: str) -> dict[str, Any]:
        return self._table(path, json.loads)

    def toml(self, path: str) -> dict[str, Any]:
        return self._table(path, tomllib.loads)

    def yaml(self, path: str) -> dict[str, Any]:
        return self._table(path, detect_limits.yaml_value)

    def _table(self, path: str, loads: Callable[[str], Any]) -> dict[str, Any]:
        if (key := self._prefix + path) not in self._tables:
            try:
                self._tables[key] = table(loads(text)) if (text := self.text(path)) else {}
            except (ValueError, RecursionError):
                self._tables[key] = {}
        return self._tables[key]


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys. Anything else is an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    """A list, where a file may also give one item or none."""
    return value if isinstance(value, list) else [] if value is None else [value]


def strings(value: Any) -> list[str]:
    return [str(item) for item in items(value) if isinstance(item, str | int)]


def is_foreign(path: str) -> bool:
    return bool(_FOREIGN.search(path))


def is_aside(path: str) -> bool:
    return not SIDE_FOLDERS.isdisjoint(path.split("/"))


def in_folder(folder: str, command: Command) -> Command:
    return ("env", "-C", folder, *command) if folder else command


def split_folder(command: Command) -> tuple[str, Command]:
    """The reverse of `in_folder`."""
    return (command[2], command[3:]) if command[:2] == ("env", "-C") and command[3:] else ("", command)
