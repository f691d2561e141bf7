"""Find and end the processes below this one, however they detached."""

import os
import resource
import signal
import sys
from contextlib import suppress
from typing import NamedTuple, Protocol

from remit.effects.sandbox.inside import kernel

CAN_ADOPT = sys.platform == "linux"

# A process inherits its limits and can't raise a hard one. Linux no longer enforces this
# limit, so its value can carry the number of the command that a process descends from.
_RLIMIT_LOCKS = 10
_FIRST_MARK = 1 << 40
_PAGE = resource.getpagesize()


class Process(NamedTuple):
    pid: int
    command: int
    memory_bytes: int


class Tracker(Protocol):
    def before_spawn(self, command: int) -> None:
        """`command` rises from call to call."""

    def after_spawn(self, command: int, pid: int) -> None: ...

    def descendants(self) -> list[Process]: ...


class Marks:
    """Linux's tracker: orphans come to us, and each process carries its command's number."""

    def before_spawn(self, command: int) -> None:
        resource.setrlimit(_RLIMIT_LOCKS, (_FIRST_MARK - command,) * 2)

    def after_spawn(self, command: int, pid: int) -> None:
        """It has inherited its mark."""

    def descendants(self) -> list[Process]:
        found = []
        for pid in _below(os.getpid()):
            with suppress(OSError, ValueError, IndexError):
                command = _FIRST_MARK - _mark(pid)
                found.append(Process(pid, command, memory_bytes(pid)))
        return found


def _mark(pid: int) -> int:
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[1]
    except PermissionError:  # a service that runs as another user
        return int(_read(f"/proc/{pid}/limits").partition(b"Max file locks")[2].split()[1])


def adopt_orphans() -> None:
    if CAN_ADOPT:
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)


def child_events() -> int:
    """A descriptor that becomes readable when a child ends or stops."""
    events, notify = os.pipe()
    for end in (events, notify):
        os.set_blocking(end, False)
    signal.set_wakeup_fd(notify, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.siginterrupt(signal.SIGCHLD, False)
    return events


def descends_from(pid: int, ancestor: int) -> bool:
    with suppress(OSError, IndexError):
        while (pid := parent(pid)) > 1:
            if pid == ancestor:
                return True
    return False


def has_group(ancestor: int, group: int) -> bool:
    for pid in _below(ancestor):
        with suppress(ProcessLookupError):
            if os.getpgid(pid) == group:
                return True
    return False


def all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def memory_bytes(pid: int) -> int:
    _, resident, shared, *_ = map(int, _read(f"/proc/{pid}/statm").split())
    return (resident - shared) * _PAGE


def kill(tracker: Tracker, command: int | None = None) -> None:
    """End one command's processes, or all. They are stopped first, so that none forks away."""
    stopped: set[int] = set()
    while fresh := {each.pid for each in tracker.descendants() if command in (None, each.command)} - stopped:
        _signal(fresh, signal.SIGSTOP)
        stopped |= fresh
    _signal(stopped, signal.SIGKILL)


def _below(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in all_pids():
        with suppress(OSError, IndexError):
            children.setdefault(parent(pid), []).append(pid)
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def parent(pid: int) -> int:
    return int(_read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(4096)
