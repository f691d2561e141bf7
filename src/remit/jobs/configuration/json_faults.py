"""Say what is wrong with a JSON file that people edit, and on which line. No value is repeated."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import inspect

Place = tuple[str | int, ...]  # the keys and indexes that lead to a value

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\],:\n]|[^\s{}\[\],:]+')
_LONGEST_NAME = 60


class Fault(NamedTuple):
    place: Place
    problem: str
    hint: str = ""


def places(text: str) -> Iterator[tuple[Place, int]]:
    """Each key and list entry of valid JSON, with its line."""
    path: list[str | int] = []
    line, previous = 1, ""
    for token in (match[0] for match in _TOKEN.finditer(text)):
        if token == "\n":
            line += 1
            continue
        if token in ("}", "]"):
            path.pop()
        elif previous in ("{", "[", ","):
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else json.loads(token)
            yield tuple(path), line
        if token in ("{", "["):
            path.append("" if token == "{" else -1)
        previous = token


def name_of(place: Place) -> str:
    steps = (f"[{each}]" if isinstance(each, int) else f".{each[:_LONGEST_NAME]}" for each in place)
    return f"`{''.join(steps).removeprefix('.')}`" if place else "the file"


def nearest(word: str, names: Iterable[str]) -> str:
    """A hint that names the right word, or else all of them."""
    names = list(names)
    close = difflib.get_close_matches(word[:_LONGEST_NAME].strip().lower(), names, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(names)}."


def faults(value: object, shape: type, misplaced: Mapping[str, str]) -> Iterator[Fault]:
    """Why `value` is no `shape`. `misplaced` says where the keys belong that this file may not have."""
    if isinstance(value, dict):
        yield from (
            Fault((key,), f"{name_of((key,))} {misplaced[key]}", "Remove it from this file.")
            for key in value
            if key in misplaced
        )
    yield from _faults(value, inspect.type_info(shape), ())


def _faults(value: Any, kind: inspect.Type, place: Place) -> Iterator[Fault]:
    match kind:
        case inspect.Metadata():
            yield from _faults(value, kind.type, place)
        case inspect.UnionType() if value is not None or not kind.includes_none:
            tries = (list(_faults(value, each, place)) for each in kind.types)
            # The type that fits, or else the one that the value got furthest into.
            yield from min(tries, key=lambda found: (bool(found), -len(found[0].place) if found else 0))
        case inspect.UnionType():
            pass
        case inspect.StructType() if isinstance(value, dict):
            yield from _in_struct(value, kind, place)
        case inspect.DictType() if isinstance(value, dict):
            for key, item in value.items():
                yield from _faults(item, kind.value_type, (*place, key))
        case inspect.VarTupleType() if isinstance(value, list):
            for index, item in enumerate(value):
                yield from _faults(item, kind.item_type, (*place, index))
        case inspect.LiteralType() if value not in kind.values:
            hint = nearest(str(value), map(str, kind.values))
            yield Fault(place, f"{name_of(place)} has a value that remit doesn't know.", hint)
        case _ if wanted := _unmet(value, kind):
            yield Fault(place, f"{name_of(place)} must be {wanted}.")


def _in_struct(value: dict[str, object], kind: inspect.StructType, place: Place) -> Iterator[Fault]:
    fields = {field.encode_name: field for field in kind.fields}
    for key, item in value.items():
        if key in fields:
            yield from _faults(item, fields[key].type, (*place, key))
        else:
            problem = f"{name_of((*place, key))} is not a key that remit knows."
            yield Fault((*place, key), problem, nearest(key, fields))
    for key, field in fields.items():
        if field.required and key not in value:
            yield Fault(place, f"{name_of(place)} lacks `{key}`.")


def _unmet(value: object, kind: inspect.Type) -> str:
    """What the value should have been, or nothing if it is that."""
    match kind:
        case inspect.IntType() | inspect.FloatType():
            is_whole = isinstance(kind, inspect.IntType)
            words = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}
            bounds = {name: bound for name in words if (bound := getattr(kind, name)) is not None}
            if _is_number(value, int if is_whole else float, bounds):
                return ""
            wanted = "a whole number" if is_whole else "a number"
            limits = " and ".join(f"{words[name]} {bound:,.0f}" for name, bound in bounds.items())
            return ", ".join(filter(None, (wanted, limits, "without quotes" * isinstance(value, str))))
        case inspect.StrType() if not isinstance(value, str):
            return "text in double quotes"
        case inspect.BoolType() if not isinstance(value, bool):
            return "true or false, without quotes"
        case inspect.NoneType() if value is not None:
            return "null"
        case inspect.VarTupleType():
            return "a list: [ … ]"
        case inspect.StructType() | inspect.DictType():
            return "an object: { … }"
    return ""


def _is_number(value: object, base: type, bounds: Mapping[str, Any]) -> bool:
    try:
        msgspec.convert(value, Annotated[base, msgspec.Meta(**bounds)])
    except msgspec.ValidationError:
        return False
    return True
