"""C#'s declarations. `csharp_overloads.py` says what the shapes of its names mean."""

from tree_sitter import Node

from remit.brain.facts import SUPER, UNKNOWN
from remit.brain.languages.csharp_expressions import CSharpExpressions
from remit.brain.languages.csharp_imports import GLOBAL
from remit.brain.languages.csharp_overloads import ARRAY, OPTIONAL, REST, tag
from remit.brain.languages.namespaces import NAMESPACES
from remit.brain.languages.overloads import CONSTRUCTOR
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts

_TESTS = frozenset({"Fact", "Theory", "Test", "TestCase", "TestCaseSource", "TestMethod", "DataTestMethod"})
_KINDS = {"interface_declaration": "interface", "struct_declaration": "struct", "enum_declaration": "enum"}
_NAMELESS = {
    "constructor_declaration": CONSTRUCTOR,
    "destructor_declaration": "Finalize",
    "operator_declaration": "operator",
    "conversion_operator_declaration": "operator",
    "indexer_declaration": "this",
}


class CSharpReader(CSharpExpressions):
    literals = ("null_literal",)
    skipped = ("comment", "preproc_if", "preproc_elif", "preproc_region", "preproc_pragma", "modifier")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self._namespace = ""
        self.facts.settings[NAMESPACES] = {"": [0]}

    # Namespaces

    def on_using_directive(self, node: Node) -> None:
        words, target = {child.type for child in node.children}, parts(node)[-1]
        alias = node.child_by_field_name("name")
        if alias and alias != target:
            self.local(f"<{self.text(alias)}", self.type_of(target).removesuffix(".*"))
            return
        name, scope = "".join(self.text(target).split()).removeprefix("global::"), self.scopes[self.scope]
        if "static" in words:
            around, _, last = name.partition("<")[0].rpartition(".")
            value = f"{self.add_import(f'{around} {self._namespace}')}.{last}~T{int('<' in name)}"
        else:
            value = self.add_import(f"{name} {self._namespace}", (GLOBAL,) * ("global" in words))
        scope.opens += ((value, self.scope, 0),)

    def on_namespace_declaration(self, node: Node) -> None:
        mark, around, name = self.mark(), self._namespace, node.child_by_field_name("name")
        for word in self.text(name).split("."):
            self._namespace = f"{self._namespace}.{word.strip()}".lstrip(".")
            self.scope = self.new_scope()
            self.scopes[self.scope].opens = ((self.add_import(self._namespace), 0, 0),)
        self.facts.settings[NAMESPACES].setdefault(self._namespace, []).append(self.scope)
        if len(self._namespace) > len(self.facts.package) - len("cs:"):
            self.facts.package = f"cs:{self._namespace}"
        self.members(child for child in node.named_children if child != name)
        if node.type == "namespace_declaration":
            self.leave(mark)
            self._namespace = around

    on_file_scoped_namespace_declaration = on_namespace_declaration

    on_declaration_list = CSharpExpressions.body

    # Types

    def on_class_declaration(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")):
            return
        number, mark = self.declare(name, _KINDS.get(node.type, "class"), node), self.mark()
        children = {child.type: child for child in node.named_children}
        self.definitions[number].accepts = f"T{self._generics(node)}"
        listed = parts(children.get("base_list"))
        bases = [(self.type_of(each, is_base=True), each) for each in listed if each.type != "argument_list"]
        self.enter_type(number, bases)
        for parameter, value, _ in self._parameters(children.get("parameter_list")):
            if node.type == "record_declaration":
                self.declare(parameter, "property", parameter, value)
            else:
                self.bind(self.text(parameter), value)
        for child in (*listed, *node.named_children):
            if child.type in ("argument_list", "attribute_list"):
                self.walk(child)
        self.visit(node.child_by_field_name("body"))
        self.leave(mark)

    on_struct_declaration = on_interface_declaration = on_class_declaration
    on_record_declaration = on_enum_declaration = on_class_declaration

    def _generics(self, node: Node) -> int:
        """Declare the type parameters, and count them."""
        count = 0
        for child in node.named_children:
            if child.type == "type_parameter_list":
                count = len(parts(child))
                for each in parts(child):
                    self.local(f"<{self.text(each.child_by_field_name('name'))}", UNKNOWN)
            elif child.type == "type_parameter_constraints_clause":
                name, *limits = parts(child)
                values = [self.type_of(each.child_by_field_name("type")) for each in limits]
                self.local(f"<{self.text(name)}", self.either(values, 0).removesuffix(".*"))
        return count

    def on_enum_member_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            self.declare(name, "constant", node, f"{self.this}.*")
            self.visit(node.child_by_field_name("value"))

    def on_delegate_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            mark = self.mark()
            count = self._generics(node)
            values = [value for _, value, _ in self._parameters(node.child_by_field_name("parameters"))]
            value = self.function_type(values, self.type_of(node.child_by_field_name("type")))
            self.leave(mark)
            self.definitions[self.declare(name, "type", node, value)].accepts = f"T{count}"

    # Members

    def on_field_declaration(self, node: Node) -> None:
        *attributes, declaration = parts(node)
        for each in attributes:
            self.visit(each)
        shape, *declarators = parts(declaration)
        value = self.type_of(shape)
        for declarator in declarators:
            name, *rest = parts(declarator)
            self.declare(name, "field", node if len(declarators) == 1 else declarator, value)
            for each in rest:
                self.expecting(value, each)

    on_event_field_declaration = on_field_declaration

    def on_property_declaration(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")):
            return
        value = self.type_of(node.child_by_field_name("type"))
        mark = self.enter(self.declare(name, "property", node, value))
        self.gives(value)
        self.local("value", value)
        self._attributes(node)
        self.visit(node.child_by_field_name("accessors"))
        self.expecting(value, node.child_by_field_name("value"))
        self.leave(mark)

    on_event_declaration = on_property_declaration

    def on_method_declaration(self, node: Node) -> None:
        name, kind = node.child_by_field_name("name") or node.child_by_field_name("parameters"), "method"
        if not name:
            return
        if node.type == "local_function_statement":
            kind = "function"
        elif self._attributes(node) & _TESTS:
            kind = "test"
        number, outer = self.define(name, kind, node), self.scope
        definition = self.definitions[number]
        definition.name = _NAMELESS.get(node.type, definition.name)
        if not any(child.type == "explicit_interface_specifier" for child in node.named_children):
            self.bind(definition.name, f"@{number}")
        mark = self.enter(number)
        self._generics(node)
        listed = node.child_by_field_name("parameters")
        parameters = self._parameters(listed)
        is_extension = bool(parameters) and any(
            self.text(each) == "this" for each in parts(listed)[0].children
        )
        definition.accepts = "MX"[is_extension] + ",".join(each for _, _, each in parameters)
        definition.signature = f"({', '.join(self.text(each) for each, _, _ in parameters)})"
        if is_extension:
            host = parameters[0][1]
            definition.attached_to = host[:-2] if host.endswith(".*") else UNKNOWN
        if any("%" in value or "~T" in value for _, value, _ in parameters):
            self.takes([value for _, value, _ in parameters[is_extension:]])
        result = self.type_of(node.child_by_field_name("returns") or node.child_by_field_name("type"))
        self.gives(result)
        if node.type == "indexer_declaration":
            self.bind("[]", result, 0, outer)
        for parameter, value, _ in parameters:
            self.local(self.text(parameter), value)
        for child in node.named_children:
            if child.type in ("block", "constructor_initializer", "accessor_list", "arrow_expression_clause"):
                self.expecting(result, child)
        self.leave(mark)

    on_constructor_declaration = on_destructor_declaration = on_method_declaration
    on_operator_declaration = on_conversion_operator_declaration = on_method_declaration
    on_indexer_declaration = on_local_function_statement = on_method_declaration

    def on_constructor_initializer(self, node: Node) -> None:
        host = SUPER if any(child.type == "base" for child in node.children) else self.this
        if parts(arguments := node.named_children[-1]):
            self.invoke(f"{host}.{CONSTRUCTOR}~M", node.children[1], arguments)

    def _parameters(self, node: Node | None) -> list[tuple[Node, str, str]]:
        """Each one's name, its value, and its type as `accepts` writes it."""
        if node is None:
            return []
        found = []
        for each in parts(node):
            if each.type == "parameter" and (name := each.child_by_field_name("name")):
                value = self.type_of(each.child_by_field_name("type"))
                found.append((name, value, tag(value) + OPTIONAL * (each.end_byte > name.end_byte)))
        if name := node.child_by_field_name("name"):  # after `params`
            found.append((name, self.type_of(node.child_by_field_name("type")), ARRAY + REST))
        return found

    def _attributes(self, node: Node) -> set[str]:
        lists = [child for child in node.named_children if child.type == "attribute_list"]
        return {
            self.on_attribute(each) for child in lists for each in parts(child) if each.type == "attribute"
        }

    def on_attribute(self, node: Node) -> str:
        name, *arguments = parts(node)
        text = self.text(name).rpartition(".")[2].removesuffix("Attribute")
        if text.isidentifier():
            self.call(f"{text}Attribute~T0", name)
        for each in arguments:
            self.walk(each)
        return text
