"""An input schema in a form that every provider accepts, within a size. Calls are checked by the full one.

The form is what OpenAI, Anthropic and Gemini have in common: an object at the top with no `anyOf` or `allOf`
there, no `$ref`, `items` for every array, one type a schema, and plain names for the arguments.
"""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

import msgspec

from remit.apps.schemas import DEFS, NOTES
from remit.apps.tool import Schema
from remit.core.terminal import one_line

MAX_BYTES = 8000
# Levels of nesting, and the length of a description, from the richest form to the barest.
_FORMS = ((8, 300), (5, 160), (4, 100), (3, 100), (3, 40), (2, 100), (2, 40), (3, 0), (2, 0), (1, 40), (1, 0))
_MOST_CHOICES = 50
_MOST_HOPS = 8
_ARGUMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")  # Gemini's rule, which is within Anthropic's
_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # Anthropic's
_KEPT = ("minimum", "maximum", "minItems", "maxItems")
_CUT = "Its fields are not shown."


class _TooLarge(Exception):
    pass


def for_model(schema: Schema, max_bytes: int = MAX_BYTES) -> Schema:
    """Descriptions shrink and deep levels go until it fits. At worst, optional arguments are left out."""
    names = _offered_names(schema)
    top = {
        "type": "object",
        "properties": {names[name]: each for name, each in schema["properties"].items()},
        "required": [names[name] for name in schema.get("required", ())],
    }
    defs = schema.get("$defs", {})
    for levels, prose in _FORMS:
        try:
            form = _Writer(defs, prose, max_bytes // 8).write(top, levels + 1, ())
        except _TooLarge:
            continue
        if _size(form) <= max_bytes:
            return form
    return _first_arguments(top, defs, max_bytes)


def from_model(schema: Schema, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments by their real names, for those that `for_model` had to spell differently."""
    real = {offered: name for name, offered in _offered_names(schema).items() if name not in arguments}
    return {real.get(name, name): value for name, value in arguments.items()}


def _offered_names(schema: Schema) -> dict[str, str]:
    names, taken = {}, set(schema["properties"])
    for name in schema["properties"]:
        offered = name
        if not _ARGUMENT.fullmatch(name):
            spelled = name.replace("<", "_before").replace(">", "_after")
            stem = "_".join(re.findall(r"[A-Za-z0-9]+", spelled))[:56]
            stem = stem if stem[:1].isalpha() else f"_{stem}"
            offered = next(each for n in count(1) if (each := f"{stem}_{n}" if n > 1 else stem) not in taken)
        taken.add(offered)
        names[name] = offered
    return names


def _first_arguments(top: Schema, defs: Schema, max_bytes: int) -> Schema:
    form: Schema = {"type": "object", "description": "More arguments are not shown.", "properties": {}}
    room, required = max_bytes - _size(form | {"required": []}), set(top["required"])
    for name in sorted(top["properties"], key=lambda name: name not in required):
        try:
            bare = _Writer(defs, 0, 100).write(top["properties"][name], 1, ())
        except _TooLarge:
            bare = {}
        room -= _size({name: bare}) + (_size([name]) if name in required else 0)
        if room < 0:
            break
        form["properties"][name] = bare
    return form | {"required": [name for name in top["required"] if name in form["properties"]]}


class _Writer:
    """It gives up after `steps` schemas, so references that multiply cost no more than the size allows."""

    def __init__(self, defs: Schema, prose: int, steps: int) -> None:
        self._defs, self._prose, self._steps = defs, prose, steps

    def write(self, schema: Schema, levels: int, trail: tuple[str, ...], hops: int = 0) -> Schema:
        schema, seen = self._flat(schema, 0)
        if not set(seen).isdisjoint(trail):  # it holds itself
            levels = min(levels, 1)
        trail += seen
        kinds = schema.get("type") or ("object" if "properties" in schema else "array" * ("items" in schema))
        if isinstance(kinds, list):
            bare = {key: value for key, value in schema.items() if key not in (*NOTES, "format")}
            form = self._any_of([bare | {"type": kind} for kind in kinds], levels, trail, hops)
        elif "anyOf" in schema and "properties" not in schema and hops < _MOST_HOPS:
            own = {"type": kinds} if kinds else {}
            form = self._any_of([own | each for each in schema["anyOf"]], levels, trail, hops)
        else:
            form = self._plain(schema, kinds, levels, trail)
        notes = [self._note(schema) if self._prose else "", form.get("description", "")]
        return (
            form | {"description": text} if (text := " ".join(dict.fromkeys(filter(None, notes)))) else form
        )

    def _any_of(self, choices: list[Schema], levels: int, trail: tuple[str, ...], hops: int) -> Schema:
        forms = [self.write(each, levels, trail, hops + 1) for each in choices]
        forms = list({msgspec.json.encode(each): each for each in forms}.values())
        return forms[0] if len(forms) == 1 else {"anyOf": forms}

    def _plain(self, schema: Schema, kind: str, levels: int, trail: tuple[str, ...]) -> Schema:
        form: Schema = {"type": kind} if kind else {}
        if kind == "null":
            return form
        form |= {key: schema[key] for key in _KEPT if key in schema and self._prose}
        choices = [schema["const"]] if "const" in schema else schema.get("enum", ())
        choices = [each for each in choices if each is not None]
        if 0 < len(choices) <= _MOST_CHOICES and all(isinstance(each, str | int | float) for each in choices):
            form["enum"] = choices
        if kind == "array":
            is_plain = "prefixItems" not in schema and levels > 0
            items = schema.get("items", {}) if is_plain else {}
            form["items"] = self.write(items, levels - 1, trail)
        elif kind == "object":
            form |= self._fields(schema, levels, trail)
        return form

    def _fields(self, schema: Schema, levels: int, trail: tuple[str, ...]) -> Schema:
        properties = dict(schema.get("properties", {}))
        for choice in schema.get("anyOf", ()) if levels > 1 else ():
            properties = self._flat(choice, 0)[0].get("properties", {}) | properties
        if levels <= 1:
            return {"description": _CUT} if properties else {}
        writable = [name for name, each in properties.items() if not each.get("readOnly")]
        shown = {n: self.write(properties[n], levels - 1, trail) for n in writable if _PROPERTY.fullmatch(n)}
        form: Schema = {"properties": shown}
        if required := [name for name in dict.fromkeys(schema.get("required", ())) if name in shown]:
            form["required"] = required
        if isinstance(values := schema.get("additionalProperties"), dict):
            form["additionalProperties"] = self.write(values, levels - 1, trail)
        if others := [name for name in writable if name not in shown]:
            form["description"] = one_line(f"Also takes: {', '.join(others)}.", 300)
        return form

    def _flat(self, schema: Schema, hops: int) -> tuple[Schema, tuple[str, ...]]:
        """With its `$ref` and `allOf` merged in, and the names of the schemas that this took."""
        self._steps -= 1
        if self._steps < 0:
            raise _TooLarge
        seen = (schema["$ref"].removeprefix(DEFS),) if "$ref" in schema else tuple[str, ...]()
        parts = [*(self._defs[name] for name in seen), *schema.get("allOf", ())]
        flat = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        for part in parts if hops < _MOST_HOPS else ():
            inner, names = self._flat(part, hops + 1)
            seen += names
            both = {key for key in ("properties", "required") if key in inner and key in flat}
            merged = {
                key: inner[key] + flat[key] if key == "required" else _joined(inner[key], flat[key])
                for key in both
            }
            flat = inner | flat | merged
        return flat, seen

    def _note(self, schema: Schema) -> str:
        notes = [one_line(schema.get("description", ""), self._prose)]
        if schema.get("format") not in (None, "int32", "int64", "float", "double"):
            notes.append(f"({one_line(schema['format'], 30)})")
        if schema.get("default") not in (None, "") and not isinstance(schema["default"], dict | list):
            notes.append(f"Default: {one_line(msgspec.json.encode(schema['default']).decode(), 40)}.")
        return " ".join(filter(None, notes))


def _joined(first: Schema, second: Schema) -> Schema:
    return first | {name: first.get(name, {}) | each for name, each in second.items()}


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
