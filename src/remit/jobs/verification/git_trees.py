"""Compare and compose git trees in a job's own store."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from remit.core import saved
from remit.effects.git import nul_separated
from remit.workspace.store import Change, Store


def between(store: Store, old: str, new: str) -> list[Change]:
    """The files whose content differs."""
    before = {} if old == store.base.tree else {each.path: each for each in store.changes(old)}
    after = {each.path: each for each in store.changes(new)}
    changes = [
        each._replace(old=before[path].new) if path in before else each for path, each in after.items()
    ]
    for path in before.keys() - after.keys():
        entry = store.base.entry(path)
        changes.append(Change(path, before[path].new, before[path].old, entry.mode if entry else "000000"))
    return sorted(each for each in changes if each.old != each.new)


def grafted(store: Store, tree: str, changes: Iterable[Change]) -> str:
    """`tree` with the new content of each of these files."""
    lines = [
        f"{each.mode} {each.new}\t{each.path}" if each.new else f"0 {'0' * len(tree)}\t{each.path}"
        for each in changes
    ]
    if not lines:
        return tree
    with tempfile.TemporaryDirectory(dir=store.git_dir) as scratch:
        git = store.git.using(index=Path(scratch, "index"))
        git.run("read-tree", tree)
        git.run("update-index", "--replace", "-z", "--index-info", feed=nul_separated(lines))
        return git.line("write-tree", "--missing-ok")


def read(store: Store, tree: str, path: str) -> str:
    """Empty if there is no such file."""
    blob = store.git.run("cat-file", "blob", f"{tree}:{path}", ok=(0, 128))
    return saved.loose_text(blob)


def renames(store: Store, tree: str) -> dict[str, str]:
    """Each moved file's blob on the base, by its new path."""
    fields = os.fsdecode(store.diff(tree, "-z", "--diff-filter=R")).split("\0")[:-1]
    return {path: facts.split()[2] for facts, path in zip(fields[::3], fields[2::3], strict=True)}
