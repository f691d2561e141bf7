"""Rust. A name's shape is empty for a call, `T` for a type or a module, and `!` for a macro."""

import re

from tree_sitter import Node

from remit.brain.facts import UNKNOWN
from remit.brain.languages.reader import step
from remit.brain.languages.rust_expressions import RustExpressions
from remit.brain.languages.rust_imports import CHILDREN
from remit.brain.languages.steps import items
from remit.brain.languages.tree_reader import parts

_TEST = re.compile(r"#\[\s*(?:\w+::)*(?:\w*test|test_case|bench|quickcheck)\b").match
_PATH = re.compile(r'#\[\s*path\s*=\s*"([^"]+)"').match
_POINTERS = frozenset({"Box", "Rc", "Arc", "Pin", "Cow", "Ref", "RefMut", "MutexGuard", "LazyLock", "Lazy"})
_COLLECTIONS = frozenset(
    {"Option", "Result", "Vec", "VecDeque", "HashSet", "BTreeSet", "Mutex", "RwLock", "RefCell"}
    | {"Iterator", "IntoIterator", "HashMap", "BTreeMap"}
)
_MARKERS = ("Send", "Sync", "Sized", "Copy", "Clone", "Debug", "Unpin")
_KINDS = {"enum_item": "enum", "trait_item": "trait"}


class RustReader(RustExpressions):
    literals = ("string_literal", "raw_string_literal", "integer_literal", "char_literal", "primitive_type")
    skipped = ("line_comment", "block_comment", "attribute_item", "inner_attribute_item", "lifetime")

    # Modules

    def on_mod_item(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")):
            return
        is_suite = node.child_by_field_name("body") and "#[cfg(test)]" in self._attributes(node)
        number = self.define(name, "test" if is_suite else "module", node)
        text = self.text(name).removeprefix("r#")
        self.definitions[number].name = text
        folder = "".join(f"{each}/" for each, _ in self.modules)
        if body := node.child_by_field_name("body"):
            mark = self.enter(number)
            self.scopes[self.scope].parent = -1  # a module doesn't see the names around it
            self.modules.append((text, module := self.add_import(f":{self.scope}")))
            self.body(body)
            self.modules.pop()
            self.leave(mark)
        else:
            paths = [found[1] for each in self._attributes(node) if (found := _PATH(each))]
            specifier = f"path {folder}{paths[0]}" if paths else f"mod {folder}{text}"
            self.facts.settings.setdefault(CHILDREN, []).append(specifier)
            module = self.add_import(specifier)
        self.bind(text, module)

    def _attributes(self, node: Node) -> list[str]:
        found, before = [], node.prev_named_sibling
        while before and (before.type == "attribute_item" or before.is_extra):
            found.append(self.text(before))
            before = before.prev_named_sibling
        return found

    def on_extern_crate_declaration(self, node: Node) -> None:
        name = self.text(node.child_by_field_name("name"))
        module = self.add_import("crate" if name == "self" else f"extern {name}")
        self.bind(self.text(node.child_by_field_name("alias")) or name, module)

    def on_use_declaration(self, node: Node) -> None:
        if tree := node.child_by_field_name("argument"):
            self._use(tree, [])

    def _use(self, node: Node, prefix: list[str]) -> None:
        kind, alias = node.type, ""
        if kind in ("use_list", "scoped_use_list"):
            prefix = prefix + self.segments(node.child_by_field_name("path"))
            for child in parts(node.child_by_field_name("list") or node):
                self._use(child, prefix)
            return
        if kind == "use_wildcard":
            if names := prefix + self.segments(node.named_child(0) if node.named_child_count else None):
                self.scopes[self.scope].opens += ((self.path_of(names, "~T"), self.scope, 0),)
            return
        if kind == "use_as_clause":
            node, alias = node.named_children[0], self.text(node.child_by_field_name("alias"))
        if not (names := prefix + self.segments(node)):
            return
        if len(names) > 1 and names[-1] == "self":
            names.pop()
        if len(names) > 1 or alias:
            self.bind(alias or names[-1], self.path_of(names, ""))
            self.add_import(
                "." if self.modules and names[0] == "super" else f"use {' '.join(names)}", (names[-1],)
            )

    # Items

    on_declaration_list = RustExpressions.body

    def on_struct_item(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            bounds = parts(node.child_by_field_name("bounds"))
            bases = [(self.visit(each), each) for each in bounds if each.type != "lifetime"]
            mark = self.enter_type(self.declare(name, _KINDS.get(node.type, "struct"), node), bases)
            self._generics(node)
            self.visit(node.child_by_field_name("body"))
            self.leave(mark)

    on_enum_item = on_union_item = on_trait_item = on_struct_item

    def on_enum_variant(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            mark = self.enter(self.declare(name, "variant", node), has_members=True)
            self.gives(step(self.this, "*"))
            self.visit(node.child_by_field_name("body"))
            self.leave(mark)

    def on_field_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            self.declare(name, "field", node, self.visit(node.child_by_field_name("type")))

    def on_ordered_field_declaration_list(self, node: Node) -> None:
        for position, shape in enumerate(node.children_by_field_name("type")):
            self.bind(str(position), self.visit(shape))

    def on_impl_item(self, node: Node) -> None:
        shape, trait = node.child_by_field_name("type"), node.child_by_field_name("trait")
        if not shape:
            return
        mark = self.mark()
        self._generics(node)
        number, value = self.define(shape, "impl", node), self.visit(shape)
        definition = self.definitions[number]
        words = re.findall(r"(?<!')\b\w+", definition.name.partition("<")[0])
        definition.name = words[-1] if words else "impl"
        is_own = definition.name not in self.locals and definition.name not in _POINTERS
        if is_own:  # and not for each type that meets a bound
            self.hold(number, value)
        self.enter_type(number, [(self.visit(trait), trait)] if trait else [])
        if is_own:
            self.this = value.removesuffix(".*") if value.endswith(".*") else self.this
        self.visit(node.child_by_field_name("body"))
        self.leave(mark)

    def on_function_item(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")):
            return
        around, parameters = self.scopes[self.scope], parts(node.child_by_field_name("parameters"))
        is_test = not around.has_members and any(map(_TEST, self._attributes(node)))
        number = self.declare(
            name, "method" if around.has_members else "test" if is_test else "function", node
        )
        definition, mark = self.definitions[number], self.enter(number)
        definition.accepts = "trait" if around.bases else ""
        self._generics(node)
        typed = [each for each in parameters if each.type == "parameter"]
        patterns = [each.child_by_field_name("pattern") for each in typed]
        values = [self.visit(each.child_by_field_name("type")) for each in typed]
        shown = [text if (text := self.text(each)).isidentifier() else "_" for each in patterns]
        definition.signature = f"({', '.join(shown)})"
        if any("%" in value for value in values):
            self.takes(values)
        self.gives(self.visit(node.child_by_field_name("return_type")))
        for pattern, value in zip(patterns, values, strict=True):
            self.match(pattern, value)
        self.visit(node.child_by_field_name("body"))
        self.leave(mark)

    on_function_signature_item = on_function_item

    def on_const_item(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            value = self.visit(node.child_by_field_name("type"))
            self.visit(node.child_by_field_name("value"))
            self.declare(name, "constant", node, value)

    on_static_item = on_const_item

    def on_type_item(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            mark = self.mark()
            self._generics(node)
            value = self.visit(node.child_by_field_name("type") or node.child_by_field_name("bounds"))
            self.leave(mark)
            self.declare(name, "type", node, value.removesuffix(".*"))

    on_associated_type = on_type_item

    def on_macro_definition(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            number = self.declare(name, "macro", node)
            mark = self.enter(number)
            for rule in parts(node)[1:]:
                self.visit(rule.child_by_field_name("right"))
            self.leave(mark)

    # Types. Visiting one gives a value of that type.

    def _generics(self, node: Node) -> None:
        if not (parameters := parts(node.child_by_field_name("type_parameters"))):
            return
        bounds: dict[str, list[Node | None]] = {}
        clauses = [
            each for child in node.named_children if child.type == "where_clause" for each in parts(child)
        ]
        for each in (*parameters, *clauses):
            name = self.text(each.child_by_field_name("name") or each.child_by_field_name("left"))
            if each.type == "type_parameter":
                self.local(name, UNKNOWN)
                bounds[name] = []
            if name in bounds:
                bounds[name].append(each.child_by_field_name("bounds"))
        for name, nodes in bounds.items():
            self.local(name, self.either([self.visit(each) for each in nodes], 0).removesuffix(".*"))

    def on_trait_bounds(self, node: Node) -> str:
        return self.either([self.visit(each) for each in parts(node) if self.text(each) not in _MARKERS], 0)

    on_bounded_type = on_trait_bounds

    def on_type_identifier(self, node: Node) -> str:
        value = self.path_of(self.segments(node), "~T")
        return value if value.endswith((".+", ".()")) else step(self.use(value, node), "*")

    on_scoped_type_identifier = on_type_identifier

    def on_generic_type(self, node: Node) -> str:
        shape = node.child_by_field_name("type")
        name = self.text(shape).rpartition(":")[2]
        given = [
            each for each in parts(node.child_by_field_name("type_arguments")) if each.type != "lifetime"
        ]
        values = [self.visit(each) for each in given] or [UNKNOWN]
        if name in _POINTERS:
            return values[0]
        if name in _COLLECTIONS:
            return items(values[name.endswith("Map") and len(values) > 1])
        return self.visit(shape)

    def on_array_type(self, node: Node) -> str:
        return items(self.first(node))

    def on_tuple_type(self, node: Node) -> str:
        return self.tuple_of([self.visit(each) for each in parts(node)])

    def on_function_type(self, node: Node) -> str:
        values = [self.visit(each) for each in parts(node.child_by_field_name("parameters"))]
        return self.function_type(values, self.visit(node.child_by_field_name("return_type")))

    on_reference_type = on_pointer_type = on_dynamic_type = on_abstract_type = RustExpressions.inner
    on_type_binding = on_higher_ranked_trait_bound = RustExpressions.inner
