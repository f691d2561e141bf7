"""The cached results of bases' tests: any can be had again by running them."""

import time
from contextlib import closing
from pathlib import Path

from remit.effects.locks import FileLock
from remit.jobs.sweep.tally import Tally
from remit.jobs.verification.base_cache import MAX_SECONDS, results_folder

MAX_COUNT = 200


def sweep_results(tally: Tally, *, thorough: bool) -> None:
    by_key: dict[str, list[Path]] = {}
    for file in results_folder().glob("*"):
        # A draft that a crash left behind is named .KEY.json.SUFFIX.
        by_key.setdefault(file.name.lstrip(".").partition(".")[0], []).append(file)
    dated = {}
    for key, paths in by_key.items():
        with tally.attempt("test results", key):
            dated[key] = max(path.stat().st_mtime for path in paths)
    for count, key in enumerate(sorted(dated, key=dated.__getitem__, reverse=True)):
        if thorough or count >= MAX_COUNT or not 0 <= time.time() - dated[key] <= MAX_SECONDS:
            with (
                tally.attempt("test results", key),
                closing(FileLock(results_folder() / f"{key}.lock")) as lock,
            ):
                if lock.acquire(wait=False):
                    tally.remove("test results", key[:12], "a cache", *by_key[key])
