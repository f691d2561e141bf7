"""Put rows back as a checkpoint has them: all or none, and only if none has changed since."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from remit.apps.auth.credentials import Credentials
from remit.apps.calling.native_call import said
from remit.apps.calling.styles import as_json
from remit.apps.paging import counted
from remit.apps.sql import checkpoints
from remit.apps.sql.address import opened
from remit.apps.sql.checkpoints import RowChange, RowCheckpoint, digest
from remit.apps.sql.images import Image, Images, Reached, Unknowable, by_table, key_of
from remit.apps.sql.masks import Masks
from remit.apps.sql.queries import Queries, Sql
from remit.apps.sql.values import readable
from remit.apps.sql.writes import triggers_note
from remit.core.app_calls import AppReply, CallApp
from remit.core.errors import RemitError
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.databases.sql_session import Session
from remit.effects.databases.store_failures import Lost, Rejected
from remit.workspace.tasks_store import Task

_NOTHING = "Nothing was undone."
_Restamped = Callable[[], Mapping[bytes, bytes]]


class UndoCall:
    """The effect and its place. `task` is the undo itself."""

    def __init__(self, credentials: Credentials, task: Task, checkpoint: RowCheckpoint) -> None:
        self._credentials, self._task, self._checkpoint = credentials, task, checkpoint
        if credentials.app.origin != checkpoint.address:
            raise RemitError(f"{task.app} is no longer the database that this task changed.", _NOTHING)
        request = f"undo of task {task.origin}: {counted(len(checkpoint.changes))}"
        self.effect = CallApp(f"{task.app}_undo", request, Category.NETWORK, False, task.id)

    def get_ready(self) -> None:
        self._credentials.load()

    def perform(self, call: CallApp) -> AppReply:
        address, root = self._checkpoint.address, self._credentials.root
        with opened(address, self._credentials.password, "write") as session:
            try:
                inverse, notes = _restore(
                    session, self._checkpoint, cache(lambda: checkpoints.restamped(root, self._task.app))
                )
                checkpoints.commit(session, root, self._task, inverse)
            except Unknowable as why:
                raise RemitError(f"It can't be undone: {why}.", _NOTHING) from None
            except Rejected as error:
                raise RemitError(said(error), _NOTHING) from None
            except Lost as error:
                return AppReply(said(error), status="unknown", headline="no answer")
        return AppReply(
            "" if inverse.changes else "The rows were that way already.",
            headline=counted(len(inverse.changes)),
            notes=tuple(notes),
        )


def _restore(
    session: Session, checkpoint: RowCheckpoint, restamped: _Restamped
) -> tuple[RowCheckpoint, list[str]]:
    """Returns what would reverse this in turn, and notes."""
    images, changes = Images(session), checkpoint.changes
    rows = [Reached(images.table(each.schema, each.table), each.key) for each in changes]
    for change, row in zip(changes, rows, strict=True):
        if key_of(row.table) != tuple(change.key) or not all(map(row.table.column, change.restore or ())):
            raise Unknowable(f"the columns of {row.table.label} have changed since")
    before = images.now(rows)
    keyed = [(change, row) for change, row in zip(changes, rows, strict=True) if change.key]
    if all(_is_restored(change, before.get(row.identity)) for change, row in keyed):
        return RowCheckpoint(checkpoint.address, []), []
    for change, row in keyed:
        if not _stands_for(digest(row.table, before.get(row.identity)), change.left, restamped):
            raise Unknowable(f"{_named(session, row)} has changed since")
    doomed = [row._replace(image=before[row.identity]) for change, row in keyed if change.restore is None]
    keyless = _check_dependents(session, images, doomed, changes, {row.identity for _, row in keyed})
    _run_all(
        session, [*filter(None, (_statement(session, *each) for each in zip(changes, rows, strict=True)))]
    )
    after = images.now(rows)
    triggers = [name for table, _ in by_table(rows) for name in session.triggers(table)]
    for change, row in keyed:
        # A trigger may well stamp the row anew, but it must be there, or gone.
        now = after.get(row.identity)
        if (now is None) != (change.restore is None) or not (triggers or _is_restored(change, now)):
            raise Unknowable(f"the database would not put {_named(session, row)} back as it was")
    inverse = [checkpoints.change(row, before.get(row.identity), after.get(row.identity)) for _, row in keyed]
    inverse += [checkpoints.change(each, each.image, None) for each in keyless]
    for change, row in zip(changes, rows, strict=True):
        if not change.key and change.restore:
            inverse.append(checkpoints.change(row, None, change.restore))
    marks = ((digest(row.table, after.get(row.identity)), change.found) for change, row in keyed)
    stamps = [(now, wanted) for now, wanted in marks if now and wanted and now != wanted]
    return RowCheckpoint(checkpoint.address, [*filter(None, inverse)], stamps), triggers_note(triggers)


def _stands_for(now: bytes, wanted: bytes, restamped: _Restamped) -> bool:
    seen = set[bytes]()
    while now != wanted and now not in seen:
        seen.add(now)
        now = restamped().get(now, now)
    return now == wanted


def _is_restored(change: RowChange, image: Image | None) -> bool:
    if change.restore is None or image is None:
        return change.restore is image
    return all(ascii(image[name]) == ascii(value) for name, value in change.restore.items())


def _check_dependents(
    session: Session,
    images: Images,
    doomed: Sequence[Reached],
    changes: Sequence[RowChange],
    own: set[tuple[object, ...]],
) -> list[Reached]:
    """Deleting rows must take no other along. Returns the checkpoint's own that have no key."""
    expected, keyless = [each.left for each in changes if not each.key], []
    for each in images.dependents(doomed):
        if not key_of(each.table) and (mark := digest(each.table, each.image)) in expected:
            expected.remove(mark)
            keyless.append(each)
        elif each.identity not in own:
            raise Unknowable(f"{_named(session, each)} has come to depend on it, and would go or change too")
    return keyless


def _statement(session: Session, change: RowChange, row: Reached) -> Sql | None:
    queries = Queries(session.dialect, row.table)
    if change.restore is None:
        return queries.delete(change.key) if change.key else None  # one with no key goes by its cascade
    if change.left:
        return queries.update(change.key, change.restore)
    return queries.insert(change.restore, restores=True)


def _run_all(session: Session, statements: list[Sql]) -> None:
    """Rows may refer to each other, so those that are rejected are tried again after the rest."""
    while statements:
        left, failure = list[Sql](), None
        for each in statements:
            try:
                with session.savepoint():
                    session.execute(*each)
            except Rejected as error:
                left, failure = [each, *left], failure or error
        if failure and len(left) == len(statements):
            raise failure
        statements = left


def _named(session: Session, row: Reached) -> str:
    hidden = Masks(session).of(row.table)
    key = {name: readable(row.image[name], "any") for name in key_of(row.table) if name not in hidden}
    return f"the row {one_line(as_json(key))} of {row.table.label}" if key else f"a row of {row.table.label}"
