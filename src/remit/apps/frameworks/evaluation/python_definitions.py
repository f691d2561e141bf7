"""What Python code imports and defines, and the attributes of those."""

from dataclasses import replace

from tree_sitter import Node

from remit.apps.frameworks.evaluation.evaluator import Evaluator
from remit.apps.frameworks.evaluation.python_modules import Modules
from remit.apps.frameworks.evaluation.values import (
    MISSING,
    Class,
    Foreign,
    Function,
    Lazy,
    Parameter,
    Scope,
    Value,
    is_made,
    kinds_of,
    mapping,
)
from remit.apps.frameworks.project import Place, Project
from remit.brain.languages.tree_reader import parts

_GATHERS = {"list_splat_pattern": "*", "dictionary_splat_pattern": "**"}


class PythonDefinitions(Evaluator):
    this = "<this>"
    constructor = "__init__"

    def __init__(self, project: Project, declares: str) -> None:
        super().__init__(project, declares)
        self.finder = Modules(project)
        self.provided: dict[str, Value] = {}  # by dotted name, what a framework supplies
        self.imports_at_once = b""  # a file that has this text imports as Python does, for the side effects
        self._class_scopes: dict[Scope, Class] = {}

    def prepare(self, module: Scope) -> None:
        name = self.finder.name_of(module.file.path)
        package = name if module.file.path.endswith("__init__.py") else name.rpartition(".")[0]
        module.names |= {"__name__": name, "__package__": package, "TYPE_CHECKING": False}

    # Imports

    def imported(self, dotted: str, importer: str) -> Value:
        """A module, or something in one."""
        if dotted in self.provided:
            return self.provided[dotted]
        if path := self.finder.find(dotted, importer):
            return self.module(path) or Foreign(path.removesuffix("/__init__.py"), self.finder)
        head, dot, name = dotted.rpartition(".")
        if not dot or not name:
            return Foreign(dotted)
        return self.attribute(self.imported(head if head.strip(".") else head + dot, importer), name)

    def on_import_statement(self, node: Node, scope: Scope) -> None:
        for each in node.children_by_field_name("name"):
            dotted, alias = self._aliased(each, scope)
            top = dotted.partition(".")[0]
            self._bind_import(alias or top, dotted if alias else top, scope)

    def on_import_from_statement(self, node: Node, scope: Scope) -> None:
        module = scope.file.text(node.child_by_field_name("module_name"))
        if any(each.type == "wildcard_import" for each in node.named_children):
            scope.top.included.append(Lazy(lambda: self.imported(module, scope.file.path)))
        for each in node.children_by_field_name("name"):
            name, alias = self._aliased(each, scope)
            self._bind_import(
                alias or name, module + name if module.endswith(".") else f"{module}.{name}", scope
            )

    def _aliased(self, node: Node, scope: Scope) -> tuple[str, str]:
        text = scope.file.text
        return text(node.child_by_field_name("name") or node), text(node.child_by_field_name("alias"))

    def _bind_import(self, name: str, dotted: str, scope: Scope) -> None:
        def load() -> Value:
            # A package's own name for something wins over its submodule of that name.
            head, _, last = dotted.rpartition(".")
            head = head if head.strip(".") else dotted.removesuffix(last)
            path = self.finder.find(head, scope.file.path) if head else None
            package = self.module(path) if path and path != scope.file.path else None
            if package and last in package.names:
                return package.get(last)
            return self.imported(dotted, scope.file.path)

        scope.names[name] = False if name == "TYPE_CHECKING" else Lazy(load)
        if self.imports_at_once and self.imports_at_once in scope.file.source:
            scope.get(name)

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Foreign) and owner.of is self.finder:  # a folder with no __init__.py
            return self.imported(f".{name}", f"{owner.name}/__init__.py")
        if isinstance(owner, Scope) and owner.file.path.endswith("__init__.py"):
            found = owner.get(name)
            is_pending = found is MISSING or (isinstance(found, Foreign) and found.name == "?")
            if is_pending and self.finder.find(f".{name}", owner.file.path):
                return self.imported(f".{name}", owner.file.path)
        if name == "__name__" and isinstance(owner, Class | Function):
            return owner.name
        if name == "__dict__" and isinstance(owner, Foreign) and owner.cls:
            return owner.attributes
        if name == "_meta" and isinstance(owner, Class):  # of a Django model, which registries go by
            app = owner.scope.file.path.partition("/models")[0].rpartition("/")[2]
            return Foreign(name, attributes={"app_label": app, "model_name": owner.name.lower()})
        if name == "value" and isinstance(owner, str):  # an enum's member
            return owner
        found = super().attribute(owner, name)
        if isinstance(owner, Foreign) and owner.cls:
            if isinstance(found, Function) and any(kind.endswith("property") for kind in _decorators(found)):
                return self.call(found, [], {}, found.place)
            if is_made(found, "Field", "field"):
                return found.argument(0, "default", default=Foreign())
        return found

    def bound(self, method: Function, receiver: Value) -> Value:
        kinds = _decorators(method)
        if "classmethod" in kinds:
            return replace(method, receiver=receiver.cls if isinstance(receiver, Foreign) else receiver)
        is_plain = "staticmethod" in kinds or not isinstance(receiver, Foreign) or not method.owner
        return method if is_plain else replace(method, receiver=receiver)

    def frame(self, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Scope:
        return super().frame(
            function, args if function.receiver is None else [function.receiver, *args], kwargs
        )

    def initialize(self, made: Foreign, cls: Class) -> None:
        if "dict" in kinds_of(cls):
            made.attributes |= mapping(made.argument(0))
        if cls.member("__init__") is MISSING:  # as a dataclass or a model does
            names = [name for each in reversed(cls.classes()) for name in each.fields]
            made.attributes |= dict(zip(names, made.args or (), strict=False)) | made.kwargs

    # Definitions

    def on_function_definition(self, node: Node, scope: Scope) -> Function:
        name = scope.file.text(node.child_by_field_name("name"))
        scope.names[name] = function = self.defined(self.on_lambda(node, scope))
        function.name = name
        return function

    def on_lambda(self, node: Node, scope: Scope) -> Function:
        parameters = []
        for each in parts(node.child_by_field_name("parameters")):
            if not each.type.endswith("_separator"):
                named = each.child_by_field_name("name") or (
                    parts(each)[0] if each.type == "typed_parameter" else each
                )
                default, annotation = each.child_by_field_name("value"), each.child_by_field_name("type")
                name = scope.file.text(named).lstrip("*")
                parameters.append(Parameter(name, each, default, annotation, _GATHERS.get(named.type, "")))
        owner = self._class_scopes.get(scope)
        outer = scope.parent if owner and scope.parent else scope
        return Function("", node, parameters, node.child_by_field_name("body"), outer, owner=owner)

    def on_class_definition(self, node: Node, scope: Scope) -> Class:
        cls = Class(scope.file.text(node.child_by_field_name("name")), node, scope.inner())
        # A base may have the class's own name.
        before = scope.inner({cls.name: scope.names.get(cls.name) or Foreign(cls.name)})
        for base in parts(node.child_by_field_name("superclasses")):
            if base.type != "keyword_argument":
                cls.bases.append(self._later(base.child_by_field_name("value") or base, before))
        self._class_scopes[cls.scope] = cls
        self.field(node, "body", cls.scope)
        self.classes.append(cls)
        scope.names[cls.name] = cls
        return cls

    def _later(self, node: Node, scope: Scope) -> Lazy:
        return Lazy(lambda: self.value(node, scope))

    def on_decorated_definition(self, node: Node, scope: Scope) -> None:
        """The name keeps its definition, whatever wraps it."""
        nodes = [each for each in parts(node) if each.type == "decorator"]
        decorators = [self.sequence(each, scope) for each in nodes]
        defined = self.field(node, "definition", scope)
        if isinstance(defined, Function | Class):
            defined.decorators = decorators
            for each, decorator in reversed(list(zip(nodes, decorators, strict=True))):
                self.call(decorator, [defined], {}, Place(scope.file, each))


def _decorators(function: Function) -> list[str]:
    return [kind for each in function.decorators for kind in kinds_of(each)]
