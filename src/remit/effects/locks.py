"""OS file locks: they end with the processes that hold them, however those end."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_guarding: set[int] = set()
_closing = threading.RLock()
os.register_at_fork(
    before=_closing.acquire, after_in_parent=_closing.release, after_in_child=_closing.release
)


class FileLock:
    def __init__(self, place: Path | int) -> None:
        """At a path, or on a descriptor that was inherited."""
        self.fd = place if isinstance(place, int) else os.open(place, os.O_RDWR | os.O_CREAT, 0o600)
        os.set_inheritable(self.fd, False)

    def acquire(self, *, shared: bool = False, wait: bool = True) -> bool:
        mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        try:
            fcntl.flock(self.fd, mode)
        except BlockingIOError:
            return False
        _guarding.add(self.fd)
        return True

    def close(self) -> None:
        with _closing:
            _guarding.discard(self.fd)
            os.close(self.fd)


def try_to_lock(folder: Path) -> FileLock | None:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    if lock.acquire(wait=False):
        return lock
    lock.close()
    return None


@contextmanager
def held() -> Iterator[tuple[int, ...]]:
    """For git to inherit: if remit is killed, what they guard stays locked until git has stopped writing.

    No other thread closes one meanwhile.
    """
    with _closing:
        yield tuple(_guarding)
