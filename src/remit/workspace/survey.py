"""What the checkout holds besides its tracked files: secrets, dependencies, builds and generated code."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from remit.core.paths import folders_above
from remit.effects.git import ignored
from remit.secrets import known
from remit.secrets.files import is_secret_path
from remit.workspace import kinds
from remit.workspace.repository import Commit

_MAX_ENTRIES_A_FOLDER = 5000  # an ignored folder with more holds data, not generated code
_ANY_FILE = "/any file"


class Survey:
    """All paths are relative to the checkout."""

    def __init__(self, base: Commit, carry: Sequence[str] = ()) -> None:
        self.root = base.repository.root
        self.secret_files: list[str] = []
        self.dependencies: list[str] = []
        self.builds: list[str] = []
        self.code: list[str] = []  # ignored files that come along unless they hold a secret
        self._base, self._named = base, set(carry)
        self._if_ignored: dict[str, list[str]] = {}  # each with the list that it would join
        git = base.repository.git
        with ThreadPoolExecutor() as pool:
            untracked = pool.submit(git.fields, "ls-files", "-z", "--others", "--directory")
            added = ("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", base.oid, "--")
            uncommitted = pool.submit(git.fields, *added)
            self.secret_files += [*base.secret_files, *filter(is_secret_path, uncommitted.result())]
            for path in base.submodules:
                self.secret_files += _secret_files_in(self.root, path)
        tops = [path.rstrip("/") for path in untracked.result()]
        while tops:
            for top in tops:
                self._explore(top)
            tops = self._sort_out_ignored()

    @property
    def python_environments(self) -> list[Path]:
        """The likeliest first."""
        found = [path for path in self.dependencies if kinds.is_python_environment(self.root / path)]
        return [
            self.root / path for path in sorted(found, key=lambda path: (path.count("/"), path != ".venv"))
        ]

    def known_secrets(self) -> dict[str, str]:
        return known.from_files(self.root, self.secret_files)

    def _explore(self, top: str) -> None:
        pending, code = [top], []
        for path in pending:
            source = self.root / path
            if not os.path.isdir(source):
                if is_secret_path(path):
                    self.secret_files.append(path)
                elif self._is_named(path) and self._base.has_room_for(path):
                    self.code.append(path)
                elif kinds.is_code(path) and "/." not in f"/{path}".rpartition("/")[0]:
                    code.append(path)
            elif not self._take_folder(path) and _is_plain_folder(source):
                leads_to_named = any(each.startswith(path + "/") for each in self._named)
                if leads_to_named or len(pending) < _MAX_ENTRIES_A_FOLDER:
                    pending += [f"{path}/{child}" for child in sorted(os.listdir(source))]
        if len(pending) < _MAX_ENTRIES_A_FOLDER:
            self._if_ignored |= {path: self.code for path in code if self._base.has_room_for(path)}

    def _is_named(self, path: str) -> bool:
        return bool(self._named) and not self._named.isdisjoint((path, *folders_above(path)))

    def _take_folder(self, path: str) -> bool:
        source, name = self.root / path, path.rpartition("/")[2]
        if not self._base.has_room_for(path) or not os.access(source, os.R_OK | os.X_OK):
            return False
        if name == "node_modules" or name.endswith(".egg-info") or kinds.is_python_environment(source):
            self.dependencies.append(path)
            return True
        if is_secret_path(path):
            return False
        # A tracked .yarn holds Yarn itself, beside ignored folders of packages.
        is_dependency = name in kinds.DEPENDENCY_FOLDERS or source.parent.name == ".yarn"
        collection = self.dependencies if is_dependency else self.builds
        if self._is_named(path):
            collection.append(path)
        elif (is_dependency or name in kinds.BUILD_FOLDERS) and not source.is_symlink():
            # Asked about a file in it, since `build/*` ignores the content and not the folder.
            self._if_ignored[path + _ANY_FILE] = collection
        else:
            return False
        return True

    def _sort_out_ignored(self) -> list[str]:
        """Returns what lies in folders that proved not to be ignored."""
        asked, self._if_ignored, unexplored = self._if_ignored, {}, []
        found = set(ignored(self._base.repository.git, list(asked)))
        for question, collection in asked.items():
            path = question.removesuffix(_ANY_FILE)
            if question in found:
                collection.append(path)
            elif path != question and _is_plain_folder(self.root / path):
                unexplored += [f"{path}/{child}" for child in sorted(os.listdir(self.root / path))]
        return unexplored


def _secret_files_in(root: Path, submodule: str) -> Iterator[str]:
    """Git lists none of a submodule's files."""
    for folder, folders, names in os.walk(root / submodule):
        folders[:] = [name for name in folders if name not in kinds.BULKY_FOLDERS]
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in filter(is_secret_path, names))


def _is_plain_folder(folder: Path) -> bool:
    """Not a link, a cache, remit's own folder or another repository."""
    if folder.is_symlink() or folder.name in kinds.CACHE_FOLDERS or folder.name == ".remit":
        return False
    return os.access(folder, os.R_OK | os.X_OK) and not (folder / ".git").exists()
