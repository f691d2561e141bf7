"""The hard budget: the most that a call can cost is set aside before it is sent."""

import math
import time
from collections import Counter
from itertools import accumulate

from msgspec import Struct, structs

from remit.core.conversation import Usage
from remit.effects.http import MAX_SECONDS
from remit.models.prices import Price
from remit.models.wire import Part

HIDDEN_PROMPT_TOKENS = 1024  # the instructions on tool use that a provider or chat template adds
FRAMING_TOKENS = 16  # around each message, beyond what its JSON covers
LEAST_OUTPUT = 256
USEFUL_OUTPUT = 4096
_SHORT_OUTPUT = 1024
_ROUNDING_USD = 1e-9


class InputBound:
    """An upper bound on a request's input tokens. No token is shorter than a byte."""

    def __init__(self) -> None:
        self._counted: dict[int, int] = {}  # by the hash of a whole request, which later ones may begin with
        self._last: tuple[Counter[Part], int] | None = None

    def of(self, parts: list[Part]) -> int:
        after = sum(map(_most_tokens, parts))
        bound = HIDDEN_PROMPT_TOKENS + after
        for part, prefix in zip(parts, _prefix_hashes(parts), strict=True):
            after -= _most_tokens(part)
            if prefix in self._counted:
                bound = min(bound, self._counted[prefix] + after)
        if self._last:
            last_parts, last_count = self._last
            if parts[0] in last_parts:  # with other tools, the hidden prompt may be another
                added = Counter(parts) - last_parts
                bound = min(bound, last_count + sum(_most_tokens(part) * n for part, n in added.items()))
        return bound

    def learn(self, parts: list[Part], reported: int) -> None:
        self._counted[_prefix_hashes(parts)[-1]] = reported
        self._last = Counter(parts), reported


def _most_tokens(part: Part) -> int:
    return len(part.encoded) - part.image_bytes + part.hidden_tokens + FRAMING_TOKENS


def _prefix_hashes(parts: list[Part]) -> list[int]:
    return list(accumulate(parts, lambda before, part: hash((before, part.encoded)), initial=0))[1:]


class Reservation(Struct, frozen=True):
    usd: float
    input_bound: int
    max_output: int
    useful: bool  # False if the output limit is so low that a smaller prompt would be the better buy
    time: float


class Budget:
    def __init__(self, price: Price, limit_usd: float, spent_usd: float) -> None:
        self._price = price
        self.limit_usd = limit_usd
        self.spent_usd = spent_usd
        self.premium = 1.0  # on the listed price, once a reply has shown one

    def quote(self, input_bound: int, wanted_output: int, *, spare: bool) -> Reservation | None:
        """None if not even a short reply is affordable. `spare` keeps money back for a second attempt."""
        now = time.time()
        per_input, per_output = self._dearest(input_bound, now)
        if not per_input and not per_output:
            return Reservation(0.0, input_bound, wanted_output, True, now)
        input_usd = input_bound * per_input
        left = self.limit_usd - self.spent_usd - _ROUNDING_USD
        if not left >= input_usd + LEAST_OUTPUT * per_output:
            return None
        output, useful = wanted_output, 0
        if per_output:
            useful = int(
                min(wanted_output, USEFUL_OUTPUT, max(LEAST_OUTPUT, self.limit_usd / 20 / per_output))
            )
            output = int(min(output, (left - input_usd) / per_output))
            if spare:
                output = int(min(output, max(useful, (left / 2 - input_usd) / per_output)))
        return Reservation(input_usd + output * per_output, input_bound, output, output >= useful, now)

    def within(self, reservation: Reservation, usd: float) -> Reservation:
        """With its output limit lowered to cost `usd` at most, if a short reply still fits."""
        _, per_output = self._dearest(reservation.input_bound, reservation.time)
        excess = reservation.usd + _ROUNDING_USD - usd
        cut = math.ceil(excess / per_output) if per_output and excess > 0 else 0
        if reservation.max_output - cut < _SHORT_OUTPUT:
            return reservation
        return structs.replace(
            reservation, usd=reservation.usd - cut * per_output, max_output=reservation.max_output - cut
        )

    def reserve(self, reservation: Reservation) -> None:
        self.spent_usd += reservation.usd

    def settle(self, reservation: Reservation, usd: float) -> None:
        self.spent_usd += usd - reservation.usd

    def cost(self, reservation: Reservation, usage: Usage) -> float:
        """If the price changed during the call, the dearer one."""
        return self.premium * max(self._price.cost(usage, reservation.time), self._price.cost(usage))

    def cost_unfinished(self, reservation: Reservation, prompt_usage: Usage | None) -> float:
        """The model may have gone on writing, up to its limit, after we stopped hearing it."""
        if prompt_usage is None:
            return reservation.usd
        return self.cost(reservation, structs.replace(prompt_usage, output=reservation.max_output))

    def _dearest(self, input_bound: int, start: float) -> tuple[float, float]:
        per_input, per_output = self._price.dearest(input_bound, start, start + MAX_SECONDS)
        return per_input * self.premium, per_output * self.premium
