"""`remit gc` for the checkpoints of tasks. A workspace in use also drops its own, with each new task."""

from remit.jobs.sweep.tally import Tally
from remit.workspace.tasks_store import KEPT_DAYS, expired_in, locked, tasks_folder


def sweep_tasks(tally: Tally) -> None:
    """An unfinished task stays, however old: it may hold the only copy of a file."""
    if not tasks_folder().exists():
        return
    with locked():
        for workspace in sorted(tasks_folder().glob("*/")):
            with tally.attempt("checkpoint", workspace.name):
                for _, task_id, folder in expired_in(workspace):
                    tally.remove("checkpoint", task_id, f"older than {KEPT_DAYS} days", folder)
