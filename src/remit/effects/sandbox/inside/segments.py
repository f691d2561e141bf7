"""System V shared memory where the host's is in reach: only the token segment that PostgreSQL insists on."""

import errno

from remit.effects.sandbox.inside import kernel
from remit.effects.sandbox.inside.notices import Call

# From linux/ipc.h.
_PRIVATE, _NEW = 0, 0o1000 | 0o2000
_REMOVE, _STAT = 0, 2
_MAX_BYTES, _MAX_SEGMENTS = 4096, 128


class Segments:
    """Each is removed at once, and lasts while we are attached. So none is left, however we end."""

    def __init__(self, *, for_group: bool) -> None:
        self._mode = 0o660 if for_group else 0o600
        self._own: set[int] = set()

    def create(self, call: Call) -> None:
        if call.integer(2) & _NEW != _NEW or call.arguments[1] > _MAX_BYTES:
            raise OSError(errno.EPERM, "only a new and small one")
        if len(self._own) >= _MAX_SEGMENTS:
            raise OSError(errno.ENOSPC, "too many")
        segment = kernel.call("shmget", _PRIVATE, call.arguments[1], self._mode)
        try:
            kernel.call("shmat", segment, None, 0)
        finally:
            kernel.call("shmctl", segment, _REMOVE, None)
        self._own.add(segment)
        call.answer(result=segment)

    def attach(self, call: Call) -> None:
        self._require_own(call)
        call.let_through()

    def control(self, call: Call) -> None:
        self._require_own(call)
        if call.integer(1) == _STAT:
            call.let_through()
        else:
            call.answer(0 if call.integer(1) == _REMOVE else errno.EPERM)

    def _require_own(self, call: Call) -> None:
        if call.integer(0) not in self._own:
            raise OSError(errno.EINVAL, "no such segment")
