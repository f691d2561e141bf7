"""Valid Kotlin that the grammar misreads, rewritten for it. Every offset and line stays where it was."""

import re
from collections.abc import Callable

from tree_sitter import Node

_BLANKED = (
    # With an annotation before it, a declaration may pass for an expression.
    rb"(?m)^[ \t]*+((?:@(?!file:)[\w.:]++(?:\((?:[^()@]|\([^()]*+\))*+\))?[ \t]*+)++)",
    rb"(?m)^[ \t]*+(context\([^()]*+\))",
    rb"(?m)^[ \t]*+(?:!?is [\w.]++|else)( if [^\n]{1,200}?)->",  # a guard in a `when`
)
# It wants a line break or a semicolon after a class's last member.
_ONE_LINE_BODY = rb"\b(?:class|object|interface)\b[^\n{]{0,300}+(\{(?:[^\n{}]|\{[^\n{}]*+\})*+\})"
_MULTI_DOLLAR = rb'(?s)(?<!\$)\$\$++(?:""".{0,9999}?"""|"[^"\n]*+")'
# It takes these for modifiers even where they are names.
_SOFT_KEYWORD = (
    rb"(?<![\w.@])(?:open|data|inner|enum|sealed|value|expect|actual|external|final|inline|internal|operator"
    rb"|annotation|const|override|public|private|protected|abstract|infix)(?=[.(?\[]|!!| = )"
)
_MOST_LINES = 3  # that are given up for the sake of those around them
_MOST_BYTES = 50_000  # of a file in which that is tried, since parsing errors is slow


def best_tree(parse: Callable[[bytes], Node], source: bytes) -> Node:
    """Where the grammar fails it often drops the whole class, so at last the line is left out instead."""
    best = parse(source)
    if not (best.has_error or any(each.type == "annotated_expression" for each in best.children)):
        return best
    source = _repaired(source)
    for _ in range(1 + _MOST_LINES * (len(source) < _MOST_BYTES)):
        errors = _errors(root := parse(source))
        if _size(errors) <= _size(_errors(best)):
            best = root
        if (
            not errors
            or (worst := max(errors, key=lambda each: _size([each]))).start_point[0] == worst.end_point[0]
        ):
            break
        lines = source.split(b"\n")
        line = lines[row := worst.end_point[0]]
        kept = rb"[^{}]" if line.count(b"(") == line.count(b")") else rb"[^{}()]"
        source = b"\n".join([*lines[:row], re.sub(kept, b" ", line), *lines[row + 1 :]])
    return best


def _errors(root: Node) -> list[Node]:
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            found.append(node)
        else:
            pending += [each for each in node.children if each.has_error]
    return found


def _size(errors: list[Node]) -> int:
    return sum(each.end_byte - each.start_byte + 1 for each in errors)


def _repaired(source: bytes) -> bytes:
    source = re.sub(_MULTI_DOLLAR, lambda match: b"0" + re.sub(rb"[^\n]", b" ", match[0][1:]), source)
    result = bytearray(re.sub(_SOFT_KEYWORD, lambda match: match[0].title(), source))
    for pattern in _BLANKED:
        for match in re.finditer(pattern, source):
            result[match.start(1) : match.end(1)] = re.sub(rb"[^\n]", b" ", match[1])
    for match in re.finditer(_ONE_LINE_BODY, source):
        body = match[1][1:-1]
        if body.endswith(b" ") and body.strip() and not body.rstrip().endswith((b";", b",")):
            result[match.end() - 2] = ord(";")
    return bytes(result)
