"""Java."""

from tree_sitter import Node

from remit.brain.facts import UNKNOWN
from remit.brain.languages.balance import Lexicon
from remit.brain.languages.jvm_reader import JvmReader
from remit.brain.languages.overloads import CONSTRUCTOR
from remit.brain.languages.reader import step
from remit.brain.languages.tree_reader import parts
from remit.brain.languages.typed_reader import Parameter

_KINDS = {"interface": "interface", "enum": "enum", "annotation": "interface"}
_COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||"})
_RESULTS = {"toString": "String.*", "getClass": "Class.*", "size": "int.*", "length": "int.*"}


class JavaReader(JvmReader):
    lexicon = Lexicon('"""|"|\'')
    lambdas = ("lambda_expression",)
    skipped = ("line_comment", "block_comment", "null_literal", "break_statement", "continue_statement")

    def on_package_declaration(self, node: Node) -> None:
        self.in_package("".join(self.text(parts(node)[-1]).split()))

    def on_import_declaration(self, node: Node) -> None:
        name, *rest = parts(node)
        self.imports("".join(self.text(name).split()), everything=bool(rest))

    # Definitions

    def on_class_declaration(self, node: Node) -> None:
        field = node.child_by_field_name
        if not (name := field("name")):
            return
        number = self.declare(name, _KINDS.get(node.type.partition("_")[0], "class"), node)
        bases = []
        for child in parts(node):
            if child.type == "superclass":
                bases += parts(child)
            elif child.type in ("super_interfaces", "extends_interfaces"):
                bases += parts(parts(child)[0])
            elif child.type == "modifiers":
                self.walk(child)
        mark = self.enter_type(number, [(self.text(each), each) for each in bases], field("type_parameters"))
        for component in parts(field("parameters")):
            if name := component.child_by_field_name("name"):
                value = self.type_of(component.child_by_field_name("type"))
                self.hold(self.declare(name, "property", component), value)
        self.members(parts(field("body")))
        self.leave(mark)

    on_interface_declaration = on_enum_declaration = on_class_declaration
    on_record_declaration = on_annotation_type_declaration = on_class_declaration

    def on_enum_body_declarations(self, node: Node) -> None:
        self.members(parts(node))

    def on_enum_constant(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            self.hold(self.declare(name, "constant", node), self.this)
            self.visit(node.child_by_field_name("arguments"))
            if body := node.child_by_field_name("body"):
                self._nameless(self.definitions[self.owner].name, name, body, inherits=False)

    def _nameless(self, base: str, node: Node, body: Node, *, inherits: bool = True) -> str:
        mark = self.enter_type(-1, [(base, node)] * inherits, None)
        value = self.this
        self.members(parts(body))
        self.leave(mark)
        return value

    def on_method_declaration(self, node: Node) -> None:
        field = node.child_by_field_name
        if not (name := field("name")):
            return
        called = CONSTRUCTOR if "constructor" in node.type else ""
        number = self.declare(name, called or "method", node, called=called)
        mark = self.enter(number)
        self.type_variables(field("type_parameters"))
        self.declare_parameters(number, self._parameters(field("parameters")))
        self.gives(self.type_of(field("type")))
        for child in node.named_children:
            if child.type in ("modifiers", "throws", "block", "constructor_body"):
                self.walk(child)
        self.leave(mark)

    on_constructor_declaration = on_compact_constructor_declaration = on_method_declaration
    on_annotation_type_element_declaration = on_method_declaration

    def _parameters(self, node: Node | None) -> list[Parameter]:
        found = []
        for each in parts(node):
            if each.type == "spread_parameter":
                *_, declared, name = parts(each)
                found.append(Parameter(self.text(name), self.type_of(declared), is_variadic=True))
            elif each.type == "formal_parameter":
                value = self.type_of(each.child_by_field_name("type"))
                found.append(Parameter(self.text(each.child_by_field_name("name")), value))
            elif each.type == "identifier":
                found.append(Parameter(self.text(each), UNKNOWN))
        return found

    def on_field_declaration(self, node: Node) -> None:
        value = self.type_of(node.child_by_field_name("type"))
        declarators = node.children_by_field_name("declarator")
        for each in declarators:
            name = each.named_children[0]
            kind = "constant" if self.text(name).isupper() else "field"
            self.hold(self.declare(name, kind, node if len(declarators) == 1 else each), value)
            self.visit(each.child_by_field_name("value"))
        if (modifiers := node.named_children[0]).type == "modifiers":
            self.walk(modifiers)

    on_constant_declaration = on_field_declaration

    # Variables

    def on_local_variable_declaration(self, node: Node) -> None:
        declared = self.type_of(node.child_by_field_name("type"))
        for each in node.children_by_field_name("declarator") or [node]:
            value = self.visit(each.child_by_field_name("value"))
            if name := each.child_by_field_name("name"):
                self.local(self.text(name), value if declared == UNKNOWN else declared, each.end_byte)

    def on_resource(self, node: Node) -> None:
        if node.child_by_field_name("name"):
            self.on_local_variable_declaration(node)
        else:
            self.walk(node)

    def on_enhanced_for_statement(self, node: Node) -> None:
        field, mark = node.child_by_field_name, self.enter()
        declared, items = self.type_of(field("type")), self.visit(source := field("value"))
        value = step(items, "[]") if declared == UNKNOWN else declared
        self.local(self.text(field("name")), value, source.end_byte if source else 0)
        self.visit(field("body"))
        self.leave(mark)

    on_for_statement = on_catch_clause = on_try_with_resources_statement = JvmReader.on_block
    on_switch_rule = on_switch_block = JvmReader.on_block

    def on_type_pattern(self, node: Node) -> None:
        *_, declared, name = parts(node) * 2
        self.local(self.text(name), self.type_of(declared), node.end_byte)

    on_catch_formal_parameter = on_record_pattern_component = on_type_pattern

    def on_instanceof_expression(self, node: Node) -> str:
        field = node.child_by_field_name
        self.visit(field("left"))
        self.visit(field("pattern"))
        value = self.type_of(field("right"))
        if name := field("name"):
            self.local(self.text(name), value, node.end_byte)
        return "boolean.*"

    def on_labeled_statement(self, node: Node) -> None:
        self.visit(parts(node)[-1])

    # Expressions

    def on_type_identifier(self, node: Node) -> str:
        return self.type_of(node).removesuffix(".*")

    on_generic_type = on_scoped_type_identifier = on_type_identifier

    def on_annotation(self, node: Node) -> None:
        if self.text(name := node.child_by_field_name("name")) != "Override":
            self.type_of(name)
        self.visit(node.child_by_field_name("arguments"))

    on_marker_annotation = on_annotation

    def on_element_value_pair(self, node: Node) -> None:
        self.visit(node.child_by_field_name("value"))

    def on_field_access(self, node: Node) -> str:
        self.use(value := self._chain(node), node)
        return value

    def _chain(self, node: Node | None) -> str:
        """As `visit`, but the caller records the reference."""
        if node and node.type == "identifier":
            return self.text(node) or UNKNOWN
        if not (node and node.type == "field_access" and (name := node.child_by_field_name("field"))):
            return self.visit(node)
        receiver = self._chain(node.child_by_field_name("object"))
        if name.type == "this":
            return f"{receiver}.*"
        return (
            "int.*"
            if self.text(name) == "length" and receiver != self.this
            else self.selected(receiver, name)
        )

    def on_method_invocation(self, node: Node) -> str:
        calls = [node]  # a builder's chain may be hundreds long
        while (receiver := calls[-1].child_by_field_name("object")) and receiver.type == "method_invocation":
            calls.append(receiver)
        value = self._chain(receiver) if receiver else ""
        for each in reversed(calls):
            value = self._invoke(each, value)
        return value

    def _invoke(self, node: Node, receiver: str) -> str:
        field = node.child_by_field_name
        if not ((name := field("name")) and (word := self.text(name))):
            return UNKNOWN
        callee = self.selected(receiver, name) if receiver else word
        arguments = self._arguments(field("arguments"), callee)
        if callee in self.locals and self.this != UNKNOWN:  # a variable doesn't hide a method
            scope = int(self.this[1:])
            callee = self.outside(self.call(callee, name, arguments, scope), 0, scope)
        else:
            callee = self.call(callee, name, arguments)
        return _RESULTS.get(word) or self.result(callee, name, field("type_arguments"))

    def _arguments(self, node: Node | None, callee: str) -> list[str]:
        return [self.argument(each, callee, position) for position, each in enumerate(parts(node))]

    def on_explicit_constructor_invocation(self, node: Node) -> None:
        if name := node.child_by_field_name("constructor"):
            callee = f"{self.visit(name)}.{CONSTRUCTOR}"
            self.call(callee, name, self._arguments(node.child_by_field_name("arguments"), callee))

    def on_object_creation_expression(self, node: Node) -> str:
        if not (made := node.child_by_field_name("type")):
            return UNKNOWN
        name = parts(made)[0] if made.type == "generic_type" else made
        callee = self.qualified("".join(self.text(name).split())) or UNKNOWN
        self.call(callee, name, self._arguments(node.child_by_field_name("arguments"), UNKNOWN))
        first, *_, last = parts(node) * 2
        if first.end_byte < made.start_byte:  # outer.new Inner()
            self.visit(first)
        if last.type == "class_body":
            return self._nameless(self.text(made), made, last)
        return self.type_of(made) if made.type == "generic_type" else f"{callee}.*"

    def on_method_reference(self, node: Node) -> None:
        receiver, name = node.named_children[0], node.children[-1]
        value = self._chain(receiver)
        self.use(value if name.type == "new" else self.selected(value, name), node)

    def closure(self, node: Node, expected: str = UNKNOWN) -> str:
        mark, given = self.enter(), node.child_by_field_name("parameters")
        is_bare = given and given.type == "identifier"
        parameters = [Parameter(self.text(given), UNKNOWN)] if is_bare else self._parameters(given)
        self.expect(expected, [each[:2] for each in parameters], node)
        self.visit(node.child_by_field_name("body"))
        return self.leave_function(mark)

    on_lambda_expression = closure

    def on_cast_expression(self, node: Node) -> str:
        self.visit(node.child_by_field_name("value"))
        return self.type_of(node.child_by_field_name("type"))

    def on_array_creation_expression(self, node: Node) -> str:
        self.walk(node)
        return f"{self.type_of(node.child_by_field_name('type'))}.+"

    def on_array_access(self, node: Node) -> str:
        self.visit(node.child_by_field_name("index"))
        return step(self.visit(node.child_by_field_name("array")), "[]")

    def on_parenthesized_expression(self, node: Node) -> str:
        """The last value inside that says anything."""
        values = [self.visit(each) for each in parts(node)][node.type == "ternary_expression" :]
        return next((value for value in reversed(values) if value != UNKNOWN), UNKNOWN)

    on_ternary_expression = on_unary_expression = on_assignment_expression = on_parenthesized_expression

    def on_binary_expression(self, node: Node) -> str:
        values = []
        operator = self.text(node.child_by_field_name("operator"))
        inner: Node | None = node
        while inner and inner.type == "binary_expression":  # generated code joins thousands of strings
            values.append(self.visit(inner.child_by_field_name("right")))
            inner = inner.child_by_field_name("left")
        values.append(self.visit(inner))
        return "boolean.*" if operator in _COMPARISONS else "String.*" if "String.*" in values else UNKNOWN

    def on_class_literal(self, node: Node) -> str:
        self.walk(node)
        return "Class.*"

    def on_string_literal(self, node: Node) -> str:
        return "String.*"

    def on_character_literal(self, node: Node) -> str:
        return "char.*"

    def on_true(self, node: Node) -> str:
        return "boolean.*"

    def on_decimal_integer_literal(self, node: Node) -> str:
        return "long.*" if self.source[node.end_byte - 1] in b"lL" else "int.*"

    def on_decimal_floating_point_literal(self, node: Node) -> str:
        return "float.*" if self.source[node.end_byte - 1] in b"fF" else "double.*"

    on_false, on_hex_integer_literal = on_true, on_decimal_integer_literal
