"""A file as the graph keeps it: its facts, or why it has none."""

import re
from enum import IntEnum
from typing import NamedTuple

from remit.brain.facts import SHAPED, SHARED, Facts, TooSlow
from remit.brain.languages.table import as_utf8, language_of, reader_of

MAX_BYTES = 1 << 20
_MINIFIED_LINE = 500  # bytes, on average
_MINIFIED_NAME = r"[.-]min\.[cm]?js$"


class Role(IntEnum):
    """What a file does with a name."""

    DEFINES = 0
    MENTIONS = 1
    ATTACHES = 2
    DECLARES = 3  # as its package
    HAS_KIND = 4  # as a kind of its definitions


class Entry(NamedTuple):
    facts: Facts | None
    left_out: str = ""


def read_entry(path: str, source: bytes) -> Entry:
    language = language_of(path)
    assert language
    if language.is_opaque:
        source = b""
    if len(source) > MAX_BYTES:
        return Entry(None, "huge")
    if b"\0" in (source := as_utf8(source)):
        return Entry(None, "binary")
    is_dense = len(source) > _MINIFIED_LINE * (source.count(b"\n") + 4)
    if language.grammar and (is_dense or re.search(_MINIFIED_NAME, path)):
        return Entry(None, "minified")
    reader = reader_of(language)(language, path, source)
    try:
        reader.read()
    except TooSlow:
        return Entry(None, "slow")
    return Entry(reader.facts)


def syntax_errors(path: str, source: bytes) -> list[tuple[int, str]]:
    """The line of each, and what is wrong. None for a file that the graph doesn't read.

    A grammar may lag behind its language, so judge an edit by the errors that it adds. Raises TooSlow.
    """
    language = language_of(path)
    if not language or len(source) > MAX_BYTES:
        return []
    return reader_of(language)(language, path, source).syntax_errors()


def names_in(facts: Facts) -> list[tuple[Role, set[str]]]:
    """The names by which a question finds this file."""
    values = {reference[0] for reference in facts.references}
    shared = {value for value in values if value[0] == SHARED}
    mentioned = set(".".join(values - shared).split(".")).union(*(each.names for each in facts.imports))
    plain = {each.partition(SHAPED)[0] for each in mentioned if is_name(each)}
    return [
        (Role.DEFINES, {each.name for each in facts.definitions}),
        (Role.MENTIONS, plain | {value[1:] for value in shared}),
        (Role.ATTACHES, {each.name for each in facts.definitions if each.attached_to}),
        (Role.HAS_KIND, {each.kind for each in facts.definitions}),
        (Role.DECLARES, {facts.package} - {""}),
    ]


def is_name(part: str) -> bool:
    """Whether a part of an expression is a name. `#secret` is one, in JavaScript."""
    return bool(part) and part[0] not in "@%^?!(*+[" and not (part[0] == "#" and part[1:].isdigit())
