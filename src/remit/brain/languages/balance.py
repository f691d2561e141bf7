"""Faults that no version of a language with braces allows: open brackets, strings and comments."""

import re
from collections.abc import Callable
from typing import NamedTuple

_PAIRS = {")": "(", "]": "[", "}": "{"}


class Lexicon(NamedTuple):
    quotes: str  # a pattern for what opens a string
    nests_comments: bool = False
    templates: bool = False  # whether `${` opens code inside a string
    raw: str = ""  # a quote in which a backslash is only a backslash


def first_fault(text: str, lexicon: Lexicon) -> list[tuple[int, str]]:
    """At most one, since what follows it can't be judged."""
    token = re.compile(
        rf"//[^\n]*|\A\ufeff?#![^\n]*|`[^`\n]*`|/\*|(?P<quote>{lexicon.quotes})|[()\[\]{{}}]|^<{{7}} "
        r"|(?<=\s)=(?=\s*+[;)}])",
        re.MULTILINE,
    ).search
    opened: list[tuple[str, int, str]] = []  # each bracket, its offset, and the string that it interrupts
    at, quote, start = 0, "", 0

    def fault(offset: int, message: str) -> list[tuple[int, str]]:
        return [(text.count("\n", 0, offset) + 1, message)]

    while True:
        if quote:
            at, is_code = _string_end(text, at, quote, lexicon)
            if at < 0:
                return fault(start, "unclosed string")
            opened += [("{", at, quote)] * is_code
        if not (match := token(text, at)):
            return fault(opened[-1][1], f"unclosed {opened[-1][0]}") if opened else []
        word, start, at, quote = match[0], match.start(), match.end(), match["quote"] or ""
        if word in ("(", "[", "{"):
            opened.append((word, start, ""))
        elif word in _PAIRS:
            if not opened:
                return fault(start, f"unmatched {word}")
            bracket, offset, quote = opened.pop()
            if bracket != _PAIRS[word]:
                return fault(offset, f"{bracket} is closed by {word} on line {fault(start, '')[0][0]}")
        elif word == "/*" and (at := _comment_end(text, at, lexicon)) < 0:
            return fault(start, "unclosed comment")
        elif word in ("=", "<<<<<<< "):
            return fault(start, "missing value" if word == "=" else "conflict marker")


def missing_semicolon(
    source: bytes, suspects: list[int], parses: Callable[[bytes], bool]
) -> list[tuple[int, str]]:
    """The suspect line, or the one before, if a semicolon at its end is all that the file lacks."""
    lines = source.split(b"\n")
    for line in (each for first in suspects for each in (first, first - 1) if each):
        if parses(b"\n".join([*lines[: line - 1], lines[line - 1].rstrip() + b";", *lines[line:]])):
            return [(line, "missing ;")]
    return []


def _string_end(text: str, at: int, quote: str, lexicon: Lexicon) -> tuple[int, bool]:
    """Where it ends, or -1, and whether it ends only for some code inside it."""
    mark = quote.lstrip("r$")
    stops = [f"{mark}{mark[0]}*+" if mark == lexicon.raw else mark, r"\n" * (len(mark) == 1)]
    if quote[0] != "r":
        stops.append(r"\\." * (mark != lexicon.raw))
        stops.append((r"\$" * max(quote.count("$"), 1) + r"\{") * lexicon.templates)
    for match in re.compile("|".join(filter(None, stops)), re.DOTALL).finditer(text, at):
        if match[0][0] != "\\":
            return -1 if match[0] == "\n" else match.end(), match[0][0] == "$"
    return -1, False


def _comment_end(text: str, at: int, lexicon: Lexicon) -> int:
    depth = 1
    for match in re.compile(r"\*/|/\*" if lexicon.nests_comments else r"\*/").finditer(text, at):
        depth += 1 if match[0] == "/*" else -1
        if not depth:
            return match.end()
    return -1
