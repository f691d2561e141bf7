"""Go's packages: a folder each, named through the go.mod files of the project."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename, dirname, join

from remit.brain.entries import Role
from remit.brain.facts import Definition
from remit.brain.languages.reader import Reader
from remit.brain.rules import Module, Place, Rules
from remit.core.paths import shared_start

_MODULE = re.compile(r"""^[ \t]*module\b[\s(]*["`]?([^\s"`()]+)""", re.MULTILINE).search
PACKAGE = "package"  # in `Facts.settings`


class GoModuleReader(Reader):
    def read(self) -> None:
        if found := _MODULE(re.sub(r"//.*", "", self.source.decode("utf-8-sig", "replace"))):
            self.facts.package = f"go:{found[1]}"


class GoRules(Rules):
    """A module's key is its folder, a colon and its package's name."""

    implicit_interfaces = attaches_within_folder = True

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        prefix, rest = specifier, ""
        while prefix:
            # Several modules may have one name, as copies and examples do.
            manifests = self.view.declaring(f"go:{prefix}")
            for manifest in sorted(manifests, key=lambda each: -shared_start(each, path)):
                if module := self._imported(join(dirname(manifest), rest).rstrip("/")):
                    return [module]
            prefix, _, last = prefix.rpartition("/")
            rest = join(last, rest)
        return ()

    def _imported(self, folder: str) -> Module | None:
        files = tuple(file for file in self._folders.get(folder, ()) if not file.endswith("_test.go"))
        # A generator that no build includes may lie among them, as package main.
        name = next((name for name in map(self._package, files) if name != "main"), "")
        return Module(f"{folder}:{name}", files) if name else None

    def surroundings(self, path: str) -> Sequence[Module]:
        return [Module(f"{dirname(path)}:{self._package(path)}", ())]

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        folder, _, package = module.key.rpartition(":")
        for path in self.view.files_with(Role.DEFINES, name):
            if dirname(path) == folder and path.endswith(".go") and self._package(path) == package:
                yield path, self.view.facts(path).exports

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        """A type's shape is `T`, so that it is not taken for a field of its name."""
        return [each for each in definitions if not shape or each.kind not in ("field", "method")]

    def is_implicit(self, name: str) -> bool:
        return name in ("String", "Error", "ServeHTTP") or name.startswith(("Marshal", "Unmarshal"))

    def _package(self, path: str) -> str:
        return str(self.view.facts(path).settings.get(PACKAGE, ""))

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.view.paths):
            if path.endswith(".go"):
                found.setdefault(dirname(path), []).append(path)
        return found


def usual_name(specifier: str) -> str:
    """What a package is called by convention: `yaml` for `gopkg.in/yaml.v3`, `chi` for `go-chi/chi/v5`."""
    last = basename(re.sub(r"[/.]v\d+$", "", specifier))
    return re.sub(r"^go-|[-.]go$", "", last).replace("-", "")
