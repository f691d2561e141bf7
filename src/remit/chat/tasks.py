"""Apply a patch to the user's files as one task: whole or not at all, and with a checkpoint."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from remit.chat import file_checkpoints
from remit.chat.file_checkpoints import FileCheckpoint
from remit.chat.merging import Conflict, rebased
from remit.core import interrupts
from remit.core.effects import ApplyPatch, Effect, Outcome
from remit.core.errors import RemitError, explain
from remit.core.patch import FileChange, Patch
from remit.core.paths import named
from remit.core.terminal import one_line, valid_unicode
from remit.effects.checkout import Changed, Replacement, UserFiles, obstacles
from remit.gate.acts import acting
from remit.gate.record import Record
from remit.ledger.log import Ledger, now
from remit.workspace.tasks_store import Task, TaskStore, locked, read_checkpoint, read_task

_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


class Applier:
    """The place for ApplyPatch. The patch comes from `patching.prepare`, and is applied exactly."""

    def __init__(self, root: Path, record: Record, title: str) -> None:
        self._store, self._record, self._title = TaskStore(root), record, title

    def perform(self, effect: Effect) -> Outcome:
        """Raises Conflict if a file has changed since it was prepared."""
        assert isinstance(effect, ApplyPatch) and _ID.fullmatch(effect.task)
        if not effect.changes:
            return Outcome()
        paths = tuple(change.path for change in effect.changes)
        task = Task(
            id=effect.task,
            time=now(),
            title=one_line(self._record.redact(self._title)),
            job=self._record.job,
            paths=tuple(map(valid_unicode, self._record.scrub(paths))),
            origin=effect.task,
        )
        with locked():
            interrupts.allow(False)
            if notice := recover_locked(self._record.ledger, self._store):
                self._record.notice(notice)
            if self._store.has(task.id):
                raise RemitError(f"Task {task.id} was applied already.")
            apply_locked(self._store, task, effect.changes, {})
        return Outcome(touched=paths)


def recover(ledger: Ledger, root: Path) -> str:
    """Finish or take back an apply that was cut off. Returns what to tell the user, if anything."""
    if not (store := TaskStore(root)).unfinished():
        return ""
    with locked():
        return recover_locked(ledger, store)


def recover_locked(ledger: Ledger, store: TaskStore) -> str:
    if (phase := store.unfinished()) in (None, "scratch"):
        store.drop_scratch()
        return ""
    assert phase
    task = read_task(store.at(phase))
    with on_record(ledger, "recover", store, task):
        return f"Task {task.id} was cut off. {_conclude(store)}"


@contextmanager
def on_record(ledger: Ledger, action: str, store: TaskStore, task: Task) -> Iterator[None]:
    arguments = {"task": task.id, "of": task.origin, "workspace": valid_unicode(str(store.root))}
    with acting(ledger, action, arguments) as outcome:
        yield
        outcome["touched"] = task.paths


def apply_locked(store: TaskStore, task: Task, changes: Patch, wanted_folders: dict[str, int]) -> None:
    files = UserFiles(store.root)
    stale = {change.path: "was edited" for change in changes if files.read(change.path) != change.before}
    if in_the_way := stale | obstacles(files, changes):
        raise Conflict(in_the_way)
    checkpoint = FileCheckpoint(changes, files.folders_of(changes), wanted_folders)
    replacement = Replacement(files, changes, checkpoint.folders, task.id)
    try:
        store.begin(task, file_checkpoints.encode(checkpoint))
        replacement.stage()
        store.advance("staging", "swapping")
        for change in replacement.changes:
            replacement.swap(change, wanted_folders)
        replacement.sync()
        store.advance("swapping", "tidying")
        replacement.tidy(keep=wanted_folders)
        store.finish(task)
    except BaseException as error:
        how_it_ended = _conclude_after_failure(store)
        if store.has(task.id) and isinstance(error, OSError | Changed):
            return
        if isinstance(error, Changed):
            raise Conflict({error.path: "was edited"}) from None
        if isinstance(error, OSError):
            raise RemitError(explain(error).message, how_it_ended) from error
        raise


def _conclude_after_failure(store: TaskStore) -> str:
    with suppress(OSError, RemitError):
        return _conclude(store)
    return "The task is unfinished. Mend that, and the next `remit chat`, `run` or `undo` here settles it."


def _conclude(store: TaskStore) -> str:
    """Bring the unfinished task to an end. This too may be cut off, and run again."""
    if (phase := store.unfinished()) in (None, "scratch"):
        store.drop_scratch()
        return "Nothing was changed."
    assert phase
    task, checkpoint = read_task(store.at(phase)), read_checkpoint(store.at(phase), file_checkpoints.decode)
    files, left = UserFiles(store.root), list[str]()
    replacement = Replacement(files, checkpoint.changes, checkpoint.folders, task.id)
    if phase == "swapping":
        try:
            is_applied, left = _settle(files, replacement)
        except Changed as changed:
            raise RemitError(
                f"{changed.path} changed while task {task.id} was settled.", "Try again."
            ) from None
        replacement.sync()
        store.advance("swapping", phase := "tidying" if is_applied else "staging")
    if phase == "staging":
        replacement.tidy(keep=checkpoint.folders)
        store.advance("staging", "scratch")
        store.drop_scratch()
        return "Nothing of it is left in your files."
    replacement.tidy(keep=checkpoint.wanted_folders)
    store.finish(task)
    lacking = f", except in {valid_unicode(named(left))}, where your edits overlap with it" if left else ""
    return f"It is now applied{lacking}. `remit undo {task.id}` takes it back."


def _settle(files: UserFiles, replacement: Replacement) -> tuple[bool, list[str]]:
    """Back if that keeps all that the user did since, else forward. Also returns what was left out."""
    swapped = [each for each in replacement.changes if replacement.is_swapped(each)]
    back, overlaps = rebased(
        files, tuple(FileChange(each.path, each.after, replacement.old_content(each)) for each in swapped)
    )
    if not overlaps and not obstacles(files, back, replacement.changes):
        replacement.settle(back)
        return False, []
    forward, overlaps = rebased(
        files, tuple(each for each in replacement.changes if not replacement.is_swapped(each))
    )
    overlaps |= obstacles(files, forward, replacement.changes)
    replacement.settle(tuple(each for each in forward if each.path not in overlaps))
    return True, list(overlaps)
