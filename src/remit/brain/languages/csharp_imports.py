"""C#'s namespaces, projects and partial types."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import dirname
from typing import TYPE_CHECKING

from remit.brain.entries import Role
from remit.brain.facts import Definition
from remit.brain.languages.csharp_overloads import by_resolved_types, by_tags
from remit.brain.languages.namespaces import NAMESPACES, NamespaceRules, nesting
from remit.brain.languages.overloads import CONSTRUCTOR
from remit.brain.languages.reader import Reader
from remit.brain.resolve import RECORD, Values
from remit.brain.rules import Module, Place, upwards

if TYPE_CHECKING:
    from remit.brain.resolve import Resolver

GLOBAL = "<global>"  # taken from each import that holds for its whole project


class CSharpProjectReader(Reader):
    def read(self) -> None:
        text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", self.source.decode("utf-8-sig", "replace"))
        self.facts.settings[GLOBAL] = re.findall(r'<Using\s+Include="([\w.]+)"\s*/>', text)


class CSharpRules(NamespaceRules):
    """A module's key is its namespace, a space, and the folder of the project that asks.

    A specifier is a namespace, and may name after a space the one that it is relative to.
    """

    implicit_self = True
    constructors = frozenset({CONSTRUCTOR})
    item_methods = frozenset(
        {"First", "FirstOrDefault", "Single", "SingleOrDefault", "Last", "LastOrDefault", "ElementAt"}
        | {"Find", "Pop", "Peek", "Dequeue"}
    )
    collection_methods = frozenset(
        {"Where", "ToList", "ToArray", "OrderBy", "OrderByDescending", "ThenBy", "Skip", "Take", "Distinct"}
        | {"Concat", "Reverse", "AsEnumerable"}
    )

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        name, is_using, around = specifier.partition(" ")
        while around and f"{around}.{name}" not in self._namespaces:
            around = around.rpartition(".")[0]
        name = f"{around}.{name}" if around else name
        files = self.view.declaring(f"cs:{name}") if is_using else ()
        return [Module(f"{name} {self._project(path)}", tuple(files))]

    def submodule(self, module: Module, name: str) -> Module | None:
        around, _, project = module.key.partition(" ")
        full = f"{around}.{name}".lstrip(".")
        return Module(f"{full} {project}", ()) if full in self._namespaces else None

    def surroundings(self, path: str) -> Sequence[Module]:
        project = self._project(path)
        return [Module(f"{name} {project}", ()) for name in ("", *self._global_usings.get(project, ()))]

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        namespace, _, project = module.key.partition(" ")
        found = [
            (path, scope)
            for path, scope in super().exporters(Module(namespace, ()), name)
            if name in self.view.facts(path).scopes[scope].names
        ]
        return sorted(found, key=lambda place: (self._project(place[0]) != project, self.rank(place)))

    def identity(self, path: str, number: int) -> object:
        facts = self.view.facts(path)
        around, scope = nesting(facts, number)
        names = [(facts.definitions[each].name, facts.definitions[each].accepts) for each in around]
        namespaces = [name for name, scopes in facts.settings.get(NAMESPACES, {}).items() if scope in scopes]
        return self._project(path), *namespaces, *names

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        return by_tags(definitions, shape)

    def choose(self, resolver: "Resolver", path: str, at: int, values: Values) -> Values:
        return by_resolved_types(resolver, path, at, values)

    def extends_outside(self, resolver: "Resolver", name: str) -> bool:
        return any(
            self.view.rules(each.path) is self
            and not any(host.sort == RECORD for host in resolver.hosts(each))
            for each in resolver.named(name, Role.ATTACHES)
            if resolver.definition(each).attached_to
        )

    def is_implicit(self, name: str) -> bool:
        return name in (
            CONSTRUCTOR,
            "operator",
            "this",
            "Dispose",
            "DisposeAsync",
            "GetEnumerator",
            "ToString",
        )

    def _project(self, path: str) -> str:
        return next((folder for folder in upwards(dirname(path)) if folder in self._projects), "")

    @cached_property
    def _projects(self) -> dict[str, str]:
        return {dirname(path): path for path in sorted(self.view.paths) if path.endswith(".csproj")}

    @cached_property
    def _global_usings(self) -> dict[str, list[str]]:
        found = {
            folder: list(self.view.facts(file).settings[GLOBAL]) for folder, file in self._projects.items()
        }
        for path in self.view.files_with(Role.MENTIONS, GLOBAL):
            names = [each.specifier.strip() for each in self.view.facts(path).imports if GLOBAL in each.names]
            found.setdefault(self._project(path), []).extend(names)
        return found

    @cached_property
    def _namespaces(self) -> set[str]:
        """With those that only hold others."""
        names = {name[3:] for name, _ in self.view.names(Role.DECLARES) if name.startswith("cs:")}
        return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}
