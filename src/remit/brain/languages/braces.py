"""What the readers of Java, Kotlin and Dart share: blocks, declared types, classes, calls and lambdas."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from remit.brain.facts import CALLS, FOREIGN, INHERITS, SHAPED, UNKNOWN, USES, Definition
from remit.brain.languages.balance import Lexicon, first_fault
from remit.brain.languages.reader import step
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import TreeReader, line_of, parts
from remit.brain.languages.type_names import read_type

CONSTRUCTOR = "constructor"
ANY_NUMBER = 255
_LONGEST_CHAIN = 300  # letters; a builder's chain goes on from there under a short name
_STRING_CONSTANTS = re.compile(
    r"""\bconst\s++(?:(?:val|String)\s++)?(\w++)(?:\s*+:\s*+String)?\s*+=\s*+("[^"\n]*+"|'[^'\n]*+')(?!\s*\+)"""
).findall
# The standard libraries' methods whose callback gets each item, and those that give what it returns.
_EACH_ITEM = frozenset(
    {"forEach", "map", "filter", "flatMap", "any", "all", "none", "find", "first", "firstOrNull", "count"}
    | {"mapNotNull", "filterNot", "onEach", "collect", "collectLatest", "sortedBy", "sortedByDescending"}
    | {"groupBy", "associateBy", "sumOf", "anyMatch", "allMatch", "noneMatch", "ifPresent", "removeIf"}
    | {"where", "firstWhere", "every", "expand", "listen", "mapLatest", "flatMapLatest", "distinctBy"}
)
# They give an instance of their type argument: injection, mocks, and Flutter's inherited values.
_PROVIDERS = frozenset(
    {"viewModel", "viewModels", "activityViewModels", "hiltViewModel", "koinViewModel", "inject", "get"}
    | {"mock", "mockk", "read", "watch", "of", "getIt", "findViewById", "findAncestorStateOfType"}
)


class Parameter(NamedTuple):
    name: str
    type: str
    is_optional: bool = False
    is_variadic: bool = False


class Place(NamedTuple):
    scope: int
    locals: dict[str, str]
    this: str
    owner: int


class BracesReader(TreeReader):
    lexicon: Lexicon
    needs_semicolons = True
    lambdas: tuple[str, ...] = ()  # the kinds of node that `closure` reads

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.locals: dict[str, str] = {}  # with their values; replaced, and never changed, by an inner scope
        self.this = UNKNOWN
        self.owner = -1  # the function or class around
        self.narrowing = -1  # the scope in which a type test holds
        self.facts.exports = self.new_scope(has_members=True)

    def syntax_errors(self) -> list[tuple[int, str]]:
        """These grammars reject some valid code, so only what is wrong for certain is reported."""
        if not super().parse(self.source).has_error:
            return []
        if fault := first_fault(self.source.decode("utf-8", "replace"), self.lexicon):
            return fault
        if not self.needs_semicolons:
            return []
        lines = self.source.split(b"\n")
        for line in (each for first, _ in super().syntax_errors()[:1] for each in (first, first - 1) if each):
            mended = [*lines[: line - 1], lines[line - 1].rstrip() + b";", *lines[line:]]
            if not self.parse(b"\n".join(mended)).has_error:
                return [(line, "missing ;")]
        return []

    @cached_property
    def strings(self) -> dict[str, str]:
        """The literal that this file gives each name."""
        return dict(_STRING_CONSTANTS(self.source.decode("utf-8", "replace")))

    def between(self, first: Node, last: Node) -> str:
        return self.source[first.start_byte : last.end_byte].decode("utf-8", "replace")

    # Scopes

    def enter(self, owner: int = -1, *, has_members: bool = False) -> Place:
        """Go into a new scope. `leave` takes what it returns."""
        place = Place(self.scope, self.locals, self.this, self.owner)
        self.scope = self.new_scope(owner, has_members=has_members)
        self.locals = dict(self.locals) if len(self.locals) < 200 else {}
        if owner >= 0:
            self.owner = owner
        return place

    def leave(self, place: Place) -> None:
        self.scope, self.locals, self.this, self.owner = place

    def on_block(self, node: Node) -> None:
        place = self.enter()
        self.walk(node)
        self.leave(place)

    def members(self, nodes: Iterable[Node]) -> None:
        """One that can't be read doesn't take the others with it."""
        place = Place(self.scope, self.locals, self.this, self.owner)
        for node in nodes:
            try:
                self.member(node)
            except (RecursionError, IndexError, ValueError) as error:
                if not (isinstance(error, RecursionError) or self.facts.has_errors):
                    raise
                self.leave(place)
                self.facts.has_errors = True

    def member(self, node: Node) -> None:
        self.visit(node)

    def local(self, name: str, value: str, at: int = 0) -> None:
        self.bind(name, value, at)
        self.locals[name] = value

    def narrow(self, name: str, value: str, at: int) -> None:
        """A type test on a local variable holds in the branch that it guards."""
        if self.scope == self.narrowing and name in self.locals and value != UNKNOWN:
            self.local(name, value, at)

    def guarded(self, nodes: Sequence[Node]) -> str:
        """A condition and its branch."""
        place = self.enter()
        self.narrowing = self.scope
        values = [self.visit(node) for node in nodes]
        value = self.outside(values[-1], nodes[-1].end_byte) if values else UNKNOWN
        self.leave(place)
        return value

    def outside(self, value: str, at: int, scope: int | None = None) -> str:
        """An expression that means in any scope what `value` means in this one."""
        if value in (UNKNOWN, FOREIGN):
            return value
        holder = self.new_scope()
        self.scopes[holder].returns = ((value, self.scope if scope is None else scope, at),)
        return f"%{holder}.()"

    # Definitions

    def declare(self, name: Node, kind: str, whole: Node, *, called: str = "", hidden: bool = False) -> int:
        """Define and bind it. Other files don't see what is `hidden`."""
        number = self.define(name, kind, whole)
        definition = self.definitions[number]
        definition.name = called or definition.name.strip("`")
        if self.scope:
            self.bind(definition.name, f"@{number}")
        else:
            self.publish(definition.name, number, hidden)
        return number

    def publish(self, name: str, number: int, hidden: bool) -> None:
        self.bind(name, f"@{number}", 0, 0 if hidden else self.facts.exports)

    def open_type(self, number: int, bases: Sequence[tuple[str, Node]], variables: Node | None) -> Place:
        """Go into the body of a class, which is nameless if `number` is -1."""
        outer = Place(self.scope, self.locals, self.this, self.owner)
        names = [self._base(*base) for base in bases]
        names = [name for name in names if name]
        if variables:
            self.enter()
            self.type_variables(variables)
        self.enter(number, has_members=True)
        self.scopes[self.scope].bases = tuple((name, outer.scope, 0) for name in names)
        self.this, self.locals = f"%{self.scope}", {}
        if number >= 0 and names:
            self.definitions[number].signature = f"({', '.join(text.partition('<')[0] for text, _ in bases)})"
        return outer

    def _base(self, text: str, node: Node) -> str:
        name, _, arguments = text.partition("<")
        self.typed(arguments, node)
        if not (value := read_type(name)[0]).endswith(".*"):
            return ""
        self.refer(name := self.qualified(value[:-2]), INHERITS, line_of(node), node.start_byte)
        return name

    def type_variables(self, node: Node | None) -> None:
        for variable in parts(node):
            inner = [each for each in parts(variable) if not each.type.endswith(("modifiers", "annotation"))]
            if inner:
                bound = self.typed(self.text(inner[1]).partition("&")[0], inner[1]) if inner[1:] else UNKNOWN
                self.bind(self.text(inner[0]), bound.removesuffix(".*"))

    def take(self, number: int, parameters: Sequence[Parameter], *, inherits_defaults: bool = False) -> None:
        """Give the function whose body this is its parameters."""
        for each in parameters:
            self.local(each.name, f"{each.type}.+" if each.is_variadic else each.type)
        self.scopes[self.scope].takes = tuple((each.type, self.scope, 0) for each in parameters)
        definition: Definition = self.definitions[number]
        definition.signature = f"({', '.join(each.name for each in parameters)})"
        required = "".join(
            "-" if x.is_optional or x.is_variadic or inherits_defaults else "!" for x in parameters
        )
        most = ANY_NUMBER if any(each.is_variadic for each in parameters) else len(parameters)
        definition.accepts = f"{most}:{required}"

    def gives(self, value: str, at: int = 0) -> None:
        self.scopes[self.scope].returns = self.extended((), value, at)

    def hold(self, number: int, value: str, at: int = 0) -> None:
        self.definitions[number].holds = self.extended((), value, at)

    # Types

    def typed(self, text: str, node: Node) -> str:
        """A value of the type that is written so. The types that it names are used at `node`."""
        value, names = read_type(text)
        for name in names:
            self.refer(self.qualified(name), USES, node.start_point[0] + 1, node.start_byte)
        return self.qualified(value)

    def type_of(self, node: Node | None) -> str:
        return self.typed(self.text(node), node) if node else UNKNOWN

    def function_type(self, takes: Sequence[str], result: str, receiver: str = UNKNOWN) -> str:
        number = self.new_scope(has_members=True)
        self.scopes[number].takes = tuple((each, self.scope, 0) for each in takes)
        self.scopes[number].returns = ((result, self.scope, 0),)
        if receiver != UNKNOWN:
            self.bind("this", receiver, 0, number)
        return f"%{number}"

    def qualified(self, value: str) -> str:
        """With a package's name at its start made into an import."""
        return value

    # Expressions

    def on_identifier(self, node: Node) -> str:
        name = self.text(node).strip("`") or UNKNOWN
        if name not in self.locals:
            self.use(name, node)
        return name

    def use(self, value: str, node: Node) -> None:
        if value[0] != UNKNOWN or "." in value:
            self.refer(value, USES, node.end_point[0] + 1, node.start_byte)

    def call(self, callee: str, name: Node, arguments: Sequence[str], scope: int | None = None) -> str:
        """The callee with the call's shape. An argument that is passed by name is `name=value`."""
        if callee[0] == FOREIGN or callee == UNKNOWN:
            return callee
        if (scope is not None or callee not in self.locals) and callee.rpartition(".")[2][:1] not in "(%[*+^":
            named = [each.partition("=")[0] for each in arguments if "=" in each]
            callee += SHAPED + ",".join([str(len(arguments)), *named])
        at = name.end_byte - 1
        inside = self.scope if scope is None else scope
        self.facts.references.append((callee, CALLS, inside, name.end_point[0] + 1, at))
        self.facts.arguments[at] = self.scope, tuple(arguments)
        return callee

    def result(self, callee: str, name: Node, type_arguments: Node | None = None) -> str:
        if type_arguments:
            value = self.typed(self.text(type_arguments)[1:-1], type_arguments)
            if callee.rpartition(".")[2].partition(SHAPED)[0] in _PROVIDERS and value != UNKNOWN:
                return value
        value = step(callee, "()")
        return value if len(value) < _LONGEST_CHAIN else self.outside(value, name.end_byte)

    def argument(self, node: Node, callee: str, position: int) -> str:
        """A lambda's parameters get their types from what it is passed to."""
        if node.type not in self.lambdas:
            return self.visit(node)
        receiver, _, name = callee.rpartition(".")
        if receiver and name in _EACH_ITEM:
            return self.closure(node, self.function_type([f"{receiver}.[]"], UNKNOWN))
        is_name = name.isidentifier() and callee not in self.locals
        return self.closure(node, step(callee + SHAPED * is_name, f"({position}"))

    def closure(self, node: Node, expected: str = UNKNOWN) -> str:
        """Read a lambda that is `expected` to be of some function type."""
        raise NotImplementedError

    def expect(self, expected: str, names: Sequence[tuple[str, str]], node: Node) -> None:
        """Bind a lambda's parameters, each a name and a type, inside its scope."""
        for position, (name, value) in enumerate(names):
            if value == UNKNOWN and expected != UNKNOWN:
                outer = self.scopes[self.scope].parent
                self.scopes[self.scope].names[name] = [(f"{expected}.({position}", outer, node.start_byte)]
                self.locals[name] = UNKNOWN
            else:
                self.local(name, value)
