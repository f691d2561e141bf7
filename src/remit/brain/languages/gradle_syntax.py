"""A Gradle script in Kotlin or Groovy, as statements with the blocks around them. Nothing is evaluated."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|(?P<string>"{3}(?s:.*?)(?:"{3}|\Z)|'{3}(?s:.*?)(?:'{3}|\Z)"""
    r"""|"(?:\$\{[^{}\n]{0,200}+\}|[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)|[\w$.-]++|`[^`\n]*+`|[^ \t\r]"""
)
_DEEPEST = 8  # blocks that are told apart


class Statement(NamedTuple):
    blocks: tuple[str, ...]  # the names of those around it
    words: list[str]  # a string starts with a double quote, and has none at its end
    line: int
    opens: bool  # whether a block follows


def statements(text: str) -> Iterator[Statement]:
    blocks: list[tuple[str, int]] = []  # each with the brackets that were open before it
    words: list[str] = []
    line, counted, brackets, has_comma = 1, 0, 0, False
    for match in _TOKEN.finditer(text + "\n"):
        word = match[0]
        if word.startswith(("//", "/*")):
            continue
        if word in ("{", "}", ";") or (word == "\n" and not (brackets or has_comma)):
            if words:
                yield Statement(tuple(name for name, _ in blocks[:_DEEPEST]), words, line, word == "{")
            if word == "{":
                blocks.append((block_name(words), brackets))
            brackets = blocks.pop()[1] if word == "}" and blocks else 0
            words = []
        elif word in ("(", "[", ")", "]"):
            brackets = max(brackets + (1 if word in "([" else -1), 0)
        elif word not in ("\n", ",", "="):
            if not words:
                line, counted = line + text.count("\n", counted, match.start()), match.start()
            words.append('"' + word.strip(word[0]) if match["string"] else word.strip("`"))
        has_comma = word in (",", "=") or (has_comma and word == "\n")


def block_name(words: list[str]) -> str:
    """`release`, `getByName("release")` and `val release by getting` are all `release`."""
    if words[1:2] and (words[1][:1] == '"' or words[0] == "val"):
        return words[1].lstrip('"')
    return words[0] if words else ""
