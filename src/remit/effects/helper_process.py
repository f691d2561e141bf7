"""A second interpreter that answers calls. If it crashes, hangs or fills its memory, the caller goes on."""

import marshal
import os
import resource
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

_INHERITED = ("PYTHON", "HOME", "LANG", "LC_")  # and so no key
_MAX_MEMORY = 4 << 30
_STUCK_SECONDS = 30


class HelperLost(Exception):
    pass


class Helper:
    """It runs `module`, which calls `serve`. A fork would inherit locks that other threads hold."""

    def __init__(self, module: str) -> None:
        env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        self._process = subprocess.Popen(
            # -P keeps the current folder off the import path.
            [sys.executable, "-P", "-m", module, str(os.getpid())],
            env=env | {"PYTHONHASHSEED": "0"},  # the same call then gives the same bytes
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def call(self, request: object, seconds: float) -> Any:
        """Of plain values. If this raises, for whatever reason, the process has been ended."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        try:
            _send(requests, request)
            (waiting := select.poll()).register(replies, select.POLLIN)
            if not waiting.poll(seconds * 1000):
                raise HelperLost(f"it took over {seconds:.0f} seconds")
            return _receive(replies)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | EOFError | ValueError):
                raise HelperLost("its process crashed") from None
            raise

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass


def serve(answer: Callable[[Any], object]) -> None:
    """In the helper. It ends with its caller, however that ends."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # it is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    threading.Thread(target=_watch, args=(int(sys.argv[1]),), daemon=True).start()
    try:
        while True:
            _send(sys.stdout.buffer, answer(_receive(sys.stdin.buffer)))
    finally:
        os._exit(1)


def _watch(caller: int) -> None:
    """Native code that never returns keeps this thread from running, and the alarm then ends the process."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    while os.getppid() == caller:
        signal.alarm(_STUCK_SECONDS)
        time.sleep(0.25)
    os._exit(1)


def _send(pipe: IO[bytes], value: Any) -> None:
    data = marshal.dumps(value)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))
