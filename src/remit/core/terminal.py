"""Text from a model, a command or a repository stays text on a terminal."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

# Control characters other than tab and newline, and the marks that reorder a line.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Spell out every character that a terminal would act on."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def inert_json(encoded: bytes) -> bytes:
    """The same JSON value. An encoder escapes only the control characters below a space."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded.decode()).encode()


def valid_unicode(text: str) -> str:
    """With undecodable bytes spelled out, so that it can be stored or sent."""
    return text.encode(errors="backslashreplace").decode()


def one_line(text: str, width: int = 100) -> str:
    line = inert(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def exactly(summary: str) -> str:
    """Whole, and on one line, so that no argument can pass for a line of remit's."""
    return inert(summary.replace("\r", "\\r").replace("\n", "\\n"))


def describe_action(action: str, arguments: Mapping[str, Any]) -> str:
    """An action as a person would type it."""
    if "argv" in arguments:
        command = shlex.join(arguments["argv"])
        return f"tests on the {arguments['on']}: {command}" if "on" in arguments else command
    if "commands" in arguments:
        return f"{action} {arguments['commands']}"
    if "paths" in arguments:
        return f"{action} {shlex.join(arguments['paths'])}"
    return " ".join([action, *(str(value) for value in arguments.values())])
