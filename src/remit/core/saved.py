"""What people save or pipe for remit to read. Only a byte order mark makes it anything but UTF-8."""

import re
import shlex

from remit.core.errors import RemitError, UsageError
from remit.core.text_files import marked_encoding

# What word processors, web pages and other keyboards put in place of a space or a quote.
ODD_SPACES = "\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e"


class NotText(RemitError):
    def __init__(self, what: str, line: int) -> None:
        super().__init__(f"{what} is not UTF-8 text, on line {line}.", "Save it as UTF-8.")
        self.line = line


def text(data: bytes, what: str) -> str:
    """With plain line ends. `what` names it in the error."""
    bom, encoding = marked_encoding(data)
    try:
        decoded = data[len(bom) :].decode(encoding)
    except UnicodeDecodeError as error:
        raise NotText(what, loose_text(data[: len(bom) + error.start]).count("\n") + 1) from None
    if "\0" in decoded:
        raise NotText(what, decoded.count("\n", 0, decoded.index("\0")) + 1)
    return _with_plain_ends(decoded)


def loose_text(data: bytes, *, keeps_bytes: bool = False) -> str:
    """For a file that is not remit's to refuse. A stray byte becomes U+FFFD, or else a lone surrogate."""
    bom, encoding = marked_encoding(data)
    errors = "surrogateescape" if keeps_bytes and encoding == "utf-8" else "replace"
    return _with_plain_ends(data[len(bom) :].decode(encoding, errors))


def trimmed(value: str) -> str:
    return value.strip(f" \t\r\n{ODD_SPACES}")


def without_odd_endings(document: str) -> str:
    """To YAML an odd space at the end of a line is a part of the value, and to JSON a mistake."""
    if not any(each in document for each in ODD_SPACES):
        return document
    return "\n".join(_without_odd_ending(line) for line in document.split("\n"))


def lookalike(place: str) -> str:
    """Advice on the first odd space or curly quote in it, if it has one."""
    if not (found := re.search(f"[{ODD_SPACES}{CURLY_QUOTES}]", place)):
        return ""
    kind = "a no-break or other odd space" if found[0] in ODD_SPACES else "a curly quote"
    return f"It has {kind} (U+{ord(found[0]):04X}). Type a plain one."


def require_plain_command(command: str, name: str) -> None:
    """A pasted command is split elsewhere than it looks, if it has a lookalike outside quotes."""
    bare = (word for word in shlex.split(command, posix=False) if not {"'", '"'} & set(word))
    if advice := lookalike("".join(bare)):
        raise UsageError(
            f"{name} would not be split as it looks.", f"{advice} If you mean it, put it in quotes."
        )


def _with_plain_ends(decoded: str) -> str:
    return decoded.replace("\r\n", "\n").replace("\r", "\n")


def _without_odd_ending(line: str) -> str:
    bare = line.rstrip(f" \t{ODD_SPACES}")
    return line if line[len(bare) :].isascii() else bare
