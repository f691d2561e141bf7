"""The bytes that the app receives. The styles' expected values are those of the OpenAPI specification."""

import base64
import email.policy
import json
import random
import shlex
from urllib.parse import parse_qsl, unquote

import pytest

from remit.apps.calling.requests import build, shown
from remit.apps.http_binding import Body, HttpBinding, Parameter
from remit.core.errors import Blocked, ToolError
from tests.apps.documents import openapi, swagger, taking
from tests.calling.support import parameter

VALUES = ("blue", ["blue", "black", "brown"], {"R": 100, "G": 200, "B": 150})
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
STYLES = [
    ("path", "simple", False, "blue", "blue,black,brown", "R,100,G,200,B,150"),
    ("path", "simple", True, "blue", "blue,black,brown", "R=100,G=200,B=150"),
    ("path", "label", False, ".blue", ".blue,black,brown", ".R,100,G,200,B,150"),
    ("path", "label", True, ".blue", ".blue.black.brown", ".R=100.G=200.B=150"),
    ("path", "matrix", False, ";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"),
    ("path", "matrix", True, ";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"),
    ("query", "form", False, "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"),
    ("query", "form", True, "color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"),
    (
        "query",
        "spaceDelimited",
        False,
        None,
        "color=blue%20black%20brown",
        "color=R%20100%20G%20200%20B%20150",
    ),
    (
        "query",
        "pipeDelimited",
        False,
        None,
        "color=blue%7Cblack%7Cbrown",
        "color=R%7C100%7CG%7C200%7CB%7C150",
    ),
    ("query", "deepObject", True, None, None, "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"),
    ("header", "simple", False, "blue", "blue,black,brown", "R,100,G,200,B,150"),
    ("header", "simple", True, "blue", "blue,black,brown", "R=100,G=200,B=150"),
    ("cookie", "form", False, "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"),
    ("cookie", "form", True, "color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"),
]


def reading(*parameters, path="/x"):
    return openapi({path: {"get": {"operationId": "get", "parameters": parameters}}})


@pytest.mark.parametrize("row", STYLES, ids=lambda row: "-".join(map(str, row[:3])))
def test_every_style(bench, row):
    place, style, explode, *expected = row
    color = parameter("color", place, None, style=style, explode=explode)
    bench.offer(reading(color, path="/x/{color}" if place == "path" else "/x"))

    for value, text in zip(VALUES, expected, strict=True):
        if text:
            seen = bench.sent("get", {"color": value})
            header = seen.headers["color" if place == "header" else "cookie"]
            assert (seen.target[3:] if place in ("path", "query") else header) == text


def test_swaggers_collection_formats(bench):
    formats = ("csv", "ssv", "tsv", "pipes", "multi")
    listed = [{"name": each, "in": "query", "type": "array", "collectionFormat": each} for each in formats]
    bench.offer(swagger({"/x": {"get": {"operationId": "get", "parameters": listed}}}, basePath="/v1"))

    seen = bench.sent("get", {each: ["a,", 2] for each in formats})

    assert seen.target == "/v1/x?csv=a%2C,2&ssv=a%2C%202&tsv=a%2C%092&pipes=a%2C%7C2&multi=a%2C&multi=2"


def test_scalars_reserved_characters_and_json_parameters(bench):
    content = {"name": "where", "in": "query", "content": {"application/json": {"schema": {}}}}
    plain = [parameter(name, kind=None) for name in ("on", "n", "none")]
    bench.offer(reading(*plain, parameter("file", allowReserved=True), content))

    seen = bench.sent("get", {"on": False, "n": 2.0, "none": None, "file": "a/b:c&d#", "where": {"a": [1]}})

    assert seen.target == "/x?on=false&n=2&file=a/b:c%26d%23&where=%7B%22a%22%3A%5B1%5D%7D"


def test_an_explicit_null_and_one_name_in_path_and_body(bench):
    body = {
        "type": "object",
        "properties": {"id": {"type": "string"}, "tag": {"type": "string", "nullable": True}},
    }
    bench.offer(openapi({"/pets/{id}": {"put": taking(body, "put")}}))

    seen = bench.sent("put", {"id": "old", "body": {"id": "né", "tag": None}})

    assert (seen.line, seen.body) == ("PUT /pets/old", '{"id":"né","tag":null}'.encode())
    assert seen.headers["content-type"] == "application/json"


def test_a_whole_number_of_any_size_is_sent_as_it_is(bench):
    bench.offer(reading(parameter("n", kind="integer")))

    assert bench.sent("get", {"n": 10**30 + 1}).target == f"/x?n={10**30 + 1}"


def test_a_form_as_stripe_takes_it(bench):
    deep = {"style": "deepObject", "explode": True}
    encoding = {"items": deep, "metadata": deep, "expand": deep}
    bench.offer(openapi({"/x": {"post": taking({"type": "object"}, "add", FORM, encoding=encoding)}}))
    body = {
        "items": [{"price": "p 1"}],
        "metadata": {"a": None},
        "expand": [],
        "tags": ["x", "y&"],
        "o": {"a": 1},
    }

    assert parse_qsl(bench.sent("add", {"body": body}).body.decode(), keep_blank_values=True) == [
        *[("items[0][price]", "p 1"), ("metadata[a]", ""), ("expand", "")],
        *[("tags", "x"), ("tags", "y&"), ("o", '{"a":1}')],
    ]


def test_multipart_as_the_standard_library_reads_it(bench):
    file = {"type": "string", "format": "binary"}
    schema = {"type": "object", "properties": {"files": {"type": "array", "items": file}}}
    bench.offer(openapi({"/x": {"post": taking(schema, "add", MULTIPART)}}))
    png = f"data:image/png;name=a%22%0D%0A.png;base64,{base64.b64encode(bytes(range(256))).decode()}"

    seen = bench.sent("add", {"body": {"files": ["/etc/hostname", png], "n": 1, "meta": {"a": "é"}}})

    whole = f"Content-Type: {seen.headers['content-type']}\r\n\r\n".encode() + seen.body
    parts = email.message_from_bytes(whole, policy=email.policy.HTTP).iter_parts()
    assert [(p.get_filename(), p.get_content_type(), p.get_payload(decode=True)) for p in parts] == [
        ("files", "application/octet-stream", b"/etc/hostname"),
        ("a%22%0D%0A.png", "image/png", bytes(range(256))),
        (None, "text/plain", b"1"),
        (None, "application/json", '{"a":"é"}'.encode()),
    ]


def test_any_text_stays_in_its_place_and_the_approval_shows_it():
    places = tuple(Parameter(each, each, each, "simple", False) for each in ("path", "query"))
    binding = HttpBinding("POST", "/a/{path}/b", parameters=places, body=Body("application/json", "json"))
    chance = random.Random(8)
    for _ in range(2000):
        text = "x" + "".join(chance.choices([*"/?#&=%;+ '\"\\\n{}é☃", "%2F", "{path}", " -H "], k=6))
        request = build("http://app.invalid", binding, {"path": text, "query": text, "body": text})
        path, query = request.target.split("?")

        assert [unquote(each) for each in path.split("/")] == ["", "a", text, "b"]
        assert parse_qsl(query) == [("query", text)]
        method, url, *_, body = shlex.split(shown(request))
        assert (method, url, json.loads(body)) == ("POST", request.origin + request.target, text)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({}, '"id" is a required property'),
        ({"id": "a", "n": "1"}, 'n: the value is not of type "integer"'),
        ({"id": "a", "nn": 1}, "no argument 'nn'"),
        *(({"id": each}, "goes in the path") for each in ("", ".", "..", "a/../b", "..\\b", "..;x")),
        ({"id": "a", "trace": "a\r\nHost: b"}, "one line"),
        ({"id": "[REDACTED:password:0123abcd]"}, "placeholder"),
        ({"id": "a" * 40_000}, "characters long"),
        ({"id": json.loads("[" * 100 + "]" * 100)}, "nested"),
    ],
)
def test_wrong_arguments_send_nothing(bench, arguments, why):
    bench.offer(reading(parameter("n", kind="integer"), parameter("trace", "header"), path="/x/{id}"))

    with pytest.raises(ToolError, match=why):
        bench.call("get", arguments)

    assert bench.server.seen == []


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        (FORM, {"_method": "delete"}),
        (MULTIPART, {"_method": "DELETE"}),
        ("application/json", {"requests": [{"method": "DELETE"}]}),
    ],
)
def test_a_post_that_names_delete_is_destructive(bench, media_type, body):
    bench.offer(openapi({"/x": {"post": taking({"type": "object"}, "add", media_type)}}))

    with pytest.raises(Blocked, match="destructive"):
        bench.call("add", {"body": body}, confirm=True)

    assert bench.server.seen == []


@pytest.mark.parametrize(
    "written", [":id", "*id", "<id>", "<int:id>", "{+id}", "{*id}", "{id+}", "{id:[0-9]{1,4}}", "{id: .+}"]
)
def test_a_path_parameter_in_a_routers_spelling_is_filled(bench, written):
    operation = {"operationId": "x", "parameters": [parameter("id", "path")]}
    bench.offer(openapi({f"/pets/{written}/:tags:id": {"get": operation}}))

    assert bench.sent("x", {"id": "a/b"}).target == "/pets/a%2Fb/:tags:id"
