"""Swift's declarations. `swift_imports.py` says what the shapes of its names mean."""

import re

from tree_sitter import Node

from remit.brain.facts import UNKNOWN
from remit.brain.languages.reader import step
from remit.brain.languages.steps import items
from remit.brain.languages.swift_expressions import SwiftExpressions
from remit.brain.languages.swift_imports import OPTIONAL, REST, TARGETS
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts

_TARGET = re.compile(r'\.(?:target|\w+Target|macro|plugin)\s*\(\s*name:\s*"([^"]+)"')
_KINDS = {"protocol": "interface", "actor": "class"}
_IS_PRIVATE = re.compile(r"private\b(?!\s*\()").search
_IS_TEST = re.compile(r"@Test\b").search
_BODIES = ("function_body", "computed_property")


class SwiftReader(SwiftExpressions):
    literals = ("integer_literal", "real_literal", "boolean_literal")
    skipped = ("comment", "multiline_comment", "value_argument_label", "directive", "key_path_expression")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.facts.exports = self.new_scope()  # the file's names that are not private
        if path.rpartition("/")[2] == "Package.swift":
            _, *pieces = _TARGET.split(source.decode("utf-8", "replace"))
            folders = [
                found[1] if (found := re.search(r'\bpath:\s*"([^"]+)"', each)) else ""
                for each in pieces[1::2]
            ]
            # A dependency names a target in the same words, without its path.
            pairs = sorted(zip(pieces[::2], folders, strict=True))
            self.facts.settings[TARGETS] = dict(pairs)

    def on_import_declaration(self, node: Node) -> None:
        name = self.text(parts(node)[-1]).partition(".")[0]
        self.add_import(name)

    def _declared(self, name: Node, kind: str, node: Node, holds: str = UNKNOWN) -> int:
        number = self.declare(name, kind, node, holds)
        modifiers = node.children[0]
        if modifiers.type == "modifiers":
            self.walk(modifiers)
        if not self.scope and not (modifiers.type == "modifiers" and _IS_PRIVATE(self.text(modifiers))):
            self.bind(self.text(name), f"@{number}", 0, self.facts.exports)
        return number

    # Types

    def on_class_declaration(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")):
            return
        kind, mark = self.text(node.child_by_field_name("declaration_kind")), self.mark()
        if kind == "extension":
            definition = self.definitions[number := self.define(name, kind, node)]
            definition.accepts = definition.name.partition("<")[0] if name.type == "user_type" else "Array"
            definition.name = definition.accepts.rpartition(".")[2]
            self.visit(name)
        else:
            number = self._declared(name, _KINDS.get(kind, kind), node)
        self._generics(node)
        listed = [
            each.named_children[-1] for each in node.named_children if each.type == "inheritance_specifier"
        ]
        self.enter_type(number, [(self.visit(each), each) for each in listed])
        for parameter in self._type_parameters(node):  # its extensions see them too
            self.bind(parameter, self.locals[f"<{parameter}"])
        self.visit(node.child_by_field_name("body"))
        self.leave(mark)

    on_protocol_declaration = on_class_declaration
    on_class_body = on_enum_class_body = on_protocol_body = SwiftExpressions.body

    def _type_parameters(self, node: Node) -> list[str]:
        lists = [child for child in node.named_children if child.type == "type_parameters"]
        return [
            self.text(each.named_child(0))
            for child in lists
            for each in parts(child)
            if each.type == "type_parameter"
        ]

    def _generics(self, node: Node) -> None:
        for name in self._type_parameters(node):
            self.local(f"<{name}", UNKNOWN)
        for child in node.named_children:
            for each in parts(child) if child.type in ("type_parameters", "type_constraints") else ():
                pair = parts(each.named_children[0] if each.type == "type_constraint" else each)
                if len(pair) == 2 and each.type != "type_constraints":
                    self.local(f"<{self.text(pair[0])}", self.visit(pair[1]).removesuffix(".*"))

    def on_typealias_declaration(self, node: Node) -> None:
        name, *shapes = node.children_by_field_name("name")
        mark = self.mark()
        self._generics(node)
        value = self.visit(shapes[0] if shapes else None).removesuffix(".*")
        self.leave(mark)
        self._declared(name, "type", node, value)

    on_associatedtype_declaration = on_typealias_declaration

    def on_enum_entry(self, node: Node) -> None:
        for name in node.children_by_field_name("name"):
            self.declare(name, "constant", node, step(self.this, "*"))
        for contents in node.children_by_field_name("data_contents"):
            for each in contents.children_by_field_name("name"):
                self.visit(each)

    # Members

    def on_property_declaration(self, node: Node) -> None:
        groups: list[list[Node]] = []
        for child in parts(node):
            if child.type == "pattern":
                groups.append([child])
            elif groups:
                groups[-1].append(child)
        is_member = self.scopes[self.scope].has_members
        for pattern, *rest in groups:
            shapes = [each for each in rest if each.type == "type_annotation"]
            declared = self.visit(shapes[0]) if shapes else UNKNOWN
            name, mark = pattern.child_by_field_name("bound_identifier"), self.mark()
            number, value = -1, UNKNOWN
            if name and (is_member or not self.scope):
                number = self._declared(name, "property" if is_member else "variable", node)
            for each in rest:
                if each.type in ("computed_property", "willset_didset_block"):
                    self.scope = self.new_scope(number)
                    self.local("newValue", declared)
                    self.local("oldValue", declared)
                    self.walk(each)
                    self.leave(mark)
                elif each not in shapes:
                    value = self.expecting(declared, each)
            value = declared if shapes else value
            if number >= 0:
                self.hold(number, value)
            else:
                self.match(pattern, value, is_binding=True)

    on_protocol_property_declaration = on_property_declaration

    def on_function_declaration(self, node: Node) -> None:
        word = node.type.partition("_")[0]
        keywords = [each for each in node.children if each.type == word and not each.is_named]
        name = (
            keywords[0]
            if word in ("init", "deinit", "subscript") and keywords
            else node.child_by_field_name("name")
        )
        if not name:
            return
        outer, kind = self.scope, "method" if self.scopes[self.scope].has_members else "function"
        if node.children[0].type == "modifiers" and _IS_TEST(self.text(node.children[0])):
            kind = "test"
        number = self._declared(name, kind, node)
        definition, mark = self.definitions[number], self.enter(number)
        self._generics(node)
        labels: list[str] = []
        values, result, before = [], UNKNOWN, ""
        for child in node.children:
            if child.type == "parameter":
                label, value = self._parameter(child)
                labels.append(label)
                values.append(value)
            elif before == "=" and labels:
                labels[-1] += OPTIONAL
                self.visit(child)
            elif before == "->":
                self.gives(result := self.visit(child))
            elif child.type in _BODIES:
                self.walk(child)
            before = child.type
        is_required = node.parent is not None and node.parent.type == "protocol_body"
        definition.accepts = "CR"[is_required] + ",".join(labels)
        definition.signature = f"({''.join(each.rstrip(OPTIONAL + REST) + ':' for each in labels)})"
        if values:  # a trailing closure is taken to be the last
            self.takes(values[-1:])
        if word == "subscript":
            self.bind("[]", result, 0, outer)
        self.leave(mark)

    on_init_declaration = on_deinit_declaration = on_subscript_declaration = on_function_declaration
    on_protocol_function_declaration = on_function_declaration

    def _parameter(self, node: Node) -> tuple[str, str]:
        name, *shapes = node.children_by_field_name("name")
        label = self.text(node.child_by_field_name("external_name") or name).strip("`")
        value = self.visit(shapes[0] if shapes else None)
        if node.children[-1].type == "...":
            label, value = label + REST, items(value)
        self.local(self.text(name), value)
        return label, value
