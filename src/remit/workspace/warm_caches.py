"""Bytecode and compiler caches from the base's own test run, for the later trees of the same commit.

The user's own caches aren't used: they hold compiled code of other projects, and of uncommitted files.
Nothing that ran after a model's edit is kept, and a tree sees the caches only through an overlay.
"""

import hashlib
import posixpath
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from remit.effects import files

if TYPE_CHECKING:
    from remit.workspace.layouts import Sources
    from remit.workspace.tree import Tree

_GO = "go-build"
_MOST_BYTES = 2 << 30


def of_tree(sources: "Sources") -> list[Path]:
    """A layer to put above the snapshot, if there is one."""
    return _existing(_place(sources) / "tree")


def of_home(sources: "Sources", folder: Path) -> list[tuple[str, list[Path], Path]]:
    """The target, lower layers and upper layer of each overlay, for the tree in `folder`."""
    overlays, empty = [], folder / "empty"
    if any(map(sources.snapshot.base.entry, ("go.mod", "go.work"))):
        lower = _existing(_place(sources) / _GO) or [empty]
        overlays.append((f"{sources.host.home}/.cache/{_GO}", lower, folder / _GO))
        (folder / _GO).mkdir(exist_ok=True)
    if (
        sources.host.hooks_folder
    ):  # pre-commit leaves its database alone only in a folder that it can't write to
        overlays.append((sources.host.hooks_folder, [empty], folder / "hooks"))
        (folder / "hooks").mkdir(mode=0o555, exist_ok=True)
    if overlays:
        empty.mkdir(exist_ok=True)
    return overlays


def keep(tree: "Tree") -> None:
    """Call it with a tree of the unchanged base, after its tests. It stops the tree."""
    place = _place(tree.sources)
    # Python and mypy know a source by its size and its time in whole seconds. An edit must get a later one.
    is_too_soon = time.time() - tree.folder.stat().st_mtime < 1
    if tree.tier != "namespaces" or is_too_soon or place.exists():
        return
    tree.stop()
    for other in place.parent.glob("warm-*"):
        if not other.name.startswith(f"warm-{tree.sources.snapshot.base.oid}"):
            files.remove(other)
    # It fails if the disk is full or another job was first, and the tests are only slower for that.
    with suppress(OSError), tempfile.TemporaryDirectory(prefix=place.name, dir=place.parent) as scratch:
        (made := Path(scratch, "made")).mkdir()
        _copy(tree.layout.files, _python_caches(tree), made / "tree")
        if (go := tree.folder / _GO).exists():
            _copy(go, _plain_files(go), made / _GO)
            # As `go clean -testcache` does. Go would replay a pass, though a subprocess's input changed.
            (made / _GO).mkdir(exist_ok=True)
            files.write_whole(made / _GO / "testexpire.txt", b"%d\n" % time.time_ns())
        made.rename(place)


def _place(sources: "Sources") -> Path:
    """In the snapshot's slot, which is neither recycled nor removed while a job uses it."""
    accepted = hashlib.sha256(msgspec.json.encode((sources.needs.env, sources.needs.stand_ins))).hexdigest()
    return sources.snapshot.tree.with_name(f"warm-{sources.snapshot.base.oid}-{accepted[:16]}")


def _existing(folder: Path) -> list[Path]:
    return [folder] if folder.is_dir() else []


def _python_caches(tree: "Tree") -> dict[str, int]:
    base, written = tree.sources.snapshot.base, _plain_files(tree.layout.files)

    def is_kept(path: str) -> bool:
        if base.entry(path):
            return False
        folder, mypy, _ = f"/{path}".partition("/.mypy_cache/")
        if mypy:
            return not folder or bool(base.beneath(folder[1:]))
        folder, pycache, name = f"/{path}".partition("/__pycache__/")
        source = posixpath.join(folder[1:], name.partition(".")[0] + ".py")
        return bool(pycache and name.endswith(".pyc") and base.entry(source)) and source not in written

    return {path: size for path, size in written.items() if is_kept(path)}


def _plain_files(folder: Path) -> dict[str, int]:
    found = files.walk(folder, lambda _: True)
    return {path: facts.st_size for path, facts in found if stat.S_ISREG(facts.st_mode)}


def _copy(source: Path, sizes: dict[str, int], destination: Path) -> None:
    if sum(sizes.values()) <= _MOST_BYTES:
        for path, size in sizes.items():
            if size <= files.MAX_FILE_BYTES:
                files.copy_out(source, path, destination / path)
