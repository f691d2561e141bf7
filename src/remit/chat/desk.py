"""A chat's private tree, and all that is made with it. It is made anew when what it stands on changes."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path

from remit.chat.folder import ChatFolder
from remit.chat.mirror import Mirror
from remit.chat.working_tree import Scan, WorkingTree
from remit.core.effects import ReadFile
from remit.core.errors import Failed, ToolError
from remit.core.home import cache_dir
from remit.core.patch import Patch
from remit.core.sources import Source
from remit.effects import files
from remit.effects.sandbox.watcher import signature
from remit.gate.model_line import Terms
from remit.gate.record import Record
from remit.gate.transcript import Transcript
from remit.jobs import keys, repo_config
from remit.jobs.config import load_config
from remit.jobs.doctor.first_run import require_pass
from remit.jobs.opening import NOTES, Notes, about_project
from remit.jobs.request import CONFIG, Request
from remit.jobs.settings import load_settings
from remit.jobs.submit import Submission
from remit.jobs.workbench import Places, Workbench
from remit.models.prices import price_for
from remit.models.providers import Model
from remit.policy.effects import Standing
from remit.secrets.files import is_secret_path
from remit.secrets.redactor import Redactor
from remit.workspace import kinds
from remit.workspace.plain_folder import MAX_UNTRACKED_FILES, PlainFolder, repository_or_folder, stand_in_for
from remit.workspace.tree import Tree

_MAX_UNTRACKED_BYTES = 1 << 30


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
        self._survey, self._host = site.survey, site.host
        record.redactor = Redactor(site.scanner, self.order.salt)
        key = keys.find(model, os.environ, settings)
        self.terms = Terms(
            model,
            key.value if key else None,
            price_for(model, settings.prices, cache_dir()),
            request.folder,
            request.privacy == "local_only",
            settings.daily_budget,
        )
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
        self._working = WorkingTree(bench.sources, bench.trees)
        self.has_too_many_untracked = False
        self._surroundings = self._surroundings_of(scan := self._working.scan())
        # The survey enters no untracked repository, but the mirror does.
        if unsurveyed := set(filter(is_secret_path, chain(*scan))).difference(site.survey.secret_files):
            site.survey.secret_files += unsurveyed
            site.scanner.learn(site.survey.known_secrets())
        self._bring_in(scan)

    def close(self) -> None:
        self._stack.close()

    def catch_up(self) -> list[str] | None:
        """The files that the user has changed since the last time. None if the desk must be made anew."""
        if self._rules_now() != self._rules or self._head() != self.base.oid:
            return None
        scan = self._working.scan()
        return self._bring_in(scan) if self._surroundings_of(scan) == self._surroundings else None

    def notices(self) -> list[str]:
        granted = self._record.ledger.grants(str(self._workspace))
        found = repo_config.inert_notices(load_config(self._workspace), granted)
        if self.why_unmirrored:
            found.append(
                f"{self.why_unmirrored}, so the agent sees none of its files. Start in a project's folder."
            )
        if self.has_too_many_untracked:
            limits = f"{MAX_UNTRACKED_FILES:,} files or {_MAX_UNTRACKED_BYTES >> 30} GB"
            found.append(
                f"The agent sees no untracked file, since they pass {limits}. Add some to .gitignore."
            )
        return found

    def about(self, transcript: Transcript) -> tuple[str, list[Source]]:
        notes = Notes(NOTES, "")
        with suppress(ToolError):
            found = self.tree.perform(ReadFile(NOTES))
            notes = Notes(found.path, "" if found.is_folder else found.data.decode("utf-8-sig", "replace"))
        return about_project(self.mirror.listing(), notes, self.order, transcript, runs_checks=False)

    def _bring_in(self, scan: Scan) -> list[str]:
        sizes = (facts.st_size for path in scan.untracked if (facts := self._facts(path)))
        self.has_too_many_untracked = len(scan.untracked) > MAX_UNTRACKED_FILES or (
            sum(size for size in sizes if size <= files.MAX_FILE_BYTES) > _MAX_UNTRACKED_BYTES
        )
        differing = scan.tracked if self.has_too_many_untracked else scan.tracked | scan.untracked
        return self.mirror.refresh(differing, scan.ignored)

    def _head(self) -> str:
        """A plain folder may have become a repository."""
        repository = self.base.repository
        if isinstance(repository, PlainFolder) and not self.why_unmirrored:
            repository = repository_or_folder(self._workspace)
        return repository.git.line("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))

    def _rules_now(self) -> tuple[object, ...]:
        return load_config(self._workspace), load_settings(), self._record.ledger.grants(str(self._workspace))

    def _surroundings_of(self, scan: Scan) -> dict[str, str]:
        """What the survey read once: secret files, dependencies, and ignored code."""
        survey = self._survey
        watched = {
            *survey.secret_files,
            *survey.dependencies,
            *survey.code,
            *map(str, self._host.site_folders()),
        }
        watched.update(filter(is_secret_path, chain(*scan)))
        watched.update(path for path in scan.ignored if self._may_be_carried(path))
        return {path: signature(facts) for path in watched if (facts := self._facts(path))}

    def _may_be_carried(self, path: str) -> bool:
        return (
            os.path.basename(path) in kinds.DEPENDENCY_FOLDERS
            or kinds.is_code(path)
            or kinds.is_python_environment(self._working.root / path)
        )

    def _facts(self, path: str) -> os.stat_result | None:
        try:
            return os.stat(os.path.join(self._working.root, path))
        except OSError:
            return None

    def _remove_trees(self, folder: ChatFolder) -> None:
        with suppress(OSError):  # a sandbox of a killed run may still be ending
            files.remove(folder.trees)
