"""What a repository's git configuration makes git read and run."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from remit.effects.git import Git

NO_REPOSITORY = 128
_COMMAND_KEY = re.compile(
    r"hook\..+\.command|filter\..+\.(clean|smudge|process)|merge\..+\.driver|diff\..+\.(textconv|command)"
    r"|diff\.external|core\.fsmonitor|gpg\.(.+\.)?program"
)


class Configured(NamedTuple):
    hooks: Path | None  # core.hooksPath
    files: set[Path]  # with those that it would include, which need not exist yet
    commands: list[str]  # hooks that have no file, filters and drivers


def configured(git: Git, top: Path) -> Configured:
    """`top` is that of the work tree."""
    hooks, files, commands = None, set(), []
    listing = git.fields("config", "--list", "--show-origin", "-z", ok=(0, NO_REPOSITORY))
    for origin, entry in zip(listing[::2], listing[1::2], strict=True):
        key, _, value = entry.partition("\n")
        if _COMMAND_KEY.fullmatch(key):
            commands.append(value)
        if origin.startswith("file:"):  # remit's own `-c` points the hooks at nothing
            files.add(file := top / origin.removeprefix("file:"))
            if key == "core.hookspath":
                hooks = top / os.path.expanduser(value)
            elif key.startswith("include") and key.endswith(".path"):
                files.add(file.parent / os.path.expanduser(value))
    return Configured(hooks, files, commands)
