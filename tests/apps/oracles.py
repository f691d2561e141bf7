"""What a tool must satisfy, by rules written apart from the code that makes it."""

import json
import re

import jsonschema
import jsonschema_rs

from remit.apps.model_schema import MAX_BYTES, for_model


def check_tool(catalog, name):
    tool = catalog.tool(name)
    schema = catalog.input_schema(tool)
    assert re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", tool.name)
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema_rs.Draft202012Validator(schema).is_valid({})  # it also resolves each $ref
    binding = tool.binding
    arguments = [each.argument for each in binding.parameters] + ["body"] * bool(binding.body)
    assert arguments == list(schema["properties"])
    in_path = {each.name for each in binding.parameters if each.location == "path"}
    assert in_path == set(re.findall(r"\{([^{}]+)\}", binding.route))
    check_model_form(for_model(schema))


def check_model_form(form, max_bytes=MAX_BYTES):
    assert len(json.dumps(form, separators=(",", ":"), ensure_ascii=False).encode()) <= max_bytes
    jsonschema_rs.meta.validate(form)
    assert form["type"] == "object" and form.keys().isdisjoint(("anyOf", "allOf", "oneOf", "enum", "not"))
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name) for name in form["properties"])
    pending = [(form, 1)]
    for schema, level in pending:
        assert level <= 11 and schema.keys().isdisjoint(("$ref", "$defs", "allOf", "oneOf"))
        assert isinstance(schema.get("type", ""), str) and (
            schema.get("type") != "array" or "items" in schema
        )
        properties = schema.get("properties", {})
        assert all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in properties)
        assert set(schema.get("required", ())) <= properties.keys()
        inner = [*properties.values(), *(schema[k] for k in ("items", "additionalProperties") if k in schema)]
        pending += [(each, level + 1) for each in inner] + [(each, level) for each in schema.get("anyOf", ())]
