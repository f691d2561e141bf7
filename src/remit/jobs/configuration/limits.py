"""The sandbox's limits, from the user's settings."""

import os

from remit.effects.sandbox.plan import Limits
from remit.jobs.configuration.settings import Settings


def limits(settings: Settings) -> Limits:
    machine_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return Limits(
        processes=settings.max_processes,
        memory_bytes=settings.max_memory_mb << 20 if settings.max_memory_mb else machine_bytes * 3 // 4,
        output_bytes=settings.max_output_mb << 20,
    )
