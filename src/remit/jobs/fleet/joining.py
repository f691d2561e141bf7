"""A workspace's consent to the fleet, and what of its other consents goes along."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from remit.core.errors import RemitError, UsageError
from remit.core.fleet import name_on_fleet
from remit.core.home import DATABASE_VARIABLE, has_fleet
from remit.core.terminal import exactly
from remit.gate import trust
from remit.jobs.configuration.config import load_config
from remit.jobs.fleet.connecting import database_address, open_ledger
from remit.ledger.log import Ledger
from remit.workspace.repository import Commit


def terms() -> dict[str, str]:
    address = database_address()
    return {
        f"fleet {address}": "Run its jobs on the fleet. Its code will leave this machine: the commit that a "
        f"job starts from, its task, conversation and result go to the database at {address} and to its "
        "workers. Whoever can use that database can read them, and answer for the job. Secret files and "
        "files that hold a secret stay here."
    }


def has_joined(granted: set[str]) -> bool:
    """Consent is to an address, so another database asks again."""
    return any(each.startswith("fleet ") for each in granted) and granted.issuperset(terms())


def share_terms(base: Commit, paths: Iterable[str]) -> dict[str, str]:
    found = {}
    for path in map(posixpath.normpath, paths):
        if not (entry := base.entry(path)) or path in base.unseen:
            raise UsageError(f"{path} is no committed file, or is a secret file, which never travels.")
        found[share_subject(path, entry.oid)] = (
            f"Send {exactly(path)} to the fleet as it is now committed, though it seems to hold a secret."
        )
    return found


def share_subject(path: str, blob: str) -> str:
    return f"share {blob} {os.fsencode(path).decode(errors='backslashreplace')}"


def pass_on_grants(own: Ledger, fleet: Ledger, workspace: str) -> None:
    wanted = trust.for_any_machine(own.grants(workspace))
    if new := wanted - fleet.grants(name_on_fleet(workspace)):
        if (address := str(database_address())) not in own.grants(trust.ON_A_FLEET + workspace):
            trust.grant(own, trust.ON_A_FLEET + workspace, [address])
        trust.grant(fleet, name_on_fleet(workspace), new)


def leave_if_private(own: Ledger, workspace: str) -> str:
    """What to tell the user. Its consent stays here, and goes along again once it is no longer local_only."""
    if not own.grants(trust.ON_A_FLEET + workspace) or load_config(Path(workspace)).privacy != "local_only":
        return ""
    leave(own, workspace)
    return f"{workspace} is now local_only, so its jobs on the fleet stop at their next step."


def leave(own: Ledger, workspace: str) -> None:
    """Its jobs on the fleet stop at their next step. Until that has worked, each `--revoke` says so."""
    addresses, hint = (
        own.grants(trust.ON_A_FLEET + workspace),
        "Its jobs there go on until you run this again.",
    )
    if has_fleet() and (address := str(database_address())) in addresses:
        try:
            trust.revoke(open_ledger(), name_on_fleet(workspace))
        except RemitError as error:
            raise RemitError(error.message, hint) from None
        addresses.remove(address)
        with own.database.transaction():
            trust.revoke(own, trust.ON_A_FLEET + workspace)
            if addresses:
                trust.grant(own, trust.ON_A_FLEET + workspace, addresses)
    if addresses:
        problem = f"It is no longer trusted here, but still is on the fleet at {min(addresses)}."
        raise RemitError(problem, f"Set {DATABASE_VARIABLE} to that database. {hint}")
