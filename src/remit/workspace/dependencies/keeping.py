"""Keep what the model installed with the user's approval, for that job alone."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from remit.workspace import kinds
from remit.workspace.capture import capture
from remit.workspace.dependencies import cache, harvest
from remit.workspace.dependencies.cache import Contents, Entry
from remit.workspace.dependencies.changes import Changed, changes_in, described, ids_in, mark
from remit.workspace.dependencies.ecosystems import Ecosystem
from remit.workspace.dependencies.fingerprint import SCRATCH
from remit.workspace.dependencies.own import Own
from remit.workspace.store import Store
from remit.workspace.tree import Tree


class Keeper:
    def __init__(
        self, stack: ExitStack, job: str, file: Path, store: Store, first: Store, named: Collection[str]
    ) -> None:
        """`first` compares with the job's first base, `store` with the commit that its trees hold."""
        self._stack, self._job, self._file = stack, job, file
        self._store, self._first, self._named = store, first, named
        self.own = Own.load(file)
        self.candidate = ""  # the one at work

    def changes(self, tree: Tree | str) -> list[Changed]:
        oid = tree if isinstance(tree, str) else capture(tree, self._store).tree
        return changes_in(self._first, oid, self._named)

    def unapproved(self, changes: Sequence[Changed], used: Iterable[Ecosystem]) -> str:
        """In words. Empty if there are none."""
        pending = [each for each in used if mark(each, changes) not in self.own.approved]
        return described(each for each in changes if each.ecosystem in pending)

    def accept_locks(self, tree: Tree, used: Sequence[Ecosystem], before: Sequence[Changed]) -> None:
        """After an install that ran unasked. The lock file that it wrote is no change of the model's."""
        after = self.changes(tree)
        if all(each in before or each.ecosystem.is_lock(each.path) for each in after):
            self.own.approved |= {mark(each, after) for each in used}
            self.save()

    def keep(
        self,
        tree: Tree,
        used: Sequence[Ecosystem],
        before: Sequence[Changed],
        touched: Collection[str],
        written: Collection[str] | None,
        *,
        is_declared: bool,
    ) -> Literal["tests", "work", ""]:
        """After an approved install. `written` is what else has changed in the tree, if that is known."""
        captured = capture(tree, self._store)
        after = self.changes(captured.tree)
        self.own.approved |= {mark(each, changes) for each in used for changes in (before, after)}
        self.save()
        earlier = {self.own.for_work.get(self.candidate, {}).get(each.name) for each in used} - {None}
        earlier_folders = [cache.root() / str(name) for name in earlier]
        folders = [
            each.path
            for each in tree.sources.carried.mounted
            if kinds.is_dependency_folder(each.path, each.source)
            and (_reach(touched, each.path) or any(map(each.source.is_relative_to, earlier_folders)))
        ]
        folders += [path for path, why in captured.left_out.items() if why == "dependencies"]
        # Otherwise the model could earn a pass by changing an installed package.
        if written is None or any(_reach(written, path) for path in folders):
            return ""
        if not folders and any(each.variable for each in used):  # it went into a view of the user's cache
            return ""
        entry = self._copy(tree, folders, captured.tree)
        is_declared = is_declared or any(mark(each, before) != mark(each, after) for each in used)
        if not is_declared or not self.own.undeclared.isdisjoint(earlier):
            self.own.undeclared.add(entry.folder.name)
        # `cargo add` and `go get` don't fetch all that a build needs.
        is_whole = entry.folder.name not in self.own.undeclared and not any(each.variable for each in used)
        self.adopt(entry, used, [after] if is_whole else [])
        return "tests" if is_whole else "work"

    def adopt(self, entry: Entry, used: Iterable[Ecosystem], suits: Sequence[Sequence[Changed]]) -> None:
        """It serves the candidate at work, and the tests of a tree with one of those sets of changes."""
        for ecosystem in used:
            marks = [mark(ecosystem, changes) for changes in suits]
            self.own.for_work.setdefault(self.candidate, {})[ecosystem.name] = entry.folder.name
            self.own.for_tests |= dict.fromkeys(marks, entry.folder.name)
            self.own.approved.update(marks)
        self.save()

    def for_work(self) -> list[Entry]:
        names = set(self.own.for_work.get(self.candidate, {}).values())
        return [entry for name in names if (entry := cache.opened(name, self._stack))]

    def for_tests(self, ecosystem: Ecosystem, changes: Sequence[Changed]) -> Entry | None:
        name = self.own.for_tests.get(mark(ecosystem, changes))
        return cache.opened(name, self._stack) if name else None

    def save(self) -> None:
        self.own.save(self._file)

    def _copy(self, tree: Tree, folders: list[str], work: str) -> Entry:
        tree.stop()  # what the install left running could swap a folder for a link meanwhile
        try:
            with cache.draft(self._job, self._stack) as entry:
                workspace = str(self._store.base.repository.root)
                folders = harvest.copy_out(tree, entry, folders)
                made_from = ids_in(self._store, work, harvest.copied_sources(tree, entry, folders))
                entry.finish(Contents(workspace, self._job, folders, made_from))
        finally:
            tree.start()
        return entry


def _reach(paths: Iterable[str], folder: str) -> bool:
    return any(f"{path}/".startswith(folder + "/") and SCRATCH.isdisjoint(path.split("/")) for path in paths)
