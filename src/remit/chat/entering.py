"""What every kind of chat does before its first turn."""

import msgspec

from remit.chat.folder import ChatFolder
from remit.core.errors import RemitError
from remit.core.job import Job
from remit.effects.locks import FileLock
from remit.gate.record import Record
from remit.ledger.jobs import find_owner, is_taken
from remit.ledger.log import Ledger


def lock_chat(folder: ChatFolder) -> FileLock:
    if not (lock := folder.try_lock()):
        raise RemitError(f"Chat {folder.path.name} is open in another terminal.", "End it there first.")
    return lock


def enter(record: Record, chat: Job) -> None:
    """Put on record what `open_chat` gave."""
    if not is_taken(record.ledger, chat.id):
        record.add("job", {}, own=msgspec.to_builtins(chat))
        return
    earlier = find_owner(record.ledger, chat.id)
    if (chat.budget_usd, chat.privacy) != (earlier.budget_usd, earlier.privacy):
        record.add("job", {}, own={"budget_usd": chat.budget_usd, "privacy": chat.privacy})


def model_since(ledger: Ledger, chat_id: str) -> int:
    """The event that chose the chat's present model."""
    return max(each.seq for each in ledger.events(chat_id, "job") if "model" in each.facts)
