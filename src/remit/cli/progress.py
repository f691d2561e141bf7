"""A job's steps and spend on stderr: plain lines, and on a terminal a live line below them."""

import itertools
import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType

import click

from remit.core.event import Event
from remit.core.job import dollars
from remit.core.terminal import describe_action, one_line

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SAID_ONCE = ("connect ", "formatting")  # an install makes hundreds of connections


class Progress:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._colour = self._live and not os.environ.get("NO_COLOR")
        self._open: dict[int, tuple[str, float]] = {}  # actions under way, and what each reserved
        self._said: set[str] = set()  # since the last line that may repeat
        self._spent = self._budget = 0.0
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._spinner = threading.Thread(target=self._spin, daemon=True)

    def __enter__(self) -> "Progress":
        if self._live:
            self._spinner.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._ended.set()
        if self._live:
            self._spinner.join()
            self._write("\r\x1b[K")

    def catch_up(self, events: Sequence[Event]) -> None:
        """Take in the spend and budget of events that have been shown already."""
        self._spent = sum(event.usd for event in events)
        self._budget = next(
            (each.facts["budget_usd"] for each in reversed(events) if "budget_usd" in each.facts), 0.0
        )

    def show(self, event: Event) -> None:
        facts = event.facts
        match event.kind:
            case "job" if "task" in facts:
                self._budget = facts["budget_usd"]
                self._line(f"job {event.job} with {facts['model']}, budget {dollars(self._budget)}", "cyan")
            case "job":
                self._budget = facts.get("budget_usd", self._budget)
                if facts.get("state") == "running":  # what was under way in an earlier run stays spent
                    self._spent += sum(reserved for _, reserved in self._open.values())
                    self._open.clear()
            case "crash":
                self._line("its process died; going on from the last finished step", "yellow")
            case "question" if "number" in facts:
                self._line(f"request {facts['number']} waits: `remit approve {facts['id']}`", "yellow")
            case "notice":
                self._line(facts["text"], "yellow")
            case "check":
                how = "from an earlier job" if facts.get("cached") else facts.get("step")
                aside = f" ({how})" if how and how not in facts["on"] else ""
                self._line(f"tests on the {facts['on']}{aside}: {facts['summary']}", "cyan")
            case "action":
                self._began(event)
            case "outcome" if event.ref in self._open:
                self._finished(event, *self._open.pop(event.ref))

    def _began(self, event: Event) -> None:
        facts = event.facts
        match facts["action"]:
            case "model":
                text = "waiting for the model"
            case "service" | "guest":
                text = f"starting {facts['arguments']['name']}"
            case "guest_step":
                self._line(one_line(" ".join(facts["arguments"].values()), 100))
                return
            case "forward":
                text = f"lent port {facts['arguments']['port']}"
            case "format":
                text = "formatting"
            case action:
                text = describe_action(action, facts["arguments"])
        if facts["initiator"] == "remit" and facts["action"] in ("read", "output", "notify", "prepare"):
            return
        if facts["initiator"] == "browser" and "status" not in facts:  # a page makes hundreds of connections
            return
        if facts["initiator"] == "user":
            self._line(f"you: {facts['action']}", "cyan")
        elif facts["initiator"].startswith(("token:", "mcp", "acp")):
            self._line(f"{facts['initiator']}: {facts['action']}", "cyan")
        elif "status" not in facts:
            self._open[event.seq] = text, event.usd
        else:
            self._line(f"{one_line(text, 60)} ({facts['status']})", "yellow")

    def _finished(self, event: Event, text: str, reserved: float) -> None:
        self._spent += reserved + event.usd
        status = event.facts["status"]
        if text == "waiting for the model":
            if status != "ok":
                self._line(f"the model call failed: {event.facts.get('error', status)}", "yellow")
        elif not text.startswith(("tests on the ", "branch ")):
            ending = f"exit {code}" if status == "failed" and (code := event.facts["exit_code"]) else status
            self._line(text if status == "ok" else f"{one_line(text, 60)} ({ending})")

    def _line(self, text: str, colour: str | None = None) -> None:
        if not text.startswith(_SAID_ONCE):
            self._said.clear()
        elif text in self._said:
            return
        else:
            self._said.add(text)
        cost, text = f"{dollars(self._spent):>8}", one_line(text, self._width() - 11)
        if self._colour:
            cost, text = click.style(cost, dim=True), click.style(text, fg=colour)
        self._write(("\r\x1b[K" if self._live else "") + f"{cost}  {text}\n")

    def _spin(self) -> None:
        for frame in itertools.cycle(_SPINNER):
            if self._ended.wait(0.1):
                return
            doing = [text for text, _ in list(self._open.values())][-1:] or ["working"]
            spend = f"{dollars(self._spent)} of {dollars(self._budget)}, " if self._budget else ""
            status = f"{frame} {spend}{time.monotonic() - self._started:.0f} s: {doing[0]}"
            self._write(f"\r\x1b[K{one_line(status, self._width() - 2)}")

    def _width(self) -> int:
        return max(os.get_terminal_size(sys.stderr.fileno()).columns or 80, 20) if self._live else 200

    def _write(self, text: str) -> None:
        # A closed terminal or pipe must not end the job.
        with self._lock, suppress(OSError):
            sys.stderr.write(text)
            sys.stderr.flush()
