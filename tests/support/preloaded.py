"""Runs `remit` as a fork of a process that has imported it, which halves the cost of most tests.

Only the quick run uses it, and only for plain commands. In `scripts/test --all` each starts afresh.
"""

import atexit
import gc
import importlib
import marshal
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from tests.support.fake_secrets import token

# It stands where the command would: it hands over its streams, and ends with the fork's status.
_STAND_IN = """
import _socket, marshal, posix, sys
line = _socket.socket(_socket.AF_UNIX)
line.connect(sys.argv[1])
streams = b"".join(each.to_bytes(4, sys.byteorder) for each in range(3))
line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
line.sendall(marshal.dumps((sys.argv[2:], posix.environ, posix.getcwd(), posix.umask(0))))
posix._exit(line.recv(1)[0])
"""
_PACKAGES = "agent apps brain chat cli core gate jobs ledger models policy qa secrets workspace"
_HEAVY = ("sql", "stores", "fleet", "price_list", "android", "web", "chatting", "serve", "mcp", "acp")
_READ_AT_START = ("PYTHON", "LC_", "LD_", "TZ")
_PROJECT = Path(__file__).parents[2]
_start = None


def launcher(env):
    """What goes before the command, or nothing if only a new process would show the same."""
    is_plain = env.get("LANG") == "C.UTF-8" and not any(name.startswith(_READ_AT_START) for name in env)
    if _start and is_plain:
        return [sys.executable, "-I", "-S", "-c", _STAND_IN, _start(os.readlink("/proc/thread-self/ns/mnt"))]
    return []


@contextmanager
def in_use(rules_cache):
    global _start
    with ExitStack() as stack:
        # A test may move into a mount namespace of its own, which an earlier process would not see.
        _start = cache(lambda _mounts: stack.enter_context(_running(rules_cache)))
        yield
        _start = None


@contextmanager
def _running(rules_cache):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/line")
        listener.listen()
        with subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno()), rules_cache],
            cwd=_PROJECT,
            env={"HOME": folder, "LANG": "C.UTF-8"},
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            listener.close()
            try:
                yield f"{folder}/line"
            finally:
                process.kill()


def _load(rules_cache):
    for package in _PACKAGES.split():
        _load_all(importlib.import_module(f"remit.{package}"))
    importlib.import_module("remit.effects.http").warm_up()
    scanner = importlib.import_module("remit.secrets.scanner")
    rules = scanner.vendor_rules(Path(rules_cache))
    assert list(rules.spans(token("linear").encode()))
    scanner.vendor_rules = lambda _cache: rules
    gc.freeze()


def _load_all(package):
    for found in pkgutil.iter_modules(package.__path__):
        if found.name not in _HEAVY:
            module = importlib.import_module(f"{package.__name__}.{found.name}")
            if found.ispkg:
                _load_all(module)


def _serve(listener):
    """Returns only in a fork, which has taken a stand-in's place."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        line, _ = listener.accept()
        if not os.fork():
            break
        line.close()
    listener.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(line, 1, 3)[1]
    with line.makefile("rb") as request:
        sys.argv, env, folder, mask = marshal.load(request)
    if command := os.fork():
        _report_the_end(command, line)
    line.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.environ.clear()
    os.environb.update(env)
    os.chdir(folder)
    os.umask(mask)
    tempfile.tempdir = None


def _report_the_end(command, line):
    def end_with_the_stand_in():
        line.recv(1)
        with suppress(ProcessLookupError):
            os.kill(command, signal.SIGKILL)

    threading.Thread(target=end_with_the_stand_in, daemon=True).start()
    try:
        line.send(bytes([os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]) % 256]))
    finally:
        os._exit(0)


def _run():
    """Ends as Python does, less the freeing of every object, which would copy all of the shared memory."""
    try:
        importlib.import_module("remit.cli.main").main()
    except SystemExit as end:
        if not isinstance(end.code, int):
            raise
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(end.code)


if __name__ == "__main__":
    del sys.path[0]
    __package__ = None  # or click would name the program after this module
    _load(sys.argv[2])
    _serve(socket.socket(fileno=int(sys.argv[1])))
    _run()
