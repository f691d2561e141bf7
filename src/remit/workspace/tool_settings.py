"""Settings that tell a build tool where packages come from. Its cache is of no use without them."""

import os
import re
from collections.abc import Iterable, Iterator
from glob import escape, glob

from remit.secrets.values import is_generated

IN_HOME = (
    ".cargo/config.toml",
    ".cargo/config",
    ".gradle/init.gradle",
    ".gradle/init.gradle.kts",
    ".gradle/init.d",
)

_LARGEST = 1 << 16
# Far stricter than the scanner, since a file that stays hidden costs only a message from the tool.
_SUSPECT = re.compile(
    r"pass|pwd|token|secret|credential|auth|key|header|bearer|login|licen[cs]e"
    r"|\benv\b|[?&]\w+=|:[^\s/]*@|//[^\s/]*@",
    re.IGNORECASE,
)
_LONG_WORD = re.compile(r"[A-Za-z0-9_+-]{12,}")


def harmless(places: Iterable[str]) -> Iterator[str]:
    """Those of these files, and of the files in these folders, in which nothing looks like a credential."""
    for place in places:
        for file in sorted(glob(f"{escape(place)}/*.gradle*")) if os.path.isdir(place) else [place]:
            if os.path.isfile(file) and os.access(file, os.R_OK) and os.path.getsize(file) <= _LARGEST:
                with open(file, encoding="utf-8", errors="replace") as source:
                    if _is_harmless(source.read()):
                        yield file


def _is_harmless(text: str) -> bool:
    return (
        "\0" not in text
        and not _SUSPECT.search(text)
        and not any(map(is_generated, _LONG_WORD.findall(text)))
    )
