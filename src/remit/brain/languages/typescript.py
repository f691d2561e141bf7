"""TypeScript and TSX: JavaScript, and what its types say about values. Type arguments are not substituted."""

import re

from tree_sitter import Node

from remit.brain.facts import FOREIGN, UNKNOWN, USES
from remit.brain.languages.javascript import JavaScriptReader
from remit.brain.languages.reader import step
from remit.brain.languages.tree_reader import line_of, parts

_TRANSPARENT = frozenset(
    {"Promise", "PromiseLike", "Awaited", "Readonly", "Partial", "Required", "NonNullable", "Pick", "Omit"}
)
_COLLECTIONS = frozenset(
    {"Array", "ReadonlyArray", "Set", "ReadonlySet", "Iterable", "Map", "ReadonlyMap", "WeakMap", "Record"}
)
_NAMES = ("type_identifier", "nested_type_identifier")
_MOST_TYPES = 6
# A line that ends a type, blank or comment lines, and the last blank before a `<` that starts a line.
_UNENDED = re.compile(
    rb"(?m)^([ \t]*+[^\s/*].*(?<=[\w>\]})])\r?\n(?:[ \t]*+(?:[/*].*)?\r?\n)*+[ \t]*)[ \t](?=<)"
)


class TypeScriptReader(JavaScriptReader):
    def parse(self, source: bytes) -> Node:
        """The grammar wants a semicolon before a generic call signature, which TypeScript doesn't."""
        root = super().parse(source)
        if (
            root.has_error
            and not self.path.endswith("x")
            and (ended := _UNENDED.sub(rb"\1;", source)) != source
        ):
            return super().parse(ended)
        return root

    def types(self, node: Node | None) -> list[str]:
        if node is None:
            return []
        kind, inner = node.type, parts(node)
        if kind in _NAMES:
            return [step(self._type_name(node), "*")]
        if kind == "generic_type":
            return self._generic(node)
        if kind == "predefined_type":
            return [FOREIGN] if self.text(node) in ("string", "number", "boolean") else []
        if kind == "this_type":
            return ["this"]
        if kind == "object_type":
            return [self.members(node, -1, [])]
        if kind in ("function_type", "constructor_type"):
            return [self.function(node)]
        if kind == "type_query":
            return [self.visit(child) for child in inner]
        found = [self.types(child) for child in inner]
        values = list(dict.fromkeys(value for each in found for value in each))[:_MOST_TYPES]
        if kind in ("array_type", "tuple_type"):
            return [f"{value}.+" for value in values] or ["?.+"]
        if kind == "lookup_type":
            key = self.text(inner[-1]).strip("'\"")
            is_member = inner[-1].type == "literal_type" and key.isidentifier()
            return [step(value, key if is_member else "[]") for value in found[0]]
        if kind == "conditional_type":
            return [value for each in found[2:] for value in each][:_MOST_TYPES]
        if kind == "intersection_type" or (kind == "union_type" and len(values) > 1):
            record = self.new_scope(has_members=True)  # one value, so that it can stand for a parameter
            self.scopes[record].opens = tuple((value, self.scope, 0) for value in values)
            self.scopes[record].returns = tuple((step(value, "()"), self.scope, 0) for value in values)
            self.scopes[record].takes = tuple(
                (step(values[0], f"({n}"), self.scope, 0) for n in range(2) if values
            )
            return (
                values if kind == "union_type" and any(each[-1] == "+" for each in values) else [f"%{record}"]
            )
        return [] if "predicate" in kind or kind in ("index_type_query", "literal_type") else values

    def _type_name(self, node: Node | None) -> str:
        name = self.chain(node)
        if node:
            self.refer(name, USES, line_of(node), node.start_byte)
        return name

    def _generic(self, node: Node) -> list[str]:
        name = self._type_name(node.child_by_field_name("name"))
        arguments = [self.types(each) for each in parts(node.child_by_field_name("type_arguments"))] or [[]]
        if name in _TRANSPARENT:
            return arguments[0]
        if name in _COLLECTIONS:
            return [f"{value}.+" for value in arguments[-1]] or ["?.+"]
        if name in ("ReturnType", "InstanceType"):
            return [step(value, "()") for value in arguments[0]]
        return [step(name, "*")]

    def type_parameters(self, node: Node) -> None:
        for parameter in parts(node.child_by_field_name("type_parameters")):
            bounds = self.types(
                parameter.child_by_field_name("constraint") or parameter.child_by_field_name("value")
            )
            self.bind(self.text(parameter.child_by_field_name("name")), bounds[0] if bounds else UNKNOWN)

    def parameter(self, node: Node, name: Node, values: list[str]) -> None:
        """`constructor(private repo: Repo)` declares a field."""
        modifiers = [child for child in node.children if child.start_byte < name.start_byte]
        for decorator in modifiers:
            self.visit(decorator)
        if any(child.type in ("accessibility_modifier", "readonly") for child in modifiers):
            record = max(self.scopes[self.record].parent, 0)
            number = self.define(name, "field", node, record)
            self.definitions[number].holds = tuple((value, self.scope, 0) for value in values)
            self.bind(self.text(name), f"@{number}", 0, record)

    def heritage(self, node: Node) -> list[tuple[str, Node]]:
        bases = []
        for clause in parts(node) if node.type == "class_heritage" else [node]:
            for base in parts(clause):
                if base.type == "type_arguments":
                    self.types(base)
                elif base.type == "generic_type" and self.text(base.named_child(0)) in _TRANSPARENT:
                    bases += [(value.removesuffix(".*"), base) for value in self.types(base)]
                else:
                    self.types(base.child_by_field_name("type_arguments"))
                    bases.append((self.chain(base.child_by_field_name("name") or base), base))
        return bases

    def on_interface_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            number = self.declare(name, "interface", node)
            around, self.scope = self.scope, self.new_scope()
            self.type_parameters(node)
            clauses = [child for child in parts(node) if child.type == "extends_type_clause"]
            self.members(
                node.child_by_field_name("body"), number, self.heritage(clauses[0]) if clauses else []
            )
            self.scope = around

    def on_type_alias_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            number = self.declare(name, "type", node)
            around, self.scope = self.scope, self.new_scope(number)
            self.type_parameters(node)
            values = self.types(node.child_by_field_name("value"))
            self.definitions[number].holds = tuple((value, self.scope, 0) for value in values)
            self.scope = around

    def on_enum_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            body = self.new_scope(self.declare(name, "enum", node), has_members=True)
            for member in parts(node.child_by_field_name("body")):
                key = member.child_by_field_name("name") or member
                self.visit(member.child_by_field_name("value"))
                if key.type == "property_identifier":
                    self.bind(self.text(key), f"@{self.define(key, 'constant', member, body)}", 0, body)

    def on_internal_module(self, node: Node) -> None:
        name, block = node.child_by_field_name("name"), node.child_by_field_name("body")
        if not (name and block):
            return
        owner = self.declare(name, "namespace", node) if name.type == "identifier" else -1
        around = self.scope, self.namespace, self._declared
        self.scope = self.new_scope(owner, has_members=True)
        self.scope = self.namespace = self.new_scope()
        self._declared = []
        self.walk(block)
        self.scope, self.namespace, self._declared = around

    on_module = on_internal_module

    def on_call_signature(self, node: Node) -> None:
        """The first gives the result. A callback may be for any of the first few."""
        record, signature = self.scopes[self.record], self.scopes[int(self.function(node)[1:])]
        record.returns = record.returns or signature.returns
        for position, taken in enumerate(signature.takes):
            if position == len(record.takes):
                record.takes += ((f"%{self.new_scope()}.()", self.scope, 0),)
            choices = self.scopes[int(record.takes[position][0][1:-3])]
            choices.returns = (*choices.returns, taken)[:_MOST_TYPES]

    def on_construct_signature(self, node: Node) -> None:
        self.function(node)

    def on_index_signature(self, node: Node) -> None:
        self.types(node.child_by_field_name("type"))

    def on_as_expression(self, node: Node) -> str:
        inner = parts(node)
        value = self.visit(inner[0])
        declared = self.types(inner[1]) if len(inner) > 1 else []
        return declared[0] if declared and node.type == "as_expression" else value

    on_satisfies_expression = on_non_null_expression = on_instantiation_expression = on_as_expression
    on_abstract_class_declaration = JavaScriptReader.on_class_declaration
    on_function_signature = JavaScriptReader.on_function_declaration
    on_method_signature = on_abstract_method_signature = JavaScriptReader.on_method_definition
    on_public_field_definition = on_property_signature = JavaScriptReader.on_field_definition
