"""Names of apps and tools. A tool's name is `<app>_<operation>`, in characters that every provider takes."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import count

from remit.core.errors import UsageError

MAX_NAME = 64
_MAX_APP_NAME = 24
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
_TITLE_NOISE = re.compile(r"apis?|rest|restful|http|openapi|swagger|the|specification|spec|docs?|v?\d+")


def words(text: str) -> list[str]:
    """Of prose, a path or an identifier in any style, in lower case."""
    return " ".join(_WORD.findall(text)).lower().split()


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def app_name_from(title: str, taken: Collection[str]) -> str:
    parts = re.findall(r"[a-z0-9]+", _ascii(title).lower())
    stem = "-".join([each for each in parts if not _TITLE_NOISE.fullmatch(each)][:2])
    stem = (stem if stem[:1].isalpha() else f"app-{stem}")[: _MAX_APP_NAME - 4].rstrip("-")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not _clash(name, taken))


def check_app_name(name: str, others: Collection[str]) -> None:
    if not re.fullmatch(rf"[A-Za-z][A-Za-z0-9_-]{{0,{_MAX_APP_NAME - 1}}}", name):
        raise UsageError(
            "An app's name is a letter, then letters, digits, `-` and `_`.",
            f"It has at most {_MAX_APP_NAME} characters.",
        )
    if other := _clash(name, others):
        raise UsageError(f"The tools of {name} could be taken for those of {other}.", "Choose another name.")


def tool_names(app: str, wanted: Sequence[tuple[str, str]], before: Mapping[str, str]) -> list[str]:
    """A name for each (operation, route). Of several that want one name, the route that had it keeps it."""
    plain = [f"{app}_{identifier(operation) or identifier(route.lower())}" for operation, route in wanted]
    claims = Counter(plain)
    names: dict[str, None] = {}
    for name, (_, route) in zip(plain, wanted, strict=True):
        tagged = _tagged(name, route)
        contested = claims[name] > 1 and before.get(name) != route
        if contested or len(name) > MAX_NAME or before.get(tagged) == route:
            name = tagged
        while name in names:
            name = _tagged(name, f"{route} {len(names)} {name}")
        names[name] = None
    return list(names)


def identifier(text: str) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9]+", _ascii(text)))


def _tagged(name: str, route: str) -> str:
    """A long name loses its middle, since siblings differ at the end."""
    room = MAX_NAME - 7
    short = name if len(name) <= room else f"{name[:31]}_{name[32 - room :]}"
    return f"{short}_{hashlib.sha256(route.encode()).hexdigest()[:6]}"


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def _clash(name: str, others: Collection[str]) -> str | None:
    mine = f"{name.lower()}_"
    for other in others:
        theirs = f"{other.lower()}_"
        if mine.startswith(theirs) or theirs.startswith(mine):
            return other
    return None
