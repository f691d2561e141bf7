"""Kotlin's types, statements and expressions."""

import re

from tree_sitter import Node

from remit.brain.facts import FOREIGN, UNKNOWN
from remit.brain.languages import app_facts
from remit.brain.languages.jvm_reader import JvmReader
from remit.brain.languages.kotlin_compose import NOTABLE, note_call, note_link
from remit.brain.languages.reader import step
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts
from remit.brain.languages.type_names import BUILT_IN
from remit.brain.languages.typed_reader import Parameter

TYPE_NODES = frozenset(
    {"user_type", "nullable_type", "function_type", "parenthesized_type", "non_nullable_type"}
)
# The standard library's scope functions, by what their lambda gets and by what they give.
_AS_IT, _AS_THIS = frozenset({"let", "also", "takeIf", "takeUnless", "use"}), frozenset({"apply", "run"})
_SAME = frozenset({"also", "takeIf", "takeUnless", "apply", "copy"})
_COMPUTED = frozenset({"let", "run", "with", "use", "lazy", "remember", "rememberSaveable", "withContext"})
_UNWRAPPING = frozenset({"requireNotNull", "checkNotNull"})
_COLLECTING = frozenset(
    {"listOf", "mutableListOf", "setOf", "mutableSetOf", "arrayOf", "flowOf", "MutableStateFlow"}
)
_IN_STRING = re.compile(rb"(?<!\\)\$([A-Za-z_]\w*)").findall


class KotlinExpressions(JvmReader):
    lambdas = ("lambda_literal",)
    literals = ("character_literal",)
    skipped = ("line_comment", "block_comment", "label", "shebang", "visibility_modifier", "member_modifier")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self._objects: set[str] = set()  # names with a class for a type: calling one means `invoke`

    # Types

    def type_of(self, node: Node | None) -> str:
        if not node or node.type == "user_type" or "->" not in self.text(node):
            return super().type_of(node)
        children = [each for each in parts(node) if each.type != "type_modifiers"]
        if node.type != "function_type":
            return self.type_of(children[0]) if children else UNKNOWN
        *receiver, given, result = children
        takes = [self.type_of(parts(x)[-1] if x.type == "parameter" else x) for x in parts(given)]
        return self.function_type(takes, self.type_of(result), *map(self.type_of, receiver[:1]))

    def on_user_type(self, node: Node) -> str:
        return self.type_of(node)

    def note_type(self, name: str, value: str) -> None:
        if value.endswith(".*") and value[:-2] not in BUILT_IN:
            self._objects.add(name)

    def receive(self, value: str, scope: int, at: int) -> None:
        """In this scope, `this` is `value`, and its members need no receiver."""
        self.scopes[self.scope].opens += ((value, scope, at),)
        self.this = self.outside(value, at, scope)

    # Variables

    def variable(self, node: Node) -> tuple[Node, str]:
        name, *declared = [each for each in parts(node) if each.type != "annotation"]
        return name, self.type_of(declared[-1]) if declared else UNKNOWN

    def variables(self, node: Node, value: str, at: int) -> None:
        if node.type != "variable_declaration":
            for each in parts(node):
                self.variables(each, UNKNOWN, at)
            return
        name, declared = self.variable(node)
        if value[:1].isupper() and value.endswith(".()"):
            self._objects.add(self.text(name))
        self.local(self.text(name).strip("`"), value if declared == UNKNOWN else declared, at)

    def on_for_statement(self, node: Node) -> None:
        mark = self.enter()
        variable, source, *body = [each for each in parts(node) if each.type not in ("label", "annotation")]
        self.variables(variable, step(self.visit(source), "[]"), source.end_byte)
        for each in body:
            self.visit(each)
        self.leave(mark)

    def on_catch_block(self, node: Node) -> None:
        mark = self.enter()
        *_, name, declared, body = parts(node)
        self.local(self.text(name), self.type_of(declared))
        self.walk(body)
        self.leave(mark)

    def on_if_expression(self, node: Node) -> str:
        children, mark, value = parts(node), self.enter_branch(), UNKNOWN
        if values := [self.visit(each) for each in children[:2]]:
            value = self.outside(values[-1], children[:2][-1].end_byte)
        self.leave(mark)
        for each in children[2:]:
            self.visit(each)
        return value

    def on_is_expression(self, node: Node) -> str:
        subject, *_, tested = parts(node)
        name, value = self.visit(subject), self.type_of(tested)
        if node.children[1].type == "is":
            self.narrow(name, value, node.end_byte)
        return "Boolean.*"

    def on_when_expression(self, node: Node) -> None:
        mark, name = self.enter(), ""
        for child in parts(node):
            inner = parts(child)
            if child.type == "when_subject" and inner:
                name = self.visit(inner[-1])
                if inner[0].type == "variable_declaration":
                    self.variables(inner[0], name, child.end_byte)
                    name = self.text(parts(inner[0])[0])
            elif len(inner) == 2 and self.text(inner[0]).startswith("is "):
                branch = self.enter_branch()
                self.narrow(name, self.type_of(parts(inner[0])[-1]), inner[0].end_byte)
                self.visit(inner[1])
                self.leave(branch)
            else:
                self.walk(child)
        self.leave(mark)

    def on_assignment(self, node: Node) -> None:
        self.walk(node)
        target, value = self.text(node.child_by_field_name("left")), node.child_by_field_name("right")
        if value and target.removeprefix("this.") == "testTag":
            app_facts.test_tag(self, self.text(value), value)
        elif target == "uriPattern":
            note_link(self, value)

    # Expressions

    def on_identifier(self, node: Node) -> str:
        name = self.text(node)
        if name in ("null", "true", "false"):
            return UNKNOWN if name == "null" else "Boolean.*"
        return super().on_identifier(node)

    def on_this_expression(self, node: Node) -> str:
        label = self.text(node).partition("@")[2]
        return f"{label}.*" if label[:1].isupper() else UNKNOWN if label else self.this

    on_super_expression = JvmReader.parent

    def on_number_literal(self, node: Node) -> str:
        return "Long.*" if self.source[node.end_byte - 1] == ord("L") else "Int.*"

    def on_float_literal(self, node: Node) -> str:
        return "Float.*" if self.source[node.end_byte - 1] in b"fF" else "Double.*"

    def on_string_literal(self, node: Node) -> str:
        if b"$" in (text := self.source[node.start_byte : node.end_byte]):
            self.walk(node)
            for name in map(bytes.decode, _IN_STRING(text)):  # the grammar takes these for text
                if name not in self.locals:
                    self.use(name, node)
        return "String.*"

    on_multiline_string_literal = on_string_literal

    on_parenthesized_expression = on_unary_expression = on_as_expression = JvmReader.inner
    on_annotated_expression = on_property_delegate = JvmReader.inner

    def on_value_argument(self, node: Node) -> None:
        self.visit(parts(node)[-1])

    def on_return_expression(self, node: Node) -> None:
        for child in parts(node)[node.child_by_field_name("label") is not None :]:
            self.visit(child)

    def on_index_expression(self, node: Node) -> str:
        return step(self.first(node), "[]")

    def on_binary_expression(self, node: Node) -> str:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        operator = self.text(node.child_by_field_name("operator"))
        if operator == ">" and left and right and right.type == "lambda_literal" and len(parts(left)) == 2:
            function, generic = parts(left)  # the grammar takes `entry<Key> { }` for comparisons
            self.visit(generic)
            return self._call(node, function, generic, None, right)
        value = self.visit(left)
        self.visit(right)
        return value if operator == "?:" or (operator == "+" and value == "String.*") else UNKNOWN

    def on_infix_expression(self, node: Node) -> str:
        left, name, *right = parts(node)
        callee = self.selected(self._chain(left)[0], name)
        return step(self.call(callee, name, [self.visit(each) for each in right]), "()")

    def on_callable_reference(self, node: Node) -> str:
        *receiver, name = parts(node) or [node]
        value = self.selected(self.type_of(receiver[0]), name) if receiver else self.text(name)
        self.use(value, node)
        return value

    def on_navigation_expression(self, node: Node) -> str:
        self.use(value := self._chain(node)[0], node)
        return value

    def _chain(self, node: Node) -> tuple[str, Node]:
        """As `visit`, with the node of its last name, but the caller records the reference."""
        kind = node.type
        if kind == "identifier":
            return self.text(node).strip("`") or UNKNOWN, node
        if kind == "navigation_expression":
            name = node.named_children[-1]
            receiver = self._chain(node.named_children[0])[0]
            return self.selected("?" if receiver == FOREIGN else receiver, name), name
        # The grammar binds these tighter than a call or a dot: `!a.b()`, `a + b<C>()`.
        if kind == "unary_expression" and (inner := node.child_by_field_name("argument")):
            return self._chain(inner)
        if kind in ("binary_expression", "infix_expression") and len(children := parts(node)) > 1:
            self.visit(children[0])
            return self._chain(children[-1])
        return self.visit(node), node

    # Calls

    def on_call_expression(self, node: Node) -> str:
        function, *rest = parts(node)
        if function.type == "call_expression" and [each.type for each in rest] == ["annotated_lambda"]:
            function, *before = parts(function)
            rest = before + rest
        by_type = {each.type: each for each in rest}
        trailing = next(reversed(parts(by_type.get("annotated_lambda"))), None)
        generic, given = by_type.get("type_arguments"), by_type.get("value_arguments")
        return self._call(node, function, generic, given, trailing)

    def _call(
        self, node: Node, function: Node, generic: Node | None, given: Node | None, trailing: Node | None
    ) -> str:
        callee, name = self._chain(function)
        receiver, _, word = callee.rpartition(".")
        if word in NOTABLE:
            note_call(self, name, node, generic, given)
        arguments = self.arguments(given, callee)
        subject = arguments[0] if callee == "with" and arguments else receiver
        if trailing and subject and word in _AS_IT:
            arguments.append(self.closure(trailing, self.function_type([subject], UNKNOWN)))
        elif trailing and subject and (word in _AS_THIS or word == "with"):
            arguments.append(self.closure(trailing, this=subject))
        elif trailing:
            arguments.append(self.argument(trailing, callee, -1))
        if word in self._objects:
            self.call(f"{callee}.invoke", name, arguments)
        value = self.result(
            self.call(callee, name, arguments) if name.type == "identifier" else callee, name, generic
        )
        first = arguments[0].rpartition("=")[2] if arguments else UNKNOWN
        if receiver and word in _SAME:
            return receiver
        if trailing and (word in _COMPUTED or (receiver and word in ("map", "mapNotNull"))):
            return step(arguments[-1], "()" if word in _COMPUTED else "().+")
        if callee in _COLLECTING:
            return f"{self.typed(self.text(generic)[1:-1], generic) if generic else first}.+"
        return first if callee in _UNWRAPPING else value

    def arguments(self, node: Node | None, callee: str) -> list[str]:
        found = []
        for position, each in enumerate(parts(node)):
            *before, value = parts(each) or [each]
            if before and before[-1].type == "identifier":
                found.append(f"{self.text(before[-1]).strip('`')}={self.visit(value)}")
            else:
                found.append(self.argument(value, callee, position))
        return found

    def closure(self, node: Node, expected: str = UNKNOWN, this: str = "") -> str:
        outer, mark, body = self.scope, self.enter(), parts(node)
        names = [("it", UNKNOWN)] * (b"it" in self.source[node.start_byte : node.end_byte])
        if body and body[0].type == "lambda_parameters":
            names = []
            for each in parts(body.pop(0)):
                if each.type == "variable_declaration":
                    name, declared = self.variable(each)
                    names.append((self.text(name), declared))
                else:
                    self.variables(each, UNKNOWN, 0)
                    names.append(("_", UNKNOWN))
        if this:
            self.receive(this, outer, node.start_byte)
        else:
            self.expect(expected, names, node)
            if expected[0] not in "?!%":
                self.scopes[self.scope].opens = ((f"{expected}.this", outer, node.start_byte),)
        self.gives([UNKNOWN, *map(self.visit, body)][-1], node.end_byte)
        return self.leave_function(mark)

    on_lambda_literal = closure

    def on_anonymous_function(self, node: Node) -> None:
        mark = self.enter()
        for child in parts(node):
            if child.type == "function_value_parameters":
                self.expect(UNKNOWN, [each[:2] for each in self.parameters(child)], node)
            else:
                self.visit(child)
        self.leave(mark)

    def parameters(self, node: Node) -> list[Parameter]:
        raise NotImplementedError
