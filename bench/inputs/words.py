"""Made-up names. None is a keyword, and a new seed gives new ones."""

from random import Random

SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


def word(rng: Random) -> str:
    return "".join(rng.choices(SYLLABLES, k=4))


def words(rng: Random, count: int) -> list[str]:
    """No two are the same."""
    found: dict[str, None] = {}
    while len(found) < count:
        found[word(rng)] = None
    return list(found)


def sentence(rng: Random, length: int = 8) -> str:
    return " ".join(word(rng)[: rng.randint(2, 8)] for _ in range(length)).capitalize() + "."
