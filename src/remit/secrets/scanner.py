"""Finding secrets in bytes: known values, vendors' keys, and credentials that their context gives away."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from remit.secrets import encoded, patterns
from remit.secrets.needles import Needles
from remit.secrets.rules import vendor_rules
from remit.secrets.spans import PLACEHOLDER, REACH, WHOLE, Span, blanker, merged

__all__ = ["Scanner", "Span"]

# Overlapping windows bound the memory, and the time that any one rule can take on near-matches.
_WINDOW = 256 * 1024
_BASE64_LAYERS = 2
# An anchor inside a secret is passed over, unless it is near enough to the end to name the next one.
_NAME_ROOM = 64
# To the rules, a placeholder would look like a name and its value.
_without_placeholders = blanker([b"[REDACTED:"], PLACEHOLDER.encode(), b"*")
_UTF16_TEXT = re.compile(rb"\0[!-~]\0[ -~]\0[ -~]\0[ -~]\0")
# In two parts they compile in a fifth of the time, which every command spends at its start.
_ANCHORS = [Needles(each for each in patterns.RULES if (len(each) > 3) == long) for long in (True, False)]
_RULE_NUMBERS = {anchor: number for number, anchor in enumerate(patterns.RULES)}
_RULES = tuple(patterns.RULES.values())


class Scanner:
    """`known` maps values to their kinds. The vendors' rules are kept, compiled, in `cache`."""

    def __init__(self, known: Mapping[str, str], cache: Path) -> None:
        self._vendors = vendor_rules(cache)
        self._values = dict(known)
        self._known = encoded.KnownValues(known)

    @property
    def known(self) -> Mapping[str, str]:
        return self._values

    def learn(self, known: Mapping[str, str]) -> None:
        """More values, such as a token that was issued just now."""
        if not known.keys() <= self._values.keys():
            self._values = {**known, **self._values}
            self._known = encoded.KnownValues(self._values)

    def spans(self, data: bytes, part: slice = WHOLE) -> list[Span]:
        """Where the secrets are, in order and without overlap. Safe to call from several threads.

        Only those that reach into `part` count. The rest is evidence, which its own edges may have cut.
        """
        begin, stop, _ = part.indices(len(data))
        found = []
        for first in range(begin, max(stop, begin + 1), _WINDOW):
            offset, last = max(0, first - REACH), min(stop, first + _WINDOW)
            for start, end, kind in self._in_window(data[offset : last + REACH]):
                if offset + start < last and offset + end > first:
                    found.append(Span(offset + start, offset + end, kind))
        return merged(found)

    def _in_window(self, data: bytes) -> list[Span]:
        found = self._in_text(data, _BASE64_LAYERS)
        if b"\0" in data and _UTF16_TEXT.search(data):
            # Every other byte of UTF-16 is its ASCII text, whatever the byte order and wherever it begins.
            for parity in (0, 1):
                found += [
                    Span(2 * start + parity, 2 * end + parity - 1, kind)
                    for start, end, kind in self._in_text(data[parity::2], _BASE64_LAYERS)
                ]
        return found

    def _in_text(self, data: bytes, layers: int) -> list[Span]:
        lowered = data.lower()
        text = _without_placeholders(data)
        # The most specific come first, since the first to find a secret names its kind.
        found = [*self._known.spans(data, lowered), *self._vendors.spans(text)]
        last = Span(0, 0, "")
        for index, start, end in sorted(_anchors_in(lowered)):
            if not last.start <= start < last.end - _NAME_ROOM and (span := _RULES[index](text, start, end)):
                found.append(last := span)
        if layers:
            for start, end, content in encoded.base64_texts(text):
                if inside := self._in_text(content, layers - 1):
                    found.append(Span(start, end, inside[0].kind))
        return found


def _anchors_in(lowered: bytes) -> Iterator[tuple[int, int, int]]:
    """Each one's rule, start and end. Of those that overlap, the first counts, and then the longest."""
    end, found = 0, [each for part in _ANCHORS for each in part.find(lowered)]
    for start, anchor in sorted(found, key=lambda each: (each[0], -len(each[1]))):
        if start >= end:
            end = start + len(anchor)
            yield _RULE_NUMBERS[anchor], start, end
