"""The keyboard while a turn runs."""

import os
import select
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from remit.core.interrupts import interruptible

_POLL_SECONDS = 0.25


def is_ours() -> bool:
    """Not in the background, as under `timeout`: a process that touches the keyboard there is stopped."""
    if not sys.stdin or not sys.stdin.isatty():
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # not our controlling terminal, so nothing stops us
        return True


@contextmanager
def echo(*, is_on: bool) -> Iterator[None]:
    """Without it, what is typed ahead waits for the next prompt and doesn't garble the screen."""
    if not is_ours():
        yield
        return
    before, during = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    during[3] = during[3] | termios.ECHO if is_on else during[3] & ~termios.ECHO
    termios.tcsetattr(sys.stdin, termios.TCSANOW, during)
    try:
        yield
    finally:
        with suppress(termios.error):  # its window was closed
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def read_answer(prompt: Callable[[], None], is_open: Callable[[], bool]) -> str | None:
    """A line typed after the prompt was shown. None if the question has closed, or the input has."""
    with echo(is_on=True):
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead answers nothing
        prompt()
        while is_open():
            with interruptible():
                is_typed = select.select([sys.stdin], [], [], _POLL_SECONDS)[0]
            if is_typed:
                line = os.read(sys.stdin.fileno(), 4096)
                return line.decode(errors="replace").strip() if line else None
    return None
