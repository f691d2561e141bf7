"""A reply's text while it arrives. This is only shown: what counts is decoded from the whole response."""

import json
import time
from collections.abc import Callable
from contextlib import suppress

from remit.models.wire import Wire, join_text

_MOST_OF_THE_TIME = 0.1  # each showing takes the whole text, so a long one is shown less often


class LiveText:
    def __init__(self, wire: Wire, show: Callable[[str], None]) -> None:
        self._wire, self._show = wire, show
        self._unread = bytearray()
        self._pieces: list[str] = []
        self._rests_until = 0.0

    def take(self, chunk: bytes) -> None:
        self._unread += chunk
        if b"\n" not in chunk:
            return
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                if isinstance(text := self._wire.text_in(json.loads(line.removeprefix(b"data:"))), str):
                    self._pieces.append(text)
        if self._pieces and (began := time.monotonic()) >= self._rests_until:
            self._pieces = ["".join(self._pieces)]
            self._show(join_text(self._pieces))
            self._rests_until = began + (time.monotonic() - began) / _MOST_OF_THE_TIME
