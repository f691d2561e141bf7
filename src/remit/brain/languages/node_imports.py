"""Where Node and TypeScript would find a module: by path, tsconfig's `paths`, or a package of the project."""

import re
from collections.abc import Iterator, Sequence
from posixpath import dirname, join, normpath
from typing import Any

from remit.brain.rules import Module, Rules, upwards
from remit.brain.view import View

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_BUILT = re.compile(r"^(?:\./)?(?:(?:dist|build|lib|out|esm|cjs|es|types)/)*")
_OTHER_PLATFORMS = frozenset(
    {"browser", "worker", "workerd", "edge-light", "react-native", "react-server", "electron", "deno", "bun"}
)
Options = dict[str, tuple[str, Any]]  # each with the folder of the file that sets it


class NodeRules(Rules):
    constructors = frozenset({"constructor"})
    item_methods = frozenset({"at", "find", "findLast", "get", "pop", "shift"})
    collection_methods = frozenset({"concat", "filter", "reverse", "slice", "sort", "toSorted", "values"})

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._found: dict[tuple[str, str, bool], Sequence[Module]] = {}
        self._options: dict[str, Options] = {}

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        is_typed = path.endswith(("ts", "tsx"))
        key = dirname(path), specifier, is_typed
        if key not in self._found:
            files = (
                self._file(place, is_typed) for place in self._places(key[0], specifier.partition("?")[0])
            )
            self._found[key] = next((self._with_declarations(file) for file in files if file), [])
        return self._found[key]

    def _with_declarations(self, file: str) -> list[Module]:
        files = [file, _COMPILED.sub(".d.ts", file)]
        for manifest in self._nearest(dirname(file), "package.json"):
            settings, folder = self.view.facts(manifest).settings, dirname(manifest)
            if any(self._file(join(folder, main), False) == file for main in _strings(settings.get("main"))):
                files += [normpath(join(folder, each)) for each in _strings(settings.get("types"))]
        return [Module(each, (each,)) for each in dict.fromkeys(files) if each in self.view.paths]

    def _file(self, place: str, is_typed: bool) -> str | None:
        place = normpath(place)
        stem = _COMPILED.sub("", place)
        # TypeScript takes `./a.js` to mean a.ts.
        files = [stem + suffix for suffix in (".ts", ".tsx", ".mts", ".cts") if is_typed] + [place]
        suffixes = _SUFFIXES if is_typed else (*_SUFFIXES[2:], *_SUFFIXES[:2])
        files += [base + suffix for base in (place, stem) for suffix in suffixes]
        index = "index" if place == "." else f"{place}/index"
        files += [index + suffix for suffix in suffixes]
        return next((file for file in files if file in self.view.paths and not file.endswith(".json")), None)

    def _places(self, folder: str, specifier: str) -> Iterator[str]:
        if specifier in (".", "..") or specifier.startswith(("./", "../")):
            place = normpath(join(folder, specifier))
            is_folder = specifier.endswith(("/", "."))
            if (manifest := normpath(f"{place}/package.json")) in self.view.paths:
                yield from self._in_package(manifest, ".", by_name=False)
            yield f"{place}/index" if is_folder else place
            return
        yield from self._configured(folder, specifier)
        if specifier.startswith("#"):
            for manifest in self._nearest(folder, "package.json"):
                for target in _mapped(self.view.facts(manifest).settings.get("imports"), specifier):
                    yield from _sources(dirname(manifest), target)
            return
        parts = specifier.split("/")
        length = 2 if specifier.startswith("@") else 1
        for manifest in self.view.declaring("npm:" + "/".join(parts[:length])):
            yield from self._in_package(manifest, "/".join([".", *parts[length:]]))

    def _nearest(self, folder: str, *names: str) -> list[str]:
        files = (join(each, name) for each in upwards(folder) for name in names)
        return next(([file] for file in files if file in self.view.paths), [])

    def _configured(self, folder: str, specifier: str) -> Iterator[str]:
        for file in self._nearest(folder, "tsconfig.json", "jsconfig.json"):
            options = self._options_of(file)
            origin, base = options.get("baseUrl", ("", None))
            base = join(origin, base) if isinstance(base, str) else None
            origin, paths = options.get("paths", ("", None))
            yield from (join(origin if base is None else base, each) for each in _mapped(paths, specifier))
            if base is not None:
                yield join(base, specifier)

    def _options_of(self, file: str) -> Options:
        if file not in self._options:
            self._options[file] = self._gathered(file, {file})
        return self._options[file]

    def _gathered(self, file: str, seen: set[str]) -> Options:
        """Its own options over those that it extends, over those of the projects that it refers to."""
        settings, folder, options = self.view.facts(file).settings, dirname(file), Options()
        for other in (*_strings(settings.get("references")), *_strings(settings.get("extends"))):
            places = [join(folder, other)]
            parts, length = other.split("/"), 1 + other.startswith("@")
            for manifest in self.view.declaring("npm:" + "/".join(parts[:length])):
                places.append(join(dirname(manifest), *parts[length:]))
            for found in (
                normpath(x) for each in places for x in (each, f"{each}.json", join(each, "tsconfig.json"))
            ):
                if found in self.view.paths and found not in seen and len(seen) < 100:
                    seen.add(found)
                    options |= self._gathered(found, seen)
        return options | {key: (folder, value) for key, value in settings.items()}

    def _in_package(self, manifest: str, subpath: str, *, by_name: bool = True) -> Iterator[str]:
        """`exports` doesn't apply to an import by path."""
        settings, folder = self.view.facts(manifest).settings, dirname(manifest)
        exports = settings.get("exports") if by_name else None
        if not (isinstance(exports, dict) and any(key.startswith(".") for key in exports)):
            exports = {".": exports}
        targets = _mapped(exports, subpath)
        if subpath == ".":
            targets += _strings([settings.get(key) for key in ("source", "module", "main", "types")])
        # The code itself says more than its declarations.
        for target in sorted([*targets, subpath], key=lambda each: ".d." in each):
            yield from _sources(folder, target)


def _sources(folder: str, target: str) -> Iterator[str]:
    """A package names its built files, which are seldom committed."""
    yield join(folder, target)
    unbuilt = _BUILT.sub("", target)
    yield from (join(folder, "src", unbuilt), join(folder, unbuilt))


def _mapped(table: Any, specifier: str) -> list[str]:
    """By an exact key, or else by the pattern with the longest start."""
    if not isinstance(table, dict):
        return []
    if specifier in table:
        return _strings(table[specifier])
    for key in sorted(table, key=lambda key: -key.find("*")):
        start, star, end = key.partition("*")
        if star and specifier.startswith(start) and specifier[len(start) :].endswith(end):
            middle = specifier[len(start) : len(specifier) - len(end)]
            return [target.replace("*", middle) for target in _strings(table[key])]
    return []


def _strings(value: Any) -> list[str]:
    """In their order, but with the builds for other platforms than Node last: they are often stubs."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=_OTHER_PLATFORMS.__contains__)]
    if isinstance(value, list):
        return [each for item in value for each in _strings(item)]
    return [value] if isinstance(value, str) else []
