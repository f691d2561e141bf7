"""What Java and Kotlin share: packages, imports, and Android's generated `R` and binding classes."""

import re

from tree_sitter import Node

from remit.brain.facts import SHARED, USES
from remit.brain.languages.jvm_imports import split_name
from remit.brain.languages.table import Language
from remit.brain.languages.tree_reader import line_of
from remit.brain.languages.typed_reader import TypedReader

_IN_PACKAGE = re.compile(r"((?:[a-z]\w*\.)+)([A-Z]\w*)").match
_BINDING = re.compile(r"(\w+)Binding\.(?:inflate|bind)").fullmatch


class JvmReader(TypedReader):
    def __init__(self, language: Language, path: str, source: bytes) -> None:
        super().__init__(language, path, source)
        self.facts.package = "jvm:"
        self._roots = {"com", "org", "java"}
        self._generated = {"R": "R", "Manifest": "Manifest"}  # by the names that this file gives them
        self._named_in_full: dict[str, str] = {}

    def in_package(self, name: str) -> None:
        self.facts.package = f"jvm:{name}"
        self._roots.add(name.partition(".")[0])

    def imports(self, dotted: str, alias: str = "", *, everything: bool = False) -> None:
        has_capitals = not self.facts.package.islower()
        package, names = split_name(dotted + ".*" * everything, has_capitals)
        if not names:
            return
        self._roots.add(package.partition(".")[0])
        if names == ["*"]:
            self.facts.settings.setdefault("wildcards", []).append(package)
            self.add_import(f"{package}:*")
            return
        if names[0] in ("R", "Manifest"):
            is_system = names[0] == "R" and package == "android"
            self._generated[alias or names[-1]] = "" if is_system else ".".join(names)
        value = ".".join([self.add_import(f"{package}:{names[0]}", (names[0],)), *names])
        if everything:
            self.scopes[0].opens += ((value.removesuffix(".*"), 0, 0),)
        else:
            self.bind(alias or names[-1], value, 0, 0)

    def qualified(self, value: str) -> str:
        if not (match := _IN_PACKAGE(value)):
            return value
        if match[0] not in self._named_in_full:
            module = self.add_import(f"{match[1][:-1]}:{match[2]}", (match[2],))
            self._named_in_full[match[0]] = f"{module}.{match[2]}"
        return self._named_in_full[match[0]] + value[match.end() :]

    def selected(self, receiver: str, name: Node) -> str:
        """`receiver.name`. If that is a resource, a permission or a layout's binding, it is used here."""
        value = f"{receiver}.{self.text(name).strip('`')}"
        head, _, rest = value.partition(".")
        if head in self._roots and head not in self.locals and rest[:1].islower():
            value = self.qualified(value)
        elif value.startswith("android.Manifest.") or (head[0] == "#" and rest.startswith("R.")):
            head, _, rest = rest.partition(".")
        shared = ""
        if start := self._generated.get(head):
            if (whole := f"{start}.{rest}").count(".") == 2:
                shared = whole.replace("Manifest.", "android.")
        elif head.endswith("Binding") and (match := _BINDING(value)):
            shared = "R.layout." + re.sub(r"(?<=.)(?=[A-Z])", "_", match[1]).lower()
        if shared:
            self.facts.references.append((SHARED + shared, USES, self.scope, line_of(name), name.start_byte))
        return value
