"""Kotlin's declarations."""

import re

from tree_sitter import Node

from remit.brain.facts import SUPER, UNKNOWN
from remit.brain.languages.balance import Lexicon
from remit.brain.languages.kotlin_expressions import TYPE_NODES, KotlinExpressions
from remit.brain.languages.kotlin_repairs import best_tree
from remit.brain.languages.overloads import CONSTRUCTOR
from remit.brain.languages.tree_reader import parts
from remit.brain.languages.typed_reader import Parameter

_BODIES = ("class_body", "enum_class_body")
_FILE_CLASS = re.compile(r'@file:\s*JvmName\("(\w+)"').match


class KotlinReader(KotlinExpressions):
    needs_semicolons = False
    lexicon = Lexicon(r'(?<!\$)\$*+"(?:"")?|\'', nests_comments=True, templates=True, raw='"""')

    def read(self) -> None:
        stem = self.path.rpartition("/")[2].partition(".")[0]
        self.bind(f"{stem[:1].upper()}{stem[1:]}Kt", f"%{self.facts.exports}", 0, self.facts.exports)
        super().read()

    def parse(self, source: bytes) -> Node:
        return best_tree(super().parse, source)

    def on_package_header(self, node: Node) -> None:
        self.in_package(self.text(parts(node)[0]).replace("`", ""))

    def on_import(self, node: Node) -> None:
        name, *alias = [self.text(each).replace("`", "") for each in parts(node)]
        self.imports(name, *alias[:1], everything=any(each.type == "*" for each in node.children))

    def on_file_annotation(self, node: Node) -> None:
        if match := _FILE_CLASS(self.text(node)):  # what Java calls this file's top level
            number = self.declare(node, "object", node, called=match[1])
            self.definitions[number].body = self.facts.exports

    def _modifiers(self, children: list[Node]) -> list[str]:
        """Its keywords and its annotations' names."""
        if not children or children[0].type != "modifiers":
            return []
        self.walk(children[0])
        return [self.text(each).partition("(")[0] for each in children[0].named_children]

    # Types

    def on_class_declaration(self, node: Node) -> str:
        children = parts(node)
        by_type = {each.type: each for each in children}
        modifiers, name = self._modifiers(children), by_type.get("identifier")
        kind = "class" if node.type == "class_declaration" else "object"
        if "enum" in modifiers or any(each.type == "interface" for each in node.children):
            kind = "enum" if "enum" in modifiers else "interface"
        number = -1
        if node.type == "companion_object":
            number = self.declare(name or node, kind, node, called="" if name else "Companion")
            self.scopes[self.scope].opens += ((f"@{number}", self.scope, 0),)
        elif name:
            number = self.declare(name, kind, node, hidden="private" in modifiers)
        specifiers = [parts(each)[-1] for each in parts(by_type.get("delegation_specifiers"))]
        bases = [each if each.type in TYPE_NODES else parts(each)[0] for each in specifiers]
        mark = self.enter_type(number, [(self.text(x), x) for x in bases], by_type.get("type_parameters"))
        value = self.this
        if node.type == "object_declaration":
            self.bind("INSTANCE", value)
        if constructor := by_type.get("primary_constructor"):
            self._primary(parts(constructor)[-1])
        for specifier in specifiers:
            for each in parts(specifier)[1:] if specifier.type not in TYPE_NODES else ():
                self.visit(each)
        self.members(each for body in _BODIES for each in parts(by_type.get(body)))
        self.leave(mark)
        return value

    on_object_declaration = on_companion_object = on_object_literal = on_class_declaration

    def _primary(self, node: Node) -> None:
        for parameter in parts(node):
            children = parts(parameter)
            modifiers = self._modifiers(children)
            name, declared, *default = children[bool(modifiers) :]
            value = self.type_of(declared) + ".+" * ("vararg" in modifiers)
            self.note_type(self.text(name), value)
            if any(each.type in ("val", "var") for each in parameter.children):
                self.hold(self.declare(name, "property", parameter), value)
            else:  # the initializers see it
                self.bind(self.text(name), value)
            for each in default:
                self.visit(each)

    def on_enum_entry(self, node: Node) -> None:
        for child in parts(node):
            if child.type == "identifier":
                self.hold(self.declare(child, "constant", node), self.this)
            elif child.type == "class_body":
                mark = self.enter_type(-1, [], None)
                self.members(parts(child))
                self.leave(mark)
            else:
                self.visit(child)

    def on_type_alias(self, node: Node) -> None:
        if name := node.child_by_field_name("type"):
            number = self.declare(name, "type", node, hidden="private" in self._modifiers(parts(node)))
            self.hold(number, self.type_of(parts(node)[-1]).removesuffix(".*"))

    # Functions

    def on_function_declaration(self, node: Node) -> None:
        children = parts(node)
        modifiers = self._modifiers(children)
        if node.type == "secondary_constructor":
            name = next((each for each in node.children if each.type == CONSTRUCTOR), node)
            number = self.declare(name, CONSTRUCTOR, node, called=CONSTRUCTOR)
        elif named := node.child_by_field_name("name"):
            kind = "method" if self.scopes[self.scope].has_members else "function"
            before = node.prev_sibling  # a repair may have put its annotations outside it
            if b"@Composable" in self.source[before.end_byte if before else 0 : named.start_byte]:
                kind = "composable"
            number = self.declare(name := named, kind, node, hidden="private" in modifiers)
        else:
            return
        mark = self.enter(number)
        for child in children:
            kind = child.type
            if kind == "type_parameters":
                self.type_variables(child)
            elif kind == "function_value_parameters":
                self.declare_parameters(
                    number, self.parameters(child), inherits_defaults="override" in modifiers
                )
            elif kind in TYPE_NODES and child.start_byte < name.start_byte:
                self._extend(number, self.type_of(child))
            elif kind in TYPE_NODES:
                self.gives(self.type_of(child))
            elif kind == "function_body":
                value = self.inner(child)
                if not self.scopes[self.scope].returns:
                    self.gives(value, child.end_byte)
            elif kind in ("block", "constructor_delegation_call"):
                self.visit(child)
        self.leave(mark)

    on_secondary_constructor = on_function_declaration

    def _extend(self, number: int, receiver: str) -> None:
        self.definitions[number].receiver = receiver
        self.receive(receiver, self.scope, 0)

    def parameters(self, node: Node) -> list[Parameter]:
        found: list[Parameter] = []
        is_variadic = False
        for child in parts(node):
            if child.type == "parameter":
                name, value = self.text(parts(child)[0]).strip("`"), self.type_of(parts(child)[-1])
                self.note_type(name, value)
                found.append(Parameter(name, value, is_variadic=is_variadic))
            elif child.type != "parameter_modifiers" and found:
                self.visit(child)
                found[-1] = found[-1]._replace(is_optional=True)
            is_variadic = child.type == "parameter_modifiers" and "vararg" in self.text(child)
        return found

    def on_constructor_delegation_call(self, node: Node) -> None:
        keyword = node.children[0]
        callee = f"{SUPER if keyword.type == 'super' else self.this}.{CONSTRUCTOR}"
        self.call(callee, keyword, self.arguments(parts(node)[-1], callee))

    on_anonymous_initializer = KotlinExpressions.on_block

    # Properties

    def on_property_declaration(self, node: Node) -> None:
        children = parts(node)
        modifiers = self._modifiers(children)
        at = next((n for n, each in enumerate(children) if each.type.endswith("variable_declaration")), None)
        if at is None:
            return
        variable, rest = children[at], children[at + 1 :]
        if variable.type != "variable_declaration" or not (
            self.scope == 0 or self.scopes[self.scope].has_members
        ):
            values = [self.visit(each) for each in rest]
            self.variables(variable, values[0] if values else UNKNOWN, node.end_byte)
            return
        name, declared = self.variable(variable)
        kind = "constant" if "const" in modifiers else "property"
        number = self.declare(name, kind, node, hidden="private" in modifiers)
        self.note_type(self.text(name), declared)
        mark = self.enter(number)
        self.definitions[number].body = -1
        if at and children[at - 1].type in TYPE_NODES:
            self._extend(number, self.type_of(children[at - 1]))
        values = [self.visit(each) for each in rest]
        self.hold(number, values[0] if values and declared == UNKNOWN else declared, node.end_byte)
        self.leave(mark)

    def on_getter(self, node: Node) -> str:
        self.local("field", UNKNOWN)
        for child in parts(node):
            if child.type == "identifier":
                self.local(self.text(child), f"@{self.owner}")
            elif child.type == "function_body":
                return self.inner(child)
        return UNKNOWN

    on_setter = on_getter
