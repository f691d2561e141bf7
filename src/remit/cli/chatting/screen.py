"""A chat on a terminal: streamed Markdown, a line for each tool call, and a live line with the cost."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text
from rich.theme import Theme

from remit.chat.events import (
    Answer,
    Answered,
    Asked,
    Called,
    ChangedFile,
    ChatEvent,
    Ended,
    Notice,
    Patched,
    Said,
    Writing,
)
from remit.cli.chatting import keyboard, lines
from remit.cli.chatting.markup import INDENT, Indented, last_part, markdown, settled_length
from remit.cli.chatting.questions import Questions, show_files
from remit.cli.options import is_interactive
from remit.core.job import dollars
from remit.core.terminal import inert, one_line

_SHORT_DIFF_LINES = 40  # a longer one that applied by itself is left to /diff
# Rich's own give code a black background, which suits no light terminal.
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})


class Screen:
    streams = True

    def __init__(self, *, undo: str) -> None:
        """`undo` is what the user types to take a task back."""
        self.console = Console(
            stderr=not sys.stdout.isatty(), highlight=False, markup=False, emoji=False, theme=_THEME
        )
        self.outputs: list[tuple[str, str]] = []  # of the last turn's calls
        self.last_files: tuple[ChangedFile, ...] = ()  # of the last patch
        self._undo = undo
        self._held: list[Notice] | None = []  # between turns, when the prompt has the screen
        self._live = self._new_live()
        self._spinner = Spinner("dots", style="cyan")
        self._calls: dict[str, Called] = {}
        self._printed = self._tail = self._cost = ""  # the reply that is arriving, in two parts
        self._budget_usd = self._began = 0.0
        self._last_kind = ""
        self._shown: set[str] = set()  # the diffs that a question has shown

    @contextmanager
    def turn(self, spent_usd: float, budget_usd: float) -> Iterator[None]:
        self._budget_usd, self._began, self._last_kind = budget_usd, time.monotonic(), "prompt"
        self._cost = f"{dollars(spent_usd)} of {dollars(budget_usd)}"
        self.outputs, self._calls, self._printed, self._tail = [], {}, "", ""
        with keyboard.echo(is_on=False):
            self._start_live()
            held, self._held = self._held or [], None
            for notice in held:
                self.show(notice)
            try:
                yield
            finally:
                self._live.stop()
                self._held = []

    def show(self, event: ChatEvent) -> None:
        match event:
            case Writing():
                self._take_text(event.text, settled_length(event.text))
            case Said():
                self._take_text(event.text, len(event.text))
                self._printed, self._cost = "", f"{dollars(event.spent_usd)} of {dollars(self._budget_usd)}"
            case Called():
                self._calls[event.id] = event
            case Answered() if call := self._calls.pop(event.id, None):
                self._show_call(call, event)
            case Notice() if self._held is not None:
                self._held.append(event)
            case Notice():
                self._print("notice", Indented(Text(inert(event.text), "yellow")))
            case Patched():
                self._show_patch(event)
            case Ended():
                self._take_text(self._printed + self._tail, len(self._printed + self._tail))
                if event.detail:
                    style = "red" if event.state == "failed" else "yellow"
                    self._print("end", Indented(Text(inert(event.detail), style)))

    def ask(self, asked: Asked, is_open: Callable[[], bool]) -> Answer | None:
        if not (is_interactive() and keyboard.is_ours()):
            show_files(self.console, asked.files)
            return None
        self._live.stop()
        self._shown, self._last_kind = {file.diff for file in asked.files}, "question"
        answer = Questions(self.console, is_open).ask(asked)
        self._start_live()
        return answer

    def _take_text(self, text: str, settled: int) -> None:
        if not text.startswith(self._printed):  # the request was sent again
            self._printed = ""
        new, self._tail = text[len(self._printed) : settled], text[max(settled, len(self._printed)) :]
        if new.strip():
            self._printed += new
            self._print("", Indented(markdown(new)))

    def _show_call(self, call: Called, result: Answered) -> None:
        self.outputs.append((title := lines.call_line(call), result.text))
        room = self.console.width - len(INDENT) - 4
        ending = one_line(lines.result_line(result), max(room // 3, room - len(title)))
        mark = ("✗ ", "red") if lines.has_failed(result) else ("✓ ", "green")
        line = Text.assemble(mark, one_line(title, max(room - len(ending), 8)), "  ", (ending, "dim"))
        line.no_wrap, line.overflow = True, "ellipsis"
        self._print("call", line)

    def _show_patch(self, patched: Patched) -> None:
        self.last_files = patched.files
        style = "bold green" if patched.status == "applied" else "bold yellow"
        self._print("", Text(lines.patch_line(patched, self._undo), style))
        was_shown = self._shown.issuperset(file.diff for file in patched.files)
        most = 0 if was_shown else None if patched.status == "dry_run" else _SHORT_DIFF_LINES
        show_files(self.console, patched.files, most)

    def _print(self, kind: str, what: RenderableType) -> None:
        """Lines of one kind stand together."""
        if not kind or kind != self._last_kind:
            self.console.print()
        self._last_kind = kind
        self.console.print(what)

    def _new_live(self) -> Live:
        return Live(
            console=self.console,
            transient=True,
            refresh_per_second=12,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def _start_live(self) -> None:
        self._live = self._new_live()
        self._live.update(_Drawn(self._status))
        self._live.start()

    def _status(self) -> RenderableType:
        doing = next(
            map(lines.call_line, list(self._calls.values())), "writing" if self._tail else "thinking"
        )
        facts = f"  {time.monotonic() - self._began:.0f} s · {self._cost} · Ctrl-C stops"
        line = Text.assemble(one_line(doing, max(self.console.width - len(facts) - 6, 8)), (facts, "dim"))
        line.no_wrap, line.overflow = True, "ellipsis"
        self._spinner.text = line
        blank, tail = Text(), last_part(self._tail, self.console.height, self.console.width)
        growing: list[RenderableType] = (
            [blank, Indented(markdown(tail), max(self.console.height - 5, 1))] if tail.strip() else []
        )
        return Group(*growing, blank, self._spinner)


class _Drawn:
    """Made anew each time that the live part of the screen is drawn."""

    def __init__(self, make: Callable[[], RenderableType]) -> None:
        self.__rich__ = make
