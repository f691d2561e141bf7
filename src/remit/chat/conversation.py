"""A chat's messages, and the agent that works on them at one desk."""

import posixpath
from collections.abc import Callable, Sequence

import msgspec

from remit.agent.extension import Quoted
from remit.agent.loop import given_up
from remit.chat.desk import Desk
from remit.chat.entering import model_since
from remit.chat.events import Answered, Called, Said, View, Writing
from remit.core.conversation import Message, Reply, ToolCall, ToolResult, UserText
from remit.core.sources import Source
from remit.gate.model_line import ModelLine
from remit.gate.transcript import Transcript
from remit.jobs.attachments.attachment import Attachment
from remit.jobs.attachments.quoting import joined
from remit.jobs.equipment import Equipment
from remit.jobs.first_message import first_message
from remit.ledger.jobs import find_owner


class Conversation:
    def __init__(self, desk: Desk, view: View, keep_step: Callable[[bool], None]) -> None:
        self._desk, self._view, self._record = desk, view, desk.gate.record
        since = model_since(self._record.ledger, self._record.job)
        self.transcript = transcript = Transcript(self._record, 1, desk.screen, model_since=since)
        self.written: set[str] = set()  # by name, as against by a command
        chat = find_owner(self._record.ledger, self._record.job)
        transcript.listener = self._show
        on_text = (lambda text: view.show(Writing(text))) if view.streams else None
        self._line = ModelLine(transcript, desk.terms, chat.budget_usd, chat.spent_usd, on_text)
        self._equipment = Equipment(
            chat.workspace,
            desk.order,
            transcript,
            desk.graph,
            desk.mirror.listing(),
            edits=not desk.is_read_only,
            is_chat=True,
        )
        self.agent = self._equipment.agent(
            self._line, desk.gate, desk.tree, desk.store, desk.max_steps, keep_step
        )

    def close(self) -> None:
        self._line.close()

    def say(self, words: str, notes: list[str], attached: Sequence[Attachment]) -> None:
        self.give_up_calls()
        message, sources = joined(*self.message(words, notes), attached)
        self.transcript.tell(message, "follow" if self.has_begun else "task", sources=sources)

    @property
    def has_begun(self) -> bool:
        return bool(self.transcript.messages)

    def give_up_calls(self) -> None:
        for result in given_up(self.transcript):
            self.transcript.tell(result)

    def message(self, words: str, notes: list[str]) -> tuple[UserText, list[Source]]:
        parts = [*(f"[{note}]" for note in notes), words]
        if self.has_begun:
            return UserText("\n\n".join(parts)), [Source("follow-up")]
        task = "\n\n".join([*parts[:-1], f"The user says:\n{words}"])
        return first_message(
            Quoted(*self._desk.about(self.transcript)), self._equipment.sections(words), task
        )

    def note(self, text: str) -> None:
        self.transcript.tell(UserText(f"[{text}]"), "note")

    def show_open_calls(self) -> None:
        for call in self.transcript.unanswered():
            self._view.show(_called(call))
        self._note_writes()

    def _show(self, message: Message) -> None:
        show_message(self._view, self.transcript, message)
        if isinstance(message, Reply):
            self._note_writes()

    def _note_writes(self) -> None:
        for call in self.transcript.unanswered():
            if call.name in ("edit", "write") and isinstance(arguments := _called(call).arguments, dict):
                self.written.add(posixpath.normpath(str(arguments.get("path"))))


def show_message(view: View, transcript: Transcript, message: Message) -> None:
    if isinstance(message, Reply):
        view.show(Said(message.text, find_owner(transcript.record.ledger, transcript.record.job).spent_usd))
        for call in transcript.unanswered():
            view.show(_called(call))
    elif isinstance(message, ToolResult):
        view.show(Answered(message.call_id, message.text, message.is_error))


def _called(call: ToolCall) -> Called:
    try:
        return Called(call.id, call.name, msgspec.json.decode(call.arguments))
    except (ValueError, RecursionError):
        return Called(call.id, call.name, call.arguments)
