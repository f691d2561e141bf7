"""The calls by which Compose and its navigation libraries declare and use routes, links and test tags."""

from tree_sitter import Node

from remit.brain.languages import app_facts
from remit.brain.languages.tree_reader import line_of, parts
from remit.brain.languages.typed_reader import TypedReader

_DESTINATIONS = frozenset({"composable", "dialog", "navigation", "bottomSheet", "entry"})
_FINDERS = frozenset({"onNodeWithTag", "onAllNodesWithTag", "hasTestTag", "res"})
NOTABLE = _DESTINATIONS | _FINDERS | {"testTag", "navigate", "popUpTo", "navDeepLink"}


def note_call(reader: TypedReader, name: Node, whole: Node, generic: Node | None, given: Node | None) -> None:
    word, arguments = reader.text(name), [parts(each) for each in parts(given)]
    named = {reader.text(each[0]): each[1] for each in arguments if len(each) == 2}
    plain = [each[0] for each in arguments if len(each) == 1][word == "navigation" :]
    first = named.get("route") or named.get("tag") or named.get("testTag") or next(iter(plain), None)
    if word in _DESTINATIONS:
        route = reader.text(generic).strip("<>") if generic else reader.text(first) * (word != "entry")
        if (route := app_facts.route_label(route)) and reader.source[whole.end_byte - 1] == ord("}"):
            app_facts.mark(reader, route, "route", name, whole)
    elif word == "navDeepLink":
        note_link(reader, named.get("basePath") or first)
    elif first and word == "testTag":
        app_facts.test_tag(reader, reader.text(first), first)
    elif first and word in _FINDERS:
        app_facts.finds(reader, reader.text(first), first)
    elif first:
        app_facts.navigates(reader, reader.text(first), first)


def note_link(reader: TypedReader, pattern: Node | None) -> None:
    if pattern and (link := app_facts.route_label(reader.text(pattern))):
        reader.share(link, "deep_link", line_of(pattern))
