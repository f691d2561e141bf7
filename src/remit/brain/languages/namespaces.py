"""For languages in which any file may add to a namespace, so that a name is found by the index of names."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from remit.brain.entries import Role
from remit.brain.facts import TYPES, Facts
from remit.brain.rules import Module, Place, Rules

if TYPE_CHECKING:
    from remit.brain.resolve import Resolver

NAMESPACES = "namespaces"  # in `Facts.settings`: the scopes that a file has for each


class NamespaceRules(Rules):
    """A module's key is the namespace's full name."""

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        for path in self.defining(name):
            for scope in self.view.facts(path).settings.get(NAMESPACES, {}).get(module.key, ()):
                yield path, scope

    def defining(self, name: str) -> list[str]:
        """The files of this language that define a name."""
        if name not in self._defining:
            files = self.view.files_with(Role.DEFINES, name)
            self._defining[name] = [path for path in files if self.view.rules(path) is self]
        return self._defining[name]

    def parts(self, resolver: "Resolver", path: str, scope: int) -> Sequence[Place]:
        facts = self.view.facts(path)
        owner = facts.scopes[scope].owner
        if owner < 0 or (definition := facts.definitions[owner]).kind not in TYPES:
            return ()
        if definition.name not in self._types:
            types = self._types[definition.name] = {}
            for file in self.defining(definition.name):
                for number, each in enumerate(self.view.facts(file).definitions):
                    if each.name == definition.name and each.kind in TYPES and each.body > 0:
                        types.setdefault(self.identity(file, number), []).append((file, each.body))
            for places in types.values():
                places.sort(key=self.rank)
        return self._types[definition.name].get(self.identity(path, owner), ())

    def identity(self, path: str, number: int) -> object:
        """It is the same for all the parts of a type."""
        return path, number

    def rank(self, place: Place) -> tuple[int, ...]:
        """The lowest is a type's main part."""
        return (len(place[0]),)

    @cached_property
    def _defining(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _types(self) -> dict[str, dict[object, list[Place]]]:
        return {}


def nesting(facts: Facts, number: int) -> tuple[list[int], int]:
    """The definitions around one and itself, from the outside in, and the scope that they lie in."""
    around, scope = [number], facts.definitions[number].scope
    while (owner := facts.scopes[scope].owner) >= 0:
        around.append(owner)
        scope = facts.definitions[owner].scope
    return around[::-1], scope
