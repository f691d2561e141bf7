"""Decide which dependencies a job's trees get: the checkout's, a cached install, or a new one."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from remit.core.effects import WriteFile
from remit.core.errors import Blocked
from remit.effects import files
from remit.effects.git import GitError
from remit.effects.sandbox.plan import Tier
from remit.gate.installs import Setup
from remit.gate.waiting import require_foreground
from remit.jobs.doctor.first_run import require_pass
from remit.jobs.order import Order
from remit.workspace.dependencies import cache, ecosystems, keys
from remit.workspace.dependencies.cache import Contents, Entry
from remit.workspace.dependencies.changes import Changed, ids_in, mark
from remit.workspace.dependencies.fingerprint import machine_fingerprint
from remit.workspace.dependencies.gate import InstallingGate
from remit.workspace.dependencies.keeping import Keeper
from remit.workspace.dependencies.mounting import with_entries
from remit.workspace.dependencies.recipes import Recipe, recipes
from remit.workspace.dependencies.trial import Trial, is_in_checkout, packages_declared
from remit.workspace.layouts import Sources
from remit.workspace.repository import Commit
from remit.workspace.snapshot import Snapshot
from remit.workspace.store import Store
from remit.workspace.tree import Tree

if TYPE_CHECKING:
    from remit.workspace.dependencies.installer import Installer

_SETUP_SECONDS = 1800


class Dependencies:
    def __init__(
        self,
        stack: ExitStack,
        gate: InstallingGate,
        sources: Sources,
        store: Store,
        order: Order,
        first_base: str,
        trees: Path,
    ) -> None:
        self._stack, self._gate, self._plain, self._store = stack, gate, sources, store
        self._order, self._trees = order, trees
        # A follow-up's own base is the model's work, so nothing that others share is made from it.
        is_first = first_base == store.base.oid
        self._first = store if is_first else Store(Commit(store.base.repository, first_base), store.git_dir)
        self._manifests = ecosystems.among(self._first.base.files)
        self._recipes = self._recipes_for(self._manifests)
        job, named = gate.record.job, {path for each in self._recipes for path in each.named_paths}
        file = cache.root() / f"{job}-{first_base}.json"
        self.keeper = Keeper(stack, job, file, store, self._first, named)
        self._failure: tuple[str, Blocked] | None = None
        self._told: set[str] = set()
        self._shared = {recipe: entry for recipe in self._recipes if (entry := self._for_base(recipe))}
        self.base = self._with([])
        self._finish_waiting()

    def sources_of(self, candidate: str) -> Sources:
        self.keeper.candidate = candidate
        own = self.keeper.for_work()
        return self._with(own) if own else self.base

    def sources_for(self, work: str) -> Sources:
        own = self._for_work(work)
        return self._with(own) if own else self.base

    def update_locks(self, tree: Tree, work: str) -> bool:
        updated = False
        for entry in self._for_work(work):
            for path, _ in files.walk(entry.locks, lambda _: True) if entry.locks.exists() else ():
                if self._lacks(work, entry.locks, path):
                    self._gate.perform(WriteFile(path, (entry.locks / path).read_bytes()), tree, "remit")
                    updated = True
        return updated

    def _lacks(self, work: str, locks: Path, path: str) -> bool:
        return (
            not (locks / path).is_symlink()
            and self._store.git.run("cat-file", "blob", f"{work}:{path}", ok=(0, 128))
            != (locks / path).read_bytes()
        )

    def _with(self, own: Sequence[Entry]) -> Sources:
        entries = [*self._shared.values(), *sorted(own, key=lambda each: each.contents.made)]
        return with_entries(self._plain, entries, self._trees / "installed")

    def _recipes_for(self, manifests: Sequence[str]) -> list[Recipe]:
        found = recipes(self._order.needs.setup, manifests, self._order.checks, self._first.base.read)
        return [
            each
            for each in found
            if each.is_configured
            or "/" in each.commands[0][0]
            or keys.program(each.commands[0][0], self._plain)
        ]

    def _for_base(self, recipe: Recipe) -> Entry | None:
        if is_in_checkout(recipe, self._plain):
            return None
        key, base = self._key(recipe), self._first.base

        def fits(contents: Contents) -> bool:
            return contents.only_for in ("", base.tree) and self._is_current(contents, base.tree)

        if entry := cache.find(key, fits, self._stack):
            return entry
        if not recipe.is_configured and not self._is_needed(recipe, key, None):
            return None
        require_foreground(self._gate.standing)
        with cache.alone(key):
            return cache.find(key, fits, self._stack) or self._install(recipe, key, None)

    def _for_work(self, work: str) -> list[Entry]:
        """The job's own entries that the tests of that git tree need."""
        if self._failure and self._failure[0] == work:
            failure, self._failure = self._failure[1], None
            raise failure
        changes = self.keeper.changes(work)
        for recipe in self._recipes_for([*self._manifests, *(each.path for each in changes if each.added)]):
            changed = {
                each.ecosystem
                for each in changes
                if each.path.startswith(recipe.prefix) and not each.is_new_lock
            }
            kept = {each: self.keeper.for_tests(each, changes) for each in recipe.ecosystems}
            in_use = [*filter(None, kept.values())] or [*filter(None, [self._shared.get(recipe)])]
            is_stale = not all(self._is_current(each.contents, work) for each in in_use)
            lacks = any(each in changed and not entry for each, entry in kept.items())
            if (is_stale or lacks) and not self._install_own(recipe, work, changes) and is_stale:
                raise Blocked(
                    "setup",
                    "The tests would load an installed copy of the project, and not the job's code.",
                    "Make the install in `setup` editable, and submit the job again.",
                )
        found = filter(None, (self.keeper.for_tests(each, changes) for each in ecosystems.ECOSYSTEMS))
        return list({each.folder: each for each in found if self._is_current(each.contents, work)}.values())

    def _install_own(self, recipe: Recipe, work: str, changes: Sequence[Changed]) -> bool:
        from remit.workspace.dependencies.installer import with_locks

        marks = [mark(each, changes) for each in recipe.ecosystems]
        key = keys.short_digest(self._gate.record.job, self._key(recipe), marks)
        entry = cache.find(key, lambda contents: self._is_current(contents, work), self._stack)
        has_none = not (recipe.is_configured or recipe in self._shared or is_in_checkout(recipe, self._plain))
        try:
            if not entry and (not has_none or self._is_needed(recipe, key, work, changes)):
                entry = self._install(recipe, key, work, changes)
        except Blocked as stop:
            if stop.reason == "approval":
                self.keeper.own.waiting = (self.keeper.candidate, work)
                self.keeper.save()
            raise
        if entry:
            locked = self.keeper.changes(with_locks(self._store, work, entry))
            self.keeper.adopt(entry, recipe.ecosystems, [changes, locked])
        return entry is not None

    def _finish_waiting(self) -> None:
        """Before the model's tree is made, so that it has the packages if the tests send it back to work."""
        own = self.keeper.own
        if not own.waiting:
            return
        (self.keeper.candidate, work), own.waiting = own.waiting, None
        self.keeper.save()
        try:
            self._for_work(work)
        except Blocked as stop:  # the model may have been told to take another way
            self._failure = None if stop.reason == "approval" else (work, stop)
        except GitError:  # that work was given up
            pass

    def _install(
        self, recipe: Recipe, key: str, work: str | None, changes: Sequence[Changed] = ()
    ) -> Entry | None:
        from remit.workspace.dependencies.installer import Unavailable

        has_changes = any(each.ecosystem in recipe.ecosystems for each in changes)
        commands = (*recipe.relock, *recipe.commands) if has_changes else recipe.commands
        setup = Setup(
            commands[-1],
            recipe.folder,
            _SETUP_SECONDS,
            changes=self.keeper.unapproved(changes, recipe.ecosystems),
            likely_hosts=keys.likely_hosts(recipe, self._first.base, self._manifests),
            commands=commands,
        )
        sources, store = (self._plain, self._store) if work else (self._first_sources, self._first)
        only_for = "" if work or self._is_users_own() else store.base.tree
        try:
            return self._installer.install(recipe, setup, key, sources, store, work, only_for)
        except Unavailable as why:
            lacking = "the dependencies that the job changed" if work else "dependencies"
            self._tell(f"`{setup.arguments()['commands']}` did not install {lacking}, since {why}.")
            return None

    def _is_needed(self, recipe: Recipe, key: str, work: str | None, changes: Sequence[Changed] = ()) -> bool:
        """For a command that remit found. The answer "no" is remembered, so most jobs try nothing."""
        order = self._order
        if order.read_only or not order.checks:
            return False
        (ecosystem,) = recipe.ecosystems
        facts = (key, machine_fingerprint(self._plain))
        complete = cache.note(f"{keys.short_digest(facts)}.fine")
        # Without a quick test, a trial for each commit would run a JVM's tests twice.
        code = (work or self._first.base.tree) if ecosystem.probe or not ecosystem.variable else ""
        enough = cache.note(f"{keys.short_digest(facts, order.checks, code)}.fine")
        if complete.exists() or enough.exists():
            return False
        require_foreground(self._gate.standing)
        with cache.alone(complete.stem):
            if complete.exists() or enough.exists():  # another job has tried meanwhile
                return False
            packages = packages_declared(recipe, self._first.base, self._manifests, changes)
            if not packages:
                complete.touch()
                return False
            sources, store = (self.base, self._store) if work else (self._first_sources, self._first)
            with self._installer.tree(sources, store, work) as tree:
                trial = Trial(self._gate, tree, order.checks)
                if trial.has_all(recipe, packages):
                    complete.touch()
                elif trial.misses_a_package(
                    recipe, even_if_tests_pass=bool(work), each_must_pass=not order.checks_were_found
                ):
                    return True
                else:
                    enough.touch()
        return False

    def _is_current(self, contents: Contents, tree: str) -> bool:
        return ids_in(self._store, tree, contents.made_from) == contents.made_from

    def _is_users_own(self) -> bool:
        """Whether the checkout's history has the base. A job's branch, given as --base, is a model's work."""
        base = self._first.base
        return base.repository.git.line("merge-base", base.oid, "HEAD", ok=(0, 1, 128)) == base.oid

    def _key(self, recipe: Recipe) -> str:
        return keys.key_of(recipe, self._first.base, self._manifests, self._plain)

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._gate.record.notice(text)

    @cached_property
    def _first_sources(self) -> Sources:
        if self._first is self._store:
            return self._plain
        return self._plain._replace(snapshot=self._stack.enter_context(closing(Snapshot(self._first.base))))

    @cached_property
    def _installer(self) -> "Installer":
        from remit.workspace.dependencies.installer import Installer

        def vouch_for(tier: Tier) -> None:
            if not self._order.no_sandbox:
                require_pass(tier, self._trees / "self-test")

        return Installer(self._stack, self._gate, self._trees, vouch_for)
