"""Swift's types, patterns and expressions. Among the locals, `<T` is a type parameter."""

from tree_sitter import Node

from remit.brain.facts import SHAPED, SUPER, UNKNOWN
from remit.brain.languages.inlining_reader import InliningReader
from remit.brain.languages.reader import step
from remit.brain.languages.steps import item, items, parameter_of
from remit.brain.languages.swift_imports import TRAILING
from remit.brain.languages.tree_reader import parts

_VISITS = frozenset(
    {"map", "flatMap", "compactMap", "filter", "forEach", "first", "contains", "allSatisfy", "sorted"}
)
# The grammar reads `a + b.f()` as a call of `a + b.f`.
_OPERATIONS = frozenset(
    {
        f"{each}_expression"
        for each in ("additive", "multiplicative", "comparison", "equality", "infix", "range")
    }
    | {
        f"{each}_expression"
        for each in ("conjunction", "disjunction", "nil_coalescing", "ternary", "try", "await")
    }
    | {"prefix_expression", "bitwise_operation"}
)


class SwiftExpressions(InliningReader):
    # Types. Visiting one gives a value of that type.

    def on_user_type(self, node: Node) -> str:
        names, given = [], []
        for child in parts(node):
            if child.type == "type_arguments":
                given = [self.visit(each) for each in parts(child)]
            else:
                names.append(self.text(child))
        if given and names[0] in ("Array", "Set", "Dictionary", "Optional"):
            return given[0] if names[0] == "Optional" else items(given[-1])
        if names[0] in ("Any", "AnyObject", "Void"):
            return UNKNOWN
        head = self.this if names[0] == "Self" else self.locals.get(f"<{names[0]}") or f"{names[0]}~T"
        if names[-1] == "Type":
            return ".".join([head, *(f"{name}~T" for name in names[1:-1])])
        return step(self.use(".".join([head, *(f"{name}~T" for name in names[1:])]), node), "*")

    def on_array_type(self, node: Node) -> str:
        return items(self.inner(node))

    on_dictionary_type = on_array_literal = on_array_type

    def on_function_type(self, node: Node) -> str:
        listed = node.named_children[0]
        values = [self.inner(each) for each in parts(listed)] if listed.type == "tuple_type" else []
        return self.function_type(values, self.visit(node.named_children[-1]))

    def on_tuple_type(self, node: Node) -> str:
        values = [self.visit(each.named_children[-1]) for each in parts(node)]
        return values[0] if len(values) == 1 else UNKNOWN

    def on_protocol_composition_type(self, node: Node) -> str:
        return self.either([self.visit(each) for each in parts(node)], 0)

    on_optional_type = on_opaque_type = on_existential_type = on_type_annotation = InliningReader.inner

    # Statements

    def match(self, pattern: Node, value: str, *, is_binding: bool = False) -> None:
        children = pattern.children
        is_binding = is_binding or any(each.type == "value_binding_pattern" for each in children)
        if any(each.type == "as" for each in children):
            value = self.visit(children[-1])
        is_nested = any(each.type == "(" for each in children)
        for position, child in enumerate(children):
            if child.type == "pattern":
                self.match(child, UNKNOWN if is_nested else value, is_binding=is_binding)
            elif child.type != "simple_identifier":
                self.visit(child)
            elif is_binding and not is_nested and not (position and children[position - 1].type == "."):
                self.local(self.text(child), value)

    def on_pattern(self, node: Node) -> None:
        self.match(node, UNKNOWN)

    def on_guard_statement(self, node: Node) -> None:
        """The conditions of `if` and `while` too. What they bind stands beside the rest, ungrouped."""
        name, declared, before, is_binding = "", UNKNOWN, "", False
        for position, child in enumerate(node.children):
            kind = child.type
            if node.field_name_for_child(position) == "bound_identifier":
                name, declared = self.text(child), UNKNOWN
            elif name and kind == "type_annotation":
                declared = self.visit(child)
            elif name and before == "=":
                value = self.visit(child)
                self.local(name, value if declared == UNKNOWN else declared)
                name = ""
            elif kind == "pattern":
                self.match(child, UNKNOWN, is_binding=is_binding)
            elif kind in (",", "{", "else"):
                name, is_binding = "", False
            elif child.is_named and before != ".":
                is_binding |= kind == "value_binding_pattern"
                self.visit(child)
            before = kind

    def on_if_statement(self, node: Node) -> None:
        mark = self.mark()
        self.on_guard_statement(node)
        self.leave(mark)

    on_while_statement = on_if_statement

    def on_for_statement(self, node: Node) -> None:
        mark, pattern, source = (
            self.mark(),
            node.child_by_field_name("item"),
            node.child_by_field_name("collection"),
        )
        value = item(self.visit(source))
        for child in parts(node):
            if child == pattern:
                self.match(child, value, is_binding=True)
            elif child != source:
                self.visit(child)
        self.leave(mark)

    on_statements = on_switch_entry = on_catch_block = InliningReader.block

    # Expressions

    def expecting(self, value: str, node: Node) -> str:
        """Read an expression whose type is known, as `.init()` and `.shared()` need."""
        if node.type == "call_expression" and self.source[node.start_byte] == ord("."):
            return self.on_call_expression(node, value.removesuffix(".*"))
        return self.visit(node)

    def on_simple_identifier(self, node: Node) -> str:
        name = self.text(node) or UNKNOWN
        if name == "Self" or name[0] == "$":
            return self.this if name == "Self" else self.locals.get(name, UNKNOWN)
        return self.locals.get(name) or self.locals.get(f"<{name}") or self.use(name + SHAPED, node)

    on_self_expression = InliningReader.instance

    on_super_expression = InliningReader.parent

    def on_line_string_literal(self, node: Node) -> str:
        self.walk(node)
        return "String~T.*"

    def on_prefix_expression(self, node: Node) -> None:
        if not (
            self.source[node.start_byte] == ord(".") and node.named_children[-1].type == "simple_identifier"
        ):
            self.walk(node)

    def on_navigation_expression(self, node: Node) -> str:
        receiver, name = self._access(node)
        if name in ("first", "last") and receiver.endswith(".+"):
            return item(receiver)
        return receiver if name == "self" else self.use(f"{receiver}.{name}{SHAPED}", node)

    def _access(self, node: Node, expected: str = UNKNOWN) -> tuple[str, str]:
        """The receiver, which is empty for a plain name, and the name."""
        if node.type == "navigation_expression":
            receiver = self.visit(self._operand(node.named_children[0]))
            return receiver, self.text(node.named_children[-1].child_by_field_name("suffix"))
        if node.type == "prefix_expression" and node.named_children[-1].type == "simple_identifier":
            return expected, self.text(node.named_children[-1])
        name = self.text(node) if node.type == "simple_identifier" else ""
        is_local = name in self.locals or f"<{name}" in self.locals or name == "Self"
        return ("", name) if name.isidentifier() and not is_local else (self.visit(node), "")

    def _operand(self, node: Node) -> Node:
        while node.type in _OPERATIONS and self.source[node.start_byte] != ord("."):
            *others, node = parts(node)
            for other in others:
                self.visit(other)
        return node

    def on_call_expression(self, node: Node, expected: str = UNKNOWN) -> str:
        function, suffixes = node.named_children[0], parts(node.named_children[-1])
        earlier = parts(function.named_children[-1]) if function.type == "call_expression" else []
        if earlier and earlier[-1].type == "value_arguments" and suffixes[0].type == "lambda_literal":
            function, suffixes = function.named_children[0], earlier + suffixes
        function = self._operand(function)
        if suffixes and self.source[suffixes[0].start_byte] == ord("["):
            self.walk(node.named_children[-1])
            return item(self.visit(function))
        receiver, name = self._access(function, expected)
        arguments = [each for child in suffixes if child.type == "value_arguments" for each in parts(child)]
        closures = [child for child in suffixes if child.type == "lambda_literal"]
        labels = [self.text(each.child_by_field_name("name")).strip("`") or "_" for each in arguments]
        if name == "init" and receiver != SUPER and not receiver.endswith(".*"):
            name = ""
        if name:
            callee = f"{receiver}.{name}~C".lstrip(".") + ",".join(labels + [TRAILING] * len(closures))
        else:
            callee = receiver.removesuffix(".*") if node.type == "constructor_expression" else receiver
        for each in arguments:
            self.visit(each.named_children[-1] if each.named_child_count else None)
        for each in closures:
            if name in _VISITS and receiver:
                self.on_lambda_literal(each, items(item(receiver)))
            else:
                self.on_lambda_literal(each, step(callee, "(0") if each == closures[-1] else UNKNOWN)
        return self.call(callee or UNKNOWN, function)

    on_constructor_expression = on_call_expression

    def on_lambda_literal(self, node: Node, expected: str = UNKNOWN) -> str:
        """`expected` is the closure's type, or the collection whose items it takes."""
        mark, body = self.mark(), node.named_children[-1] if node.named_child_count else node
        signature = node.child_by_field_name("type")
        listed = parts(signature.named_child(0)) if signature and signature.named_child_count else []
        for position, each in enumerate(listed or [node]):
            given = parameter_of(expected, position)
            name, *shapes = each.children_by_field_name("name") or [each]
            self.local(self.text(name) if listed else "$0", self.visit(shapes[0]) if shapes else given)
        if body.type == "statements":
            self.walk(body)
        self.leave(mark)
        return UNKNOWN

    def on_tuple_expression(self, node: Node) -> str:
        values = [self.visit(each) for each in node.children_by_field_name("value")]
        return values[0] if len(values) == 1 else UNKNOWN

    on_try_expression = on_await_expression = on_as_expression = InliningReader.inner
    on_postfix_expression = on_nil_coalescing_expression = InliningReader.first
