"""A chat's private tree, and all that is made with it. It is made anew when what it stands on changes."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from remit.chat.folder import ChatFolder
from remit.core import saved
from remit.core.effects import ReadFile
from remit.core.errors import Failed, ToolError
from remit.core.patch import Patch
from remit.core.sources import Source
from remit.effects import files
from remit.gate.record import Record
from remit.gate.transcript import Transcript
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.doctor.first_run import require_pass
from remit.jobs.first_message import NOTES, Notes, about_project
from remit.jobs.request import CONFIG, Request
from remit.jobs.submit import Submission
from remit.jobs.terms import terms_for
from remit.jobs.workbench import Places, Workbench
from remit.jobs.working_files import UNTRACKED_LIMITS, WorkingFiles
from remit.models.providers import Model
from remit.policy.effects import Standing
from remit.secrets.redactor import Redactor
from remit.workspace.mirror import Mirror
from remit.workspace.plain_folder import repository_or_folder, stand_in_for
from remit.workspace.tree import Tree


class Desk:
    def __init__(
        self, record: Record, request: Request, model: Model, standing: Standing, pending: Patch
    ) -> None:
        self._record, self._stack = record, ExitStack()
        self._workspace = Path(request.folder)
        try:
            self._set_up(request, model, standing)
            self.is_read_only = request.read_only or bool(self.why_unmirrored)
            self.mirror.restore(() if self.is_read_only else pending)
        except BaseException:
            self.close()
            raise

    def _set_up(self, request: Request, model: Model, standing: Standing) -> None:
        record, folder, settings = self._record, ChatFolder(request.id), load_settings()
        self._rules = self._rules_now()
        if load_config(self._workspace).privacy == "local_only" and request.privacy != "local_only":
            hint = "End this chat, and start one with a local model."
            raise Failed("local_only", f"{CONFIG} now asks for local_only, so nothing was sent.", hint)
        repository, self.why_unmirrored = stand_in_for(repository_or_folder(self._workspace))
        self.base = base = repository.commit("HEAD")
        site, self.order = Submission(request, model, base=base).plan(record.ledger.grants(request.folder))
        record.redactor = Redactor(site.scanner, self.order.salt)
        self.terms = terms_for(model, request.folder, local_only=request.privacy == "local_only")
        self.max_steps = repo_config.lower(settings.max_steps, self.order.max_steps)
        self._remove_trees(folder)
        self._stack.callback(self._remove_trees, folder)
        places = Places(folder.trees, folder.trees / "git")
        bench = Workbench(
            self._stack, record, site, self.order, self.terms, settings, places, base.oid, standing
        )
        self.gate, self.store, self.screen, self.graph = bench.gate, bench.store, bench.screen, bench.graph
        self.tree = Tree.in_best_tier(bench.trees / "tree", bench.sources)
        self._stack.callback(self.tree.stop)
        if not request.no_sandbox:
            require_pass(self.tree.tier, bench.trees / "self-test")
        on_excluded: Callable[[Path], None] = bench.screen.add if bench.screen else lambda _: None
        self.mirror = Mirror(self.tree, bench.store, bench.trees / "baselines", on_excluded)
        self._working = WorkingFiles(self._workspace, self.mirror, site, bench.sources, bench.trees)

    def close(self) -> None:
        self._stack.close()

    def catch_up(self) -> list[str] | None:
        """The files that the user has changed since the last time. None if the desk must be made anew."""
        return self._working.catch_up() if self._rules_now() == self._rules else None

    def notices(self) -> list[str]:
        granted = self._record.ledger.grants(str(self._workspace))
        found = repo_config.inert_notices(load_config(self._workspace), granted)
        if self.why_unmirrored:
            found.append(
                f"{self.why_unmirrored}, so the agent sees none of its files. Start in a project's folder."
            )
        if self._working.has_too_many_untracked:
            found.append(
                f"The agent sees no untracked file, since they pass {UNTRACKED_LIMITS}. "
                "Add some to .gitignore."
            )
        return found

    def about(self, transcript: Transcript) -> tuple[str, list[Source]]:
        notes = Notes(NOTES, "")
        with suppress(ToolError):
            found = self.tree.perform(ReadFile(NOTES))
            notes = Notes(found.path, "" if found.is_folder else saved.loose_text(found.data))
        return about_project(self.mirror.listing(), notes, self.order, transcript, runs_checks=False)

    def _rules_now(self) -> tuple[object, ...]:
        return load_config(self._workspace), load_settings(), self._record.ledger.grants(str(self._workspace))

    def _remove_trees(self, folder: ChatFolder) -> None:
        with suppress(OSError):  # a sandbox of a killed run may still be ending
            files.remove(folder.trees)
