"""Read a repository's own patterns and YAML, either of which can be written so that it never ends."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from remit.core.errors import UsageError
from remit.core.terminal import one_line
from remit.effects.bounded import in_child

SECONDS = 10
_MEMORY = 128 << 20


class TooIntricate(UsageError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} takes more than {SECONDS} seconds.", "Name the checks with --verify.")


def matched(pattern: str, texts: Sequence[str]) -> set[str]:
    """The texts in which the regular expression is found. Raises ValueError if it is none."""
    try:
        search = re.compile(pattern).search
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(pattern) from error
    cannot_backtrack_far = "(" not in pattern and len(re.findall(r"[*+?{]", pattern)) <= 1
    if cannot_backtrack_far or not texts:
        return set(filter(search, texts))
    found = in_child(lambda: bytes(map(bool, map(search, texts))), extra_memory=_MEMORY, seconds=SECONDS)
    if found is None:
        raise TooIntricate(f"Matching the project's pattern `{one_line(pattern, 80)}`")
    return {text for text, is_found in zip(texts, found, strict=True) if is_found}


@lru_cache(maxsize=64)
def yaml_value(text: str) -> Any:
    """None if it can't be read. The parser copies what an alias names, and recurses on the C stack."""
    import yaml_rs

    def as_json() -> bytes:
        return json.dumps(yaml_rs.loads(text, parse_datetime=False), skipkeys=True, default=str).encode()

    return json.loads(in_child(as_json, extra_memory=_MEMORY, seconds=SECONDS) or "null")
