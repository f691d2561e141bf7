"""Go. No function takes an untyped callback, so a function's `takes` lists its several results instead."""

from collections.abc import Sequence

from tree_sitter import Node

from remit.brain.facts import FOREIGN, SHAPED, UNKNOWN
from remit.brain.languages.go_imports import PACKAGE, usual_name
from remit.brain.languages.inlining_reader import InliningReader
from remit.brain.languages.reader import step
from remit.brain.languages.steps import item, items, reach
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts

_PREDECLARED = frozenset(
    {
        *("string", "bool", "byte", "rune", "int", "int8", "int16", "int32", "int64", "float32", "float64"),
        *("uint", "uint8", "uint16", "uint32", "uint64", "uintptr", "complex64", "complex128", "error"),
    }
)
_KINDS = {"struct_type": "struct", "interface_type": "interface"}


class GoReader(InliningReader):
    literals = ("interpreted_string_literal", "raw_string_literal", "int_literal", "float_literal")
    skipped = ("comment", "nil", "true", "false", "rune_literal")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        # Imports are the file's own, so they lie in a scope around the one that its package sees.
        self.scope = self.facts.exports = self.new_scope()

    def on_package_clause(self, node: Node) -> None:
        self.facts.settings[PACKAGE] = self.text(node.named_children[0])

    def on_import_spec(self, node: Node) -> None:
        specifier = self.text(node.child_by_field_name("path"))[1:-1]
        name, module = self.text(node.child_by_field_name("name")), self.add_import(specifier)
        if name == ".":
            self.scopes[0].opens += ((module, 0, 0),)
        elif name != "_":
            self.local(name or usual_name(specifier), module)

    # Types. Visiting one gives a value of that type.

    def on_type_spec(self, node: Node) -> None:
        name, shape = node.child_by_field_name("name"), node.child_by_field_name("type")
        if not (name and shape):
            return
        number = self._named(name, _KINDS.get(shape.type, "newtype"), node)
        mark = self.enter_type(number, [])
        self._type_parameters(node)
        if shape.type in _KINDS:
            self.walk(shape)
        elif (value := self.visit(shape)).endswith(".+"):
            self.bind("[]", item(value))
        elif shape.type == "function_type":
            self.scopes[self.scope].returns = self.extended((), step(value, "()"), 0)
        self.leave(mark)

    def on_type_alias(self, node: Node) -> None:
        number = self._named(node.named_children[0], "type", node)
        value = self.visit(node.child_by_field_name("type"))
        self.hold(number, value.removesuffix(".*"))

    def _named(self, name: Node, kind: str, whole: Node) -> int:
        if self.scope == self.facts.exports:
            return self.declare(name, kind, whole)
        number = self.define(name, kind, whole)
        self.local(self.text(name), f"@{number}")
        return number

    def on_struct_type(self, node: Node) -> str:
        mark = self.enter(has_members=True)
        body = self.scope
        self.walk(node)
        self.leave(mark)
        return f"%{body}"

    on_interface_type = on_struct_type

    def on_field_declaration(self, node: Node) -> None:
        shape = node.child_by_field_name("type")
        value, names = self.visit(shape), node.children_by_field_name("name")
        for name in names:
            if self.scopes[self.scope].owner >= 0:
                self.declare(name, "field", node, value)
            else:
                self.bind(self.text(name), value)
        if shape and not names:  # embedded
            self._embed(value, shape)
            self.bind(self.text(shape).partition("[")[0].rpartition(".")[2], value)

    def on_type_elem(self, node: Node) -> None:
        value = self.inner(node)
        if node.named_child_count == 1 and node.parent and node.parent.type == "interface_type":
            self._embed(value, node)

    def _embed(self, value: str, node: Node) -> None:
        body, self.scope = self.scope, self.scopes[self.scope].parent
        self.inherit(body, value, node)
        self.scope = body

    def _type_parameters(self, node: Node) -> None:
        for parameter in parts(node.child_by_field_name("type_parameters")):
            bounds = parts(parameter.child_by_field_name("type"))
            values = [self.visit(bound).removesuffix(".*") for bound in bounds]
            for name in parameter.children_by_field_name("name"):
                self.local(self.text(name), values[0] if len(values) == 1 else UNKNOWN)

    def on_type_identifier(self, node: Node) -> str:
        name = self.text(node)
        if name in _PREDECLARED:
            return FOREIGN
        if name == "any":
            return UNKNOWN
        value = self.locals.get(name) or (f"{name}~T" if name else UNKNOWN)
        return step(self.use(value, node), "*")

    def _name(self, name: str) -> str:
        # With a shape, it finds each definition that some build has, whatever the order of the files.
        return self.locals.get(name) or (name + SHAPED if name else UNKNOWN)

    def on_qualified_type(self, node: Node) -> str:
        package, name = map(self.text, (node.named_children[0], node.named_children[-1]))
        return step(self.use(f"{self.locals.get(package, UNKNOWN)}.{name}", node), "*")

    def on_slice_type(self, node: Node) -> str:
        return items(self.inner(node))

    on_array_type = on_implicit_length_array_type = on_map_type = on_channel_type = on_slice_type
    on_pointer_type = on_parenthesized_type = on_parenthesized_expression = InliningReader.inner
    on_variadic_argument = on_type_assertion_expression = InliningReader.inner
    on_generic_type = on_slice_expression = InliningReader.first

    # Functions

    def on_function_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            kind = "method" if node.type == "method_elem" else "function"
            self._function(node, self.declare(name, kind, node))

    on_method_elem = on_function_declaration

    def on_method_declaration(self, node: Node) -> None:
        name, receivers = node.child_by_field_name("name"), parts(node.child_by_field_name("receiver"))
        if name and receivers:
            mark, number = self.mark(), self.define(name, "method", node)
            host, _, generic = self.text(receivers[0].child_by_field_name("type")).partition("[")
            host = host.strip("*() \t")
            self.definitions[number].attached_to = f"{host}~T" if host.isidentifier() else UNKNOWN
            for parameter in generic.rstrip("])").split(",") if generic else ():
                self.local(parameter.strip(), UNKNOWN)
            self._function(node, number)
            self.leave(mark)

    def on_func_literal(self, node: Node) -> str:
        return self._function(node, -1)

    on_function_type = on_func_literal

    def _function(self, node: Node, number: int) -> str:
        mark = self.enter(number)
        self._type_parameters(node)
        receiver = self._parameters(node.child_by_field_name("receiver"))
        parameters = self._parameters(node.child_by_field_name("parameters"))
        result = node.child_by_field_name("result")
        is_list = result and result.type == "parameter_list"
        results = self._parameters(result) if is_list else [("", self.visit(result))]
        self.gives(results[0][1] if results else UNKNOWN)
        if len(results) > 1:
            self.takes([value for _, value in results])
        if number >= 0:
            self.definitions[number].signature = f"({', '.join(name or '_' for name, _ in parameters)})"
        for name, value in (*receiver, *parameters, *results):
            if name:
                self.local(name, value)
        if body := node.child_by_field_name("body"):
            self.walk(body)
        return self.leave_function(mark)

    def _parameters(self, node: Node | None) -> list[tuple[str, str]]:
        found = []
        for parameter in parts(node):
            value = self.visit(parameter.child_by_field_name("type"))
            if parameter.type == "variadic_parameter_declaration":
                value = items(value)
            names = parameter.children_by_field_name("name")
            found += [(self.text(name), value) for name in names] or [("", value)]
        return found

    # Bindings

    def on_const_declaration(self, node: Node) -> None:
        values: list[str] = []
        for each in parts(node):
            values = self._spec(each, values)

    def _spec(self, node: Node, earlier: Sequence[str] = ()) -> list[str]:
        """A constant without a value repeats the `earlier` one."""
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        values = self._values(node.child_by_field_name("value"), len(names))
        if shape := node.child_by_field_name("type"):
            values = [self.visit(shape)] * len(names)
        elif earlier and not node.child_by_field_name("value"):
            values = list(earlier)
        for name, value in zip(names, values, strict=False):
            if self.scope != self.facts.exports:
                self.local(self.text(name), value)
            elif self.text(name) != "_":
                self.declare(name, "constant" if node.type == "const_spec" else "variable", node, value)
        return values

    def on_var_spec(self, node: Node) -> None:
        self._spec(node)

    def on_short_var_declaration(self, node: Node) -> None:
        names = parts(node.child_by_field_name("left"))
        values = self._values(node.child_by_field_name("right"), len(names))
        for name, value in zip(names, values, strict=False):
            self.local(self.text(name), value)

    on_receive_statement = on_short_var_declaration

    def _values(self, node: Node | None, count: int) -> list[str]:
        sources = parts(node) if not node or node.type == "expression_list" else [node]
        values = [self.visit(each) for each in sources]
        if len(values) == 1 and values[0].endswith(".()"):
            values += [f"{values[0][:-1]}{position}" for position in range(1, count)]
        return values + [UNKNOWN] * (count - len(values))

    def on_range_clause(self, node: Node) -> None:
        value, names = (
            item(self.visit(node.child_by_field_name("right"))),
            parts(node.child_by_field_name("left")),
        )
        for name, each in zip(names, (UNKNOWN, value), strict=False):
            self.local(self.text(name), each)

    def on_type_switch_statement(self, node: Node) -> None:
        mark, value = self.mark(), UNKNOWN
        alias, subject = node.child_by_field_name("alias"), node.child_by_field_name("value")
        for child in parts(node):
            if child == subject:
                value = self.visit(child)
            elif child.type in ("type_case", "default_case"):
                inner = self.mark()
                shapes = [self.visit(each) for each in child.children_by_field_name("type") if each.is_named]
                self.local(self.text(alias), shapes[0] if len(shapes) == 1 else value)
                self.walk(child)
                self.leave(inner)
            elif child != alias:
                self.visit(child)
        self.leave(mark)

    on_block = on_if_statement = on_for_statement = on_expression_switch_statement = InliningReader.block
    on_expression_case = on_default_case = on_communication_case = InliningReader.block

    # Expressions

    on_identifier = InliningReader.variable

    def on_selector_expression(self, node: Node) -> str:
        return self.use(self._selected(node), node)

    def _selected(self, node: Node) -> str:
        operand = self.visit(node.child_by_field_name("operand"))
        return reach(operand, self.text(node.child_by_field_name("field")))

    def on_call_expression(self, node: Node) -> str:
        function, arguments = node.named_children[0], node.child_by_field_name("arguments")
        self.visit(node.child_by_field_name("type_arguments"))
        callee = self._callee(function)
        values = [self.visit(argument) for argument in parts(arguments)]
        if callee in ("make~", "append~", "new~"):
            return values[0] if values else UNKNOWN
        if callee[:-1] in _PREDECLARED or callee in ("len~", "cap~", "panic~"):
            return FOREIGN
        return self.call(callee, function)

    def _callee(self, node: Node) -> str:
        kind = node.type
        if kind == "identifier":
            return self._name(self.text(node))
        if kind == "selector_expression":
            return callee if (callee := self._selected(node)) == FOREIGN else callee + SHAPED
        if kind in ("parenthesized_expression", "unary_expression"):  # as in `(*T)(x)`
            return self._callee(node.named_children[-1])
        if kind == "index_expression":
            operand, index = node.named_children[0], self.text(node.child_by_field_name("index"))
            if index in _PREDECLARED or (
                index.lstrip("*")[:1].isupper() and self.text(operand) not in self.locals
            ):
                self.visit(node.child_by_field_name("index"))
                return self._callee(operand)
        return self.visit(node)

    def on_type_conversion_expression(self, node: Node) -> str:
        """The grammar takes `f[T](x)` for one too."""
        self.visit(node.child_by_field_name("operand"))
        shape = node.named_children[0]
        value = self.visit(shape)
        return (
            self.call(value[:-2], shape) if shape.type == "generic_type" and value.endswith(".*") else value
        )

    def on_composite_literal(self, node: Node) -> str:
        value = self.visit(node.child_by_field_name("type"))
        self._elements(node.child_by_field_name("body"), value)
        return value

    def _elements(self, node: Node | None, value: str) -> None:
        for element in parts(node):
            if element.type == "keyed_element":
                key, *_, element = element.named_children
                if value.endswith(".+") or key.named_children[0].type != "identifier":
                    self.visit(key)
                elif value.endswith(".*"):
                    self.use(f"{value}.{self.text(key)}", key)
            inner = element.named_child(0) if element.named_child_count else None
            if inner and inner.type == "literal_value":
                self._elements(inner, item(value))
            else:
                self.visit(inner)

    def on_index_expression(self, node: Node) -> str:
        self.visit(node.child_by_field_name("index"))
        return item(self.visit(node.child_by_field_name("operand")))

    def on_unary_expression(self, node: Node) -> str:
        value = self.inner(node)
        return item(value) if self.source[node.start_byte] == ord("<") else value
