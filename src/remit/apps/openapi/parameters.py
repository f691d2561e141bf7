"""An operation's parameters, as arguments and as they go on the wire."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, cast

from remit.apps.auth_headers import HEADER_NAME, RESERVED_HEADERS
from remit.apps.http_binding import BODY, Location, Parameter, Style
from remit.apps.openapi.document import Document, Object, as_list, as_object, as_text, is_true
from remit.apps.openapi.parsing import BadDocument
from remit.apps.openapi.schemas import Schemas, shortened
from remit.apps.tool import Schema

# In the order in which they get a contested name. The first style of each is its default.
_STYLES: dict[Location, tuple[Style, ...]] = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form",),
}
_DELIMITED: dict[str, Style] = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
# OpenAPI says to ignore parameters for the first three.
_NOT_ARGUMENTS = RESERVED_HEADERS | {"accept", "content-type", "authorization", "proxy-authorization"}
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

# As routers write one: `{id:[0-9]{4}}`, `{+name}`, `{*rest}`, `{key+}`, `<int:id>`, `:id` and `*rest`.
_ROUTED = re.compile(
    r"\{[+*]{0,2}([\w.-]+)(?:[+*?]|\s*:(?:[^{}]|\{[\d,]+\})*)?\}|<(?:\w+:)?(\w+)>|(?<=/)[:*](\w+)"
)


class Declared(NamedTuple):
    name: str
    location: str
    fields: Object
    file: str


class Argument(NamedTuple):
    parameter: Parameter
    schema: Schema
    required: bool


def declared(document: Document, lists: Iterable[tuple[object, str]]) -> list[Declared]:
    """Those of the path item and then of the operation, whose own replace them."""
    found = {}
    for listed, base in lists:
        if listed and not isinstance(listed, list):
            raise BadDocument("its parameters are not a list")
        for each in as_list(listed):
            fields, file = document.resolved(each, base)
            location, name = as_text(fields.get("in")), fields.get("name")
            name = str(name) if type(name) is int else as_text(name)
            if location == "body":
                name = BODY
            if not name or location not in (*_STYLES, "body", "formData"):
                raise BadDocument("a parameter has no name, or no valid `in`")
            key = name.lower() if location == "header" else name
            found[key, location] = Declared(name, location, fields, file)
    return list(found.values())


def as_template(path: str, parameters: list[Declared]) -> str:
    """With `{name}` for each declared parameter that a generator left in its router's spelling."""
    names = {each.name for each in parameters if each.location == "path"}

    def plain(found: re.Match[str]) -> str:
        name = found[1] or found[2] or found[3]
        return f"{{{name}}}" if name in names and found[0].strip("{}") not in names else found[0]

    return _ROUTED.sub(plain, path) if names else path


def arguments(
    schemas: Schemas, parameters: list[Declared], path: str, has_body: bool, supplied: Collection[str]
) -> list[Argument]:
    """`supplied` are the headers, in lower case, that carry the user's credentials."""
    in_path = {each.name: each for each in parameters if each.location == "path"}
    wanted = [
        in_path.get(name) or Declared(name, "path", {"type": "string"}, "")
        for name in dict.fromkeys(_PLACEHOLDER.findall(path))
    ]
    for place in ("query", "header", "cookie"):
        wanted += [each for each in parameters if each.location == place and _is_argument(each, supplied)]
    taken, names = {BODY} if has_body else set(), {each.name for each in wanted}
    found = []
    for each in wanted:
        argument = each.name
        while argument in taken or (argument != each.name and argument in names):
            argument = f"{each.location}_{argument}"
        taken.add(argument)
        found.append(_argument(schemas, each, argument))
    return found


def style_of(fields: Object, location: Location, *, is_swagger: bool) -> tuple[Style, bool]:
    """The style, and whether to explode."""
    usual = _STYLES[location][0]
    if is_swagger:
        collection = as_text(fields.get("collectionFormat"))
        return _DELIMITED.get(collection, usual), collection == "multi" and usual == "form"
    style = cast(Style, fields["style"]) if fields.get("style") in _STYLES[location] else usual
    return style, is_true(fields["explode"]) if "explode" in fields else style in ("form", "deepObject")


def described(schema: Schema, fields: Object) -> Schema:
    if text := as_text(fields.get("description")):
        schema = schema | {"description": shortened(text)}
    return schema | {"deprecated": True} if is_true(fields.get("deprecated")) else schema


def _is_argument(parameter: Declared, supplied: Collection[str]) -> bool:
    """Not one that could turn a read into another method, or replace a credential."""
    if parameter.location != "header":
        return parameter.name != "_method"
    name = parameter.name.lower()
    return name not in _NOT_ARGUMENTS and name not in supplied and HEADER_NAME.fullmatch(name) is not None


def _argument(schemas: Schemas, parameter: Declared, argument: str) -> Argument:
    name, _, fields, file = parameter
    location = cast(Location, parameter.location)
    media_type, media = next(iter(as_object(fields.get("content")).items()), ("", fields))
    is_inline = not media_type and "schema" not in fields
    source = fields if is_inline else as_object(media).get("schema")  # Swagger has it among the fields
    style, explode = style_of(fields, location, is_swagger=is_inline or "collectionFormat" in fields)
    reserved = location == "query" and is_true(fields.get("allowReserved"))
    return Argument(
        Parameter(argument, name, location, style, explode, reserved, media_type),
        described(schemas.convert(source, file), fields),
        location == "path" or is_true(fields.get("required")),
    )
