"""The exclusions that bind a job. One that has none loads none of their code."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import ALL_PROVIDERS, Settings
from remit.jobs.request import CONFIG
from remit.workspace.repository import Commit

if TYPE_CHECKING:
    from remit.jobs.order import Order
    from remit.jobs.site import Site
    from remit.policy.exclusions import Exclusions
    from remit.workspace.snapshot import Snapshot
    from remit.workspace.withheld import Withheld


def patterns_by_origin(provider: str, settings: Settings, workspace: Path) -> dict[str, list[str]]:
    tables = {"settings.json": settings.exclude, CONFIG: load_config(workspace).exclude}
    found = {origin: _patterns(table, provider) for origin, table in tables.items()}
    return {origin: patterns for origin, patterns in found.items() if patterns}


def in_force(provider: str, settings: Settings, workspace: Path, order: "Order") -> "Exclusions | None":
    """The repository's as they were at the submission count too: the checkout may be on another branch."""
    lists: list[list[str]] = []
    # Candidates share their test reports, so what one provider may not see, none does.
    for name in dict.fromkeys((provider, *(each.model.provider for each in order.entrants))):
        pinned = [_patterns(table, name) for table in (order.exclude, order.own_exclude)]
        for patterns in (*patterns_by_origin(name, settings, workspace).values(), *pinned):
            if patterns and patterns not in lists:
                lists.append(patterns)
    if not lists:
        return None
    from remit.policy.exclusions import Exclusions

    return Exclusions(lists)


def withheld(exclusions: "Exclusions", site: "Site", snapshot: "Snapshot", first_base: str) -> "Withheld":
    from remit.workspace.withheld import Withheld

    base = site.base if site.base.oid == first_base else Commit(site.base.repository, first_base)
    return Withheld(exclusions, snapshot, site.survey, site.scanner, base)


def _patterns(table: Mapping[str, Sequence[str]], provider: str) -> list[str]:
    lines = (
        line
        for name in dict.fromkeys((ALL_PROVIDERS, provider))
        for each in table.get(name, ())
        for line in each.splitlines()
    )
    return [line for line in lines if line.strip()]
