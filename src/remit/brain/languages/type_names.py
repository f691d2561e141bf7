"""What a type in angle-bracket notation stands for, read from its text."""

import re
from functools import lru_cache

from remit.brain.facts import UNKNOWN

_NOISE = re.compile(r"@[\w.:]+(?:\([^()]*\))?|\b(?:extends|super|in|out|final|suspend)\s|[\s?!]").sub
_NAMED = re.compile(r"([\w$]+(?:\.[\w$]+)*)(?:<(.*)>)?").fullmatch
_NAMES = re.compile(r"(?<![\w$.])(?:[a-z]\w*\.)*[_$]*[A-Z][\w$]*(?:\.[\w$]+)*").findall
_LONGEST = 300
# Their last type argument is what they hold.
_CONTAINER = re.compile(
    r"(?:Mutable|Immutable|Persistent|Array|Linked|LinkedHash|Hash|Tree|Sorted|Concurrent|ConcurrentHash)?"
    r"(?:List|Set|Map|Collection|Iterable|Iterator|Sequence|Queue|Deque|Array|Stream|Optional|Lazy"
    r"|(?:State|Shared)?Flow|LiveData)|Provider|Supplier|(?:Weak|Atomic)Reference|ValueNotifier"
).fullmatch
_TRANSPARENT = ("Future", "FutureOr")
BUILT_IN = frozenset(
    {"String", "Int", "Integer", "Long", "Boolean", "Float", "Double", "Unit", "Any", "Object", "List", "Map"}
)


@lru_cache(maxsize=4096)
def read_type(text: str) -> tuple[str, tuple[str, ...]]:
    """An expression for a value of that type, and the types that it names."""
    text = _NOISE("", text[:_LONGEST])
    return _value(text), tuple(name for name in _NAMES(text) if name not in BUILT_IN)


def _value(text: str) -> str:
    if text.endswith("[]"):
        return f"{_value(text[:-2])}.+"
    if not (match := _NAMED(text)) or text in ("var", "dynamic"):
        return UNKNOWN
    name, arguments = match.groups()
    if arguments and name in _TRANSPARENT:
        return _value(arguments)
    if arguments and _CONTAINER(name.rpartition(".")[2]):
        return f"{_value(_last(arguments))}.+"
    return f"{name}.*"


def _last(arguments: str) -> str:
    depth = start = 0
    for place, letter in enumerate(arguments):
        depth += (letter in "<(") - (letter in ">)")
        if letter == "," and not depth:
            start = place + 1
    return arguments[start:]
