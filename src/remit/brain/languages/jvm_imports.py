"""Where Java, Kotlin and Android's XML find a name: by declared packages, whatever the folders are called."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename, dirname, join

from remit.brain.entries import Role
from remit.brain.facts import HOLDERS, SHAPED, Definition
from remit.brain.languages.typed_rules import TypedRules
from remit.brain.resolve import DEFINED, Resolver, Value, Values
from remit.brain.rules import Module, Place, Site, unit_of, upwards

_NEVER_CALLED = ("field", "constant")


def split_name(dotted: str, has_capitals: bool = False) -> tuple[str, list[str]]:
    """A package, and the names inside it. A type starts with a capital, unless packages do too."""
    names = dotted.split(".")
    capitals = [] if has_capitals else [n for n, name in enumerate(names) if n and name[:1].isupper()]
    first = capitals[0] if capitals else len(names) - 1
    return ".".join(names[:first]), [name for name in names[first:] if name]


class JvmRules(TypedRules):
    """A specifier is `package:Name` or `package:*`. A manifest's package may start with a dot."""

    call_method = "invoke"

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        package, _, name = specifier.rpartition(":")
        if package.startswith("."):
            package = (self._namespace(path) + package).strip(".")
        module = self._package(path, package)
        if name == "*":
            return [module] if module.files else []
        return [Module(module.key, (file,)) for file, _ in self.exporters(module, name)]

    def surroundings(self, path: str) -> Sequence[Module]:
        if path not in self._surroundings:
            facts = self.view.facts(path)
            packages = [facts.package.removeprefix("jvm:"), *facts.settings.get("wildcards", ())]
            self._surroundings[path] = [x for each in packages if (x := self._package(path, each)).files]
        return self._surroundings[path]

    @cached_property
    def _surroundings(self) -> dict[str, list[Module]]:
        return {}

    def _package(self, path: str, name: str) -> Module:
        """Its key is the Gradle module that it is seen from."""
        return Module(unit_of(path), tuple(self.files_with(Role.DECLARES, f"jvm:{name}")))

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        """Overloads may lie in several files. Of types with one name, that of the user's own module wins."""
        files = [file for file in self.files_with(Role.DEFINES, name) if file in module.files]
        if not files and name.endswith("Kt"):
            files = [file for file in module.files if basename(file).lower() == f"{name[:-2].lower()}.kt"]
        if len(files) > 1 and name[:1].isupper():
            files = [file for file in files if unit_of(file) == module.key] or files
        return [(file, self.view.facts(file).exports) for file in files]

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        return super().overloads([each for each in definitions if each.kind not in _NEVER_CALLED], shape)

    def _namespace(self, path: str) -> str:
        for folder in upwards(dirname(path)):
            for script in (join(folder, "build.gradle.kts"), join(folder, "build.gradle")):
                if script in self.view.paths:
                    return str(self.view.facts(script).settings.get("namespace", ""))
        return ""

    def spellings(self, name: str) -> Sequence[str]:
        """Java reads Kotlin's `size` with `getSize()`, and Kotlin reads Java's `getSize()` as `size`."""
        if name.startswith(("get", "set")) and name[3:4].isupper():
            return [name[3].lower() + name[4:]]
        return [prefix + name[0].upper() + name[1:] for prefix in ("get", "set") if name[:1].islower()]

    def adjust(self, resolver: Resolver, site: Site, receivers: Values, step: str, found: Values) -> Values:
        is_java = site[0].endswith(".java")
        if receivers and receivers[0].sort == DEFINED:
            kind = resolver.definition(receivers[0]).kind
            if is_java and step == "()" and kind in HOLDERS:
                return resolver.held(receivers)
            if not is_java and step[:1] != "(" and kind == "method" and _is_other(receivers[0], is_java):
                receivers = resolver.follow(receivers, "()")
                found = resolver.follow(receivers, step)
        is_missing = not found or found[0].sort != DEFINED
        name = step.partition(SHAPED)[0]
        if name.isidentifier() and (is_missing or (not is_java and found[0].path.endswith(".java"))):
            is_field = not is_missing and resolver.definition(found[0]).kind == "field"
            for spelling in self.spellings(name)[:1] if is_missing or is_field else ():
                accessors = resolver.follow(receivers, spelling)
                if accessors and accessors[0].sort == DEFINED and _is_other(accessors[0], is_java):
                    return accessors
        return super().adjust(resolver, site, receivers, step, found)


def _is_other(value: Value, is_java: bool) -> bool:
    """Whether it is written in the other language."""
    return value.path.endswith(".kt" if is_java else ".java")
