"""Ruby's constants. Every file counts as loaded, as under an autoloader; `require` only links files."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename, dirname, join, normpath

from remit.brain.entries import Role
from remit.brain.facts import TYPES, Definition
from remit.brain.languages.namespaces import NamespaceRules
from remit.brain.rules import Module, Place
from remit.core.paths import shared_start

# A call's shape, and what a method accepts. Both are empty where either may be meant.
ON_CLASS, ON_INSTANCE = "s", "i"
TOP = "::"  # the specifier for the outermost constants
INCLUDES = "<include>"  # taken from it by a file that includes a module at its top level
_LOAD_PATH = ("lib", "test", "spec")


class RubyRules(NamespaceRules):
    """A class accepts its full name. A module's key is a namespace that only `class A::B` declares."""

    implicit_self = True
    constructors = frozenset({"initialize"})
    item_methods = frozenset({"first", "last", "find", "detect", "pop", "shift", "sample", "fetch"})
    collection_methods = frozenset(
        {"select", "reject", "sort", "sort_by", "uniq", "compact", "reverse", "to_a"}
    )

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        if specifier == TOP:
            return self.surroundings(path)
        name = specifier.removesuffix(".rb") + ".rb"
        if specifier.startswith("."):
            files = [normpath(join(dirname(path), name))]
        else:
            files = sorted(
                (join(root, name) for root in self._roots), key=lambda each: -shared_start(each, path)
            )
        return [Module(file, (file,)) for file in files if file in self.view.paths][:1]

    def surroundings(self, path: str) -> Sequence[Module]:
        return [Module("", ())]

    def submodule(self, module: Module, name: str) -> Module | None:
        full = f"{module.key}::{name}".removeprefix("::")
        return Module(full, ()) if self.view.declaring(f"ruby:{full}") else None

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        if (module.key, name) not in self._exporters:
            places = super().exporters(module, name)
            if not (name or module.key):
                places = [(path, 0) for path in self.view.files_with(Role.MENTIONS, INCLUDES)]
            self._exporters[module.key, name] = sorted(places, key=lambda place: _rank(place[0], name))
        return self._exporters[module.key, name]

    def identity(self, path: str, number: int) -> object:
        return self.view.facts(path).definitions[number].accepts

    def rank(self, place: Place) -> tuple[int, ...]:
        facts = self.view.facts(place[0])
        return _rank(place[0], facts.definitions[facts.scopes[place[1]].owner].name)

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        fit = [
            each
            for each in definitions
            if each.kind not in TYPES and (not shape or each.accepts in ("", shape))
        ]
        # A method that is written out replaces the one that `attr_accessor` made.
        return [each for each in fit if each.kind != "accessor"] or fit

    def is_implicit(self, name: str) -> bool:
        hooks = ("initialize", "method_missing", "included", "inherited", "extended", "to_s", "each")
        return name in hooks or not (name[:1].isalpha() or name[:1] in "_@")

    @cached_property
    def _roots(self) -> list[str]:
        return sorted(folder for folder in self.view.folders if basename(folder) in _LOAD_PATH)

    @cached_property
    def _exporters(self) -> dict[tuple[str, str], list[Place]]:
        return {}


def _rank(path: str, name: str) -> tuple[int, ...]:
    """An autoloader looks for a constant in the file of its name."""
    return basename(path).removesuffix(".rb").replace("_", "") != name.lower(), len(path)
