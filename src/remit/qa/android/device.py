"""One device's shell. A command that fails is told apart from a device that has gone."""

import re
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from remit.core.devices import OnDevice
from remit.core.errors import RemitError
from remit.core.home import state_dir
from remit.core.interrupts import interruptible
from remit.core.terminal import one_line
from remit.core.ui import Bounds
from remit.effects.android.adb import Adb, Finished, NoAnswer, Words, shell_line
from remit.effects.locks import FileLock, try_to_lock
from remit.gate.asking import AskingGate
from remit.gate.devices import act
from remit.ledger.log import digest
from remit.qa.android.attached import READY, Attached, attached, choose
from remit.qa.driver import ActionFailed, DeviceLost

# `am` and `pm` report much of what goes wrong with exit status 0.
_COMPLAINT = re.compile(
    r"^(Error\b|Failure\b|Failed\b|Exception\b|Security exception|java\.\S+Exception).*", re.M
)
_ENDED = "remit-status:"
_TURN_POLL_SECONDS = 0.2


def soon(condition: Callable[[], bool], seconds: float = 10) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


class Device:
    def __init__(self, adb: Adb, listed: Attached) -> None:
        self.adb, self.listed, self.serial = adb, listed, listed.serial

    def reserve(self, on_wait: Callable[[str], None] | None = None) -> FileLock:
        """Two runs on one screen would tap and type into each other's apps. With `on_wait`, it waits."""
        name = digest(ascii((self.adb.env.get("ADB_SERVER_SOCKET"), self.serial)).encode())[:16]
        if lock := try_to_lock(folder := state_dir() / "devices" / name):
            return lock
        if not on_wait:
            raise RemitError(f"Another run of remit is using {self.serial}.", "Wait, or name another device.")
        on_wait(f"Waiting for {self.serial}, which another run of remit is using.")
        while not (lock := try_to_lock(folder)):
            with interruptible():
                time.sleep(_TURN_POLL_SECONDS)
        return lock

    def run(self, *arguments: str, seconds: float = 60, feed: bytes = b"") -> Finished:
        try:
            finished = self.adb.run("-s", self.serial, *arguments, seconds=seconds, feed=feed)
        except NoAnswer:
            raise DeviceLost(f"{self.serial} gave no answer in {seconds:.0f} seconds.") from None
        if finished.status:
            self.require_present()
        return finished

    def ask(self, *commands: Words) -> str:
        """All that they print, whether or not they succeed."""
        return self._shell(shell_line(commands, past_failures=True)).text

    def do(self, *commands: Words, seconds: float = 60) -> str:
        """In one round trip, up to the first that fails."""
        finished = self._shell(shell_line(commands), seconds)
        complaints = [each[0] for each in _COMPLAINT.finditer(finished.text)]
        if finished.status or complaints:
            why = one_line(complaints[-1] if complaints else finished.text, 300)
            raise ActionFailed(
                f"`{' '.join(commands[-1][:2])}` failed on {self.serial}: {why or 'no reason'}"
            )
        return finished.text

    def do_privately(self, *commands: Words) -> Finished:
        """Through stdin, since any user of this machine can read a program's arguments."""
        return self._shell("sh", feed=f"{shell_line(commands)}\n".encode())

    def _shell(self, line: str, seconds: float = 60, feed: bytes = b"") -> Finished:
        """adb 29 exits with 0 when the device goes away, so the shell itself says how it ended."""
        finished = self.run("shell", f"{line} ; echo {_ENDED}$?", seconds=seconds, feed=feed)
        output, ended, status = finished.output.rpartition(_ENDED.encode())
        if not (ended and status.strip().isdigit()):
            raise self.lost()
        return Finished(int(status), output, finished.errors)

    def read(self, command: Words) -> bytes:
        """Its output byte for byte. adb gives no exit status that way."""
        return self.run("exec-out", shell_line([command])).output

    def push(self, file: Path, destination: str) -> None:
        if (pushed := self.run("push", str(file.absolute()), destination, seconds=600)).status:
            raise ActionFailed(f"{file.name} can't be copied to {self.serial}: {one_line(pushed.text, 200)}")

    def require_present(self) -> None:
        """A device that is back under a new transport has lost its log and its driver meanwhile."""
        try:
            now = next((each for each in attached(self.adb) if each.serial == self.serial), None)
        except RemitError:
            now = None
        if not now or now.state != READY or now.transport != self.listed.transport:
            raise self.lost()

    def lost(self) -> DeviceLost:
        return DeviceLost(f"The connection to {self.serial} was lost.", "Check `remit devices`.")

    @cached_property
    def display(self) -> Bounds | None:
        """Upright. A size that overrides the physical one comes last."""
        sizes = re.findall(r"size: (\d+)x(\d+)", self.ask(["wm", "size"]))
        return Bounds(0, 0, *map(int, sizes[-1])) if sizes else None

    @cached_property
    def api_level(self) -> int:
        level = self.ask(["getprop", "ro.build.version.sdk"])
        return int(level) if level.isdecimal() else 0


def chosen_device(gate: AskingGate, adb: Adb, wanted: str) -> Device:
    return Device(adb, choose(act(gate, OnDevice("list"), lambda: attached(adb)), wanted))
