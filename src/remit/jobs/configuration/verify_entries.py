"""Tell the commands among the `verify` entries from the flows."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from remit.jobs.request import split_command

_SUFFIXES = (".yaml", ".yml")


class Entries(NamedTuple):
    commands: tuple[tuple[str, ...], ...]
    flows: tuple[str, ...]  # from the root, unless they lie outside it


def sort_out(entries: Sequence[str], root: Path, folder: Path) -> Entries:
    """A path is taken from `folder` or from the root. It reads no flow."""
    commands, flows = [], []
    for entry in entries:
        if not (path := _flow(entry.strip(), root, folder)):
            argv = split_command(entry)
            path = _flow(argv[0], root, folder, may_be_missing=True) if len(argv) == 1 else None
        if path:
            flows.append(str(path.relative_to(root) if path.is_relative_to(root) else path))
        else:
            commands.append(argv)
    return Entries(tuple(commands), tuple(dict.fromkeys(flows)))


def _flow(name: str, root: Path, folder: Path, *, may_be_missing: bool = False) -> Path | None:
    is_yaml = name.lower().endswith(_SUFFIXES)
    paths = [Path(os.path.abspath(each / name)) for each in (folder, root)]
    found = [each for each in paths if (os.path.isfile if is_yaml else os.path.isdir)(each)]
    if not os.path.isabs(name):
        saved = (root / ".remit/flows" / (name + suffix) for suffix in (("",) if is_yaml else _SUFFIXES))
        found += filter(os.path.isfile, saved)
    if not (name and found):
        return paths[0] if is_yaml and may_be_missing else None
    # A repository must not turn the user's `pytest` into a flow of that name.
    return None if not is_yaml and "/" not in name and shutil.which(name) else found[0]
