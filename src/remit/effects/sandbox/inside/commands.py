"""Start commands, gather their output, and hold them to their timeouts and limits."""

import math
import os
import select
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from remit.effects.sandbox.inside import processes
from remit.effects.sandbox.plan import Limits

_PATROL_SECONDS = 0.1
_IDLE_PATROL_SECONDS = 1.0  # while only services run
_CHUNK = 1 << 16


class Command:
    def __init__(self, number: int, pid: int, pipe: int, timeout: float, keep_bytes: int) -> None:
        self.number = number
        self.pid = pid
        self.pipe: int | None = pipe
        self.deadline = time.monotonic() + timeout
        self.exit_code: int | None = None
        self.stopped_by = ""
        self.output_bytes = 0
        self.unsent: bytearray | None = None  # for a client that follows its output
        self._half = keep_bytes // 2
        self._head = bytearray()
        self._tail = bytearray()

    @property
    def is_service(self) -> bool:
        return self.deadline == math.inf

    def add_output(self, chunk: bytes) -> None:
        self.output_bytes += len(chunk)
        if self.unsent is not None:
            self.unsent += chunk
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: -self._half]

    def output(self) -> bytes:
        if self.output_bytes == len(self._head) + len(self._tail):
            return bytes(self._head + self._tail)
        # Cut between lines, or between words, so that no half of a secret escapes the redactor.
        head = self._head[: max(self._head.rfind(b"\n"), self._head.rfind(b" "), 0)]
        tail = self._tail.partition(b"\n" if b"\n" in self._tail[:-1] else b" ")[2]
        return b"%s\n[%d bytes dropped]\n%s" % (head, self.output_bytes - len(head) - len(tail), tail)

    def forget_output(self) -> None:
        self._head, self._tail, self._half, self.unsent = bytearray(), bytearray(), 1, None


class Commands:
    def __init__(self, limits: Limits, requests: int, tracker: processes.Tracker) -> None:
        self._tracker = tracker
        self.background: dict[int, Command] = {}
        self._limits = limits
        self._requests = requests
        self._count = 0
        self._live: dict[int, Command] = {}  # those that may still have a process
        self._by_pipe: dict[int, Command] = {}
        self._next_patrol = 0.0
        self._child_ended = processes.child_events()
        self._poll = select.poll()
        self._poll.register(self._child_ended, select.POLLIN)
        self._poll.register(requests, select.POLLIN)

    def start(
        self, argv: list[str], env: dict[str, str], timeout: float, keep_bytes: int, **how: Any
    ) -> Command:
        """A service has an infinite timeout. `how` is for Popen."""
        self._count += 1
        self._tracker.before_spawn(self._count)
        pipe, output = os.pipe()
        try:
            # Not posix_spawn, which can't start a session in a Python built against an old C library.
            how = {"stdin": subprocess.DEVNULL, "stdout": output} | how
            process = subprocess.Popen(argv, env=env, stderr=output, start_new_session=True, **how)
            pid, process.returncode = process.pid, 0  # it is ours to wait for, and not Popen's
        except (OSError, ValueError):
            os.close(pipe)
            raise
        finally:
            os.close(output)
        self._tracker.after_spawn(self._count, pid)
        os.set_blocking(pipe, False)
        self._poll.register(pipe, select.POLLIN)
        if self._is_idle():
            self._next_patrol = time.monotonic() + _PATROL_SECONDS
        command = Command(self._count, pid, pipe, timeout, keep_bytes)
        self._live[command.number] = self._by_pipe[pipe] = command
        return command

    def wait(self, command: Command, seconds: float = float("inf")) -> None:
        """Until the command's own process ends, even if a child of it still holds the pipe."""
        until = time.monotonic() + seconds
        while command.exit_code is None and time.monotonic() < until:
            if self.tend():
                raise EOFError  # the client sends nothing while it waits, so it has hung up
        for _ in range(16):  # the most that a pipe can hold
            if not self._drain(command):
                break

    def tend(self) -> bool:
        """Wait for something to happen and deal with it. True if the client needs attention."""
        ready = [fd for fd, _ in self._poll.poll(self._patrol_seconds() * 1000 if self._live else None)]
        for fd in ready:
            if fd == self._child_ended:
                self._reap()
            elif fd in self._by_pipe:
                self._drain(self._by_pipe[fd])
        if self._live and time.monotonic() >= self._next_patrol:
            self._patrol()
        return self._requests in ready

    def _is_idle(self) -> bool:
        return all(each.is_service for each in self._live.values())

    def _patrol_seconds(self) -> float:
        return _IDLE_PATROL_SECONDS if self._is_idle() else _PATROL_SECONDS

    def _drain(self, command: Command) -> bool:
        if command.pipe is None:
            return False
        try:
            chunk = os.read(command.pipe, _CHUNK)
        except BlockingIOError:
            return False
        if not chunk:
            self._poll.unregister(command.pipe)
            os.close(command.pipe)
            del self._by_pipe[command.pipe]
            command.pipe = None
            return False
        command.add_output(chunk)
        if command.output_bytes > self._limits["output_bytes"] and not (
            command.stopped_by or command.is_service
        ):
            self._stop(command, "output")
        return True

    def _reap(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._child_ended, 4096)
        waiting = {each.pid: each for each in self._live.values() if each.exit_code is None}
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if command := waiting.get(ended[0]):
                    command.exit_code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            if processes.CAN_ADOPT:  # or an orphan may be left
                self._live.clear()

    def _patrol(self) -> None:
        counts, memory = Counter[int](), Counter[int]()
        for process in self._tracker.descendants():
            counts[process.command] += 1
            memory[process.command] += process.memory_bytes
        for number in counts.keys() - self._live.keys():
            processes.kill(
                self._tracker, number
            )  # it changed its mark, or forked while the last patrol looked
        for command in list(self._live.values()):
            # The last one stays until no child is left, so that the patrols go on.
            if command.exit_code is not None and not counts[command.number] and len(self._live) > 1:
                del self._live[command.number]
            elif time.monotonic() >= command.deadline:
                self._stop(command, "timeout")
        for usage, limit, name in (
            (counts, self._limits["processes"], "processes"),
            (memory, self._limits["memory_bytes"], "memory"),
        ):
            # Not most_common, which imports heapq: the sandbox may hide this Python.
            if usage.total() > limit and (greediest := self._live.get(max(usage, key=usage.__getitem__))):
                self._stop(greediest, name)
        self._next_patrol = time.monotonic() + self._patrol_seconds()

    def _stop(self, command: Command, why: str) -> None:
        if command.exit_code is None:
            command.stopped_by = command.stopped_by or why
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(command.pid, signal.SIGKILL)
        processes.kill(self._tracker, command.number)
