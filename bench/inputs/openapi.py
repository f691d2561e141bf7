"""An OpenAPI document whose schemas refer to each other."""

from random import Random

from bench.inputs.words import sentence, words

SCALARS = [{"type": "string", "maxLength": 80}, {"type": "integer"}, {"type": "string", "format": "date"}]


def document(rng: Random, operations: int) -> dict:
    paths, schemas, names = {}, {}, ["invoice", *words(rng, operations // 5 - 1)]

    def ref(name: str) -> dict:
        return {"$ref": f"#/components/schemas/{name.title()}"}

    def content(schema: dict) -> dict:
        return {"description": sentence(rng, 3), "content": {"application/json": {"schema": schema}}}

    def operation(name: str, reply: dict, **more: object) -> dict:
        texts = {"operationId": name, "summary": sentence(rng, 5), "description": sentence(rng, 30)}
        return texts | {"responses": {"200": content(reply)}} | more

    for number, name in enumerate(names):
        fields = {each: rng.choice(SCALARS) | {"description": sentence(rng)} for each in words(rng, 10)}
        fields |= {"note": {"type": "string"}, "state": {"type": "string", "enum": words(rng, 4)}}
        fields |= {"parent": ref(names[number // 8])} if number else {}
        schemas[name.title()], own = {"type": "object", "properties": fields}, ref(name)
        filters = [{"name": each, "in": "query", "schema": rng.choice(SCALARS)} for each in words(rng, 4)]
        paths[f"/{name}s"] = {
            "get": operation(f"list_{name}s", {"type": "array", "items": own}, parameters=filters),
            "post": operation(f"add_{name}", own, requestBody=content(own)),
        }
        paths[f"/{name}s/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": operation(f"show_{name}", own),
            "patch": operation(f"change_{name}", own, requestBody=content(own)),
            "delete": operation(f"remove_{name}", own),
        }
    info = {"title": "Books", "version": "1"}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}}
