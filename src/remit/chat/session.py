"""One chat, from turn to turn. A turn is one task: the agent works, and its changes become one patch."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from remit.chat import endings
from remit.chat.asking import Asker
from remit.chat.conversation import Conversation
from remit.chat.delivery import Delivery, described
from remit.chat.desk import Desk
from remit.chat.events import ChangedFile, Ended, Notice, Patched, View
from remit.chat.folder import ChatFolder, Pending
from remit.chat.opening import Options, checked_total
from remit.chat.patching import Conflict, Refused
from remit.chat.tasks import new_task_id, recover
from remit.core import interrupts
from remit.core.errors import Blocked, Failed, RemitError, ToolError
from remit.core.event import Event
from remit.core.home import cache_dir
from remit.core.interrupts import Interrupted, interruptible
from remit.core.job import Job
from remit.core.paths import named
from remit.core.terminal import one_line
from remit.gate.record import Record
from remit.jobs import exclusions
from remit.jobs.request import Request
from remit.jobs.salt import installation_salt
from remit.jobs.settings import load_settings
from remit.ledger.jobs import find_owner, is_taken
from remit.ledger.log import Ledger
from remit.models.providers import Model
from remit.policy.effects import Standing
from remit.secrets import known
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner

_MAX_DELIVERIES = 3  # a patch that is refused or conflicts goes back to the agent
_UNREMARKABLE = ("cache", "dependencies", "ignored", "stand-in", "git directory", "from your checkout")
Result = TypeVar("Result")


class Chat:
    def __init__(self, ledger: Ledger, chat: Job, model: Model, options: Options, view: View) -> None:
        self.id, self.root, self.model = chat.id, Path(chat.workspace), model
        self.ledger, self._options, self._view = ledger, options, view
        self._folder = ChatFolder(chat.id)
        if not (lock := self._folder.try_lock()):
            raise RemitError(f"Chat {chat.id} is open in another terminal.", "End it there first.")
        self._lock = lock
        scanner = Scanner(known.from_environment(os.environ), cache_dir())
        self.record = Record(ledger, chat.id, Redactor(scanner, installation_salt()))
        self._asker = Asker(self.record, view)
        self._pending = self._folder.pending() or Pending("", "")
        self._pool = ThreadPoolExecutor(1)
        self._warming: Future[Desk] | None = None
        self._desk: Desk | None = None
        self._talk: Conversation | None = None
        self._looked_at = -1  # the tree's version
        self._told: set[str] = set()
        self._edited: set[str] = set()  # by the user, since the agent was last told
        self.last_patch: Patched | None = None
        try:
            self._enter(chat)
        except BaseException:
            self.close()
            raise

    def _enter(self, chat: Job) -> None:
        if not is_taken(self.ledger, chat.id):
            self._update(**msgspec.to_builtins(chat))
        elif (chat.budget_usd, chat.privacy) != (self.facts.budget_usd, self.facts.privacy):
            self._update(budget_usd=chat.budget_usd, privacy=chat.privacy)
        if self.model.label != self.facts.model:
            self.switch_to(self.model)
        self.ledger.listener = self._pass_on_notice
        if notice := recover(self.ledger, self.root):
            self._view.show(Notice(notice))

    @property
    def facts(self) -> Job:
        return find_owner(self.ledger, self.id)

    def close(self) -> None:
        self._pool.shutdown()
        self._clear_desk()
        self._lock.close()

    def warm_up(self) -> None:
        """Make the private tree while the user types."""
        if not self._desk and not self._warming:
            self._warming = self._pool.submit(self._new_desk)

    def files(self) -> list[str]:
        """For completion, from any thread. It waits until the private tree is there."""
        return desk.mirror.listing() if (desk := self._desk or self._warmed()) else []

    def turn(self, words: str | None) -> Ended:
        """Without words, the last turn goes on from where it stopped."""
        interrupts.listen(SIGINT="cancel", SIGTERM="cancel", SIGHUP="cancel")
        stop: RemitError | Interrupted | None = None
        try:
            self._begin(words)
            self._work()
        except (RemitError, Interrupted) as error:
            stop = error
            self._after_stop(error)
        finally:
            interrupts.stop_listening()
        facts, answer = self.facts, self._talk.transcript.last_words() if self._talk and not stop else ""
        ended = endings.ended(facts, stop, answer, self.last_patch)
        self._view.show(ended := msgspec.structs.replace(ended, detail=self.record.redact(ended.detail)))
        return ended

    def preview(self, words: str) -> bytes:
        """The request that these words would send."""
        desk, talk = self._ready()
        return talk.agent.draft(talk.message(self.record.redact(words), self._notes(desk, talk))[0])

    def redacted(self, text: str) -> str:
        """Also without the values in the workspace's secret files, which the desk reads."""
        self._ready()
        return self.record.redact(text)

    def uncommitted(self) -> list[str]:
        return self._ready()[0].mirror.differing()

    def pending_files(self) -> tuple[ChangedFile, ...]:
        return described(self.record, self._pending.changes)

    def drop_pending(self) -> None:
        desk, talk = self._ready()
        self._asker.close_all()
        talk.give_up_calls()
        self._drop(desk, [change.path for change in self._pending.changes])
        talk.note("The user dropped the changes that you had not yet handed over.")
        self._update(reason=None)

    def set_budget(self, usd: float) -> None:
        self._update(budget_usd=checked_total(self.facts, usd))
        self._end_talk()

    def switch_to(self, model: Model) -> None:
        before, settings = self.facts, load_settings()
        old, new = (
            {
                line
                for lines in exclusions.patterns_by_origin(each, settings, self.root).values()
                for line in lines
            }
            for each in (before.model.partition("/")[0], model.provider)
        )
        if before.task and old != new and (new - old or any(line.startswith("!") for line in old - new)):
            problem = f"The chat so far may quote files that are excluded for {model.provider}."
            raise RemitError(problem, "Start a new chat with that model.")
        self._clear_desk()
        self.model = model
        self._update(model=model.label)

    def _begin(self, words: str | None) -> None:
        if words is None and not self.facts.reason:
            raise Failed("no_prompt", "Its last turn has ended.", "Give a prompt.")
        self.last_patch = None
        desk, talk = self._ready()
        if words is None:
            self._pending = self._pending if self._pending.task else Pending(new_task_id(), self.facts.task)
            talk.show_open_calls()
            return
        words = self.record.redact(words)
        self._asker.close_all()
        self._keep(Pending(new_task_id(), one_line(words), self._pending.changes))
        self.record.add("follow", {}, payload=words)
        self._update(reason="unfinished", task=self.facts.task or one_line(words))
        talk.say(words, self._notes(desk, talk))
        self._edited.clear()

    def _notes(self, desk: Desk, talk: Conversation) -> list[str]:
        excludes = desk.screen.excludes if desk.screen else lambda _: False
        edited = sorted(path for path in self._edited if not excludes(path))
        notes = [f"Since your last turn the user has changed {named(edited)}."] * bool(
            edited and talk.has_begun
        )
        if kept := [change.path for change in self._pending.changes]:
            notes.append(
                f"Your changes to {named(kept)} are still in your copy, and will be in this turn's patch."
            )
        if desk.why_unmirrored:
            notes.append("You can't see or change the user's files here. Your folder is an empty one.")
        elif desk.is_read_only:
            notes.append("This turn is read-only: change no file.")
        return notes

    def _work(self) -> None:
        assert self._desk and self._talk
        desk, talk = self._desk, self._talk
        for attempts_left in reversed(range(_MAX_DELIVERIES)):
            self._asking(talk.agent.work)
            try:
                self._deliver(desk, talk)
            except (Refused, Conflict, ToolError) as obstacle:
                self.record.notice(str(obstacle))
                if isinstance(obstacle, Conflict):
                    self._drop(desk, obstacle.paths)
                talk.note(endings.for_agent(obstacle))
                if not attempts_left:
                    raise Failed(
                        "conflict" if isinstance(obstacle, Conflict) else "refused", "Nothing was written."
                    ) from None
            else:
                self._update(reason=None)
                return

    def _deliver(self, desk: Desk, talk: Conversation) -> None:
        self._look(desk)
        if desk.is_read_only or not self._pending.changes:
            self._tell_left_out(desk)
            return
        delivery = Delivery(desk.gate, self.root, self._asker)
        self.last_patch = delivery.deliver(self._pending)
        self._drop(desk, [change.path for change in self._pending.changes])
        if delivery.note:
            talk.note(delivery.note)
        if self.last_patch:
            self._view.show(self.last_patch)
        self._tell_left_out(desk)

    def _tell_left_out(self, desk: Desk) -> None:
        assert self._talk
        for path, why in desk.mirror.left_out.items():
            if why not in _UNREMARKABLE or path in self._talk.written:
                self._tell_once(f"Left out of the patch ({why}): {path}")

    def _look(self, desk: Desk) -> None:
        """A read-only turn's commands change its own copy, and nothing else."""
        if desk.tree.version != self._looked_at and not desk.is_read_only:
            desk.mirror.look()
            self._looked_at = desk.tree.version
            self._keep(msgspec.structs.replace(self._pending, changes=desk.mirror.pending))

    def _keep_step(self, changed: bool) -> None:
        assert self._desk
        self._looked_at = -1 if changed else self._looked_at
        with suppress(ToolError):  # too much for a patch, but the agent may yet clean up
            self._look(self._desk)

    def _keep(self, pending: Pending) -> None:
        if pending != self._pending and not self._options.dry_run:
            self._folder.keep(pending)
        self._pending = pending

    def _drop(self, desk: Desk, paths: Iterable[str]) -> None:
        desk.mirror.drop(paths)
        desk.mirror.refresh(())
        self._keep(msgspec.structs.replace(self._pending, changes=desk.mirror.pending))

    def _after_stop(self, stop: RemitError | Interrupted) -> None:
        interrupts.stop_listening()
        if not (desk := self._desk):
            return
        if isinstance(stop, Interrupted) or getattr(stop, "reason", "") == "sandbox":
            self._asker.close_all()
            desk.tree.stop()
            self._keep_step(True)
            self._clear_desk()
        if self._pending.changes and getattr(stop, "reason", "") != "approval":
            kept = named([change.path for change in self._pending.changes])
            self._view.show(
                Notice(self.record.redact(f"Its changes to {kept} are set aside for the next turn."))
            )

    def _ready(self) -> tuple[Desk, Conversation]:
        with interruptible():
            self._desk, self._warming = self._desk or self._warmed(), None
        edited = self._desk and self._desk.catch_up()
        if edited is None:
            self._clear_desk()
            self._desk = self._asking(self._new_desk)
        self._edited.update(edited or ())
        desk = self._desk
        assert desk
        self._looked_at = desk.tree.version
        for notice in desk.notices():
            self._tell_once(notice)
        self._talk = self._talk or Conversation(desk, self._view, self._keep_step)
        return desk, self._talk

    def _warmed(self) -> Desk | None:
        """One that could not be made is made again where the user can be told why, or asked."""
        warming = self._warming
        return warming.result() if warming and not warming.exception() else None

    def _new_desk(self) -> Desk:
        options = self._options
        request = Request(
            id=self.id,
            task="",
            folder=str(self.root),
            privacy=self.facts.privacy,
            read_only=options.read_only,
            no_sandbox=options.no_sandbox,
        )
        standing = Standing(
            dry_run=options.dry_run, strict=options.strict, confirm=options.confirm, is_chat=True
        )
        return Desk(self.record, request, self.model, standing, self._pending.changes)

    def _asking(self, step: Callable[[], Result]) -> Result:
        """The step goes on from its record once the user has answered."""
        while True:
            try:
                return step()
            except Blocked as waiting:
                self._asker.settle(waiting)

    def _clear_desk(self) -> None:
        self._end_talk()
        desk, self._desk, self._warming = self._desk or self._warmed(), None, None
        if desk:
            desk.close()

    def _end_talk(self) -> None:
        if self._talk:
            self._talk.close()
        self._talk = None

    def _update(self, **fields: object) -> None:
        self.record.add("job", {}, own=fields)

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.record.notice(text)

    def _pass_on_notice(self, event: Event) -> None:
        if event.kind == "notice" and event.job == self.id:
            self._view.show(Notice(event.facts["text"]))
