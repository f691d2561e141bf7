"""The fields of a serializer, form, schema or model that declares each with a call, such as `CharField()`."""

import re

from remit.apps.frameworks.evaluation.python_library import members
from remit.apps.frameworks.evaluation.values import (
    Class,
    Foreign,
    Value,
    flattened,
    forced,
    kinds_of,
    listed,
    mapping,
    texts,
)
from remit.apps.frameworks.routes import FILE, Field, Fields, array_of, object_of
from remit.apps.tool import Schema

_DEEPEST = 2
_TYPES: tuple[tuple[str, Schema], ...] = (
    (r"Bool", {"type": "boolean"}),
    (r"Multiple(?!File)|ManyToMany|List|Array", array_of({})),
    (r"File(?!Path)|Image", FILE),
    (r"Int(?:eger|$)|AutoField", {"type": "integer"}),
    (r"Float|Number", {"type": "number"}),
    (r"Decimal", {"type": ["number", "string"]}),
    (r"ForeignKey|OneToOne|PrimaryKey|ModelChoice", {"type": ["integer", "string"]}),
    (r"DateTime", {"type": "string", "format": "date-time"}),
    (r"Date", {"type": "string", "format": "date"}),
    (r"Email", {"type": "string", "format": "email"}),
    (r"UUID", {"type": "string", "format": "uuid"}),
    (r"Dict", {"type": "object"}),
    (r"Char|Text|Str|Slug(?!Related)|URL|Url|Password|Time|Duration|Regex|IPAddress", {"type": "string"}),
)
_FIELD = re.compile(r"(?:Field|Serializer|Filter|ForeignKey)$")
_NEVER_SENT = re.compile(
    r"ReadOnly|MethodField|Submit|AutoField|HyperlinkedIdentity|StringRelated|^(?:Method|Function)$"
)
_INSISTS = ("DataRequired", "InputRequired", "Required")


def fields_of(cls: Class, depth: int = 0) -> Fields:
    """Those that a request may set."""
    if (key := ("fields", depth)) not in cls.memo:
        cls.memo[key] = _settable(cls, depth)
    return dict(cls.memo[key])


def _settable(cls: Class, depth: int) -> Fields:
    declared = _declared(cls)
    meta = cls.member("Meta")
    option = meta.member if isinstance(meta, Class) else lambda name, default: default
    model = option("model", None)
    found = model_fields(model, option("fields", None) or "__all__") if model else {}
    for name in found.keys() & declared.keys():
        del found[name]
    is_serializer = "Serializer" in "".join(kinds_of(cls))
    is_listed = is_serializer and isinstance(option("fields", None), list)
    for name, value in declared.items():
        if (not is_listed or name in texts(option("fields", None))) and (each := _field(value, cls, depth)):
            found[next(iter(texts(value.option("data_key"))), name)] = each
    hidden = texts([option(name, None) for name in ("exclude", "read_only_fields", "dump_only")])
    for name, extra in mapping(option("extra_kwargs", None)).items():
        if name in declared:
            continue
        if mapping(extra).get("read_only") is True:
            hidden.append(name)
        elif name in found and isinstance(required := mapping(extra).get("required"), bool):
            found[name] = found[name]._replace(required=required)
    # Its own code may relax or drop any of them.
    is_sure = not any(
        re.search(r"\.required\s*=|fields\.pop|del self\.", each.place.text) for each in cls.classes()
    )
    return {
        name: each._replace(required=each.required and is_sure)
        for name, each in found.items()
        if name not in hidden or (is_serializer and name in declared)  # DRF's Meta is for the others only
    }


def model_fields(model: Value, wanted: Value) -> Fields:
    if not isinstance(model, Class):
        return {name: Field({}) for name in texts(wanted) if name not in ("__all__", "id", "pk", "url")}
    declared, found = _declared(model), {}
    for name in declared if wanted == "__all__" else texts(wanted):
        if value := declared.get(name):
            is_automatic = (
                value.option("auto_now") or value.option("auto_now_add") or value.option("editable") is False
            )
            if not is_automatic and (each := _field(value, model, _DEEPEST)):
                may_lack = "default" in value.kwargs or value.option("blank") or value.option("null")
                found[name] = Field(each.schema, not may_lack and each.schema.get("type") != "boolean")
        elif name not in ("id", "pk", "url") and model.member(name, None) is None:
            found[name] = Field({})
    return found


def _declared(cls: Class) -> dict[str, Foreign]:
    found: dict[str, Foreign] = cls.memo.setdefault("declared", {})
    for each in () if found else reversed(cls.classes()):
        for name, value in list(each.scope.names.items()):
            if isinstance(value := forced(value), Foreign) and value.args is not None and _is_field(value):
                found[name] = value
            else:
                found.pop(name, None)
    return found


def _is_field(value: Foreign) -> bool:
    return any(map(_FIELD.search, kinds_of(value))) or (
        isinstance(value.of, Foreign) and value.of.name in ("fields", "ma")
    )


def _field(value: Foreign, owner: Class, depth: int) -> Field | None:
    kinds, option = kinds_of(value), value.option
    is_hidden = "HiddenField" in kinds and "Serializer" in "".join(kinds_of(owner))
    if option("read_only") is True or option("dump_only") is True or option("disabled") is True or is_hidden:
        return None
    if any(map(_NEVER_SENT.search, kinds)):
        return None
    schema = _schema(value, depth)
    checks = {kind for each in flattened([option("validators"), value.args]) for kind in kinds_of(each)}
    # Django's fields are required unless they say otherwise, and the other libraries' only if they say so.
    is_django = any(
        isinstance(each, Foreign) and each.dotted.startswith(("django.", "rest_framework."))
        for each in owner.ancestry()
    )
    is_needed = is_django and "default" not in value.kwargs and schema.get("type") != "boolean"
    return Field(schema, option("required", is_needed) is True or not checks.isdisjoint(_INSISTS))


def _schema(value: Foreign, depth: int) -> Schema:
    kinds, option = kinds_of(value), value.option
    nested = value.argument(0) if value.name == "Nested" else value.cls
    if isinstance(nested, Class) and not any(kind.endswith("Field") for kind in kinds):
        schema = object_of(fields_of(nested, depth + 1)) if depth < _DEEPEST else {"type": "object"}
    else:
        known = kinds[-1:] if value.cls else kinds
        schema = next((each for kind in known for pattern, each in _TYPES if re.search(pattern, kind)), {})
    if (choices := _choices(option("choices"))) and schema.get("type") != "array":
        schema = {"enum": choices + [""] * (option("blank") is True or option("allow_blank") is True)}
    if type(longest := option("max_length")) is int and schema.get("type") == "string" and schema != FILE:
        schema = schema | {"maxLength": longest}
    if option("many") is True:
        schema = array_of(schema)
    if option("null") is True or option("allow_null") is True or option("allow_none") is True:
        schema = nullable(schema)
    return schema | {"description": text} if (text := "".join(texts(option("help_text")))) else schema


def nullable(schema: Schema) -> Schema:
    if schema == FILE or not schema:
        return schema
    if "enum" in schema:
        return schema | {"enum": [*schema["enum"], None]}
    return schema | {"type": [*listed(schema["type"]), "null"]} if "type" in schema else schema


def _choices(given: Value) -> list[Value]:
    enum = given.of if isinstance(given, Foreign) and given.name == "choices" else given
    options = (
        members(enum) if isinstance(enum, Class) else list(given) if isinstance(given, list | dict) else []
    )
    values = [each[0] if isinstance(each, list) and each else each for each in options]
    is_grouped = any(isinstance(each, list) and isinstance(each[-1], list) for each in options if each)
    is_plain = all(type(each) in (int, bool) or texts(each) == [each] for each in values)
    return values if is_plain and not is_grouped else []
