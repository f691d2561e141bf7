"""An apply is whole or not at all, wherever it is cut off."""

import errno
import itertools
import os
import resource
import signal
import threading
from contextlib import suppress
from functools import partial

import pytest

from remit.chat.merging import Conflict
from remit.chat.tasks import recover
from remit.chat.undo import tasks
from remit.core.errors import RemitError
from remit.ledger.log import Ledger
from remit.workspace.tasks_store import locked
from tests.patches.desk import Desk, file, link

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")

BEFORE = {"a": file("1\n2\n3\n", 0o600), "gone/b": "b\n", "f": "file\n", "d/x/y": "y\n", "z": "1\n2\n3\n"}
CHANGES = {
    "a": file("one\n2\n3\n", 0o600),
    **dict.fromkeys(("gone/b", "f", "d/x/y")),
    "f/inside": "now a folder\n",
    "d": "now a file\n",
    "new/l": link("../a"),
    "z": "one\n2\n3\n",
}
NEED_ROOM = ("mkdir", "link", "symlink", "fsync")
WRITES = (*NEED_ROOM, "rename", "unlink", "rmdir", "fchmod")


def before_each(names, hook, setter=setattr):
    def hooked(real, *arguments, **options):
        hook(*arguments)
        return real(*arguments, **options)

    for name in names:
        setter(os, name, partial(hooked, getattr(os, name)))


def is_killed(desk, action, is_due):
    """Runs it in a process that gets SIGKILL before the write for which `is_due` holds."""
    if not (pid := os.fork()):
        try:
            desk.ledger = Ledger()
            before_each(WRITES, lambda *what: is_due(*what) and os.kill(os.getpid(), signal.SIGKILL))
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def at_step(step):
    count = itertools.count()
    return lambda *_: next(count) == step


def at_swap_of(name):
    return lambda *arguments: arguments[1:2] == (name,)


@pytest.fixture
def fresh(make_desk):
    """Makes a desk with BEFORE. Also has the prepared patch, and the states before and after it."""
    count = itertools.count()

    def make():
        (desk := make_desk(str(next(count)))).write(BEFORE)
        return desk

    desk = make()
    make.before, make.patch = desk.state(), desk.prepare(CHANGES)
    desk.perform(make.patch)
    make.after = desk.state()
    return make


def assert_whole_or_nothing(desk, fresh):
    is_applied = bool(tasks(desk.root))
    assert desk.state() == (fresh.after if is_applied else fresh.before)
    if is_applied:
        desk.undo()
        assert desk.state() == fresh.before
    return is_applied


@pytest.mark.chaos
def test_a_kill_at_every_step(fresh):
    ends = []
    for step in itertools.count():
        desk = fresh()
        if not is_killed(desk, lambda desk=desk: desk.perform(fresh.patch), at_step(step)):
            break
        recover(desk.ledger, desk.root)
        ends.append(assert_whole_or_nothing(desk, fresh))
    assert ends.count(False) > 30 and ends.count(True) > 10


@pytest.mark.chaos
def test_a_kill_at_every_step_of_the_recovery(fresh):
    for step in itertools.count():
        desk = fresh()
        assert is_killed(desk, lambda desk=desk: desk.perform(fresh.patch), at_swap_of("z"))
        desk.write({"a": file("one\n2\n3\nmine\n", 0o600)})
        was_killed = is_killed(desk, lambda desk=desk: recover(desk.ledger, desk.root), at_step(step))
        recover(desk.ledger, desk.root)
        assert desk.state() == fresh.before | {"a": file("1\n2\n3\nmine\n", 0o600)}
        if not was_killed:
            break
    assert step > 20


@pytest.mark.parametrize("stays_full", [False, True])
def test_a_full_disk_at_every_step(fresh, monkeypatch, stays_full):
    for step in itertools.count():
        desk, count = fresh(), itertools.count()

        def fill(*arguments, count=count, step=step):
            if (now := next(count)) == step or (stays_full and now > step):
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patched, suppress(RemitError, OSError):
            before_each(NEED_ROOM if stays_full else WRITES, fill, patched.setattr)
            desk.perform(fresh.patch)
        if next(count) <= step:
            break
        if stays_full:
            recover(desk.ledger, desk.root)
        if not stays_full and desk.state() == fresh.after | {"gone": fresh.before["gone"]}:
            continue  # an emptied folder that can't be removed fails nothing
        assert_whole_or_nothing(desk, fresh)
    assert step > 20


@pytest.mark.parametrize(
    ("typed", "is_applied", "kept", "words"),
    [
        ({"a": "one\n2\n3\n4\n", "z": "0\n1\n2\n3\n"}, False, {"a": "1\n2\n3\n4\n"}, "Nothing of it is left"),
        ({"a": "one!\n2\n3\n", "z": "1\n2\n3\n4\n"}, True, {"z": "one\n2\n3\n4\n"}, "now applied."),
        ({"a": "one!\n2\n3\n", "z": "1!\n2\n3\n"}, True, {}, "except in z"),
    ],
)
def test_recovery_keeps_what_was_typed_since(fresh, typed, is_applied, kept, words):
    desk = fresh()
    assert is_killed(desk, lambda: desk.perform(fresh.patch), at_swap_of("z"))
    desk.write(typed)
    assert words in recover(desk.ledger, desk.root)
    expected = {path: file(text) for path, text in (typed | kept).items()}
    assert desk.state() == (fresh.after if is_applied else fresh.before) | expected


def test_an_undo_that_finds_a_cut_off_task_goes_no_further(fresh):
    desk = fresh()
    desk.apply({"earlier": "work\n"})
    assert is_killed(desk, lambda: desk.perform(fresh.patch), at_swap_of("z"))
    with pytest.raises(RemitError, match="was cut off"):
        desk.undo()
    assert desk.state() == fresh.before | {"earlier": file("work\n")}


@pytest.mark.parametrize("moment", ["a", "z"], ids=["before the last look", "between it and the rename"])
def test_a_save_during_the_apply_is_kept(fresh, monkeypatch, moment):
    desk, saves = fresh(), [{"z": "typed\n"}]
    before_each(
        ["rename"], lambda _, to: to == moment and saves and desk.write(saves.pop()), monkeypatch.setattr
    )
    with pytest.raises(Conflict, match="z: was edited"):
        desk.perform(fresh.patch)
    assert desk.state() == fresh.before | {"z": file("typed\n")}


def test_ctrl_c_takes_the_apply_back(fresh, monkeypatch):
    desk, presses = fresh(), [signal.SIGINT]

    def press(_, to):
        if to == "z" and presses:
            signal.default_int_handler(presses.pop(), None)

    before_each(["rename"], press, monkeypatch.setattr)
    with pytest.raises(KeyboardInterrupt):
        desk.perform(fresh.patch)
    assert desk.state() == fresh.before


def test_a_second_apply_waits_for_the_first_and_then_sees_its_work(desk):
    prepared, errors = desk.prepare({"a": "second\n"}), []

    def second():
        try:
            Desk(desk.root, desk.scanner).perform(prepared)
        except Conflict as error:
            errors.append(error)

    with locked():
        (thread := threading.Thread(target=second)).start()
        thread.join(0.3)
        assert thread.is_alive() and desk.state() == {}
        desk.write({"a": "first\n"})
    thread.join()
    assert errors and desk.read("a") == "first\n"


def test_a_large_patch_that_outgrows_its_room_leaves_nothing(desk):
    desk.write({f"d/{n}": "old\n" for n in range(40)})
    start = desk.state()
    prepared = desk.prepare({f"d/{n}": "new\n" * (1 << 20 if n == 30 else 1) for n in range(40)})

    def fails():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
        with pytest.raises(RemitError, match=r"too large: d/30.*Nothing of it is left"):
            desk.perform(prepared)

    assert not is_killed(desk, fails, lambda *_: False)
    assert desk.state() == start
    desk.perform(prepared)
    assert [desk.read(f"d/{n}")[:4] for n in range(40)] == ["new\n"] * 40
