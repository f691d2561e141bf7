"""Secrets become placeholders on the way out, and values again in the file that they came from."""

import hashlib
import re
import threading
from collections.abc import Iterator

from remit.core.errors import ToolError
from remit.secrets.needles import Needles
from remit.secrets.scanner import Scanner
from remit.secrets.spans import PLACEHOLDER, WHOLE, Span, merged, to_bytes
from remit.secrets.values import is_distinctive

# A placeholder, or what a model makes of one: cut short, in another case, without its brackets, in UTF-16.
_PLACEHOLDER_LIKE = re.compile(
    rf"{PLACEHOLDER}|(?i:\[ ?REDACTED[\w: .…-]{{0,80}}\]?|\bREDACTED ?: ?[\w-]{{1,48}} ?: ?[0-9a-f]{{4,}}\]?)"
    r"|R\0E\0D\0A\0C\0T\0E\0D\0:"
)
_PLAIN_WORD = re.compile(r"(?i)\[ ?REDACTED[^:]*")
# One line of a secret, without its indent and without the place that grep puts first.
_LINE = re.compile(rb"(?:(?<=\n)[^\s:]{1,200}:\d+:[ \t]*)?([^\s\0](?:[^\r\n]*[^\s\0])?)")
_REMEMBERED_BYTES = 256 * 1024
_LONGEST_REMEMBERED = 4096


def has_placeholder(text: str) -> bool:
    """Whether the text holds a placeholder, whole or mangled. A bare `[REDACTED]` is ordinary text."""
    return any(not _PLAIN_WORD.fullmatch(found) for found in _PLACEHOLDER_LIKE.findall(text))


class Redactor:
    """Remembers what it has hidden, so a password stays hidden when it turns up without its name."""

    def __init__(self, scanner: Scanner, salt: bytes) -> None:
        self.scanner = scanner
        self._key = hashlib.blake2b(salt).digest()
        self._lock = threading.Lock()
        self._kinds: dict[bytes, str] = {}
        self._room = _REMEMBERED_BYTES
        self._remembered: list[Needles] = []

    def redact(self, text: str) -> str:
        """The text with a placeholder for each secret. Every line keeps its number."""
        data = to_bytes(text)
        spans = self.spans(data)
        if not spans:
            return text
        parts, position = [], 0
        for start, end, kind in spans:
            parts += [data[position:start], self.mask(data[start:end], kind)]
            position = end
        return b"".join([*parts, data[position:]]).decode(errors="surrogateescape")

    def restore(self, text: str, source: str) -> str:
        """`text` with the values that its placeholders stand for in `source`, the file it is meant for."""
        if not _PLACEHOLDER_LIKE.search(text):
            return text
        values: dict[str, set[str]] = {}
        for value, kind in self._hidden_in(to_bytes(source)):
            values.setdefault(self._placeholder(value, kind), set()).add(
                value.decode(errors="surrogateescape")
            )
        literal = set(_PLACEHOLDER_LIKE.findall(source))

        def value_of(match: re.Match[str]) -> str:
            found = match[0]
            if len(values.get(found, ())) == 1:
                return next(iter(values[found]))
            # A bare `[REDACTED]` is a mangled placeholder only if a value is about to be lost.
            if found in literal or (_PLAIN_WORD.fullmatch(found) and all(p in text for p in values)):
                return found
            raise ToolError(
                f"{found} is not the placeholder of a secret in this file.",
                "Read the file again and copy its placeholders exactly, or edit around them. A secret can't "
                "move to another file: have the code read it from the environment instead.",
            )

        return _PLACEHOLDER_LIKE.sub(value_of, text)

    def spans(self, data: bytes, part: slice = WHOLE) -> list[Span]:
        """The scanner's spans, and those of values that it found before."""
        spans = self.scanner.spans(data, part)
        if spans:
            self._remember(data, spans)
        again = [
            Span(start, start + len(value), self._kinds[value])
            for needles in self._remembered
            for start, value in needles.find(data)
        ]
        return merged([*spans, *again]) if again else spans

    def fingerprint(self, data: bytes) -> str:
        """Tells equal data apart from other data, and is no help in guessing it."""
        return hashlib.blake2b(data, key=self._key, digest_size=16, person=b"fingerprint").hexdigest()

    def mask(self, secret: bytes, kind: str) -> bytes:
        """What stands in for one span: a placeholder a line, in UTF-16 if the secret was."""
        if len(secret) > 1 and not secret[1::2].strip(b"\0"):
            return self.mask(secret[::2], kind).decode("latin-1").encode("utf-16-le")[:-1]
        return _LINE.sub(
            lambda line: line[0].removesuffix(line[1]) + self._placeholder(line[1], kind).encode(), secret
        )

    def _placeholder(self, value: bytes, kind: str) -> str:
        digest = hashlib.blake2b(value, key=self._key, digest_size=4).hexdigest()
        return f"[REDACTED:{self._kinds.get(value, kind)}:{digest}]"

    def _hidden_in(self, data: bytes) -> Iterator[tuple[bytes, str]]:
        for start, end, kind in self.spans(data):
            for line in _LINE.findall(data, start, end):
                yield line, kind

    def _remember(self, data: bytes, spans: list[Span]) -> None:
        with self._lock:
            new = set()
            for start, end, kind in spans:
                for value in _LINE.findall(data, start, end):
                    fits = len(value) <= min(self._room, _LONGEST_REMEMBERED)
                    if fits and value not in self._kinds and is_distinctive(value.decode(errors="replace")):
                        self._kinds[value] = kind
                        self._room -= len(value)
                        new.add(value)
            if new:
                # Sets of falling size, so that no value is compiled more than a few times.
                kept = list(self._remembered)
                while kept and len(kept[-1].all) <= 2 * len(new):
                    new |= kept.pop().all
                self._remembered = [*kept, Needles(new)]
