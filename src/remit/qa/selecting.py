"""Maestro's rules for which element a selector means."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache

from remit.core.errors import RemitError
from remit.core.extras import require
from remit.core.ui import Bounds, Element
from remit.qa.format.flow import Options
from remit.qa.format.grammar import SIDES, STATES

_LEAST_VISIBLE = 0.1
_PATTERN_SECONDS = 2.0
_MOST_REPEATS = 100_000
_SYNTAX = re.compile(r"[\\.^$*+?{}\[\]|()]")
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|$)|\\.", re.DOTALL)
# What is compared of the two elements' corners, and whether the candidate's must be the greater.
_SIDES = {"below": (1, True), "above": (1, False), "rightOf": (0, True), "leftOf": (0, False)}
_TRAITS: dict[str, Callable[[Element], bool]] = {
    "text": lambda each: bool(each.text or each.description),
    "long-text": lambda each: len(each.text) > 200,
    "square": lambda each: abs(each.bounds.width - each.bounds.height) < 0.03 * each.bounds.height,
}


def visible_share(element: Element, display: Bounds) -> float:
    """One that covers the whole display counts as wholly visible."""
    shown = element.bounds.within(display).area
    return 1.0 if shown and shown == display.area else shown / (element.bounds.area or 1)


class Selection:
    """One screen's visible elements. Each is known by its position in the document."""

    def __init__(self, root: Element) -> None:
        self.elements: list[Element] = []
        self._parents: list[int] = []
        self._ends: list[int] = []  # the position after its last descendant
        for window in root.children:
            self._add(window, -1, root.bounds)

    def _add(self, element: Element, parent: int, display: Bounds) -> None:
        position = len(self.elements)
        self.elements.append(element)
        self._parents.append(parent)
        self._ends.append(0)
        for child in element.children:
            self._add(child, position, display)
        self._ends[position] = len(self.elements)
        if len(self.elements) == position + 1 and visible_share(element, display) < _LEAST_VISIBLE:
            del self.elements[-1], self._parents[-1], self._ends[-1]

    def first(self, selector: Options) -> Element | None:
        """The element that a step acts on."""
        found = self._matches(selector, range(len(self.elements)))
        return self.elements[found[0]] if found else None

    def _matches(self, selector: Options, scope: range) -> list[int]:
        if "childOf" in selector:
            parents = self._matches(selector["childOf"], scope)
            scope = range(parents[0], self._ends[parents[0]]) if parents else range(0)
        found = list(scope)
        if tests := [test for _, test in own_tests(selector)]:
            found = [each for each in found if all(test(self.elements[each]) for test in tests)]
            # The deepest: in the document's order, a match's first matching descendant comes right after it.
            found = [a for a, b in zip(found, [*found[1:], scope.stop], strict=False) if b >= self._ends[a]]
        for allowed in self._relatives(selector, scope):
            found = [each for each in found if each in allowed]
        for side in (each for each in SIDES if each in selector):
            anchors = [self.elements[each].bounds for each in self._matches(selector[side], scope)]
            found = self._beside(found, side, anchors)
        if (index := selector.get("index")) is not None:
            found.sort(key=lambda each: (self.elements[each].bounds.top, self.elements[each].bounds.left))
            return [found[index]] if -len(found) <= index < len(found) else []
        return sorted(found, key=lambda each: not self.elements[each].clickable)

    def _relatives(self, selector: Options, scope: range) -> Iterator[set[int]]:
        if "anyOf" in selector:
            yield {each for other in selector["anyOf"] for each in self._matches(other, scope)}
        if "containsChild" in selector:
            yield {self._parents[each] for each in self._matches(selector["containsChild"], scope)}
        for other in selector.get("containsDescendants", ()):
            inner = [*sorted(self._matches(other, scope)), scope.stop]
            yield {each for each in scope if inner[bisect_left(inner, each + 1)] < self._ends[each]}

    def _beside(self, found: list[int], side: str, anchors: list[Bounds]) -> list[int]:
        """Only top left corners are compared, so `leftOf` need not be on the same row."""
        axis, is_greater = _SIDES[side]
        sign = 1 if is_greater else -1
        edge = min((sign * anchor[axis] for anchor in anchors), default=math.inf)
        return [each for each in found if sign * self.elements[each].bounds[axis] > edge]


def own_tests(selector: Options) -> Iterator[tuple[str, Callable[[Element], bool]]]:
    """Each criterion that looks at the element alone, by its name."""
    if "text" in selector:
        text = _matcher(selector["text"], selector.get("regex", True))
        yield "text", lambda each: any(text(label) for label in _labels(each))
    if "id" in selector:
        name = _matcher(selector["id"], selector.get("regex", True))
        yield "id", lambda each: name(each.id) or name(each.id.rpartition("/")[2])
    if "css" in selector:
        yield "css", lambda each: selector["css"] in each.matches_css
    tolerance = selector.get("tolerance", 0)
    if "width" in selector:
        yield "width", lambda each: abs(each.bounds.width - selector["width"]) <= tolerance
    if "height" in selector:
        yield "height", lambda each: abs(each.bounds.height - selector["height"]) <= tolerance
    for trait in selector.get("traits", ()):
        yield "traits", _TRAITS[trait]
    for state in STATES:
        if state in selector:
            yield state, _has(state, selector[state])


def _has(state: str, wanted: bool) -> Callable[[Element], bool]:
    return lambda each: getattr(each, state) == wanted


def _labels(element: Element) -> Iterator[str]:
    for label in (element.text, *filter(None, (element.hint, element.description))):
        yield label
        if "\n" in label:
            yield label.replace("\n", " ")


@lru_cache(maxsize=256)
def _matcher(pattern: str, is_regex: bool) -> Callable[[str], bool]:
    """The whole text, in any letter case. The pattern's very text matches too, as `Total ($)` does."""
    lowered = pattern.lower()
    if not is_regex or not _SYNTAX.search(pattern):
        return lambda text: text.lower() == lowered
    require("qa", "regex")
    import regex  # `re` has no time limit, and lacks Java's \p{L}

    too_slow = f"The pattern `{pattern}` takes too long to match."
    # The library writes out each repeat as it compiles.
    of_groups = math.prod(int(each) or 1 for each in re.findall(r"[)}]\{(\d{1,12})", pattern))
    of_one = max(map(int, re.findall(r"(?<![)}])\{(\d{1,12})", pattern)), default=1)
    if of_groups * (of_one or 1) > _MOST_REPEATS:
        raise RemitError(too_slow)
    source = _QUOTED.sub(lambda part: part[0] if part[1] is None else regex.escape(part[1]), pattern)
    try:
        compiled = regex.compile(source, regex.IGNORECASE | regex.DOTALL | regex.MULTILINE)
    except (regex.error, RecursionError, ValueError, OverflowError):
        return lambda text: text.lower() == lowered

    def matches(text: str) -> bool:
        try:
            return text == pattern or compiled.fullmatch(text, timeout=_PATTERN_SECONDS) is not None
        except TimeoutError:
            raise RemitError(too_slow) from None

    return matches
