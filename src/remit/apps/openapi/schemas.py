"""A document's schemas, in any dialect and however flawed, as valid JSON Schema 2020-12 for requests.

A keyword is kept only if its value is valid. What is dropped can only make a schema take more.
"""

import hashlib
import re
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Any

import msgspec

from remit.apps.openapi.document import Document, Object, as_list, as_object, as_text, is_true
from remit.apps.openapi.parsing import BadDocument
from remit.apps.schemas import DEFS, NOTES
from remit.apps.tool import Schema

MAX_DEPTH = 64
_LONGEST_DESCRIPTION = 600
_MOST_PARTS = 200
_LARGE_BYTES = 1024
_DATA_DEPTH = 8
_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")} | {
    **dict.fromkeys(("int", "long"), "integer"),
    **dict.fromkeys(("float", "double"), "number"),
    "bool": "boolean",
    "file": "string",
    "none": "null",
}
_COUNTS = frozenset(("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"))
_BOUNDS = frozenset(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"))
_TEXTS = frozenset(("format", "contentMediaType", "contentEncoding"))
_FLAGS = frozenset(("deprecated", "readOnly", "uniqueItems"))


def shortened(text: str, length: int = _LONGEST_DESCRIPTION) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


class Schemas:
    """`shared` gains each schema that a `$ref` names, once. Several documents can fill one."""

    def __init__(self, document: Document, shared: dict[str, Schema]) -> None:
        self._document, self._shared = document, shared
        self._names: dict[tuple[str, str], str] = {}
        self._pending: list[tuple[str, Any, str]] = []
        self._converted: dict[int, tuple[Schema, object]] = {}
        self.problems: dict[str, None] = {}

    def convert(self, value: object, base: str) -> Schema:
        """A large schema is shared too, since many operations may use one parameter or body."""
        if id(value) not in self._converted:
            schema = self._schema(value, base, 0)
            while self._pending:  # not by recursion, since a chain of references can be of any length
                name, target, file = self._pending.pop()
                self._shared[name] = self._schema(target, file, 0)
            if len(encoded := msgspec.json.encode(schema)) > _LARGE_BYTES:
                name = f"schema-{hashlib.sha256(encoded).hexdigest()[:16]}"
                self._shared[name], schema = schema, {"$ref": DEFS + name}
            self._converted[id(value)] = schema, value  # which keeps its id from being used again
        return self._converted[id(value)][0]

    def parts(self, value: object, base: str) -> Iterator[tuple[Object, str]]:
        """A schema as the document has it, and all that it includes for the same value."""
        pending, seen = [(value, base)], set[int]()
        while pending and len(seen) < _MOST_PARTS:
            part, file = pending.pop()
            if not isinstance(part, dict) or id(part) in seen:
                continue
            seen.add(id(part))
            yield part, file
            for keyword in ("allOf", "anyOf", "oneOf"):
                if keyword in part:
                    pending += [(each, file) for each in as_list(part[keyword])[:_MOST_PARTS]]
            if isinstance(reference := part.get("$ref"), str):
                try:
                    pending.append(self._document.target(reference, file)[:2])
                except BadDocument:
                    continue  # converting it reports that

    def _schema(self, value: object, base: str, depth: int) -> Schema:
        if not isinstance(value, dict):
            return {}
        if depth > MAX_DEPTH:
            self.problems[f"A schema is nested over {MAX_DEPTH} deep. Any value is taken below that."] = None
            return {}
        schema: Schema = {}
        depth += 1
        for keyword, each in value.items():
            if keyword == "type":
                if kinds := _types(each):
                    schema["type"] = kinds
                if each == "file":
                    schema["format"] = "binary"
            elif keyword == "description":
                if text := as_text(each):
                    schema[keyword] = shortened(text)
            elif keyword in _COUNTS:
                if type(each) is int and 0 <= each < 2**63:
                    schema[keyword] = each
            elif keyword == "properties":
                schema[keyword] = {n: self._schema(s, base, depth) for n, s in as_object(each).items()}
            elif keyword == "$ref":
                schema |= self._reference(each, base)
            elif keyword == "items" and isinstance(each, dict):
                schema[keyword] = self._schema(each, base, depth)
            elif keyword == "additionalProperties":
                schema[keyword] = each if isinstance(each, bool) else self._schema(each, base, depth)
            elif keyword in ("allOf", "anyOf", "oneOf", "prefixItems", "items"):
                if listed := [self._schema(part, base, depth) for part in as_list(each)]:
                    _add_list(schema, keyword, listed)
            elif keyword == "patternProperties":
                patterns = as_object(each).items()
                schema[keyword] = {p: self._schema(s, base, depth) for p, s in patterns if _is_pattern(p)}
            elif _is_valid(keyword, each):
                schema[keyword] = each
        if "required" in value or "properties" in schema:
            self._add_required(schema, value, base)
        return _in_todays_terms(schema, value)

    def _reference(self, reference: object, base: str) -> Schema:
        if not isinstance(reference, str):
            return {}
        try:
            value, file, pointer = self._document.target(reference, base)
        except BadDocument as error:
            self.problems[f"{error.message}. Any value is taken in its place."] = None
            return {}
        if (name := self._names.get((file, pointer))) is None:
            last = pointer.rpartition("/")[2] or PurePosixPath(file).stem
            name = stem = re.sub(r"[^A-Za-z0-9_.-]", "_", last)[-100:]
            if name in self._shared:
                name = f"{stem}-{len(self._shared)}"
            while name in self._shared:
                name += "_"
            self._names[file, pointer], self._shared[name] = name, {}
            self._pending.append((name, value, file))
        return {"$ref": DEFS + name}

    def _add_required(self, schema: Schema, value: Object, base: str) -> None:
        """A property that only the server writes is not required of a request."""
        names = [name for name in as_list(value.get("required")) if isinstance(name, str)]
        own = as_object(value.get("properties")).items()
        names += [name for name, each in own if isinstance(each, dict) and each.get("required") is True]
        if not names:
            return
        wanted = dict.fromkeys(names)
        for part, file in self.parts(value, base):
            for name, each in as_object(part.get("properties")).items():
                if name in wanted and any(is_true(p.get("readOnly")) for p, _ in self.parts(each, file)):
                    del wanted[name]
        if wanted:
            schema["required"] = list(wanted)


def _types(value: object) -> str | list[str]:
    if isinstance(value, str):
        return _TYPES.get(value.lower(), "")
    kinds = [_TYPES.get(str(each).lower(), "") for each in as_list(value)]
    return list(dict.fromkeys(kinds)) if all(kinds) else ""


def _add_list(schema: Schema, keyword: str, listed: list[Schema]) -> None:
    # A server tells a oneOf's choices apart in its own way, and in real documents they often overlap.
    keyword = {"oneOf": "anyOf", "items": "prefixItems"}.get(keyword, keyword)
    if keyword == "allOf":
        schema["allOf"] = [*schema.get("allOf", ()), *listed]
    elif keyword == "anyOf" and keyword in schema:
        _add_list(schema, "allOf", [{"anyOf": listed}])
    else:
        schema[keyword] = listed


def _is_valid(keyword: str, value: object) -> bool:
    if keyword == "enum":
        return isinstance(value, list) and bool(value) and _is_shallow(value)
    if keyword in _TEXTS:
        return isinstance(value, str)
    if keyword in _FLAGS:
        return value is True
    if keyword in _BOUNDS or keyword == "multipleOf":
        return (
            isinstance(value, int | float)
            and not isinstance(value, bool)
            and (keyword in _BOUNDS or value > 0)
        )
    if keyword == "pattern":
        return isinstance(value, str) and _is_pattern(value)
    return keyword in ("const", "default") and _is_shallow(value)


def _is_shallow(value: object, levels: int = _DATA_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(each, levels - 1) for each in inner)


@cache
def _is_pattern(pattern: str) -> bool:
    """Documents hold patterns in their server's dialect, or between slashes, which no value would match."""
    import jsonschema_rs

    if len(pattern) > 2000 or re.fullmatch(r"/.*/[a-z]*", pattern):
        return False
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except (re.error, Warning, ValueError, OverflowError, RecursionError):
        return False
    return True


def _in_todays_terms(schema: Schema, value: Object) -> Schema:
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if bound in schema and value.get(flag) is True:
            schema[flag] = schema.pop(bound)
    if len(schema.get("patternProperties", ())) < len(as_object(value.get("patternProperties"))):
        schema.pop("additionalProperties", None)
    if "enum" in schema:
        _mend_enum(schema)
    if not (is_true(value.get("nullable")) or is_true(value.get("x-nullable"))):
        return schema
    if not schema.keys().isdisjoint(("$ref", "allOf", "anyOf", "const")):
        notes = {key: schema.pop(key) for key in sorted(NOTES & schema.keys())}
        choices = schema["anyOf"] if len(schema) == 1 and "anyOf" in schema else [schema]
        return {"anyOf": [*choices, {"type": "null"}], **notes}
    if kinds := schema.get("type"):
        schema["type"] = list(dict.fromkeys([*([kinds] if isinstance(kinds, str) else kinds), "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _mend_enum(schema: Schema) -> None:
    """Mend choices that contradict the type, with which no value would be valid."""
    kind, choices = schema.get("type"), schema["enum"]
    if kind == "array" and not any(isinstance(each, list) for each in choices):
        schema["items"] = {"enum": schema.pop("enum")} | schema.get("items", {})
    elif kind == "string" and any(type(each) in (int, float) for each in choices):
        del schema["enum"]  # unquoted in YAML, `007` and `1.10` have lost their spelling
    elif kind == "string":
        schema["enum"] = [str(each).lower() if isinstance(each, bool) else each for each in choices]
    elif kind in ("integer", "number", "boolean") and all(isinstance(each, str) for each in choices):
        del schema["enum"]
