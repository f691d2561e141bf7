"""The words of a task or a name, in a form in which the two can be compared."""

import re
from collections.abc import Iterator

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+").findall
_FILLERS = frozenset(
    """the and for with that this when from not are should fix add make where what which why how does its
    too but also into than then there has have was will can please only instead""".split()  # noqa: SIM905
)


def stems(text: str) -> Iterator[str]:
    for word in _WORD(text):
        word = word.lower()
        yield word if word in _FILLERS or len(word) < 5 else re.sub(r"(?:ing|ed|es|e|s)$", "", word)


def keywords(text: str) -> list[str]:
    """Each once, in their order."""
    return [word for word in dict.fromkeys(stems(text)) if len(word) > 2 and word not in _FILLERS]
