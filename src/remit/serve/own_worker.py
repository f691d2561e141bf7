"""The worker that runs beside a server, and ends with it however that ends."""

import fcntl
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from remit.effects import processes
from remit.jobs.configuration.settings import load_settings
from remit.jobs.queue.worker import serve as run_worker


@contextmanager
def own_worker(slots: int | None, say: Callable[[str], None], in_child: Callable[[], None]) -> Iterator[None]:
    """It forks, so the caller has no other thread and no open database yet."""
    load_settings()  # a mistake in them is best named now
    watched, held = os.pipe()

    def work() -> None:
        in_child()
        os.setsid()  # Ctrl-C is for the server, which stops its chats first
        # A worker may have no thread to wait with, so the pipe's end comes as a signal.
        signal.signal(signal.SIGIO, lambda *_: signal.raise_signal(signal.SIGTERM))
        fcntl.fcntl(watched, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)
        os.close(held)
        run_worker(slots, "stopped", say)

    pid = processes.fork(work)
    os.close(watched)
    try:
        yield
    finally:
        os.close(held)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)
