"""Which files are secret by their name alone."""

import re
from collections.abc import Collection
from fnmatch import translate
from itertools import compress

SECRET_GLOBS: tuple[str, ...] = (
    ".env*",
    "*.jks",
    "*.keystore",
    "*.p12",
    "*.pem",
    "*.key",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    "id_ed448*",
    "id_xmss*",
    "local.properties",
    "key.properties",
    "secrets*.xml",
)

# Two tuple tests turn nearly every name away before the slower, exact pattern sees it.
_STARTS = tuple(glob.partition("*")[0] for glob in SECRET_GLOBS if not glob.startswith("*"))
_ENDS = tuple(glob.rpartition("*")[2] for glob in SECRET_GLOBS if glob.startswith("*"))
_EXACT = re.compile("|".join(map(translate, SECRET_GLOBS)))
# Every secret path holds one of these, and most repositories hold none.
_MARKS = {max(glob.split("*"), key=len) for glob in SECRET_GLOBS}


def is_secret_name(name: str) -> bool:
    """Whether one path component is a secret file's name, in any letter case."""
    name = name.casefold()
    return (name.startswith(_STARTS) or name.endswith(_ENDS)) and _EXACT.match(name) is not None


def is_secret_path(path: str) -> bool:
    """Whether a path names a secret file, or lies in a `.env*` folder."""
    return is_secret_name(path.rstrip("/").rpartition("/")[2]) or "/.env" in f"/{path.casefold()}"


def secret_paths(paths: Collection[str]) -> list[str]:
    """Those of many that are secret."""
    names = "\0".join(paths).casefold()
    if not (marks := [re.escape(mark) for mark in _MARKS if mark in names]):
        return []
    suspects = compress(paths, map(re.compile("|".join(marks)).search, names.split("\0")))
    return list(filter(is_secret_path, suspects))
