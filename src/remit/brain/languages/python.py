"""Python."""

import builtins
import re

from tree_sitter import Node

from remit.brain.facts import CALLS, FOREIGN, INHERITS, SUPER, UNKNOWN, USES
from remit.brain.languages.python_imports import FIXTURES
from remit.brain.languages.reader import step
from remit.brain.languages.table import Language, is_test
from remit.brain.languages.tree_reader import TreeReader, line_of, parts

_DOTTED = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)*").fullmatch
_WORDS = re.compile(r"[^\W\d][\w.]*|[\[\],|]").findall
_BUILTINS = frozenset(vars(builtins))
_SAME_ITEMS = frozenset({"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter"})
_PROPERTY = re.compile(r"property$|\.(?:setter|getter|deleter)$").search
# Django makes `objects` at run time.
_MODEL_QUERY = re.compile(r"(.+?)\.objects\.(?:\w+\.\(\)\.)*(?:get|create|first|last|latest)").fullmatch
# What a generic type says about its arguments.
_TRANSPARENT = frozenset({"Optional", "Union", "Final", "ClassVar", "Awaitable", "ContextManager", "Mapped"})
_SEQUENCES = _SAME_ITEMS | {
    *("List", "Tuple", "Set", "FrozenSet", "Sequence", "MutableSequence", "Collection", "deque", "Deque"),
    *("Iterable", "Iterator", "Generator", "AsyncIterable", "AsyncIterator", "AsyncGenerator"),
}
_MAPPINGS = frozenset({"dict", "Dict", "Mapping", "MutableMapping", "defaultdict", "OrderedDict"})
_PATTERNS = frozenset(
    {"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "list_splat_pattern"}
)


class PythonReader(TreeReader):
    literals = ("integer", "float", "true", "false")
    skipped = ("comment", "none", "ellipsis", "future_import_statement", "pass_statement")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self._class = -1  # the definition around
        self._receiver = ""  # what the method calls `self`
        self._yields = ""  # the steps from what the function yields to what it gives
        self._is_declared = False  # whether the function's result is annotated
        self._variables: dict[tuple[int, str], int] = {}
        self._globals: set[tuple[int, str]] = set()
        self._locals: set[tuple[int, str]] = set()
        self._fixtures = ""

    # Imports

    def on_import_statement(self, node: Node) -> None:
        for child in parts(node):
            name, alias = self._aliased(child)
            module = self.add_import(name)
            if not alias and "." in name:
                name = name.partition(".")[0]
                module = self.add_import(name)
            self.bind(alias or name, module, node.end_byte)

    def on_import_from_statement(self, node: Node) -> None:
        source, *taken = parts(node)
        pairs = [self._aliased(child) for child in taken if child.type != "wildcard_import"]
        module = self.add_import("".join(self.text(source).split()), tuple(name for name, _ in pairs))
        for name, alias in pairs:
            self.bind(alias or name, f"{module}.{name}", node.end_byte)
        if not pairs:
            self.scopes[self.scope].opens += ((module, self.scope, 0),)

    def _aliased(self, node: Node) -> tuple[str, str]:
        if node.type == "aliased_import":
            return self.text(node.child_by_field_name("name")), self.text(node.child_by_field_name("alias"))
        return self.text(node), ""

    # Definitions

    def on_decorated_definition(self, node: Node) -> None:
        *decorators, definition = parts(node)
        names, results = [], []
        for decorator in decorators:
            for inner in parts(decorator)[:1]:
                if inner.type == "call":
                    value = self.visit(inner)
                else:
                    self.refer(value := self._chain(inner), CALLS, line_of(inner), inner.start_byte)
                names.append(value.removesuffix(".()"))
                results.append((step(value, "()"), self.scope, node.start_byte))
        if definition.type == "class_definition":
            self.on_class_definition(definition, node)
        elif not any(name.endswith("overload") for name in names):
            number = len(self.definitions)
            self.on_function_definition(definition, node, " ".join(names))
            for each in self.definitions[number : number + 1]:  # it has the members of what it is made into
                self.scopes[each.body].bases = tuple(results[:1])

    def on_class_definition(self, node: Node, whole: Node | None = None) -> None:
        if not (name := node.child_by_field_name("name")):
            return
        number = self.define(name, "class", whole or node)
        bases = []
        for base in parts(node.child_by_field_name("superclasses")):
            if base.type == "keyword_argument":
                self.visit(base)
                continue
            value = self._chain(base.child_by_field_name("value") if base.type == "subscript" else base)
            self.refer(value, INHERITS, line_of(base), base.start_byte)
            bases.append(value)
        self.bind(self.text(name), f"@{number}", node.end_byte)
        body = self.new_scope(number, has_members=True)
        self.scopes[body].bases = tuple((base, self.scope, node.start_byte) for base in bases)
        if named := [base for base in bases if _DOTTED(base)]:
            self.definitions[number].signature = f"({', '.join(named)})"
        around = self.scope, self._class, self._receiver
        self.scope, self._class, self._receiver = body, number, ""
        self.visit(node.child_by_field_name("body"))
        self.scope, self._class, self._receiver = around

    def on_function_definition(self, node: Node, whole: Node | None = None, decorators: str = "") -> None:
        if not (name := node.child_by_field_name("name")):
            return
        is_method = self.scopes[self.scope].has_members
        kind = "method" if is_method else "function"
        if is_method and decorators and any(map(_PROPERTY, decorators.split())):
            kind = "property"
        number = self.define(name, kind, whole or node)
        definition = self.definitions[number]
        self.bind(definition.name, f"@{number}", node.end_byte)
        body = self.new_scope(number)
        receiver = ""
        if is_method and "staticmethod" not in decorators:
            on_class = "classmethod" in decorators or definition.name in ("__new__", "__init_subclass__")
            receiver = f"@{self._class}" if on_class else f"@{self._class}.*"
        is_fixture = "fixture" in decorators
        takes_fixtures = is_fixture or (definition.name.startswith("test") and is_test(self.path))
        shown = self._parameters(node.child_by_field_name("parameters"), body, receiver, takes_fixtures)
        definition.signature = f"({', '.join(shown)})"
        unwraps = is_fixture or "contextmanager" in decorators
        results = self._annotation(node.child_by_field_name("return_type"))
        self.scopes[body].returns = tuple(
            (value.removesuffix(".+") if unwraps else value, self.scope, 0) for value in results
        )

        around = self.scope, self._receiver, self._yields, self._is_declared
        self.scope, self._yields, self._is_declared = body, "" if unwraps else ".+", bool(results)
        if is_method:
            self._receiver = shown[0] if receiver and shown else ""
        if block := node.child_by_field_name("body"):
            self.walk(block)
        self.scope, self._receiver, self._yields, self._is_declared = around
        if kind == "property":
            definition.holds = self.scopes[body].returns

    def _parameters(self, node: Node | None, body: int, receiver: str, takes_fixtures: bool) -> list[str]:
        shown: list[str] = []
        for parameter in parts(node):
            values, name = [], parameter
            if parameter.type in ("default_parameter", "typed_parameter", "typed_default_parameter"):
                name = parameter.named_children[0]
                values = self._annotation(parameter.child_by_field_name("type"))
                default = self.visit(parameter.child_by_field_name("value"))
                values = values or [default] * (default not in (UNKNOWN, FOREIGN))
            text = self.text(name)
            if text.startswith("*"):
                values = [step(value, "+") for value in values] or [FOREIGN]
            elif receiver and not shown:
                values = [receiver]
            elif takes_fixtures and text.isidentifier():
                self._fixtures = self._fixtures or self.add_import(FIXTURES)
                self.refer(f"{self._fixtures}.{text}", USES, line_of(name), name.start_byte)
                self._used.clear()
                values = values or [f"{self._fixtures}.{text}.()"]
            for value in values or [UNKNOWN]:
                self.bind(text.lstrip("*"), value, 0, body)
            self._locals.add((body, text.lstrip("*")))
            shown.append(text)
        return shown

    def on_lambda(self, node: Node) -> str:
        around, body = self.scope, self.new_scope()
        self._parameters(node.child_by_field_name("parameters"), body, "", False)
        self.scope = body
        self.scopes[body].returns = self.extended((), self.visit(node.child_by_field_name("body")), 0)
        self.scope = around
        return f"%{body}"

    def on_return_statement(self, node: Node) -> None:
        for child in node.named_children:
            self._gives(self.visit(child), node)

    def on_yield(self, node: Node) -> None:
        for child in node.named_children:
            if (value := self.visit(child)) != UNKNOWN:
                self._gives(value if node.children[1].type == "from" else value + self._yields, node)

    def _gives(self, value: str, node: Node) -> None:
        if not self._is_declared:
            scope = self.scopes[self.scope]
            scope.returns = self.extended(scope.returns, value, node.end_byte)

    # Types

    def _annotation(self, node: Node | None) -> list[str]:
        """Read from its text, since any part of it may be in quotes."""
        if node is None:
            return []
        words = _WORDS(self.text(node))[::-1]
        return self._union(words, node)

    def _union(self, words: list[str], node: Node) -> list[str]:
        values: list[str] = []
        while words and words[-1] not in ",]":
            word = words.pop()
            if word == "[":
                self._arguments(words, node)
            elif word != "|":
                values += self._type(word.rstrip("."), words, node)
        return values

    def _arguments(self, words: list[str], node: Node) -> list[list[str]]:
        arguments = [self._union(words, node)]
        while words and words.pop() == ",":
            arguments.append(self._union(words, node))
        return arguments

    def _type(self, name: str, words: list[str], node: Node) -> list[str]:
        last = name.rpartition(".")[2]
        if last in ("None", "Any", "object"):
            return []
        if last == "Self" and self._class >= 0:
            return [f"@{self._class}.*"]
        if name not in _BUILTINS and last != "Literal":
            self.refer(name, USES, line_of(node), node.start_byte)
        if not words or words[-1] != "[":
            return [f"{name}.*"]
        words.pop()
        if last == "Literal":  # its words are strings, not types
            while words and words.pop() != "]":
                pass
            return [FOREIGN]
        arguments = self._arguments(words, node)
        if last in _TRANSPARENT:
            return [value for argument in arguments for value in argument]
        if last in ("Annotated", "Coroutine"):
            return arguments[0 if last == "Annotated" else -1]
        if last == "Callable":
            scope = self.new_scope()
            self.scopes[scope].returns = tuple((value, self.scope, 0) for value in arguments[-1])
            return [f"%{scope}"]
        if last in ("type", "Type"):
            return [value.removesuffix(".*") for value in arguments[0]]
        if last in _SEQUENCES or last in _MAPPINGS:
            return [step(value, "+") for value in arguments[-1 if last in _MAPPINGS else 0]] or [FOREIGN]
        return [f"{name}.*"]

    # Bindings

    def on_assignment(self, node: Node) -> str:
        value = self.visit(node.child_by_field_name("right"))
        declared = self._annotation(node.child_by_field_name("type"))
        if target := node.child_by_field_name("left"):
            for each in declared or (value,):
                self._assign(target, each, node, node.end_byte)
        return value

    def on_named_expression(self, node: Node) -> str:
        value = self.visit(node.child_by_field_name("value"))
        self._assign(node.named_children[0], value, None, node.end_byte)
        return value

    def _assign(self, target: Node, value: str, statement: Node | None, at: int) -> None:
        """Only a target of an assignment `statement` becomes a definition."""
        kind = target.type
        if kind == "identifier":
            name, scope = self.text(target), self.scope
            if self._globals and (scope, name) in self._globals:
                scope = 0
            if statement and (scope == 0 or self.scopes[scope].has_members):
                self._variable(target, scope, value, statement)
            else:
                self.bind(name, value, at)
                self._locals.add((scope, name))
        elif kind in _PATTERNS:
            for child in parts(target):
                self._assign(child, UNKNOWN, statement, at)
        elif kind == "attribute" and statement and self.text(target.child(0)) == self._receiver:
            self._variable(target.named_children[-1], self.definitions[self._class].body, value, statement)
        else:
            self.visit(target)

    def _variable(self, target: Node, scope: int, value: str, statement: Node) -> None:
        name = self.text(target)
        if (number := self._variables.get((scope, name))) is None:
            kind = "field" if scope else "constant" if name.isupper() else "variable"
            number = self._variables[scope, name] = self.define(target, kind, statement, scope)
            if scope != self.scope:  # the statement belongs to the function that it is in
                self.definitions[number].end = statement.start_byte
            self.bind(name, f"@{number}", statement.end_byte, scope)
        definition = self.definitions[number]
        definition.holds = self.extended(definition.holds, value, statement.end_byte)

    def on_global_statement(self, node: Node) -> None:
        self._globals.update((self.scope, self.text(name)) for name in parts(node))

    def on_for_statement(self, node: Node) -> None:
        self.on_for_in_clause(node)
        self.visit(node.child_by_field_name("body"))
        self.visit(node.child_by_field_name("alternative"))

    def on_for_in_clause(self, node: Node) -> None:
        target, source = node.child_by_field_name("left"), node.child_by_field_name("right")
        if not (target and source):
            return
        items = self.visit(source)
        if items.endswith(".items.()") and len(pair := parts(target)) == 2:
            self._assign(pair[0], UNKNOWN, None, source.end_byte)
            target, items = pair[1], items.removesuffix(".items.()")
        self._assign(target, UNKNOWN if items == FOREIGN else step(items, "[]"), None, source.end_byte)

    def on_list_comprehension(self, node: Node) -> str:
        around, self.scope = self.scope, self.new_scope()
        result, *clauses = parts(node)
        for clause in clauses:
            self.visit(clause)
        inner, self.scopes[self.scope].returns = self.scope, self.extended((), self.visit(result), 0)
        self.scope = around
        return f"%{inner}.().+"

    on_set_comprehension = on_dictionary_comprehension = on_generator_expression = on_list_comprehension

    def on_as_pattern(self, node: Node) -> None:
        source, *_, alias = parts(node) * 2
        value = self.visit(source)
        around = node.parent.type if node.parent else ""
        for target in parts(alias)[:1] if alias.type == "as_pattern_target" else ():
            if around == "except_clause":
                self._assign(target, step(value, "*"), None, node.end_byte)
            else:  # the later binding is tried first
                self._assign(target, value, None, node.end_byte - 1)
                self._assign(target, step(value, "__enter__.()"), None, node.end_byte)

    # Expressions

    def on_identifier(self, node: Node) -> str:
        name = self.text(node)
        if (self.scope, name) not in self._locals:
            self.refer(name, USES, node.start_point[0] + 1, node.start_byte)
        return name

    def on_attribute(self, node: Node) -> str:
        value = self._chain(node)
        if value[0] != UNKNOWN:
            self.refer(value, USES, node.end_point[0] + 1, node.start_byte)
        return value

    def _chain(self, node: Node | None) -> str:
        """As `visit`, but the caller records the reference."""
        if node is None:
            return UNKNOWN
        kind = node.type
        if kind == "identifier":
            return self.text(node) or UNKNOWN
        if kind != "attribute":
            return self.visit(node)
        if node.end_byte - node.start_byte < 100 and _DOTTED(text := self.text(node)):
            return text
        inner = self._chain(node.child_by_field_name("object"))
        return inner if inner == FOREIGN else f"{inner}.{self.text(node.child_by_field_name('attribute'))}"

    def on_call(self, node: Node) -> str:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if not (function and arguments):
            return UNKNOWN
        callee = self._chain(function)
        if callee == "super":
            return SUPER
        self.refer(callee, CALLS, function.end_point[0] + 1, function.end_byte)
        if arguments.type != "argument_list":
            self.visit(arguments)
        elif callee in _SAME_ITEMS or callee in ("next", "isinstance", "cast", "typing.cast", "t.cast"):
            return self._builtin(callee, parts(arguments), node)
        elif callee.endswith("TypeVar"):
            bounds = [each for each in parts(arguments) if self.text(each).startswith("bound")]
            types = self._annotation(bounds[0].child_by_field_name("value")) if bounds else []
            return self.either(types, 0)
        else:
            self.walk(arguments)
        if ".objects." in callee and (query := _MODEL_QUERY(callee)):
            return f"{query[1]}.*"
        return step(callee, "()")

    def _builtin(self, callee: str, arguments: list[Node], node: Node) -> str:
        first, second, *_ = *map(self.visit, arguments), UNKNOWN, UNKNOWN
        if callee == "isinstance":
            if (self.scope, first) in self._locals and second not in _BUILTINS and _DOTTED(second):
                self.bind(first, f"{second}.*", node.end_byte)
            return FOREIGN
        if callee.endswith("cast"):
            return next(iter(self._annotation(arguments[0] if arguments else None)), UNKNOWN)
        return step(first, "[]") if callee == "next" else f"{first}.[].+"

    def on_keyword_argument(self, node: Node) -> None:
        self.visit(node.child_by_field_name("value"))

    def on_subscript(self, node: Node) -> str:
        collection, *indexes = node.named_children
        value = self.visit(collection)
        for index in indexes:
            self.visit(index)
        return value if indexes and indexes[0].type == "slice" else step(value, "[]")

    def on_string(self, node: Node) -> str:
        if self.source[node.start_byte] not in b"\"'":  # with a prefix, it may hold code
            self.walk(node)
        return FOREIGN

    def on_list(self, node: Node) -> str:
        values = [self.visit(child) for child in node.named_children]
        return f"{values[0]}.+" if values and values[0] != FOREIGN else "?.+"

    on_tuple = on_set = on_list

    def on_dictionary(self, node: Node) -> str:
        self.walk(node)
        return "?.+"

    def on_await(self, node: Node) -> str:
        """Any of the values inside."""
        values = [self.visit(child) for child in node.named_children]
        if node.type == "conditional_expression":
            del values[1:-1]
        return self.either(values, node.end_byte)

    on_parenthesized_expression = on_conditional_expression = on_boolean_operator = on_await
