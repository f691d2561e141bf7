"""Which build script `project(":core:data")` or `projects.core.data` means."""

import re
from collections.abc import Sequence
from functools import cached_property
from posixpath import basename, dirname, join, normpath

from remit.brain.rules import Module, Rules, upwards

_ACCESSOR = "projects."


class GradleRules(Rules):
    def modules(self, path: str, specifier: str) -> Sequence[Module]:
        root, moved = self._settings(path)
        name = (
            specifier.removeprefix(_ACCESSOR).replace(".", ":")
            if specifier.startswith(_ACCESSOR)
            else specifier
        )
        place = moved.get(_plain(name.strip(":")), name.strip(":").replace(":", "/"))
        folder = normpath(join(root, place)).removeprefix(".") if place else root
        scripts = self._scripts.get(_plain(folder), [])
        return [Module(file, (file,)) for file in [x for x in scripts if dirname(x) == folder] or scripts][:1]

    def _settings(self, path: str) -> tuple[str, dict[str, str]]:
        """The root of the build, and the modules that it keeps in other folders than their names say."""
        for folder in upwards(dirname(path)):
            for file in (join(folder, "settings.gradle.kts"), join(folder, "settings.gradle")):
                if file in self.view.paths:
                    return folder, {
                        _plain(k.strip(":")): v for k, v in self.view.facts(file).settings.items()
                    }
        return "", {}

    @cached_property
    def _scripts(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.view.paths):
            if basename(path) in ("build.gradle", "build.gradle.kts"):
                found.setdefault(_plain(dirname(path)), []).append(path)
        return found


def _plain(name: str) -> str:
    """An accessor spells `data-test` as `dataTest`."""
    return re.sub(r"[-_]", "", name).lower()
