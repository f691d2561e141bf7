"""The command of a stdio server, and the files that it may read."""

import os
import re
import shlex
import shutil
from pathlib import Path

from remit.core import saved
from remit.core.errors import UsageError
from remit.secrets.files import is_secret_name
from remit.secrets.names import credential_kind

_PROJECT_MARKS = ("pyvenv.cfg", "package.json", "pyproject.toml", "go.mod", "Cargo.toml", ".git")
_OPTION = re.compile(r"^--?[\w-]+=")
_OPERATORS = ("|", "||", "&&", ";", ">", "<", "&")


def is_command(source: str) -> bool:
    return not source.startswith(("http://", "https://"))


def settled(typed: str) -> str:
    """With whole paths, so that it means the same from any folder."""
    try:
        words = shlex.split(typed)
        saved.require_plain_command(typed, "--mcp")
    except ValueError as error:
        raise UsageError(f"The command for --mcp can't be split: {error}.") from None
    if not words or "=" in words[0] or not set(words).isdisjoint(_OPERATORS):
        raise UsageError("--mcp takes one command, which runs with no shell.", "Name variables with --env.")
    # The command is stored and shown.
    options = [each.lstrip("-").partition("=")[0] for each in words if re.match("(?!--no-)-", each)]
    if any(map(credential_kind, options)) or any(re.search(r"://[^/]*:[^/]*@", each) for each in words):
        raise UsageError("The command for --mcp holds a credential.", "Pass it in a variable, with --env.")
    if not (program := shutil.which(os.path.expanduser(words[0]))):
        raise UsageError("The program of --mcp is not on the PATH.")
    return shlex.join([os.path.abspath(program), *map(_with_whole_path, words[1:])])


def _with_whole_path(word: str) -> str:
    value = _OPTION.sub("", word)
    # A bare word such as `build` or `stdio` is far more often a subcommand than a path.
    is_path = ("/" in value or "." in value) and os.path.exists(path := os.path.expanduser(value))
    return word.removesuffix(value) + os.path.abspath(path) if is_path else word


def named(argv: list[str]) -> list[Path]:
    values = (_OPTION.sub("", each) for each in argv)
    return [Path(each) for each in values if each.startswith("/") and os.path.exists(each)]


def readable(argv: list[str]) -> list[Path]:
    """Each folder that it names, and the project of each file. Never the whole home."""
    home, found = Path.home().resolve(), []
    for path in named(argv):
        if is_secret_name(path.name):
            raise UsageError(f"{path} is a secret file, which no sandbox gets.", "Name variables with --env.")
        if path.is_dir():
            if home.is_relative_to(path.resolve()):
                raise UsageError(
                    f"{path} holds your whole home, which no sandbox gets.", "Name a folder in it."
                )
            found.append(path)
            continue
        for place in dict.fromkeys((path, path.resolve())):
            below_home = (each for each in place.parents if not home.is_relative_to(each.resolve()))
            projects = [each for each in below_home if any((each / mark).exists() for mark in _PROJECT_MARKS)]
            # An installed package needs its neighbours.
            outside = [each for each in projects if "node_modules" not in each.parts]
            found.append(next(iter(outside or projects), place))
    return list(dict.fromkeys(each.resolve() for each in found))
