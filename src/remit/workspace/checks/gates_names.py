"""What the name of a task or a program says about its purpose."""

import re

from remit.workspace.checks.detect_shell import Call

_CHECK = re.compile(
    r"\w*lint\w*|type(?:s|checks?|checking)?|typing|tsc|mypy|pyright|flake8|ruff|vet|clippy|style|pep8"
    r"|check|fmt|format|formatting|prettier|biome|fmtcheck|spell\w*|static"
)
_OTHER_WORK = re.compile(
    r"fix|write|watch|dev|serve|start|publish|deploy|release|build|docs?|install|clean|update|generate|staged"
    r"|e2e|bench\w*|links?|commitlint|size"
)
_TEST_RUNNER = re.compile(
    r"(?:^|[ /])(?:pytest|py\.test|unittest|jest|vitest|mocha|ava|uvu|tape?|playwright|cypress|karma|nextest"
    r"|ctest|bats|tox|nox|--test|runtests\.py|(?:go|cargo|dart|flutter|bun|deno|manage\.py) test)(?: |$)"
    r"|^(?:\./)?(?:gradlew?|mvnw?) (?:.* )?(?:\S*:)?(?:test|check|build|verify)(?: |$)"
)
_INERT = frozenset(
    ("echo", "printf", "set", "true", ":", "exit", "fi", "done", "}", "[", "[[", "test", "command", "which")
)


_CHORES = frozenset(
    (
        *(
            "mkdir",
            "cp",
            "mv",
            "rm",
            "touch",
            "cat",
            "find",
            "xargs",
            "sed",
            "awk",
            "grep",
            "tee",
            "sort",
            "tr",
        ),
        *("wc", "head", "tail", "ls", "pwd", "chmod", "dirname", "source", ".", "export", "unset", "local"),
        *(
            "read",
            "shift",
            "return",
            "trap",
            "popd",
            "for",
            "while",
            "case",
            "esac",
            "function",
            "git",
            "curl",
        ),
        *("wget", "venv", "virtualenv", "rustup"),
    )
)


def is_chore(call: Call) -> bool:
    """Shell syntax, or a step that only prepares for the checks around it."""
    installs = {"install", "sync", "ci", "download", "get"}.intersection(call.words[1:3])
    return call.words[0] in _CHORES or bool(installs) or not re.fullmatch(r"[\w./@-]+", call.words[0])


def is_check_name(name: str) -> bool:
    return any(map(_CHECK.fullmatch, _parts(name))) and not is_other_work(name)


def is_other_work(name: str) -> bool:
    return any(map(_OTHER_WORK.fullmatch, _parts(name)))


def runs_tests(call: Call) -> bool:
    return bool(_TEST_RUNNER.search(" ".join(call.words)))


def is_inert(call: Call) -> bool:
    return not call.words or call.words[0] in _INERT or call.words[-1] == "--version"


def _parts(name: str) -> list[str]:
    return re.split(r"[^a-z0-9]+", name.lower())
