"""A binding has what is needed to put the right bytes on the wire."""

import pytest

from remit.apps.http_binding import Body, Field, Parameter
from tests.apps.documents import openapi, ref, swagger, taking

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


def given(name, place, **more):
    return {"name": name, "in": place, "schema": {"type": "string"}} | more


def test_styles_have_openapis_defaults(desk):
    parameters = [
        given("a", "path"),
        given("b", "path", style="matrix", explode=True),
        given("c", "query"),
        given("d", "query", style="pipeDelimited", allowReserved=True),
        given("e", "query", style="deepObject"),
        {"name": "f", "in": "query", "content": {"application/json": {"schema": {"type": "object"}}}},
        given("g", "header"),
        given("h", "cookie", explode=False),
    ]
    desk.sync(openapi({"/{a}/{b}": {"get": {"operationId": "x", "parameters": parameters}}}))

    assert desk.binding("x").parameters == (
        Parameter("a", "a", "path", "simple", False),
        Parameter("b", "b", "path", "matrix", True),
        Parameter("c", "c", "query", "form", True),
        Parameter("d", "d", "query", "pipeDelimited", False, allow_reserved=True),
        Parameter("e", "e", "query", "deepObject", True),
        Parameter("f", "f", "query", "form", True, media_type="application/json"),
        Parameter("g", "g", "header", "simple", False),
        Parameter("h", "h", "cookie", "form", False),
    )
    assert desk.schema("x")["required"] == ["a", "b"]


@pytest.mark.parametrize(
    ("collection", "style", "explode"),
    [
        ({}, "form", False),
        ({"collectionFormat": "multi"}, "form", True),
        ({"collectionFormat": "ssv"}, "spaceDelimited", False),
        ({"collectionFormat": "tsv"}, "tabDelimited", False),
        ({"collectionFormat": "pipes"}, "pipeDelimited", False),
    ],
)
def test_swaggers_collection_formats(desk, collection, style, explode):
    array = {"name": "ids", "type": "array", "items": {"type": "integer"}} | collection
    parameters = [array | {"in": "query"}, array | {"in": "formData"}]
    desk.sync(swagger({"/x": {"post": {"operationId": "x", "parameters": parameters}}}))

    assert desk.binding("x").parameters == (Parameter("ids", "ids", "query", style, explode),)
    assert desk.binding("x").body == Body(FORM, "form", fields={"ids": Field(style, explode)})
    assert desk.schema("x")["properties"]["ids"] == {"type": "array", "items": {"type": "integer"}}


def test_one_name_in_several_places(desk):
    parameters = [
        given("id", "header"),
        given("id", "query"),
        given("query_id", "query"),
        given("body", "query"),
    ]
    desk.sync(openapi({"/{id}": {"post": taking({"properties": {"id": {}}}) | {"parameters": parameters}}}))

    assert {each.argument: (each.location, each.name) for each in desk.binding("add").parameters} == {
        "id": ("path", "id"),
        "query_query_id": ("query", "id"),
        "query_id": ("query", "query_id"),
        "query_body": ("query", "body"),
        "header_id": ("header", "id"),
    }
    assert desk.schema("add")["properties"]["body"] == {"properties": {"id": {}}}


def test_an_operations_parameter_replaces_its_paths(desk):
    item = {"parameters": [given("a", "query"), given("b", "query"), given("gone", "path")]}
    desk.sync(openapi({"/x": item | {"get": {"parameters": [given("a", "query", required=True)]}}}))

    assert list(desk.schema("get_x")["properties"]) == ["a", "b"]
    assert desk.schema("get_x")["required"] == ["a"]


def test_no_argument_changes_the_method_the_host_or_a_credential(desk):
    headers = ["Host", "X-HTTP-Method-Override", "Authorization", "x-key", "Bad\r\nName", "X-Trace"]
    parameters = [given("_method", "query"), *(given(name, "header") for name in headers)]
    document = openapi({"/x": {"get": {"parameters": parameters}}})
    desk.sync(document, base_url="http://127.0.0.1:9", auth_headers=["X-Key: env:KEY"])

    assert list(desk.schema("get_x")["properties"]) == ["X-Trace"]


def test_form_encodings_and_files(desk):
    encoding = {"meta": {"style": "deepObject", "explode": True}, "note": {"contentType": "text/csv"}}
    files = {"allOf": [{"properties": {"photos": {"type": "array", "items": ref("File")}}}]}
    paths = {
        "/form": {"post": taking({}, "form", FORM, encoding=encoding)},
        "/files": {"post": taking(files, "files", MULTIPART)},
    }
    desk.sync(openapi(paths, {"File": {"type": "string", "format": "binary"}}))

    assert desk.binding("form").body.fields == {
        "meta": Field("deepObject"),
        "note": Field(media_type="text/csv"),
    }
    assert desk.binding("files").body == Body(MULTIPART, "multipart", fields={"photos": Field(is_file=True)})


def test_a_swagger_file_makes_a_multipart_body(desk):
    parameters = [{"name": "f", "in": "formData", "type": "file", "required": True}]
    desk.sync(swagger({"/x": {"post": {"parameters": parameters}}}, consumes=["application/json"]))
    body = desk.binding("post_x").body

    assert (body.media_type, body.required, body.fields) == (MULTIPART, True, {"f": Field(is_file=True)})
    assert desk.schema("post_x")["properties"]["body"]["required"] == ["f"]


@pytest.mark.parametrize(
    ("offered", "sent", "kind"),
    [
        (["application/xml", FORM, "application/json"], "application/json", "json"),
        (
            ["application/json-patch+json", "application/merge-patch+json"],
            "application/merge-patch+json",
            "json",
        ),
        (["*/*"], "application/json", "json"),
        ([MULTIPART, FORM], FORM, "form"),
        (["application/xml"], "application/xml", "raw"),
        (["text/plain\r\nX: y"], "application/json", "json"),
    ],
)
def test_the_media_type_to_send(desk, offered, sent, kind):
    content = {name: {"schema": {"type": "object"}} for name in offered}
    desk.sync(openapi({"/x": {"post": {"requestBody": {"content": content}}}}))

    assert (desk.binding("post_x").body.media_type, desk.binding("post_x").body.kind) == (sent, kind)
    assert desk.schema("post_x")["properties"]["body"]["type"] == ("string" if kind == "raw" else "object")


def test_security_schemes_and_requirements_are_kept(desk):
    oauth = {"type": "oauth2", "flow": "accessCode", "tokenUrl": "/token", "scopes": {"read": ""}}
    paths = {"/a": {"get": {}}, "/b": {"get": {"security": []}}}
    schemes = {"o": oauth, "b": {"type": "basic"}, "k": {"type": "apiKey", "name": "key", "in": "query"}}
    desk.sync(swagger(paths, securityDefinitions=schemes, security=[{"o": ["read"]}]))
    kept = desk.catalog.app("shop").security_schemes

    assert kept["o"].flows["authorizationCode"].token_url == "/token"
    assert (kept["b"].type, kept["b"].scheme, kept["k"].location) == ("http", "basic", "query")
    assert (desk.binding("get_a").security, desk.binding("get_b").security) == (({"o": ("read",)},), ())


@pytest.mark.parametrize(
    ("stated", "base_url", "address"),
    [
        ({"servers": [{"url": "https://a.test/v1/"}]}, "", "https://a.test/v1"),
        ({"servers": [{"url": "https://a.test/v1"}]}, "https://A.test:443/", "https://a.test/v1"),
        ({"servers": [{"url": "https://a.test/v1"}]}, "localhost:3000", "http://localhost:3000"),
        ({"servers": [{"url": "/v1"}]}, "http://b.test", "http://b.test/v1"),
        ({"servers": [{"url": "/v1"}]}, " http://b.test/v2/ ", "http://b.test/v2"),
        (
            {"servers": [{"url": "https://{h}/{v}", "variables": {"h": {"default": "a.test"}}}]},
            "",
            "https://a.test",
        ),
        ({"servers": [{"url": "https://a.test@b.test/../v1"}]}, "", "/v1"),
        ({"host": "a.test", "basePath": "/v1", "schemes": ["http", "https"]}, "", "https://a.test/v1"),
        ({"host": "a.test", "basePath": "/v1"}, "http://b.test", "http://b.test/v1"),
    ],
)
def test_where_requests_go(desk, stated, base_url, address):
    desk.sync((openapi if "servers" in stated else swagger)({"/x": {"get": {}}}, **stated), base_url=base_url)
    app = desk.catalog.app("shop")

    assert app.origin + desk.binding("get_x").base_path == address
    assert app.origin_named == bool(base_url)
