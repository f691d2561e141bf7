"""All that a run of the base depends on besides its commit and its commands, as one digest."""

import hashlib
import os
from pathlib import Path

import msgspec

from remit import __version__
from remit.workspace.host import HostView
from remit.workspace.layouts import Sources

_CHOOSING_A_VERSION = (
    *(".pyenv/version", ".pyenv/versions", ".rustup/settings.toml", ".rustup/toolchains", ".tool-versions"),
    *(".rustup/update-hashes", ".volta/tools/user", ".local/share/mise/installs", ".asdf/installs"),
)


def digest(sources: Sources, *more: object) -> str:
    host = sources.host
    facts = (
        __version__,
        tuple(os.uname()),
        sorted(host.env.items()),
        msgspec.to_builtins(sources.needs, order="sorted"),
        sorted(sources.supplied.items()),
        sources.limits,
        sources.ports,
        sources.forwarded and sorted(sources.forwarded.ports),
        sources.snapshot.missing,
        [(str(path), _state(path)) for path in _toolchain(host)],
        more,
    )
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _toolchain(host: HostView) -> list[Path]:
    """An installer replaces a program by its name, which dates the folder that lists it."""
    return [*map(Path, host.env["PATH"].split(":")), *(Path(host.home, each) for each in _CHOOSING_A_VERSION)]


def _state(path: Path) -> tuple[int, ...]:
    try:
        facts = path.stat()
    except OSError:
        return ()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns
