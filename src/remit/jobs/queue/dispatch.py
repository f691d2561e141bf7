"""Reach this machine's workers: start one if need be, hand them an environment, and wake them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from remit import __version__
from remit.core.errors import Blocked, RemitError, UsageError
from remit.core.home import state_dir
from remit.effects import channel
from remit.effects.locks import FileLock
from remit.jobs.request import Request

HOME_VARIABLES = ("REMIT_HOME", "HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
FILE_VARIABLE_ENDINGS = ("_FILE", "_CREDENTIALS")
_PLAIN = (
    "PATH",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "PYTHONPATH",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
)
_PATIENCE_SECONDS = 120  # a worker's very first start compiles the secret rules

# Bytes, since a variable need not be text.
Environment = list[tuple[bytes, bytes]]


class Hand(Struct, frozen=True, tag=True):
    """Keep this environment in memory for these jobs."""

    jobs: list[str]
    environment: Environment


class Submit(Struct, frozen=True, tag=True):
    """Check and record a request whose environment was handed over."""

    request: Request


class Wake(Struct, frozen=True, tag=True):
    pass


class Answer(Struct, frozen=True):
    exit_status: int = 0
    reason: str = ""
    message: str = ""
    hint: str = ""


def workers_folder() -> Path:
    (folder := state_dir() / "workers").mkdir(exist_ok=True)
    return folder


def roster_lock() -> FileLock:
    """Held while a worker is looked for, starts or leaves, so that no job is left without one."""
    return FileLock(workers_folder() / "lock")


def live_workers() -> list[Path]:
    """The folder of each."""
    return [folder for folder in sorted(workers_folder().glob(f"{__version__}-*")) if _answers(folder)]


def _answers(folder: Path) -> bool:
    try:
        channel.ask(folder / "socket", b"", _PATIENCE_SECONDS)
    except (ConnectionError, FileNotFoundError):
        return False
    return True


def enlist() -> tuple[Path, channel.Listener]:
    """A place for a new worker. The caller holds the roster's lock."""
    from remit.effects import files

    for folder in workers_folder().glob("*-*"):
        if not _answers(folder):
            files.remove(folder)
    (folder := workers_folder() / f"{__version__}-{os.urandom(4).hex()}").mkdir()
    return folder, channel.Listener(folder / "socket")


def plain_environment(env: Mapping[str, str]) -> dict[str, str]:
    """What a process of remit's needs, and no credential."""
    plain = {name: env[name] for name in (*HOME_VARIABLES, *_PLAIN) if name in env}
    return plain | ({"REMIT_HOME": str(state_dir())} if env.get("REMIT_HOME") else {})


class Workers:
    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders

    def __bool__(self) -> bool:
        return bool(self._folders)

    def submit(self, request: Request) -> None:
        """A worker has its code loaded, which makes it the quicker one to record a job."""
        reply = self._ask(self._folders[0], Submit(request))
        if not reply:
            raise RemitError(
                "The worker ended before it answered.", "`remit status` shows whether it took the job."
            )
        answer = msgspec.json.decode(reply, type=Answer)
        if answer.exit_status == Blocked.exit_status:
            raise Blocked(answer.reason, answer.message, answer.hint)
        if answer.exit_status:
            raise (UsageError if answer.exit_status == UsageError.exit_status else RemitError)(
                answer.message, answer.hint
            )

    def tell(self, message: Hand | Wake) -> None:
        for folder in self._folders:
            self._ask(folder, message)

    def _ask(self, folder: Path, message: Hand | Submit | Wake) -> bytes:
        with suppress(ConnectionError, FileNotFoundError, TimeoutError):
            return channel.ask(folder / "socket", msgspec.json.encode(message), _PATIENCE_SECONDS)
        return b""


@contextmanager
def handing_over(job_ids: list[str], *, start: bool = True) -> Iterator[Workers]:
    """Inside, queue the jobs. The workers have this process's environment for them, and are woken after."""
    with closing(roster_lock()) as lock:
        lock.acquire()
        folders = live_workers() or ([_start_worker()] if start else [])
        workers = Workers(folders)
        workers.tell(Hand(job_ids, own_environment()))
    yield workers
    workers.tell(Wake())


def _start_worker() -> Path:
    from remit.effects import processes

    folder, listener = enlist()
    with closing(listener):
        processes.spawn(
            "remit.jobs.queue.worker", str(folder), plain_environment(os.environ), listener.fileno()
        )
    return folder


def own_environment() -> Environment:
    # A worker has another current folder.
    return [
        (
            name,
            os.path.abspath(value)
            if os.fsdecode(name).endswith(FILE_VARIABLE_ENDINGS) and os.path.isfile(value)
            else value,
        )
        for name, value in os.environb.items()
    ]
