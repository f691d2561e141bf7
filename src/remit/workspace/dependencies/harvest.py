"""Take what an install left out of a tree on which no sandbox runs."""

import json
import os
import posixpath
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from remit.effects import files
from remit.workspace import kinds
from remit.workspace.carry import copy_folder
from remit.workspace.dependencies.cache import Entry
from remit.workspace.dependencies.ecosystems import ECOSYSTEMS
from remit.workspace.dependencies.fingerprint import SCRATCH
from remit.workspace.layouts import OverlayLayout, is_opaque
from remit.workspace.relocate import Move
from remit.workspace.tree import Tree

_COMPILED = (".so", ".dylib", ".node", ".wasm", ".a", ".jar")
_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")


def move_out(tree: Tree, entry: Entry, *, other_files: bool) -> list[str]:
    """From a tree that began with nothing but tracked files. Returns the dependency folders."""
    base, top = tree.sources.snapshot.base, tree.layout.files

    def is_installed(path: str) -> bool:
        return kinds.is_dependency_folder(path, top / path) and base.has_room_for(path)

    def enter(path: str) -> bool:
        if path.startswith(".git/"):
            return path == kinds.PACKAGES
        return not is_installed(path) and not kinds.is_cache(path)

    folders = []
    for path, facts in list(files.walk(top, enter)):
        if stat.S_ISDIR(facts.st_mode):
            folders += [path] if is_installed(path) else []
        elif other_files and _is_product(path, facts) and base.has_room_for(path):
            files.copy_out(top, path, entry.files / path)
    for path in folders:
        (entry.installed / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).chmod(0o755)
        shutil.move(top / path, entry.installed / path)
    _settle(tree, entry, folders)
    return folders


def copy_out(tree: Tree, entry: Entry, paths: Iterable[str]) -> list[str]:
    """Those of the tree's dependency folders that still are folders, as its commands see them."""
    mounted, layout, copied = {each.path: each for each in tree.sources.carried.mounted}, tree.layout, []
    for path in paths:
        place = layout.files.resolve() / path
        if isinstance(layout, OverlayLayout) and path in mounted:
            copy_folder(mounted[path].source, entry.installed / path, mounted[path].hidden)
            _lay_over(layout.side_folders[path], entry.installed / path)
        elif place.resolve() == place and place.is_dir():
            copy_folder(place, entry.installed / path, [])
        else:
            continue
        copied.append(path)
        # Not all writes to these are watched, so there is no telling who made them.
        for name, facts in list(files.walk(entry.installed / path, lambda each: not _is_scratch(each))):
            if stat.S_ISDIR(facts.st_mode):
                files.remove(entry.installed / path / name)
    _settle(tree, entry, copied)
    return copied


def has_builds(entry: Entry) -> bool:
    paths = (path for path, _ in files.walk(entry.files, lambda _: True)) if entry.files.exists() else ()
    return any(
        path.endswith(_COMPILED) or not kinds.BUILD_FOLDERS.isdisjoint(path.split("/")) for path in paths
    )


def copied_sources(tree: Tree, entry: Entry, folders: Iterable[str]) -> set[str]:
    """The project's own packages that were installed as copies, which a change to them leaves behind."""
    base = tree.sources.snapshot.base
    found = {posixpath.normpath(each) for path in folders for each in _local_packages(tree, entry, path)}
    return {"" if path == "." else path for path in found if path == "." or base.holds(path)}


def _local_packages(tree: Tree, entry: Entry, path: str) -> Iterator[str]:
    folder = entry.installed / path
    for file in folder.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, LookupError, AttributeError, TypeError):
            origin = json.loads(file.read_bytes()) if file.resolve() == file and file.is_file() else {}
            if origin["url"].startswith("file://") and not origin.get("dir_info", {}).get("editable"):
                yield os.path.relpath(unquote(origin["url"].removeprefix("file://")), tree.root)
    if folder.name == "node_modules":
        owner = posixpath.dirname(path)
        with suppress(ValueError, AttributeError):
            manifest = json.loads(tree.sources.snapshot.base.read(posixpath.join(owner, "package.json")))
            for name, version in (each for key in _SECTIONS for each in manifest.get(key, {}).items()):
                # npm links such a package. Yarn copies it, and pnpm links to a copy.
                if version.startswith("file:") and os.path.exists(folder / name / "package.json"):
                    yield posixpath.join(owner, version.removeprefix("file:"))


def _is_scratch(folder: str) -> bool:
    return posixpath.basename(folder) in SCRATCH


def _is_product(path: str, facts: os.stat_result) -> bool:
    """A new lock file is the job's to write. Carried along, it would be kept off the branch."""
    return (
        (stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode))
        and facts.st_size <= files.MAX_FILE_BYTES
        and not (path.startswith(".git/") or kinds.is_cache(path))
        and not any(each.reader_of(path) for each in ECOSYSTEMS)
    )


def _settle(tree: Tree, entry: Entry, folders: list[str]) -> None:
    """An entry looks as if it had been installed in the checkout, whatever the tier."""
    checkout = tree.sources.snapshot.base.repository.root
    for path in folders if tree.root != str(checkout) else ():
        Move([tree.root], checkout).dependencies(entry.installed / path)


def _lay_over(upper: Path, merged: Path) -> None:
    """Apply an overlay's changes to a copy of what lay beneath."""

    def make_folder(path: str) -> bool:
        if (place := merged / path).is_symlink() or not place.is_dir() or is_opaque(upper / path):
            files.remove(place)
            place.mkdir()
        place.chmod(0o755)
        return True

    for path, facts in files.walk(upper, make_folder):
        files.remove(merged / path)
        if stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode):
            shutil.copy2(upper / path, merged / path, follow_symlinks=False)
