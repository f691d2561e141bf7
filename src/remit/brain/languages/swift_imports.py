"""Swift's modules, extensions and argument labels."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename, dirname, join, normpath
from typing import TYPE_CHECKING

from remit.brain.facts import TYPES, Definition
from remit.brain.languages.namespaces import NamespaceRules, nesting
from remit.brain.rules import Module, Place, upwards
from remit.core.paths import shared_start

if TYPE_CHECKING:
    from remit.brain.resolve import Resolver

TARGETS = "targets"  # in the `Facts.settings` of Package.swift: each one's folder, by name
# A call's shape is `C` and its labels, with TRAILING for a trailing closure. A function accepts `C`,
# or `R` as a protocol's requirement, and its labels. A type's shape is `T`; a value's is empty.
TRAILING, OPTIONAL, REST = "{", "=", "*"


class SwiftRules(NamespaceRules):
    """A module is a target of a Package.swift. All other files are one module, as in most Xcode projects.

    A module's key is its folder, a newline, and the folder of the file that asks.
    """

    implicit_self = True
    constructors = frozenset({"init"})
    call_method = "callAsFunction"
    item_methods = frozenset(
        {"removeFirst", "removeLast", "popLast", "remove", "first", "last", "min", "max"}
    )
    collection_methods = frozenset(
        {"filter", "sorted", "reversed", "dropFirst", "dropLast", "prefix", "suffix"}
    )

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        folders = [folder for folder, name in self._targets.items() if name == specifier]
        nearest = sorted(folders, key=lambda folder: -shared_start(folder, path))[:1]
        return [Module(f"{folder}\n{dirname(path)}", self._files.get(folder, ())) for folder in nearest]

    def surroundings(self, path: str) -> Sequence[Module]:
        imported = [each.specifier for each in self.view.facts(path).imports]
        own = Module(f"{self._target(path)}\n{dirname(path)}", ())
        return [own, *(module for name in imported for module in self.modules(path, name))]

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        target, _, near = module.key.partition("\n")
        found = [
            (path, facts.exports)
            for path in self.defining(name)
            if self._target(path) == target
            and name in (facts := self.view.facts(path)).scopes[facts.exports].names
        ]
        return sorted(found, key=lambda place: -shared_start(place[0], f"{near}/"))

    def identity(self, path: str, number: int) -> object:
        """The file that declares the outermost type, and the names from there on."""
        facts = self.view.facts(path)
        around = [facts.definitions[each] for each in nesting(facts, number)[0]]
        if any(each.kind not in TYPES for each in around):
            return path, number
        names = ".".join(each.accepts if each.kind == "extension" else each.name for each in around).split(
            "."
        )
        if names[0] not in facts.scopes[0].names:
            homes = (
                file for module in self.surroundings(path) for file, _ in self.exporters(module, names[0])
            )
            path = next(homes, "")
        return path, *names

    def rank(self, place: Place) -> tuple[int, ...]:
        facts = self.view.facts(place[0])
        return (facts.definitions[facts.scopes[place[1]].owner].kind == "extension",)

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        types = [each for each in definitions if each.kind in TYPES or each.kind == "type"][:1]
        values = [each for each in definitions if each.kind in ("property", "constant", "variable")][:1]
        if not shape.startswith("C"):
            return types if shape else types or values or definitions
        labels = shape[1:].split(",") if shape[1:] else []
        fit = [each for each in definitions if each.kind not in TYPES and _takes(each.accepts, labels)]
        exact = [each for each in fit if each.accepts[1:].replace(OPTIONAL, "") == shape[1:]]
        fit = exact or fit
        is_plain = set(labels) <= {"_", TRAILING}  # a closure has no labels
        values = [each for each in values if is_plain or each.kind == "constant"]
        return [each for each in fit if each.accepts[0] == "R"] or fit or types or values

    def extends_outside(self, resolver: "Resolver", name: str) -> bool:
        for path in self.defining(name):
            facts = self.view.facts(path)
            for each in facts.definitions:
                if each.kind == "extension" and name in facts.scopes[each.body].names:
                    parts = self.parts(resolver, path, each.body)
                    if not parts or self.rank(parts[0]) == (True,):
                        return True
        return False

    def is_implicit(self, name: str) -> bool:
        return name in ("init", "deinit", "subscript", "body", "description") or not name.isidentifier()

    def _target(self, path: str) -> str:
        return next((folder for folder in upwards(dirname(path)) if folder in self._targets), "")

    @cached_property
    def _targets(self) -> dict[str, str]:
        """Each one's name, by its folder."""
        found: dict[str, str] = {}
        for path in sorted(path for path in self.view.paths if basename(path) == "Package.swift"):
            for name, folder in self.view.facts(path).settings.get(TARGETS, {}).items():
                usual = [f"{top}/{name}" for top in ("Sources", "Source", "src", "Tests", "Plugins")]
                places = [normpath(join(dirname(path), each)) for each in ([folder] if folder else usual)]
                found |= {place: name for place in places if place in self.view.folders}
        return found

    @cached_property
    def _files(self) -> dict[str, tuple[str, ...]]:
        found: dict[str, list[str]] = {}
        for path in sorted(path for path in self.view.paths if path.endswith(".swift")):
            found.setdefault(self._target(path), []).append(path)
        return {folder: tuple(files) for folder, files in found.items()}


def _takes(accepts: str, labels: list[str]) -> bool:
    if not accepts:
        return False
    left = labels[::-1]
    parameters = accepts[1:].split(",") if accepts[1:] else []
    for position, parameter in enumerate(parameters):
        label, is_needed = parameter.rstrip(OPTIONAL + REST), not parameter.endswith((OPTIONAL, REST))
        needed_later = sum(not each.endswith((OPTIONAL, REST)) for each in parameters[position + 1 :])
        if left and (left[-1] == label or (left[-1] == TRAILING and (is_needed or len(left) > needed_later))):
            left.pop()
            while parameter.endswith(REST) and left and left[-1] == "_":
                left.pop()
        elif is_needed:
            return False
    return not left
