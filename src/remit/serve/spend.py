"""What the model calls have cost, as far as the caller may see it."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from remit.jobs.configuration.settings import load_settings
from remit.ledger import served
from remit.ledger.moments import parse_moment
from remit.serve.fields import InWorkspace
from remit.serve.visit import Visit


class SpendWanted(InWorkspace, frozen=True, kw_only=True):
    days: Annotated[int, Meta(ge=1, le=366)] = 30


class Day(Struct, frozen=True):
    day: str
    usd: float


class Spend(Struct, frozen=True):
    days: list[Day]  # every day, oldest first, by the server's clock
    total_usd: float
    daily_budget_usd: float | None


def show_spend(visit: Visit, asked: SpendWanted) -> Spend:
    """What the model calls cost each day. A limited token gets its own."""
    token, today = visit.token, date.today()
    days = [today - timedelta(days=back) for back in reversed(range(asked.days))]
    since, own_only = parse_moment(days[0].isoformat()), token.initiator if token.is_limited else None
    by_day: dict[date, float] = defaultdict(float)
    for minute, usd in served.spend_by_minute(visit.ledger, visit.roots(asked.workspace), since, own_only):
        by_day[datetime.fromisoformat(f"{minute}Z").astimezone().date()] += usd
    listed = [Day(day.isoformat(), round(by_day[day], 9)) for day in days]
    cap = token.daily_budget_usd if token.is_limited else load_settings().daily_budget
    return Spend(listed, round(sum(each.usd for each in listed), 9), cap)
