"""The sandbox in which the working files are built. It is made anew when what it stands on changes."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from remit.core.effects import Outcome, RunCommand
from remit.core.errors import RemitError, ToolError
from remit.core.verdict import Decision
from remit.effects import files
from remit.gate import trust
from remit.gate.installs import Install
from remit.gate.network import NOT_KEPT
from remit.gate.record import Record
from remit.jobs.builds.output import LiveOutput
from remit.jobs.builds.requests import BuildFolder, Wish
from remit.jobs.builds.runs import Runner
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.doctor.first_run import require_pass
from remit.jobs.request import Request
from remit.jobs.submit import Submission
from remit.jobs.terms import terms_without_model
from remit.jobs.workbench import Places, Workbench
from remit.jobs.working_files import UNTRACKED_LIMITS, WorkingFiles
from remit.models import providers
from remit.policy.command_rules import DOWNLOADS
from remit.policy.effects import Standing, decide, gets_proxy
from remit.secrets import known
from remit.secrets.redactor import Redactor
from remit.workspace.builds import android_files, commands, downloads, gradle_home, products
from remit.workspace.builds.outcome import Ran
from remit.workspace.checks import detect_tree
from remit.workspace.host import HostView, allowed_environment
from remit.workspace.mirror import Mirror
from remit.workspace.plain_folder import repository_or_folder, stand_in_for
from remit.workspace.project import TreeFiles
from remit.workspace.tree import Tree


class BuildDesk:
    def __init__(self, record: Record, wish: Wish, folder: BuildFolder) -> None:
        """Raises Blocked without trust, or if an install needs the user."""
        self._record, self._root, self._folder = record, Path(wish.root), folder
        self._stack, self._rules = ExitStack(), self._rules_now(wish)
        self._granted = record.ledger.grants(wish.root)
        self._is_running = self._is_current = True
        self._deadlines: list[float] = []
        try:
            self._set_up(wish)
        except BaseException:
            self.close()
            raise

    def _set_up(self, wish: Wish) -> None:
        record, folder, settings = self._record, self._folder, load_settings()
        trust.require(granted := self._granted, wish.root, None)
        repository, why_not = stand_in_for(repository_or_folder(self._root))
        if why_not:
            raise RemitError(f"{why_not}, so it is not built.", "Start in a project's folder.")
        base, config, model = repository.commit("HEAD"), load_config(self._root), providers.no_model()
        request = Request(id=record.job, task="", folder=wish.root, no_sandbox=wish.no_sandbox)
        site, order = Submission(request, model, sends=False, base=base).plan(granted)
        record.redactor = Redactor(site.scanner, order.salt)
        self._configured = () if order.checks_were_found else order.checks
        self._has_setup, self._timeout = bool(order.needs.setup), settings.verify_timeout
        # The user's own are of no use without Gradle's record of them, and may have keys compiled in.
        site.survey.builds[:] = [
            path
            for path in site.survey.builds
            if path in order.carry or not products.is_one(self._root, path)
        ]
        files.remove(folder.bench)
        self._stack.callback(files.remove, folder.bench)
        terms = terms_without_model(wish.root, local_only=config.privacy == "local_only")
        places = Places(folder.bench, folder.bench / "git")
        # With checks it would try them first, to see what to install. A build shows that by itself.
        order = replace(order, checks=())
        bench = Workbench(self._stack, record, site, order, terms, settings, places, base.oid, Standing())
        self._gate, sources = bench.gate, gradle_home.with_own_home(bench.sources)
        self._gate.provider = ""
        self.may_linger = not sources.forwarded  # jobs wait for that port
        if (folder.tree / "files").exists() and not folder.kept.exists():
            (folder.tree / "files").rename(folder.kept)
        self._tree = Tree.in_best_tier(folder.tree, sources)
        self._stack.callback(self._tree.stop)
        if not wish.no_sandbox:
            require_pass(self._tree.tier, bench.trees / "self-test")
        self._mirror = Mirror(self._tree, bench.store, bench.trees / "baselines", lambda _: None)
        self._working = WorkingFiles(self._root, self._mirror, site, sources, bench.trees)
        unagreed = {each.partition(" ")[2] for each in android_files.services_terms(base).keys() - granted}
        self._notices = repo_config.inert_notices(config, granted) + [
            f"{path} is not in the sandbox: run `remit trust` to allow it."
            for path in sorted(unagreed.difference(self._mirror.listing()))
        ]
        if folder.kept.exists():
            self._pause()
            kept = filter(base.has_room_for, products.folders_among(self._mirror.listing()))
            products.pass_on(kept, folder.kept, self._tree.layout.files)
            files.remove(folder.kept)
            self._resume()

    def close(self) -> None:
        self._stack.close()

    def is_allowed(self) -> bool:
        """False once the user has taken back anything that it was made with, or removed the workspace."""
        return self._root.exists() and set(self._granted) <= set(self._record.ledger.grants(str(self._root)))

    def catch_up(self, wish: Wish) -> bool:
        """Bring in the user's edits. False if only a new desk will do."""
        if not self._is_current or self._rules_now(wish) != self._rules:
            return False
        try:
            self._resume()
            return self._working.catch_up() is not None
        except RemitError:  # as when the sandbox has died
            return False

    def run(self, wish: Wish, step: str, write: Callable[[str], object]) -> Ran:
        """`step` stays the same while the wish waits for an approval. `write` gets the output as it comes."""
        if self._working.has_too_many_untracked:
            raise RemitError(f"The untracked files pass {UNTRACKED_LIMITS}.", "Add some to .gitignore.")
        tree, listing, touched = self._tree, self._mirror.listing(), set[str]()
        whole = TreeFiles(tree.sources.snapshot.base, tree.sources.env, tree, listing, self._has_setup)
        project = commands.project_at(detect_tree.Tree(whole), wish.folder)

        def perform(command: RunCommand) -> Outcome:
            live = LiveOutput(self._gate.redact_output, write)
            tree.follower = live.add
            try:
                outcome = self._perform(command, step)
            finally:
                tree.follower = None
                live.end()
            touched.update(outcome.touched)
            return outcome

        runner = Runner(self._record, tree, listing, perform, self._timeout)
        has_daemon = bool(products.folders_among(listing))
        try:
            if has_daemon:
                tree.perform(gradle_home.furnishing(tree.sources))
            if wish.kind == "test":
                ran = runner.test(
                    commands.how_to_test(project, wish.choice, self._configured), wish.arguments
                )
            else:
                build = commands.how_to_build(project, wish.choice, must_be_app=wish.kind == "apk")
                files.remove(self._folder.apks)
                ran = runner.build(build, wish.arguments, self._folder.apks)
        finally:
            # `flutter pub get` writes tracked files again, as they were.
            rewritten = self._mirror.rewritten(touched.intersection(listing))
            self._is_current = not rewritten
            if not has_daemon:  # nothing that it left running is of use to the next one
                self._pause()
        if not (
            ran.ok or any(each.severity == "error" and (each.file or each.test) for each in ran.problems)
        ):
            self._pause()  # the user may now fetch what it lacked, which a mounted overlay wouldn't show
        ran.notices += self._notices
        if rewritten:
            more = f" and {len(rewritten) - 3} more" if len(rewritten) > 3 else ""
            ran.notices.append(
                f"It changed {', '.join(rewritten[:3])}{more} in the sandbox. Yours are as they were."
            )
        return replace(ran, notices=self._record.scrub(ran.notices))

    def _perform(self, command: RunCommand, step: str) -> Outcome:
        started, earlier = time.monotonic(), [*self._deadlines]
        outcome = self._offline(command, step)
        is_repeatable = decide(command, self._gate.standing).decision is Decision.ALLOW
        if not (outcome.exit_code and is_repeatable) or outcome.stopped_by:
            return outcome
        # A daemon ends at the timeout of the command that started it, even in the middle of a later build.
        if any(started - 1 <= each <= time.monotonic() for each in earlier):
            outcome = _after(outcome, self._offline(command, step))
        may_download = outcome.exit_code and gets_proxy(command, self._gate.standing)
        online = downloads.for_failed(command, outcome.text) if may_download else None
        return self._download(online, outcome, step) if online else outcome

    def _offline(self, command: RunCommand, step: str) -> Outcome:
        self._deadlines.append(time.monotonic() + command.timeout)
        return self._gate.perform(command, self._tree, "user", step)

    def _download(self, command: Install, offline: Outcome, step: str) -> Outcome:
        self._deadlines.append(time.monotonic() + command.timeout)
        try:
            online = self._gate.perform_online(command, DOWNLOADS, self._tree, "user", step)
        except ToolError:  # the user said no
            return offline
        return _after(offline, replace(online, text=online.text.replace(NOT_KEPT, "")))

    def _pause(self) -> None:
        if self._is_running:
            self._tree.stop()
        self._is_running, self._deadlines = False, []

    def _resume(self) -> None:
        if not self._is_running:
            self._tree.start()
            self._is_running = True

    def _rules_now(self, wish: Wish) -> tuple[object, ...]:
        # An SDK or a cache may have appeared, or a credential among them.
        host = HostView(allowed_environment(os.environ), self._root, self._root / ".git", ())
        environment = host.env, host.readable, host.caches, host.hidden, known.from_environment(os.environ)
        grants = self._record.ledger.grants(wish.root)
        return load_config(self._root), load_settings(), grants, environment, wish.no_sandbox


def _after(first: Outcome, second: Outcome) -> Outcome:
    return replace(second, touched=first.touched + second.touched)
