"""Rust's crates and modules, from Cargo.toml, the layout and `mod`; and a type's `impl` blocks."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename, dirname, join, normpath
from typing import TYPE_CHECKING, Any

from remit.brain.facts import HOLDERS, TYPES, Definition
from remit.brain.languages.namespaces import NamespaceRules
from remit.brain.languages.reader import Reader
from remit.brain.resolve import RECORD
from remit.brain.rules import Module, Place, upwards
from remit.core.paths import shared_start

if TYPE_CHECKING:
    from remit.brain.resolve import Resolver

# Specifiers: `crate`, `super 2`, `.` for the file itself, `:3` for a module that is one of its scopes,
# `mod a/b` and `path a/b.rs` for a module that it declares, `extern name` for another crate, and
# `use a b c` for the last file that a path leads through.
CHILDREN = "mods"  # in `Facts.settings`: the specifiers of the modules that a file declares
_TARGET_FOLDERS = ("bin", "tests", "examples", "benches")


class CargoReader(Reader):
    def read(self) -> None:
        import tomllib

        try:
            whole = tomllib.loads(self.source.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            self.facts.has_errors = True
            return
        library, package = _table(whole, "lib"), _table(whole, "package")
        targets = [each for key in ("bin", "test", "example", "bench") for each in _tables(whole.get(key))]
        needs = _table(_table(whole, "workspace"), "dependencies")
        for table in (whole, *_tables(list(_table(whole, "target").values()))):
            for key in ("dependencies", "dev-dependencies", "build-dependencies"):
                needs = needs | _table(table, key)
        name = _crate(package.get("name", ""))
        self.facts.package = f"cargo:{name}" if name else ""
        self.facts.settings = {
            "name": _crate(library.get("name", name)),
            "library": str(library.get("path", "src/lib.rs")),
            "roots": [str(each["path"]) for each in targets if "path" in each],
            "renamed": {
                _crate(key): _crate(each["package"])
                for key in needs
                if "package" in (each := _table(needs, key))
            },
        }


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := table.get(key), dict) else {}


def _tables(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _crate(name: object) -> str:
    return str(name).replace("-", "_")


class RustRules(NamespaceRules):
    """A module's key is its file, a colon and its scope. An Option or a Result counts as a collection."""

    item_methods = frozenset(
        {"unwrap", "expect", "unwrap_or", "unwrap_or_else", "unwrap_or_default", "remove", "or_insert_with"}
        | {"borrow", "borrow_mut", "into_inner", "or_default", "or_insert", "get_or_insert_with"}
    )
    collection_methods = frozenset(
        {
            "iter",
            "iter_mut",
            "into_iter",
            "as_ref",
            "as_mut",
            "as_deref",
            "as_slice",
            "cloned",
            "copied",
            "to_vec",
        }
        | {
            "next",
            "peek",
            "first",
            "last",
            "last_mut",
            "get",
            "get_mut",
            "pop",
            "find",
            "take",
            "drain",
            "entry",
        }
        | {"filter", "rev", "skip", "chain", "peekable", "values", "values_mut", "lock", "read", "write"}
        | {"ok", "ok_or", "ok_or_else", "map_err", "or", "or_else", "context", "with_context"}
    )

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        sort, _, rest = specifier.partition(" ")
        if sort[0] in ".:":
            return [Module(f"{path}:{sort[1:] or 0}", ())]
        if sort == "extern":
            files = self._library(path, rest)
        elif sort == "use":
            files = self._through(path, rest.split())
        elif sort in ("mod", "path"):
            files = self._child(path, specifier)
        else:
            chain = self._chain(path)
            files = chain[-1:] if sort == "crate" else chain[int(rest) :][:1]
        return [Module(f"{file}:0", (file,)) for file in files]

    def _through(self, path: str, names: list[str]) -> list[str]:
        files = [path]
        for position, name in enumerate(names):
            if name in ("crate", "super"):
                chain = self._chain(files[0])
                inner = chain[-1:] if name == "crate" else chain[1:2]
            else:
                inner = files if name == "self" else self._child(files[0], f"mod {name}")
            if not (inner := inner or ([] if position else self._library(path, name))):
                return files if position else []
            files = inner
        return files

    def exporters(self, module: Module, name: str) -> Iterable[Place]:
        if module.key:
            path, _, scope = module.key.rpartition(":")
            return [(path, int(scope))]
        # A macro is in scope all over its crate, without a path.
        root = self._chain(module.files[0])[-1]
        return [
            (path, each.scope)
            for path in self.defining(name)
            for each in self.view.facts(path).definitions
            if each.kind == "macro" and each.name == name and self._chain(path)[-1] == root
        ]

    def surroundings(self, path: str) -> Sequence[Module]:
        return [Module("", (path,))]

    def submodule(self, module: Module, name: str) -> Module | None:
        """A file's surroundings have no key, and hold the other crates."""
        found = () if module.key else self.modules(module.files[0], f"extern {name}")
        return found[0] if found else None

    def _library(self, path: str, name: str) -> list[str]:
        for manifest in self._manifests_above(path):
            name = self.view.facts(manifest).settings.get("renamed", {}).get(name, name)
        manifests = sorted(self._crates.get(name, ()), key=lambda each: -shared_start(each, path))
        files = [
            normpath(join(dirname(each), self.view.facts(each).settings["library"])) for each in manifests
        ]
        return [file for file in files if file in self.view.paths][:1]

    @cached_property
    def _crates(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(path for path in self.view.paths if basename(path) == "Cargo.toml"):
            if (facts := self.view.facts(path)).package:
                for name in {facts.package.removeprefix("cargo:"), facts.settings["name"]}:
                    found.setdefault(name, []).append(path)
        return found

    def _manifests_above(self, path: str) -> list[str]:
        return [
            file for each in upwards(dirname(path)) if (file := join(each, "Cargo.toml")) in self.view.paths
        ]

    def _child(self, path: str, specifier: str) -> list[str]:
        sort, _, rest = specifier.partition(" ")
        if sort == "path":
            files = [normpath(join(dirname(path), rest))]
        else:
            owns_folder = basename(path) == "mod.rs" or self._is_root(path)
            place = join(dirname(path) if owns_folder else path.removesuffix(".rs"), rest)
            files = [f"{place}.rs", f"{place}/mod.rs"]
        return [file for file in files if file in self.view.paths and file.endswith(".rs")][:1]

    def _is_root(self, path: str) -> bool:
        if basename(path) in ("lib.rs", "main.rs"):
            return True
        for manifest in self._manifests_above(path)[:1]:
            settings, folder = self.view.facts(manifest).settings, dirname(manifest)
            named = ["build.rs", settings.get("library", ""), *settings.get("roots", ())]
            folders = [join(folder, "src/bin" if each == "bin" else each) for each in _TARGET_FOLDERS]
            return dirname(path) in folders or any(normpath(join(folder, each)) == path for each in named)
        return False

    def _chain(self, path: str) -> list[str]:
        """A file, the one that declares it as a module, and so on up to its crate's root."""
        chain = [path]
        while (parent := self._parent(chain[-1])) and parent not in chain:
            chain.append(parent)
        return chain

    def _parent(self, path: str) -> str:
        if path not in self._known_parents:
            name = basename(dirname(path)) if basename(path) == "mod.rs" else basename(path)[:-3]
            # A library comes before the programs and tests that declare the same file.
            files = sorted(self.defining(name), key=lambda file: basename(file) != "lib.rs")
            near = sorted(file for file in self._by_folder.get(dirname(path), ()) if file != path)
            self._known_parents[path] = next(
                (file for file in (*files, *near) if self._declares(file, path)), ""
            )
        return self._known_parents[path]

    def _declares(self, file: str, path: str) -> bool:
        return any(
            path in self._child(file, each) for each in self.view.facts(file).settings.get(CHILDREN, ())
        )

    @cached_property
    def _known_parents(self) -> dict[str, str]:
        return {}

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.view.paths:
            if path.endswith(".rs"):
                found.setdefault(dirname(path), []).append(path)
        return found

    def parts(self, resolver: "Resolver", path: str, scope: int) -> Sequence[Place]:
        facts = self.view.facts(path)
        if (owner := facts.scopes[scope].owner) < 0 or facts.definitions[owner].kind not in TYPES:
            return ()
        whole = self._implemented(resolver, path, facts.definitions[owner])
        if not whole or (owner := self.view.facts(whole[0]).scopes[whole[1]].owner) < 0:
            return ()
        name = self.view.facts(whole[0]).definitions[owner].name
        return [whole] + [
            (file, each.body)
            for file in self.defining(name)
            for each in self.view.facts(file).definitions
            if each.name == name and each.kind == "impl" and self._implemented(resolver, file, each) == whole
        ]

    def _implemented(self, resolver: "Resolver", path: str, definition: Definition) -> Place | None:
        if definition.kind != "impl":
            return path, definition.body
        values = [value for bound in definition.holds for value in resolver.evaluate(path, bound)]
        return next(((each.path, each.what) for each in values if each.sort == RECORD), None)

    def overloads(self, definitions: list[Definition], shape: str) -> list[Definition]:
        """A field is no method, a module is no function, and a type's own method comes before a trait's."""
        if shape == "!":
            return [each for each in definitions if each.kind == "macro"]
        unfit = ("field", "module", "macro") if shape == "" else ("function", "macro", *HOLDERS - {"type"})
        fit = [each for each in definitions if each.kind not in unfit]
        return [each for each in fit if not each.accepts] or fit

    def extends_outside(self, resolver: "Resolver", name: str) -> bool:
        """For a trait of the project's that is implemented, in its own file, for a library's type."""
        for path in self.defining(name):
            facts = self.view.facts(path)
            having = [each for each in facts.definitions if name in facts.scopes[each.body].names]
            traits = {f"{each.name}~T" for each in having if each.kind == "trait"}
            for each in facts.definitions if traits else ():
                is_of_trait = each.kind == "impl" and any(
                    base[0] in traits for base in facts.scopes[each.body].bases
                )
                if is_of_trait and not self._implemented(resolver, path, each):
                    return True
        return False

    def is_implicit(self, name: str) -> bool:
        return name in _IMPLICIT


# Called by operators, by `for`, by `?`, by formatting and by the end of a scope.
_IMPLICIT = frozenset(
    {"fmt", "drop", "deref", "deref_mut", "from", "from_str", "try_from", "default", "clone", "next", "poll"}
    | {"eq", "cmp", "partial_cmp", "hash", "index", "add", "sub", "mul", "div", "neg", "not", "into_iter"}
    | {"serialize", "deserialize"}
)
