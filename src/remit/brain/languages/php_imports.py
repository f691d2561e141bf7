"""PHP's namespaces. A class is found by its declared name, so no autoloader's settings are needed."""

from collections.abc import Sequence
from posixpath import dirname, join, normpath

from remit.brain.facts import TYPES, Definition
from remit.brain.languages.namespaces import NamespaceRules
from remit.brain.rules import Module

FILE = "file "  # before the path in the specifier of a `require`


class PhpRules(NamespaceRules):
    """A specifier is a full name, and stands for the namespace around it. A class's shape is `T`."""

    constructors = frozenset({"__construct"})
    call_method = "__invoke"

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        if specifier.startswith(FILE):
            file = normpath(join(dirname(path), specifier.removeprefix(FILE).lstrip("/")))
            return [Module(specifier, (file,))] if file in self.view.paths else ()
        namespace, _, name = specifier.rpartition("\\")
        places = self.exporters(Module(namespace, ()), name)
        files = tuple(file for file, scope in places if name in self.view.facts(file).scopes[scope].names)
        return [Module(namespace, files)] if files or not name else ()

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        kinds = TYPES if shape else ("function", "method")
        return [each for each in definitions if each.kind in kinds]

    def is_implicit(self, name: str) -> bool:
        return name.startswith(("__", "offset")) or name in ("getIterator", "jsonSerialize")
