"""PHP. A property's name keeps its `$`, which sets it apart from a method."""

import re

from tree_sitter import Node

from remit.brain.facts import FOREIGN, SHAPED, UNKNOWN
from remit.brain.languages.inlining_reader import InliningReader
from remit.brain.languages.namespaces import NAMESPACES
from remit.brain.languages.php_imports import FILE
from remit.brain.languages.reader import step
from remit.brain.languages.steps import item, items, reach
from remit.brain.languages.table import Language, is_test
from remit.brain.languages.tree_reader import parts

_NAMES = ("name", "qualified_name", "relative_name", "relative_scope")
_TAG = re.compile(r"@(?:phpstan-|psalm-)?(var|return|param)[ \t]+((?:[^\s<]|<[^>\n]*>)+)(?:[ \t]+(\$\w+))?")
_DOCUMENTED = re.compile(
    r"\??(?:(?:array|list|iterable)<(?:\w+, *)?([\\\w]+)>|([\\\w]+)(\[\])?(?:<.*>)?)"
).fullmatch


class PhpReader(InliningReader):
    literals = ("string", "integer", "float", "boolean", "nowdoc")
    skipped = ("comment", "text", "null", "primitive_type", "visibility_modifier")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.facts.settings[NAMESPACES] = {"": [0]}
        self.scopes[0].opens = ((self.add_import("\\"), 0, 0),)
        self._namespace, self._top, self._parent = "", 0, UNKNOWN
        self._aliases: dict[tuple[str, str], str] = {}  # by their shape and name
        self._imports: dict[str, str] = {}
        self._is_declared = False  # whether the function's result has a type

    # Names

    def on_namespace_definition(self, node: Node) -> None:
        self._namespace, self._aliases, self.scope = self.text(node.child_by_field_name("name")), {}, 0
        self.scope = self._top = self.new_scope()
        self.scopes[self.scope].opens = ((self.add_import(f"{self._namespace}\\"), 0, 0),)
        self.facts.settings[NAMESPACES].setdefault(self._namespace, []).append(self.scope)
        if body := node.child_by_field_name("body"):
            self.body(body)

    def on_namespace_use_declaration(self, node: Node) -> None:
        group = node.child_by_field_name("body")
        prefix = f"{self.text(node.named_children[0])}\\" if group else ""
        clauses = parts(group or node)
        for clause in clauses:
            full = (prefix + self.text(clause.named_child(0))).lstrip("\\")
            alias = self.text(clause.child_by_field_name("alias")) or full.rpartition("\\")[2]
            sorts = [each.child_by_field_name("type") for each in (clause, node if group else clauses[0])]
            self._aliases["" if any(sorts) else "T", alias] = full
            self._full(full)

    def _full(self, full: str) -> str:
        if full not in self._imports:
            self._imports[full] = self.add_import(full)
        return self._imports[full] + "." + full.rpartition("\\")[2]

    def _named(self, text: str, shape: str = "T") -> str:
        if shape and text in ("self", "static", "$this", "parent"):
            return self._parent if text == "parent" else self.this
        head, slash, rest = text.partition("\\")
        if alias := self._aliases.get(("T" if slash else shape, head)):
            full = alias + slash + rest
        elif not (slash or shape):  # a function is looked for in the global namespace too
            return text + SHAPED
        else:
            full = rest if not head else f"{self._namespace}\\{rest if head == 'namespace' else text}"
        return self._full(full.lstrip("\\")) + SHAPED + shape

    def on_require_expression(self, node: Node) -> None:
        self.walk(node)
        if found := re.search(r"""['"]([^'"$]+\.php)['"]""", self.text(node)):
            self.add_import(FILE + found[1])

    on_require_once_expression = on_include_expression = on_include_once_expression = on_require_expression

    # Types. Visiting one gives a value of that type.

    def on_named_type(self, node: Node) -> str:
        return step(self.use(self._named(self.text(node)), node), "*")

    def on_union_type(self, node: Node) -> str:
        return self.either([self.visit(each) for each in parts(node)], 0)

    on_optional_type = on_intersection_type = on_type_list = on_union_type

    def _documented(self, node: Node) -> dict[str, str]:
        """The types in the comment before a node, by variable or by tag."""
        comment, found = node.prev_sibling, {}
        for tag, shape, name in (
            _TAG.findall(self.text(comment)) if comment and comment.type == "comment" else ()
        ):
            values = []
            for each in shape.split("|"):
                if each == "$this":
                    values.append(step(self.this, "*"))
                elif match := _DOCUMENTED(each):
                    word = match[1] or match[2]
                    if not word.islower() or word in ("self", "static"):
                        value = step(self._named(word), "*")
                        values.append(items(value) if match[1] or match[3] else value)
            found[name or tag] = self.either(values, 0)
        return found

    def _typed(self, shape: Node | None, documented: str | None) -> str:
        value = self.visit(shape)
        return (documented or UNKNOWN) if value == UNKNOWN else value

    # Definitions

    def on_class_declaration(self, node: Node) -> str:
        name, around = node.child_by_field_name("name"), self._parent
        kind, mark = node.type.partition("_")[0], self.mark()
        if name:
            self.scope = self._top
            number = self.declare(name, kind, node)
        else:
            number = self.define(node.children[0], "class", node)
            self.definitions[number].name = "class"
        members = parts(node.child_by_field_name("body"))
        # A trait's method comes before the parent's.
        clauses = [each for each in members if each.type == "use_declaration"] + parts(node)
        bases, self._parent = [], UNKNOWN
        for clause in clauses:
            if clause.type in ("use_declaration", "base_clause", "class_interface_clause"):
                bases += [
                    (self._named(self.text(each)), each) for each in parts(clause) if each.type in _NAMES
                ]
                self._parent = bases[-1][0] if bases and clause.type == "base_clause" else self._parent
            elif clause.type in ("arguments", "attribute_list"):
                self.walk(clause)
        self.enter_type(number, bases)
        members.sort(key=lambda each: each.type != "property_declaration")
        self.members(each for each in members if each.type != "use_declaration")
        self.leave(mark)
        self._parent = around
        return f"@{number}"

    on_interface_declaration = on_trait_declaration = on_class_declaration
    on_enum_declaration = on_anonymous_class = on_class_declaration

    def on_property_declaration(self, node: Node) -> None:
        value = self._typed(
            node.child_by_field_name("type"), next(iter(self._documented(node).values()), None)
        )
        for each in parts(node):
            if each.type == "property_element":
                self.declare(each.named_children[0], "field", node, value)
                self.visit(each.child_by_field_name("default_value"))
            elif each.type in ("attribute_list", "property_hook_list"):
                self.walk(each)

    def on_const_element(self, node: Node) -> None:
        name, *rest = parts(node)
        value = self.visit(rest[-1] if rest else None)
        self.declare(name, "constant", node, value)

    def on_enum_case(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            self.declare(name, "constant", node, step(self.this, "*"))

    def on_function_definition(self, node: Node) -> str:
        name, around = node.child_by_field_name("name"), self._is_declared
        number, host = -1, self.scope
        if name:
            number = self.declare(name, "method" if node.type == "method_declaration" else "function", node)
        mark, documented = self.enter(number), self._documented(node) if name else {}
        if name:
            self.locals = {}
        self.visit(node.child_by_field_name("attributes"))
        shown = [
            self._parameter(each, documented, host) for each in parts(node.child_by_field_name("parameters"))
        ]
        if name:
            self.definitions[number].signature = f"({', '.join(shown)})"
        shape = node.child_by_field_name("return_type")
        self.gives(result := self._typed(shape, documented.get("return")))
        self._is_declared = result != UNKNOWN
        self._result(self.visit(node.child_by_field_name("body")))
        self._is_declared = around
        return self.leave_function(mark)

    on_method_declaration = on_anonymous_function = on_arrow_function = on_function_definition

    def _parameter(self, node: Node, documented: dict[str, str], host: int) -> str:
        name = node.child_by_field_name("name")
        value = self._typed(node.child_by_field_name("type"), documented.get(text := self.text(name)))
        self.local(text, items(value) if node.type == "variadic_parameter" else value)
        self.visit(node.child_by_field_name("default_value"))
        if name and node.type == "property_promotion_parameter":
            body, self.scope = self.scope, host
            self.declare(name, "field", name, value)
            self.scope = body
        return text

    def on_return_statement(self, node: Node) -> None:
        self._result(self.inner(node))

    def _result(self, value: str) -> None:
        if not self._is_declared and value != FOREIGN:
            self.gives(value)

    # Variables

    def on_expression_statement(self, node: Node) -> None:
        self.walk(node)
        for name, value in self._documented(node).items():
            if value != UNKNOWN:
                self.local(name, value)

    def on_assignment_expression(self, node: Node) -> str:
        value, target = self.visit(node.child_by_field_name("right")), node.named_children[0]
        if target.type == "variable_name":
            self.local(self.text(target), value)
        elif target.type == "list_literal":
            self._assign(target, UNKNOWN)
        elif self.visit(target).startswith(f"{self.this}.*.$"):
            self._store("$" + self.text(target).removeprefix("$this->"), value)
        return value

    def _store(self, name: str, value: str) -> None:
        """A property without a type holds what the class puts there."""
        members = self.scopes[self.definitions[int(self.this[1:])].body].names
        for bound in members.get(name, ()) if value != FOREIGN else ():
            field = self.definitions[int(bound[0][1:])]
            if not field.holds or field.holds[0][2]:
                field.holds = self.extended(field.holds, value, 1)

    def _assign(self, target: Node, value: str) -> None:
        if target.type == "variable_name":
            self.local(self.text(target), value)
            return
        for child in parts(target):
            self._assign(
                child,
                value if target.type != "list_literal" and child == target.named_children[-1] else UNKNOWN,
            )

    def on_foreach_statement(self, node: Node) -> None:
        source, target, *body = parts(node)
        self._assign(target, item(self.visit(source)))
        for each in body:
            self.visit(each)

    def on_catch_clause(self, node: Node) -> None:
        self.local(self.text(node.child_by_field_name("name")), self.visit(node.child_by_field_name("type")))
        self.visit(node.child_by_field_name("body"))

    def on_variable_name(self, node: Node) -> str:
        name = self.text(node)
        return step(self.this, "*") if name == "$this" else self.locals.get(name, UNKNOWN)

    # Expressions

    def on_name(self, node: Node) -> str:
        """A constant."""
        return self.use(name, node) if (name := self.text(node)).isupper() else UNKNOWN

    def _class(self, node: Node) -> str:
        return self._named(self.text(node)) if node.type in _NAMES else self.visit(node)

    def on_member_access_expression(self, node: Node) -> str:
        receiver, name = self._class(node.named_children[0]), node.named_children[-1]
        text = self.text(name)
        if node.type == "class_constant_access_expression" and text == "class":
            self.use(receiver, node)
            return FOREIGN
        if node.type.endswith("member_access_expression"):
            text = f"${text}" if name.type == "name" else ""
        return self.use(reach(receiver, text), node) if text.lstrip("$").isidentifier() else UNKNOWN

    on_nullsafe_member_access_expression = on_member_access_expression
    on_scoped_property_access_expression = on_class_constant_access_expression = on_member_access_expression

    def on_member_call_expression(self, node: Node) -> str:
        receiver, name = self._class(node.named_children[0]), node.child_by_field_name("name")
        self.visit(node.child_by_field_name("arguments"))
        if not name or name.type != "name":
            return UNKNOWN
        return self.call(reach(receiver, self.text(name) + SHAPED), name)

    on_nullsafe_member_call_expression = on_scoped_call_expression = on_member_call_expression

    def on_function_call_expression(self, node: Node) -> str:
        function, arguments = node.named_children[0], parts(node.child_by_field_name("arguments"))
        name = self.text(function) if function.type in _NAMES else ""
        if name in ("it", "test", "describe") and len(arguments) > 1 and is_test(self.path):  # Pest's
            mark = self.enter_test(arguments[0], node)
            self.visit(arguments[1])
            self.leave(mark)
            return UNKNOWN
        callee = self._named(name, "") if name else self.visit(function)
        for each in arguments:
            self.visit(each)
        return self.call(callee, function)

    def on_object_creation_expression(self, node: Node) -> str:
        shape, *arguments = parts(node)
        made = self._class(shape)
        for each in arguments:
            self.walk(each)
        return self.call(made, shape) if shape.type in _NAMES else step(made, "*")

    on_attribute = on_object_creation_expression

    def on_binary_expression(self, node: Node) -> str:
        left, *_, right = parts(node)
        operator, value = self.text(node.child_by_field_name("operator")), self.visit(left)
        if operator == "instanceof":
            self.use(self._class(right), right)
            return FOREIGN
        other = self.visit(right)
        return self.either([value, other], 0) if operator == "??" else UNKNOWN

    def on_subscript_expression(self, node: Node) -> str:
        return item(self.first(node))

    on_parenthesized_expression = on_clone_expression = InliningReader.inner
