"""A patch as text. It is neither redacted nor made inert here."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from remit.agent.alignment import shared_runs
from remit.core import text_files
from remit.core.patch import Content, FileChange, Patch
from remit.policy.patches import is_link

_CONTEXT = 3
_RENAMED_FROM = 50  # percent alike, as git has it
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NEEDS_QUOTES = re.compile('[\x00-\x1f"\\\\\x7f-\x9f\udc80-\udcff]')
_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}

_Gap = tuple[int, int, int, int]  # the lines of the old text that give way, and those of the new


class FileStat(NamedTuple):
    path: str
    added: int
    removed: int


def unified(changes: Patch) -> str:
    """In git's format. What that can't say, such as a new encoding, stands in a `#` line before it."""
    sources = _renames(changes)
    moved = {source.path for source in sources.values()}
    parts: list[str] = []
    for change in sorted(changes, key=lambda change: change.path):
        path, before, after = change.path, change.before, change.after
        if source := sources.get(path):
            parts += _file(source.path, source.before, path, after)
        elif before and after and is_link(before) != is_link(after):
            parts += [*_file(path, before, path, None), *_file(path, None, path, after)]
        elif path not in moved and before != after:
            parts += _file(path, before, path, after)
    text = "".join(parts)
    return text if text.isascii() else text.translate(_AS_LATIN_1)


def stat(changes: Patch) -> list[FileStat]:
    """In lines, for each change. A binary file has none."""
    counted = []
    for change in changes:
        gaps = _gaps(_lines(change.before) or [], _lines(change.after) or [])
        counted.append(
            FileStat(change.path, sum(d - c for *_, c, d in gaps), sum(b - a for a, b, *_ in gaps))
        )
    return counted


def _renames(changes: Patch) -> dict[str, FileChange]:
    """For a new path, the deleted file that it comes from. Each is compared with few others."""
    gone = {each.path: each for each in changes if each.before and each.before.data and not each.after}
    new = {each.path: each for each in changes if each.after and not each.before}
    found = {}
    for key in (_data, lambda change: change.path.rpartition("/")[2], lambda _: ""):
        alike = defaultdict(list)
        for each in reversed(gone.values()):
            alike[key(each)].append(each)
        for change in list(new.values()):
            if candidates := alike[key(change)]:
                source = candidates.pop()
                if _likeness(source.before, change.after) >= _RENAMED_FROM:
                    found[new.pop(change.path).path] = gone.pop(source.path)
    return found


def _data(change: FileChange) -> object:
    return next(each.data for each in (change.before, change.after) if each)


def _likeness(old: Content | None, new: Content | None) -> int:
    if not old or not new or is_link(old) != is_link(new):
        return 0
    if old.data == new.data:
        return 100
    before, after = Counter(_lines(old) or ()), Counter(_lines(new) or ())
    return min(99, 100 * (before & after).total() // max(before.total(), after.total(), 1))


def _file(old_path: str, old: Content | None, new_path: str, new: Content | None) -> Iterator[str]:
    a, b = _quoted(f"a/{old_path}"), _quoted(f"b/{new_path}")
    header = []
    if old and new:
        if not is_link(new) and (old.mode ^ new.mode) & ~0o111:
            yield f"# {_quoted(new_path)}: permissions {old.mode & 0o7777:o} to {new.mode & 0o7777:o}\n"
        if (was := _encoding(old)) != (now := _encoding(new)):
            yield f"# {_quoted(new_path)}: {was} to {now}\n"
        if _git_mode(old) != _git_mode(new):
            header += [f"old mode {_git_mode(old)}\n", f"new mode {_git_mode(new)}\n"]
        if old_path != new_path:
            header.append(f"similarity index {_likeness(old, new)}%\n")
            header += [f"rename from {_quoted(old_path)}\n", f"rename to {_quoted(new_path)}\n"]
    elif content := old or new:
        header.append(f"{'new' if new else 'deleted'} file mode {_git_mode(content)}\n")
    source, target = a if old else "/dev/null", b if new else "/dev/null"
    before, after = _lines(old), _lines(new)
    if before is None or after is None:
        if not (old and new and old.data == new.data):
            header.append(f"Binary files {source} and {target} differ\n")
    elif hunks := list(_hunks(before, after)):
        # A tab tells `patch` where a name with spaces ends.
        header += [
            f"{mark} {name}{chr(9) * (' ' in name)}\n" for mark, name in (("---", source), ("+++", target))
        ]
        header += hunks
    if header:
        yield f"diff --git {a} {b}\n"
        yield from header


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    groups: list[list[_Gap]] = []
    for gap in _gaps(old, new):
        if groups and gap[0] - groups[-1][-1][1] <= 2 * _CONTEXT:
            groups[-1].append(gap)
        else:
            groups.append([gap])
    for group in groups:
        (start, _, new_start, _), (_, end, _, new_end) = group[0], group[-1]
        lead, trail = min(start, _CONTEXT), min(len(old) - end, _CONTEXT)
        yield f"@@ -{_span(start - lead, end + trail)} +{_span(new_start - lead, new_end + trail)} @@\n"
        position = start - lead
        for a, b, c, d in group:
            for mark, lines in ((" ", old[position:a]), ("-", old[a:b]), ("+", new[c:d])):
                yield _marked(mark, lines)
            position = b
        yield _marked(" ", old[position : end + trail])


def _gaps(old: list[str], new: list[str]) -> list[_Gap]:
    runs = pairwise([(0, 0, 0), *shared_runs(old, new)])
    return [(i + size, a, j + size, b) for (i, j, size), (a, b, _) in runs if (i + size, j + size) != (a, b)]


def _marked(mark: str, lines: list[str]) -> str:
    if not lines:
        return ""
    return mark + mark.join(lines) + ("" if lines[-1].endswith("\n") else "\n\\ No newline at end of file\n")


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _lines(content: Content | None) -> list[str] | None:
    """None if it is binary. To git, UTF-8's byte order mark is part of the first line."""
    if not (file := text_files.decode(content.data if content else b"")):
        return None
    return _LINE.findall(file.bom.decode() + file.text if file.encoding == "utf-8" else file.text)


def _encoding(content: Content) -> str:
    file = text_files.decode(content.data)
    return file.encoding if file else "binary"


def _git_mode(content: Content) -> str:
    return "120000" if is_link(content) else "100755" if content.mode & 0o100 else "100644"


def _quoted(path: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        short = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
        return short.get(match[0]) or "".join(f"\\{byte:03o}" for byte in os.fsencode(match[0]))

    quoted, count = _NEEDS_QUOTES.subn(escaped, path)
    return f'"{quoted}"' if count else path
