"""The graph of the user's own checkout, kept under `.remit/brain/`."""

import os
from collections.abc import Callable
from pathlib import Path

from remit.brain.graph import Graph
from remit.brain.indexing import Progress, refusal
from remit.brain.languages.table import language_of
from remit.brain.listing import Listing
from remit.core.errors import UsageError
from remit.effects.git import Git
from remit.effects.local_folder import local_folder


def open_graph(
    root: Path,
    progress: Progress | None = None,
    excludes: Callable[[str], bool] | None = None,
    listing: Listing | None = None,
) -> Graph:
    database = local_folder(root, "brain") / "graph.db"
    return Graph(database, root, (listing or Listing(root)).files, excludes=excludes, progress=progress)


def committed_versions(graph: Graph, base: str = "HEAD") -> dict[str, bytes | None]:
    """For each source file that differs from `base`, what it holds there.

    `git diff` would run the repository's filters, so the blobs' ids are compared instead.
    """
    if not os.path.lexists(graph.root / ".git"):
        raise UsageError("This folder is no git repository, so it has no working diff.", "Name the paths.")
    git, today = Git.of_user(graph.root), graph.digests()
    tree = git.line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{tree}}", ok=(0, 1))
    if not tree and base != "HEAD":
        raise UsageError(f"{base} is no commit here.", "Name a branch, a tag or a commit.")
    blobs = {}
    for entry in git.fields("ls-tree", "-r", "-z", tree) if tree else ():
        facts, _, path = entry.partition("\t")
        if facts.startswith("100") and language_of(path) and not refusal(path, None):
            blobs[path] = facts.rpartition(" ")[2]
    versions: dict[str, bytes | None] = dict.fromkeys(today.keys() - blobs.keys())
    changed = [
        path
        for path, blob in blobs.items()
        if (today[path] != blob if path in today else not os.path.lexists(graph.root / path))
    ]
    output = git.run("cat-file", "--batch", feed="".join(f"{blobs[path]}\n" for path in changed).encode())
    position = 0
    for path in changed:
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        position = start
        if size.isdigit():  # or else a partial clone lacks it
            versions[path], position = output[start : start + int(size)], start + int(size) + 1
    return versions
