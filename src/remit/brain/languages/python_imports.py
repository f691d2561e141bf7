"""Where Python would find a module, judged by the layout alone: no interpreter is asked."""

import sys
from collections.abc import Sequence
from functools import cached_property
from posixpath import dirname, join

from remit.brain.rules import Module, Rules, upwards
from remit.core.paths import shared_start

FIXTURES = "<fixtures>"  # a test's own file, then each conftest.py above it


class PythonRules(Rules):
    constructors = frozenset({"__init__", "__new__", "__post_init__"})
    call_method = "__call__"
    item_methods = frozenset({"get", "pop", "popleft", "setdefault"})
    collection_methods = frozenset({"values", "copy"})

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        folder = dirname(path)
        if specifier == FIXTURES:
            files = [join(each, "conftest.py") for each in upwards(folder)]
            return [Module(FIXTURES, (path, *(file for file in files if file in self.view.paths)))]
        name = specifier.lstrip(".")
        if dots := len(specifier) - len(name):
            roots = list(upwards(folder))[dots - 1 : dots]
        else:
            roots = self._roots(folder, name.partition(".")[0])
        found = [self._at(join(root, name.replace(".", "/")).rstrip("/")) for root in roots]
        # As in Python, a folder without __init__.py counts only if nothing else has the name.
        return [each for each in found if each and each.files][:1] or [each for each in found if each][:1]

    def submodule(self, module: Module, name: str) -> Module | None:
        return self._at(join(module.key, name))

    def is_implicit(self, name: str) -> bool:
        return name.startswith("__") and name.endswith("__")

    def _at(self, place: str) -> Module | None:
        for file in (join(place, "__init__.py"), f"{place}.py", join(place, "__init__.pyi"), f"{place}.pyi"):
            if file in self.view.paths:
                return Module(place, (file,))
        return Module(place, ()) if place in self.view.folders else None

    def _roots(self, folder: str, top: str) -> list[str]:
        if top in sys.stdlib_module_names:
            return []
        around = [each for each in upwards(folder) if not each or not self._is_package(each)]
        elsewhere = sorted(self._packages.get(top, ()), key=lambda root: (-shared_start(root, folder), root))
        return [*(root for each in around for root in (each, join(each, "src"))), *elsewhere]

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self.view.paths

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        """The folders that hold a top-level package of each name."""
        found: dict[str, list[str]] = {}
        for path in self.view.paths:
            if path.endswith("/__init__.py"):
                root, _, name = path.removesuffix("/__init__.py").rpartition("/")
                if not any(map(self._is_package, upwards(root))):
                    found.setdefault(name, []).append(root)
        return found
