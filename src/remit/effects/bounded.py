"""Run native code on untrusted input in a child process, so that it can't crash remit or fill its memory."""

import faulthandler
import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def in_child(work: Callable[[], bytes], *, extra_memory: int, seconds: int) -> bytes | None:
    """What `work` returns, or None if it raised, crashed or passed a limit. Only Linux limits memory."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.close(reader)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            faulthandler.disable()
            _lower(resource.RLIMIT_CORE, 0)
            with suppress(OSError):
                pages = int(Path("/proc/self/statm").read_text().split()[5])
                _lower(resource.RLIMIT_DATA, pages * resource.getpagesize() + extra_memory)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(seconds)
            with open(writer, "wb") as pipe:
                pipe.write(work())
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    with open(reader, "rb") as output:
        result = output.read()
    return None if os.waitpid(pid, 0)[1] else result


def _lower(kind: int, limit: int) -> None:
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit if soft == resource.RLIM_INFINITY else min(soft, limit), hard))
