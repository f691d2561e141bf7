"""What the user types into a chat: a /command, or words for the agent."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence

import click
from msgspec.structs import replace
from rich.text import Text

from remit.chat import handing_on, undo
from remit.chat.opening import Options, usable_model, words_of
from remit.chat.session import Chat
from remit.cli.chatting.enclosures import enclosed, handed_on, picked
from remit.cli.chatting.markup import Indented, markdown
from remit.cli.chatting.questions import show_files
from remit.cli.chatting.screen import Screen
from remit.cli.chatting.starting import trusting
from remit.cli.options import Wanted
from remit.core.errors import RemitError, UsageError, explain
from remit.core.job import dollars
from remit.core.paths import named
from remit.core.terminal import inert, one_line
from remit.jobs.attachments.attachment import Attachment
from remit.jobs.request import checked_text
from remit.models.images import abridged

_COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)
_KEYS = {
    "Enter": "Send. Alt-Enter, or \\ and Enter, adds a line.",
    "Up, Ctrl-R": "Earlier messages.",
    "@": "Complete a file's name.",
    "Ctrl-C": "Stop the turn.",
}


class Slash:
    def __init__(
        self,
        chat: Chat,
        screen: Screen,
        options: Options,
        commands: Mapping[str, str],
        attached: Sequence[Attachment],
    ) -> None:
        self.chat, self._screen, self._options, self._commands = chat, screen, options, commands
        self._console = screen.console
        self._attached = [*attached]  # to the next message

    def close(self) -> None:
        self.chat.close()
        if self.chat.facts.task:
            self._say(
                f"Spent {dollars(self.chat.facts.spent_usd)}. `remit chat --continue` takes it up again.",
                "dim",
            )

    def take(self, typed: str) -> None:
        try:
            if not (command := _COMMAND.fullmatch(typed)):
                self._turn(checked_text(typed, "message", "fix the failing test"))
            elif command[1] in self._commands:
                action: Callable[[str], None] = getattr(self, "_" + command[1][1:])
                action((command[2] or "").strip())
            else:
                raise UsageError(f"There is no command {command[1]}.", "/help lists them.")
        except (RemitError, OSError) as error:
            self._say(self.chat.record.redact(str(explain(error))), "red")
        except (KeyboardInterrupt, click.Abort):
            self._say("Stopped.", "yellow")

    def recall(self) -> None:
        """Where an earlier chat stood."""
        for words in words_of(self.chat.ledger, self.chat.id)[-1:]:
            self._console.print(Text(f"\n› {one_line(words, 400)}\n", "dim"))
        self._console.print(Indented(markdown(handing_on.last_reply(self.chat))))
        if files := self.chat.pending_files():
            self._say(
                f"Its changes to {named([file.path for file in files])} are set aside for the next turn.",
                "yellow",
            )

    def _turn(self, words: str) -> None:
        chat, facts = self.chat, self.chat.facts
        attached = enclosed(chat.ledger, facts, chat.model, Wanted(), words, self._attached)
        self._attached = []
        with self._screen.turn(facts.spent_usd, facts.budget_usd):
            ended = chat.turn(words, attached)
        if ended.reason == "terminated":
            sys.exit(ended.exit_status)
        self.chat.seat.warm_up()

    def _attach(self, typed: str) -> None:
        chat = self.chat
        if typed:
            names = [str(chat.root / each[1:]) if each.startswith("@") else each for each in _names(typed)]
            self._attached = picked(chat.ledger, chat.facts, chat.model, names, self._attached)
        if self._attached:
            self._say(f"Attached to your next message: {named([each.name for each in self._attached])}")
        else:
            self._say("Nothing is attached. Give a file or an issue: /attach PATH or URL.")

    def _detach(self, _: str) -> None:
        self._attached = []
        self._say("Nothing is attached to your next message.")

    def _diff(self, _: str) -> None:
        if files := self.chat.pending_files():
            self._say("Set aside for the next turn. /undo drops them.", "yellow")
        elif not (files := self._screen.last_files):
            self._say("This chat has changed nothing since it was opened.")
        show_files(self._console, files)

    def _undo(self, task_id: str) -> None:
        if not task_id and (files := self.chat.pending_files()):
            self.chat.drop_pending()
            self._say(f"Dropped the changes to {named([file.path for file in files])}, which were set aside.")
        elif self._options.read_only or self._options.dry_run:
            raise RemitError("This chat writes nothing.", "Run `remit undo` in your shell.")
        else:
            self._say(undo.undo(self.chat.ledger, self.chat.root, task_id or None).message)

    def _output(self, _: str) -> None:
        for title, text in self._screen.outputs:
            self._say(one_line(title, 400), "bold")
            self._say(text)
        if not self._screen.outputs:
            self._say("The last turn called no tool.")

    def _model(self, name: str) -> None:
        chat, is_local = self.chat, self.chat.facts.privacy == "local_only"
        if name:
            model = trusting(
                chat.ledger,
                chat.root,
                name,
                lambda: usable_model(chat.ledger, chat.root, name, local_only=is_local),
                local_only=is_local,
            )
            chat.switch_to(model)
            chat.seat.warm_up()
        self._say(f"{chat.model.label} at {chat.model.base_url}")

    def _cost(self, _: str) -> None:
        facts, ledger = self.chat.facts, self.chat.ledger
        usages = [usage for each in ledger.events(facts.id, "outcome") if (usage := each.facts.get("usage"))]
        fresh, cached, written, output = (
            sum(usage.get(name, 0) for usage in usages)
            for name in ("input", "cache_read", "cache_write", "output")
        )
        self._say(
            f"{dollars(facts.spent_usd)} of {dollars(facts.budget_usd)} in this chat, "
            f"{dollars(ledger.spent_today())} today.\n"
            f"{len(usages)} requests: {fresh + cached + written:,} tokens in "
            f"({cached:,} from the cache), {output:,} out."
        )

    def _budget(self, usd: str) -> None:
        try:
            total = float(usd.removeprefix("$"))
        except ValueError:
            raise UsageError("Give the total in US dollars, as in /budget 2.50.") from None
        self.chat.set_budget(total)
        self._say(f"The budget is {dollars(total)}.")

    def _preview(self, words: str) -> None:
        body = self.chat.preview(words or "(your next message)", self._attached)
        self._say(abridged(json.dumps(json.loads(body), indent=1, ensure_ascii=False)))
        self._say(f"Nothing was sent. These {len(body):,} bytes would go to {self.chat.model.label}.", "bold")

    def _submit(self, task: str) -> None:
        from remit.jobs.queue.queueing import queue_job

        if self._options.dry_run:
            raise RemitError("This chat is a dry run, so it starts no job.")
        request, unseen = handing_on.as_job(self.chat, task, self._options)
        if unseen:
            self._say(
                f"A job starts from your last commit, without your changes to {named(unseen)}.", "yellow"
            )
            if not click.confirm("Submit it anyway?"):
                return
        chat = self.chat
        attached = handed_on(chat.ledger, chat.facts, chat.model, request.id, task, self._attached)
        job = queue_job(chat.ledger, replace(request, attachments=attached), start_worker=True)
        self._attached = []
        self._say(
            f"Job {job.id} is queued, with {dollars(job.budget_usd)} of its own. See `remit watch {job.id}`."
        )

    def _help(self, _: str) -> None:
        self._say("\n".join(f"{name:12}{meaning}" for name, meaning in {**self._commands, **_KEYS}.items()))

    def _exit(self, _: str) -> None:
        raise UsageError("/exit takes nothing after it.")

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(Indented(Text(inert(text), style, overflow="fold")))


def _names(typed: str) -> list[str]:
    """One as it stands, or several as a shell would read them, which is how a terminal drops files."""
    try:
        return [typed] if os.path.lexists(os.path.expanduser(typed.removeprefix("@"))) else shlex.split(typed)
    except ValueError:
        return [typed]
