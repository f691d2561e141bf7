"""Keep only some fields of a JSON reply, or as many of its items as fit."""

from collections.abc import Sequence
from typing import Any

import msgspec

from remit.apps.calling.styles import as_json
from remit.core.terminal import one_line

NOT_JSON = object()
# Numbers keep their spelling, since a float would round an amount.
_DECODER = msgspec.json.Decoder(float_hook=msgspec.Raw)
_Wanted = dict[str, "_Wanted"]


def parsed(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return NOT_JSON


def narrowed(value: Any, fields: Sequence[str]) -> tuple[Any, list[str]]:
    """With notes. A field is a name or a dotted path, and applies to each item of a list."""
    paths = [[part for part in each.replace("[]", "").strip().split(".") if part] for each in fields]
    key = _key_of_items(value)
    # In `{"data": [...]}`, `id` means each item's.
    paths = [[key, *path] if key and _has(value[key], path) else path for path in paths]
    missing = [field for field, path in zip(fields, paths, strict=True) if not _has(value, path)]
    if not (items := value[key] if key else value) or not isinstance(items, dict | list):
        return value, []
    notes = [f"It has no field {one_line(', '.join(missing), 200)}. {field_names(value)}"] * bool(missing)
    if len(missing) == len(fields):
        return value, notes
    wanted: _Wanted = {}
    for path in sorted(filter(None, paths), key=len, reverse=True):
        level = wanted
        for part in path[:-1]:
            level = level.setdefault(part, {})
        level[path[-1]] = {}
    return _kept(value, wanted), notes


def field_names(value: Any) -> str:
    items = value[key] if (key := _key_of_items(value)) else value
    objects = [
        each for each in (items[:20] if isinstance(items, list) else [items]) if isinstance(each, dict)
    ]
    names = dict.fromkeys(name for each in objects for name in each)
    return f"Its fields: {one_line(', '.join(names), 1200)}." if names else ""


def fitted(text: str, room: int) -> tuple[str, str]:
    """The text within `room` characters, and a note if it was cut. A list keeps whole items."""
    if len(text) <= room:
        return text, ""
    value = parsed(text)
    key = _key_of_items(value)
    if isinstance(items := value[key] if key else value, list):
        left, count = room - len(as_json(value | {key: []} if key else [])), 0
        while count < len(items) and (left := left - len(as_json(items[count])) - 1) > 0:
            count += 1
        if count:
            kept = value | {key: items[:count]} if key else items[:count]
            return as_json(
                kept
            ), f"Cut: only {count} of its {len(items)} items are shown. {field_names(value)}"
    return text[:room], f"Cut: only {room:,} of its {len(text):,} characters are shown. {field_names(value)}"


def _key_of_items(value: Any) -> str:
    """Of the list that an envelope holds."""
    if not isinstance(value, dict) or "id" in value:
        return ""
    lists = [
        key for key, each in value.items() if isinstance(each, list) and each and isinstance(each[0], dict)
    ]
    return max(lists, key=lambda key: len(value[key]), default="")


def _has(value: Any, path: Sequence[str]) -> bool:
    if not path or value is None or value == []:  # an empty one says nothing against the path
        return True
    if isinstance(value, list):
        return any(_has(each, path) for each in value)
    return isinstance(value, dict) and path[0] in value and _has(value[path[0]], path[1:])


def _kept(value: Any, wanted: _Wanted) -> Any:
    if wanted and isinstance(value, list):
        return [_kept(each, wanted) for each in value]
    if wanted and isinstance(value, dict):
        return {key: _kept(each, wanted[key]) for key, each in value.items() if key in wanted}
    return value
