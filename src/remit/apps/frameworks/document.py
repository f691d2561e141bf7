"""Routes as an OpenAPI document, from which tools are made as from any other."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from remit.apps.categories import SAFE_METHODS
from remit.apps.frameworks.routes import WITH_BODY, Field, Route, object_of
from remit.apps.frameworks.tags import ANY_METHOD
from remit.apps.http_binding import OTHER_QUERY
from remit.apps.names import identifier

_ANY_OBJECT = {"type": "object"}
_OTHER_QUERY = {
    "name": OTHER_QUERY,
    "in": "query",
    "description": "Any other query parameters, by name.",
    "schema": _ANY_OBJECT,
}


def document_of(routes: Collection[Route]) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for route, name in zip(routes, _names(routes), strict=True):
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, name)
    return {"openapi": "3.1.0", "paths": paths}


def _names(routes: Collection[Route]) -> list[str]:
    """A handler's own, with the method if it serves several. Where that is not enough, the route is used."""
    names = [identifier(route.handler.name) for route in routes]
    uses = Counter(names)
    names = [
        n if not n or uses[n] == 1 else f"{n}_{r.method.lower()}" for n, r in zip(names, routes, strict=True)
    ]
    uses = Counter(names)
    return [name if uses[name] == 1 else "" for name in names]


def _operation(route: Route, name: str) -> dict[str, Any]:
    handler = route.handler
    # The router's word on a path parameter stands, unless it only says that it is text.
    in_path = {
        key: Field(
            handler.path[key].schema if key in handler.path and schema == {"type": "string"} else schema, True
        )
        for key, schema in route.blanks.items()
    }
    query = {key: each for key, each in handler.query.items() if key not in in_path}
    file = route.place.rpartition(":")[0] or route.place  # a line would change with every edit
    operation: dict[str, Any] = {
        "operationId": name,
        "tags": [ANY_METHOD] * handler.takes_any_method,
        "summary": "" if handler.description else handler.name,
        "description": f"{handler.description}\n\nDeclared in {file}.",
        "parameters": [
            {"name": key, "in": place, "required": each.required, "schema": each.schema}
            | ({"style": "deepObject"} if place == "query" and each.schema.get("type") == "object" else {})
            for place, fields in (("path", in_path), ("query", query), ("header", handler.header))
            for key, each in fields.items()
        ],
        "responses": {
            "200": {"content": {"text/html": {}} if handler.is_page else {"application/json": {}, "*/*": {}}}
        },
    }
    if route.method == "GET" and not handler.declares_query:
        operation["parameters"].append(_OTHER_QUERY)
    body = {key: each for key, each in handler.body.items() if key not in in_path or each.required}
    if route.method in WITH_BODY or (route.method not in SAFE_METHODS and (body or handler.whole_body)):
        schema = handler.whole_body or (object_of(body) if body else _ANY_OBJECT)
        operation["requestBody"] = {
            "required": handler.whole_body is not None or "required" in schema,
            "content": {handler.sent_as: {"schema": schema}},
        }
    return operation
