"""What answering can take: the request that a job holds back, and more hosts for a network command."""

from collections.abc import Sequence

from remit.core.errors import UsageError
from remit.core.job import Approval, Job
from remit.gate import host_consent
from remit.jobs import control
from remit.ledger import requests
from remit.ledger.log import Ledger
from remit.policy import hosts


def held_request(ledger: Ledger, seq: int, owner: Job) -> str | None:
    """The exact body, if question `seq` is about a job's request to the model."""
    held = None if owner.state == "chat" else requests.waiting_request(ledger, owner.id)
    if not held or held.seq != seq:
        return None
    return requests.bodies(ledger, seq, held.facts["arguments"]["request_sha256"])[1].decode()


def approve_with_hosts(
    ledger: Ledger, approval_id: str, texts: Sequence[str], *, remember: bool
) -> tuple[Approval, str]:
    """Also returns what it may reach, in words."""
    added, (_, approval) = set(map(hosts.from_user, texts)), control.find_approval(ledger, approval_id)
    if approval.hosts is None:
        raise UsageError(
            "This action gets no network, so it takes no host.", "Approve it with none added or remembered."
        )
    if not (every := added | host_consent.parsed(approval.hosts)):
        raise UsageError("This action names no host yet, so there is none to remember.", "Add one.")
    grants = [*host_consent.terms(every)] if remember else []
    control.answer(ledger, approval.id, approved=True, hosts=sorted(map(str, added)), grants=grants)
    return approval, hosts.described(every)
