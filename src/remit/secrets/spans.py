"""Stretches of bytes that hold a secret, and what stands in for them."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from remit.secrets.needles import Needles

PLACEHOLDER = r"\[REDACTED:[a-z0-9-]{1,48}:[0-9a-f]{8}\]"

# How far the evidence for a secret may lie from its end. The largest private keys fit.
REACH = 16 * 1024
WHOLE = slice(None)


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sorted spans, with overlapping ones joined. Of those that start together, the first names the kind."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if not result or span.start >= result[-1].end:
            result.append(span)
        elif span.end > result[-1].end:
            result[-1] = result[-1]._replace(end=span.end)
    return result


def blanker(starts: list[bytes], pattern: bytes, filler: bytes) -> Callable[[bytes], bytes]:
    """A function that fills in the matches of a rare pattern. Looking for its fixed starts is quicker."""
    search = Needles(starts)
    matches = re.compile(pattern)

    def blank(data: bytes) -> bytes:
        if not search.find(data):
            return data
        return matches.sub(lambda match: filler * len(match[0]), data)

    return blank


def as_kind(name: str) -> str:
    """A rule's or a variable's name in the form that a placeholder can hold."""
    return re.sub("[^a-z0-9]+", "-", name.lower())[:48].strip("-") or "secret"


def to_bytes(text: str) -> bytes:
    """The bytes that a text came from. Half a surrogate pair, which JSON can carry, is let through."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
