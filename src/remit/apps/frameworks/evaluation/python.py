"""Python's assignments, expressions and loops."""

from tree_sitter import Node

from remit.apps.frameworks.evaluation import literals, python_library
from remit.apps.frameworks.evaluation.evaluator import Arguments, Evaluator
from remit.apps.frameworks.evaluation.python_definitions import PythonDefinitions
from remit.apps.frameworks.evaluation.values import (
    LONGEST,
    Class,
    Foreign,
    Parameter,
    Scope,
    Value,
    is_made,
    listed,
    mapping,
    truth,
)
from remit.apps.frameworks.evaluation.walker import unescaped
from remit.apps.frameworks.project import Place
from remit.brain.languages.tree_reader import parts

_SEQUENCES = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list")


class Python(PythonDefinitions):
    constants = {"true": True, "false": False, "none": None}  # noqa: RUF012
    ignored = ("comment", "raise_statement", "assert_statement", "except_clause", "delete_statement")

    def library(self, call: Foreign) -> Value:
        return python_library.result(self, call)

    # Assignments

    def on_assignment(self, node: Node, scope: Scope) -> Value:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left and left.type == "identifier" and (cls := self._class_scopes.get(scope)):
            name = scope.file.text(left)
            if annotation := node.child_by_field_name("type"):
                cls.fields[name] = Parameter(name, node, right, annotation)
            if right:
                outer = scope.parent.holder(name) if scope.parent else None
                shadowed = scope.names.get(name, outer.names[name] if outer else Foreign(name))
                scope.names[name] = self._later(right, scope.inner({name: shadowed}))
            return None
        value = self.value(right, scope)
        if left and right:
            self.assign(left, value, scope)
        return value

    def on_type_alias_statement(self, node: Node, scope: Scope) -> None:
        left, right = parts(node)[0], parts(node)[-1]
        scope.names[scope.file.text(left).partition("[")[0]] = self._later(right, scope)

    def on_named_expression(self, node: Node, scope: Scope) -> Value:
        scope.names[scope.file.text(node.child_by_field_name("name"))] = value = self.field(
            node, "value", scope
        )
        return value

    def on_augmented_assignment(self, node: Node, scope: Scope) -> None:
        operator = scope.file.text(node.child_by_field_name("operator"))[:-1]
        before, right = self.field(node, "left", scope), node.child_by_field_name("right")
        if isinstance(before, list) and operator == "+":
            self.spread(before, self.value(right, scope))
        else:
            self.assign(parts(node)[0], self.operate(operator, before, right, scope), scope)

    def on_global_statement(self, node: Node, scope: Scope) -> None:
        scope.names |= {f"global {scope.file.text(each)}": True for each in parts(node)}

    def assign(self, target: Node, value: Value, scope: Scope) -> None:
        if target.type == "identifier":
            name = scope.file.text(target)
            self.bind(name, value, scope.top if f"global {name}" in scope.names else scope)
        elif target.type in _SEQUENCES:
            self.unpack(parts(target), value, scope)
        elif target.type == "attribute":
            name = scope.file.text(target.child_by_field_name("attribute"))
            self.store(self.field(target, "object", scope), name, value)
        elif target.type == "subscript":
            self.store(self.field(target, "value", scope), self.field(target, "subscript", scope), value)

    # Expressions

    def on_identifier(self, node: Node, scope: Scope) -> Value:
        return self.name(scope.file.text(node), scope)

    def on_attribute(self, node: Node, scope: Scope) -> Value:
        name, owner = (
            scope.file.text(node.child_by_field_name("attribute")),
            self.field(node, "object", scope),
        )
        return self.inherited(name, scope) if is_made(owner, "super") else self.attribute(owner, name)

    def on_subscript(self, node: Node, scope: Scope) -> Value:
        owner, nodes = self.field(node, "value", scope), node.children_by_field_name("subscript")
        if nodes and nodes[0].type == "slice":
            bounds = [each.strip() for each in scope.file.text(nodes[0]).split(":")]
            if isinstance(owner, str | list) and all(b.lstrip("-").isdecimal() or not b for b in bounds):
                return owner[slice(*(int(each[:9]) if each else None for each in bounds[:2]))]
            return Foreign()
        keys = [self.value(each, scope) for each in nodes]
        if isinstance(owner, Foreign) and not owner.cls and owner.name not in ("config", "environ"):
            return Foreign(owner.name, owner.of, keys)  # a type with its arguments
        return owner if isinstance(owner, Class) else self.item(owner, keys[0] if keys else None)

    def on_generic_type(self, node: Node, scope: Scope) -> Value:
        owner, keys = self.value(parts(node)[0], scope), self.on_list(parts(node)[-1], scope)
        return Foreign(owner.name, owner.of, keys) if isinstance(owner, Foreign) else owner

    def on_union_type(self, node: Node, scope: Scope) -> Value:
        return Foreign("Union", args=self.on_list(node, scope))

    def on_call(self, node: Node, scope: Scope) -> Value:
        callee, place = node.child_by_field_name("function"), Place(scope.file, node)
        if callee and callee.type == "attribute":
            name, owner = scope.file.text(parts(callee)[-1]), self.field(callee, "object", scope)
            if is_made(owner, "super"):
                return self.call(self.inherited(name, scope), *self._arguments(node, scope), place)
            return self.call_method(owner, name, self._arguments(node, scope), place)
        return self.call(self.value(callee, scope), *self._arguments(node, scope), place)

    def _arguments(self, call: Node, scope: Scope) -> Arguments:
        node = call.child_by_field_name("arguments")
        if node is None or node.type != "argument_list":
            return [self.value(node, scope)], {}
        return self.on_list(node, scope), {
            k: v for k, v in self.on_dictionary(node, scope).items() if type(k) is str
        }

    def on_list(self, node: Node, scope: Scope) -> list[Value]:
        items: list[Value] = []
        for each in parts(node):
            if each.type == "list_splat":
                self.spread(items, self.sequence(each, scope))
            elif each.type not in ("keyword_argument", "dictionary_splat"):
                items.append(self.value(each, scope))
        return items

    on_tuple = on_set = on_expression_list = on_list

    def on_dictionary(self, node: Node, scope: Scope) -> dict[Value, Value]:
        pairs: dict[Value, Value] = {}
        for each in parts(node):
            if each.type == "dictionary_splat":
                pairs |= mapping(self.sequence(each, scope))
            elif each.type == "keyword_argument":
                pairs[scope.file.text(each.child_by_field_name("name"))] = self.field(each, "value", scope)
            elif each.type == "pair":
                self.store(pairs, *self.on_pair(each, scope))
        return pairs

    def on_pair(self, node: Node, scope: Scope) -> list[Value]:
        return [self.field(node, "key", scope), self.field(node, "value", scope)]

    def on_list_comprehension(self, node: Node, scope: Scope) -> list[Value]:
        body, *clauses = parts(node)
        items: list[Value] = []
        inner = scope.inner()

        def step(index: int) -> None:
            if index == len(clauses):
                items.append(self.value(body, inner))
            elif (clause := clauses[index]).type == "for_in_clause":
                self.loop(parts(clause)[0], self._iterated(clause, inner), lambda: step(index + 1), inner)
            elif truth(self.sequence(clause, inner)) is not False:
                step(index + 1)

        step(0)
        return items[:LONGEST]

    on_generator_expression = on_set_comprehension = on_list_comprehension

    def on_dictionary_comprehension(self, node: Node, scope: Scope) -> dict[Value, Value]:
        pairs: dict[Value, Value] = {}
        for pair in self.on_list_comprehension(node, scope):
            self.store(pairs, self.item(pair, 0), self.item(pair, 1))
        return pairs

    def on_string(self, node: Node, scope: Scope) -> str:
        prefix, pieces = scope.file.text(node.named_children[0]).lower(), []
        for each in node.named_children:
            if each.type == "interpolation":
                pieces.append(self.field(each, "expression", scope))
            elif each.type == "string_content":
                text = scope.file.text(each) if "r" in prefix else unescaped(scope.file.text(each))
                pieces.append(text.replace("{{", "{").replace("}}", "}") if "f" in prefix else text)
        return literals.joined(pieces)

    def on_concatenated_string(self, node: Node, scope: Scope) -> str:
        return literals.joined(self.on_list(node, scope))

    def on_ellipsis(self, node: Node, scope: Scope) -> Value:
        return ...

    def on_comparison_operator(self, node: Node, scope: Scope) -> Value:
        operators, operands = node.children_by_field_name("operators"), parts(node)
        if len(operands) != 2 or not operators:
            return Foreign()
        return self.operate(operators[0].type, self.value(operands[0], scope), operands[1], scope)

    def on_not_operator(self, node: Node, scope: Scope) -> Value:
        return self.negation(node.child_by_field_name("argument"), scope)

    def on_unary_operator(self, node: Node, scope: Scope) -> Value:
        return literals.operation(scope.file.text(node)[0], 0, self.field(node, "argument", scope))

    def on_conditional_expression(self, node: Node, scope: Scope) -> Value:
        then, *rest = parts(node)
        return self.choose(truth(self.value(rest[0], scope)), then, rest[1:], scope) if rest else Foreign()

    on_integer = Evaluator.number
    on_binary_operator = on_boolean_operator = Evaluator.binary

    # Control

    def on_for_statement(self, node: Node, scope: Scope) -> None:
        target = node.child_by_field_name("left")
        self.loop(target, self._iterated(node, scope), lambda: self.field(node, "body", scope), scope)

    def _iterated(self, node: Node, scope: Scope) -> Value:
        items = self.field(node, "right", scope)
        return python_library.members(items) if isinstance(items, Class) else items

    def on_yield(self, node: Node, scope: Scope) -> None:
        """A generator gives the list of all that it yields."""
        items, value = scope.names.setdefault("<yielded>", []), self.sequence(node, scope)
        self.spread(items, value if any(each.type == "from" for each in node.children) else [value])
        self._results[-1].append(items)

    def on_case_clause(self, node: Node, scope: Scope) -> None:
        self.maybe(node.child_by_field_name("consequence"), scope)

    def on_as_pattern(self, node: Node, scope: Scope) -> None:
        for target in listed(node.child_by_field_name("alias")):
            scope.names[scope.file.text(target)] = self.value(parts(node)[0], scope)
