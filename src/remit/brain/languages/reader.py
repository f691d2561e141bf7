"""The base of every language's reader: it collects a file's facts."""

from bisect import insort

from remit.brain.facts import FOREIGN, UNKNOWN, USES, Bound, Definition, Facts, Import, Scope, offset_of
from remit.brain.languages.table import Language

_MOST_VALUES = 6  # that are kept for one variable or one function's result


class Reader:
    """Subclass this for a file without a grammar, and `TreeReader` for one with."""

    def __init__(self, language: Language, path: str, source: bytes) -> None:
        self.language, self.path, self.source = language, path, source
        self.facts = Facts(scopes=[Scope(-1, -1, {})])
        self.scopes, self.definitions = self.facts.scopes, self.facts.definitions
        self.scope = 0  # where the reader is
        self._used: set[tuple[str, int]] = set()

    def read(self) -> None:
        """Fill `self.facts`. Whatever the bytes are, it keeps what it can and doesn't raise."""
        raise NotImplementedError

    def syntax_errors(self) -> list[tuple[int, str]]:
        """The line of each, and what is wrong."""
        return []

    def new_scope(self, owner: int = -1, *, has_members: bool = False) -> int:
        """A scope inside the current one. Set `self.scope` to enter it."""
        self.scopes.append(Scope(self.scope, owner, {}, (), has_members))
        if owner >= 0:
            self.definitions[owner].body = len(self.scopes) - 1
        return len(self.scopes) - 1

    def add(self, definition: Definition) -> int:
        """Its number. No scope knows its name until it is bound to `@number`."""
        self.definitions.append(definition)
        return len(self.definitions) - 1

    def share(self, name: str, kind: str, line: int, signature: str = "") -> int:
        """Define something that any file can refer to as `=name`, such as a resource or a route."""
        return self.add(Definition(name, kind, line, line, line, 0, 0, 0, -1, signature, is_shared=True))

    def bind(self, name: str, value: str, at: int = 0, scope: int | None = None) -> None:
        """From offset `at` on, `name` in `scope` stands for `value`, which is read in the current scope."""
        names = self.scopes[self.scope if scope is None else scope].names
        if name in names:
            insort(names[name], (value, self.scope, at), key=offset_of)
        else:
            names[name] = [(value, self.scope, at)]

    def extended(self, values: tuple[Bound, ...], value: str, at: int) -> tuple[Bound, ...]:
        """For `holds`, `returns` and the like: with one more value, if it says anything."""
        if value == UNKNOWN or len(values) >= _MOST_VALUES:
            return values
        return (*values, (value, self.scope, at))

    def either(self, values: list[str], at: int) -> str:
        """One expression for any of several values."""
        known = [value for value in dict.fromkeys(values) if value != UNKNOWN][:_MOST_VALUES]
        if len(known) < 2:
            return known[0] if known else UNKNOWN
        scope = self.new_scope()
        self.scopes[scope].returns = tuple((value, self.scope, at) for value in known)
        return f"%{scope}.()"

    def add_import(self, specifier: str, names: tuple[str, ...] = ()) -> str:
        """The expression for the module."""
        self.facts.imports.append(Import(specifier, names))
        return f"#{len(self.facts.imports) - 1}"

    def refer(self, value: str, kind: str, line: int, at: int = 0) -> None:
        if not value or value[0] == FOREIGN or value == UNKNOWN:
            return
        if kind == USES:  # once a scope is enough
            if (value, self.scope) in self._used:
                return
            self._used.add((value, self.scope))
        self.facts.references.append((value, kind, self.scope, line, at))


def step(value: str, name: str) -> str:
    """One step further, for a value that is bound. Nothing follows from an unknown or a foreign one."""
    return value if value in (UNKNOWN, FOREIGN) else f"{value}.{name}"
