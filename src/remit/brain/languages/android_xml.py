"""The base of a reader of Android's XML. It takes one element at a time, and expands no entity."""

import re
from typing import NamedTuple
from xml.parsers import expat

from remit.brain.facts import SHARED, USES
from remit.brain.languages.jvm_imports import split_name
from remit.brain.languages.reader import Reader

_RESOURCE = re.compile(r"(?<!\w)(?:@(\+?)(\w+)/|\?(?:attr/)?)([\w.]+)(?![\w.:])")
_CLASS = re.compile(r"\.?(?:\w+\.)*[A-Z][\w$]*").fullmatch
_DEEPEST = 200


class _Refused(Exception):
    pass


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]  # without their prefixes, and without those for tools
    line: int
    at: int
    defined: list[int]  # what ends with it


class XmlReader(Reader):
    def read(self) -> None:
        self.around: list[Element] = []
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        try:
            parser.Parse(_without_entities(self.source), True)
        except (expat.ExpatError, _Refused, LookupError, ValueError):  # or an encoding that expat lacks
            self.facts.has_errors = True

    def opened(self, element: Element) -> None:
        """`self.around` holds those above it."""

    def closed(self, element: Element) -> None:
        pass

    def _start(self, tag: str, given: dict[str, str]) -> None:
        if len(self.around) >= _DEEPEST:
            raise _Refused
        own = {k.rpartition(":")[2]: v for k, v in given.items() if k[:6] != "tools:"}
        own |= {"removed": ""} if given.get("tools:node") == "remove" else {}
        element = Element(tag, own, self._parser.CurrentLineNumber, self._parser.CurrentByteIndex, [])
        self.opened(element)
        self.around.append(element)
        for value in own.values():
            if value.startswith(("@", "?")):
                self._resources(value, element)

    def _characters(self, text: str) -> None:
        if self.around and text.lstrip().startswith(("@", "?")):
            self._resources(text, self.around[-1])

    def _resources(self, text: str, element: Element) -> None:
        for match in _RESOURCE.finditer(text):
            name = resource_name(match[2] or "attr", match[3])
            if match[1]:
                self.share(name, "resource", self._line_of(match[0], element))
            else:
                self.use(name, element, self._line_of(match[0], element))

    def _line_of(self, text: str, element: Element) -> int:
        found = self.source.find(text.encode(), element.at, element.at + 4000)
        return element.line + self.source.count(b"\n", element.at, max(found, 0))

    def _end(self, tag: str) -> None:
        self.closed(element := self.around.pop())
        for number in element.defined:
            definition = self.definitions[number]
            definition.end = max(self._parser.CurrentByteIndex, element.at + 1)
            definition.last_line = self._parser.CurrentLineNumber

    def define(self, name: str, kind: str, element: Element, signature: str = "") -> int:
        """It spans the element, and lies inside the nearest definition above it."""
        number = self.share(name, kind, element.line, signature)
        self.definitions[number].start = element.at
        element.defined.append(number)
        return number

    def use(self, name: str, element: Element, line: int = 0) -> None:
        self.facts.references.append((SHARED + name, USES, 0, line or element.line, element.at))

    def names_class(self, name: str, relation: str, element: Element) -> None:
        if _CLASS(name):
            package, names = split_name(name.replace("$", ".") if "." in name else f".{name}")
            module = self.add_import(f"{package or '.'}:{names[0]}", (names[0],))
            self.refer(".".join([module, *names]), relation, element.line, element.at)


def resource_name(kind: str, name: str) -> str:
    """As code spells it."""
    return f"R.{kind}.{name.replace('.', '_')}"


def _without_entities(source: bytes) -> bytes:
    """With any DOCTYPE and the uses of its entities blanked. Every byte keeps its offset and its line."""
    if (start := source.find(b"<!DOCTYPE")) < 0:
        return source
    first = re.compile(rb"<[A-Za-z]").search(source, max(source.rfind(b"<!ENTITY"), start))
    end = first.start() if first else len(source)
    rest = re.sub(rb"&(?!(?:amp|lt|gt|quot|apos);|#)", b" ", source[end:]).replace(b"<!DOCTYPE", b" " * 9)
    return source[:start] + re.sub(rb"[^\n]", b" ", source[start:end]) + rest
