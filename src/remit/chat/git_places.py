"""What git keeps, runs or obeys in a workspace, under names that don't tell."""

import os
from collections.abc import Collection
from pathlib import Path

from remit.core.patch import Patch
from remit.core.paths import folded, folders_above
from remit.effects.checkout import UserFiles
from remit.effects.git import Git
from remit.effects.git_config import NO_REPOSITORY, configured
from remit.jobs.review.changed_hooks import in_tree, names_in, paths_by_name
from remit.policy import sensitive_files

_MAX_HOOK_BYTES = 1 << 20


def git_folders(files: UserFiles, changes: Patch) -> set[str]:
    """The folders above the changes, with "" for the root, that are git's now or would be afterwards.

    Git knows one by its content, so this finds a separate git dir and a bare repository too.
    """
    written = {folded(each) for change in changes if change.after for each in _with_folders(change.path)}

    def holds(folder: str, name: str) -> bool:
        path = f"{folder}/{name}".removeprefix("/")
        return folded(path) in written or bool(files.mode(path))

    return {
        folder
        for folder in _above(changes)
        if holds(folder, "HEAD")
        and (holds(folder, "commondir") or (holds(folder, "objects") and holds(folder, "refs")))
    }


def hook_paths(files: UserFiles, changes: Patch) -> set[str]:
    """The changed paths that are hooks, that a hook names, or that git's config includes."""
    root = files.root
    places, words = set(), set()
    for folder in _above(changes):
        if not folder or files.mode(f"{folder}/.git"):
            found_places, texts = _places_and_programs(root / folder)
            places |= set(map(folded, in_tree(root, found_places)))
            words |= {name for text in texts for name in names_in(text)}
    on_the_way = {folder for place in places for folder in folders_above(place)}  # each may be a link
    by_name = paths_by_name([change.path for change in changes])
    found = {path for word in words & by_name.keys() for path in by_name[word]}
    for change in changes:
        path = folded(change.path)
        if (
            path in on_the_way
            or not places.isdisjoint(_with_folders(path))
            or ("." in places and "/" not in path)
        ):
            found.add(change.path)
        elif path.rpartition("/")[2] == "package.json":
            old, new = (each.data if each else None for each in (change.before, change.after))
            is_run = sensitive_files.RUNS_BY_ITSELF in sensitive_files.reasons(path, old, new, words)
            (found.add if is_run else found.discard)(change.path)
    return found


def _places_and_programs(folder: Path) -> tuple[list[Path], list[str]]:
    """Where a repository's hooks and config lie, and the text of what they run."""
    git, ok = Git.of_user(folder), (0, NO_REPOSITORY)
    if not (common := git.line("rev-parse", "--path-format=absolute", "--git-common-dir", ok=ok)):
        return [], []
    top = folder if os.path.lexists(folder / ".git") else folder / git.line("rev-parse", "--show-cdup", ok=ok)
    config = configured(git, top)
    hooks = config.hooks or Path(common, "hooks")
    installed = [each for each in hooks.glob("*") if each.suffix != ".sample"]
    # Husky's hooks, in .husky/_, only call those in the folder above.
    called = hooks.parent.glob("*") if hooks.name == "_" else ()
    return [hooks, *installed, *config.files], [*map(_text, (*installed, *called)), *config.commands]


def _text(hook: Path) -> str:
    is_script = hook.is_file() and os.access(hook, os.R_OK) and hook.stat().st_size <= _MAX_HOOK_BYTES
    return hook.read_text(errors="replace") if is_script else ""


def _above(changes: Patch) -> Collection[str]:
    return {"", *(folder for change in changes for folder in folders_above(change.path))}


def _with_folders(path: str) -> list[str]:
    return [path, *folders_above(path)]
