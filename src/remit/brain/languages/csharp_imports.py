"""C#'s namespaces, projects, partial types and overloads."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import dirname
from typing import TYPE_CHECKING

from remit.brain.entries import Role
from remit.brain.facts import TYPES, Definition
from remit.brain.languages.namespaces import NAMESPACES, NamespaceRules, nesting
from remit.brain.languages.reader import Reader
from remit.brain.resolve import RECORD
from remit.brain.rules import Module, Place, upwards

if TYPE_CHECKING:
    from remit.brain.resolve import Resolver

GLOBAL = "<global>"  # taken from each import that holds for its whole project
CONSTRUCTOR = "constructor"
# A type's shape is `T` and its number of type parameters. A call's is `M` (on a receiver) or `S`, and its
# arguments' types. A method accepts `M`, or `X` if it is an extension, and its parameters' types.
ANY, LAMBDA, ARRAY, OPTIONAL, REST = "?", "=>", "[]", "=", "*"
NUMBERS = frozenset({"int", "long", "short", "byte", "uint", "ulong", "ushort", "double", "float", "decimal"})
_MOST_COMPARED = 40
_PRIMITIVES = NUMBERS | {"string", "bool", "char"}
_TAKE_PRIMITIVES = re.compile(r"I[A-Z]|ReadOnly|Nullable|object").match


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
        if shape.startswith("T"):
            return [each for each in definitions if each.accepts == shape][:1]
        if not shape:
            return definitions
        arguments = shape[1:].split(",") if shape[1:] else []
        methods = [each for each in definitions if each.accepts[:1] in ("M", "X")]
        return (
            _best(methods, arguments, shape[0] == "M")
            or _best(methods, arguments, False)
            or [each for each in definitions if not each.accepts and each.kind not in TYPES]
        )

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


def _best(methods: list[Definition], arguments: list[str], has_receiver: bool) -> list[Definition]:
    """Those that fit, less each that another beats whatever the arguments of unknown type are."""
    fits = []
    for method in methods:
        parameters = method.accepts[1:].split(",") if method.accepts[1:] else []
        parameters = parameters[has_receiver and method.accepts[0] == "X" :]
        if _can_take(parameters, arguments):
            fits.append((method, parameters))
    if len(fits) > _MOST_COMPARED:
        return [method for method, _ in fits]
    return [method for method, own in fits if not any(_beats(other, own, arguments) for _, other in fits)]


def _can_take(parameters: list[str], arguments: list[str]) -> bool:
    is_open = bool(parameters) and parameters[-1].endswith(REST)
    needed = sum(not each.endswith((OPTIONAL, REST)) for each in parameters)
    if len(arguments) < needed or (len(arguments) > len(parameters) and not is_open):
        return False
    for parameter, argument in zip(parameters, arguments, strict=False):
        wanted = parameter.rstrip(OPTIONAL)
        if ANY in (argument, wanted) or argument == wanted or parameter.endswith(REST):
            continue
        if wanted in _PRIMITIVES and not (wanted in NUMBERS and argument in NUMBERS | {"char"}):
            return False
        if argument in _PRIMITIVES and wanted not in NUMBERS and not _TAKE_PRIMITIVES(wanted):
            return False
    return True


def _beats(ours: list[str], theirs: list[str], arguments: list[str]) -> bool:
    """By a type that is just the argument's, or by needing no default and no `params` array."""
    if len(ours) < len(arguments) or any(each.endswith(REST) for each in ours):
        return False
    is_better = len(ours) == len(arguments) != len(theirs)
    for position, argument in enumerate(arguments):
        our, their = (each[min(position, len(each) - 1)].rstrip(OPTIONAL) for each in (ours, theirs))
        is_spread = their.endswith(REST) and (len(arguments) != len(theirs) or argument not in (ANY, ARRAY))
        if our != their and not (our == argument not in (ANY, ARRAY, LAMBDA) or (our == ANY and is_spread)):
            return False
        is_better |= our != their
    return is_better
