"""The syntax error that an edit added.

A grammar lags behind its language, so its word alone is not enough. An error counts only where no newer
syntax could explain it: brackets that no longer pair up, Python that Python's own parser refuses too, or what
a reader has checked for itself.
"""

import ast
import re
import warnings
from collections import Counter

from remit.brain.entries import syntax_errors
from remit.brain.facts import TooSlow
from remit.brain.languages.table import Language, as_utf8, language_of
from remit.brain.languages.tree_reader import TreeReader

_CHECKED = ("Kotlin", "Java", "Dart")
_PAIRS = ("()", "[]", "{}")
# Type parameters, template strings, lazy imports, bare lists of exceptions, unpacking in comprehensions.
_NEWER_PYTHON = (
    rb"\b(?:class|def|type)\s+\w+\s*\[|^\s*(?:type|lazy)\s+\w|\b[rR]?[tTfF][rR]?['\"]|\bexcept\b.*,"
    rb"|[\[({]\s*\*.*\bfor\b"
)
_IN_ANY_PYTHON = ("was never closed", "unmatched '", "does not match opening")


def added_error(path: str, old: bytes, new: bytes) -> str:
    """Empty if there is none. A new file's `old` is empty."""
    language = language_of(path)
    if not language or not language.grammar:
        return ""
    old, new = as_utf8(old), as_utf8(new)
    try:
        if language.name == "Python":
            return _in_python(path, old, new)
        return _unpaired(language, path, old, new) or _certain(language, path, old, new)
    except TooSlow:
        return ""


def _certain(language: Language, path: str, old: bytes, new: bytes) -> str:
    """These readers check for themselves what their grammars blame, and name only the first error."""
    if language.name in _CHECKED and (errors := syntax_errors(path, new)) and not syntax_errors(path, old):
        return f"{errors[0][1]}, near line {errors[0][0]}"
    return ""


def _unpaired(language: Language, path: str, old: bytes, new: bytes) -> str:
    for pair in _PAIRS:
        # Brackets in strings and comments can mislead a count of bytes, and unknown syntax one of tokens.
        if _surplus(new, pair) != _surplus(old, pair) and (errors := _added(path, old, new)):
            before, after = (_surplus(_tokens(language, each), pair) for each in (old, new))
            if abs(after) > abs(before) and after - before == _surplus(new, pair) - _surplus(old, pair):
                what = f"a {pair[0]} is never closed" if after > 0 else f"a {pair[1]} closes nothing"
                return f"{what}, near line {errors[0]}"
    return ""


def _surplus(text: bytes, pair: str) -> int:
    return text.count(pair[0].encode()) - text.count(pair[1].encode())


def _tokens(language: Language, source: bytes) -> bytes:
    """The keywords and punctuation, without strings and comments."""
    found, pending = [], [TreeReader(language, "", source).parse(source)]
    while pending:
        node = pending.pop()
        pending += node.children
        if not node.child_count and (not node.is_named or node.is_error):
            found.append(source[node.start_byte : node.end_byte])
    return b"".join(found)


def _added(path: str, old: bytes, new: bytes) -> list[int]:
    """The lines of the grammar's errors. An old one is known by its line's text, since lines move."""
    if not (errors := syntax_errors(path, new)):
        return []
    old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
    known = Counter(old_lines[line - 1].strip() for line, _ in syntax_errors(path, old))
    found = []
    for line, _ in errors:
        known[text := new_lines[line - 1].strip()] -= 1
        if known[text] < 0:
            found.append(line)
    return found


def _in_python(path: str, old: bytes, new: bytes) -> str:
    if not (error := _refusal(new)):
        return ""
    # Python names only the first error, which may be an old one or hide behind one.
    if earlier := _refusal(old):
        is_before = (error.lineno or 0) < (earlier.lineno or 0)
        if not is_before or _line(new, error) == _line(old, earlier) or _line(old, earlier) not in new:
            return ""
    if re.search(_NEWER_PYTHON, _statement(new, error), re.MULTILINE) or "f-string" in error.msg:
        is_sure = isinstance(error, IndentationError) or (
            any(sign in error.msg for sign in _IN_ANY_PYTHON)
            and any(_surplus(new, pair) != _surplus(old, pair) for pair in _PAIRS)
            and bool(_added(path, old, new))
        )
    else:
        is_sure = isinstance(error, IndentationError) or bool(syntax_errors(path, new))
    return f"{error.msg}, in line {error.lineno}" if is_sure else ""


def _refusal(source: bytes) -> SyntaxError | None:
    """Parsing runs nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        return error if error.lineno else None
    except (ValueError, RecursionError, MemoryError):
        pass
    return None


def _line(source: bytes, error: SyntaxError) -> bytes:
    return b"".join(source.splitlines()[(error.lineno or 1) - 1 : error.lineno]).strip()


def _statement(source: bytes, error: SyntaxError) -> bytes:
    last = max(error.lineno or 1, error.end_lineno or 1)
    return b"\n".join(source.splitlines()[(error.lineno or 1) - 1 : last])
