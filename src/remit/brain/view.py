"""The files that a question is about: the stored ones, with a few of them changed in memory."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from remit.brain.entries import Role, names_in
from remit.brain.facts import Facts, Import
from remit.brain.languages.table import language_of, rules_of
from remit.brain.rules import Rules, upwards
from remit.brain.store import Store


class View:
    def __init__(self, store: Store, files: Mapping[str, int], changed: Mapping[str, Facts | None]) -> None:
        self._store = store
        self._numbers = {path: file for path, file in files.items() if path not in changed}
        self._stored = {file: path for path, file in self._numbers.items()}
        self._facts = {path: facts for path, facts in changed.items() if facts}
        self._changed = {path: dict(names_in(facts)) for path, facts in self._facts.items()}
        self._rules: dict[str, Rules] = {}
        self._rules_by_path: dict[str, Rules] = {}
        self.paths = {*self._numbers, *self._changed}

    @cached_property
    def folders(self) -> set[str]:
        return {
            each for folder in {path.rpartition("/")[0] for path in self.paths} for each in upwards(folder)
        }

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            self._facts[path] = self._store.facts(self._numbers[path])
        return self._facts[path]

    def rules(self, path: str) -> Rules:
        """The same object for all files of a family."""
        if path not in self._rules_by_path:
            language = language_of(path)
            family = language.rules if language else ""
            if family not in self._rules:
                self._rules[family] = rules_of(family)(self)
            self._rules_by_path[path] = self._rules[family]
        return self._rules_by_path[path]

    def files_with(self, role: Role, name: str) -> list[str]:
        stored = [self._stored[file] for file in self._store.files_with(role, name) if file in self._stored]
        return sorted(stored + [path for path, names in self._changed.items() if name in names[role]])

    def declaring(self, package: str) -> list[str]:
        """The files whose `Facts.package` it is."""
        return self.files_with(Role.DECLARES, package)

    def names(self, role: Role) -> Iterator[tuple[str, str]]:
        """Each name with each of its files."""
        stored = self._stored
        yield from ((name, stored[file]) for name, file in self._store.names(role) if file in stored)
        yield from ((name, path) for path, names in self._changed.items() for name in names[role])

    def imports(self) -> dict[str, list[Import]]:
        stored = {
            self._stored[file]: each for file, each in self._store.imports().items() if file in self._stored
        }
        return stored | {path: self._facts[path].imports for path in self._changed}
