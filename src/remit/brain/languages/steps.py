"""Steps from one expression to the next. `facts.py` says what an expression means."""

from remit.brain.facts import FOREIGN, UNKNOWN
from remit.brain.languages.reader import step


def reach(value: str, name: str) -> str:
    """A member. That of an unknown value keeps its name, for a guess."""
    return f"{value}.{name}" if name and value != FOREIGN else FOREIGN


def items(value: str) -> str:
    """A collection of such values."""
    return f"{value}.+"


def item(value: str) -> str:
    if value.endswith(".+"):
        return value[:-2]
    return UNKNOWN if value in (UNKNOWN, FOREIGN) else f"{value}.[]"


def parameter_of(expected: str, position: int) -> str:
    """What a lambda is given. `expected` is its type, or the collection whose items it takes."""
    return item(expected) if expected.endswith(".+") else step(expected, f"({position}")
