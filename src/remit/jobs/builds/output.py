"""A build's output while it runs. The keeper writes it to a file, so a slow terminal holds no build up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from remit.secrets.spans import REACH
from remit.workspace.checks.output import clean_lines

_LOOK_SECONDS = 0.1
_MAX_BYTES = 32 << 20


class LiveOutput:
    """Redacts whole lines among their neighbours, since a key or a name and its value may span several.

    So each batch waits for the next one, which comes in a moment even if it is empty.
    """

    def __init__(self, redact: Callable[[str], str], write: Callable[[str], object]) -> None:
        self._redact, self._write = redact, write
        self._before, self._held, self._unended = "", "", b""
        self._room = _MAX_BYTES

    def add(self, batch: bytes) -> None:
        if self._room < 0:
            return
        self._room -= len(batch)
        if self._room < 0:
            self._write(f"[Past {_MAX_BYTES >> 20} MB, output is not shown. The log will have its end.]\n")
            return
        whole, newline, self._unended = (self._unended + batch).rpartition(b"\n")
        following = (whole + newline).decode(errors="replace")
        if self._held:
            text = self._redact(self._before + self._held + following)
            # Colour codes may have split a secret.
            lines = self._redact("\n".join(clean_lines(text))).split("\n")
            first = self._before.count("\n")
            self._write("\n".join(lines[first : first + self._held.count("\n")]) + "\n")
            self._before = (self._before + self._held)[-2 * REACH :]
        self._held = following

    def end(self) -> None:
        """Of one command."""
        self.add(b"\n" if self._unended else b"")
        self.add(b"")


@contextmanager
def followed(file: BinaryIO, show: Callable[[str], None]) -> Iterator[None]:
    """`show` gets the lines that are added to the file meanwhile, without the last one's newline."""
    done = threading.Event()

    def follow() -> None:
        unended, is_last = b"", False
        while not is_last:
            is_last = done.wait(_LOOK_SECONDS)
            whole, newline, unended = (unended + file.read()).rpartition(b"\n")
            if newline:
                show(whole.decode(errors="replace"))

    (follower := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        follower.join()
