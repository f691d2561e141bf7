"""Grow a ledger by repeating one real job's events, through remit's own `append`."""

import os
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from remit.ledger.log import Ledger


def fill(path: Path, sample: str, *, jobs: int, events: int) -> None:
    """Each job also gets the folder that a finished one leaves. Payloads are left out."""
    ledger = Ledger(path)
    with closing(ledger.database):
        recorded = ledger.events(sample)
        first, *states = [each for each in recorded if each.kind == "job"]
        steps = [each for each in recorded if each.kind != "job"]
        for _ in range(jobs):
            job = os.urandom(8).hex()
            life = [replace(first, facts=first.facts | {"id": job}), *states[:-1]]
            life += [*islice(cycle(steps), events // jobs - len(life) - 1), states[-1]]
            with ledger.database.transaction(durable=False):
                seq = None
                for number, event in enumerate(life, 1):
                    ref = seq if event.ref else None
                    seq = ledger.append(
                        event.kind, event.facts, job=job, job_seq=number, ref=ref, usd=event.usd
                    )
            (folder := path.with_name("jobs") / job).mkdir()
            for name in ("lock", "report.md"):
                (folder / name).touch()
