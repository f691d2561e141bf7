"""Run a recipe in a pristine tree, and make a cache entry of what it leaves."""

import copy
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from remit.core.effects import Outcome
from remit.core.errors import Blocked, ToolError
from remit.core.interrupts import interruptible
from remit.core.verdict import Category, Decision, Verdict
from remit.effects import files
from remit.effects.git import nul_separated
from remit.effects.sandbox.plan import Tier
from remit.gate import approvals, host_consent
from remit.gate.installs import Setup
from remit.policy.command_rules import CHANGES_DEPENDENCIES, DOWNLOADS, installs
from remit.policy.commands import classify
from remit.policy.effects import gets_proxy
from remit.workspace.capture import capture
from remit.workspace.dependencies import cache, harvest
from remit.workspace.dependencies.cache import Contents, Entry
from remit.workspace.dependencies.changes import ids_in
from remit.workspace.dependencies.ecosystems import ECOSYSTEMS, package_variables
from remit.workspace.dependencies.gate import InstallingGate
from remit.workspace.dependencies.mounting import with_variables
from remit.workspace.dependencies.recipes import Recipe
from remit.workspace.layouts import Sources
from remit.workspace.store import Store
from remit.workspace.tree import Tree

_HOST_FINDING_SECONDS = 30  # for each command, some of which retry a refusal for minutes
_SHOWN_LINES, _SHOWN_CHARS = 12, 1500
_INTO_THE_PROJECT = {
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "POETRY_KEYRING_ENABLED": "false",
    "PIPENV_VENV_IN_PROJECT": "1",
    "YARN_ENABLE_GLOBAL_CACHE": "false",
    "UV_LINK_MODE": "copy",
    "UV_COMPILE_BYTECODE": "1",  # or every tree would compile it again
    "UV_PYTHON_DOWNLOADS": "never",  # it would go with the sandbox's home
    "UV_NO_SYNC": "0",
}


class Unavailable(Exception):
    """The job goes on without this install. The text says why."""


class Installer:
    def __init__(
        self, stack: ExitStack, gate: InstallingGate, folder: Path, vouch_for: Callable[[Tier], None]
    ) -> None:
        """`vouch_for` raises unless commands may run in that tier."""
        self._stack, self._gate, self._folder, self._vouch_for = stack, gate, folder, vouch_for

    @contextmanager
    def tree(self, sources: Sources, store: Store, work: str | None) -> Iterator[Tree]:
        with interruptible():
            tree = Tree.in_best_tier(self._folder / "setup", sources.without_services())
        try:
            self._vouch_for(tree.tier)
            if work:
                tree.stop()
                store.lay_over(tree.layout, work)
                tree.start()
            yield tree
        finally:
            tree.discard()

    def install(
        self,
        recipe: Recipe,
        setup: Setup,
        key: str,
        sources: Sources,
        store: Store,
        work: str | None,
        only_for: str,
    ) -> Entry:
        """From the git tree `work`, and then it is the job's own. Otherwise from the base."""
        sources, standing = self._pristine(recipe, sources), self._gate.standing
        verdict = _verdict(setup)
        if not verdict and recipe.is_configured:
            with self.tree(sources, store, work) as tree:
                if self._is_enough_offline(setup, tree):
                    return self._harvest(recipe, key, tree, store, work, only_for)
        if standing.dry_run or not gets_proxy(setup, standing):
            raise Unavailable("this job has no network")
        # A run that failed or was cut short has used its approval. The next one has a question of its own.
        steps = (f"setup {key} {attempt}" for attempt in itertools.count())
        step = next(each for each in steps if not host_consent.is_spent(self._gate.record, setup, each))
        verdict = verdict or DOWNLOADS
        consent = host_consent.HostConsent(self._gate.record, setup, verdict, step)
        # Approving no host could only fail, and remit has no list of registries.
        # With no sandbox, nothing would keep this unasked run off the network.
        if verdict is DOWNLOADS and not sources.no_sandbox and consent.would_ask_with_no_host():
            with self.tree(sources, store, work) as tree, suppress(ToolError):
                if wanted := self._gate.hosts_wanted_by(replace(setup, timeout=_HOST_FINDING_SECONDS), tree):
                    consent.ask_for(wanted)
        with self.tree(sources, store, work) as tree:
            self._run_online(setup, verdict, tree, step)
            return self._harvest(recipe, key, tree, store, work, only_for)

    def _harvest(
        self, recipe: Recipe, key: str, tree: Tree, store: Store, work: str | None, only_for: str
    ) -> Entry:
        tree.stop()
        base = store.base
        with cache.draft(key, self._stack) as entry:
            # What Maven or Gradle built on the way is no dependency.
            other_files = recipe.is_configured or not recipe.ecosystems[0].variable
            folders = harvest.move_out(tree, entry, other_files=other_files)
            copied = harvest.copied_sources(tree, entry, folders)
            source = self._take_locks(tree, store, entry, work) if work else base.tree
            only_for = base.tree if not work and harvest.has_builds(entry) else only_for
            owner = self._gate.record.job if work else ""
            entry.finish(
                Contents(str(base.repository.root), owner, folders, ids_in(store, source, copied), only_for)
            )
        if copied:
            self._gate.record.notice(
                f"Setup installs a copy of {', '.join(sorted(each or 'the project' for each in copied))}, "
                "so each change to that needs a new install. An editable install or a link would spare it."
            )
        return entry

    def _pristine(self, recipe: Recipe, sources: Sources) -> Sources:
        carried, root = copy.copy(sources.carried), sources.snapshot.base.repository.root
        carried.mounted, carried.paths, carried.has_builds = [], set(), False
        carried.copies = self._folder / "nothing"
        carried.copies.mkdir(parents=True, exist_ok=True)
        env = {
            name: value
            for name, value in sources.host.env.items()
            if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")
        }
        env |= _INTO_THE_PROJECT | {"PATH": f"{root / recipe.folder}/.venv/bin:{env['PATH']}"}
        for ecosystem in recipe.ecosystems:
            env |= package_variables(ecosystem, f"{root}/{ecosystem.packages}", env)
        return with_variables(sources, env)._replace(carried=carried, supplied={})

    def _is_enough_offline(self, setup: Setup, tree: Tree) -> bool:
        try:
            return self._gate.perform_offline(setup, tree).exit_code == 0
        except ToolError as error:
            raise self._failure(setup, error.message) from None

    def _run_online(self, setup: Setup, verdict: Verdict, tree: Tree, step: str) -> None:
        try:
            outcome = self._gate.perform_online(setup, verdict, tree, "remit", step)
        except ToolError as error:
            asked = approvals.last_question(self._gate.record, approvals.subject_of(setup, step))
            if asked and asked.state == "denied":
                raise Unavailable("you denied it") from None
            raise self._failure(setup, error.message) from None
        if outcome.exit_code != 0:
            raise self._failure(setup, _last_words(outcome))

    def _failure(self, setup: Setup, why: str) -> Blocked | Unavailable:
        if self._gate.standing.is_chat:  # whose user may want to talk about just that
            return Unavailable(f"it failed: {why.removesuffix('.')}")
        job = self._gate.record.job
        mend = (
            f"`remit follow {job} TEXT` has the model mend it" if setup.changes else "Mend that, or `setup`"
        )
        hint = f"{mend}. `remit unblock {job}` tries again."
        return Blocked("setup", f"`{setup.arguments()['commands']}` failed: {why}", hint)

    def _take_locks(self, tree: Tree, store: Store, entry: Entry, work: str) -> str:
        """Only the project's own lock files. A project that commits none gets none."""
        after = capture(tree, store).tree
        rows = store.git.fields("diff-tree", "-r", "-z", "--name-only", "--diff-filter=M", work, after)
        for path in rows:
            if any(each.is_lock(path) for each in ECOSYSTEMS) or os.path.basename(path) == "go.mod":
                files.copy_out(tree.layout.files, path, entry.locks / path)
        return with_locks(store, work, entry)


def with_locks(store: Store, work: str, entry: Entry) -> str:
    """That git tree, with the lock files that the install brought up to date."""
    if not entry.locks.exists():
        return work
    with tempfile.TemporaryDirectory(dir=store.git_dir) as scratch:
        git = store.git.using(index=Path(scratch, "index"), work_tree=entry.locks)
        git.run("read-tree", work)
        paths = [path for path, _ in files.walk(entry.locks, lambda _: True)]
        git.run("update-index", "--add", "--replace", "-z", "--stdin", feed=nul_separated(paths))
        return git.line("write-tree", "--missing-ok")


def _verdict(setup: Setup) -> Verdict | None:
    """None if it may need no network. `pip install pytest` in the user's `setup` declares a dependency."""
    asking = [each for each in map(classify, setup.commands) if each.decision is Decision.ASK]
    if worse := [each for each in asking if each.category is Category.DESTRUCTIVE and not installs(each)]:
        return worse[0]
    return CHANGES_DEPENDENCIES if setup.changes else DOWNLOADS if asking else None


def _last_words(outcome: Outcome) -> str:
    if outcome.stopped_by:
        return f"it reached its limit ({outcome.stopped_by})."
    return "\n".join(outcome.text.strip().splitlines()[-_SHOWN_LINES:])[-_SHOWN_CHARS:]
