"""The process of one served chat. A turn needs a main thread for its signals, and owns a sandbox."""

import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec
from msgspec import Struct

from remit.chat.events import Asked, ChatEvent, Ended
from remit.chat.opening import Options
from remit.core import interrupts
from remit.core.actor import acting_as
from remit.core.errors import explain
from remit.core.event import Event
from remit.core.job import Job
from remit.effects.pair import Line
from remit.gate.acts import record_act
from remit.jobs.attachments.attachment import Attachment
from remit.ledger.log import Ledger
from remit.models.providers import Model
from remit.serve import limits
from remit.serve.chat_journal import Heard, Settled

if TYPE_CHECKING:
    from remit.chat.app_chat import AppChat
    from remit.chat.session import Chat

_LOOK_SECONDS = 0.05


class Opening(Struct, frozen=True):
    chat: Job
    model: Model
    options: Options
    apps: tuple[str, ...] = ()  # with either of these, it has no access to the repository
    tools: tuple[str, ...] = ()

    def encoded(self) -> bytes:
        return msgspec.json.encode(self, enc_hook=str)


class Say(Struct, frozen=True, tag=True):
    words: str | None
    attachments: tuple[Attachment, ...] = ()


class Stop(Struct, frozen=True, tag=True):
    pass


class _Remote:
    """The chat's screen. Answers reach it through the ledger, from wherever they are given."""

    streams = True

    def __init__(self, line: Line) -> None:
        self._line = line

    def show(self, event: ChatEvent | Heard | Settled) -> None:
        self._line.send(msgspec.json.encode(event))

    def ask(self, asked: Asked, is_open: Callable[[], bool]) -> None:
        self.show(asked)
        deadline = time.monotonic() + limits.ANSWER_SECONDS
        while is_open():
            if time.monotonic() > deadline:
                return
            with interrupts.interruptible():
                time.sleep(_LOOK_SECONDS)
        self.show(Settled(asked.approval.id))


class _Turns:
    def __init__(self, line: Line, opening: Opening) -> None:
        self._line, self._opening, self._view = line, opening, _Remote(line)
        self._waiting: queue.Queue[Say | None] = queue.Queue()
        self._said = self._ended = 0

    def run(self) -> None:
        interrupts.listen()
        threading.Thread(target=self._listen, daemon=True).start()
        ledger = Ledger()
        with acting_as(self._opening.chat.initiator), closing(self._open(ledger)) as chat:
            self._echo_prompts(ledger)
            while said := self._waiting.get():
                record_act(ledger, "prompt", {}, chat.id)
                if said.attachments:
                    cast("Chat", chat).turn(said.words, said.attachments)  # a limited token sends none
                else:
                    chat.turn(said.words)
                self._ended += 1

    def _open(self, ledger: Ledger) -> "Chat | AppChat":
        opening = self._opening
        if opening.apps or opening.tools:
            from remit.chat.app_chat import AppChat
            from remit.chat.reach import LimitedCatalog

            catalog = LimitedCatalog(Path(opening.chat.workspace), opening.apps, opening.tools)
            return AppChat(ledger, opening.chat, opening.model, opening.options, self._view, catalog)
        from remit.chat.session import Chat

        return Chat(ledger, opening.chat, opening.model, opening.options, self._view)

    def _echo_prompts(self, ledger: Ledger) -> None:
        """As the record has them, since only the chat's own redactor knows the workspace's secrets."""
        others = ledger.listener

        def listener(event: Event) -> None:
            if event.kind == "follow":
                self._view.show(Heard(msgspec.json.decode(ledger.payload(event.seq) or '""', type=str)))
            elif others:
                others(event)

        ledger.listener = listener

    def _listen(self) -> None:
        for message in self._line.messages():
            if isinstance(command := msgspec.json.decode(message, type=Say | Stop), Say):
                self._said += 1
                self._waiting.put(command)
            else:
                self._break_off("cancel")
        self._waiting.put(None)
        self._break_off("park")

    def _break_off(self, why: interrupts.Why) -> None:
        """A turn that has not begun yet would forget a single request."""
        while self._ended < self._said:
            if not interrupts.is_requested():
                interrupts.request(why)
            time.sleep(_LOOK_SECONDS)


def main() -> None:
    line = Line(int(sys.argv[2]))
    opening = msgspec.json.decode(
        sys.stdin.buffer.read(), type=Opening, dec_hook=lambda kind, text: kind(text)
    )
    try:
        _Turns(line, opening).run()
    except Exception as error:
        line.send(
            msgspec.json.encode(Ended("failed", "crash", str(explain(error)), "", opening.chat.spent_usd))
        )


if __name__ == "__main__":
    main()
