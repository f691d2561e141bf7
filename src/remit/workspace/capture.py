"""Turn what a job did to its tree into a git tree, outside the sandbox."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from remit.core.paths import folders_above
from remit.effects import files
from remit.effects.files import MAX_FILE_BYTES
from remit.effects.git import Git, ignored, nul_separated, users_excludes
from remit.secrets.files import is_secret_path
from remit.workspace import kinds, lfs
from remit.workspace.store import Store
from remit.workspace.tree import Tree


class Captured(NamedTuple):
    tree: str
    left_out: dict[str, str]  # path: why
    unfiltered: list[str]  # files for which .gitattributes names a filter, which remit doesn't run


def capture(tree: Tree, store: Store) -> Captured:
    """Git reads copies in a folder of ours, so no repository, link or config of the job's steers it."""
    snapshot, git, git_dir = tree.sources.snapshot, store.git, store.git_dir
    present, gone = tree.layout.differences(lambda folder: may_hold_work(tree, folder))
    gone -= snapshot.base.unseen
    for mounted in tree.sources.carried.mounted:  # a mount point is no change of the job's
        present.pop(mounted.path, None)
    for path in filter(is_secret_path, tree.sources.supplied):
        present.pop(path, None)
    unseen_folders = {folder for path in snapshot.base.unseen for folder in folders_above(path)}
    reasons = {path: why_left_out(tree, path, facts, unseen_folders) for path, facts in present.items()}
    left_out = {path: why for path, why in reasons.items() if why}
    if store.excluded:  # the model can't see what a change to one would destroy
        left_out |= dict.fromkeys(_clashing({*present, *gone}, store.excluded), "excluded")
        gone -= store.excluded
    wanted = [path for path in present if path not in left_out]
    deleted = [path for path in gone if not _is_in_submodule(tree, path) and not _is_remits(path)]
    left_out = {path: why for path, why in left_out.items() if ".git" not in path.split("/")}
    left_out |= {path: "in a submodule" for path in gone if _is_in_submodule(tree, path)}
    left_out |= {path: "remit's own" for path in gone if _is_remits(path)}
    with tempfile.TemporaryDirectory(dir=git_dir) as scratch:
        (stage := Path(scratch, "stage")).mkdir()
        git = git.using(index=Path(shutil.copyfile(snapshot.index, f"{scratch}/index")), work_tree=stage)
        new = [path for path in wanted if not snapshot.base.entry(path)]
        left_out |= dict.fromkeys(
            ignored_among(tree, git, new, set(present), gone, Path(scratch, "rules")), "ignored"
        )
        staged = []
        for path in (path for path in wanted if path not in left_out):
            try:
                files.copy_out(tree.layout.files, path, stage / path)
                staged.append(path)
            except OSError as error:
                if error.errno in files.NO_ROOM:
                    raise
                left_out[path] = "unreadable"
        if deleted:
            git.run("update-index", "--force-remove", "-z", "--stdin", feed=nul_separated(deleted))
        unfiltered = []
        if staged:
            if snapshot.base.attribute_files or any(path.endswith(".gitattributes") for path in staged):
                unfiltered = _apply_lfs(git, git_dir, stage, staged)
            left_out |= dict.fromkeys(_add(git, staged), "a name that git refuses")
        return Captured(git.line("write-tree", "--missing-ok"), left_out, unfiltered)


def _clashing(paths: set[str], kept: frozenset[str]) -> list[str]:
    """Those that are a kept file, or would take the place of one or of its folder."""
    taken = kept.union(*map(folders_above, kept))
    return [path for path in paths if path in taken or not kept.isdisjoint(folders_above(path))]


def _add(git: Git, paths: list[str]) -> list[str]:
    """Returns those that git passed over, such as `git~1`, which is `.git` on Windows."""
    add = ("-c", "core.protectHFS=true", "update-index", "--verbose", "--add", "--replace", "-z", "--stdin")
    log = os.fsdecode(git.run(*add, feed=nul_separated(paths)))
    added = set(f"'\n{log}add '".split("'\nadd '"))
    return [path for path in paths if path not in added]


def may_hold_work(tree: Tree, folder: str) -> bool:
    name = os.path.basename(folder)
    if name == ".git" or folder in tree.sources.carried.paths:
        return False
    bulky = name == "node_modules" or name in kinds.CACHE_FOLDERS
    bulky = bulky or kinds.is_python_environment(tree.layout.files / folder)
    return not bulky or tree.sources.snapshot.base.holds(folder)


def ignored_folders(
    tree: Tree, store: Store, folders: set[str], present: set[str], gone: set[str]
) -> set[str]:
    inside = [f"{folder}/any" for folder in folders]
    with tempfile.TemporaryDirectory(dir=store.git_dir) as scratch:
        return {
            *map(
                os.path.dirname, ignored_among(tree, store.git, inside, present, gone, Path(scratch, "rules"))
            )
        }


def _is_remits(path: str) -> bool:
    return ".remit" in path.lower().split("/")


def _is_in_submodule(tree: Tree, path: str) -> bool:
    return any(f"{path}/".startswith(each + "/") for each in tree.sources.snapshot.base.submodules)


def why_left_out(tree: Tree, path: str, facts: os.stat_result, unseen_folders: set[str]) -> str:
    base = tree.sources.snapshot.base
    if path in tree.sources.supplied:
        return "stand-in"
    if is_secret_path(path):
        return "secret file"
    if _is_remits(path):
        return "remit's own"
    if _is_in_submodule(tree, path):
        return "in a submodule"
    if ".git" in path.lower().split("/"):
        return "git directory"
    if tree.sources.carried.covers(path):
        return "from your checkout"
    if kinds.is_cache(path) and not base.entry(path):
        return "cache"
    if stat.S_ISDIR(facts.st_mode):
        return "unreadable" if may_hold_work(tree, path) else "dependencies"
    if not (stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode)):
        return "not a file"
    if path in unseen_folders or not base.unseen.isdisjoint((path, *folders_above(path))):
        return "would replace a file that the job can't see"
    return f"over {MAX_FILE_BYTES >> 20} MB" if facts.st_size > MAX_FILE_BYTES else ""


def ignored_among(
    tree: Tree, git: Git, paths: list[str], present: set[str], gone: set[str], rules: Path
) -> list[str]:
    """By the tree's own .gitignore files, and the user's exclude files."""
    if not paths:
        return []
    snapshot = tree.sources.snapshot
    repository = snapshot.base.repository
    rules.mkdir()
    for path in _beside_ancestors(paths, ".gitignore"):
        if path in present or (snapshot.base.entry(path) and path not in gone):
            with suppress(PermissionError, FileNotFoundError, IsADirectoryError):  # as git passes it over
                files.copy_out(tree.layout.files if path in present else snapshot.tree, path, rules / path)
    personal = repository.git.line("config", "--default", "", "core.excludesFile")
    excludes = rules.with_name("excludes")
    excludes.write_bytes(users_excludes(repository.root, repository.git_dir, personal))
    return ignored(git.using(work_tree=rules), paths, "-c", f"core.excludesFile={excludes}")


def _beside_ancestors(paths: Iterable[str], name: str) -> set[str]:
    return {str(parent / name) for path in paths for parent in PurePosixPath(path).parents}


def _apply_lfs(git: Git, git_dir: Path, stage: Path, staged: list[str]) -> list[str]:
    """Store LFS files as LFS would. Returns the files that have some other filter."""
    fields = git.fields("check-attr", "-z", "--stdin", "filter", feed=nul_separated(staged))
    filters = dict(zip(fields[::3], fields[2::3], strict=True))
    for path in (path for path, name in filters.items() if name == "lfs"):
        lfs.store(stage / path, git_dir)
    return [path for path, name in filters.items() if name not in ("lfs", "unspecified", "unset")]
