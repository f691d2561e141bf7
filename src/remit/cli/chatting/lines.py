"""A chat's events in a few words each, for any screen."""

import re
import shlex

from remit.chat.events import Answered, Called, ChangedFile, Patched
from remit.core.terminal import one_line

_ENDING = re.compile(r"\[((?:exit|killed|still running)[^\]\n]*)\](?: Its pid .*)?\Z")


def call_line(call: Called) -> str:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    if isinstance(argv := arguments.get("argv"), list):
        return f"{call.name} {shlex.join(map(str, argv))}"
    if call.name in ("edit", "write"):
        return f"{call.name} {arguments.get('path', '')}"
    return " ".join([call.name, *(str(value) for value in arguments.values() if value is not None)])


def has_failed(result: Answered) -> bool:
    ending = _ENDING.search(result.text[-300:])
    return result.is_error or bool(ending and ending[1] not in ("still running", "exit 0"))


def result_line(result: Answered) -> str:
    if ending := _ENDING.search(result.text[-300:]):
        return ending[1]
    if status := re.match(r"HTTP \d+(?= from )", result.text):
        return status[0]
    lines = result.text.count("\n") + 1
    return one_line(result.text, 200) if result.is_error or lines == 1 else f"{lines} lines"


def file_line(file: ChangedFile) -> str:
    name = one_line(ascii(file.path) if not file.path.isprintable() else file.path, 4096)
    return f"{name} +{file.added} -{file.removed}" + (f" ({file.concern})" if file.concern else "")


def patch_line(patched: Patched, undo: str) -> str:
    count = f"{len(patched.files)} file{'s' * (len(patched.files) != 1)}"
    return {
        "applied": f"Changed {count} as task {patched.task}. {undo} takes it back.",
        "denied": f"Left {count} as {'they were' if len(patched.files) != 1 else 'it was'}.",
        "dry_run": f"Dry run: {count} would change. Nothing was written.",
    }[patched.status]
