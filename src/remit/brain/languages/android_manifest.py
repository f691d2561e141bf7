"""An AndroidManifest.xml's components, permissions and deep links, before any merging."""

from itertools import islice, product

from remit.brain.languages.android_xml import Element, XmlReader

_COMPONENTS = ("activity", "activity-alias", "service", "receiver", "provider", "application")
_PATHS = {"path": "", "pathPrefix": "*", "pathPattern": "", "pathAdvancedPattern": ""}
_MOST_LINKS = 100  # of one filter


class ManifestReader(XmlReader):
    def read(self) -> None:
        self._package = ""
        self._filter: dict[str, list[str]] = {}
        super().read()

    def opened(self, element: Element) -> None:
        tag, attributes = element.tag, element.attributes
        name = attributes.get("name", "")
        if "removed" in attributes:
            return
        if tag == "manifest" and (package := attributes.get("package")):
            self._package = package
            self.share(package, "namespace", element.line)
        elif name and (tag == "permission" or tag.startswith("uses-permission")):
            self.define(name, "permission", element, " (defined here)" * (tag == "permission"))
        elif name and tag in _COMPONENTS and len(self.around) == (1 if tag == "application" else 2):
            signature = " (exported)" * (attributes.get("exported") == "true")
            self.define(name.rpartition(".")[2], tag.removesuffix("-alias"), element, signature)
            target = attributes.get("targetActivity", name)
            target = target if "." in target else f".{target}"
            self.names_class(self._package * (target[0] == ".") + target, "declares", element)
        elif tag == "intent-filter":
            self._filter = {}
        elif self.around and self.around[-1].tag == "intent-filter":
            for key, value in attributes.items():
                kind = "path" if key in _PATHS else key
                self._filter.setdefault(kind, []).append(value + _PATHS.get(key, ""))
        if permission := attributes.get("permission"):
            self.use(permission, element)

    def closed(self, element: Element) -> None:
        if element.tag != "intent-filter" or not (self.around and self.around[-1].defined):
            return
        number, found = self.around[-1].defined[0], self._filter
        component, names = self.definitions[number], found.get("name", ())
        if "android.intent.category.LAUNCHER" in names:
            component.signature = " (launcher)"
        if "android.intent.action.VIEW" in names:
            # Android joins the parts of a filter's data elements in every way.
            hosts, paths = found.get("host", [""]), found.get("path", [""]) if "host" in found else [""]
            for scheme, host, path in islice(product(found.get("scheme", ()), hosts, paths), _MOST_LINKS):
                self.define(f"{scheme}://{host}{path}", "deep_link", element, f" {component.name}")
            if element.defined:
                self.refer(f"@{number}", "opens", element.line, element.at)
