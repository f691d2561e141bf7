"""What drivers, frameworks and shells print when they miss something. A clue is a claim, not yet a fact."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from remit.workspace.checks.output import clean_lines

Sort = Literal[
    "refused",  # a host, and its port if the line tells
    "unresolved",
    "docker",
    "variable",
    "key",  # of a mapping, which may or may not be the environment
    "file",
    "program",
    "module",  # of Python
    "package",  # of Node
    "download",  # the name is the package manager's
]


class Clue(NamedTuple):
    sort: Sort
    name: str
    port: int = 0


_READ_CHARS = 400_000
# Each name is short and has no markup, quote or space, since it goes into a report and a terminal.
_FIELDS = {
    "HOST": r"(?P<name>\[?::1\]?|[A-Za-z0-9][A-Za-z0-9_.-]{0,99})",
    "PORT": r"(?P<port>\d{1,5})(?!\d)",
    "VARIABLE": r"(?P<name>[A-Z][A-Z0-9_]{1,79})(?!\.?\w)",
    "PATH": r"(?P<name>[\w./@+-][\w./@+ -]{0,299}?)",
    "WORD": r"(?P<name>[A-Za-z0-9_@./][A-Za-z0-9_@./+-]{0,99})",
    # Landlock denies a connection that a network namespace refuses.
    "NOBODY": r"(?:[Cc]onnection refused|[Pp]ermission denied|[Oo]peration not permitted"
    r"|[Cc]annot assign requested address|[Nn]etwork is unreachable)",
    "Q": "[\"'`\u2018\u2019]",
}
# A word that the line must hold, which is quick to look for, and the pattern.
_PATTERNS: tuple[tuple[Sort, str, str], ...] = (
    ("refused", "connection to server", r'at "{HOST}"[^,]{{0,60}}, port {PORT} failed: {NOBODY}'),  # libpq
    ("refused", ".s.PGSQL.", r"\.s\.PGSQL\.{PORT}"),
    ("refused", "Connect call failed", r"Connect call failed \('{HOST}', {PORT}"),  # asyncio
    ("refused", " connecting to ", r"Error -?\d+ connecting to {HOST}:{PORT}"),  # redis-py
    ("refused", "connect E", r"connect E(?:CONNREFUSED|ACCES|PERM|ADDRNOTAVAIL|NETUNREACH) {HOST}:{PORT}"),
    ("refused", "database server at", r"Can't reach database server at `{HOST}`?:`?{PORT}"),  # Prisma
    ("refused", "dial tcp", r"dial tcp[46]? {HOST}:{PORT}: connect: {NOBODY}"),  # Go
    ("refused", "Connection to ", r"Connection to {HOST}:{PORT} refused"),  # JDBC
    ("refused", "Connection refused: ", r"Connection refused: {HOST}/[\d.]+:{PORT}"),  # Netty
    ("refused", ": [Errno ", r"(?<![\w.-]){HOST}:{PORT}: \[Errno \d+\] {NOBODY}"),  # PyMongo
    ("refused", "ConnectionPool(", r"Pool\(host='{HOST}', port={PORT}\): Max retries"),  # urllib3
    ("refused", "Failed to connect to", r"Failed to connect to {HOST} port {PORT}"),  # curl
    ("unresolved", "resolve", r"(?:[Ff]ailed to resolve(?: host)?|not resolve host:) '?{HOST}"),
    ("unresolved", "translate host", r'could not translate host name "{HOST}"'),  # libpq
    ("unresolved", "getaddrinfo E", r"getaddrinfo E(?:AI_AGAIN|NOTFOUND) {HOST}"),  # Node
    ("unresolved", "dial tcp", r"dial tcp[46]?: lookup {HOST}"),  # Go
    ("unresolved", "UnknownHostException", r"UnknownHostException: {HOST}"),  # Java
    ("docker", "ocker", r"Cannot connect to the Docker daemon|Could not find a valid Docker environment"),
    ("docker", "DockerException", r"Error while fetching server API version"),
    ("docker", "container runtime", r"Could not find a working container runtime strategy"),
    ("variable", "nvironment variable", r"nvironment variable(?: not found)?:? {Q}?{VARIABLE}"),
    ("variable", "nvironment variable", r"(?<![\w.]){VARIABLE}{Q}? environment variable"),
    ("variable", "Declare it as envvar", r"(?<![\w.]){VARIABLE} not found\. Declare"),  # python-decouple
    ("variable", "setting must not", r"The {VARIABLE} setting must not be empty"),  # Django
    ("variable", "resolve placeholder", r"Could not resolve placeholder '{VARIABLE}'"),  # Spring
    ("variable", "", r": {VARIABLE}: (?:unbound variable|parameter (?:null or )?not set)"),
    ("key", "KeyError: '", r"KeyError: '{VARIABLE}'"),
    ("key", "rror", r"(?<![\w.]){VARIABLE}{Q}? (?:is (?:not set|not defined|required|missing)|must be set)"),
    ("file", "o such file", r"[Nn]o such file or directory(?:: |, \w+ )'{PATH}'"),  # Python, Node
    (
        "file",
        "o such file",
        r"(?:^|: |open )(?!(?:cannot )?open ){PATH}(?:: | \()[Nn]o such file",
    ),  # Go, Java, shells
    ("file", ": not found", r"^node: {PATH}: not found"),
    ("file", "environment file", r"No environment file found at: `{PATH}`"),  # uv
    ("program", "not found", r"^(?:\S*sh|\S+: line \d+)(?:: \d+)?: {WORD}: (?:command )?not found"),
    ("program", "No such file", r"^(?:\S*env|g?make(?:\[\d+\])?): {Q}?{WORD}{Q}?: No such file"),
    ("program", "Failed to spawn", r"Failed to spawn: `{WORD}`"),  # uv
    ("module", "No module named", r"(?:NotFoundError|python[\d.]*): No module named '?{WORD}"),
    ("package", "Cannot find", r"Cannot find (?:module|package) '{WORD}'"),
    ("download", "GOPROXY=off", r"module lookup disabled by (?P<name>GO)PROXY=off"),
    ("download", "offline", r"you're using offline mode \((?P<name>--offline)\)|but --offline was specified"),
    ("download", "for offline mode", r"No cached version .*available for (?P<name>offline mode)"),
    ("download", "in offline mode", r"Cannot access .* (?P<name>in offline mode)"),
)
_DOWNLOADERS = {"GO": "Go", "offline mode": "Gradle", "in offline mode": "Maven"}
_MYSQL = re.compile(r"Can't connect to (?:local )?(?:MySQL )?server (?:on '([\w.-]{1,99})'|through socket)")
_MYSQL_PORT = 3306
_ABSENT = re.compile(r"not (?:found|set|defined|present)|[Mm]issing|required|[Ss]et the|must be|undefined")
# The line that begins a list of missing variables: pydantic-settings, dotenv-safe and envalid.
_SETTINGS = re.compile(r"validation errors? for \w*(?:Settings|Config\w*|Env\w*)$")
_LISTED = re.compile(r"not present in the environment:$|Missing environment variables:$")
_FIELD = re.compile(r"(?:E +)?([A-Za-z]\w{0,79})", re.ASCII)
_NAMES = re.compile(r" +[A-Z][A-Z0-9_]{1,79}(?:(?:, [A-Z][A-Z0-9_]{1,79})*|: .*)")
_LONGEST_LIST = 90


def clues(output: str) -> list[Clue]:
    """Each once, in the order of the output. Of a long output, the start and the end are read."""
    if len(output) > _READ_CHARS:
        output = f"{output[: _READ_CHARS // 2]}\n{output[-_READ_CHARS // 2 :]}"
    lines = clean_lines(output)
    found = [clue for line in dict.fromkeys(lines) for clue in _in_line(line)]
    return list(dict.fromkeys([*found, *_in_lists(lines)]))


@cache
def _compiled() -> list[tuple[Sort, str, re.Pattern[str]]]:
    """Not at import, since most jobs never need them."""
    return [(sort, word, re.compile(pattern.format(**_FIELDS))) for sort, word, pattern in _PATTERNS]


def _in_line(line: str) -> Iterator[Clue]:
    if mysql := _MYSQL.search(line):
        yield Clue("refused", mysql[1] or "localhost", _MYSQL_PORT)
    for sort, word, pattern in _compiled():
        if word not in line or (word == "nvironment variable" and not _ABSENT.search(line)):
            continue
        if match := pattern.search(line):
            fields = match.groupdict()
            name = fields.get("name") or ""
            if sort == "download":
                name = _DOWNLOADERS.get(name, "Cargo")
            elif sort in ("refused", "unresolved"):
                name = name.strip("[].").lower() or "localhost"
            yield Clue(sort, name, int(fields.get("port") or 0))


def _in_lists(lines: list[str]) -> Iterator[Clue]:
    settings_end = list_end = 0
    for index, line in enumerate(lines):
        if _SETTINGS.search(line):
            settings_end = index + _LONGEST_LIST
        elif _LISTED.search(line):
            list_end = index + _LONGEST_LIST
        elif index < list_end and _NAMES.fullmatch(line):
            yield from (Clue("variable", name.strip()) for name in line.partition(":")[0].split(","))
        else:
            list_end = 0
            is_required = index < settings_end and "field required" in line.lower()
            if is_required and (field := _FIELD.fullmatch(lines[index - 1].strip())):
                yield Clue("variable", field[1].upper())
