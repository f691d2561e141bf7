"""Reads the price list that ships inside genai-prices. Its network updater is never used."""

import calendar
import datetime
import re

from genai_prices import types as listed
from genai_prices.data import providers

from remit.models.prices import DAY, REGIONAL_PREMIUM, Period, Price, Rates
from remit.models.providers import Model

_SELLERS = {"gemini": "google", "vertex": "google"}
_REGIONAL = re.compile(r"^https://[a-z]+\.api\.openai\.com/|/locations/(?!global/)")
_SNAPSHOT_SUFFIX = re.compile(r"(-latest|[-@]\d{8}|-\d{4}-\d\d-\d\d)$")


def look_up(model: Model) -> Price | None:
    # An address that belongs to a known seller has that seller's prices; any other is taken for a proxy.
    sellers = [seller for seller in providers if re.match(seller.api_pattern, model.base_url)]
    seller_id = _SELLERS.get(model.provider, model.provider)
    sellers = sellers or [seller for seller in providers if seller.id == seller_id]
    name = model.name.removeprefix("models/")
    entry = sellers[0].find_model(name, all_providers=providers) if sellers else None
    if entry is None or not _is_same_model(entry, name.lower()):
        return None
    schedule = (
        entry.prices if isinstance(entry.prices, list) else [listed.ConditionalPrice(prices=entry.prices)]
    )
    if not schedule or not all(_is_per_token(item.prices) for item in schedule):
        return None
    factor = REGIONAL_PREMIUM if _REGIONAL.search(model.base_url) else 1
    return Price(tuple(_period(item, factor) for item in schedule), entry.context_window)


def _is_same_model(entry: listed.ModelInfo, name: str) -> bool:
    """The list also matches by prefix, which would give an unknown, dearer variant its sibling's price."""
    return _family(name) in {_family(alias) for alias in [entry.id, *_aliases(entry.match)]}


def _family(name: str) -> str:
    return _SNAPSHOT_SUFFIX.sub("", name.lower()).replace(".", "-")


def _aliases(clause: listed.MatchLogic) -> list[str]:
    if isinstance(clause, listed.ClauseOr):
        return [alias for inner in clause.or_ for alias in _aliases(inner)]
    return [clause.equals] if isinstance(clause, listed.ClauseEquals) else []


def _is_per_token(prices: listed.ModelPrice) -> bool:
    return prices.input_mtok is not None and prices.output_mtok is not None and not prices.requests_kcount


def _period(item: listed.ConditionalPrice, factor: float) -> Period:
    prices, when = item.prices, item.constraint
    columns = [prices.input_mtok, prices.output_mtok, prices.cache_read_mtok, prices.cache_write_mtok]
    columns = [prices.input_mtok if column is None else column for column in columns]
    starts = {
        tier.start for column in columns if isinstance(column, listed.TieredPrices) for tier in column.tiers
    }
    tiers = []
    for above in sorted({-1, *starts}):
        input_, output, read, write = (
            factor * float(listed.calc_unit_price(c, 1, above + 1, 1)) for c in columns
        )
        tiers.append(Rates(input_, output, read, write, above))
    if isinstance(when, listed.TimeOfDateConstraint):
        return Period(tuple(tiers), daily=(_utc_seconds(when.start_time), _utc_seconds(when.end_time)))
    return Period(tuple(tiers), since=calendar.timegm(when.start_date.timetuple()) if when else 0)


def _utc_seconds(time: datetime.time) -> int:
    offset = time.utcoffset() or datetime.timedelta()
    return (time.hour * 3600 + time.minute * 60 + time.second - int(offset.total_seconds())) % DAY
