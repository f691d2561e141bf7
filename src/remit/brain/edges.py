"""The graph's edges. They are worked out when they are asked for, so none is ever stale."""

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from remit.brain.entries import Role, is_name
from remit.brain.facts import (
    CALLS,
    EXTENSIONS,
    HOLDERS,
    INHERITS,
    LEADS_TO,
    SHAPED,
    SHARED,
    TYPES,
    UNKNOWN,
    USES,
    WHOLE,
    Bound,
    Definition,
    Reference,
)
from remit.brain.resolve import DEFINED, RECORD, Resolver, Value
from remit.brain.rules import unit_of
from remit.brain.view import View

FILE = -1  # in place of a definition's number: the code at the top of a file
_NAMELESS = ("default", WHOLE)  # each importer gives such an export a name of its own
_FEW_GUESSES = 3
_NO_ALIAS = ")*?!+]"  # how an expression ends that is more than another name


class Edge(NamedTuple):
    source: Value
    target: Value
    kind: str
    line: int
    is_guess: bool


class _Alias(NamedTuple):
    name: str
    bound: Bound
    is_visible: bool  # to other files


class Edges:
    def __init__(self, view: View, resolver: Resolver | None = None, *, with_uses: bool = True) -> None:
        self.view, self.resolver, self._with_uses = view, resolver or Resolver(view), with_uses
        self._incoming: dict[str, tuple[dict[Value, list[Edge]], list[Edge]]] = {}
        self._sites: dict[str, dict[str, list[Reference]]] = {}
        self._aliases: dict[str, dict[str, list[_Alias]]] = {}
        self._meanings: dict[tuple[str, Bound], set[str]] = {}
        self._spelled: dict[tuple[str, str], dict[str, list[Edge]]] = {}
        self._owners: dict[str, tuple[list[int], list[int]]] = {}
        self._namesakes: dict[str, list[Value]] = {}
        self.qualified_names: dict[Value, str] = {}

    @cached_property
    def without_uses(self) -> "Edges":
        """Its `into` skips what only names a thing, which is most references."""
        return Edges(self.view, self.resolver, with_uses=False) if self._with_uses else self

    def owner(self, path: str, at: int) -> Value:
        """The innermost definition around a byte offset."""
        if path not in self._owners:
            self._owners[path] = _stretches(self.view.facts(path).definitions)
        starts, owners = self._owners[path]
        return Value(DEFINED, path, owners[bisect_right(starts, at) - 1])

    def container(self, value: Value) -> Value | None:
        """The definition that this one is a part of."""
        definition, facts = self.resolver.definition(value), self.view.facts(value.path)
        for host in self.resolver.hosts(value)[:1]:
            if (
                isinstance(host.what, int)
                and (owner := self.view.facts(host.path).scopes[host.what].owner) >= 0
            ):
                return Value(DEFINED, host.path, owner)
        scope = definition.scope
        while scope > 0 and facts.scopes[scope].owner < 0:
            scope = facts.scopes[scope].parent
        return self._bodies(value.path, scope)[0] if scope > 0 else None

    def _bodies(self, path: str, scope: int) -> list[Value]:
        """The definition that owns a scope, or all the parts of that type, the main one first."""
        parts = self.resolver.parts(Value(RECORD, path, scope))
        return [Value(DEFINED, file, self.view.facts(file).scopes[number].owner) for _, file, number in parts]

    def out_of(self, source: Value) -> Iterator[Edge]:
        """What a definition's own code refers to, and that of the definitions inside it."""
        path, definition = source.path, self.resolver.definition(source)
        for reference in self.view.facts(path).references:
            if definition.start <= reference[4] < definition.end:
                targets, is_guess = self.targets(path, reference)
                yield from (Edge(source, each, reference[1], reference[3], is_guess) for each in targets)

    def targets(self, path: str, reference: Reference) -> tuple[list[Value], bool]:
        """What one reference names, and whether that is only a guess."""
        expression, (targets, is_guess) = reference[0], self._resolved(path, reference)
        if targets is not None or reference[1] != CALLS or "." not in expression:
            return targets or [], is_guess
        guesses = self._fitting(expression, self._namesakes_for(_last_name(expression), path))
        return guesses if len(guesses) <= _FEW_GUESSES else [], True

    def _resolved(self, path: str, reference: Reference) -> tuple[list[Value] | None, bool]:
        """None if only the name is left to go by, and whether they are guesses."""
        expression, kind, scope, _, at = reference
        targets, rules = self.resolver.targets(path, (expression, scope, at)), self.view.rules(path)
        if targets and kind in LEADS_TO:
            targets = [each for each in targets if self.resolver.definition(each).kind == LEADS_TO[kind]]
        if targets or not rules.is_typed or SHAPED not in expression.rpartition(".")[2]:
            return targets, self._is_undecided(expression, targets or [])
        # No overload fits, as after a change of parameters: just when its callers matter most.
        if unfit := self.resolver.targets(path, (expression.rpartition(SHAPED)[0] + SHAPED, scope, at)):
            return unfit, True
        return [] if _last_name(expression) == rules.call_method else targets, False

    def _is_undecided(self, expression: str, targets: list[Value]) -> bool:
        """Whether several overloads fit, or a shared name is defined in several modules."""
        if expression[0] == SHARED:
            return len({unit_of(each.path) for each in targets}) > 1
        if len(targets) < 2 or SHAPED not in expression.rpartition(".")[2]:
            return False
        return sum(self.resolver.definition(each).kind not in HOLDERS for each in targets) > 1

    def _fitting(self, expression: str, values: list[Value]) -> list[Value]:
        _, is_shaped, shape = expression.rpartition(".")[2].partition(SHAPED)
        return [
            each
            for each in values
            if not is_shaped or self.view.rules(each.path).overloads([self.resolver.definition(each)], shape)
        ]

    def _namesakes_for(self, name: str, path: str) -> list[Value]:
        """What a call of that name on an unknown receiver in `path` could mean."""
        if name not in self._namesakes:
            self._namesakes[name] = list(filter(self.is_reachable, self.resolver.named(name)))
        rules = self.view.rules(path)
        return [each for each in self._namesakes[name] if self.view.rules(each.path) is rules]

    def is_rare(self, name: str) -> bool:
        """Whether so few files define a name that a guess by it says something."""
        return len(self.view.files_with(Role.DEFINES, name)) <= _FEW_GUESSES

    def is_reachable(self, value: Value) -> bool:
        """Whether a call on some receiver could mean it."""
        definition = self.resolver.definition(value)
        if definition.kind in HOLDERS or definition.kind in EXTENSIONS or definition.is_shared:
            return False
        scope = self.view.facts(value.path).scopes[definition.scope]
        return not definition.scope or scope.has_members or bool(definition.attached_to)

    def into(self, target: Value, *, by_name: bool = True) -> list[Edge]:
        """With guesses: calls of a method that it overrides and, `by_name`, calls on unknown receivers."""
        name = self.resolver.definition(target).name
        if name not in self._incoming:
            self._incoming[name] = self._references_to(name)
        resolved, unknown = self._incoming[name]
        edges, rules = list(resolved.get(target, ())), self.view.rules(target.path)
        container = self.container(target)
        if container and name in rules.constructors:
            others = self.resolver.targets(container.path, (f"@{container.what}.{name}{SHAPED}", 0, 0)) or ()
            is_overloaded = bool(self.resolver.definition(target).accepts) and len(others) > 1
            return edges + [
                edge._replace(target=target, is_guess=edge.is_guess or is_overloaded)
                for edge in self._creations(container, name)
            ]
        is_guessed = by_name and self.is_reachable(target)
        guesses = (
            [edge for edge in unknown if self.view.rules(edge.source.path) is rules] if is_guessed else []
        )
        for overridden in self._overridden(container, name):
            guesses += resolved.get(overridden, ())
        return edges + [edge._replace(target=target, is_guess=True) for edge in guesses]

    def _creations(self, made: Value, constructor: str) -> Iterator[Edge]:
        """The calls of a class, and of its subclasses that inherit the constructor."""
        body = self.resolver.definition(made).body
        classes = self._bodies(made.path, body) if body > 0 else [made]
        seen = set(classes)
        for each in classes:
            name = self.resolver.definition(each).name
            for edge in (
                self.without_uses.into(each, by_name=self.is_rare(name)) if name != constructor else ()
            ):
                if edge.kind == CALLS:
                    yield edge
                elif edge.kind == INHERITS and edge.source.what != FILE and edge.source not in seen:
                    seen.add(edge.source)
                    body = self.resolver.definition(edge.source).body
                    if constructor not in self.view.facts(edge.source.path).scopes[body].names:
                        classes.append(edge.source)

    def _overridden(self, container: Value | None, name: str) -> Iterator[Value]:
        if container and (definition := self.resolver.definition(container)).kind in TYPES:
            for base in (
                self.resolver.ancestors(container.path, definition.body) if definition.body > 0 else ()
            ):
                yield from self.resolver.targets(base.path, (f"%{base.what}.{name}", 0, 0)) or ()
            if self.view.rules(container.path).implicit_interfaces:
                yield from (each for each in self.resolver.named(name) if self._satisfies(container, each))

    def _satisfies(self, kind: Value, method: Value) -> bool:
        """Whether a type has all the methods, by name, of the interface that declares `method`."""
        facts = self.view.facts(method.path)
        scope = facts.scopes[facts.definitions[method.what].scope]
        if scope.owner < 0 or facts.definitions[scope.owner].kind != "interface":
            return False
        return kind != Value(DEFINED, method.path, scope.owner) and all(
            self.resolver.targets(kind.path, (f"@{kind.what}.{name}", 0, 0)) for name in scope.names
        )

    def _references_to(self, name: str) -> tuple[dict[Value, list[Edge]], list[Edge]]:
        """Those that are resolved, by target, and the calls that are not."""
        resolved: dict[Value, list[Edge]] = defaultdict(list)
        unknown: list[Edge] = []
        for path, spelling in self._spellings(name):
            by_name = self._edges_spelled(path, spelling)
            for edge in by_name.get(name, ()):
                resolved[edge.target].append(edge)
            unknown += by_name.get(UNKNOWN, ()) if spelling == name else ()
        return resolved, unknown

    def _edges_spelled(self, path: str, spelling: str) -> dict[str, list[Edge]]:
        """By their target's name. They are kept, since an alias such as `model` stands for many names."""
        if (path, spelling) not in self._spelled:
            found = self._spelled[path, spelling] = defaultdict(list)
            for reference in self._sites_of(path, spelling):
                expression, kind, _, line, at = reference
                source, (targets, is_guess) = self.owner(path, at), self._resolved(path, reference)
                if targets is None and kind == CALLS and "." in expression:
                    found[UNKNOWN].append(Edge(source, source, kind, line, True))
                for target in targets or ():
                    edge = Edge(source, target, kind, line, is_guess)
                    found[self.resolver.definition(target).name].append(edge)
        return self._spelled[path, spelling]

    def _spellings(self, name: str) -> list[tuple[str, str]]:
        """Each file that may refer to something called `name`, with what it calls it."""
        files = self.view.files_with(Role.MENTIONS, name) + self.view.files_with(Role.DEFINES, name)
        pending = [(path, name) for path in dict.fromkeys(files)]
        families = {self.view.rules(path) for path in self.view.files_with(Role.DEFINES, name)}
        for rules in families:
            for other in rules.spellings(name):
                files = self.view.files_with(Role.MENTIONS, other)
                pending += [(path, other) for path in files if self.view.rules(path) is rules]
        seen, spread = set(pending), {name}
        for path, spelling in pending:
            for alias, bound, is_visible in self._aliases_in(path).get(spelling, ()):
                # Or else one `model = Order` would lead on through every other `model` of the project.
                if name not in self._meant_by(path, bound):
                    continue
                found = [(path, alias)]
                if is_visible and alias in _NAMELESS:
                    found += [(importer, alias) for importer in self.importers.get(path, ())]
                elif is_visible and alias not in spread:
                    spread.add(alias)
                    found += [(other, alias) for other in self.view.files_with(Role.MENTIONS, alias)]
                pending += [each for each in found if each not in seen]
                seen.update(found)
        return sorted(seen)

    def _meant_by(self, path: str, bound: Bound) -> set[str]:
        """The names of the definitions that an alias stands for."""
        if (path, bound) not in self._meanings:
            expression, scope, at = bound
            targets = self.resolver.targets(path, (expression, scope, max(at - 1, 0))) or ()
            self._meanings[path, bound] = {self.resolver.definition(each).name for each in targets}
        return self._meanings[path, bound]

    def _sites_of(self, path: str, spelling: str) -> list[Reference]:
        """Most questions ask a file for one name, so all its references are sorted only for a second."""
        references = self.view.facts(path).references
        if path not in self._sites:
            self._sites[path] = {}
            likely = [each for each in references if spelling in each[0] or each[0][0] in "@#"]
            return self._by_name(path, likely).get(spelling, [])
        self._sites[path] = self._sites[path] or self._by_name(path, references)
        return self._sites[path].get(spelling, [])

    def _by_name(self, path: str, references: list[Reference]) -> dict[str, list[Reference]]:
        """`a.b.c()` calls c, and uses a and b."""
        sites = defaultdict(list)
        for reference in references:
            expression = reference[0]
            if reference[1] == USES and not self._with_uses:
                continue
            if expression[0] == SHARED:
                sites[expression[1:]].append(reference)
                continue
            expression, _, last = expression.rpartition(".")
            sites[_last_name(last) if is_name(last) else self._spelling(path, last)].append(reference)
            while self._with_uses and expression and expression[-1] not in ")]":
                rest, _, last = expression.rpartition(".")
                sites[_last_name(last)].append((expression, USES, *reference[2:]))
                expression = rest
        return sites

    def _spelling(self, path: str, last: str) -> str:
        """The name by which the last part of an expression is known, if it has one."""
        if last[1:].isdigit() and last[0] in "@#":
            return self.view.facts(path).definitions[int(last[1:])].name if last[0] == "@" else WHOLE
        return last

    def _aliases_in(self, path: str) -> dict[str, list[_Alias]]:
        """The other names that a file gives each name."""
        if path not in self._aliases:
            facts = self.view.facts(path)
            given = [(each.name, bound, True) for each in facts.definitions for bound in each.holds]
            given += [
                (alias, bound, number == facts.exports or scope.has_members)
                for number, scope in enumerate(facts.scopes)
                for alias, bounds in scope.names.items()
                for bound in bounds
                if bound[0][-1] not in _NO_ALIAS
            ]
            aliases = self._aliases[path] = defaultdict(list)
            for alias, bound, is_visible in given:
                if bound[0][-1] not in _NO_ALIAS:
                    name = self._spelling(path, _last_name(bound[0]))
                    if name != alias or alias in _NAMELESS:
                        aliases[name].append(_Alias(alias, bound, is_visible))
        return self._aliases[path]

    @cached_property
    def imported(self) -> dict[str, list[str]]:
        """The files that each file imports."""
        found = {}
        for path, imports in sorted(self.view.imports().items()):
            rules, files = self.view.rules(path), set[str]()
            for each in imports:
                for module in self.resolver.modules(path, each.specifier):
                    files.update(module.files)
                    for name in each.names:
                        files.update(inner.files if (inner := rules.submodule(module, name)) else ())
            found[path] = sorted(files - {path})
        return found

    @cached_property
    def importers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, files in self.imported.items():
            for file in files:
                found[file].append(path)
        return found


def _last_name(expression: str) -> str:
    return expression.rpartition(".")[2].partition(SHAPED)[0]


def _stretches(definitions: list[Definition]) -> tuple[list[int], list[int]]:
    """Each offset at which the innermost definition changes, and the one that it changes to."""
    starts, owners, around = [0], [FILE], list[int]()
    spans = sorted((each.start, -each.end, n) for n, each in enumerate(definitions) if each.start < each.end)
    for start, _, number in (*spans, (sys.maxsize, 0, FILE)):
        while around and definitions[around[-1]].end <= start:
            starts.append(max(definitions[around.pop()].end, starts[-1]))
            owners.append(around[-1] if around else FILE)
        starts.append(start)
        owners.append(number)
        around.append(number)
    return starts, owners
