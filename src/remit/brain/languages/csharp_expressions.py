"""C#'s types, statements and expressions. Among the locals, `<T` is a type parameter or an alias."""

import re

from tree_sitter import Node

from remit.brain.facts import FOREIGN, UNKNOWN
from remit.brain.languages.csharp_overloads import ANY, LAMBDA, tag
from remit.brain.languages.inlining_reader import InliningReader
from remit.brain.languages.reader import step
from remit.brain.languages.steps import item, items, parameter_of, reach
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts

_TRANSPARENT = frozenset({"Task", "ValueTask", "Nullable", "Expression"})
_COLLECTIONS = re.compile(
    r"I?(?:ReadOnly|Immutable|Concurrent|Async|Sorted)?"
    r"(?:List|Enumerable|Collection|Array|Dictionary|Queue|Stack|Set|HashSet|Span|Queryable)|DbSet"
).fullmatch
_VISITS = frozenset(
    {"Where", "Select", "SelectMany", "Any", "All", "First", "FirstOrDefault", "Single", "SingleOrDefault"}
    | {"OrderBy", "OrderByDescending", "GroupBy", "Count", "Sum", "ForEach", "ToDictionary", "Find"}
)
_LAMBDAS = ("lambda_expression", "anonymous_method_expression")


class CSharpExpressions(InliningReader):
    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self._tested = UNKNOWN  # what stands before `?.`

    # Types

    def type_of(self, node: Node | None, *, is_base: bool = False) -> str:
        """A value of that type."""
        if node is None:
            return UNKNOWN
        kind = node.type
        if kind == "predefined_type":
            return UNKNOWN if (name := self.text(node)) in ("void", "object") else f"{name}~T0.*"
        if kind == "array_type":
            return items(self.type_of(node.named_children[0]))
        if kind in ("nullable_type", "ref_type", "scoped_type", "primary_constructor_base_type"):
            return self.type_of(node.named_children[0], is_base=is_base)
        if kind not in ("identifier", "generic_name", "qualified_name", "alias_qualified_name"):
            for child in parts(node):
                self.type_of(child.child_by_field_name("type"))
            return UNKNOWN
        last = node.child_by_field_name("name") or node
        name, values = self._name_and_types(last)
        if values and not is_base:
            if name in _TRANSPARENT:
                return values[0]
            if _COLLECTIONS(name):
                return items(values[-1])
            if name in ("Action", "Func", "Predicate"):
                return self.function_type(values, values[-1] if name == "Func" else UNKNOWN)
        if last == node and (known := self.locals.get(f"<{name}")):
            return known if known.endswith(".+") else step(known, "*")
        if name in ("var", "dynamic", ""):
            return UNKNOWN
        return step(self.use(f"{self._qualifier(node)}{name}~T{len(values)}", node), "*")

    def _name_and_types(self, node: Node) -> tuple[str, list[str]]:
        if node.type != "generic_name":
            return self.text(node), []
        name, *_, given = node.named_children
        return self.text(name), [self.type_of(each) for each in parts(given)] or [UNKNOWN]

    def _qualifier(self, node: Node) -> str:
        if node.type == "alias_qualified_name":
            return f"{self.add_import('')}."
        if not (left := node.child_by_field_name("qualifier")):
            return ""
        name, values = self._name_and_types(left.child_by_field_name("name") or left)
        around = self._qualifier(left)
        return f"{(not around and self.locals.get(f'<{name}')) or f'{around}{name}~T{len(values)}'}."

    # Statements

    def on_variable_declaration(self, node: Node) -> None:
        shape, *declarators = parts(node)
        declared = self.type_of(shape)
        for declarator in declarators:
            name, *rest = parts(declarator)
            value = self.expecting(declared, rest[-1] if rest else None)
            self.local(self.text(name), value if self.text(shape) == "var" else declared)

    def on_declaration_expression(self, node: Node) -> None:
        value = self.type_of(node.child_by_field_name("type"))
        if name := node.child_by_field_name("name"):
            self.local(self.text(name), value)
        for child in node.named_children:
            if child.type != "identifier" and child != node.child_by_field_name("type"):
                self.visit(child)

    on_declaration_pattern = on_catch_declaration = on_recursive_pattern = on_declaration_expression
    on_var_pattern = on_parameter = on_declaration_expression

    def on_parenthesized_variable_designation(self, node: Node) -> None:
        for name in node.children_by_field_name("name"):
            self.local(self.text(name), UNKNOWN)

    on_tuple_pattern = on_parenthesized_variable_designation

    def on_foreach_statement(self, node: Node) -> None:
        mark, value = self.mark(), item(self.visit(node.child_by_field_name("right")))
        declared = self.type_of(node.child_by_field_name("type"))
        self.local(self.text(node.child_by_field_name("left")), value if declared == UNKNOWN else declared)
        self.visit(node.child_by_field_name("body"))
        self.leave(mark)

    def on_return_statement(self, node: Node) -> None:
        results = self.scopes[self.scope].returns
        for child in node.named_children:
            self.expecting(results[0][0] if results else UNKNOWN, child)

    on_block = on_for_statement = on_using_statement = on_catch_clause = InliningReader.block
    on_switch_section = on_switch_expression_arm = on_query_expression = InliningReader.block

    # Expressions

    def expecting(self, value: str, node: Node | None) -> str:
        """Read an expression whose type is known, as `new()` and a lambda need."""
        kind = node.type if node else ""
        if node and kind == "arrow_expression_clause":
            return self.expecting(value, node.children[-1])
        if node and kind == "implicit_object_creation_expression":
            return self._create(value, node.children[0], node)
        if node and kind in _LAMBDAS:
            return self.on_lambda_expression(node, value)
        return self.visit(node)

    def on_identifier(self, node: Node) -> str:
        name = self.text(node)
        return self.locals.get(name) or self.locals.get(f"<{name}") or self.variable(node)

    def on_generic_name(self, node: Node) -> str:
        return self.type_of(node, is_base=True).removesuffix(".*")

    on_alias_qualified_name = on_qualified_name = on_generic_name

    on_this = InliningReader.instance

    on_base = InliningReader.parent

    def on_predefined_type(self, node: Node) -> str:
        return FOREIGN

    def on_string_literal(self, node: Node) -> str:
        if node.type == "interpolated_string_expression":
            self.walk(node)
        return "string~T0.*"

    on_verbatim_string_literal = on_raw_string_literal = on_interpolated_string_expression = on_string_literal

    def on_integer_literal(self, node: Node) -> str:
        return "int~T0.*" if self.text(node).isdecimal() else UNKNOWN

    def on_boolean_literal(self, node: Node) -> str:
        return "bool~T0.*"

    def on_typeof_expression(self, node: Node) -> str:
        self.type_of(node.child_by_field_name("type"))
        return "Type~T0.*"

    def on_member_access_expression(self, node: Node) -> str:
        return self.use(reach(*self._access(node)), node)

    on_member_binding_expression = on_member_access_expression

    def _access(self, node: Node) -> tuple[str, str]:
        left = node.child_by_field_name("expression")
        receiver = self.visit(left) if left else self._tested
        return receiver, self._name_and_types(node.named_children[-1])[0]

    def on_conditional_access_expression(self, node: Node) -> str:
        tested, *_, rest = node.children
        self._tested = self.visit(tested)
        return self.visit(rest)

    def on_invocation_expression(self, node: Node) -> str:
        function, arguments = node.children[0], node.child_by_field_name("arguments")
        if function.type in ("member_access_expression", "member_binding_expression"):
            receiver, name = self._access(function)
            result = self.invoke(
                f"{receiver}.{name}~M", function, arguments, receiver if name in _VISITS else ""
            )
            return receiver if name == "ConfigureAwait" else result
        if function.type in ("identifier", "generic_name"):
            name = self._name_and_types(function)[0]
            if name == "nameof":
                self.visit(arguments)
                return "string~T0.*"
            if name not in self.locals:
                return self.invoke(f"{name}~S", function, arguments)
        callee = self.visit(function)
        self.visit(arguments)
        return self.call(callee, function)

    def invoke(self, callee: str, name: Node, arguments: Node | None, collection: str = "") -> str:
        """`callee` lacks the types of its arguments. Each lambda takes the items of `collection`, if any."""
        listed = parts(arguments)
        given = [each.children[-1] for each in listed]
        values = [LAMBDA if each.type in _LAMBDAS else self.visit(each) for each in given]
        if any(each.child_by_field_name("name") for each in listed):
            values = [ANY] * len(values)
        tags = [each if each in (ANY, LAMBDA) else tag(each) for each in values]
        if values != tags:  # some type may be found later
            self.facts.arguments[name.end_byte - 1] = self.scope, (callee.rpartition(".")[0], *values)
        callee += ",".join(tags)
        for position, each in enumerate(given):
            if each.type in _LAMBDAS:
                self.on_lambda_expression(
                    each, items(item(collection)) if collection else f"{callee}.({position}"
                )
        return self.call(callee, name)

    def on_lambda_expression(self, node: Node, expected: str = UNKNOWN) -> str:
        mark, listed = self.mark(), node.child_by_field_name("parameters")
        for position, each in enumerate(parts(listed) or ([listed] if listed else [])):
            value = self.type_of(each.child_by_field_name("type"))
            if value == UNKNOWN:
                value = parameter_of(expected, position)
            self.local(self.text(each.child_by_field_name("name") or each), value)
        if (body := node.children[-1]).type == "block":  # its results are not the method's
            self.scope = self.new_scope()
        self.visit(body)
        self.leave(mark)
        return UNKNOWN

    on_anonymous_method_expression = on_lambda_expression

    def on_object_creation_expression(self, node: Node) -> str:
        shape = node.named_children[0]
        return self._create(self.type_of(shape), shape, node)

    def _create(self, value: str, name: Node, node: Node) -> str:
        if value.endswith(".*"):
            self.call(value[:-2], name)
        for child in parts(node):
            if child.type == "argument_list":
                self.walk(child)
            for each in parts(child) if child.type == "initializer_expression" else ():
                left = each.child_by_field_name("left") if each.type == "assignment_expression" else None
                if left and left.type == "identifier":
                    member = self.use(reach(value, self.text(left)), left)
                    self.expecting(member, each.child_by_field_name("right"))
                else:
                    self.visit(each)
        return value

    def on_implicit_object_creation_expression(self, node: Node) -> str:
        return self._create(UNKNOWN, node, node)

    def on_argument(self, node: Node) -> None:
        """Without its label."""
        self.visit(node.children[-1])

    def on_cast_expression(self, node: Node) -> str:
        shape = node.child_by_field_name("type") or node.child_by_field_name("right")
        for child in node.children:
            if child != shape:
                self.visit(child)
        return self.type_of(shape)

    on_as_expression = on_array_creation_expression = on_cast_expression

    def on_element_access_expression(self, node: Node) -> str:
        self.visit(node.child_by_field_name("subscript"))
        return item(self.visit(node.child_by_field_name("expression")))

    def on_binary_expression(self, node: Node) -> str:
        value = self.first(node)
        return value if self.text(node.child_by_field_name("operator")) == "??" else UNKNOWN

    on_parenthesized_expression = on_await_expression = on_postfix_unary_expression = InliningReader.inner
    on_with_expression = InliningReader.first
