"""Read a JSON file that people edit. A mistake in it is named with its line."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from remit.core import saved
from remit.core.errors import RemitError

Shape = TypeVar("Shape")
_MAX_BYTES = 1 << 20
_MAX_DEPTH = 20
_JSON_RULES = "JSON has only straight double quotes, no comments, and no comma after the last entry."


class JsonFile:
    """One that is absent or blank is an empty object."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_file() and path.stat().st_size > _MAX_BYTES:
            raise RemitError(f"{path} is larger than {_MAX_BYTES >> 20} MB.")
        data = path.read_bytes() if path.is_file() else b""
        self._text = saved.without_odd_endings(saved.text(data, str(path)))
        self._repeats_a_key = False
        self.content = self._parse() if self._text.strip() else {}

    def read_as(self, shape: type[Shape], misplaced: Mapping[str, str]) -> Shape:
        try:
            return msgspec.convert(self.content, shape)
        except ValueError as error:
            from remit.jobs.configuration.json_faults import faults

            raise self.mistake(*next(faults(self.content, shape, misplaced), ((), f"{error}.", ""))) from None

    def mistake(self, place: tuple[str | int, ...], problem: str, hint: str = "") -> RemitError:
        """`place` holds the keys and indexes that lead to it."""
        line = next((line for each, line in self._places() if each == place), 1)
        return self._on_line(line, problem, hint)

    def _parse(self) -> Any:
        try:
            content = json.loads(self._text, object_pairs_hook=self._as_object, parse_float=_number)
        except json.JSONDecodeError as error:
            hint = saved.lookalike(self._text[error.pos : error.pos + 1]) or _JSON_RULES
            raise self._on_line(error.lineno, f"this is not JSON ({error.msg}).", hint) from None
        except (RecursionError, ValueError):
            raise RemitError(f"{self.path} is nested too deeply, or has too long a number.") from None
        if self._repeats_a_key:
            self._name_the_repeat()
        return content

    def _as_object(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        merged = dict(pairs)
        self._repeats_a_key |= len(merged) < len(pairs)
        return merged

    def _name_the_repeat(self) -> None:
        from remit.jobs.configuration.json_faults import name_of

        seen: dict[tuple[str | int, ...], int] = {}
        for place, line in self._places():
            if place in seen:
                problem = f"{name_of(place)} is already set on line {seen[place]}."
                raise self._on_line(line, problem, "Keep one of the two.")
            seen[place] = line

    def _places(self) -> Iterator[tuple[tuple[str | int, ...], int]]:
        from remit.jobs.configuration.json_faults import places

        for place, line in places(self._text):
            if len(place) > _MAX_DEPTH:
                raise self._on_line(line, "this is nested too deeply.")
            yield place, line

    def _on_line(self, line: int, problem: str, hint: str = "") -> RemitError:
        hint = hint or "docs/configuration.md describes each key."
        return RemitError(f"{self.path}, line {line}: {problem}", hint)


def _number(text: str) -> float:
    """To JSON Schema, 3.0 is a whole number."""
    return int(number) if (number := float(text)).is_integer() else number
