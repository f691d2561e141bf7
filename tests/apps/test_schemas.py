import json
import random

import jsonschema
import pytest

from remit.apps.model_schema import for_model, from_model
from tests.apps.documents import openapi, ref, taking
from tests.apps.oracles import check_model_form, check_tool


def accepts(desk, body):
    return jsonschema.Draft202012Validator(desk.schema("add")).is_valid({"body": body})


def sync_body(desk, schema, **shared):
    return desk.sync(openapi({"/x": {"post": taking(schema)}}, shared))


SHARED = {
    "Word": {"type": "string"},
    "Id": {"type": "integer", "readOnly": True},
    "Node": {"type": "object", "properties": {"n": {"type": "integer"}, "next": ref("Node")}},
    "Pet": {"type": "object", "required": ["kind"], "oneOf": [ref("Cat")]},
    "Cat": {"allOf": [ref("Pet"), {"properties": {"lives": {"type": "integer"}}}]},
}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "nullable": True, "enum": ["a"]}, None, "b"),
        ({"allOf": [ref("Word")], "nullable": True}, None, 1),
        (ref("Word") | {"x-nullable": True}, None, 1),
        ({"type": ["integer", "null"]}, None, "1"),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"exclusiveMinimum": 1}, 2, 1),
        ({"type": "string", "enum": [1, True]}, "true", 1),
        ({"type": "array", "enum": ["a"], "items": {"type": "string"}}, ["a"], ["b"]),
        ({"required": ["id", "a"], "properties": {"id": ref("Id")}}, {"a": 1}, {}),
        ({"properties": {"a": {"required": True}}}, {"a": 1}, {}),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, 1, "1"),
        ({"type": "string", "pattern": "(", "maxLength": "2"}, "any", 1),
        ({"pattern": "^a+$"}, "aa", "b"),
        ({"properties": {"$ref": {"type": "string"}}}, {"$ref": "a"}, {"$ref": 1}),
        (ref("Node"), {"next": {"next": {"n": 1}}}, {"next": {"next": {"n": "1"}}}),
        (ref("Pet"), {"kind": "cat", "lives": 9}, {"kind": "cat", "lives": "9"}),
        (ref("Cat"), {"kind": "cat"}, {"lives": 9}),
    ],
)
def test_a_schema_keeps_its_meaning(desk, schema, good, bad):
    sync_body(desk, schema, **SHARED)
    check_tool(desk.catalog, "add")

    assert accepts(desk, good) and not accepts(desk, bad)


def test_a_ref_in_an_example_is_data(desk):
    data = {"$ref": "../outside.json"}
    synced = sync_body(desk, {"example": data, "examples": [data], "default": data, "enum": [data]})

    assert desk.schema("add")["properties"]["body"] == {"default": data, "enum": [data]}
    assert not any("$ref" in note for note in synced.reading.notes)


def test_a_long_chain_of_references_stays_shallow(desk):
    chain = {f"S{n}": {"properties": {"a": ref(f"S{n + 1}")}} for n in range(1500)}
    sync_body(desk, ref("S0"), **chain, S1500={})

    assert len(json.dumps(desk.schema("add"))) < 200_000
    check_model_form(for_model(desk.schema("add")))


def test_references_that_multiply_stay_small(desk):
    levels = {f"S{n}": {"properties": {f"p{k}": ref(f"S{n + 1}") for k in range(9)}} for n in range(30)}
    sync_body(desk, ref("S0"), **levels, S30={})

    assert len(json.dumps(desk.schema("add"))) < 20_000
    assert "p8" in for_model(desk.schema("add"))["properties"]["body"]["properties"]


def test_a_body_that_many_operations_use_is_stored_once(desk):
    body = taking({"properties": {f"field{n}": {"type": "string"} for n in range(500)}})["requestBody"]
    paths = {f"/x{n}": {"post": {"requestBody": {"$ref": "#/components/requestBodies/B"}}} for n in range(50)}
    desk.sync(openapi(paths, components={"requestBodies": {"B": body}}))
    [file] = (desk.folder / ".remit/apps").iterdir()

    assert file.read_text().count("field499") == 1
    assert "field499" in desk.schema("post_x7")["properties"]["body"]["properties"]


def test_the_models_form_merges_and_leaves_out_what_only_the_server_writes(desk):
    parts = [{"properties": {"id": ref("Id"), "a": ref("Word")}, "required": ["a"]}, ref("Node")]
    sync_body(desk, {"allOf": parts}, **SHARED)
    body = for_model(desk.schema("add"))["properties"]["body"]

    assert (set(body["properties"]), body["required"]) == ({"a", "n", "next"}, ["a"])
    assert body["properties"]["next"] == {"type": "object", "description": "Its fields are not shown."}


def test_names_that_a_provider_refuses_are_respelled_and_restored():
    names = ["Date<", "Date>", "filter[a]", "filter_a", "$top", "2fa", "名前", "x" * 80]
    schema = {"type": "object", "properties": {name: {} for name in names}, "required": ["$top"]}
    form = for_model(schema)
    check_model_form(form)

    assert list(from_model(schema, dict.fromkeys(form["properties"]))) == names
    assert form["required"] == ["top"]


def test_with_too_many_arguments_the_required_ones_stay():
    schema = {
        "properties": {f"argument{n}": {"type": "string"} for n in range(900)},
        "required": ["argument899"],
    }
    form = for_model(schema, 1000)
    check_model_form(form, 1000)

    assert form["required"] == ["argument899"]


KEYWORDS = """type properties items allOf anyOf oneOf $ref required enum nullable pattern minimum maxLength
const exclusiveMinimum multipleOf additionalProperties patternProperties prefixItems default format
readOnly"""
LEAVES = [None, True, False, -1, 0, 2.5, "string", "array", "object", "(", [], ["a", "a"], ["array", "null"]]


def scrambled(rng, depth):
    if rng.random() < 0.2:
        return ref(rng.choice("ABC"))
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(LEAVES)
    if rng.random() < 0.25:
        return [scrambled(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    return {keyword: scrambled(rng, depth - 1) for keyword in rng.sample(KEYWORDS.split(), 5)}


@pytest.mark.parametrize("seed", range(8))
def test_any_schema_gives_a_valid_one(desk, seed):
    rng = random.Random(seed)
    paths = {f"/x{n}": {"post": taking(scrambled(rng, 3), f"x{n}")} for n in range(40)}
    desk.sync(openapi(paths, {name: scrambled(rng, 3) for name in "ABC"}))

    assert len(desk.names()) == 40
    for name in desk.names():
        check_tool(desk.catalog, name)
