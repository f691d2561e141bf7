"""How a family of languages finds its imports. The rest of resolving is shared, in `resolve.py`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from remit.brain.facts import Definition
    from remit.brain.resolve import Resolver, Values
    from remit.brain.view import View

Site = tuple[str, int, int, str]  # of a step: its path, scope and offset, and the step before
Place = tuple[str, int]  # a path and one of its scopes


class Module(NamedTuple):
    """A file or a package. A member is taken from the first of its files that exports the name."""

    key: str  # for `Rules.submodule`: a folder, a dotted name
    files: tuple[str, ...]


class Rules:
    """The defaults suit files that import nothing. Read only through `view`, never from the disk."""

    implicit_self = False  # whether a method sees its class's members without a receiver
    implicit_interfaces = False  # whether having an interface's methods is enough to implement it
    attaches_within_folder = False  # whether a member that is written outside its type is in the same folder
    is_typed = False  # whether `adjust` has a say, and a variable counts only from its declaration on
    constructors: frozenset[str] = frozenset()  # methods that run when their class is called
    call_method = ""  # the method that runs when an instance is called
    item_methods: frozenset[str] = frozenset()  # of a built-in collection: they give one item
    collection_methods: frozenset[str] = frozenset()  # and these give the same items again

    def __init__(self, view: "View") -> None:
        self.view = view

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        """What an import in `path` names. Nothing, if it is not the project's."""
        return ()

    def submodule(self, module: Module, name: str) -> Module | None:
        return None

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        """The scopes in which a module's member may be. For an empty name, those that may open others."""
        return ((path, self.view.facts(path).exports) for path in module.files)

    def parts(self, resolver: "Resolver", path: str, scope: int) -> Sequence[Place]:
        """All the bodies of a type that is written in several, its main one first."""
        return ()

    def overloads(self, definitions: list["Definition"], shape: str) -> list["Definition"]:
        """Those that `name~shape` may mean. If several are left, a call is a guess among them."""
        return definitions

    def extends_outside(self, resolver: "Resolver", name: str) -> bool:
        """Whether the project adds a method of that name to a library's type."""
        return False

    def surroundings(self, path: str) -> Sequence[Module]:
        """The modules whose names a file sees without an import, such as its own package."""
        return ()

    def adjust(
        self, resolver: "Resolver", site: Site, receivers: "Values", step: str, found: "Values"
    ) -> "Values":
        """What a step gives in the end, when it has `found` that on the `receivers`."""
        return found

    def choose(self, resolver: "Resolver", path: str, at: int, values: "Values") -> "Values":
        """Of what the reference at an offset may name, what its arguments' types leave."""
        return values

    def spellings(self, name: str) -> Sequence[str]:
        """What else the family's code may call a member, with no alias declared."""
        return ()

    def is_implicit(self, name: str) -> bool:
        """Whether a method runs without being named, so that a change to it reaches its class's users."""
        return name in self.constructors


def unit_of(path: str) -> str:
    """The folder of the Gradle module or the Dart package that a source file lies in, by convention."""
    parts = path.split("/")[:-1]
    roots = ("lib", "test", "integration_test") if path.endswith(".dart") else ("src",)
    return "/".join(takewhile(lambda part: part not in roots, parts))


def upwards(folder: str) -> Iterator[str]:
    """A folder and each one above it. The root is the empty string."""
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""
