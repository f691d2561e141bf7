"""Try every promise that can be tried without a model."""

import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from remit.core.errors import explain
from remit.core.home import state_dir
from remit.effects import files
from remit.effects.locks import FileLock
from remit.jobs.doctor import confinement, first_run, secrecy
from remit.jobs.doctor.rows import Row
from remit.jobs.doctor.stage import Stage

_ALL = {**confinement.WALLS, **confinement.LIFETIMES, **secrecy.REDACTION, **secrecy.HANDOFF}


def try_promises() -> tuple[Row, list[Row]]:
    """The sandbox's row of the set-up, and a row for each promise."""
    with ExitStack() as stack:
        try:
            stage = Stage(stack, new_folder(stack), None)
        except Exception as caught:
            error = explain(caught)
            rows = [Row(name, "not tried", "There is no sandbox to try it in.") for name in _ALL]
            return Row("sandbox", "failed", error.message, error.hint), rows
        rows = confinement.try_confinement(stage)
        if not all(row.is_sound for row in rows):
            first_run.forget_passes()
        return Row("sandbox", "ok", stage.tree.tier), rows + secrecy.try_secrecy(stage)


def new_folder(stack: ExitStack) -> Path:
    """Beside the jobs' folders, since the file system there decides on the tier."""
    state = state_dir()
    # Each doctor shares this lock, so whoever can have it alone knows that the folders are a dead one's.
    lock = stack.enter_context(closing(FileLock(os.open(state, os.O_RDONLY))))
    if lock.acquire(wait=False):
        for remains in state.glob("doctor-*"):
            with suppress(OSError):
                files.remove(remains)
    lock.acquire(shared=True)
    return state / f"doctor-{os.urandom(4).hex()}"
