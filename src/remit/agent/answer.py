"""What a tool call gives back."""

from collections.abc import Sequence
from typing import NamedTuple

from remit.core.sources import Source


class Answer(NamedTuple):
    text: str
    sources: Sequence[Source] = ()
    is_error: bool = False
    changed_files: bool = False
