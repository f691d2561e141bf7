"""The redactor for work in a folder that has no job."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from remit.brain.listing import Listing
from remit.core.home import cache_dir
from remit.effects.local_folder import workspace_root
from remit.jobs.salt import installation_salt
from remit.secrets import known
from remit.secrets.files import secret_paths
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from remit.workspace import kinds

_MOST_ENTRIES = 5000  # an untracked folder with more holds data


def redactor_in(folder: Path, listing: Listing | None = None) -> Redactor:
    """It knows the values in the workspace's secret files and in this process's environment."""
    root, values = workspace_root(folder.resolve()), {}
    if not Path.home().resolve().is_relative_to(root):  # whose keys are not remit's to read
        values = known.from_files(root, _secret_files(listing or Listing(root)))
    return Redactor(Scanner(values | known.from_environment(os.environ), cache_dir()), installation_salt())


def _secret_files(listing: Listing) -> list[str]:
    root, paths = listing.root, [*listing.files, *listing.untracked]
    for folder in (each.removesuffix("/") for each in listing.untracked if each.endswith("/")):
        paths += islice(_below(root, folder), _MOST_ENTRIES)
    if os.path.lexists(root / ".gitmodules"):  # git lists none of a submodule's files
        for folder in (each for each in listing.tracked if os.path.isdir(f"{root}/{each}")):
            paths += _below(root, folder)
    return list(dict.fromkeys(secret_paths(paths)))


def _below(root: Path, top: str) -> Iterator[str]:
    """The nearest first, without what is installed, built or cached."""
    for folder in (folders := [top]):
        place = f"{root}/{folder}"
        if os.path.basename(folder) in kinds.BULKY_FOLDERS or kinds.is_python_environment(place):
            continue
        if os.path.islink(place):
            continue
        for _, inner, names in islice(os.walk(place), 1):
            folders += (f"{folder}/{name}" for name in sorted(inner))
            yield from (f"{folder}/{name}" for name in (*names, *inner))
