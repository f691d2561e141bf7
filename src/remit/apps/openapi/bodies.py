"""An operation's request body: the media type to send, its schema, and how form fields are written."""

import re
from collections.abc import Iterable
from typing import Literal

from remit.apps.http_binding import Body, Field
from remit.apps.openapi.document import Document, Object, as_object, as_text, is_true
from remit.apps.openapi.parameters import Declared, described, style_of
from remit.apps.openapi.schemas import Schemas
from remit.apps.tool import Schema

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
_KINDS = ("json", "form", "multipart", "raw")
_MEDIA_TYPE = re.compile(r"[\w.+*-]+/[\w.+*-]+(?: ?;[ -~]*)?", re.ASCII)


def media_types(names: Iterable[str]) -> list[str]:
    """Only those that are fit for a header."""
    return [name for name in dict.fromkeys(names) if _MEDIA_TYPE.fullmatch(name)]


def request_body(
    document: Document, schemas: Schemas, value: object, base: str
) -> tuple[Body, Schema] | None:
    fields, file = document.resolved(value, base)
    content = as_object(fields.get("content"))
    if not content:
        return None
    offered = media_types(content)
    chosen = min(offered, key=_preference, default="*/*")
    media = as_object(content.get(chosen) or next(iter(content.values())))
    body = _body(schemas, chosen, offered, media, file, is_true(fields.get("required")))
    return body, described(_schema_for(body, schemas, media.get("schema"), file), fields)


def swagger_body(
    schemas: Schemas, parameters: list[Declared], consumes: list[str]
) -> tuple[Body, Schema] | None:
    offered = media_types(consumes)
    for _, location, fields, file in parameters:
        if location == "body":
            chosen = min(offered, key=_preference, default="*/*")
            body = _body(schemas, chosen, offered, fields, file, is_true(fields.get("required")))
            return body, described(_schema_for(body, schemas, fields.get("schema"), file), fields)
    form = [each for each in parameters if each.location == "formData"]
    return _swagger_form(schemas, form, offered) if form else None


def _swagger_form(schemas: Schemas, form: list[Declared], offered: list[str]) -> tuple[Body, Schema]:
    properties, encodings = {}, {}
    for name, _, fields, file in form:
        source = fields.get("schema") or fields
        properties[name] = described(schemas.convert(source, file), fields)
        if _is_file(schemas, source, file):
            encodings[name] = Field(is_file=True)
        elif fields.get("type") == "array":
            encodings[name] = Field(*style_of(fields, "query", is_swagger=True))
    kinds = set(map(_kind, offered))
    is_multipart = any(each.is_file for each in encodings.values()) or kinds & {"form", "multipart"} == {
        "multipart"
    }
    chosen = MULTIPART if is_multipart else FORM
    required = [each.name for each in form if is_true(each.fields.get("required"))]
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    others = tuple(each for each in offered if each != chosen)
    body = Body(chosen, _kind(chosen), bool(required), encodings, others)
    return body, schema | {"required": required} if required else schema


def _body(
    schemas: Schemas, chosen: str, offered: list[str], media: Object, file: str, required: bool
) -> Body:
    others = tuple(each for each in offered if each != chosen)
    schema = media.get("schema")
    if "*" in chosen:
        chosen = _concrete(chosen, _is_file(schemas, schema, file))
    kind = _kind(chosen)
    encodings = {}
    if kind in ("form", "multipart"):
        files = [
            name
            for part, base in (schemas.parts(schema, file) if kind == "multipart" else ())
            for name, each in as_object(part.get("properties")).items()
            if _is_file(schemas, each, base)
        ]
        given = as_object(media.get("encoding"))
        encodings = {name: _field(as_object(given.get(name)), name in files) for name in (*given, *files)}
    return Body(chosen, kind, required, {n: each for n, each in encodings.items() if each != Field()}, others)


def _schema_for(body: Body, schemas: Schemas, source: object, file: str) -> Schema:
    """A body that is neither JSON nor a form, such as XML, is given as its text."""
    schema = schemas.convert(source, file)
    if body.kind != "raw" or schema.get("type") == "string":
        return schema
    return {"type": "string", "contentMediaType": body.media_type}


def _field(encoding: Object, is_file: bool) -> Field:
    media_type = as_text(encoding.get("contentType"))
    media_type = media_type if media_type.isascii() and media_type.isprintable() else ""
    if encoding.keys().isdisjoint(("style", "explode", "allowReserved")):
        return Field(media_type=media_type, is_file=is_file)
    style, explode = style_of(encoding, "query", is_swagger=False)
    return Field(style, explode, is_true(encoding.get("allowReserved")), media_type, is_file)


def _is_file(schemas: Schemas, schema: object, file: str) -> bool:
    parts = list(schemas.parts(schema, file))
    parts += [item for part, base in parts for item in schemas.parts(part.get("items"), base)]
    return any(
        part.get("type") == "file"
        or "binary" in (part.get("format"), part.get("contentEncoding"))
        or ("contentMediaType" in part and "contentEncoding" not in part)
        for part, _ in parts
    )


def _concrete(wildcard: str, is_file: bool) -> str:
    if wildcard.startswith("text/"):
        return "text/plain"
    if wildcard.startswith("multipart/"):
        return MULTIPART
    return JSON if wildcard.startswith(("*/", "application/")) and not is_file else "application/octet-stream"


def _kind(media_type: str) -> Literal["json", "form", "multipart", "raw"]:
    essence = media_type.partition(";")[0].strip().lower()
    if essence.endswith(("/json", "+json")):
        return "json"
    return "form" if essence == FORM else "multipart" if essence == MULTIPART else "raw"


def _preference(media_type: str) -> tuple[int, bool, bool]:
    """Plain JSON first. A JSON Patch is a list of steps, which a schema of the resource doesn't describe."""
    kind = "json" if media_type == "*/*" else _kind(media_type)
    return (
        _KINDS.index(kind),
        not media_type.startswith(JSON + ";") and media_type != JSON,
        ("json-patch" in media_type or "*" in media_type),
    )
