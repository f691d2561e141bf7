"""Reading documents: their forms, their flaws, and the limits."""

import copy
import json
import random
import resource

import pytest

from remit.core.errors import RemitError
from tests.apps.documents import openapi, shop, taking
from tests.apps.oracles import check_tool

YAML = """\
openapi: 3.0.3
info: {title: Shop, version: 2024-01-01}
x-common: &common
  summary: Größe
  responses: {200: {content: {text/csv: {}}}}
paths:
  /pets:
    get:
      <<: *common
      operationId: listPets
      parameters:
        - {name: on, in: query, required: yes, schema: {type: string, enum: [no, 2024-01-01]}}
"""


def test_yaml_as_people_write_it(desk):
    desk.sync(YAML.encode(), "api.yaml")

    assert (desk.catalog.tool("listPets").summary, desk.binding("listPets").accept) == (
        "Größe",
        ("text/csv",),
    )
    assert desk.schema("listPets")["properties"]["on"]["enum"] == ["no", "2024-01-01"]
    assert desk.schema("listPets")["required"] == ["on"]


def test_json_with_a_trailing_comma(desk):
    desk.sync(json.dumps(shop())[:-1] + ",}")

    assert len(desk.names()) == 4


def test_a_bad_operation_is_reported_and_costs_no_other(desk):
    paths = {
        "/good": {"get": {}, "put": "text", "post": {"parameters": [{"$ref": "#/nowhere"}]}},
        "/a/../../admin": {"get": {}},
        "/loop": {"$ref": "#/paths/~1loop"},
        "@evil.test/x": {"get": {}},
    }
    skipped = desk.sync(openapi(paths)).reading.skipped

    assert [tool.route for tool in desk.catalog.listings()] == ["GET /good", "GET /@evil.test/x"]
    assert [each.split(":")[0] for each in skipped] == [
        "PUT /good",
        "POST /good",
        "GET /a/../../admin",
        "/loop",
    ]


def test_a_document_of_several_files(desk):
    files = {
        "api/paths/pets.yaml": "post: {requestBody: {content: {a/json: {schema: {$ref: ../a%20b.yaml#/P}}}}}",
        "api/a b.yaml": "P: {properties: {name: {$ref: '#/Name'}}}\nName: {type: string}",
    }
    for name, text in files.items():
        (desk.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (desk.folder / name).write_text(text)
    desk.sync(openapi({"/pets": {"$ref": "paths/pets.yaml"}}), "api/openapi.json")

    assert desk.schema("post_pets")["properties"]["body"] == {"properties": {"name": {"type": "string"}}}


@pytest.mark.parametrize(
    "reference",
    ["../out.json", "%2e%2e/out.json", "{desk}/out.json", "file://{desk}/out.json", "link.json", ".env.json"],
)
def test_a_ref_does_not_leave_the_folder_or_read_a_secret_file(desk, reference):
    (desk.folder / "api").mkdir()
    for name in ("out.json", "api/.env.json"):
        (desk.folder / name).write_text('{"description": "private"}')
    (desk.folder / "api/link.json").symlink_to("../out.json")
    document = openapi({"/x": {"post": taking({"$ref": reference.format(desk=desk.folder)})}})
    notes = desk.sync(document, "api/openapi.json").reading.notes

    assert desk.schema("add")["properties"]["body"] == {}
    assert "is not followed" in notes[0]


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@pytest.mark.parametrize("seed", range(4))
def test_damage_anywhere_gives_valid_tools_or_a_clear_error(desk, seed):
    rng = random.Random(seed)
    scheme = {"type": "oauth2", "flows": {"implicit": {"scopes": {"a": ""}}}}
    whole = shop(
        servers=[{"url": "https://{h}/v1", "variables": {"h": {"default": "a.test"}}}],
        security=[{"o": ["a"]}],
        components={"securitySchemes": {"o": scheme}},
    )
    whole["paths"]["/pets/{id}"]["put"] = taking(
        {}, "up", "multipart/form-data", encoding={"a": {"style": ""}}
    )
    whole["paths"]["/pets"]["parameters"] = [{"name": "a", "in": "query", "style": "form", "type": "array"}]
    for _ in range(30):
        document = copy.deepcopy(whole)
        for holder, key in rng.sample(list(places(document)), 3):
            holder[key] = rng.choice(
                [None, 7, "//[", "", [[]], [{}], {"a": []}, {"$ref": "#"}, {"$ref": "\0"}]
            )
        try:
            desk.sync(document, name="shop")
        except RemitError:
            continue
        for name in desk.names():
            check_tool(desk.catalog, name)


def laughs(first, levels, width):
    rows = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * width)}]" for n in range(1, levels)]
    return "\n".join(["openapi: 3.0.0", f"a0: &a0 {first}", *rows])


def many_parameters():
    item = {"get": {"parameters": [{"name": f"{n}{'p' * 2000}", "in": "query"} for n in range(100)]}}
    return json.dumps(openapi({f"/x{n}": {"$ref": "#/item"} for n in range(5000)}, item=item))


HOSTILE = {
    "alias bomb": (lambda: laughs("x", 30, 9), "aliases"),
    "alias bomb of long text": (lambda: laughs("x" * 100_000, 6, 9), "aliases"),
    "reference bomb": (many_parameters, "over 64 MB"),
    "deep JSON": (lambda: '{"paths":' + '{"a":' * 500_000 + "1" + "}" * 500_001, "nested too deeply"),
    "deep flow YAML": (lambda: "paths: " + "[" * 200_000 + "]" * 200_000, "nested too deeply"),
    "deep block YAML": (lambda: "paths:\n" + "- " * 200_000 + "a", "nested too deeply"),
    "HTML": (lambda: "\n<!DOCTYPE html><html><body>Sign in</body></html>", "HTML"),
    "huge": (lambda: " " * (33 << 20), "over 32 MB"),
    "empty": (lambda: "", "is empty"),
    "cut off": (lambda: json.dumps(shop())[:-9], "not valid JSON"),
    "bad YAML": (lambda: "a: 1\n b: 2", "not valid YAML at line 2"),
    "old": (lambda: "swagger: '1.2'", "version 1.2"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_what_is_no_document_gets_a_clear_answer_under_a_memory_cap(world, case):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    content, answer = HOSTILE[case]
    world.write({"api": content()})
    done = world.remit("sync", "--openapi", "api", preexec_fn=cap)

    assert done.returncode == 1 and answer in done.stderr and len(done.stderr.splitlines()) <= 2
    assert not (world.repo / ".remit").exists()


TYPED = """openapi: 3.0.0
paths:
  /pets:
    get:
      operationId: find
      parameters:
        - {name: version, in: query, required: on, schema: {type: string, enum: [1.10, 007]}}
"""


@pytest.mark.parametrize(
    "text", [TYPED, f"{TYPED}---\n", f"---\n# A note\n---\n{TYPED}", TYPED.replace(": find", ":\tfind")]
)
def test_yaml_as_people_type_it(desk, text):
    desk.sync(text, "api.yaml")

    schema = desk.schema("find")
    assert (schema["properties"], schema["required"]) == ({"version": {"type": "string"}}, ["version"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "is empty"),
        (f"{TYPED}---\n{TYPED}", "holds 2 documents"),
        (TYPED.encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_file_that_is_no_single_document_is_refused_for_its_cause(desk, content, cause):
    with pytest.raises(RemitError, match=cause):
        desk.sync(content, "api.yaml")
