"""Where remit looks for the programs that it runs outside the sandbox."""

import os
from functools import cache
from pathlib import Path

from remit.core.home import repository_around


def trusted_path(folder: Path) -> str:
    """PATH without the places that a job or the repository around `folder` could put a program in."""
    return outside_repository(os.environ.get("PATH", ""), folder)


@cache
def outside_repository(path: str, folder: Path) -> str:
    root = repository_around(folder.resolve())
    # A relative entry, such as ./bin, would be looked up from whatever folder git is started in.
    absolute = filter(os.path.isabs, path.split(":"))
    outside = [each for each in absolute if not (root and Path(each).resolve().is_relative_to(root))]
    return ":".join(outside) or os.defpath  # an empty PATH means the current folder
