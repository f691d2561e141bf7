"""Change what a model asks to have changed in a text file, and no other byte."""

import re
from collections.abc import Sequence

from msgspec import Struct

from remit.agent.alignment import shared_runs
from remit.agent.indentation import Indentation, indent_of
from remit.agent.matching import TYPOGRAPHIC, UNDECODED, UNREADABLE, Match, find, nearest_lines
from remit.core.errors import ToolError
from remit.core.text_files import TextFile

# Two lines that match, however loosely, have equally many of these.
_TOKEN = rf"(?a:\w+)|\s+|[.\u2026]+|(?:\?|[^\x00-\x7f\s{''.join(TYPOGRAPHIC)}])+|."
_NEARBY = 2000


class Edited(Struct, frozen=True):
    """`line` is the first that changed. `note` says how `old` matched, unless it was exact."""

    text: str
    line: int
    note: str = ""


def replace(text: str, old: str, new: str) -> Edited:
    if not old:
        raise ToolError("`old` is empty.", "Give the text to replace, or use `write` for a whole file.")
    if old == new:
        raise ToolError("`old` and `new` are the same, so nothing would change.")
    if _has_only_carriage_returns(text):
        edited = replace(*map(_to_line_feeds, (text, old, new)))
        return Edited(edited.text.replace("\n", "\r"), edited.line, edited.note)
    if match := find(text, old):
        return _apply(text, match, old, new)
    if old.strip() and old.endswith("\n") and not text.endswith("\n"):
        # The model can't see that the last line has no end.
        ending = _ending_near(text, len(text))
        if match := find(text + ending, old):
            match = Match(match.start, match.end, match.ignored or "line ends")
            edited = _apply(text + ending, match, old, new)
            kept = edited.text[:-1].removesuffix("\r") if new.endswith("\n") else edited.text
            return Edited(kept, edited.line, edited.note)
    raise _miss(text, old, new)


def rewrite(existing: TextFile, content: str) -> bytes:
    """`content` with the BOM, encoding and line ends of the file that it overwrites."""
    text = existing.text
    if existing.bom:
        content = content.removeprefix("\ufeff")
    if _has_only_carriage_returns(text):
        return existing.encode(_rewritten(_to_line_feeds(text), _to_line_feeds(content)).replace("\n", "\r"))
    return existing.encode(_rewritten(text, content))


def _rewritten(text: str, content: str) -> str:
    undecoded = not text.isascii() and UNDECODED.search(text)
    if not undecoded and "\n" not in text:
        return content
    if not undecoded and text.count("\r\n") in (0, text.count("\n")):
        return content.replace("\r\n", "\n").replace("\n", _ending_near(text, 0))
    merged = _merge(text, text, content, _ending_near(text, len(text)), nearby=None)
    _refuse_mixed_encodings(text, text, merged)
    return merged


def _has_only_carriage_returns(text: str) -> bool:
    return "\n" not in text and "\r" in text


def _to_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _miss(text: str, old: str, new: str) -> ToolError:
    message = "`old` is not in the file."
    if len(new.strip()) > 10 and new not in old and new in text:
        line = text.count("\n", 0, text.index(new)) + 1
        message += f" `new` already is, at line {line}."
    nearest = nearest_lines(text, old)
    return ToolError(message, f"The nearest lines:\n{nearest}" if nearest else "Read the file again.")


def _apply(text: str, match: Match, old: str, new: str) -> Edited:
    start, end = match.start, match.end
    # Never take half of a CRLF.
    if start and text.startswith("\r\n", start - 1):
        start -= 1
    if text.startswith("\r\n", end - 1) and old.endswith("\r"):
        end, old, new = end - 1, old[:-1], new.removesuffix("\r")
    line_start = text.rfind("\n", 0, start) + 1
    starts_line = not text[line_start:start].strip()
    nearby = None
    if match.ignored and _is_indented_differently(old, text[start:end], starts_line):
        nearby = text[text.rfind("\n", 0, max(0, start - _NEARBY)) + 1 : end + _NEARBY]
        if starts_line and _lines(old)[0].strip():
            start = line_start
    found = text[start:end]
    merged = _merge(found, old, new, _ending_near(text, end), nearby, start == line_start)
    if merged == found:
        raise ToolError(
            "Nothing would change: the file already reads like `new`, and `edit` keeps its line ends."
        )
    _refuse_mixed_encodings(text, found, merged)
    same = next(
        (row for row, (a, b) in enumerate(zip(_lines(found), _lines(merged), strict=False)) if a != b),
        min(found.count("\n"), merged.count("\n")),
    )
    note = f"Matched by ignoring differences in {match.ignored}." if match.ignored else ""
    if nearby is not None:
        note += " `new` was indented to fit."
    return Edited(text[:start] + merged + text[end:], text.count("\n", 0, start) + same + 1, note)


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")


def _ending_near(text: str, offset: int) -> str:
    at = text.find("\n", offset)
    at = text.rfind("\n") if at < 0 else at
    return "\r\n" if at > 0 and text[at - 1] == "\r" else "\n"


def _is_indented_differently(old: str, found: str, starts_line: bool) -> bool:
    pairs = list(zip(_lines(old), _lines(found), strict=True))[not starts_line :]
    return any(a.strip() and indent_of(a) != indent_of(b) for a, b in pairs)


def _merge(found: str, old: str, new: str, ending: str, nearby: str | None, starts_line: bool = True) -> str:
    """Do to `found` what turns `old` into `new`. With `nearby` text, fit the indentation too."""
    undecoded = not found.isascii() and UNDECODED.search(found)
    if undecoded:
        old, new = UNREADABLE.sub("\ufffd", old), UNREADABLE.sub("\ufffd", new)
    found_lines, old_lines, new_lines = _lines(found), _lines(old), _lines(new)
    endings = ["\r\n" if line.endswith("\r") else "\n" for line in found.split("\n")[:-1]]
    endings.append(ending)
    indentation = None if nearby is None else Indentation(old_lines, found_lines, new_lines, nearby)
    moved = _own_spellings(old_lines, found_lines)
    lines: list[str] = []
    ends: list[str] = []
    done = 0
    for in_old, in_new, size in shared_runs(old_lines, new_lines):
        if added := new_lines[len(lines) : in_new]:
            respelled = _respell(found_lines[done:in_old], old_lines[done:in_old], added)
            rows = range(done, in_old) or range(max(0, done - 1), min(done + 1, len(old_lines)))
            for row, (given, line) in enumerate(zip(added, respelled, strict=True)):
                line = moved.get(given, line)
                is_last = len(lines) == len(new_lines) - 1
                if indentation and (lines or starts_line) and (given.strip() or (given and is_last)):
                    line = indentation.fit(indent_of(given), rows) + line.lstrip()
                lines.append(line)
                ends.append(endings[max(0, min(done + row, in_old - 1))])
        lines += found_lines[in_old : in_old + size]
        ends += endings[in_old : in_old + size]
        done = in_old + size
    ends[-1] = ""
    return "".join(map(str.__add__, lines, ends))


def _own_spellings(old: Sequence[str], found: Sequence[str]) -> dict[str, str]:
    """For lines that `new` moves or copies. A line that stands for several different ones has none."""
    if old == found:
        return {}
    own = dict(zip(old, found, strict=True))
    unclear = {a for a, b in zip(old, found, strict=True) if own[a] != b}
    return {a: b for a, b in own.items() if a.strip() and a not in unclear}


def _respell(found: Sequence[str], old: Sequence[str], new: Sequence[str]) -> Sequence[str]:
    """The changed lines `new`, with the file's own characters wherever they carry on those of `old`."""
    if all(a.lstrip() == b.lstrip() for a, b in zip(old, found, strict=True)):
        return new
    given: list[str] = []
    own: list[str] = []
    for old_line, found_line in zip(old, found, strict=True):
        tokens, theirs = _tokens(old_line), _tokens(found_line)
        given += tokens
        own += theirs if len(theirs) == len(tokens) else tokens
    result = [token for line in new for token in _tokens(line)]
    runs = shared_runs(given, result)
    similar = 2 * sum(size for _, _, size in runs) > max(len(given), len(result))
    for in_old, in_new, size in runs:
        shared = own[in_old : in_old + size]
        # In lines written afresh, a lone quote or space in common is chance.
        if similar or in_old == in_new == 0 or re.search("[\\w\udc80-\udcff]", "".join(shared)):
            result[in_new : in_new + size] = shared
    bodies = "".join(result).split("\n")[:-1]
    return [indent_of(line) + body if line.strip() else line for line, body in zip(new, bodies, strict=True)]


def _tokens(line: str) -> list[str]:
    """Without the indentation. The last one is the trailing whitespace and a line feed."""
    body = line.strip()
    return [*re.findall(_TOKEN, body), line.lstrip()[len(body) :] + "\n"]


def _refuse_mixed_encodings(text: str, found: str, merged: str) -> None:
    if merged.isascii() or not UNDECODED.search(text):
        return
    added = sorted(c for c in set(merged) - set(found) if not c.isascii())
    if "\ufffd" in added or any(map(UNDECODED.match, added)):
        raise ToolError(
            "The new text has U+FFFD, which is only how a byte of this file that isn't UTF-8 is shown.",
            "Leave the text around such bytes as it is, or make the change with a script.",
        )
    if added and not _is_mostly_utf8(text):
        raise ToolError(
            f"The file isn't UTF-8, so writing {added[0]!r} into it would mix two encodings.",
            "Use ASCII, such as an escape sequence, or use a script that names the encoding.",
        )


def _is_mostly_utf8(text: str) -> bool:
    """True for UTF-8 with a stray byte. Other encodings form valid sequences only by chance."""
    decoded = len(text.encode(errors="ignore").decode())
    return decoded - len(text.encode("ascii", "ignore")) > 4 * (len(text) - decoded)
