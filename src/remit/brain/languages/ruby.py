"""Ruby, with the declarations that Rails, RSpec and Minitest add to it."""

import re

from tree_sitter import Node

from remit.brain.facts import FOREIGN, SHAPED, SUPER, UNKNOWN, Definition
from remit.brain.languages import ruby_rails as rails
from remit.brain.languages.inlining_reader import InliningReader
from remit.brain.languages.namespaces import NAMESPACES
from remit.brain.languages.reader import step
from remit.brain.languages.ruby_imports import INCLUDES, ON_CLASS, ON_INSTANCE, TOP
from remit.brain.languages.steps import item, items, reach
from remit.brain.languages.table import Language, is_test
from remit.brain.languages.tree_reader import parts

_CONSTANTS = ("constant", "scope_resolution")
_KERNEL = frozenset(
    {"raise", "puts", "p", "private", "public", "protected", "module_function", "lambda", "loop"}
)
_VISITS = frozenset(
    {
        "each",
        "map",
        "flat_map",
        "select",
        "reject",
        "find",
        "detect",
        "any?",
        "all?",
        "sort_by",
        "each_with_index",
    }
)
_SAME = frozenset({"dup", "clone", "freeze", "tap"})
_MAKERS = frozenset({("Struct", "new"), ("Class", "new"), ("Module", "new"), ("Data", "define")})
_ATTRIBUTES = frozenset({"attr_reader", "attr_writer", "attr_accessor"})
_TESTS = frozenset({"describe", "context", "feature", "it", "specify", "scenario", "test", "should"})


class RubyReader(InliningReader):
    literals = ("integer", "float", "simple_symbol", "true", "false", "string_array", "symbol_array")
    skipped = ("comment", "nil", "hash_key_symbol", "string_content", "uninterpreted")

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.facts.settings[NAMESPACES] = {"": [0]}
        self._side = ""  # what `self` is: ON_CLASS, ON_INSTANCE or either
        self._defines = ""  # the side of the methods that a plain `def` makes here
        self._method = ""
        self._has_tests = is_test(path)

    # Classes and modules

    def on_class(self, node: Node) -> None:
        if not (written := node.child_by_field_name("name")):
            return
        number = self.define(written.child_by_field_name("name") or written, node.type, node)
        definition, text = self.definitions[number], self.text(written)
        around = [] if text.startswith("::") or self.this == UNKNOWN else self._class().accepts.split("::")
        names = text.removeprefix("::").split("::")
        if len(names) > 1 and names[0] in around:
            around = around[: around.index(names[0])]
        definition.accepts = "::".join(around + names)
        if host := written.child_by_field_name("scope"):
            definition.attached_to = self._constant(host)
            prefix, scope = definition.accepts.rpartition("::")[0], self.new_scope()
            self.facts.settings[NAMESPACES].setdefault(prefix, []).append(scope)
            self.facts.package = f"ruby:{prefix}"
            self.bind(definition.name, f"@{number}", 0, scope)
        else:
            self.bind(definition.name, f"@{number}", 0, self._members() if around else 0)
        parent = parts(node.child_by_field_name("superclass"))
        bases = [(self._constant(each), each) for each in parent]
        mark, self.locals = self.enter_type(number, bases), {}
        self._within(node, ON_CLASS, ON_INSTANCE if node.type == "class" else "")
        self.leave(mark)

    on_module = on_class

    def _made_class(self, node: Node, name: Node | None = None) -> str:
        """For `Struct.new` and its like. Empty for any other node."""
        receiver, method = (node.child_by_field_name(field) for field in ("receiver", "method"))
        if not (
            receiver and receiver.type == "constant" and (self.text(receiver), self.text(method)) in _MAKERS
        ):
            return ""
        number = self.declare(name, "class", node) if name else self.define(receiver, "class", node)
        self.definitions[number].accepts = f"{self.path}:{number}"  # nothing reopens it
        parents = [each for each in parts(node.child_by_field_name("arguments")) if each.type in _CONSTANTS]
        mark = self.enter_type(number, [(self._constant(each), each) for each in parents[:1]])
        self._within(node.child_by_field_name("block") or receiver, ON_CLASS, ON_INSTANCE)
        self.leave(mark)
        return f"@{number}"

    def on_singleton_class(self, node: Node) -> None:
        self._within(node, ON_CLASS, ON_CLASS)

    def _within(self, node: Node, side: str, defines: str) -> str:
        around = self._side, self._defines
        self._side, self._defines = side, defines
        value = self.visit(node.child_by_field_name("body"))
        self._side, self._defines = around
        return value

    def _class(self) -> Definition:
        return self.definitions[int(self.this[1:])]

    def _members(self) -> int:
        return 0 if self.this == UNKNOWN else self._class().body

    def _mix_in(self, modules: list[Node]) -> None:
        """A module comes before the parent, and before those that were mixed in earlier."""
        body, scope = self._members(), self.scope
        earlier, self.scopes[body].bases = self.scopes[body].bases, ()
        # Looking for it among the class's own constants would need the bases that it is one of.
        self.scope = self._class().scope
        for each in modules:
            if each.type in _CONSTANTS:
                own = self.text(each).partition("::")[0] in self.scopes[body].names
                value = self._constant(each)
                head, dot, rest = value.partition(".")
                self.inherit(body, self.scopes[body].names[head][0][0] + dot + rest if own else value, each)
        self.scopes[body].bases += earlier
        self.scope = scope

    # Methods

    def on_method(self, node: Node) -> None:
        if not (name := node.child_by_field_name("name")):
            return
        side = ON_CLASS if node.type == "singleton_method" else self._defines
        number = self.declare(name, "method" if self.scope else "function", node)
        definition, around = self.definitions[number], self._method
        definition.accepts, self._method = side, definition.name
        mark, self.locals = self.enter(number), {}
        shown = self._parameters(node.child_by_field_name("parameters"), UNKNOWN)
        definition.signature = f"({', '.join(shown)})"
        self.gives(self._within(node, side, self._defines))
        self.leave(mark)
        self._method = around

    on_singleton_method = on_method

    def _parameters(self, node: Node | None, first: str) -> list[str]:
        shown: list[str] = []
        for each in parts(node):
            if each.type == "destructured_parameter":
                shown += self._parameters(each, UNKNOWN)
            elif name := each if each.type == "identifier" else each.child_by_field_name("name"):
                default = self.visit(each.child_by_field_name("value"))
                value = (
                    first if not shown and first != UNKNOWN else UNKNOWN if default == FOREIGN else default
                )
                self.local(self.text(name), value)
                shown.append(self.text(name))
        return shown

    def on_alias(self, node: Node) -> None:
        self._alias(parts(node))

    def _alias(self, names: list[Node]) -> None:
        texts = [self.text(each).lstrip(":") for each in names]
        for bound in self.scopes[self.scope].names.get(texts[-1], [])[-1:] if len(texts) == 2 else ():
            self.bind(texts[0], bound[0])

    def on_return(self, node: Node) -> None:
        self.gives(self.inner(node))

    def _made(self, symbol: Node, node: Node, holds: str, side: str) -> str:
        """Define the accessor that a macro makes."""
        definition = self.definitions[number := self.define(symbol, "accessor", node)]
        definition.name, definition.accepts = definition.name.lstrip(":"), side
        definition.body = self.new_scope()
        self.scopes[definition.body].returns = self.extended((), holds, 0)
        self.bind(definition.name, f"@{number}")
        return f"@{number}"

    def _declare(self, name: str, arguments: list[Node], node: Node) -> bool:
        """Read a call without a receiver that declares something. False if it is none."""
        symbols = [each for each in arguments if each.type == "simple_symbol"]
        in_class, block = (
            self.this != UNKNOWN and self.scope == self._members(),
            node.child_by_field_name("block"),
        )
        if name in ("require", "require_relative", "autoload") and arguments:
            if found := re.fullmatch(r"""['"]([\w./-]+)['"]""", self.text(arguments[-1])):
                self.add_import("./" * (name == "require_relative") + found[1])
        elif name in ("let", "let!", "subject") and block and self._has_tests:
            self._made(
                symbols[0] if symbols else node.named_children[0], node, self._block(block, UNKNOWN), ""
            )
            return True
        elif name == "include" and not self.scope:  # into Object, for every file
            top = self.add_import(TOP, (INCLUDES,))
            names = [
                self.text(each).strip(":").replace("::", ".") for each in arguments if each.type in _CONSTANTS
            ]
            self.scopes[0].opens += tuple((f"{top}.{each}", 0, 0) for each in names)
        elif not in_class:
            return False
        elif name in ("include", "extend", "prepend"):
            self._mix_in(arguments)
            return True
        elif name in _ATTRIBUTES:
            for each in symbols:
                made = self._made(each, node, f"{self.this}.*.@{self.text(each)[1:]}", self._defines)
                if name != "attr_reader":
                    self.bind(f"{self.text(each)[1:]}=", made)
        elif name in rails.ASSOCIATIONS and symbols:
            self._made(
                symbols[0],
                node,
                rails.associated(name, self.text(symbols[0])[1:], self.text(node)),
                ON_INSTANCE,
            )
        elif name == "scope" and symbols:
            self._made(symbols[0], node, self.this, ON_CLASS)
        elif name == "alias_method":
            self._alias(symbols)
        elif name == "class_methods" and block:
            self._within(block, ON_CLASS, ON_CLASS)
            return True
        elif rails.CALLBACK(name):
            for each in symbols:
                self.call(f"{self.this}.*.{self.text(each)[1:]}~{ON_INSTANCE}", each)
        return False

    def _test(self, arguments: list[Node], node: Node, block: Node) -> None:
        title = (
            arguments[0] if arguments and arguments[0].type in ("string", *_CONSTANTS) else node.children[0]
        )
        mark = self.enter_test(title, node)
        if title.type in _CONSTANTS and arguments:
            self.local("described_class", value := self.visit(title))
            self.bind("subject", step(value, "*"))
        self._block(block, UNKNOWN)
        self.leave(mark)

    # Variables

    def on_assignment(self, node: Node) -> str:
        target, source = node.named_children[0], node.child_by_field_name("right")
        if source and target.type == "constant" and (made := self._made_class(source, target)):
            return made
        value = self.visit(source)
        if node.type == "operator_assignment" and self.text(node.child_by_field_name("operator")) != "||=":
            self.visit(target)
            return UNKNOWN
        self._assign(target, value, node)
        return value

    on_operator_assignment = on_assignment

    def _assign(self, target: Node, value: str, node: Node) -> None:
        kind, name = target.type, self.text(target)
        if kind == "identifier":
            self.local(name, value)
        elif kind == "constant":
            self.declare(target, "constant", node, value)
        elif kind == "instance_variable" and self.this != UNKNOWN:
            members = self.scopes[self._members()].names
            if name not in members:
                number = self.define(target, "field", target, self._members())
                self.bind(name, f"@{number}", 0, self._members())
                self.definitions[number].end = target.start_byte
            field = self.definitions[int(members[name][0][0][1:])]
            field.holds = self.extended(field.holds, UNKNOWN if value == FOREIGN else value, 0)
        elif kind == "call" and (method := target.child_by_field_name("method")):
            receiver, shape = self._receiver(target.child_by_field_name("receiver"))
            self.call(reach(receiver, f"{self.text(method)}=~{shape}"), method)
        elif kind in ("left_assignment_list", "destructured_left_assignment", "rest_assignment"):
            for child in parts(target):
                self._assign(child, UNKNOWN, node)
        else:
            self.visit(target)

    def on_for(self, node: Node) -> None:
        target, source, *body = parts(node)
        self._assign(target, item(self.inner(source)), node)
        for each in body:
            self.visit(each)

    def on_exception_variable(self, node: Node) -> None:
        self._assign(node.named_children[0], UNKNOWN, node)

    def on_instance_variable(self, node: Node) -> str:
        return UNKNOWN if self.this == UNKNOWN else self.use(f"{self.this}.*.{self.text(node)}", node)

    def on_self(self, node: Node) -> str:
        return self.this if self._side == ON_CLASS else step(self.this, "*")

    def on_constant(self, node: Node) -> str:
        return self.use(self._constant(node), node)

    on_scope_resolution = on_constant

    def _constant(self, node: Node) -> str:
        if node.type == "constant":
            return self.text(node) or UNKNOWN
        if node.type != "scope_resolution":
            return self.visit(node)
        scope, name = node.child_by_field_name("scope"), self.text(node.child_by_field_name("name"))
        return reach(self._constant(scope) if scope else self.add_import(TOP), name)

    # Calls

    def on_identifier(self, node: Node) -> str:
        name = self.text(node)
        return self.locals.get(name) or self._send("", self._side, name, node)

    def on_super(self, node: Node) -> str:
        return (
            self.call(f"{SUPER}.{self._method}~{self._side}", node) if self._method[:1].isalpha() else UNKNOWN
        )

    def _receiver(self, node: Node | None) -> tuple[str, str]:
        """Its value, which is empty if there is none, and the shape of a call on it."""
        if node is None:
            return "", self._side
        if node.type == "self":
            return self.on_self(node), self._side
        value = self.visit(node)
        if value.endswith(".*"):
            return value, ON_INSTANCE
        last = value.rpartition(".")[2]
        is_class = value == self.this != UNKNOWN or (
            last[:1].isupper() and not last.isupper() and last.isidentifier()
        )
        return value, ON_CLASS if is_class else ON_INSTANCE if last == "()" or last[:1] == "@" else ""

    def on_call(self, node: Node) -> str:
        method, block = node.child_by_field_name("method"), node.child_by_field_name("block")
        name, arguments = self.text(method), parts(node.child_by_field_name("arguments"))
        if block and (made := self._made_class(node)):
            return made
        receiver, shape = self._receiver(node.child_by_field_name("receiver"))
        if block and name in _TESTS and self._has_tests and receiver in ("", "RSpec"):
            self._test(arguments, node, block)
            return UNKNOWN
        if not receiver and self._declare(name, arguments, node):
            return UNKNOWN
        for each in arguments:
            self.visit(each)
        if block:
            given = item(receiver) if receiver and name in _VISITS else UNKNOWN
            self._block(block, receiver if receiver and name == "tap" else given)
        if not method or method.type not in ("identifier", "constant"):
            return self.visit(method)
        result = self._send(receiver, shape, name, method)
        if name in rails.FACTORIES and self._has_tests and not receiver and arguments:
            factory = self.text(arguments[0])
            return rails.model(factory[1:]) if factory[:1] == ":" and factory[1:].isidentifier() else result
        return result

    def _send(self, receiver: str, shape: str, name: str, node: Node) -> str:
        if not receiver:
            if name in _KERNEL or not name:
                return UNKNOWN
            if self.this == UNKNOWN or self._in_suite(name):
                return self.call(f"{name}{SHAPED}", node)
            receiver = self.on_self(node)
        if name == "new":
            self.call(receiver, node)
            return step(receiver, "*")
        if name == "class" and receiver.endswith(".*"):
            return receiver[:-2]
        result = self.call(reach(receiver, f"{name}~{shape}"), node)
        if shape == ON_CLASS and name in rails.FINDERS:
            return self.either([result, f"{receiver}.*"], 0)
        return receiver if name in _SAME else result

    def _in_suite(self, name: str) -> bool:
        """Whether a suite around defines it, with `let` or `def`."""
        scope = self.scope
        while self._has_tests and scope > self._members():
            if name in self.scopes[scope].names:
                return True
            scope = self.scopes[scope].parent
        return False

    def _block(self, node: Node, first: str) -> str:
        """One in a class's body may well be run on an instance."""
        mark = self.mark()
        self._parameters(node.child_by_field_name("parameters"), first)
        value = self._within(node, self._side if self._method else "", self._defines)
        self.leave(mark)
        return value

    def on_lambda(self, node: Node) -> None:
        self._block(node, UNKNOWN)

    def on_pair(self, node: Node) -> None:
        if node.named_child_count == 1:  # `name:` passes what `name` gives
            self.on_identifier(node.named_children[0])
        self.walk(node)

    def on_string(self, node: Node) -> str:
        self.walk(node)
        return FOREIGN

    on_hash = on_regex = on_string

    def on_array(self, node: Node) -> str:
        return items(self.first(node))

    def on_element_reference(self, node: Node) -> str:
        value = self.first(node)
        return item(value) if value.endswith(".+") else UNKNOWN

    def on_binary(self, node: Node) -> str:
        values = [self.visit(each) for each in parts(node)]
        return self.either(values, 0) if self.text(node.child_by_field_name("operator")) == "||" else UNKNOWN

    on_body_statement = InliningReader.body
    on_block_body = on_parenthesized_statements = InliningReader.inner
    on_begin = on_argument_list = InliningReader.inner
