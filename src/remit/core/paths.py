"""Paths from a workspace's root, as text."""

import re
import unicodedata
from collections.abc import Collection, Sequence

_MAX_NAMED = 8
_UNSEEN_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def folders_above(path: str) -> list[str]:
    """The nearest first."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many characters two paths begin with alike, or how many parts. More means nearer."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(one), len(other)))


def folded(path: str) -> str:
    """The same for all spellings that macOS takes for one name."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", _UNSEEN_BY_HFS.sub("", path)).casefold())


def named(items: Collection[str]) -> str:
    more = f" and {len(items) - _MAX_NAMED} more" if len(items) > _MAX_NAMED else ""
    return ", ".join(sorted(items)[:_MAX_NAMED]) + more
