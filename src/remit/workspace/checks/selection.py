"""Narrow a test command to some of its tests.

A selection may run more than was asked for, or miss a test, so its results count only by name.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct

from remit.workspace.checks.results import program_position
from remit.workspace.checks.runners import cargo, go, jest, jvm, mocha, node, pytest, unittest, vitest

MOST_SELECTED = 50

_Selecting = Callable[[Sequence[str], Sequence[str]], list[str] | None]
_PROGRAMS: dict[str, _Selecting] = {
    "pytest": pytest.selecting,
    "unittest": unittest.selecting,
    "manage.py": unittest.selecting,
    "go": go.selecting,
    "cargo": cargo.selecting,
    "jest": jest.selecting,
    "vitest": vitest.selecting,
    "mocha": mocha.selecting,
    "node": node.selecting,
    "gradle": jvm.gradle_selecting,
    "gradlew": jvm.gradle_selecting,
    "mvn": jvm.maven_selecting,
    "mvnw": jvm.maven_selecting,
}
_SCRIPT_CALL = re.compile(
    r"(?:env -C (?P<folder>[^ ']+) )?(?P<tool>npm|pnpm|yarn) (?:run )?(?P<name>\w[\w:.-]*)"
    r"(?P<dashes> --(?= |$))?(?P<passed_on>(?: .*)?)"
)
_SHELL_SYNTAX = re.compile(r"[;|&<>`#\n]|\$\(")


class Command(Struct, frozen=True, omit_defaults=True):
    argv: tuple[str, ...]
    pytest_options: tuple[str, ...] = ()  # for a pytest that the command starts in turn


def select(
    argv: Sequence[str], runners: Sequence[str], names: Sequence[str], read: Callable[[str], str]
) -> Command | None:
    """None if only the whole command can run them. `read` gives a file of the project, or ''."""
    names = names[:MOST_SELECTED]
    if not names:
        return None
    if selected := _through_script(argv, names, read) or _directly(argv, names):
        return Command(tuple(selected))
    if tuple(runners) == ("pytest",):
        return Command(tuple(argv), tuple(pytest.selection(names)))
    return None


def _directly(argv: Sequence[str], names: Sequence[str]) -> list[str] | None:
    start = program_position(argv) + 1
    selecting = _PROGRAMS.get(posixpath.basename(argv[start - 1])) if start <= len(argv) else None
    arguments = selecting(argv[start:], names) if selecting else None
    return None if arguments is None else [*argv[:start], *arguments]


def _through_script(
    argv: Sequence[str], names: Sequence[str], read: Callable[[str], str]
) -> list[str] | None:
    """A package manager appends arguments to its script, so the script must end in the runner."""
    if not (call := _SCRIPT_CALL.fullmatch(shlex.join(argv))):
        return None
    needs_dashes = call["tool"] == "npm" and not call["dashes"]
    if call["passed_on"] and needs_dashes:  # they are npm's own, such as --workspaces
        return None
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        manifest = json.loads(read(posixpath.normpath(f"{call['folder'] or '.'}/package.json")))
        last = manifest["scripts"][call["name"]].rpartition("&&")[2]
        words = ["env", *(word for word in shlex.split(last + call["passed_on"]) if word != "cross-env")]
        selected = None if _SHELL_SYNTAX.search(last) else _directly(words, names)
        if selected and selected[: len(words)] == words:
            return [*argv, *(["--"] if needs_dashes else []), *selected[len(words) :]]
    return None
