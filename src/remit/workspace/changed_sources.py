"""The files in which a running tree differs from its base, however they came to."""

import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

from remit.core.errors import ToolError
from remit.effects import files
from remit.workspace.capture import ignored_among, may_hold_work, why_left_out
from remit.workspace.store import Store
from remit.workspace.tree import Tree

_MOST_FILES, _MOST_BYTES = 5000, 64 << 20


def changed_sources(
    tree: Tree, store: Store, is_wanted: Callable[[str], bool], max_bytes: int
) -> dict[str, bytes | None]:
    """None for one that is gone, is too large or is a link. What no branch would get is left out."""
    base = store.base
    present, gone = tree.layout.differences(lambda folder: may_hold_work(tree, folder))
    found: dict[str, bytes | None] = dict.fromkeys(filter(is_wanted, gone - base.unseen))
    wanted = [path for path in present if is_wanted(path) and path not in tree.sources.supplied]
    found |= dict.fromkeys(filter(base.entry, wanted))
    wanted = [
        path
        for path in wanted
        if stat.S_ISREG((facts := present[path]).st_mode)
        and facts.st_size <= max_bytes
        and not why_left_out(tree, path, facts, set())
    ]
    if not wanted:
        return found
    with tempfile.TemporaryDirectory(dir=store.git_dir) as scratch:
        new = [path for path in wanted if not base.entry(path)]
        kept = set(wanted).difference(
            ignored_among(tree, store.git, new, set(present), gone, Path(scratch, "rules"))
        )
        if len(kept) > _MOST_FILES or sum(present[path].st_size for path in kept) > _MOST_BYTES:
            limits = f"{_MOST_FILES:,} source files or {_MOST_BYTES >> 20} MB"
            raise ToolError(f"More than {limits} have changed.", "Remove or ignore what is generated.")
        for path in kept:
            (copy := Path(scratch, "copy")).unlink(missing_ok=True)
            try:
                files.copy_out(tree.layout.files, path, copy)
            except OSError:  # a background command has just replaced it
                continue
            found[path] = None if copy.is_symlink() else copy.read_bytes()
    return found
