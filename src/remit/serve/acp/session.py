"""One thread of an editor. It is a served chat, whose turns run in a process of their own."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from acp import RequestError, schema
from acp.interfaces import Client

from remit.chat.events import Asked, Ended, Said
from remit.core.errors import RemitError, explain
from remit.core.job import Job
from remit.core.terminal import inert
from remit.jobs.attachments.gathering import Answer
from remit.ledger.jobs import is_taken
from remit.serve import approvals, chats
from remit.serve.acp import markup, prompts
from remit.serve.acp.updates import Update, Updates, event_of, remark
from remit.serve.bridge import Bridge
from remit.serve.chat_journal import Heard, Journal, Settled
from remit.serve.errors import NotFound
from remit.serve.setup import Setup
from remit.serve.tokens import Face
from remit.serve.visit import Visit

EDITOR = Face(name="acp", role="approver")
_KINDS: dict[Answer, schema.PermissionOptionKind] = {
    "yes": "allow_once",
    "always": "allow_always",
    "no": "reject_once",
}
Result = TypeVar("Result")


class Session:
    def __init__(self, chat_id: str, setup: Setup, bridge: Bridge, editor: Client) -> None:
        self.id, self.setup, self._bridge, self._editor = chat_id, setup, bridge, editor
        self.root = Path(setup.roots[0])
        self.mode, self.is_busy, self.is_cancelled = "default", False, False
        # For the next turn. The chat keeps them from then on.
        self.budget: float | None = None
        self.model: str | None = None
        self._journal, self._position, self._updates = Journal(chat_id), 0, Updates(self.root)
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._loop = asyncio.get_running_loop()

    async def do(self, operation: Callable[[Visit], Result]) -> Result:
        return await self._bridge.change(EDITOR, lambda visit: operation(replace(visit, setup=self.setup)))

    def chat(self, visit: Visit) -> Job | None:
        """None before its first prompt."""
        return visit.chat(self.id) if is_taken(visit.ledger, self.id) else None

    def begun(self, visit: Visit) -> Job:
        if not (chat := self.chat(visit)):
            raise RemitError("This chat has not begun.")
        return chat

    async def say(self, text: str) -> None:
        await self._show([remark(text)])

    async def explain(self, error: Exception) -> None:
        self._bridge.log_if_bug(error)
        await self.say(str(explain(error)))

    def cancel(self) -> None:
        self.is_cancelled = True
        self._bridge.rooms.stop(self.id)
        self._withdraw(self._questions)

    async def catch_up(self, *, with_prompts: bool = False) -> None:
        """With what happened while no turn of this process ran."""
        while entries := self._journal.after(self._position):
            for entry in entries:
                self._position, event = entry["n"], event_of(entry)
                if isinstance(event, Heard) and with_prompts:
                    await self._show(
                        [schema.UserMessageChunk(content=schema.TextContentBlock(text=event.text))]
                    )
                await self._show(self._updates.of(event, self._position))

    async def turn(self, blocks: Sequence[prompts.Block] | None) -> Ended:
        """With no blocks, the last turn goes on."""
        news: asyncio.Queue[tuple[str | None, int]] = asyncio.Queue()

        def listener(text: str | None) -> None:
            self._loop.call_soon_threadsafe(news.put_nowait, (text, self._journal.end()))

        with self._bridge.rooms.listening(self.id, listener):
            try:
                start = await self.do(lambda visit: self._begin(visit, blocks))
                self.budget = self.model = None
                return await self._follow(news, start)
            except asyncio.CancelledError:  # nobody would watch the turn
                self.cancel()
                raise
            finally:
                self._withdraw(self._questions)

    def _begin(self, visit: Visit, blocks: Sequence[prompts.Block] | None) -> int:
        chat = self.chat(visit)
        asked = chats.Prompt(
            prompt=None if blocks is None else prompts.words_of(blocks, self.root),
            chat=chat.id if chat else None,
            model=self.model,
            budget=self.budget,
            read_only=self.mode == "read-only" or None,
            dry_run=self.mode == "dry-run" or None,
        )
        gather = partial(prompts.attachments_of, blocks or (), visit.ledger, _FromThread(self, self._loop))
        _, start = chats.begin_turn(visit, asked, self.id, gather)
        if self.is_cancelled:  # before there was a turn to stop
            visit.rooms.stop(self.id)
        return start

    async def _follow(self, news: asyncio.Queue[tuple[str | None, int]], start: int) -> Ended:
        last_reply = 0
        while True:
            text, position = await news.get()
            if text is not None and position >= last_reply:  # or else the whole reply has been shown
                await self._show(self._updates.writing(text))
            while text is None and (entries := self._journal.after(self._position)):
                for entry in entries:
                    self._position, event = entry["n"], event_of(entry)
                    await self._show(self._updates.of(event, self._position))
                    match event:
                        case Said():
                            last_reply = self._position
                        case Asked() if not self.is_cancelled:
                            self._questions[event.approval.id] = asyncio.create_task(self._settle(event))
                        case Settled():
                            self._withdraw([event.id])
                        case Ended() if self._position > start:
                            return event

    async def _settle(self, asked: Asked) -> None:
        approval = asked.approval
        choices: dict[Answer, str] = {"yes": "Allow once"}
        if approval.category == "destructive":  # an editor may be set to allow all that it is asked
            choices = {}
            await self.say(
                f"This is destructive, so no editor can allow it. Run `remit approve {approval.id}` "
                "in a terminal, or use the console, and the turn goes on."
            )
        elif approval.hosts:
            choices["always"] = f"Always allow {', '.join(approval.hosts)} in this workspace"
        try:
            if not (answer := await self.ask(self._updates.question(asked), choices)):
                return
            given = approvals.Answer(approved=answer != "no", remember=answer == "always")
            if not given.approved:
                self._updates.denied.add(approval.id)
            self._questions.pop(approval.id, None)  # it must not be withdrawn half-way
            with suppress(NotFound):  # it has been answered elsewhere
                await self.do(lambda visit: approvals.answer_approval(visit, approval.id, given))
        except (RequestError, ValueError):
            await self.say(f"The editor gave no answer. Run `remit approve {approval.id}`, or stop the turn.")
        except (RemitError, OSError) as error:
            await self.explain(error)
            self.cancel()

    async def ask(self, call: schema.ToolCallUpdate, choices: dict[Answer, str]) -> Answer | None:
        """None, and the turn is cancelled, unless the user denied it or took one of the choices."""
        offered: dict[Answer, str] = {**choices, "no": "Deny"}
        options = [
            schema.PermissionOption(option_id=answer, kind=_KINDS[answer], name=inert(name))
            for answer, name in offered.items()
        ]
        reply = await self._editor.request_permission(session_id=self.id, tool_call=call, options=options)
        for answer in offered:
            if answer == getattr(reply.outcome, "option_id", None) and not self.is_cancelled:
                return answer
        self.cancel()
        return None

    def _withdraw(self, approval_ids: Iterable[str]) -> None:
        for approval_id in list(approval_ids):
            if task := self._questions.pop(approval_id, None):
                task.cancel()

    async def _show(self, updates: Iterable[Update]) -> None:
        for update in updates:
            await self._editor.session_update(session_id=self.id, update=update)


class _FromThread:
    """The user, for what asks before a turn begins: an image, or an issue to fetch."""

    def __init__(self, session: Session, loop: asyncio.AbstractEventLoop) -> None:
        self._session, self._loop = session, loop

    def tell(self, text: str) -> None:
        asyncio.run_coroutine_threadsafe(self._session.say(text), self._loop).result()

    def ask(self, question: str, always: str = "") -> Answer:
        call = schema.ToolCallUpdate(
            tool_call_id=f"consent-{os.urandom(4).hex()}",
            title=markup.without_images(inert(question)),
            kind="other",
        )
        choices: dict[Answer, str] = {"yes": "Allow once"}
        if always:
            choices["always"] = always.capitalize()
        asking = self._session.ask(call, choices)
        return asyncio.run_coroutine_threadsafe(asking, self._loop).result() or "no"
