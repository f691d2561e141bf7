"""The OpenAPI document, from the route table. `python -m remit.serve.web.openapi` prints it."""

import re
from typing import Any

import msgspec

from remit import __version__
from remit.serve.web.logins import KEY_HEADER
from remit.serve.web.pages import LoggedIn, LoggingIn
from remit.serve.web.routes import ROUTES, Route
from remit.serve.web.wire import Problem

Schema = dict[str, Any]
_ABOUT = (
    "Jobs, chats, approvals and an app's tools. The WebSockets `/events` and `/chat` are described in "
    f"docs/serving/api.md. A browser that has logged in sends its cookie and `{KEY_HEADER}` "
    "in place of a token."
)
_REFUSALS = {
    "400": "The request is wrong.",
    "401": "The token is missing, wrong or revoked.",
    "403": "The token, the server's flags, the Host or the Origin rule it out.",
    "404": "There is no such thing, or it is not the caller's to see.",
    "409": "It can't be done as things stand.",
    "413": "The body is too large.",
    "422": "The tool can't be called that way.",
    "429": "A limit is reached.",
    "503": "The ledger can't be used.",
}


def document() -> Schema:
    kinds = [
        Problem,
        LoggingIn,
        LoggedIn,
        *(kind for each in ROUTES for kind in (each.asks, each.gives) if kind),
    ]
    listed, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, listed, strict=True))
    anything = {"type": "object"}
    paths: dict[str, Schema] = {
        "/health": {"get": _operation("health", "Whether the server is up.", anything) | {"security": []}},
        "/schema": {"get": _operation("schema", "This document.", anything)},
        "/login": {
            "post": _operation("log_in", "Begin a browser's session.", schemas[LoggedIn])
            | {"security": [], "requestBody": _json(schemas[LoggingIn]) | {"required": True}}
        },
        "/logout": {"post": _operation("log_out", "End a browser's session.", anything)},
    }
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _of_route(route, schemas, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "remit", "version": __version__, "description": _ABOUT},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {
                code: {"description": why} | _json(schemas[Problem]) for code, why in _REFUSALS.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _of_route(route: Route, schemas: dict[Any, Schema], components: dict[str, Schema]) -> Schema:
    operation = _operation(
        route.operation.__name__, route.operation.__doc__ or "", schemas[route.gives], route.status
    )
    operation["description"] = f"Role: {route.role}." + " Not for a limited token." * route.repository
    operation["parameters"] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    if hasattr(route.gives, "is_waiting"):
        operation["responses"]["202"] = {"description": "It waits for an approval."} | _json(
            schemas[route.gives]
        )
    if not route.asks:
        return operation
    asked = components[schemas[route.asks]["$ref"].rpartition("/")[2]]
    if route.method == "POST":
        return operation | {"requestBody": _json(schemas[route.asks]) | {"required": bool(asked["required"])}}
    for name, schema in asked["properties"].items():
        # A query has no null.
        plain = next((each for each in schema.get("anyOf", ()) if each != {"type": "null"}), schema)
        operation["parameters"].append({"name": name, "in": "query", "schema": plain})
    return operation


def _operation(name: str, summary: str, gives: Schema, status: int = 200) -> Schema:
    responses = {str(status): {"description": "Done."} | _json(gives)}
    responses |= {code: {"$ref": f"#/components/responses/{code}"} for code in _REFUSALS}
    return {"operationId": name, "summary": summary, "responses": responses}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


if __name__ == "__main__":
    print(msgspec.json.format(msgspec.json.encode(document()), indent=1).decode())
