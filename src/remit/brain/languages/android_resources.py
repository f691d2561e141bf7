"""The files under Android's `res/`: what each defines, and the resources and classes that it uses."""

from remit.brain.facts import NAVIGATES, SHARED, USES
from remit.brain.languages.android_xml import Element, XmlReader, resource_name

_TYPES = {"string-array": "array", "integer-array": "array", "declare-styleable": "styleable"}
_DESTINATIONS = ("fragment", "dialog", "activity", "navigation")


class ResourceReader(XmlReader):
    def read(self) -> None:
        folder, name = self.path.split("/")[-2:]
        self._type, _, qualifiers = folder.partition("-")
        self._signature = f" ({qualifiers})" if qualifiers else ""
        if self._type != "values":
            number = self.share(
                resource_name(self._type, name.partition(".")[0]), "resource", 1, self._signature
            )
            whole = self.definitions[number]
            whole.end, whole.last_line = len(self.source), self.source.count(b"\n") + 1
        if not self.language.is_opaque and self._type != "raw":
            super().read()

    def opened(self, element: Element) -> None:
        tag, attributes = element.tag, element.attributes
        name = attributes.get("name", "")
        if self._type == "values":
            if name and ":" not in name and (len(self.around) == 1 or tag == "attr") and tag != "public":
                kind = attributes.get("type", tag) if tag == "item" else _TYPES.get(tag, tag)
                self.define(resource_name(kind, name), "resource", element, self._signature)
                parent = attributes.get("parent", name.rpartition(".")[0]) if tag == "style" else ""
                if parent and parent[0] != "@" and ":" not in parent:
                    self.use(resource_name("style", parent), element)
            return
        if self._type == "navigation":
            self._navigation(element)
        for each in (tag, name, attributes.get("class", ""), attributes.get("fragment", "")):
            if "." in each:
                self.names_class(each, USES, element)

    def _navigation(self, element: Element) -> None:
        tag, attributes = element.tag, element.attributes
        if tag in _DESTINATIONS and (name := attributes.get("id", "").rpartition("/")[2]):
            self.define(name, "route", element)
        elif tag == "action" and (name := attributes.get("destination", "").rpartition("/")[2]):
            self.refer(SHARED + name, NAVIGATES, element.line, element.at)
        elif tag == "deepLink" and (link := attributes.get("uri")):
            self.define(link, "deep_link", element)
