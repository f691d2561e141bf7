"""A goal to a saved flow: the agent drafts it against the live app, and only a replay that passed is kept."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from remit.agent import qa_tools
from remit.agent.loop import Agent
from remit.agent.qa_tools import QaTools, Saved
from remit.brain.graph import Graph
from remit.brain.listing import list_files
from remit.chat.entering import enter
from remit.chat.flow_file import FlowFile
from remit.chat.opening import Options, open_chat
from remit.core.conversation import UserText
from remit.core.errors import Blocked, Failed, RemitError, ToolError, UsageError
from remit.core.sources import Source
from remit.core.terminal import one_line
from remit.effects.local_folder import local_folder
from remit.gate.command_rows import Ask
from remit.gate.model_line import ModelLine
from remit.gate.record import Record
from remit.gate.transcript import Screen, Transcript
from remit.jobs import exclusions
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.request import Request
from remit.jobs.submit import Submission
from remit.jobs.terms import terms_for
from remit.ledger.batches import CALL_PREFIX
from remit.ledger.jobs import find_owner, is_taken
from remit.ledger.log import Ledger
from remit.policy.effects import Standing
from remit.qa.android.apk import application_id
from remit.qa.credentials import checked_name, owner_of
from remit.qa.format.suite import Suite, read_suite
from remit.qa.gate import FlowGate
from remit.qa.planning.rehearsal import Rehearsal
from remit.qa.planning.sights import application_ids, screens_in
from remit.qa.planning.vetting import Scope
from remit.qa.results import FlowResult
from remit.qa.run import Wishes, target_of
from remit.secrets.redactor import Redactor
from remit.workspace.plain_folder import repository_or_folder, stand_in_for
from remit.workspace.snapshot import Snapshot

COMMAND = "remit qa plan"
_MAX_STEPS = 60


class Wanted(NamedTuple):
    goal: str
    app: str = ""
    name: str = ""
    credentials: tuple[str, ...] = ()


class Planned(NamedTuple):
    path: str  # from the workspace's root
    text: str
    run: Path  # the folder of the replay that passed
    spent_usd: float


def plan_flow(
    wanted: Wanted, options: Options, wishes: Wishes, ask: Ask | None, announce: Callable[[str], None]
) -> Planned:
    """Raises Blocked while an approval is open. The same call then goes on from any draft."""
    with ExitStack() as stack:
        ledger = Ledger()
        stack.callback(ledger.database.close)
        planning = _Planning(stack, ledger, wanted, options, ask)
        try:
            return planning.carry_out(wishes, announce)
        except RemitError as error:
            error.message, error.hint = planning.record.scrub((error.message, error.hint))
            raise


class _Planning:
    def __init__(
        self, stack: ExitStack, ledger: Ledger, wanted: Wanted, options: Options, ask: Ask | None
    ) -> None:
        self._stack, self._wanted, self._can_ask = stack, wanted, ask is not None
        row, self._model = open_chat(ledger, options)
        self._row = replace(row, id=CALL_PREFIX + os.urandom(6).hex(), task=COMMAND, updated=row.created)
        self._root, self._settings = Path(row.workspace), load_settings()
        base = stand_in_for(repository_or_folder(self._root))[0].commit("HEAD")
        request = Request(id=row.id, task="", folder=row.workspace, privacy=row.privacy, read_only=True)
        site, order = Submission(request, self._model, base=base).plan(ledger.grants(row.workspace))
        self.record = Record(ledger, self._row.id, Redactor(site.scanner, order.salt))
        self._max_steps = repo_config.lower(min(self._settings.max_steps, _MAX_STEPS), order.max_steps)
        self._screen: Screen | None = None
        if excludes := exclusions.in_force(self._model.provider, self._settings, self._root, order):
            snapshot = stack.enter_context(closing(Snapshot(base)))
            self._screen = stack.enter_context(
                closing(exclusions.withheld(excludes, site, snapshot, base.oid))
            )
        # Its questions belong to the command, so that the same command finds their answers.
        standing = Standing(local_only=row.privacy == "local_only")
        self._gate = FlowGate(Record(ledger, "", self.record.redactor), standing, self._root, ask, COMMAND)
        self._planned: Planned | None = None

    def carry_out(self, wishes: Wishes, announce: Callable[[str], None]) -> Planned:
        self._announce = announce
        wanted, excludes = self._wanted, self._screen.excludes if self._screen else None
        database = local_folder(self._root, "brain") / "graph.db"
        with Graph(database, self._root, list_files(self._root), excludes=excludes) as graph:
            screens = screens_in(graph, wanted.goal)
            app = wanted.app.strip() or self._only_app(graph, wishes.packages)
        try:
            owner_of(app)
        except UsageError:
            raise UsageError(f"{one_line(app)} is no application id and no http or https address.") from None
        scope = Scope(app, tuple(map(checked_name, wanted.credentials)), screens.links)
        title = one_line(self.record.redact(wanted.goal), 80)
        self._file = FlowFile(self._gate, wanted.name, title, key=(wanted.goal, scope[:2]))
        self._rehearsal = Rehearsal(self._stack, self._gate, scope, wishes, self._file.path, title)
        with suppress(Saved):
            if draft := self._file.take_draft():
                announce("A draft has waited for your approval.")
                with suppress(ToolError):
                    self._save(draft, self._rehearsal.read(draft))
            is_web = self._rehearsal.is_web
            task = qa_tools.task(wanted.goal, app, screens.text, wanted.credentials, is_web=is_web)
            announce(f"{self._model.label} will operate {app}, and read the text on its screens.")
            self._draft(task, screens.paths)
        assert self._planned
        return self._planned

    def _only_app(self, graph: Graph, packages: Sequence[Path]) -> str:
        """That of the APK to install, else of the saved flows, else of the build script."""
        apps = set(map(application_id, packages))
        for flow in () if packages else read_suite(self._root, []).flows:
            with suppress(RemitError):
                apps.add(target_of(flow)[1])
        if len(apps := apps or application_ids(graph)) != 1:
            found = f"This workspace has several: {', '.join(sorted(apps))}. " * bool(apps)
            hint = f"{found}Give --app com.example.shop, or --app http://localhost:3000."
            raise UsageError("remit can't tell which app is meant.", hint)
        return apps.pop()

    def _draft(self, task: str, paths: list[str]) -> None:
        """It ends by raising: Saved, if all went well."""
        launched = self._rehearsal.attempt(self._rehearsal.read("- launchApp"))
        if launched.status != "passed":
            raise RemitError(f"The app didn't start, so no model was asked. {launched.message}")
        enter(self.record, row := self._row)
        transcript = Transcript(self.record, 1, self._screen)
        first = UserText(f"{task}\n\nThe app has just been launched. {self._rehearsal.screen()}")
        sources = [Source("task"), Source("screen"), *(Source("graph", path) for path in paths)]
        transcript.tell(first, "task", sources=sources)
        terms = terms_for(self._model, row.workspace, local_only=row.privacy == "local_only")
        line = self._stack.enter_context(closing(ModelLine(transcript, terms, row.budget_usd, 0)))
        tools = QaTools(self._rehearsal, self._save, can_ask=self._can_ask)
        try:
            Agent(
                transcript, line, tools, qa_tools.SPECS, self._max_steps, lambda _: None, qa_tools.SYSTEM
            ).work()
        except (Blocked, Failed) as stop:
            if stop.reason == "step_limit":
                stop.message, stop.hint = f"No flow passed in {self._max_steps} steps.", "Narrow the goal."
            elif stop.reason == "budget":
                stop.hint = "No flow was saved. `--budget USD` sets what one may cost."
            raise
        said = one_line(transcript.last_words(), 2000)
        raise Failed("no_flow", "No flow was saved." + f" The model says: {said}" * bool(said))

    def _save(self, steps: str, suite: Suite) -> FlowResult:
        text = self._rehearsal.text_of(steps)
        self._file.require_no_secret(text)
        try:
            result, folder = self._rehearsal.replay(suite, self._announce)
        except Blocked as waiting:
            self._file.keep_draft(steps)
            waiting.hint += " The draft is kept, so no model is asked again if it passes."
            raise
        if result.status != "passed":
            return result.flows[0]
        self._file.save(text)
        ledger, job = self.record.ledger, self.record.job
        spent = find_owner(ledger, job).spent_usd if is_taken(ledger, job) else 0.0
        self._planned = Planned(self._file.path, text, folder, spent)
        raise Saved
