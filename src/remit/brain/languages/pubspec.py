"""A pubspec.yaml's package, dependencies and assets, by its lines: no alias is expanded."""

import re

from remit.brain.facts import SHARED, WHOLE
from remit.brain.languages.reader import Reader

_ENTRY = re.compile(r"""( *+)(?:(-)\s++|["']?([\w-]++)["']?\s*+:(?:\s++|$))(.*)""").match
_SECTIONS = {"dependencies": "depends on", "dev_dependencies": "tests with"}
_VERSION = re.compile(r"[\w^<>=.+ -]{1,40}").fullmatch


class PubspecReader(Reader):
    def read(self) -> None:
        lines = self.source.decode("utf-8-sig", "replace").split("\n")
        around: list[tuple[int, str]] = []  # the keys above, with their indentation
        for number, line in enumerate(lines, 1):
            if not (match := _ENTRY(line.rstrip())):
                continue
            depth, key = len(match[1]) + bool(match[2]), match[3] or "-"
            value = re.split(r"(?:^|\s)#", match[4])[0].strip().strip("\"'")
            while around and around[-1][0] >= depth:
                around.pop()
            keys = [each for _, each in around[:3]]
            around.append((depth, key))
            if not keys and key == "name" and value and not self.facts.package:
                self._package(value, number, len(lines))
            elif len(keys) == 1 and keys[0] in _SECTIONS:
                self.share(key, "library", number, f" {value}" if _VERSION(value) else "")
                self.refer(SHARED + key, _SECTIONS[keys[0]], number)
                self.refer(self.add_import(f"pub:{key}"), _SECTIONS[keys[0]], number)
            elif keys == ["flutter", "assets"] and key == "-" and value:
                self.share(value.removeprefix("path:").strip(), "asset", number)

    def _package(self, name: str, line: int, last_line: int) -> None:
        self.facts.package = f"pub:{name}"
        package = self.definitions[number := self.share(name, "package", line)]
        package.first_line, package.last_line, package.end = 1, last_line, len(self.source)
        package.is_shared = False  # a dependency finds it by its import
        self.bind(WHOLE, f"@{number}")
