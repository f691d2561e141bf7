"""A Gradle version catalog, with each entry named as a script spells it: `libs.androidx.core.ktx`."""

import re
import tomllib
from posixpath import basename
from typing import Any

from remit.brain.facts import SHARED, USES
from remit.brain.languages.reader import Reader

_KINDS = {"versions": "version", "libraries": "library", "bundles": "bundle", "plugins": "plugin"}
_KEY = re.compile(r"""\s*+(?:\[(\w++)\]|["']?([\w-]++)["']?[\w.]*+\s*+=)""").match


class CatalogReader(Reader):
    def read(self) -> None:
        try:
            tables = tomllib.loads(self._text())
        except (tomllib.TOMLDecodeError, RecursionError, ValueError):
            tables, self.facts.has_errors = {}, True
        section, start = "", 0
        for number, line in enumerate(self._text().split("\n"), 1):
            if match := _KEY(line):
                section = match[1] or section
                if match[2] and section in _KINDS:
                    self._entry(tables, section, match[2], number, start)
            start += len(line) + 1

    def _entry(self, tables: dict[str, Any], section: str, key: str, line: int, start: int) -> None:
        entry = shown = _at(tables, section, key)
        version = _at(entry, "version")
        if isinstance(reference := _at(version, "ref"), str):
            version = _at(tables, "versions", reference)
            self.refer(SHARED + self._name("versions", reference), USES, line, start)
        if isinstance(entry, dict):
            names = [entry.get(each) for each in ("module", "id", "group", "name")]
            shown = ":".join(each for each in (*names, version) if isinstance(each, str))
        for member in entry if isinstance(entry, list) else ():
            self.refer(SHARED + self._name("libraries", str(member)), "bundles", line, start)
        signature = f" {shown[:200]}" if isinstance(shown, str) and shown else ""
        definition = self.definitions[self.share(self._name(section, key), _KINDS[section], line, signature)]
        definition.start, definition.end = start, start + 1

    def _name(self, section: str, key: str) -> str:
        group = "" if section == "libraries" else f"{section}."
        return f"{basename(self.path).partition('.')[0]}.{group}{re.sub('[-_]', '.', key)}"

    def _text(self) -> str:
        return self.source.decode("utf-8-sig", "replace")


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
