"""Questions about writes to an app. Those that one reply asked for are a batch."""

from collections.abc import Sequence

from remit.core.job import Approval
from remit.ledger.jobs import open_approvals
from remit.ledger.log import Ledger

CALL_PREFIX = "call-"  # of the id of the row that owns the approvals of a `remit call`


def batches(ledger: Ledger, job: str) -> dict[int, str]:
    """By the event that asked."""
    return {each.seq: each.facts["batch"] for each in ledger.events(job, "question") if "batch" in each.facts}


def asked_with(ledger: Ledger, seq: int) -> dict[int, Approval]:
    """The open question `seq` and the open ones of its batch, oldest first."""
    if seq not in (waiting := open_approvals(ledger)):
        return {}
    batch = batches(ledger, waiting[seq].job)
    return {
        each: approval
        for each, approval in waiting.items()
        if each == seq or (seq in batch and batch.get(each) == batch[seq])
    }


def counted(writes: Sequence[Approval]) -> str:
    """The destructive ones may have scrolled out of sight."""
    destructive = sum(each.category == "destructive" for each in writes)
    return f"these {len(writes)} writes" + (f" ({destructive} destructive)" if destructive else "")
