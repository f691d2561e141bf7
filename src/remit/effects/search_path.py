"""Where remit looks for the programs that it runs outside the sandbox."""

import os
from collections.abc import Mapping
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


def android_sdks(env: Mapping[str, str]) -> list[str]:
    """Those that exist, in the order of Android's tools."""
    named = (env.get(name, "") for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT"))
    studios = (f"{env.get('HOME', '~')}/{each}" for each in ("Android/Sdk", "Library/Android/sdk"))
    return [each for each in (*named, *studios) if os.path.isabs(each) and os.path.isdir(each)]
