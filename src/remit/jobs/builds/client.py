"""Have a workspace's build keeper do something, starting it if there is none."""

import os
import tempfile
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import msgspec

from remit.core.errors import Blocked, RemitError, UsageError
from remit.effects import channel, processes
from remit.effects.locks import FileLock
from remit.gate import command_rows, trust
from remit.gate.command_rows import Ask
from remit.jobs.builds.output import followed
from remit.jobs.builds.requests import BuildFolder, Call, Reply, Wish
from remit.jobs.queue.dispatch import own_environment, plain_environment
from remit.ledger.log import Ledger
from remit.workspace.builds.outcome import Ran

_PATIENCE_SECONDS = 7 * 86400  # the keeper holds each command to its own timeout


def fulfil(
    ledger: Ledger, folder: BuildFolder, wish: Wish, ask: Ask | None, show: Callable[[str], None] | None
) -> Ran:
    """The caller holds the folder's turn. `show` gets the output as it comes, redacted."""
    while True:
        if not (reply := _call(folder, wish, show)):
            trust.require(ledger.grants(wish.root), wish.root, None)
            raise RemitError("The process that runs builds ended early.", "Try again, or with --clean.")
        if reply.ran:
            return reply.ran
        assert reply.failure
        status, reason, message, hint = msgspec.structs.astuple(reply.failure)
        if not reason:
            raise (UsageError if status == UsageError.exit_status else RemitError)(message, hint)
        if reason != "approval":
            raise Blocked(reason, message, hint)
        waiting = command_rows.newest_question(ledger, reply.owner)
        if not (ask and waiting):
            raise Blocked(reason, message, f"{hint} Then run this command again within an hour.")
        command_rows.ask_now(ledger, waiting, ask)


def stop(folder: BuildFolder) -> None:
    """Returns once the keeper and all its processes have ended. The caller holds the folder's turn."""
    with suppress(ConnectionError, FileNotFoundError):
        channel.ask(folder.socket, b"", _PATIENCE_SECONDS)
    with closing(FileLock(folder.lock)) as lock:
        lock.acquire()


def _call(folder: BuildFolder, wish: Wish, show: Callable[[str], None] | None) -> Reply | None:
    folder.path.mkdir(exist_ok=True)
    for left in folder.path.glob("caller-*"):  # by one that was killed
        left.unlink()
    with (
        tempfile.NamedTemporaryFile(dir=folder.path, prefix="caller-") as file,
        closing(FileLock(Path(file.name))) as lock,
        open(file.name, "rb") as output,
        followed(output, show) if show else nullcontext(),
    ):
        lock.acquire()
        request = msgspec.msgpack.encode(Call(wish, own_environment(), file.name))
        # One that has printed something has begun the build, which is then not run twice.
        if not (answer := _ask(folder, request)) and not os.path.getsize(file.name):
            _start(folder)
            answer = _ask(folder, request)
    return msgspec.msgpack.decode(answer, type=Reply) if answer else None


def _ask(folder: BuildFolder, request: bytes) -> bytes:
    try:
        return channel.ask(folder.socket, request, _PATIENCE_SECONDS)
    except (ConnectionError, FileNotFoundError):
        return b""


def _start(folder: BuildFolder) -> None:
    with closing(FileLock(folder.lock)) as lock:
        lock.acquire()  # the last one may still be ending
        folder.socket.unlink(missing_ok=True)
        with closing(channel.Listener(folder.socket)) as listener:
            env = plain_environment(os.environ)
            processes.spawn("remit.jobs.builds.keeper", str(folder.path), env, listener.fileno())
