"""An OpenAPI document, and the files that its `$ref`s lead to, read when they are first needed."""

from typing import Any, NamedTuple
from urllib.parse import unquote

from remit.apps.openapi.parsing import BadDocument, parse
from remit.apps.openapi.sources import MAX_BYTES, Source
from remit.core.errors import RemitError
from remit.core.terminal import one_line

_MAX_FILES = 10_000
_MAX_BYTES_IN_ALL = 2 * MAX_BYTES
_MAX_HOPS = 32
Object = dict[str, Any]


class Target(NamedTuple):
    value: Any
    file: str  # which `$ref`s inside the value are relative to
    pointer: str


def as_object(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def as_texts(value: object) -> list[str]:
    return [text for each in (value if isinstance(value, list) else [value]) if (text := as_text(each))]


def is_true(value: object) -> bool:
    """YAML 1.1 had more ways to say it, and some documents quote it."""
    return value is True or (isinstance(value, str) and value.lower() in ("true", "yes", "on"))


def _only_document(content: object, location: str) -> Object:
    """In YAML, a stray `---` starts another, empty one."""
    found = [each for each in (content if isinstance(content, list) else [content]) if each is not None]
    if not found:
        raise BadDocument(f"{location} is empty.")
    if len(found) > 1 and any("paths" in as_object(each) for each in found):
        raise BadDocument(f"{location} holds {len(found)} documents.", "Give each in a file of its own.")
    return as_object(found[0])


class Document:
    def __init__(self, source: Source, location: str) -> None:
        self._source = source
        self.location, data = source.read(location)
        self.root = _only_document(parse(data, location), location)
        version = str(self.root.get("openapi") or self.root.get("swagger") or "").strip()
        if not version and not isinstance(self.root.get("paths"), dict):
            raise BadDocument(
                f"{location} is not an OpenAPI document: it has no `openapi`, `swagger` or `paths` field."
            )
        if version and version[0] not in "23":
            raise BadDocument(
                f"{location} is of version {one_line(version, 20)}.", "remit reads 2.0 and 3.x."
            )
        self.is_swagger = version.startswith("2") if version else "definitions" in self.root
        self.title = one_line(as_text(as_object(self.root.get("info")).get("title")))
        self.files: dict[str, Any] = {self.location: self.root}
        self._bytes = len(data)
        self._targets: dict[tuple[str, str], Target] = {}

    def target(self, reference: str, base: str) -> Target:
        if (found := self._targets.get((reference, base))) is None:
            try:
                found = self._targets[reference, base] = self._find(reference, base)
            except BadDocument as error:
                shown = one_line(reference.partition("?")[0])
                raise BadDocument(f"$ref {shown} is not followed: {error.message.rstrip('.')}") from None
        return found

    def resolved(self, value: object, base: str) -> tuple[Object, str]:
        """An object that may be a `$ref`, and the file that it is in. Fields beside the `$ref` win."""
        found = as_object(value)
        for _ in range(_MAX_HOPS):
            if not isinstance(reference := found.get("$ref"), str):
                return found, base
            target, base, _ = self.target(reference, base)
            beside = {key: each for key, each in found.items() if key != "$ref"}
            found = as_object(target) | beside if beside else as_object(target)
        raise BadDocument("its $refs go round in a circle")

    def _find(self, reference: str, base: str) -> Target:
        name, _, pointer = reference.strip().partition("#")
        file = self._source.locate(base, name) if name else base
        value = self._file(file)
        pointer = unquote(pointer)
        for step in pointer.removeprefix("/").split("/") if pointer.strip("/") else ():
            key = step.replace("~1", "/").replace("~0", "~")
            if isinstance(value, dict) and key in value:
                value = value[key]
            elif isinstance(value, list) and key.isdecimal() and len(key) < 9 and int(key) < len(value):
                value = value[int(key)]
            else:
                raise BadDocument("nothing is there")
        return Target(value, file, pointer)

    def _file(self, file: str) -> Any:
        if file not in self.files:
            if len(self.files) >= _MAX_FILES or self._bytes > _MAX_BYTES_IN_ALL:
                raise RemitError(
                    f"{self.location} refers to over {_MAX_FILES:,} files or {_MAX_BYTES_IN_ALL >> 20} MB."
                )
            try:
                _, data = self._source.read(file)
                self._bytes += len(data)
                self.files[file] = parse(data, file)
            except BadDocument as error:
                self.files[file] = error
        if isinstance(content := self.files[file], BadDocument):
            raise BadDocument(content.message)
        return content
