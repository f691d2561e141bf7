"""The user's own acts, such as trusting, approving or cancelling, are on record like any other."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from remit.core.actor import actor
from remit.core.verdict import Category, Decision
from remit.gate.record import Record, milliseconds_since
from remit.ledger.log import Ledger


def record_act(
    ledger: Ledger,
    action: str,
    arguments: Mapping[str, object],
    job: str | None = None,
    category: Category = Category.FILE_WRITE,
    *,
    has_outcome: bool = False,
    provider: str | None = None,
) -> int:
    """`arguments` hold no text that could be a secret. With `has_outcome`, the caller records how it went."""
    facts = {
        "initiator": actor(),
        "category": category.value,
        "action": action,
        "arguments": arguments,
        "decision": Decision.ALLOW.value,
    } | ({} if has_outcome else {"status": "ok"})
    return ledger.append("action", facts | ({"provider": provider} if provider else {}), job=job)


@contextmanager
def acting(
    ledger: Ledger,
    action: str,
    arguments: Mapping[str, object],
    job: str | None = None,
    category: Category = Category.FILE_WRITE,
    *,
    provider: str | None = None,
) -> Iterator[dict[str, object]]:
    """On record before it begins and when it ends. What is put in the dict is added to its outcome."""
    seq = record_act(ledger, action, arguments, job, category, has_outcome=True, provider=provider)
    durable = category is Category.FILE_WRITE
    yield from _timed(lambda outcome: ledger.append("outcome", outcome, job=job, ref=seq, durable=durable))


@contextmanager
def errand(
    record: Record,
    action: str,
    arguments: Mapping[str, object],
    category: Category = Category.NETWORK,
    initiator: str = "remit",
) -> Iterator[dict[str, object]]:
    """As `acting`, for what remit does on the way to an effect that was allowed, such as a login."""
    own = {"initiator": initiator, "category": category.value, "decision": Decision.ALLOW.value}
    seq = record.add("action", {"arguments": arguments}, own=own | {"action": action})
    yield from _timed(lambda outcome: record.add("outcome", {}, own=outcome, ref=seq))


def _timed(record_outcome: Callable[[dict[str, object]], object]) -> Iterator[dict[str, object]]:
    started, status, facts = time.perf_counter(), "error", dict[str, object]()
    try:
        yield facts
        status = "ok"
    finally:
        record_outcome({"status": status, "duration_ms": milliseconds_since(started), **facts})
