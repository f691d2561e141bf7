"""Run a program against the clock."""

import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bench.harness.isolation import children
from bench.harness.memory import Peak

Argv = list[str | Path]
QUIET_SECONDS, ENDING_SECONDS = 0.15, 30


class Failure(Exception):
    """What was to be timed is missing, or didn't do its work."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def installed(program: str) -> str:
    require(path := shutil.which(program), f"{program} is not on PATH")
    return path


@dataclass(frozen=True)
class Took:
    started: float
    s: float
    out: str
    cpu: float = 0  # seconds, with those of its children
    mb: float = 0  # of its largest process

    @property
    def json(self) -> Any:
        return json.loads(self.out)

    def holding(self, text: str) -> Self:
        require(text in self.out, f"{text!r} is not in the answer: {self.out[:300]!r}")
        return self


def timed(work: Callable[[], object]) -> Took:
    started, cpu = time.monotonic(), time.process_time()
    out = work()
    seconds, cpu = time.monotonic() - started, time.process_time() - cpu
    return Took(started, seconds, out if isinstance(out, str) else "", cpu)


def execute(
    argv: Argv,
    cwd: Path,
    env: dict[str, str],
    *,
    exits: tuple[int, ...] = (0,),
    weigh: bool = False,
    peak: Peak | None = None,
) -> Took:
    name, bystanders = Path(argv[0]).name, children(os.getpid())
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if weigh:  # a child's own count would begin at this process's size
            argv = [installed("time"), "--quiet", "--format=\n%M", *argv]
        started = time.monotonic()
        process = subprocess.Popen(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        with open(os.pidfd_open(process.pid)) as exited:
            while peak and not select.select([exited], [], [], 0.001)[0]:
                peak.sample([pid for pid in children(os.getpid()) if pid not in bystanders])
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        output, errors = out.read(), err.read()
    require(
        process.returncode in exits, f"{name} ended with {process.returncode}: {(output + errors)[-400:]}"
    )
    megabytes = int(errors.split()[-1]) / 1024 if weigh else 0
    return Took(started, seconds, output, usage.ru_utime + usage.ru_stime, megabytes)


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, ended or not."""
    with suppress(FileNotFoundError, ProcessLookupError):
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children(pid)))
    return 0


def come_to_rest(pid: int) -> None:
    before = None
    while before != (before := cpu_seconds(pid)):
        time.sleep(QUIET_SECONDS)


@contextmanager
def running(argv: Argv, cwd: Path, env: dict[str, str], **streams: Any) -> Iterator[subprocess.Popen]:
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL} | streams
    with subprocess.Popen(argv, cwd=cwd, env=env, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(ENDING_SECONDS)
            finally:
                process.kill()
