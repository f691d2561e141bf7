"""A throw-away PostgreSQL: how its files are made, how it runs, and how clients find it."""

import hashlib
import os
import struct
from pathlib import Path
from urllib.parse import quote

from remit.core.home import cache_dir
from remit.workspace.needs import Service

_USER = "postgres"
_LOGIN = b"user\0postgres\0\0"
# A start-up message of protocol 3.0. Once the server takes connections, it asks for authentication.
GREETING, REPLY = struct.pack("!II", 8 + len(_LOGIN), 3 << 16) + _LOGIN, "R"
ARCHIVE = "cluster.tgz"

# The scripts are fixed. All that varies comes as an argument. The first locale is the official image's.
_MAKE = f"""set -e
for locale in en_US.UTF-8 C.UTF-8 C; do
  "$1/initdb" -D "$2/data" -U postgres -A trust -E UTF8 --locale=$locale --no-sync >"$2/log" 2>&1 && break
  [ $locale != C ] || {{ cat "$2/log"; exit 1; }}
done
"$1/postgres" --single -D "$2/data" -F -c exit_on_error=on postgres >/dev/null
tar -cf "$2/cluster.tar" -C "$2" data
gzip -1 <"$2/cluster.tar" >"$2/{ARCHIVE}"
rm -r "$2/data" "$2/cluster.tar"
"""
_RUN = 'folder=$1; shift; tar -xzmof - -C "$folder" && exec "$@" -D "$folder/data"'
_SETTINGS = (
    *("listen_addresses=127.0.0.1,::1", "unix_socket_directories=", "timezone=UTC"),
    *("fsync=off", "synchronous_commit=off", "full_page_writes=off"),
    "dynamic_shared_memory_type=mmap",  # /dev/shm may be the host's, where it would outlive the job
)


def databases(service: Service) -> tuple[str, ...]:
    """The first is the one that the variables name. As in the official image, it defaults to the user's."""
    named = (service.database,) if isinstance(service.database, str) else service.database
    return named or (service.user or _USER,)


def statements(service: Service) -> bytes:
    """For single-user mode, which takes one a line."""
    user = _identifier(service.user or _USER)
    lines = [] if service.user in ("", _USER) else [f"CREATE ROLE {user} SUPERUSER CREATEDB CREATEROLE LOGIN"]
    names = [name for name in dict.fromkeys(databases(service)) if name != _USER]
    lines += [f"CREATE DATABASE {_identifier(name)} OWNER {user}" for name in names]
    return "".join(f"{line};\n" for line in lines).encode()


def template(program: str, service: Service) -> Path:
    """Where the files of a new cluster are kept, since initdb takes a second or more."""
    facts = os.stat(program)
    key = repr((program, facts.st_mtime_ns, facts.st_size, statements(service), _MAKE))
    return templates_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.tgz"


def templates_folder() -> Path:
    return cache_dir() / "postgres"


def make_command(program: str, folder: str) -> tuple[str, ...]:
    return ("/bin/sh", "-c", _MAKE, "initdb", os.path.dirname(program), folder)


def run_command(program: str, folder: str, port: int) -> tuple[str, ...]:
    settings = (word for setting in _SETTINGS for word in ("-c", setting))
    return ("/bin/sh", "-c", _RUN, "postgres", folder, program, "-p", str(port), *settings)


def variables(service: Service, port: int) -> dict[str, str]:
    user, database = service.user or _USER, databases(service)[0]
    parts = {"HOST": "127.0.0.1", "PORT": str(port), "USER": user, "PASSWORD": "postgres"}
    return {
        **{prefix + name: value for prefix in ("PG", "POSTGRES_") for name, value in parts.items()},
        "PGDATABASE": database,
        "POSTGRES_DB": database,
        "DATABASE_URL": f"postgresql://{quote(user)}:postgres@127.0.0.1:{port}/{quote(database)}",
    }


def _identifier(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
