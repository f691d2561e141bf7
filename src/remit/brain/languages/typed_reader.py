"""The base of the readers of Java, Kotlin and Dart.

A local variable is bound in its block's scope, and a call keeps its arguments, which choose an overload.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node

from remit.brain.facts import CALLS, FOREIGN, INHERITS, SHAPED, UNKNOWN, USES
from remit.brain.languages.balance import Lexicon, first_fault, missing_semicolon
from remit.brain.languages.block_reader import BlockReader, Mark
from remit.brain.languages.overloads import accepts, shape_of
from remit.brain.languages.reader import step
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import line_of, parts
from remit.brain.languages.type_names import read_type

_LONGEST_CHAIN = 300  # letters; a builder's chain goes on from there under a short name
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


class TypedReader(BlockReader):
    uses_members_of_unknown = True
    lexicon: Lexicon
    needs_semicolons = True
    lambdas: tuple[str, ...] = ()  # the kinds of node that `closure` reads

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.narrowing = -1  # the scope in which a type test holds
        self.facts.exports = self.new_scope(has_members=True)

    def syntax_errors(self) -> list[tuple[int, str]]:
        """These grammars reject some valid code, so only what is wrong for certain is reported."""
        if not super().parse(self.source).has_error:
            return []
        fault = first_fault(self.source.decode("utf-8", "replace"), self.lexicon)
        if fault or not self.needs_semicolons:
            return fault
        suspects = [line for line, _ in super().syntax_errors()[:1]]
        return missing_semicolon(self.source, suspects, lambda mended: not self.parse(mended).has_error)

    def between(self, first: Node, last: Node) -> str:
        return self.source[first.start_byte : last.end_byte].decode("utf-8", "replace")

    # Scopes

    def on_block(self, node: Node) -> None:
        mark = self.enter()
        self.walk(node)
        self.leave(mark)

    def local(self, name: str, value: str, at: int = 0) -> None:
        self.bind(name, value, at)
        super().local(name, value)

    def enter_branch(self) -> Mark:
        """Go into the scope of a condition and of what it guards."""
        mark = self.enter()
        self.narrowing = self.scope
        return mark

    def narrow(self, name: str, value: str, at: int) -> None:
        """A type test on a local variable holds in the branch that it guards."""
        if self.scope == self.narrowing and name in self.locals and value != UNKNOWN:
            self.local(name, value, at)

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

    def enter_type(self, number: int, bases: Sequence[tuple[str, Node]], variables: Node | None) -> Mark:
        """Go into the body of a class, which is nameless if `number` is -1."""
        mark, outer = self.mark(), self.scope
        names = [self._base(*base) for base in bases]
        names = [name for name in names if name]
        if variables:
            self.enter()
            self.type_variables(variables)
        self.enter(number, has_members=True)
        self.scopes[self.scope].bases = tuple((name, outer, 0) for name in names)
        self.this, self.locals = f"%{self.scope}", {}
        if number >= 0 and names:
            self.definitions[number].signature = f"({', '.join(text.partition('<')[0] for text, _ in bases)})"
        return mark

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

    def declare_parameters(
        self, number: int, parameters: Sequence[Parameter], *, inherits_defaults: bool = False
    ) -> None:
        """Give the function whose body this is its parameters."""
        for each in parameters:
            self.local(each.name, f"{each.type}.+" if each.is_variadic else each.type)
        self.takes([each.type for each in parameters])
        definition = self.definitions[number]
        definition.signature = f"({', '.join(each.name for each in parameters)})"
        required = [not (x.is_optional or x.is_variadic or inherits_defaults) for x in parameters]
        definition.accepts = accepts(required, is_variadic=any(each.is_variadic for each in parameters))

    # Types

    def typed(self, text: str, node: Node) -> str:
        """A value of the type that is written so. The types that it names are used at `node`."""
        value, names = read_type(text)
        for name in names:
            self.refer(self.qualified(name), USES, node.start_point[0] + 1, node.start_byte)
        return self.qualified(value)

    def type_of(self, node: Node | None) -> str:
        return self.typed(self.text(node), node) if node else UNKNOWN

    def qualified(self, value: str) -> str:
        """With a package's name at its start made into an import."""
        return value

    # Expressions

    def on_identifier(self, node: Node) -> str:
        name = self.text(node).strip("`") or UNKNOWN
        if name not in self.locals:
            self.use(name, node)
        return name

    def on_this(self, node: Node) -> str:
        return self.this

    on_super = BlockReader.parent

    def call(self, callee: str, name: Node, arguments: Sequence[str], scope: int | None = None) -> str:
        """The callee with the call's shape. An argument that is passed by name is `name=value`."""
        if callee[0] == FOREIGN or callee == UNKNOWN:
            return callee
        if (scope is not None or callee not in self.locals) and callee.rpartition(".")[2][:1] not in "(%[*+^":
            callee += SHAPED + shape_of(arguments)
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
                super().local(name, UNKNOWN)
            else:
                self.local(name, value)
