"""The choice of a tier: the first that this machine allows."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from remit.core.errors import Failed
from remit.effects.sandbox import hosts
from remit.effects.sandbox.client import SandboxLost
from remit.effects.sandbox.plan import Tier

_Started = TypeVar("_Started")
_TIERS: tuple[Tier, ...] = (
    ("seatbelt",) if sys.platform == "darwin" else ("namespaces", "bubblewrap", "landlock")
)
_NEEDS = "remit needs Linux with user namespaces, Linux 6.2 or newer with Landlock, or macOS."


def in_best(start: Callable[[Tier], _Started], checkout: Path, way_out: str = "") -> _Started:
    """`start` raises SandboxLost for a tier that is not to be had."""
    refusals = []
    for tier in _TIERS:
        if obstacle := hosts.obstacle(tier, checkout):
            refusals.append(f"{tier}: {obstacle}")
            continue
        try:
            return start(tier)
        except SandboxLost as refusal:
            refusals.append(f"{tier}: {refusal.message}")
    problem = f"This machine offers no sandbox, so nothing was run ({'; '.join(refusals)})."
    raise Failed("sandbox", problem, f"{_NEEDS} {way_out}".strip())
