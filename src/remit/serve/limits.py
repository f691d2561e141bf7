"""What a client may ask of the server. docs/serving/api.md states these."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from remit.serve.errors import TooMany

BODY_BYTES = 1 << 20  # of a request, and of a WebSocket's message
HEAD_BYTES = 16 << 10
REQUEST_SECONDS = 20  # for a head to arrive, and again for a body
CONNECTIONS = 1000
SOCKETS_FOR_ONE_TOKEN = 300
CHANGES_FOR_ONE_TOKEN = 16  # POSTs that are under way at once
TURNS, TURNS_FOR_ONE_TOKEN = 16, 8
ANSWER_SECONDS = 3600  # for which a turn or a form waits for an answer
_MOST_REMEMBERED = 10_000


class Quota:
    """How many of something each token has at once."""

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what, self._held = most, what, Counter[str]()

    @contextmanager
    def taken(self, key: str) -> Iterator[None]:
        if self._held[key] >= self._most:
            raise TooMany(f"A token may have {self._most} {self._what} at once.")
        self._held[key] += 1
        try:
            yield
        finally:
            self._held[key] -= 1


class Rate:
    """A token bucket for each key."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._per_second, self._burst = per_second, burst
        self._buckets: dict[str, tuple[float, float]] = {}  # what was left, and when

    def require_room(self, key: str) -> None:
        if self._left(key) < 1:
            limit = f"{self._per_second:g} a second, in bursts of {self._burst}"
            raise TooMany(f"Too many requests: the limit is {limit}.", "Wait a moment.")

    def take(self, key: str) -> None:
        self.require_room(key)
        left = self._left(key)
        self._buckets.pop(key, None)
        self._buckets[key] = left - 1, time.monotonic()
        if len(self._buckets) > _MOST_REMEMBERED:
            del self._buckets[next(iter(self._buckets))]

    def _left(self, key: str) -> float:
        left, since = self._buckets.get(key, (self._burst, 0.0))
        return min(self._burst, left + (time.monotonic() - since) * self._per_second)


def request_rate() -> Rate:
    return Rate(100, 1000)


def failure_rate() -> Rate:
    return Rate(1, 100)
