"""Which of the two ledgers has a job or an approval: this machine's own, or the fleet's."""

from collections.abc import Callable, Sequence

from remit.core.errors import RemitError
from remit.jobs.fleet.connecting import open_ledger
from remit.ledger.jobs import ids_starting, open_approvals, typed_id
from remit.ledger.log import Ledger


def ledger_of_job(own: Ledger, prefix: str) -> Ledger:
    return _holder(own, typed_id(prefix), ids_starting)


def ledger_of_approvals(own: Ledger, prefixes: Sequence[str]) -> Ledger:
    def ids(ledger: Ledger, start: str) -> list[str]:
        return [each.id for each in open_approvals(ledger).values() if each.id.startswith(start)]

    first, *others = (_holder(own, prefix.strip().lower(), ids) for prefix in prefixes)
    if any(each.is_shared != first.is_shared for each in others):
        raise RemitError("Only some of these wait on the fleet.", "Answer those by themselves.")
    return first


def _holder(own: Ledger, prefix: str, ids: Callable[[Ledger, str], list[str]]) -> Ledger:
    """A whole id of this machine's needs no fleet, which may be out of reach."""
    if not prefix or prefix in (here := ids(own, prefix)):
        return own
    if not (there := ids(fleet := open_ledger(), prefix)):
        return own
    if here:
        raise RemitError(f"Several ids start with {prefix!r}: {', '.join(here + there)}.", "Give more of it.")
    return fleet
