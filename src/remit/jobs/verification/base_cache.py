"""The base's results, shared by jobs. They lie in remit's cache, which no sandbox shows."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from remit.core.home import cache_dir
from remit.effects import files
from remit.effects.locks import FileLock
from remit.jobs.verification.verdict import Run

MAX_SECONDS = 86400
_POLL_SECONDS = 0.05


def results_folder() -> Path:
    return cache_dir() / "results"


class Entry:
    def __init__(self, key: str, doubted_until: float) -> None:
        """Failures from before `doubted_until` are not taken over."""
        results_folder().mkdir(mode=0o700, exist_ok=True)
        self._file, self._doubted_until = results_folder() / f"{key}.json", doubted_until

    def load(self) -> list[Run] | None:
        try:
            runs = msgspec.json.decode(self._file.read_bytes(), type=list[Run])
        except (OSError, msgspec.DecodeError):
            return None
        for run in runs:
            has_failed = run.result.exit_code != 0 or run.result.fail_count
            # A time in the future means that the clock was set back.
            if not 0 <= time.time() - run.cached_at <= MAX_SECONDS:
                return None
            if has_failed and run.cached_at <= self._doubted_until:
                return None
        return runs or None

    def obtain(
        self,
        run: Callable[[], list[Run]],
        patience: float,
        ended: threading.Event,
        on_wait: Callable[[], None],
    ) -> list[Run]:
        """Of the jobs that ask at once, one runs the commands and the others wait for it."""
        if runs := self.load():
            return runs
        with closing(FileLock(self._file.with_suffix(".lock"))) as lock:
            failed_tries = os.fstat(lock.fd).st_size
            has_lock = lock.acquire(wait=False) or _wait_for(lock, patience, ended, on_wait)
            if runs := self.load():
                return runs
            # If the other job's run was not worth keeping, nor will this be, and nobody should queue for it.
            if has_lock and os.fstat(lock.fd).st_size == failed_tries:
                runs = run()
                with suppress(OSError):
                    if all(map(_is_lasting, runs)):
                        self._save(runs)
                    else:
                        self._file.unlink(missing_ok=True)
                        os.ftruncate(lock.fd, failed_tries + 1)
                return runs
        return run()

    def _save(self, runs: list[Run]) -> None:
        kept = [replace(run, output="", cached_at=time.time()) for run in runs]
        files.write_whole(self._file, msgspec.json.encode(kept))


def _wait_for(lock: FileLock, patience: float, ended: threading.Event, on_wait: Callable[[], None]) -> bool:
    on_wait()
    deadline = time.monotonic() + patience
    while not ended.wait(_POLL_SECONDS) and time.monotonic() < deadline:
        if lock.acquire(wait=False):
            return True
    return False


def _is_lasting(run: Run) -> bool:
    """Whether it says something about the commit, and not only about this moment or this machine."""
    result = run.result
    if not run.started or run.was_stopped or run.is_held_up:
        return False
    has_results = result.pass_count + result.fail_count if result.runners else len(run.findings)
    return result.exit_code == 0 or (bool(has_results) and not result.stopped)
