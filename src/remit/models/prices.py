"""What a model's tokens cost."""

import contextlib
import hashlib
import importlib.util
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from remit.core.conversation import Usage
from remit.core.errors import RemitError
from remit.models.addresses import on_loopback
from remit.models.providers import Model

PerMillion = Annotated[float, Meta(ge=0, le=1e6)]
CACHE_WRITE_PREMIUM = 1.25  # what Anthropic and OpenAI charge, as a multiple of the input price
REGIONAL_PREMIUM = 1.1  # what Anthropic, OpenAI and Google charge to keep a call in one region
DAY = 86_400


class UserPrice(Struct, frozen=True, forbid_unknown_fields=True):
    """A price from settings.json, in USD per million tokens."""

    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None
    context_window: Annotated[int, Meta(gt=0)] | None = None


class Rates(Struct, frozen=True):
    """USD per million tokens, for every token of a call whose prompt is longer than `above`."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    above: int = -1


class Period(Struct, frozen=True):
    tiers: tuple[Rates, ...]  # by rising `above`
    since: float = 0  # Unix time
    daily: tuple[int, int] | None = None  # from and until, in seconds after midnight UTC

    def covers(self, at: float) -> bool:
        if self.daily is None:
            return at >= self.since
        start, end = self.daily
        return (at - start) % DAY < (end - start) % DAY


class Price(Struct, frozen=True):
    """The last period that covers a moment applies to it, else the first. `Price()` is free."""

    periods: tuple[Period, ...] = (Period((Rates(),)),)
    context_window: int | None = None

    def rates(self, prompt_tokens: int, at: float) -> Rates:
        return self._tiers_reached(prompt_tokens, at)[-1]

    def cost(self, usage: Usage, at: float | None = None) -> float:
        rates = self.rates(usage.prompt, time.time() if at is None else at)
        return (
            usage.input * rates.input
            + usage.cache_read * rates.cache_read
            + usage.cache_write * rates.cache_write
            + usage.output * rates.output
        ) / 1e6

    def dearest(self, prompt_tokens: int, start: float, end: float) -> tuple[float, float]:
        """The most that one prompt token and one output token can cost, whatever the cache does."""
        tiers = self._tiers_reached(prompt_tokens, start) + self._tiers_reached(prompt_tokens, end)
        return (
            max(max(rates.input, rates.cache_read, rates.cache_write) for rates in tiers) / 1e6,
            max(rates.output for rates in tiers) / 1e6,
        )

    def _tiers_reached(self, prompt_tokens: int, at: float) -> list[Rates]:
        period = next((period for period in reversed(self.periods) if period.covers(at)), self.periods[0])
        return [rates for rates in period.tiers if prompt_tokens > rates.above]


def price_for(model: Model, user_prices: Mapping[str, UserPrice], cache: Path) -> Price:
    given = user_prices.get(model.label)
    if model.local:
        return Price(context_window=given.context_window if given else None)
    if given is None:
        return _listed_price(model, cache)
    rates = Rates(
        given.input,
        given.output,
        given.input if given.cache_read is None else given.cache_read,
        given.input * CACHE_WRITE_PREMIUM if given.cache_write is None else given.cache_write,
    )
    return Price((Period((rates,)),), given.context_window)


def _listed_price(model: Model, cache: Path) -> Price:
    """Importing the price list is slow, so each answer is kept until the list or our code changes."""
    # The address picks the seller. On loopback there is none, and a proxy's port may change at each start.
    seller = "" if on_loopback(model.base_url) else model.base_url
    name = hashlib.sha256(repr((model.label, seller)).encode()).hexdigest()[:16]
    file, version = cache / f"price-{name}.json", _list_version()
    with contextlib.suppress(OSError, msgspec.DecodeError):
        kept_version, kept = msgspec.json.decode(file.read_bytes(), type=tuple[str, Price])
        if kept_version == version:
            return kept

    from remit.models.price_list import look_up

    price = look_up(model)
    if price is None:
        raise RemitError(
            f"remit has no price for {model.label}, so it can't keep to a budget.",
            f'Put "prices": {{"{model.label}": {{"input": …, "output": …, "cache_read": …, '
            '"cache_write": …}} in settings.json, in USD per million tokens.',
        )
    with contextlib.suppress(OSError):  # a file cut short doesn't decode, and is written again
        file.write_bytes(msgspec.json.encode((version, price)))
    return price


def _list_version() -> str:
    package = importlib.util.find_spec("genai_prices")
    assert package and package.origin
    here = Path(__file__)
    sources = (Path(package.origin).with_name("data.py"), here.with_name("price_list.py"), here)
    return repr([(stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in map(os.stat, sources)])
