"""Dart's libraries and declarations."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from remit.brain.facts import FOREIGN, SUPER, UNKNOWN
from remit.brain.languages.balance import Lexicon
from remit.brain.languages.dart_expressions import TYPE_NODES, DartExpressions
from remit.brain.languages.dart_imports import LIBRARY, OWN
from remit.brain.languages.overloads import CONSTRUCTOR
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import parts

_URI = re.compile(r"""['"]+([^'"]*)""").search
_VARIABLES = ("static_final_declaration_list", "initialized_identifier_list", "identifier_list")
_KINDS = {"mixin_declaration": "mixin", "enum_declaration": "enum", "extension_declaration": "extension"}


class DartReader(DartExpressions):
    lexicon = Lexicon(r"""(?:\br)?(?:'''|\"\"\"|'|")""", nests_comments=True, templates=True)

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self._own = self.new_scope(has_members=True)
        self.scopes[0].opens = ((f"%{self._own}", 0, 0),)
        self.bind(OWN, f"%{self._own}", 0, self.facts.exports)
        self.bind(LIBRARY, "%0", 0, self.facts.exports)
        self._extended = ""  # the type whose extension this is

    def publish(self, name: str, number: int, hidden: bool) -> None:
        self.bind(name, f"@{number}", 0, self._own)
        if not name.startswith("_"):
            self.bind(name, f"@{number}", 0, self.facts.exports)

    # Libraries

    def _module(self, node: Node) -> str:
        match = _URI(self.text(node))
        return self.add_import(match[1] if match else f"library:{self.text(parts(node)[-1])}")

    def _open(self, scope: int, value: str) -> None:
        self.scopes[scope].opens += ((value, 0, 0),)

    def on_library_name(self, node: Node) -> None:
        self.facts.package = "".join(f"library:{self.text(each)}" for each in parts(node)[-1:])

    def on_import_specification(self, node: Node) -> None:
        value, prefix = self._module(node), ""
        for child in parts(node):
            if child.type == "identifier":
                prefix = self.text(child)
            elif child.type == "combinator":
                names, filtered = tuple(map(self.text, parts(child))), self.new_scope(has_members=True)
                is_shown = self.text(child).startswith("show")
                for name in names:
                    self.bind(name, f"{value}.{name}" if is_shown else FOREIGN, 0, filtered)
                if is_shown:
                    self.facts.imports[-1].names = names
                else:
                    self._open(filtered, value)
                value = f"%{filtered}"
        if prefix:
            self.bind(prefix, value)
        else:
            self._open(self.facts.exports if node.type == "library_export" else 0, value)

    on_library_export = on_import_specification

    def on_part_directive(self, node: Node) -> None:
        part = self._module(node)
        self.scopes[0].opens = ((f"{part}.{OWN}", 0, 0), *self.scopes[0].opens)
        self._open(self.facts.exports, part)

    def on_part_of_directive(self, node: Node) -> None:
        self._open(0, f"{self._module(node)}.{LIBRARY}")

    # Types

    def on_class_definition(self, node: Node) -> None:
        children = [
            x for each in parts(node) for x in (parts(each) if "application" in each.type else [each])
        ]
        name = next((each for each in children if each.type == "identifier"), None)
        bases = list(self._bases(node))
        kind = _KINDS.get(node.type, "class")
        if kind == "class" and any(text.partition("<")[0].endswith("Widget") for text, _ in bases):
            kind = "widget"
        number = self.declare(name, kind, node) if name else -1
        variables = next((each for each in children if each.type == "type_parameters"), None)
        mark = self.enter_type(number, [] if kind == "extension" else bases, variables)
        if kind == "extension":
            self._extended = self.declared(children)
            self.scopes[self.scope].opens = ((self._extended, self.scope, 0),)
            self.this = self.outside(self._extended, 0)
        for text, base in bases:
            if state := re.fullmatch(r"\w*State<(\w+)>", text):
                self.bind("widget", self.typed(state[1], base))
        if held := node.child_by_field_name("representation"):
            self.hold(self.declare(parts(held)[-1], "field", held), self.declared(parts(held)))
        self.members(parts(children[-1]) if children[-1].type.endswith("body") else ())
        self._extended = ""
        self.leave(mark)

    on_mixin_declaration = on_enum_declaration = on_class_definition
    on_extension_declaration = on_extension_type_declaration = on_class_definition

    def _bases(self, node: Node) -> Iterator[tuple[str, Node]]:
        """In the order in which a member is looked for: the last mixin, the superclass, the interfaces."""
        children, runs = node.children, list[list[Node]]()
        for each in children:
            if each.type == "mixins":
                yield from reversed(list(self._bases(each)))
        is_new = True
        for each in children:
            if each.type in TYPE_NODES:
                runs += [[]] * is_new
                runs[-1] = [*runs[-1], each]
            is_new = each.type not in TYPE_NODES and each.type != "."
        yield from ((self.between(run[0], run[-1]), run[0]) for run in runs)
        for each in children:
            if each.type in ("superclass", "interfaces") or "application" in each.type:
                yield from self._bases(each)

    def on_enum_constant(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            self.hold(self.declare(name, "constant", node), self.this)
            self.run([each for each in parts(node)[-1:] if each.type != "identifier"])

    def on_type_alias(self, node: Node) -> None:
        name, *rest = [each for each in parts(node) if each.type in TYPE_NODES - {"void_type"}] or [node]
        self.hold(self.declare(name, "type", node), self.declared(rest).removesuffix(".*"))

    # Members, whose type, name and body stand side by side

    def member(self, node: Node) -> str:
        kind = node.type
        inner = parts(node) if kind in ("method_signature", "declaration") else [node]
        if signature := next((each for each in inner if each.type.endswith("_signature")), None):
            body = node.next_named_sibling
            while body and body.is_extra:
                body = body.next_named_sibling
            self._function(signature, node, inner, body if body and body.type == "function_body" else None)
        elif inner and inner[-1].type in _VARIABLES:
            self._variables(inner[-1], inner if kind == "declaration" else _type_before(node))
        elif kind != "function_body" and kind not in TYPE_NODES:
            self.visit(node)
        return UNKNOWN

    def _variables(self, node: Node, types: list[Node]) -> None:
        for position, each in enumerate(parts(node)):
            name, *value = parts(each) or [each]
            number = self.declare(name, "field" if self.scope else "variable", each)
            definition = self.definitions[number]
            if types and not position:
                definition.start = min(definition.start, types[0].start_byte)
            declared, given = self.declared(types), self.run(value)
            self.hold(number, given if declared == UNKNOWN else declared, each.end_byte)

    def on_lambda_expression(self, node: Node) -> None:
        signature, *_, body = parts(node)
        self._function(signature, node, [], body)

    def _function(self, signature: Node, whole: Node, beside: list[Node], body: Node | None) -> None:
        children = parts(signature)
        names = [each for each in children if each.type in ("identifier", "binary_operator")] or [signature]
        given = next((each for each in children if each.type == "formal_parameter_list"), None)
        if is_made := "constructor" in signature.type:
            names = [each for each in names if not given or each.start_byte < given.start_byte]
            number = self.declare(names[-1], CONSTRUCTOR, whole, called="" if names[1:] else CONSTRUCTOR)
        elif signature.type == "operator_signature":
            symbol = "".join(self.text(signature).partition("operator")[2].partition("(")[0].split())
            number = self.declare(names[0], "operator", whole, called=f"operator{symbol}")
        else:
            kind = "method" if self.scopes[self.scope].has_members else "function"
            number = self.declare(names[0], kind if signature.type[0] == "f" else "property", whole)
        definition = self.definitions[number]
        if body:
            definition.end, definition.last_line = body.end_byte, body.end_point[0] + 1
        if self._extended and self.scopes[self.scope].has_members:
            definition.receiver = self._extended
            self.publish(definition.name, number, False)
        mark = self.enter(number)
        self.type_variables(next((each for each in children if each.type == "type_parameters"), None))
        result = self.declared(children)
        self.declare_parameters(number, self.parameters(given))
        self.run([each for each in beside if each.type in ("initializers", "redirection")])
        value = self.visit(body)
        self.gives(self.this if is_made else value if result == UNKNOWN else result, definition.end)
        if definition.kind == "property":
            definition.accepts = definition.signature = ""
            definition.holds = self.scopes[self.scope].returns
        self.leave(mark)

    def on_initializer_list_entry(self, node: Node) -> None:
        first, *rest = parts(node)
        if first.type in ("super", "this") and rest:
            name = self.text(rest[0]) if rest[0].type == "identifier" else CONSTRUCTOR
            self.invoke(f"{SUPER if first.type == 'super' else self.this}.{name}", first, rest[-1])
        else:
            self.run(parts(first)[first.type == "field_initializer" :])

    on_redirection = on_initializer_list_entry


def _type_before(node: Node) -> list[Node]:
    found: list[Node] = []
    while (before := (found[0] if found else node).prev_named_sibling) and before.type in TYPE_NODES:
        found.insert(0, before)
    return found
