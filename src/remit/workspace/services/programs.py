"""Find a server's programs among those that the sandbox sees."""

import os
import re
from glob import glob

from remit.core.errors import Failed
from remit.workspace.host import HostView
from remit.workspace.needs import Kind

# Debian and Red Hat keep PostgreSQL off the PATH, and so does Homebrew.
_BREW = ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")
_POSTGRES = (
    *("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/local/pgsql/bin"),
    *(f"{prefix}/opt/postgresql*/bin" for prefix in _BREW),
)
_INSTALL = {
    "postgres": "`apt install postgresql`, `brew install postgresql` or `conda install postgresql`",
    "redis": "`apt install redis-server`, `brew install redis` or `conda install redis-server`",
}


def find(kind: Kind, host: HostView) -> str:
    """The real path of the server. Never one in the checkout, which a job could change."""
    folders = host.env["PATH"].split(":")
    if kind == "postgres":
        installed = [folder for pattern in _POSTGRES for folder in glob(pattern)]
        folders += sorted(installed, key=lambda each: [*map(int, re.findall(r"\d+", each))], reverse=True)
    names = ["postgres"] if kind == "postgres" else ["redis-server", "valkey-server"]
    for program in (f"{folder}/{name}" for folder in folders for name in names):
        real = os.path.realpath(program)
        if os.access(real, os.X_OK) and _is_visible(real, host) and _is_visible(program, host):
            if kind == "redis":
                return program  # Debian's is a link, and acts by the name that it is called
            if os.path.exists(f"{os.path.dirname(real)}/initdb"):
                return real
    raise Failed(
        "service",
        f"`services` asks for {kind}, which is not installed.",
        f"Install it with {_INSTALL[kind]}. It need not be running.",
    )


def _is_visible(program: str, host: HostView) -> bool:
    def lies_in(folders: list[str]) -> bool:
        place = os.path.realpath(os.path.dirname(program)) + "/"
        return place.startswith(tuple(f"{folder}/" for folder in folders))

    return lies_in(host.readable) and not lies_in([*host.hidden, *host.checkout_names])
