"""Excluded files stay in the tree for the tests. This takes their distinctive lines out of any text."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from remit.core.sources import WITHHELD
from remit.core.text_files import marked_encoding
from remit.effects import files
from remit.ledger.number_set import NumberSet
from remit.policy import phrases
from remit.policy.exclusions import Exclusions
from remit.policy.phrases import WORD, Phrase
from remit.secrets.needles import Needles
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from remit.secrets.spans import PLACEHOLDER
from remit.workspace.repository import Commit
from remit.workspace.snapshot import Snapshot
from remit.workspace.survey import Survey

_CHUNK = 1 << 19
_PLACEHOLDER = re.compile(PLACEHOLDER)


class Withheld:
    def __init__(
        self, excludes: Exclusions, snapshot: Snapshot, survey: Survey, scanner: Scanner, first_base: Commit
    ) -> None:
        """What a job has added since `first_base`, such as a sorted copy, makes no line ordinary."""
        self.excludes, self._base, self._root = excludes, snapshot.base, snapshot.tree
        self._first_base = first_base
        self._redactor = Redactor(scanner, b"")
        tracked = {path: excludes(path) for path in _regular_files(snapshot.tree)}
        hidden = [path for path, is_excluded in tracked.items() if is_excluded]
        # A committed copy of an excluded file doesn't make its lines ordinary.
        blobs = {entry.oid for path in hidden if (entry := self._base.entry(path))}
        self._public = [
            path
            for path, is_excluded in tracked.items()
            if not is_excluded
            and not ((entry := self._base.entry(path)) and entry.oid in blobs)
            and entry == first_base.entry(path)
        ]
        sources = chain((f"{self._root}/{path}" for path in hidden), _carried(survey, excludes))
        self._hashes = NumberSet(chain.from_iterable(map(self._hashes_of, sources)))
        self._is_ordinary: dict[Phrase, bool] = {}

    def close(self) -> None:
        self._hashes.close()

    def add(self, file: Path) -> None:
        """An excluded file that is not in the commit as it is now."""
        self._hashes.add(self._hashes_of(str(file)))

    def is_copy(self, path: str, content: bytes) -> bool:
        """Whether the job made this file as a copy of an excluded one, whose lines may all be short."""
        return not self._first_base.entry(path) and bool(
            content and self._hashes.among([hash(content[:_CHUNK])])
        )

    def cleared(self, text: str, told: Iterable[str] = ()) -> str:
        """It keeps its lines. `told` is what the model itself has written, which is no news to it."""
        lines, plain = text.split("\n"), phrases.unescaped(text).split("\n")
        suspects = self._suspects({*lines, *plain})
        if not (distinctive := suspects and self._distinctive(suspects, told)):
            return text
        return "\n".join(_cleared(line, distinctive) for line in lines)

    def _suspects(self, lines: set[str]) -> set[Phrase]:
        found = {
            hash(phrase): phrase
            for line in lines
            for phrase in chain.from_iterable(phrases.within(WORD.findall(_without_placeholders(line))))
        }
        return {found[number] for number in self._hashes.among([*found])}

    def _distinctive(self, suspects: set[Phrase], told: Iterable[str]) -> set[Phrase]:
        if new := [phrase for phrase in suspects if phrase not in self._is_ordinary]:
            public = (chunk for path in self._public for chunk in _chunks(f"{self._root}/{path}"))
            self._is_ordinary |= dict.fromkeys(new, False) | dict.fromkeys(_held(new, public), True)
        left = [phrase for phrase in suspects if not self._is_ordinary[phrase]]
        return set(left) - _held(left, (_bytes(phrases.unescaped(text)) for text in told)) if left else set()

    def _hashes_of(self, file: str) -> Iterator[list[int]]:
        with open(file, "rb") as source:
            start = source.read(_CHUNK)
        yield [hash(start)]
        bom, encoding = marked_encoding(start)
        if b"\0" in start[:8000] and encoding == "utf-8":
            return
        with open(file, encoding=encoding, errors="replace") as text:
            text.buffer.read(len(bom))
            while chunk := text.read(_CHUNK) + text.readline(_CHUNK):
                # Output is redacted before it comes here, so a line with a secret arrives without it.
                redacted = _without_placeholders(self._redactor.redact(chunk))
                lines = {*chunk.split("\n"), *(redacted.split("\n") if redacted != chunk else ())}
                yield [*map(hash, chain.from_iterable(map(phrases.of_line, lines)))]


def _cleared(line: str, distinctive: set[Phrase]) -> str:
    """What stands before and after stays, such as the place that grep names."""
    line = _cut(line, distinctive) or line
    plain = phrases.unescaped(line)
    return (plain != line and _cut(plain, distinctive)) or line


def _cut(line: str, distinctive: set[Phrase]) -> str | None:
    words = [*WORD.finditer(_without_placeholders(line))]
    spans = [
        (words[first].start(), words[first + len(phrase) - 1].end())
        for of_one_length in phrases.within([word[0] for word in words])
        for first, phrase in enumerate(of_one_length)
        if phrase in distinctive
    ]
    return line[: min(spans)[0]] + WITHHELD + line[max(end for _, end in spans) :] if spans else None


def _without_placeholders(text: str) -> str:
    return _PLACEHOLDER.sub(lambda found: " " * len(found[0]), text)


def _held(wanted: list[Phrase], chunks: Iterable[bytes]) -> set[Phrase]:
    spelled = {phrase: _bytes("".join(phrase)) for phrase in wanted}
    needles = Needles(spelled.values())
    found = {needle for chunk in chunks for _, needle in needles.find(phrases.squeezed(chunk))}
    return {phrase for phrase, needle in spelled.items() if needle in found}


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _chunks(file: str) -> Iterator[bytes]:
    with open(file, "rb") as source:
        while (chunk := source.read(_CHUNK) + source.readline(_CHUNK)) and b"\0" not in chunk:
            yield chunk


def _regular_files(folder: Path) -> Iterator[str]:
    for path, facts in files.walk(folder, lambda path: path != ".git"):
        if stat.S_ISREG(facts.st_mode):
            yield path


def _carried(survey: Survey, excludes: Exclusions) -> Iterator[str]:
    """The excluded ones among the untracked files that a job takes along."""
    for top in (*survey.code, *survey.builds, *survey.dependencies):
        source = (survey.root / top).resolve()
        inside = (f"/{path}" for path in _regular_files(source)) if source.is_dir() else [""]
        for path in inside:
            if (
                excludes(top + path)
                and os.path.isfile(file := f"{source}{path}")
                and os.access(file, os.R_OK)
            ):
                yield file
