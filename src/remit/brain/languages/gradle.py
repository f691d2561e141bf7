"""What a Gradle script states outright: its module, dependencies, plugins, application id and variants."""

import re
from itertools import islice, product
from posixpath import basename, dirname

from remit.brain.facts import SHARED, WHOLE
from remit.brain.languages.gradle_syntax import Statement, block_name, statements
from remit.brain.languages.reader import Reader

_COORDINATES = re.compile(r'"([\w.-]+:[\w.-]+)(?::([^@]{0,60}))?(?:@\w+)?').fullmatch
_ID = re.compile(r'"\.?[A-Za-z][\w.]*').fullmatch
_ACCESSOR = re.compile(r"(?:rootProject\.)?(\w*[lL]ibs\.[\w.]+?)(?:\.get|\.asProvider)*").fullmatch
_GROUPS = {"buildTypes": "build_type", "productFlavors": "flavor"}
_NO_NAMES = ("all", "configureEach", "each", "forEach", "if", "else", "for", "")
_MOST_VARIANTS = 200
_COMPUTED = "?"


class GradleReader(Reader):
    def read(self) -> None:
        name = basename(self.path).removesuffix(".kts")
        if name == "build.gradle":
            self._module()
        # By kind and name: its line, and what it sets.
        self._parts: dict[str, dict[str, tuple[int, dict[str, str]]]] = {"build_type": {}, "flavor": {}}
        self._defaults: dict[str, str] = {}
        self._dimensions: list[str] = []
        for statement in statements(self.source.decode("utf-8-sig", "replace")):
            *above, last = [x for each in (*statement.blocks, statement.words[0]) for x in each.split(".")]
            if "dependencies" in above or above[-1:] == ["plugins"] or last == "apply":
                self._dependency(statement)
            elif "android" in above:
                self._android(above[above.index("android") + 1 :], last.removeprefix("set"), statement)
            elif name == "settings.gradle" and ".projectDir" in statement.words:
                texts = [word[1:] for word in statement.words if word[:1] == '"']
                if len(texts) == 2:
                    self.facts.settings[texts[0]] = re.sub(r"^\$\{?(?:rootDir|settingsDir)\}?/", "", texts[1])
        self._variants()

    def _module(self) -> None:
        """It is named by its folder, as Gradle names it in a build at the repository's root."""
        module = self.definitions[self.share(":" + dirname(self.path).replace("/", ":"), "gradle_module", 1)]
        module.last_line, module.end = self.source.count(b"\n") + 1, len(self.source)
        self.bind(WHOLE, "@0")

    def _dependency(self, statement: Statement) -> None:
        (first, *words), line = statement.words, statement.line
        if first in ("exclude", "val", "def", "var") or words[-2:] == ["apply", "false"]:
            return
        relation = words[0][1:] if first == "add" and words else first.lstrip('"')
        if first in ("alias", "id", "apply", "kotlin"):
            relation = "applies"
            if first != "alias" and words[:1] != ["from"]:
                for word in islice(filter(_ID, words), 1):
                    plugin = "org.jetbrains.kotlin." * (first == "kotlin") + word[1:]
                    self.share(plugin, "plugin", line)
        if not re.fullmatch(r"\w{1,80}", relation):
            return
        keyed = {
            key: value[1:]
            for key, colon, value in zip(words, words[1:], words[2:], strict=False)
            if colon == ":"
        }
        if "group" in keyed and "name" in keyed:
            words = ['"' + ":".join(keyed[key] for key in ("group", "name", "version") if key in keyed)]
        for place, word in enumerate(words):
            if word == "project" or word.startswith("projects."):
                paths = (
                    [each[1:] for each in words[place:] if each[:1] == '"'] if word == "project" else [word]
                )
                for path in paths[:1]:
                    self.refer(self.add_import(path), relation, line)
            elif match := _ACCESSOR(word):
                self.refer(SHARED + match[1], relation, line)
            elif (match := _COORDINATES(word)) and "project" not in words[:place]:
                number = self.share(match[1], "library", line, f" {match[2]}" if match[2] else "")
                self.refer(f"@{number}", relation, line)

    def _android(self, blocks: list[str], key: str, statement: Statement) -> None:
        key, given = key[:1].lower() + key[1:], statement.words[1:]
        value = given[0][1:] if len(given) == 1 and _ID(given[0]) else _COMPUTED
        group = _GROUPS.get(blocks[0], "") if blocks else ""
        if group and len(blocks) == 1 and statement.opens:
            if (name := block_name(statement.words)) not in _NO_NAMES:
                self._parts[group].setdefault(name, (statement.line, {}))
        elif group and blocks[1:] and blocks[1] in self._parts[group]:
            self._parts[group][blocks[1]][1][key] = value
        elif blocks == ["defaultConfig"]:
            self._defaults[key] = value
        if "flavorDimensions" in (key, *blocks):
            self._dimensions += [word[1:] for word in given if _ID(word)]
        elif value != _COMPUTED and key in ("applicationId", "namespace"):
            self.share(value, "namespace" if key == "namespace" else "application_id", statement.line)
            self.facts.settings[key] = value

    def _variants(self) -> None:
        for kind, found in self._parts.items():
            for name, (line, settings) in found.items():
                suffix = settings.get("applicationIdSuffix", _COMPUTED)
                self.share(name, kind, line, "" if suffix == _COMPUTED else f" {suffix}")
        flavors, groups = self._parts["flavor"], {each: list[str]() for each in self._dimensions}
        for name, (_, settings) in flavors.items():
            groups.setdefault(settings.get("dimension", next(iter(groups), "")), []).append(name)
        types = dict.fromkeys(("debug", "release"), (0, dict[str, str]())) | self._parts["build_type"]
        choices = product(*filter(None, groups.values()), types) if flavors else ()
        for *chosen, built in islice(choices, _MOST_VARIANTS):
            layers = [*(flavors[each][1] for each in chosen), self._defaults]
            base = next((each["applicationId"] for each in layers if "applicationId" in each), _COMPUTED)
            suffixes = [
                x.get("applicationIdSuffix", "") for x in (self._defaults, *layers[:-1], types[built][1])
            ]
            whole = ".".join([base, *(each.lstrip(".") for each in suffixes if each)])
            name = chosen[0] + "".join(each[:1].upper() + each[1:] for each in (*chosen[1:], built))
            self.share(name, "variant", flavors[chosen[0]][0], "" if _COMPUTED in whole else f" {whole}")
