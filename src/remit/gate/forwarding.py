"""A port of this machine that the user lends to jobs, one at a time."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from remit.core.home import state_dir
from remit.core.interrupts import interruptible
from remit.core.verdict import Category, Decision
from remit.effects.locks import FileLock
from remit.gate import trust
from remit.gate.gate import Gate
from remit.gate.record import milliseconds_since
from remit.gate.waiting import require_foreground


class Forwarded(NamedTuple):
    ports: tuple[int, ...]
    turn: threading.Lock  # held for each command, since the base's tests would meet the agent's there


@contextmanager
def lend(gate: Gate, ports: tuple[int, ...]) -> Iterator[Forwarded]:
    """Waits until no other job has any of them."""
    with ExitStack() as stack:
        for port in sorted(ports):  # in one order, so that no two wait for each other
            stack.enter_context(_lent(gate, port))
        yield Forwarded(ports, threading.Lock())


@contextmanager
def _lent(gate: Gate, port: int) -> Iterator[None]:
    record = gate.record
    (folder := state_dir() / "ports").mkdir(exist_ok=True)
    with closing(FileLock(folder / str(port))) as lock:
        if not lock.acquire(wait=False):
            require_foreground(gate.standing)
            record.notice(f"Waiting for port {port}, which another job or a chat has.")
            with interruptible():
                lock.acquire()
        own = {
            "initiator": "remit",
            "category": Category.NETWORK.value,
            "action": "forward",
            "decision": Decision.ALLOW.value,
            "subject": trust.forward_subject(port),
        }
        action, started = record.add("action", {"arguments": {"port": port}}, own=own), time.perf_counter()
        try:
            yield
        finally:
            record.add(
                "outcome", {}, own={"status": "ok", "duration_ms": milliseconds_since(started)}, ref=action
            )
