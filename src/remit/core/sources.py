"""Where a part of a request came from."""

from msgspec import Struct

WITHHELD = "[withheld: excluded]"  # in place of an excluded file's text


class Source(Struct, frozen=True):
    kind: str  # an open set; docs/safety/privacy.md lists today's
    name: str = ""  # a path or a command
    lines: tuple[tuple[int, int], ...] = ()  # ranges from 1, ends included; none if they don't apply


def joined(ranges: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """In order, with those that overlap or touch as one."""
    result: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return tuple(result)
