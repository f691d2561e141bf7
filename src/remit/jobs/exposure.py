"""Committed secret files that the user lets tests read, such as fixture certificates."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from remit.core.errors import UsageError
from remit.core.terminal import exactly
from remit.gate import trust
from remit.secrets import known
from remit.workspace.repository import LINK, SUBMODULE, Commit

_SETTINGS_FILE = re.compile(r"^\.env|\.(properties|xml)$", re.IGNORECASE)
_SHORTEST_PIECE, _LONGEST_PIECE, _MAX_KEY_BYTES = 8, 48, 64 << 10


def tracked(base: Commit) -> dict[str, str]:
    """Each one that could be exposed, with its blob."""
    entries = {path: base.entry(path) for path in base.secret_files if path not in base.unfetched}
    return {path: each.oid for path, each in entries.items() if each and each.mode not in (LINK, SUBMODULE)}


def exposed(base: Commit, granted: set[str]) -> dict[str, str]:
    if not any(each.startswith("expose ") for each in granted):
        return {}
    return {path: blob for path, blob in tracked(base).items() if trust.expose_subject(path, blob) in granted}


def lapsed_notices(base: Commit, granted: set[str]) -> list[str]:
    once = {each.split(" ", 2)[2] for each in granted if each.startswith("expose ")}
    lapsed = once and (once & tracked(base).keys()) - exposed(base, granted).keys()
    return [
        f"{path} has changed, so tests don't get it: run `remit trust --expose {path}`."
        for path in sorted(lapsed)
    ]


def named(base: Commit, names: Iterable[str]) -> dict[str, str]:
    """Those that the user means by these files or folders, which are given from the workspace's root."""
    found: dict[str, str] = {}
    for name in map(posixpath.normpath, names):
        meant = {
            path: blob
            for path, blob in tracked(base).items()
            if name == "." or f"{path}/".startswith(f"{name}/")
        }
        if not meant:
            hint = "Only a committed one can be exposed. For any other, give a substitute under `stand_ins`."
            raise UsageError(f"{name} is no committed secret file, and holds none.", hint)
        found |= meant
    return found


def terms(files: Mapping[str, str]) -> dict[str, str]:
    return {
        trust.expose_subject(path, blob): f"Let commands read {exactly(path)} as it is now committed. "
        "What they print of it is redacted, but code that the model writes could disguise it."
        for path, blob in files.items()
    }


def secrets_in(base: Commit, files: Mapping[str, str]) -> dict[str, str]:
    """What must stay hidden when a command prints one. The checkout's own copy may differ, or be gone."""
    values: dict[str, str] = {}
    for path, blob in files.items():
        name, content = posixpath.basename(path), base.blob(blob)
        values |= known.from_file(name, content)
        if b"-----BEGIN" not in content and not _SETTINGS_FILE.search(name) and not name.endswith(".pub"):
            values |= dict.fromkeys(_pieces(content[:_MAX_KEY_BYTES]), "private-key")
    return values


def _pieces(key: bytes) -> list[str]:
    """A keystore or a bare key has no marks to know it by. These are its parts, as output has them."""
    return [
        piece
        for line in key.decode(errors="replace").splitlines()
        for start in range(0, len(line), _LONGEST_PIECE)
        if len(set(piece := line[start : start + _LONGEST_PIECE])) >= _SHORTEST_PIECE
    ]
