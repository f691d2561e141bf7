"""From the fleet's variables to its ledger and its Temporal."""

import os
from functools import cache, partial
from typing import TYPE_CHECKING

from remit.core import extras, variables
from remit.core.errors import RemitError
from remit.core.fleet import machine_name
from remit.core.home import DATABASE_VARIABLE, state_dir
from remit.jobs import keys
from remit.jobs.keys import PASSWORD_VARIABLE
from remit.ledger.log import Ledger, digest
from remit.ledger.postgres import Postgres
from remit.ledger.shared import SharedLedger
from remit.secrets import known

if TYPE_CHECKING:
    from remit.effects.fleet.postgres import Address
    from remit.effects.fleet.temporal import Temporal


def database_address() -> "Address":
    extras.require("fleet", "psycopg")
    from remit.effects.fleet.postgres import Address

    if not (url := os.environ.get(DATABASE_VARIABLE, "").strip()):
        raise RemitError(f"A fleet needs {DATABASE_VARIABLE} too.", "Set it to its PostgreSQL's URL.")
    return Address(url)


def open_ledger() -> SharedLedger:
    address = database_address()
    from remit.effects.fleet.postgres import Connection

    if password := password_for(address):
        address.options["password"] = password
    head = state_dir() / f"fleet-{digest(str(address).encode())[:12]}.head"
    return SharedLedger(
        Postgres(str(address), partial(Connection, address)), head, f"{machine_name()} {head.stem}"
    )


def temporal_of(ledger: Ledger) -> "Temporal":
    extras.require("fleet", "temporalio")
    from remit.effects.fleet.temporal import Temporal

    assert isinstance(ledger, SharedLedger)
    return Temporal(os.environ, ledger.name)


def password_for(address: "Address") -> str:
    """Empty leaves it to libpq, which knows PGPASSWORD and ~/.pgpass."""
    given = address.options.get("password") or variables.given(PASSWORD_VARIABLE, os.environ)
    return given or _in_keychain(str(address))


def known_secrets() -> dict[str, str]:
    """The scanner learns those of the environment by itself, but not the keychain's."""
    return known.from_environment({PASSWORD_VARIABLE: password_for(database_address())})


@cache
def _in_keychain(address: str) -> str:
    return keys.stored_for(keys.DATABASE, address) if keys.is_stored(keys.DATABASE) else ""
