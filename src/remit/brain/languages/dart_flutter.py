"""The calls by which Flutter and go_router declare and use routes and keys."""

import re

from tree_sitter import Node

from remit.brain.languages import app_facts
from remit.brain.languages.tree_reader import parts
from remit.brain.languages.typed_reader import TypedReader

_APPS = frozenset({"MaterialApp", "CupertinoApp", "WidgetsApp"})
_KEYS = frozenset({"Key", "ValueKey"})
_KEY_TEXT = re.compile(r"""['"].*|[\w.]*[kK]ey\w*""").fullmatch  # and not an item's id
_GOING = frozenset(
    {"go", "push", "pushReplacement", "goNamed", "pushNamed", "pushReplacementNamed", "popAndPushNamed"}
    | {"pushNamedAndRemoveUntil", "restorablePushNamed"}
)
NOTABLE = _APPS | _KEYS | _GOING | {"GoRoute", "byValueKey"}


def note_call(reader: TypedReader, name: Node, arguments: Node, above: str) -> str:
    """`above` is the path of the route around this call. It gives that for the calls inside."""
    word, given = reader.text(name), parts(arguments)
    named = {reader.text(parts(x)[0]).rstrip(": "): parts(x)[1:] for x in given if x.type == "named_argument"}
    plain = [each for each in given if each.type == "argument"]
    if word == "GoRoute":
        path = _text(reader, named.get("path", []))
        if route := app_facts.route_label(path):
            is_nested = above[:1] == "/" and route[0] != "/" and path[0] in "'\""
            route = f"{above.rstrip('/')}/{route}" if is_nested else route
            number = app_facts.mark(reader, route, "route", name, arguments)
            if alias := app_facts.label(_text(reader, label := named.get("name", []))):
                app_facts.mark(reader, alias, "route", label[0], label[-1])
                reader.use(f"@{number}", label[0])
        return route
    if word in _APPS:
        for pair in (
            each for table in named.get("routes", ()) for each in parts(table) if each.type == "pair"
        ):
            if key := app_facts.route_label(_text(reader, pair.children_by_field_name("key"))):
                app_facts.mark(reader, key, "route", pair, pair)
    elif plain and word in _GOING:
        target = next((each for each in plain[:2] if app_facts.label(reader.text(each))), plain[0])
        app_facts.navigates(reader, reader.text(target), target)
    elif plain and (
        word == "byValueKey" or b"byKey(" in reader.source[name.start_byte - 16 : name.start_byte]
    ):
        app_facts.finds(reader, reader.text(plain[0]), plain[0])
    elif plain and word in _KEYS and _KEY_TEXT(reader.text(plain[0])):
        app_facts.test_tag(reader, reader.text(plain[0]), plain[0])
    return above


def _text(reader: TypedReader, nodes: list[Node]) -> str:
    return reader.between(nodes[0], nodes[-1]) if nodes else ""
