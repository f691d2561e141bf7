"""Check a call's arguments before anything is built from them."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any

import jsonschema_rs

from remit.apps.http_binding import BODY, OTHER_QUERY, HttpBinding
from remit.apps.tool import Schema
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.secrets.redactor import has_placeholder

MAX_DEPTH = 64
_MOST_PROBLEMS = 5


class WrongArguments(ToolError):
    pass


def validate(tool: str, schema: Schema, arguments: Mapping[str, Any]) -> None:
    if any(map(has_placeholder, _texts(arguments, 0))):
        raise WrongArguments(
            "A placeholder would be sent in place of the secret that it stands for.",
            "Leave that field out. The user can send a secret with `remit call`.",
        )
    known = schema["properties"]
    problems = [_unknown(name, schema) for name in arguments if name not in known]
    validator = jsonschema_rs.Draft202012Validator(schema, validate_formats=False, mask="the value")
    for error in islice(validator.iter_errors({n: v for n, v in arguments.items() if n in known}), 20):
        place = ".".join(map(str, error.instance_path))
        problems.append(one_line(f"{place}: {error.message}" if place else error.message, 200))
    if problems:
        raise WrongArguments(
            f"Wrong arguments, so nothing was sent: {'; '.join(problems[:_MOST_PROBLEMS])}.",
            f"{tool} takes {signature(schema) or 'none'}.",
        )


def with_ids_as_text(binding: HttpBinding, schema: Schema, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A reply's `"id": 3` fits a parameter that is declared as text, since both are sent as `3`."""
    textual = {
        each.argument
        for each in binding.parameters
        if not each.media_type and schema["properties"].get(each.argument, {}).get("type") == "string"
    }
    return {n: str(value) if n in textual and type(value) is int else value for n, value in arguments.items()}


def signature(schema: Schema, width: int = 600) -> str:
    """The arguments' names, with a star on those that are required, and the body's fields."""
    names = _names(schema)
    if fields := _names(schema["properties"].get(BODY, {})):
        names[BODY] += f"{{{', '.join(fields.values())}}}"
    return one_line(", ".join(names.values()), width)


def _names(schema: Schema) -> dict[str, str]:
    required, properties = schema.get("required", ()), schema.get("properties", {})
    ordered = sorted(properties, key=lambda name: name not in required)
    return {name: name + "*" * (name in required) for name in ordered if not properties[name].get("readOnly")}


def _unknown(name: str, schema: Schema) -> str:
    problem = f"there is no argument {one_line(name, 60)!r}"
    if name in schema["properties"].get(BODY, {}).get("properties", ()):
        return f"{problem}, but `body` has such a field"
    close = get_close_matches(name[:100], schema["properties"], 1)
    if close:
        return f"{problem}, but there is {close[0]!r}"
    return problem + f", but `{OTHER_QUERY}` takes any parameter" * (OTHER_QUERY in schema["properties"])


def _texts(value: object, depth: int) -> Iterator[str]:
    if depth > MAX_DEPTH:
        raise WrongArguments(f"The arguments are nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for each in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _texts(each, depth + 1)
