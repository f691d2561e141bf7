"""Three-way merges of a patch with what the user did since, in any encoding and with any line ends."""

import re
import stat
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple, TypeVar

from remit.agent.alignment import shared_runs
from remit.core import text_files
from remit.core.errors import RemitError, ToolError
from remit.core.patch import Content, FileChange, Patch
from remit.effects.checkout import LINK_MODE, UserFiles
from remit.policy.patches import in_words, is_link

Value = TypeVar("Value")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n|\n|\r")
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")


class Conflict(RemitError):
    def __init__(self, reasons: Mapping[str, str], hint: str = "") -> None:
        super().__init__(f"Nothing was written, since files changed meanwhile. {in_words(reasons)}", hint)
        self.reasons, self.paths = reasons, tuple(reasons)


class _Overlap(Exception):
    pass


class _Edit(NamedTuple):
    start: int  # the lines of the base that it replaces
    end: int
    lines: list[str]
    first: int  # how far it might reach: among equal lines, the place of an edit is a guess
    last: int


def rebased(files: UserFiles, changes: Patch) -> tuple[Patch, dict[str, str]]:
    """What is left to do to the files as they are now, and the paths that overlap, each with where."""
    merged, overlaps = [], {}
    for change in changes:
        current = files.read(change.path)
        try:
            result = _merge(_normal(change.before), current, _normal(change.after))
        except _Overlap as overlap:
            overlaps[change.path] = str(overlap)
            continue
        if result != current:
            merged.append(FileChange(change.path, current, result))
    return tuple(merged), overlaps


def _normal(content: Content | None) -> Content | None:
    """A link's permissions mean nothing, and differ between systems."""
    return Content(content.data, LINK_MODE) if content and is_link(content) else content


def _merge(base: Content | None, current: Content | None, wanted: Content | None) -> Content | None:
    if current in (base, wanted):
        return wanted
    if wanted == base:
        return current
    if current is None:
        raise _Overlap("was deleted or moved")
    if wanted is None:
        raise _Overlap("was edited, and would be deleted")
    if base is None:
        if current.data == wanted.data and is_link(current) == is_link(wanted):
            return current
        raise _Overlap("was created with other content")
    if not all(stat.S_ISREG(each.mode) for each in (base, current, wanted)):
        raise _Overlap("is or was a link, and was changed")
    flipped = base.mode ^ wanted.mode
    return Content(
        _merge_data(base.data, current.data, wanted.data), current.mode & ~flipped | wanted.mode & flipped
    )


def _merge_data(base: bytes, current: bytes, wanted: bytes) -> bytes:
    if current in (base, wanted):
        return wanted
    if wanted == base:
        return current
    files = [file for data in (base, current, wanted) if (file := text_files.decode(data))]
    if len(files) < 3:
        raise _Overlap("was changed, and is binary")
    texts = [file.text for file in files]
    # An editor may convert the line ends, add the last one, or change the encoding. Each merges by itself.
    ends = [set(_LINE_END.findall(text)) for text in texts]
    is_uniform = all(len(each) <= 1 for each in ends)
    usual = max(set().union(*ends) or "\n", key=lambda end: (texts[0].count(end), len(end)))
    line_end = _newer(*(min(each, default=usual) for each in ends)) if is_uniform else usual
    if is_uniform:
        texts = [_LINE_END.sub(line_end, text) for text in texts]
    is_open = [bool(text) and text[-1] not in "\r\n" for text in texts]
    lines = [_LINE.findall(text + line_end * lacks) for text, lacks in zip(texts, is_open, strict=True)]
    text = "".join(_merge_lines(*lines))
    if _newer(*is_open):
        text = text.removesuffix("\n").removesuffix("\r")
    form = _newer(*(text_files.TextFile("", file.encoding, file.bom) for file in files))
    try:
        if not _mixes_encodings(text) or any(map(_mixes_encodings, texts)):
            return form.encode(text)
    except ToolError:
        pass
    raise _Overlap("was saved in another encoding")


def _newer(base: Value, current: Value, wanted: Value) -> Value:
    return wanted if current == base else current


def _mixes_encodings(text: str) -> bool:
    return bool(_UNDECODED.search(text) and _DECODED.search(text))


def _merge_lines(base: list[str], current: list[str], wanted: list[str]) -> Iterator[str]:
    users = {(edit.start, edit.end): edit for edit in _edits(base, current)}
    edits = [(edit, True) for edit in users.values()]
    for edit in _edits(base, wanted):
        if not (same := users.get((edit.start, edit.end))) or same.lines != edit.lines:
            edits.append((edit, False))
    edits.sort(key=lambda pair: (pair[0].start, pair[0].end))
    position = shift = 0
    latest: dict[bool, _Edit] = {}
    for edit, is_users in edits:
        if (other := latest.get(not is_users)) and _collide(other, edit):
            mine = edit if is_users else other
            line = mine.start + 1 + shift - (0 if is_users else len(mine.lines) - (mine.end - mine.start))
            raise _Overlap(f"the edits overlap at line {line}")
        latest[is_users] = edit
        shift += len(edit.lines) - (edit.end - edit.start) if is_users else 0
        yield from base[position : edit.start]
        yield from edit.lines
        position = edit.end
    yield from base[position:]


def _collide(earlier: _Edit, later: _Edit) -> bool:
    if earlier.last != later.first:
        return earlier.last > later.first
    # They touch. Two insertions have no order, and a line that both add would stand twice.
    both_insert = earlier.start == earlier.end and later.start == later.end
    return both_insert or any(line.strip() for line in set(earlier.lines).intersection(later.lines))


def _edits(base: list[str], other: list[str]) -> Iterator[_Edit]:
    for (i, j, before), (end, next_j, after) in pairwise([(0, 0, 0), *shared_runs(base, other)]):
        start, lines = i + before, other[j + before : next_j]
        if start == end and not lines:
            continue
        up = down = 0
        if start == end or not lines:
            block = lines or base[start:end]
            while up < before and base[start - up - 1] == block[-1 - up % len(block)]:
                up += 1
            while down < after and base[end + down] == block[down % len(block)]:
                down += 1
        yield _Edit(start, end, lines, start - up, end + down)
