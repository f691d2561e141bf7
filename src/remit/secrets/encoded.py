"""The forms that a secret takes when a program encodes it."""

import base64
import binascii
import json
import re
import string
from collections.abc import Iterator, Mapping
from urllib.parse import quote, quote_plus

from remit.secrets.needles import Needles
from remit.secrets.spans import Span, as_kind, to_bytes

_SHORTEST_RUN = b"x" * 32
_ALPHABET = (string.ascii_letters + string.digits + "+/").encode()
_MASK = bytes(ord("x") if byte in _ALPHABET else ord(" ") for byte in range(256))
_RUN = re.compile(rb"[A-Za-z0-9+/]++")
_NEXT_LINE = re.compile(rb"\r?\n[ \t]*+([A-Za-z0-9+/]++)(?==*(?:[\r\n]|\Z))")
_TEXT = re.compile(rb"[\t\n\r -~]{12}")
_WRAP_WIDTHS = (60, 64, 76)


class KnownValues:
    """Finds given values in each of their forms."""

    def __init__(self, known: Mapping[str, str]) -> None:
        # What to search for in lower case: how it must be spelled, and its kind.
        self._forms: dict[bytes, list[tuple[bytes, str]]] = {}
        for value, name in known.items():
            kind = as_kind(name)
            for form in _exact_forms(value):
                self._forms.setdefault(form.lower(), []).append((form, kind))
            for form in _caseless_forms(value):
                self._forms.setdefault(form, []).append((b"", kind))
        self._needles = Needles(self._forms)

    def spans(self, data: bytes, lowered: bytes) -> Iterator[Span]:
        for start, needle in self._needles.find(lowered):
            for spelling, kind in self._forms[needle]:
                if data.startswith(spelling, start):
                    yield Span(start, start + len(needle), kind)


def _exact_forms(value: str) -> set[bytes]:
    """A value as it is, escaped for JSON, and in both base64 alphabets at each of the three alignments."""
    plain = to_bytes(value)
    forms = {plain, json.dumps(value)[1:-1].encode()}
    if not value.isascii():
        forms |= {value.encode(codec, "surrogatepass") for codec in ("utf-16-le", "utf-16-be")}
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        for shift in range(3):
            encoded = encode(bytes(shift) + plain)
            # The characters at either end also hold bits of the value's neighbours.
            first, last = (8 * shift + 5) // 6, 8 * (shift + len(plain)) // 6
            forms |= {encoded[first:last], encoded[first:]}
    return forms


def _caseless_forms(value: str) -> set[bytes]:
    """A value in hex and as URLs spell it, in lower case."""
    plain = to_bytes(value)
    in_urls = {quote(plain), quote(plain, safe=""), quote(plain, safe="!*'()"), quote_plus(plain)} - {value}
    return {form.lower().encode() for form in (plain.hex(), *in_urls)}


def base64_texts(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The start, end and content of each stretch of base64 that holds text, on one line or wrapped."""
    mask = data.translate(_MASK)
    end = 0
    while (start := mask.find(_SHORTEST_RUN, end)) >= 0:
        start += data[start - 1 : start + 1] == b"\\n"
        run = _RUN.match(data, start)
        assert run is not None
        end, width = run.end(), len(run[0])
        # A run at the very start may have been cut anywhere in a group of four digits.
        for aligned in (start,) if start else range(4):
            if _TEXT.match(binascii.a2b_base64(data[aligned : aligned + 16])):
                break
        else:
            continue
        while width in _WRAP_WIDTHS and (line := _NEXT_LINE.match(data, end)):
            end, width = line.end(), len(line[1])
        digits = b"".join(data[aligned:end].split())
        end += data.startswith(b"=", end) + data.startswith(b"==", end)
        yield start, end, binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")
