"""The names of JavaScript tests, as the patterns that select them."""

import re
from collections.abc import Sequence


def escaped(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


def title_pattern(titles: Sequence[str]) -> str:
    """Runners join the titles of a test and its groups in different ways. An empty one selects all."""
    return "|".join(dict.fromkeys(escaped(title).replace(" > ", " (?:> )?") or "." for title in titles))


def files_and_titles(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Of names like `file > group > title`. A project's name may stand before the file."""
    parts = [name.partition(" > ") for name in names]
    files = (file.rpartition(" ")[2] for file, *_ in parts)
    return list(dict.fromkeys(file.lstrip("-") for file in files)), [title for *_, title in parts]
