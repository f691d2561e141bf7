"""What is fixed when a job is submitted. It is stored as the payload of a job event."""

import msgspec
from msgspec import Struct

from remit.jobs.secret_places import SecretPlaces
from remit.ledger.log import Ledger
from remit.models.providers import Model
from remit.workspace.needs import Needs


class Order(Struct, frozen=True, kw_only=True):
    model: Model | None  # None while a local_only job has no local model
    key_files: dict[str, str] = {}  # the variable that named a file of the user's own, and its path
    key_in_memory: bool = False  # the key came from the submitter's environment
    secret_places: SecretPlaces = SecretPlaces()
    checks: tuple[tuple[str, ...], ...]
    checks_were_found: bool = False  # by remit, and not named by the user
    formatters: tuple[tuple[str, ...], ...] | None = None  # None if remit is to find them
    needs: Needs = Needs()
    attempts: int
    candidates: int
    read_only: bool
    apps: tuple[str, ...] = ()  # the synced apps that it may use
    no_sandbox: bool = False
    pause: bool = False
    exclude: dict[str, tuple[str, ...]] = {}  # the repository's
    carry: tuple[str, ...]
    max_steps: int | None = None  # the repository's own limit
    env: dict[str, str]  # the submitter's allow-listed variables; never a key
    salt: bytes  # keeps placeholders stable and unguessable


def load_order(ledger: Ledger, job_id: str) -> Order:
    payloads = (ledger.payload(event.seq) for event in reversed(ledger.events(job_id, "job")))
    return msgspec.json.decode(next(filter(None, payloads)), type=Order)
