import random
from pathlib import Path

import pytest

from remit.core.errors import RemitError
from remit.core.ui import Bounds, Element
from remit.qa import selecting
from remit.qa.dump import BadDump, read_dump
from remit.qa.format.reading import read_selector
from remit.qa.nearest import nearest
from remit.qa.overlays import may_be_overlay
from remit.qa.selecting import Selection

DUMPS = Path(__file__).parents[3] / "shared/data/uidumps"
needs_dumps = pytest.mark.skipif(not DUMPS.is_dir(), reason="the public screen dumps are absent")


def dump(name):
    return read_dump((DUMPS / f"{name}.xml").read_text())


def screen(*elements):
    return Element(bounds=Bounds(0, 0, 100, 100), children=elements)


def box(text="", top=0, *children, **more):
    return Element(text, bounds=Bounds(0, top, 50, top + 20), children=children, **more)


def first(root, selector):
    return Selection(root).first(read_selector(selector))


@needs_dumps
@pytest.mark.parametrize(
    ("name", "selector", "corner"),
    [
        ("compose_form", "clinical TRIAGE", (319, 356)),
        ("compose_form", "Triage", (846, 2186)),
        ("compose_form", "Clinical", None),
        ("compose_form", "Vital Signs & .*", (88, 1248)),
        ("compose_form", "Voice input", (121, 1479)),
        ("compose_form", "{text: Not done, index: 2}", (845, 874)),
        ("compose_form", "{text: Not done, index: -1}", (845, 1050)),
        ("compose_form", "{text: Not done, index: 5}", None),
        ("compose_form", "{text: Not done, below: Jaundice Screen}", (845, 962)),
        ("compose_form", "{text: Not done, above: Heart Rate}", None),
        ("compose_form", "{containsChild: Settings}", (956, 2054)),
        ("compose_form", "{containsChild: Triage, selected: true}", (818, 2054)),
        ("compose_form", "{containsChild: Home, selected: true}", None),
        ("compose_form", "{containsDescendants: [Voice input], width: 130, tolerance: 2}", None),
        ("compose_form", "{text: .+, childOf: {containsChild: Resp}}", (717, 2186)),
        ("compose_form", "{enabled: false}", (143, 1974)),
        ("flutter_sliders", "reset view", (42, 1980)),
        ("flutter_sliders", "{regex: Rand.*}", (42, 2127)),
        ("flutter_sliders", "38%", (42, 1358)),
        ("flutter_sliders", "{text: '\\d+%', below: Bailout}", (42, 1510)),
        ("flutter_sliders", "{text: Reset.*, rightOf: Reset View}", (556, 1980)),
        ("flutter_sliders", "{below: Iterations}", (42, 1358)),
        ("flutter_sliders", "{above: Reset View}", (477, 851)),  # not the nearest
        ("flutter_sliders", "{traits: square, rightOf: Dismiss}", (901, 1061)),
        ("views_update_prompt", "{id: install_button}", (382, 2095)),
        ("views_update_prompt", "{id: 'com.google.android.youtube:id/title'}", (345, 693)),
        ("views_update_prompt", "{id: install}", None),
        ("views_update_prompt", "Update.*", (382, 2095)),
        ("views_launcher_2013", "{leftOf: People, childOf: {id: hotseat}, traits: text}", (0, 706)),
        ("views_launcher_2013", "{id: cell3, containsDescendants: ['11:33', Analog clock]}", (0, 96)),
        ("views_launcher_2013", "{anyOf: [Nothing, Apps]}", (192, 706)),
    ],
)
def test_selectors_on_real_screens(name, selector, corner):
    found = first(dump(name), selector)

    assert (found and found.bounds[:2]) == corner


@needs_dumps
def test_each_label_of_each_real_screen_finds_an_element_with_it():
    labels = 0
    for file in DUMPS.glob("*.xml"):
        selection = Selection(dump(file.stem))
        for label in filter(None, (each.text or each.description for each in selection.elements)):
            found, labels = selection.first({"text": label}), labels + 1
            assert label.lower() in (found.text.lower(), found.description.lower())
    assert labels > 100


@needs_dumps
@pytest.mark.parametrize(
    ("selector", "text", "why"),
    [
        ("Hart rate", "Heart Rate", "`text` differs"),
        ("Swelling", "Swelling Check", "the whole text must match"),
        ("{text: Home, selected: true}", "Home", "it is not selected"),
        ("{text: Heart Rate, below: Home}", "Heart Rate", "it fails `below`"),
    ],
)
def test_the_nearest_element_says_why_it_was_not_the_one(selector, text, why):
    near = nearest(dump("compose_form"), read_selector(selector))[0]

    assert near.text == text and why in near.why


@pytest.mark.parametrize(
    ("selector", "text", "matches"),
    [
        ({"text": "Total ($)"}, "Total ($)", True),
        ({"text": "c++ ("}, "C++ (", True),
        ({"text": "Tab 1 of 2"}, "Tab\n1 of 2", True),
        ({"text": "a.*b"}, "a\nb", True),
        ({"text": "a|b"}, "ab", False),
        ({"text": r"\p{L}+ ÉTÉ"}, "привет été", True),
        ({"text": r"\Q1+1\E=\d"}, "1+1=2", True),
        ({"text": "(?-i)Save"}, "SAVE", False),
        ({"text": "a.", "regex": False}, "ab", False),
    ],
)
def test_text_is_a_whole_match_as_in_java(selector, text, matches):
    for element in (box(text), box(hint=text), box(description=text)):
        assert bool(Selection(screen(element)).first(selector)) == matches


@pytest.mark.parametrize("pattern", ["(a|aa)+", "((a{999}){999}){999}"])
def test_a_pattern_that_takes_too_long_is_refused(pattern, monkeypatch):
    monkeypatch.setattr(selecting, "_PATTERN_SECONDS", 0.05)

    with pytest.raises(RemitError, match="too long"):
        Selection(screen(box("a" * 80 + "!"))).first({"text": pattern})


def test_the_deepest_match_wins_and_then_a_clickable_one():
    inner, button = box("Go", 1), box("Go", 50, clickable=True)
    outer = box("Go", 0, box("", 0, inner), clickable=True)

    assert first(screen(outer), "Go") is inner
    assert first(screen(outer, button), "Go") is button
    assert first(screen(button, outer), "{text: Go, index: 0}") is inner


def test_an_element_is_visible_from_a_tenth_of_it():
    assert [bool(first(screen(box("x", top)), "x")) for top in (98, 99, -18, -19)] == [True, False] * 2
    assert first(screen(Element("x")), "x") is None
    assert first(screen(box("x", 200, box("y"))), "x")
    assert nearest(screen(box("x", 200)), {"text": "x"})[0].why == "it is off the screen"


def test_matching_agrees_with_the_plain_definitions_on_random_trees():
    chance = random.Random(3)

    def tree(depth):
        children = (tree(depth - 1) for _ in range(chance.randint(0, 3) if depth else 0))
        return box(chance.choice("abc"), chance.randrange(80), *children)

    def has(element, text):
        return any(each.text == text for child in element.children for each in child.walk())

    for _ in range(300):
        root = screen(tree(3), tree(2))
        deepest = [each for each in root.walk() if each.text == "a" and not has(each, "a")]

        assert first(root, "a") is next(iter(deepest), None)
        assert first(root, "{text: a, containsDescendants: [b]}") is next(
            (e for e in deepest if has(e, "b")), None
        )


def test_a_dump_may_have_noise_around_it_and_halves_of_emoji():
    node = (
        '<node text="a&#55357;&#56832;&#10;\x07&amp;" bounds="[-5,0][9,9]"/><node visible-to-user="false"/>'
    )

    (element,) = read_dump(f"warning\r\n<?xml ?><hierarchy>{node}</hierarchy>UI hierchary dumped").children

    assert (element.text, element.bounds) == ("a😀\n\ufffd&", (-5, 0, 9, 9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ERROR: could not get idle state.", "could not get idle state"),
        ("", "empty"),
        ('<hierarchy><node text="a"', "cut short"),
        ("<hierarchy/>", "no window"),
        ("<hierarchy>" + "<node>" * 300, "nested"),
        ('<!DOCTYPE x [<!ENTITY e "x">]><hierarchy><node text="&e;"/></hierarchy>', "broken"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_dump_is_named(text, message):
    with pytest.raises(BadDump, match=message):
        read_dump(text)


@needs_dumps
def test_real_sheets_count_as_overlays_and_real_pages_do_not():
    names = ("flutter_sheet", "flutter_sliders", "flutter_catalog", "compose_form_scrolled", "compose_tabs")

    assert [may_be_overlay(dump(name)) for name in names] == [True, True, False, False, False]
