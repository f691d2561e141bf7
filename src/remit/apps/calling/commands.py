"""A call's category, where its arguments say what to do, as in `GET /api.php?action=delete`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from remit.apps.categories import asks_to_destroy, http_category, says_it_reads
from remit.apps.http_binding import BODY
from remit.apps.names import words
from remit.apps.tool import Tool
from remit.core.verdict import Category

_NAMES = frozenset(("action", "actions", "act", "operation", "op", "command", "cmd", "do", "method"))
_OFF = ("", "0", "false", "no", "off")
_COMMAND = re.compile(r"[\w.:/-]{1,80}")


def category_of(tool: Tool, arguments: Mapping[str, Any]) -> Category:
    """Never milder than the tool's. The arguments have been validated, so their depth is bounded."""
    if tool.category is Category.READ_ONLY:
        return as_a_read(tool, arguments)
    destroys = Category.DESTRUCTIVE in _categories("POST", tool, arguments)
    return Category.DESTRUCTIVE if destroys else tool.category


def as_a_read(tool: Tool, arguments: Mapping[str, Any]) -> Category:
    """To a tool that plainly lists, such as an audit log's, `action=delete` is a filter."""
    if says_it_reads(tool.name.removeprefix(f"{tool.app}_"), tool.summary):
        return Category.READ_ONLY
    found = _categories("GET", tool, arguments)
    return next(
        (each for each in (Category.DESTRUCTIVE, Category.NETWORK) if each in found), Category.READ_ONLY
    )


def _categories(method: str, tool: Tool, arguments: Mapping[str, Any]) -> set[Category]:
    named = [(each.name, arguments.get(each.argument)) for each in tool.http.parameters]
    given = [each for name, value in [*named, (BODY, arguments.get(BODY))] for each in _fields(name, value)]
    commands = {value for name, value in given if _is_command(name, value)}
    found = {http_category(method, f"/{each}") for each in commands}
    switched_on = {name for name, value in given if value and str(value).lower() not in _OFF}
    if any(asks_to_destroy(name, plainly=method == "GET") for name in switched_on):
        found.add(Category.DESTRUCTIVE)
    return found


def _is_command(name: str, value: object) -> bool:
    is_word = isinstance(value, str) and _COMMAND.fullmatch(value.strip()) is not None
    return is_word and (name.lower() in _NAMES or words(name[:200])[-1:] == ["action"])


def _fields(name: str, value: object) -> Iterator[tuple[str, object]]:
    """At any depth. An object counts as true if it has anything."""
    if isinstance(value, list):
        for each in value:
            yield from _fields(name, each)
    elif not isinstance(value, dict):
        yield name, value
    elif value.keys() != {"op", "path"}:  # a JSON Patch that removes a field is an edit like any other
        yield name, bool(value)
        for key, each in value.items():
            yield from _fields(key, each)
