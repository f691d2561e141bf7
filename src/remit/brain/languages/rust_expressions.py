"""Rust's paths, patterns and expressions, and the calls among the tokens that a macro is given."""

from tree_sitter import Node

from remit.brain.facts import FOREIGN, SHAPED, UNKNOWN
from remit.brain.languages.block_reader import LONGEST_LOCAL
from remit.brain.languages.inlining_reader import InliningReader
from remit.brain.languages.reader import step
from remit.brain.languages.steps import item, items, parameter_of, reach
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts

_WRAPS = ("Some~", "Ok~", "Mutex~T.new~", "RwLock~T.new~", "RefCell~T.new~")
_POINTS = ("Box~T.new~", "Arc~T.new~", "Rc~T.new~", "Arc~T.clone~", "Rc~T.clone~")
_COPIES = ("clone", "to_owned")
# Of an iterator, an Option or a Result: their closure is given an item.
_VISITS = frozenset(
    {"map", "filter", "filter_map", "flat_map", "for_each", "and_then", "any", "all", "find", "find_map"}
    | {"position", "retain", "map_or", "is_some_and", "sort_by", "sort_by_key", "take_while", "inspect"}
)
_STANDARD_MACROS = frozenset(
    {"assert", "assert_eq", "assert_ne", "debug_assert", "format", "write", "writeln", "print", "println"}
    | {"eprintln", "panic", "unreachable", "matches", "vec", "cfg", "concat"}
)
_WORDS = ("identifier", "self", "super", "crate")


class RustExpressions(InliningReader):
    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.modules: list[tuple[str, str]] = []  # the inline ones around, by name and expression
        self._specifiers: dict[str, str] = {}

    # Paths

    def segments(self, node: Node | None) -> list[str]:
        if node is None:
            return []
        if name := node.child_by_field_name("name"):
            return [*self.segments(node.child_by_field_name("path")), self.text(name).removeprefix("r#")]
        if node.named_child_count:  # `Vec::<T>` and `<T as Trait>`
            self.visit(node.child_by_field_name("type_arguments"))
            return self.segments(node.named_children[0])
        return [text if (text := self.text(node).removeprefix("r#")).isidentifier() else UNKNOWN]

    def path_of(self, names: list[str], shape: str) -> str:
        """`shape` is that of its last name."""
        head, *rest = names
        if head in ("self", "super"):
            ups = names.count("super")
            rest = names[ups + (head == "self") :]
            if ups < len(self.modules):
                head = self.modules[-1 - ups][1]
            else:
                ups -= len(self.modules)
                head = self._module(f"super {ups}" if ups else ".")
        elif head == "crate":
            head = self._module(head)
        elif head == "Self":
            head = self.this
        elif head in self.locals and (not rest or head[0].isupper()):
            head = self.locals[head]
        elif head != UNKNOWN:
            head += "~T" if rest else shape
        if not rest or head == FOREIGN:
            return head
        return ".".join([head, *(f"{name}~T" for name in rest[:-1]), rest[-1] + shape])

    def _module(self, specifier: str) -> str:
        if specifier not in self._specifiers:
            self._specifiers[specifier] = self.add_import(specifier)
        return self._specifiers[specifier]

    def on_scoped_identifier(self, node: Node) -> str:
        value = self.use(self.path_of(self.segments(node), ""), node)
        # A variant has the methods of its enum.
        *host, last = value.split(".")
        return ".".join([*host, "*"]) if _is_camel(last) and host and _is_camel(host[-1][:-2]) else value

    on_identifier = InliningReader.variable

    on_self = InliningReader.instance

    # Patterns

    def match(self, pattern: Node | None, value: str) -> None:
        if pattern is None:
            return
        kind = pattern.type
        if kind in ("identifier", "shorthand_field_identifier"):
            if (name := self.text(pattern))[:1].isupper():
                self.use(name, pattern)
            else:
                self.local(name, value)
        elif kind == "tuple_struct_pattern":
            shape, *fields = parts(pattern)
            names = self.segments(shape)
            if names[-1] in ("Some", "Ok", "Err"):
                self.match(fields[0] if fields else None, UNKNOWN if names[-1] == "Err" else item(value))
            else:
                self._positions(pattern.children[1:], self.use(self.path_of(names, "~T"), shape))
        elif kind == "tuple_pattern":
            self._positions(pattern.children, value)
        elif kind == "struct_pattern":
            shape, *fields = parts(pattern)
            value = self.use(self.path_of(self.segments(shape), "~T"), shape)
            for field in fields:
                if key := field.child_by_field_name("name"):
                    self.match(field.child_by_field_name("pattern") or key, step(value, self.text(key)))
        elif kind == "scoped_identifier":
            self.visit(pattern)
        else:
            guard = pattern.child_by_field_name("condition")
            for child in parts(pattern):
                if child != guard:
                    self.match(child, item(value) if kind == "slice_pattern" else value)
            self.visit(guard)

    def _positions(self, fields: list[Node], value: str) -> None:
        position = 0  # `_` is no named node, so the commas tell a field's place
        for field in fields:
            position += field.type == ","
            value = UNKNOWN if field.type == "remaining_field_pattern" else value
            if field.is_named:
                self.match(field, step(value, str(position)))

    def tuple_of(self, values: list[str]) -> str:
        if all(value in (UNKNOWN, FOREIGN) for value in values):
            return UNKNOWN
        scope = self.new_scope(has_members=True)
        for position, value in enumerate(values):
            self.bind(str(position), value, 0, scope)
        return f"%{scope}"

    def on_let_declaration(self, node: Node) -> None:
        value = self.visit(node.child_by_field_name("value"))
        declared = self.visit(node.child_by_field_name("type"))
        self.visit(node.child_by_field_name("alternative"))
        self.match(node.child_by_field_name("pattern"), value if declared == UNKNOWN else declared)

    on_let_condition = on_let_declaration

    def on_for_expression(self, node: Node) -> None:
        mark, value = self.mark(), self.visit(node.child_by_field_name("value"))
        if value.endswith(".enumerate~.()"):
            value = items(self.tuple_of([FOREIGN, item(value.removesuffix(".enumerate~.()"))]))
        self.match(node.child_by_field_name("pattern"), item(value))
        self.visit(node.child_by_field_name("body"))
        self.leave(mark)

    def on_match_expression(self, node: Node) -> str:
        value, results = self.visit(node.child_by_field_name("value")), []
        for arm in parts(node.child_by_field_name("body")):
            mark = self.mark()
            self.match(arm.child_by_field_name("pattern"), value)
            results.append(self.visit(arm.child_by_field_name("value")))
            self.leave(mark)
        return next((each for each in results if each not in (UNKNOWN, FOREIGN)), UNKNOWN)

    def on_if_expression(self, node: Node) -> str:
        mark = self.mark()
        self.visit(node.child_by_field_name("condition"))
        value = self.visit(node.child_by_field_name("consequence") or node.child_by_field_name("body"))
        self.leave(mark)
        self.visit(node.child_by_field_name("alternative"))
        return value

    on_while_expression = on_if_expression

    def on_block(self, node: Node) -> str:
        mark = self.mark()
        value = self.inner(node)
        self.leave(mark)
        return value

    # Expressions

    def on_field_expression(self, node: Node) -> str:
        value = self.visit(node.child_by_field_name("value"))
        return self.use(reach(value, self.text(node.child_by_field_name("field"))), node)

    def on_call_expression(self, node: Node) -> str:
        function, receiver, name = node.named_children[0], UNKNOWN, ""
        if function.type == "generic_function":
            self.visit(function.child_by_field_name("type_arguments"))
            function = function.named_children[0]
        if function.type == "field_expression":
            receiver = self.visit(function.child_by_field_name("value"))
            name = self.text(function.child_by_field_name("field"))
            callee = f"{receiver}.{name}{SHAPED}"
        elif function.type in ("identifier", "scoped_identifier"):
            callee = self.path_of(self.segments(function), SHAPED)
        else:
            callee = self.visit(function)
        values = []
        for position, argument in enumerate(parts(node.child_by_field_name("arguments"))):
            if argument.type == "closure_expression":
                given = items(item(receiver)) if name in _VISITS else step(callee, f"({position}")
                values.append(self.on_closure_expression(argument, given))
            else:
                values.append(self.visit(argument))
        if values and callee in _WRAPS + _POINTS:
            return items(values[0]) if callee in _WRAPS else values[0]
        result = self.call(callee, function)
        if name in _COPIES:
            return receiver
        return f"{callee[:-9]}.*" if callee.endswith("~T.default~") else result

    def on_closure_expression(self, node: Node, expected: str = UNKNOWN) -> str:
        """`expected` is the closure's type, or the collection whose items it takes."""
        mark = self.mark()
        for position, parameter in enumerate(parts(node.child_by_field_name("parameters"))):
            if parameter.type == "parameter":
                self.on_let_declaration(parameter)
            else:
                self.match(parameter, parameter_of(expected, position))
        declared, value = (self.visit(node.child_by_field_name(field)) for field in ("return_type", "body"))
        self.leave(mark)
        value = value if declared == UNKNOWN else declared
        return UNKNOWN if value == UNKNOWN else self.function_type([], value)

    def on_struct_expression(self, node: Node) -> str:
        shape = node.named_children[0]
        made = self.path_of(self.segments(shape), "~T")
        value = self.call(made, shape)
        for field in parts(node.child_by_field_name("body")):
            if field.type == "field_initializer":
                self.use(reach(made, self.text(field.child_by_field_name("field"))), field)
                self.visit(field.child_by_field_name("value"))
            else:
                self.walk(field)
        return value

    def on_try_expression(self, node: Node) -> str:
        return item(self.inner(node))

    def on_index_expression(self, node: Node) -> str:
        value = self.first(node)
        return value if node.named_children[-1].type == "range_expression" else item(value)

    def on_tuple_expression(self, node: Node) -> str:
        return self.tuple_of([self.visit(each) for each in parts(node)])

    def on_array_expression(self, node: Node) -> str:
        return items(self.first(node))

    on_reference_expression = on_unary_expression = on_parenthesized_expression = InliningReader.inner
    on_await_expression = on_type_cast_expression = on_unsafe_block = InliningReader.inner

    # Macros

    def on_macro_invocation(self, node: Node) -> str:
        name = node.named_children[0]
        names = self.segments(name)
        self._expand(names, name)
        value = self.on_token_tree(node.named_children[-1])
        return items(value) if names == ["vec"] else FOREIGN if names == ["format"] else UNKNOWN

    def _expand(self, names: list[str], node: Node) -> None:
        if names[-1] not in _STANDARD_MACROS:
            self.call(self.path_of(names, "~!") if len(names) > 1 else f"{names[0]}~!", node)

    def on_token_tree(self, node: Node) -> str:
        """Reads `a::b(…).c.d(…)?` wherever it stands, and gives the last such value."""
        tokens, mark = node.children, self.mark()
        value, at, last = UNKNOWN, 1, UNKNOWN
        pending = ""  # the variable of a `let` whose value is being read
        kinds = [token.type for token in tokens] + ["", "", ""]
        first_bar = kinds.index("|") if "|" in kinds else len(kinds)
        while at < len(tokens):
            kind, before = kinds[at], kinds[at - 1]
            if kind in _WORDS:
                end = at
                while kinds[end + 1] == "::" and kinds[end + 2] in _WORDS:
                    end += 2
                names = [self.text(token) for token in tokens[at : end + 1 : 2]]
                is_call = kinds[end + 1] == "token_tree" and self.source[tokens[end + 1].start_byte] == ord(
                    "("
                )
                before = kinds[at - 2] if before == "mutable_specifier" else before
                is_parameter = before in ("|", ",") and first_bar < at
                if (
                    is_parameter
                    and kinds[end + 1 : end + 3] == [":", "identifier"]
                    and kinds[end + 3] in (",", "|")
                ):
                    self.local(names[0], f"{self.text(tokens[end + 2])}~T.*")
                    end += 2
                elif before == "let" and kinds[end + 1] == "=":
                    pending = names[0]
                elif before in ("fn", "let", "for", "$", "#") or (before == "|" and kinds[end + 1] in ",|"):
                    self.local(names[0], value := UNKNOWN)
                elif kinds[end + 1] == "!" and kinds[end + 2] == "token_tree":
                    self._expand(names, tokens[end])
                    value = UNKNOWN
                else:
                    value = self._token_value(names, before, value, is_call, tokens[end])
                at = end + is_call
                if is_call:
                    self.on_token_tree(tokens[at])
                last = value
            elif kind == "?":
                value = item(value)
            elif kind in ("token_tree", "token_repetition"):
                self.on_token_tree(tokens[at])
                value = item(value) if self.source[tokens[at].start_byte] == ord("[") else UNKNOWN
            elif kind == ";" and pending:
                self.local(pending, value)
                pending, value = "", UNKNOWN
            elif kind != ".":
                value = FOREIGN if kind == "string_literal" else UNKNOWN
            at += 1
        self.leave(mark)
        return last

    def _token_value(self, names: list[str], before: str, receiver: str, is_call: bool, node: Node) -> str:
        shape = SHAPED if is_call else ""
        if before in (".", "::"):
            value = reach(receiver if before == "." else UNKNOWN, names[-1] + shape)
        elif names == ["self"]:
            return step(self.this, "*")
        elif len(names) == 1 and not is_call:
            return self.variable(node)
        else:
            value = self.path_of(names, shape)
        value = self.call(value, node) if is_call else self.use(value, node)
        if len(value) > LONGEST_LOCAL:
            return UNKNOWN
        return receiver if before == "." and names[0] in _COPIES else value


def _is_camel(name: str) -> bool:
    return name[:1].isupper() and not name.isupper()
