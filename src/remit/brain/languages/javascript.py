"""JavaScript, with JSX, ES modules and CommonJS. TypeScript's reader adds the types."""

from tree_sitter import Node

from remit.brain.facts import CALLS, FOREIGN, INHERITS, SUPER, UNKNOWN, USES, WHOLE
from remit.brain.languages.reader import step
from remit.brain.languages.table import Language, is_test
from remit.brain.languages.tree_reader import TreeReader, line_of, parts

FUNCTIONS = frozenset({"arrow_function", "function_expression", "generator_function"})
_WRAPPERS = frozenset({"parenthesized_expression", "as_expression", "satisfies_expression"})
_NAMES = ("identifier", "member_expression")
_MADE = ("call_expression", "new_expression", "object", "array", "string", "number")
_TESTS = frozenset({"it", "test", "describe", "suite", "context"})
_ITEM_CALLBACKS = frozenset(
    {"map", "forEach", "filter", "find", "findIndex", "some", "every", "flatMap", "sort"}
)
_LONGEST_TITLE = 200


class JavaScriptReader(TreeReader):
    literals: tuple[str, ...] = ("string", "number", "true", "false", "regex")
    skipped: tuple[str, ...] = ("comment", "null", "undefined", "jsx_closing_element", "jsx_text")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.exports = self.facts.exports = self.new_scope(has_members=True)
        self.namespace = 0  # the scope whose variables are definitions
        self._function = 0  # the scope that takes `var` and `return`
        self._is_declared = False  # whether the function's result has a type
        self._declared: list[str] = []  # names, for the `export` around them
        self._is_test = is_test(path)
        self._export_names = {"exports", "module.exports"}  # and `api`, after `const api = exports`

    def read(self) -> None:
        super().read()
        names = self.scopes[self.exports].names
        if "default" not in names and names and b"exports" in self.source:  # as Node imports CommonJS
            self.bind("default", f"%{self.exports}", 0, self.exports)
            if "exports" not in self.scopes[0].names:
                self.bind("exports", f"%{self.exports}", 0, 0)

    def types(self, node: Node | None) -> list[str]:
        """What a value of the annotated type stands for."""
        return []

    def type_parameters(self, node: Node) -> None:
        """Bind a declaration's type parameters in the current scope."""

    # Modules

    def _module(self, source: Node, names: tuple[str, ...] = ()) -> str:
        return self.add_import(self.text(source)[1:-1], names)

    def _pairs(self, clause: Node) -> list[tuple[str, str]]:
        """The name and the alias of each specifier in braces."""
        fields = [map(each.child_by_field_name, ("name", "alias")) for each in parts(clause)]
        names = [[self.text(name).strip("'\"") for name in each if name] for each in fields]
        return [(each[0], each[-1]) for each in names if each and each[0].replace("$", "_").isidentifier()]

    def on_import_statement(self, node: Node) -> None:
        pairs: list[tuple[str, str]] = []
        source = node.child_by_field_name("source")
        for clause in parts(node):
            if clause.type == "import_require_clause":
                pairs, source = [("", self.text(clause.named_child(0)))], clause.child_by_field_name("source")
            for each in parts(clause) if clause.type == "import_clause" else ():
                if each.type == "named_imports":
                    pairs += self._pairs(each)
                elif each.type == "identifier":
                    pairs.append(("default", self.text(each)))
                else:
                    pairs += [("", self.text(name)) for name in parts(each)]
        if source:
            module = self._module(source, tuple(name for name, _ in pairs if name))
            for name, alias in pairs:
                self.bind(alias, f"{module}.{name}" if name else module)

    def on_export_statement(self, node: Node) -> None:
        exports = self.scopes[self.namespace].parent if self.namespace else self.exports
        words = {child.type: child for child in node.children}
        if declaration := node.child_by_field_name("declaration"):
            self._declared = []
            for decorator in node.children_by_field_name("decorator"):
                self.visit(decorator)
            self.visit(declaration)
            for name in dict.fromkeys(self._declared):
                self.bind("default" if "default" in words else name, name, 0, exports)
        elif value := node.child_by_field_name("value"):
            holder = "" if value.type in _NAMES else "constant"
            self.bind("default", self._named(words["default"], value, node, None, holder), 0, exports)
        elif "=" in words:
            self._export_whole(self.visit(parts(node)[-1]))
        else:
            pairs = self._pairs(words["export_clause"]) if "export_clause" in words else []
            source = node.child_by_field_name("source")
            module = self._module(source, tuple(name for name, _ in pairs)) if source else ""
            for name, alias in pairs:
                self.bind(alias, f"{module}.{name}" if module else name, 0, exports)
            if module and "namespace_export" in words:
                self.bind(self.text(words["namespace_export"].named_child(0)), module, 0, exports)
            elif module and "*" in words:
                self.scopes[exports].opens += ((module, self.scope, 0),)

    def _export_whole(self, value: str) -> None:
        for name in (WHOLE, "default"):
            self.bind(name, value, 0, self.exports)

    # Definitions

    def declare(self, name: Node, kind: str, whole: Node) -> int:
        number = self.define(name, kind, whole)
        self.announce(self.text(name), f"@{number}")
        return number

    def announce(self, name: str, value: str, at: int = 0, scope: int | None = None) -> None:
        self.bind(name, value, at, scope)
        if self.scope == self.namespace:
            self._declared.append(name)

    def on_function_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            self.function(node, self.overloaded(name, "function", node))

    on_generator_function_declaration = on_function_declaration

    def overloaded(self, name: Node, kind: str, whole: Node, scope: int | None = None) -> int:
        """Signatures that follow each other, and their implementation, are one definition."""
        scope = self.scope if scope is None else scope
        known = self.scopes[scope].names.get(self.text(name), [("", 0, 0)])[-1][0]
        if (
            known[:1] == "@"
            and known[1:].isdigit()
            and self.source[self.definitions[int(known[1:])].end - 1] != 125
        ):
            first = self.definitions[int(known[1:])]
            if first.kind == kind != "property":
                first.last_line, first.end = whole.end_point[0] + 1, whole.end_byte
                return int(known[1:])
        number = self.define(name, kind, whole, scope)
        self.announce(self.text(name), f"@{number}", 0, scope)
        return number

    def function(self, node: Node, owner: int = -1, this: str = "", context: str = "") -> str:
        """`context` is its expected type, or else with `=` in front, its first parameter's value."""
        around = self.scope, self._function, self._is_declared
        earlier = (
            self.scopes[self.definitions[owner].body]
            if owner >= 0 and self.definitions[owner].body > 0
            else None
        )
        self.scope = self._function = body = self.new_scope(owner)
        value, scope = f"@{owner}" if owner >= 0 else f"%{body}", self.scopes[body]
        if node.type != "arrow_function":
            self.bind("this", this or (f"%{body}" if owner >= 0 else UNKNOWN))
            if node.type in FUNCTIONS and (name := node.child_by_field_name("name")):
                self.bind(self.text(name), value)
        self.type_parameters(node)
        single = node.child_by_field_name("parameter")
        shown = self._parameters(
            [single] if single else parts(node.child_by_field_name("parameters")), context
        )
        if owner >= 0:
            self.definitions[owner].signature = f"({', '.join(shown)})"
        results = self.types(node.child_by_field_name("return_type"))
        scope.returns = (earlier.returns[:4] if earlier else ()) + tuple((each, body, 0) for each in results)
        self._is_declared = bool(scope.returns)
        if (block := node.child_by_field_name("body")) and block.type == "statement_block":
            self.walk(block)
        elif block:
            self._gives(self.visit(block), block)
        self.scope, self._function, self._is_declared = around
        return value

    on_arrow_function = on_function_expression = on_generator_function = function

    def _parameters(self, parameters: list[Node], context: str) -> list[str]:
        shown: list[str] = []
        scope = self.scopes[self.scope]
        for parameter in parameters:
            pattern = parameter.child_by_field_name("pattern") or parameter
            declared = self.types(parameter.child_by_field_name("type"))
            values = declared or [self.visit(parameter.child_by_field_name("value"))]
            if pattern.type == "this":
                scope.names["this"] = [(value, self.scope, 0) for value in values]
                continue
            if context and values == [UNKNOWN]:
                given = context[1:] if not shown else UNKNOWN
                values = [given if context[0] == "=" else step(context, f"({len(shown)}")]
            for value in values:
                self._pattern(pattern, value, None, 0, self.scope)
            if declared:
                unknown = ((UNKNOWN, 0, 0),) * (len(shown) - len(scope.takes))
                taken = [step(declared[0], "[]")] * 3 if pattern.type == "rest_pattern" else declared[:1]
                scope.takes += (*unknown, *((each, self.scope, 0) for each in taken))
            self.parameter(parameter, pattern, values)
            name = pattern.child_by_field_name("left") or pattern
            is_plain = name.type == "identifier" or (
                name.type == "rest_pattern" and name.descendant_count == 3
            )
            shown.append(self.text(name) if is_plain else "{…}")
        return shown

    def parameter(self, node: Node, name: Node, values: list[str]) -> None:
        """Called for each parameter, in its function's scope."""

    def on_return_statement(self, node: Node) -> None:
        for child in node.named_children:
            self._gives(self.visit(child), node)

    def _gives(self, value: str, node: Node) -> None:
        if not self._is_declared:
            scope = self.scopes[self._function]
            scope.returns = self.extended(scope.returns, value, node.end_byte)

    def on_class_declaration(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            self.on_class(node, self.declare(name, "class", node))

    def on_class(self, node: Node, owner: int = -1) -> str:
        if owner < 0:
            owner = self.define(node.child_by_field_name("name") or node.children[0], "class", node)
        around, self.scope = self.scope, self.new_scope()
        self.bind(self.definitions[owner].name, f"@{owner}")
        self.type_parameters(node)
        bases = []
        for child in parts(node):
            if child.type == "decorator":
                self.visit(child)
            elif child.type == "class_heritage":
                bases = self.heritage(child)
        self.members(node.child_by_field_name("body"), owner, bases)
        self.scope = around
        return f"@{owner}"

    def heritage(self, node: Node) -> list[tuple[str, Node]]:
        return [(self.chain(base), base) for base in parts(node)]

    def members(self, block: Node | None, owner: int, bases: list[tuple[str, Node]]) -> str:
        """Read the body of a class, an interface or an object. Its code is in a scope inside its members'."""
        around, body = self.scope, self.new_scope(owner, has_members=True)
        for value, base in bases:
            self.refer(value, INHERITS, line_of(base), base.start_byte)
        self.scopes[body].bases = tuple((value, around, 0) for value, _ in bases)
        if named := [value for value, _ in bases if value.replace(".", "").isidentifier()]:
            self.definitions[owner].signature = f"({', '.join(named)})"
        self.scope = body
        self.scope = self.new_scope()
        if block and block.type != "object":
            self.bind("this", f"%{body}")
        if block:
            self.walk(block)
        self.scope = around
        return f"%{body}"

    @property
    def record(self) -> int:
        """The scope of the members that are being read."""
        return max(self.scopes[self.scope].parent, 0)

    def on_method_definition(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")) or name.type in (
            "computed_property_name",
            "string",
        ):
            self.function(node, -1, f"%{self.record}")
            return
        is_accessor = any(child.type in ("get", "set") for child in node.children)
        number = self.overloaded(name, "property" if is_accessor else "method", node, self.record)
        self.function(node, number, f"%{self.record}")
        if is_accessor:
            self.definitions[number].holds = self.scopes[self.definitions[number].body].returns

    def on_field_definition(self, node: Node) -> None:
        name = node.child_by_field_name("property") or node.child_by_field_name("name")
        for decorator in node.children_by_field_name("decorator"):
            self.visit(decorator)
        if name and name.type.endswith("identifier"):
            declared = self.types(node.child_by_field_name("type"))
            value = self._named(name, node.child_by_field_name("value"), node, self.record, "field", declared)
            self.bind(self.text(name), value, 0, self.record)
        else:
            self.visit(node.child_by_field_name("value"))

    def on_object(self, node: Node, owner: int = -1) -> str:
        if any(child.type != "pair" or not _is_literal(child) for child in node.named_children):
            return self.members(node, owner, [])
        return f"%{self.new_scope(owner, has_members=True)}"

    def on_pair(self, node: Node) -> None:
        key, value = node.child_by_field_name("key"), node.child_by_field_name("value")
        if key and key.type == "property_identifier":
            self.bind(self.text(key), self._named(key, value, node, self.record), 0, self.record)
        else:
            self.walk(node)

    def on_shorthand_property_identifier(self, node: Node) -> None:
        self.bind(self.text(node), self.on_identifier(node), 0, self.record)

    def on_spread_element(self, node: Node) -> str:
        value = self.visit(node.named_child(0)) if node.named_child_count else UNKNOWN
        if node.parent and node.parent.type == "object":
            self.scopes[self.record].opens = self.extended(self.scopes[self.record].opens, value, 0)
        return step(value, "[]")

    def _named(
        self,
        name: Node,
        value: Node | None,
        whole: Node,
        scope: int | None = None,
        holder: str = "",
        declared: list[str] | None = None,
        host: str = "",
    ) -> str:
        """Read a value that is given a name. Code becomes a definition; other values one of kind `holder`."""
        inner = value
        while inner and inner.type in _WRAPPERS and inner.named_child_count:
            if inner.type == "as_expression" and not declared:
                declared = self.types(inner.named_children[-1]) if inner.named_child_count > 1 else []
            inner = inner.named_children[0]
        if inner and (inner.type in FUNCTIONS or inner.type == "class"):
            is_member = bool(host) or (scope is not None and self.scopes[scope].has_members)
            kind = "class" if inner.type == "class" else "method" if is_member else "function"
            if name.type == "default" or self.text(name) == "exports":
                name = inner.child_by_field_name("name") or name
            number = self.define(name, kind, whole, scope)
            self.definitions[number].attached_to = host
            if kind == "class":
                return self.on_class(inner, number)
            this = step(host, "*") if host else f"%{scope}" if is_member else ""
            self.function(inner, number, this, declared[0] if declared else "")
            if declared:  # its callers know it by its type
                result = step(declared[0], "()"), self.scope, 0
                self.scopes[self.definitions[number].body].returns = (result,)
            return f"@{number}"
        if not holder:
            found = self.visit(value)
            return declared[0] if declared else found
        number = self.define(name, holder, whole, scope)
        found = self.on_object(inner, number) if inner and inner.type == "object" else self.visit(value)
        for each in declared or [found]:
            self.definitions[number].holds = self.extended(
                self.definitions[number].holds, each, whole.end_byte
            )
        return f"@{number}"

    # Bindings

    def on_lexical_declaration(self, node: Node) -> None:
        keyword = node.children[0].type
        scope = self._function if keyword == "var" and not self.namespace else self.scope
        for each in parts(node):
            if not (target := each.child_by_field_name("name")):
                continue
            value, declared = each.child_by_field_name("value"), self.types(each.child_by_field_name("type"))
            is_top = scope == self.namespace and not self._is_required(value)
            holder = ("constant" if keyword == "const" else "variable") if is_top else ""
            is_exports = value and value.type in _NAMES and self.text(value) in self._export_names
            if target.type == "identifier" and is_exports and not scope:
                self._export_names.add(self.text(target))
                self.bind(self.text(target), f"%{self.exports}")
            elif target.type == "identifier":
                found = self._named(target, value, each, None, holder, declared)
                for one in declared if declared and found[0] != "@" else [found]:
                    self.announce(self.text(target), one, each.end_byte, scope)
            else:
                found = self.visit(value)
                self._pattern(
                    target, declared[0] if declared else found, each if holder else None, each.end_byte, scope
                )

    on_variable_declaration = on_lexical_declaration

    def _is_required(self, value: Node | None) -> bool:
        """`require('a').b` is an import, but `require('debug')('app')` makes something new."""
        if value is None or not self.source.startswith(b"require(", value.start_byte):
            return False
        return value.type != "call_expression" or value.children[0].type == "identifier"

    def _pattern(self, node: Node | None, value: str, whole: Node | None, at: int, scope: int) -> None:
        """With `whole`, the names become definitions."""
        kind = node.type if node else ""
        if node is None:
            return
        if kind in ("identifier", "shorthand_property_identifier_pattern"):
            if kind != "identifier":
                value = self._taken(value, node)
            if whole:
                number = self.define(node, "variable", whole)
                self.definitions[number].holds, value = self.extended((), value, at), f"@{number}"
            self.announce(self.text(node), value, at, scope)
        elif kind == "pair_pattern":
            key = node.child_by_field_name("key")
            value = self._taken(value, key) if key and key.type == "property_identifier" else UNKNOWN
            self._pattern(node.child_by_field_name("value"), value, whole, at, scope)
        elif kind in ("assignment_pattern", "object_assignment_pattern"):
            self.visit(node.child_by_field_name("right"))
            self._pattern(node.child_by_field_name("left"), value, whole, at, scope)
        elif kind in ("object_pattern", "array_pattern", "rest_pattern"):
            for child in parts(node):
                self._pattern(
                    child, step(value, "[]") if kind == "array_pattern" else value, whole, at, scope
                )

    def _taken(self, value: str, key: Node) -> str:
        value = step(value, self.text(key))
        self.refer(value, USES, line_of(key), key.start_byte)
        return value

    def on_assignment_expression(self, node: Node) -> str:
        target, source = node.child_by_field_name("left"), node.child_by_field_name("right")
        if not (target and source):
            return UNKNOWN
        name = target.child_by_field_name("property")
        if target.type == "identifier":
            value = self._named(target, source, node)
            self._reassign(self.text(target), value, node.end_byte)
            return value
        if not name:
            host = self.visit(target)
            if host.endswith(".prototype.[]") and source.type in FUNCTIONS:
                return self.function(source, -1, step(host.removesuffix(".prototype.[]"), "*"))
            return self.visit(source)
        host = self.chain(target.child_by_field_name("object")).removesuffix(".prototype")
        if f"{host}.{self.text(name)}" == "module.exports":
            self._export_whole(value := self._named(name, source, node))
        elif host in self._export_names:
            holder = "constant" if source.type in _MADE and not self.scope else ""
            self.bind(
                self.text(name), value := self._named(name, source, node, None, holder), 0, self.exports
            )
        elif host == "this" and (record := self._this()):
            value = self._field(name, source, node, record)
        else:
            self.refer(host, USES, line_of(target), target.start_byte)
            value = self._named(name, source, node, host=host if host[0] not in "?!" else "")
        return value

    def _reassign(self, name: str, value: str, at: int) -> None:
        scope = self.scope
        while scope > 0 and (self.scopes[scope].has_members or name not in self.scopes[scope].names):
            scope = self.scopes[scope].parent
        first = self.scopes[scope].names.get(name, [(UNKNOWN, 0, 0)])[0][0]
        if (
            first[0] == "@"
            and first[1:].isdigit()
            and (each := self.definitions[int(first[1:])]).kind == "variable"
        ):
            each.holds = self.extended(each.holds, value, at)
        elif value != UNKNOWN and name != "exports":
            self.bind(name, value, at, scope)

    def _this(self) -> int:
        """The scope of the class around, or 0."""
        scope = self.scope
        while scope > 0 and "this" not in self.scopes[scope].names:
            scope = self.scopes[scope].parent
        value = self.scopes[scope].names.get("this", [(UNKNOWN, 0, 0)])[0][0]
        is_record = value[0] == "%" and value[1:].isdigit() and self.scopes[int(value[1:])].has_members
        return int(value[1:]) if is_record else 0

    def _field(self, name: Node, source: Node, node: Node, record: int) -> str:
        """`this.name = ...` defines a field, unless the class has the name, or it binds a method."""
        text = self.text(name)
        if self.source.startswith(f"this.{text}.bind(".encode(), source.start_byte):
            return self.visit(source)
        if known := self.scopes[record].names.get(text):
            value, first = self.visit(source), known[0][0]
            if (
                first[0] == "@"
                and first[1:].isdigit()
                and not (each := self.definitions[int(first[1:])]).holds
            ):
                each.holds = self.extended((), value, node.end_byte)
            return value
        value = self._named(name, source, node, record, "field")
        if (each := self.definitions[int(value[1:])]).kind == "field":
            each.end = each.start  # the statement belongs to the method that it is in
        self.bind(text, value, 0, record)
        return value

    def on_statement_block(self, node: Node) -> None:
        around, self.scope = self.scope, self.new_scope()
        if node.type == "catch_clause":
            self._pattern(node.child_by_field_name("parameter"), UNKNOWN, None, 0, self.scope)
        self.walk(node)
        self.scope = around

    on_for_statement = on_catch_clause = on_switch_body = on_statement_block

    def on_for_in_statement(self, node: Node) -> None:
        items = self.visit(node.child_by_field_name("right"))
        around, self.scope = self.scope, self.new_scope()
        is_of = self.text(node.child_by_field_name("operator")) == "of"
        self._pattern(
            node.child_by_field_name("left"), step(items, "[]") if is_of else FOREIGN, None, 0, self.scope
        )
        self.visit(node.child_by_field_name("body"))
        self.scope = around

    # Expressions

    def on_identifier(self, node: Node) -> str:
        name = self.text(node) or UNKNOWN
        known = self.scopes[self.scope].names.get(name) if self.scope else None
        if not known or known[0][0][0] in "@#":
            self.refer(name, USES, line_of(node), node.start_byte)
        return name

    def on_this(self, node: Node) -> str:
        return "this"

    def on_super(self, node: Node) -> str:
        return SUPER

    def on_member_expression(self, node: Node) -> str:
        value = self.chain(node)
        if value[0] != UNKNOWN:
            self.refer(value, USES, node.end_point[0] + 1, node.start_byte)
        return value

    def chain(self, node: Node | None) -> str:
        """As `visit`, but the caller records the reference."""
        if node is None:
            return UNKNOWN
        if node.type in ("identifier", "type_identifier"):
            return self.text(node) or UNKNOWN
        if node.type not in ("member_expression", "nested_identifier", "nested_type_identifier"):
            return self.visit(node)
        inner = node.named_children
        value = self.chain(inner[0])
        return value if value == FOREIGN else f"{value}.{self.text(inner[-1])}"

    def on_call_expression(self, node: Node) -> str:
        function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        block = node.child_by_field_name("arguments")
        if not function:
            return UNKNOWN
        arguments = parts(block) if block and block.type == "arguments" else [block] if block else []
        if function.type == "await_expression" and function.named_child_count:  # `await f<T>()`, misparsed
            function = function.named_children[-1]
        callee = "import" if function.type == "import" else self.chain(function)
        if callee in ("require", "import") and arguments and arguments[0].type == "string":
            return self._module(arguments[0])
        receiver, _, method = callee.rpartition(".")
        if callee == SUPER:
            callee = f"{SUPER}.constructor"
        elif method in ("call", "apply", "bind") and receiver not in ("", "this", UNKNOWN):
            self.refer(
                receiver, USES if method == "bind" else CALLS, function.end_point[0] + 1, function.end_byte
            )
        self.refer(callee, CALLS, function.end_point[0] + 1, function.end_byte - 1)
        self.types(node.child_by_field_name("type_arguments"))
        if self._is_test and callee.partition(".")[0] in _TESTS and self._test(node, arguments):
            return UNKNOWN
        values = []
        for position, argument in enumerate(arguments):
            if argument.type not in FUNCTIONS:
                values.append(self.visit(argument))
            elif receiver and (method in _ITEM_CALLBACKS or method == "then"):
                self.function(
                    argument, context="=" + (receiver if method == "then" else step(receiver, "[]"))
                )
            else:
                values.append(self.function(argument, context=step(callee, f"({position}")))
        if node.type == "new_expression":
            return step(callee, "*")
        if method == "bind" and receiver:
            return receiver
        if callee in ("Object.assign", "Object.freeze", "Object.create", "Promise.resolve") and values:
            return values[0]
        return step(callee, "()")

    on_new_expression = on_call_expression

    def _test(self, node: Node, arguments: list[Node]) -> bool:
        """A test or a suite is a definition, named by its title."""
        if len(arguments) < 2 or arguments[0].type not in ("string", "template_string"):
            return False
        number = self.define(arguments[0], "test", node)
        title = " ".join(self.definitions[number].name[1:-1].split())
        self.definitions[number].name = title if 0 < len(title) <= _LONGEST_TITLE else "test"
        around, self.scope = self.scope, self.new_scope(number)
        for argument in arguments:
            self.visit(argument)
        self.scope = around
        return True

    def on_decorator(self, node: Node) -> None:
        for inner in parts(node):
            if inner.type == "call_expression":
                self.visit(inner)
            else:
                self.refer(self.chain(inner), CALLS, line_of(inner), inner.start_byte)

    def on_jsx_opening_element(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        if name and (name.type != "identifier" or not self.text(name)[:1].islower()):
            self.refer(self.chain(name), CALLS, line_of(name), name.start_byte)
        for attribute in node.children_by_field_name("attribute"):
            self.walk(attribute)

    on_jsx_self_closing_element = on_jsx_opening_element

    def on_subscript_expression(self, node: Node) -> str:
        self.visit(node.child_by_field_name("index"))
        return step(self.visit(node.child_by_field_name("object")), "[]")

    def on_array(self, node: Node) -> str:
        values = [self.visit(child) for child in node.named_children]
        return f"{values[0] if values else UNKNOWN}.+"

    def on_template_string(self, node: Node) -> str:
        self.walk(node)
        return FOREIGN

    def on_await_expression(self, node: Node) -> str:
        """Any of the values inside."""
        values = [self.visit(child) for child in node.named_children]
        if node.type == "binary_expression" and self.text(node.child_by_field_name("operator")) not in (
            "||",
            "??",
        ):
            return UNKNOWN
        return self.either(values[node.type == "ternary_expression" :], node.end_byte)

    on_parenthesized_expression = on_ternary_expression = on_binary_expression = on_await_expression


def _is_literal(pair: Node) -> bool:
    value = pair.child_by_field_name("value")
    return value is not None and value.type in JavaScriptReader.literals
