"""A process that keeps a workspace's build sandbox between commands, and with it Gradle's daemon.

It ends when it has been idle for a while, when it is asked to, when a build's caller goes away, and when the
workspace loses its trust or its folder is removed.
"""

import os
import select
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from remit.core import interrupts
from remit.core.errors import Blocked, RemitError, explain
from remit.core.home import cache_dir
from remit.core.terminal import valid_unicode
from remit.effects import files
from remit.effects.channel import Listener
from remit.effects.locks import FileLock
from remit.gate import command_rows, trust
from remit.gate.record import Record
from remit.jobs.builds.desk import BuildDesk
from remit.jobs.builds.requests import RELEASE, BuildFolder, Call, Reply, Wish
from remit.jobs.queue.dispatch import Answer
from remit.jobs.queue.intake import take_environment
from remit.jobs.salt import installation_salt
from remit.ledger.batches import CALL_PREFIX
from remit.ledger.jobs import open_approvals
from remit.ledger.log import Ledger
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner

IDLE_SECONDS = 15 * 60
_APPROVAL_SECONDS = 3600
_LOOK_SECONDS, _IDLE_LOOK_SECONDS = 0.2, 1


class Keeper:
    """Its approvals belong to a row of the ledger. While one waits, a file names the row and the step."""

    def __init__(self, folder: BuildFolder) -> None:
        self._folder = folder
        self._desk: BuildDesk | None = None
        self._record: Record | None = None
        self._owner, self._step = _new_owner(), _token()
        with suppress(OSError, ValueError):
            self._owner, self._step = folder.waiting.read_text().split()

    @property
    def may_linger(self) -> bool:
        return bool(self._desk and self._desk.may_linger)

    def is_wanted(self) -> bool:
        """While it is idle."""
        return self._folder.socket.exists() and (not self._desk or self._desk.is_allowed())

    def answer(self, wish: Wish, write: Callable[[str], object]) -> Reply:
        """`write` gets the output as it comes."""
        with suppress(OSError):
            if time.time() - self._folder.waiting.stat().st_mtime > _APPROVAL_SECONDS:
                self._move_on()
        try:
            reply = Reply(ran=self._ready(wish).run(wish, self._step, write))
        except Exception as caught:
            error = explain(caught)
            reason = error.reason if isinstance(error, Blocked) else ""
            redact = self._record.redact if self._record else valid_unicode
            if error is not caught:
                self.close()  # its sandbox may be in the middle of a command
            if error is not caught and not isinstance(caught, OSError):
                files.write_whole(
                    trace := self._folder.path / "traceback.txt", redact(traceback.format_exc()).encode()
                )
                error.hint = f"{trace} shows where."
            failure = Answer(error.exit_status, reason, redact(error.message), redact(error.hint))
            reply = Reply(failure=failure, owner=self._owner)
            if reason == "approval":
                files.write_whole(self._folder.waiting, f"{self._owner} {self._step}".encode())
                return reply
        self._move_on()
        return reply

    def close(self) -> None:
        desk, self._desk = self._desk, None
        if desk:
            desk.close()

    def _ready(self, wish: Wish) -> BuildDesk:
        if not (self._desk and self._desk.catch_up(wish)):
            self.close()
            self._desk = BuildDesk(self._record_for(wish), wish, self._folder)
        return self._desk

    def _record_for(self, wish: Wish) -> Record:
        ledger = self._record.ledger if self._record else Ledger()
        self._record = Record(ledger, self._owner, Redactor(Scanner({}, cache_dir()), installation_salt()))
        command_rows.enter(self._record, "remit build", wish.root)
        return self._record

    def _move_on(self) -> None:
        """The next wish is a new one: no answer so far holds for it, and no question is left open."""
        if self._folder.waiting.exists():
            ledger = self._record.ledger if self._record else Ledger()
            for seq, approval in open_approvals(ledger).items():
                if approval.job == self._owner:
                    ledger.append("answer", {"approved": False, "note": ""}, job=self._owner, ref=seq)
            self._folder.waiting.unlink()
        self._owner, self._step = self._owner if self._desk else _new_owner(), _token()


def serve(folder: BuildFolder, listener: Listener) -> None:
    interrupts.listen(SIGTERM="cancel", SIGHUP="cancel")
    with closing(FileLock(folder.lock)) as lock, closing(Keeper(folder)) as keeper, closing(listener):
        lock.acquire()
        with suppress(interrupts.Interrupted):
            while _is_called(listener, keeper) and _take_call(listener, keeper):
                os.utime(folder.path)


def _is_called(listener: Listener, keeper: Keeper) -> bool:
    for _ in range(IDLE_SECONDS // _IDLE_LOOK_SECONDS):
        with interrupts.interruptible():
            if select.select([listener], [], [], _IDLE_LOOK_SECONDS)[0]:
                return True
        if not keeper.is_wanted():
            break
    return False


def _take_call(listener: Listener, keeper: Keeper) -> bool:
    """False if it is time to end. An empty call asks for that."""
    with closing(listener.accept()) as caller:
        try:
            call = msgspec.msgpack.decode(caller.request, type=Call)
        except msgspec.DecodeError:
            return False
        if call.release != RELEASE:
            return False
        take_environment({os.fsdecode(name): os.fsdecode(value) for name, value in call.environment})
        with (
            open(call.caller, "a", buffering=1, encoding="utf-8", errors="replace") as output,
            _cancelled_with(Path(call.caller), call.wish.root),
        ):
            reply = keeper.answer(call.wish, output.write)
        caller.reply(msgspec.msgpack.encode(reply))
    return keeper.may_linger


@contextmanager
def _cancelled_with(caller: Path, workspace: str) -> Iterator[None]:
    """Or with the workspace's trust."""
    done = threading.Event()

    def watch() -> None:
        if done.wait(_LOOK_SECONDS):
            return
        with closing(FileLock(caller)) as lock, closing((ledger := Ledger()).database), suppress(RemitError):
            while not lock.acquire(wait=False):
                trust.require(ledger.grants(workspace), workspace, None)
                if done.wait(_LOOK_SECONDS):
                    return
        interrupts.request("cancel")

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _token() -> str:
    return os.urandom(6).hex()


def _new_owner() -> str:
    return CALL_PREFIX + _token()


if __name__ == "__main__":
    serve(BuildFolder(Path(sys.argv[1])), Listener(int(sys.argv[2])))
