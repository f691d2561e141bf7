"""Where Dart finds a library: by a relative path, or under `lib/` of a package with a pubspec.yaml here."""

from collections.abc import Sequence
from posixpath import dirname, join, normpath

from remit.brain.entries import Role
from remit.brain.languages.typed_rules import TypedRules
from remit.brain.rules import Module
from remit.core.paths import shared_start

# What a library's file exports for its parts, and a part's for its library: private names too.
LIBRARY, OWN = "<library>", "<own>"


class DartRules(TypedRules):
    """A specifier is a URI, `library:name` for a `part of` by name, or `pub:name` for a package."""

    call_method = "call"

    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        scheme, _, rest = specifier.rpartition(":")
        if scheme == "package":
            package, _, inner = rest.partition("/")
            file = (
                join(dirname(pubspec), "lib", inner)
                if (pubspec := self._nearest(path, f"pub:{package}"))
                else ""
            )
        else:
            file = self._nearest(path, specifier) if scheme else join(dirname(path), rest)
        return [Module(file, (file,))] if (file := normpath(file)) in self.view.paths else []

    def _nearest(self, path: str, package: str) -> str:
        files = self.files_with(Role.DECLARES, package)
        return max(files, key=lambda file: shared_start(file, path), default="")
