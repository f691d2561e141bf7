"""`remit chat` on a terminal. The prompt comes first, and all else loads while the user types."""

import os
import signal
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import click

from remit.chat.opening import Options, own_chats, words_of
from remit.cli.chatting.enclosures import enclosed
from remit.cli.chatting.prompt import Prompt
from remit.cli.chatting.starting import opened
from remit.cli.options import Wanted
from remit.core.job import dollars
from remit.core.terminal import one_line
from remit.ledger.log import Ledger

if TYPE_CHECKING:
    from remit.cli.chatting.slash import Slash

COMMANDS = {
    "/diff": "Show the last turn's changes, or those set aside.",
    "/undo": "Take back the last task, or /undo ID.",
    "/output": "Show what the last turn's tool calls gave.",
    "/attach": "Add a file, an image or an issue to your next message: /attach PATH or URL.",
    "/detach": "Take back what is attached to your next message.",
    "/model": "Show the model, or /model PROVIDER/NAME.",
    "/cost": "Show what this chat has spent.",
    "/budget": "Set its total: /budget USD.",
    "/preview": "Show the request that /preview TEXT would send.",
    "/submit": "Hand the conversation to a background job: /submit [TASK].",
    "/help": "List commands and keys.",
    "/exit": "End the chat, as Ctrl-D does.",
}
_CHATS_IN_HISTORY = 20


class TerminalChat:
    def __init__(self, options: Options, wanted: Wanted) -> None:
        self._ledger, self._options = Ledger(), options
        self._facts, self._model = opened(self._ledger, options)
        self._attached = enclosed(self._ledger, self._facts, self._model, wanted, "")
        self._pool = ThreadPoolExecutor(1)
        self._loading: Future[Slash] | None = None

    def run(self, first: str | None) -> None:
        chats = own_chats(self._ledger, self._facts.workspace)[:_CHATS_IN_HISTORY]
        earlier = [words for chat in reversed(chats) for words in words_of(self._ledger, chat.id)]
        prompt = Prompt(earlier, COMMANDS, self._files)
        for number in (signal.SIGTERM, signal.SIGHUP):  # so that the private tree is removed
            signal.signal(number, lambda *_: sys.exit(1))
        self._greet()
        try:
            if self._options.resume is not None:
                self._slash().recall()
            if first:
                click.echo(f"› {one_line(first, 400)}")
                self._take(first)
            self._converse(prompt)
        finally:
            self._pool.shutdown()  # a signal inside `submit` leaves a thread that Python's exit never ends
            if self._loading and not self._loading.exception():
                self._slash().close()

    def _converse(self, prompt: Prompt) -> None:
        was_interrupted = False
        while True:
            click.echo()
            try:
                typed = prompt.read(self._aside(), self._load).strip()
            except EOFError:
                return
            except KeyboardInterrupt:
                if was_interrupted and not prompt.had_text:
                    return
                if was_interrupted := not prompt.had_text:
                    click.echo(_dim("Ctrl-C again, or Ctrl-D, ends the chat."))
                continue
            if typed in ("/exit", "/quit"):
                return
            if typed:
                was_interrupted = False
                self._take(typed)

    def _take(self, typed: str) -> None:
        try:
            self._slash().take(typed)
        except KeyboardInterrupt:  # while the chat still loads
            click.echo(_dim("  Stopped."))

    def _greet(self) -> None:
        options, facts = self._options, self._facts
        modes = [
            name.replace("_", "-")
            for name in ("read_only", "dry_run", "strict", "confirm", "no_sandbox")
            if getattr(options, name)
        ]
        modes += ["local_only"] * (facts.privacy == "local_only")
        home = os.path.expanduser("~") + "/"
        place = (
            "~/" + facts.workspace.removeprefix(home) if facts.workspace.startswith(home) else facts.workspace
        )
        click.echo(one_line(" · ".join([f"remit chat {facts.id}", self._model.label, place, *modes]), 400))
        click.echo(_dim("/help for commands, @ for files, Alt-Enter for another line."))
        if names := ", ".join(each.name for each in self._attached):
            click.echo(_dim(one_line(f"Attached to your first message: {names}", 400)))

    def _files(self) -> list[str]:
        if self._loading and self._loading.exception():  # the first message tells why
            return []
        return desk.mirror.listing() if (desk := self._slash().chat.seat.desk_if_any()) else []

    def _aside(self) -> str:
        is_loaded = self._loading and self._loading.done()
        facts = self._slash().chat.facts if is_loaded else self._facts
        return f"{dollars(facts.spent_usd)} of {dollars(facts.budget_usd)}"

    def _load(self) -> None:
        self._loading = self._loading or self._pool.submit(self._loaded)

    def _loaded(self) -> "Slash":
        from remit.chat.session import Chat
        from remit.cli.chatting.screen import Screen
        from remit.cli.chatting.slash import Slash

        screen = Screen(undo="/undo")
        chat = Chat(self._ledger, self._facts, self._model, self._options, screen)
        chat.seat.warm_up()
        return Slash(chat, screen, self._options, COMMANDS, self._attached)

    def _slash(self) -> "Slash":
        self._load()
        assert self._loading
        return self._loading.result()


def _dim(text: str) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, dim=True)
