"""Dart's types, statements and expressions. Its grammar gives `a.b().c` and `p.Box<T>?` as flat runs."""

from collections.abc import Sequence

from tree_sitter import Node

from remit.brain.facts import UNKNOWN
from remit.brain.languages.dart_flutter import NOTABLE, note_call
from remit.brain.languages.reader import step
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts
from remit.brain.languages.typed_reader import Parameter, TypedReader

TYPE_NODES = frozenset(
    {"type_identifier", "type_arguments", "nullable_type", "function_type", "void_type", "record_type"}
)
_MEMBERS = ("unconditional_assignable_selector", "conditional_assignable_selector", "cascade_selector")
_CONTINUING = frozenset({"selector", "argument_part", "cascade_section", *_MEMBERS})


class DartExpressions(TypedReader):
    lambdas = ("function_expression",)
    literals = ("decimal_integer_literal", "decimal_floating_point_literal", "true", "false")
    skipped = ("comment", "documentation_comment", "label", "null_literal")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self._route = ""  # the path of the route around

    # Types

    def declared(self, nodes: Sequence[Node]) -> str:
        """A value of the type that is written among these nodes."""
        run = [each for each in nodes if each.type in TYPE_NODES]
        if not run:
            return UNKNOWN
        if run[0].type != "function_type":
            return self.typed(self.between(run[0], run[-1]), run[0])
        inner = parts(run[0])
        given = [x for each in inner if each.type == "parameter_type_list" for x in parts(each)]
        named = [next((x for x in parts(each) if x.type == "typed_identifier"), each) for each in given]
        takes = [self.declared(parts(each)) for each in named]
        return self.function_type(takes, self.declared(inner))

    def on_type_identifier(self, node: Node) -> None:
        self.type_of(node)

    def parameters(self, node: Node | None, *, is_optional: bool = False) -> list[Parameter]:
        found = []
        for each in parts(node):
            inner = parts(each)
            if each.type == "optional_formal_parameters":
                found += self.parameters(each, is_optional=True)
            elif each.type != "formal_parameter":
                self.visit(each)
            elif inner and inner[-1].type in ("constructor_param", "super_formal_parameter"):
                name = self.text(parts(inner[-1])[-1])
                found.append(Parameter(name, f"{self.this}.{name}", is_optional))
            elif names := [x for x in inner if x.type == "identifier"]:
                found.append(Parameter(self.text(names[-1]), self.declared(inner), is_optional))
        return found

    # Variables

    def on_initialized_variable_definition(self, node: Node) -> None:
        children = parts(node)
        declared = self.declared(children)
        for each in (node, *(x for x in children if x.type == "initialized_identifier")):
            if each is node:
                name, value = node.child_by_field_name("name"), self.run(node.children_by_field_name("value"))
            else:
                name, value = parts(each)[0], self.run(parts(each)[1:])
            self.local(self.text(name), value if declared == UNKNOWN else declared, each.end_byte)

    def on_for_loop_parts(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")):
            self.walk(node)
            return
        declared, items = self.declared(parts(node)), self.run(node.children_by_field_name("value"))
        self.local(self.text(name), step(items, "[]") if declared == UNKNOWN else declared, node.end_byte)

    on_for_statement = on_for_element = TypedReader.on_block
    on_switch_statement_case = on_switch_expression_case = TypedReader.on_block

    def on_variable_pattern(self, node: Node) -> None:
        for each in parts(node):
            if each.type == "identifier":
                self.local(self.text(each), self.declared(parts(node)), node.end_byte)

    on_catch_parameters = on_variable_pattern

    def on_if_statement(self, node: Node) -> None:
        children, otherwise = parts(node), node.child_by_field_name("alternative")
        mark = self.enter_branch()
        self.run(children[:-1] if otherwise else children)
        self.leave(mark)
        self.visit(otherwise)

    def on_type_test_expression(self, node: Node) -> None:
        *subject, test = parts(node)
        name, value = self.run(subject), self.declared(parts(test))
        if not self.text(test).startswith("is!"):
            self.narrow(name, value, node.end_byte)

    # Expressions

    def walk(self, node: Node) -> None:
        self.run(node.named_children)

    def run(self, nodes: Sequence[Node]) -> str:
        """Read expressions that stand side by side. It gives the last one's value."""
        value, start = UNKNOWN, 0
        while start < len(nodes):
            end = start + 1
            while end < len(nodes) and nodes[end].type in _CONTINUING:
                end += 1
            first = nodes[start]
            if end > start + 1:
                head = self.text(first) or UNKNOWN if first.type == "identifier" else self.visit(first)
                value = self._continued(head, first, nodes[start + 1 : end])
            elif not first.is_extra:
                value = self.visit(first)
            start = end
        return value

    def _continued(self, value: str, name: Node, selectors: Sequence[Node]) -> str:
        is_pending = name.type == "identifier" and value not in self.locals  # named, and not yet referred to
        for place, selector in enumerate(selectors):
            inner = (parts(selector) or [selector])[0] if selector.type == "selector" else selector
            kind = inner.type
            if kind == "argument_part":
                *generic, arguments = parts(inner)
                value, is_pending = self.invoke(value, name, arguments, *generic[:1]), False
            elif kind == "cascade_section":
                self._continued(value, inner, parts(inner))
            elif kind in _MEMBERS and (last := parts(inner)[-1]).type == "identifier":
                value, name, is_pending = f"{value.replace('!', '?')}.{self.text(last)}", last, True
            elif kind in _MEMBERS:
                self.walk(inner)
                if is_pending:
                    self.use(value, name)
                value, is_pending = step(value, "[]"), False
            elif kind != "selector" and selector is inner:  # what a cascade assigns
                self.run(selectors[place:])
                break
            else:
                self.walk(inner)
        if is_pending:
            self.use(value, name)
        return value

    def invoke(self, callee: str, name: Node, given: Node, generic: Node | None = None) -> str:
        above, arguments = self._route, []
        receiver, _, word = callee.rpartition(".")
        if word in NOTABLE:
            self._route = note_call(self, name, given, above)
        for position, each in enumerate(parts(given)):
            inner = parts(each)
            if each.type == "named_argument":
                arguments.append(f"{self.text(inner[0]).rstrip(': ')}={self.run(inner[1:])}")
            elif len(inner) != 1:
                arguments.append(self.run(inner))
            elif word == "then" and inner[0].type in self.lambdas:
                arguments.append(self.closure(inner[0], self.function_type([receiver or UNKNOWN], UNKNOWN)))
            else:
                arguments.append(self.argument(inner[0], callee, position))
        self._route = above
        return self.result(self.call(callee, name, arguments), name, generic)

    def on_const_object_expression(self, node: Node) -> str:
        *before, given = parts(node)
        names = [each for each in before if each.type in ("type_identifier", "identifier")]
        self.run([each for each in before if each.type == "type_arguments"])
        return self.invoke(".".join(map(self.text, names)) or UNKNOWN, names[-1], given) if names else UNKNOWN

    on_new_expression = on_constructor_invocation = on_const_object_expression

    def on_parenthesized_expression(self, node: Node) -> str:
        return self.run(node.named_children)

    on_unary_expression = on_await_expression = on_postfix_expression = on_parenthesized_expression
    on_function_body = on_function_expression_body = on_if_null_expression = on_parenthesized_expression

    def on_type_cast_expression(self, node: Node) -> str:
        *subject, cast = parts(node)
        self.run(subject)
        return self.declared(parts(cast))

    def on_list_literal(self, node: Node) -> str:
        children = parts(node)
        if children and children[0].type == "type_arguments":
            self.run(children[1:])
            return self.typed(f"List{self.text(children[0])}", node)
        return f"{self.run(children)}.+".replace("!", "?")

    def on_string_literal(self, node: Node) -> str:
        if node.named_child_count:
            self.walk(node)
        return "String.*"

    on_identifier_dollar_escaped = TypedReader.on_identifier

    def closure(self, node: Node, expected: str = UNKNOWN) -> str:
        mark = self.enter()
        given = next((each for each in parts(node) if each.type == "formal_parameter_list"), None)
        self.expect(expected, [each[:2] for each in self.parameters(given)], node)
        self.gives(self.visit(node.child_by_field_name("body")), node.end_byte)
        return self.leave_function(mark)

    on_function_expression = closure
