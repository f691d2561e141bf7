"""Read the simple commands out of a shell script, without the launchers in front of them."""

import re
from collections.abc import Iterator, Mapping
from posixpath import basename, join, normpath
from typing import NamedTuple

from remit.workspace.checks.detect_tools import FAILS_ON_OUTPUT
from remit.workspace.checks.detect_tree import Command, split_folder

_LONGEST_SCRIPT = 100_000
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<redirect>\d?[<>]+&?[ \t]*[^\s;&|)]*)|(?P<end>&&|\|\||[;|&\n()])"""
    r"""|(?:\$\{\{[^}\n]*\}\}|\$\([^()\n]*\)|"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;&|()<>"'\\])+"""
)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)""")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))|(?<!\$)\{\{ *(\w+) *\}\}")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_CAPTURED_GOFMT = re.compile(r"(?:\$\(|`)((?:gofmt|gofumpt|goimports) [^|)`$]*)")
_KEYWORDS = frozenset(("if", "then", "else", "elif", "do", "!", "{", "exec", "time", "env", "cross-env"))
_LAUNCHERS = (
    *((name, "run") for name in ("uv", "poetry", "pdm", "pipenv", "pipx", "rye")),
    *((name, "exec") for name in ("npm", "pnpm", "yarn")),
    *(("pnpm", "dlx"), ("go", "tool"), ("uvx",), ("npx",), ("bunx",), ("fvm",)),
)
_VALUED_OPTIONS = frozenset(
    (
        *("--group", "--only-group", "--extra", "--with", "--python", "-p", "--package", "--from"),
        *("--project", "--no-group", "--with-requirements", "--env-file", "--resolution"),
    )
)


class Call(NamedTuple):
    folder: str
    words: Command
    env: Command = ()
    fetches: bool = False
    """It was started by a launcher that would use the network."""
    toolchain: str = ""


def calls(script: str, folder: str = "", variables: Mapping[str, str] | None = None) -> Iterator[Call]:
    """Every branch counts, and a value that only running could tell keeps its `$`."""
    known = dict(variables or {})
    outer: list[str] = []
    words: list[str] = []
    for token in _TOKEN.finditer(script[:_LONGEST_SCRIPT].replace("\\\n", " ") + "\n"):
        if not token.lastgroup:
            text = token[0] if token[0][0] == "'" else substituted(token[0], known)
            is_split = text != token[0] and not _ASSIGNMENT.match(text) and '"' not in token[0]
            words += map(_unquoted, text.split() if is_split else [text])
        elif token.lastgroup == "end":
            if captured := _CAPTURED_GOFMT.search(" ".join(words)):
                words = captured[1].split()
            call = call_of(tuple(words[1:] if words[:1] == ["export"] else words), folder)
            if not call.words:
                known |= {name: value for name, _, value in (each.partition("=") for each in call.env)}
            elif call.words[0] in ("cd", "pushd"):
                # A script that goes to a computed place nearly always goes to the project's root.
                folder = folder if "$" in call.words[-1] else joined(folder, call.words[-1])
            else:
                yield call
            words = []
            if token[0] == "(":
                outer.append(folder)
            elif token[0] == ")" and outer:
                folder = outer.pop()


def call_of(words: Command, folder: str = "") -> Call:
    env: list[str] = []
    fetches, toolchain = False, ""
    while words:
        inner, rest = split_folder(words)
        first = (
            re.sub(r"^(?:.*/)?\.?bin/(?!.*\.sh$)(?=.)", "", words[0]) if _is_installed(words[0]) else words[0]
        )
        launcher = next((each for each in _LAUNCHERS if (first, *words[1:2])[: len(each)] == each), ())
        if inner:
            folder, words = joined(folder, inner), rest
        elif words[:3] == FAILS_ON_OUTPUT:
            words = words[3:]
        elif _ASSIGNMENT.match(first):
            env.append(first)
            words = words[1:]
        elif first in _KEYWORDS:
            words = words[1:]
        elif launcher:
            words = words[len(launcher) :]
            while words and words[0].startswith("-"):
                if words[0] == "--directory" and words[1:]:
                    folder, words = joined(folder, words[1]), words[1:]
                words = words[2 if words[0] in _VALUED_OPTIONS else 1 :]
            fetches = fetches or launcher[0] in ("uv", "uvx", "pipx") or "dlx" in launcher
            words = (*(re.sub(r"(?<=.)(?:@|==).*", "", word) for word in words[:1]), *words[1:])
        elif re.fullmatch(r"python[\d.]*", first) and words[1:2] in (("-m",), ("-Im",)):
            words = words[2:]
        elif words[:2] == ("go", "run") and words[2:] and "." in words[2].partition("/")[0].strip("."):
            fetches, words = True, (basename(words[2].partition("@")[0]), *words[3:])
        elif first == "cargo" and words[1:] and words[1].startswith("+"):
            toolchain, words = words[1][1:], (first, *words[2:])
        else:
            return Call(folder, (first, *words[1:]), tuple(env), fetches, toolchain)
    return Call(folder, (), tuple(env))


def substituted(text: str, variables: Mapping[str, str]) -> str:
    for _ in range(3):  # Values may name other variables.
        text = _VARIABLE.sub(lambda found: variables.get(found[found.lastindex or 0], found[0]), text)
        text = text[:_LONGEST_SCRIPT]
    return text


def joined(folder: str, path: str) -> str:
    return "" if (whole := normpath(join(folder, path))) == "." else whole


def _is_installed(program: str) -> bool:
    """In an environment's folder of programs, as opposed to the project's own bin/."""
    return "/bin/" in program.removeprefix("./") or "/.bin/" in program


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda found: found[found.lastindex or 0].replace('\\"', '"'), word)
