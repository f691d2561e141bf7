"""What chats leave behind: the trees of one that was killed, and old conversations."""

from contextlib import closing

from remit.chat.folder import ChatFolder
from remit.effects import files
from remit.jobs import states
from remit.jobs.sweep.remains import MAX_DAYS
from remit.jobs.sweep.tally import Item, Tally, idle_days
from remit.ledger import pruning
from remit.ledger.jobs import jobs_in
from remit.ledger.log import Ledger


def sweep_chats(ledger: Ledger, tally: Tally) -> None:
    sizes = pruning.spare_bytes(ledger)
    for chat in jobs_in(ledger, "chat"):
        folder = ChatFolder(chat.id)
        if not folder.path.exists() or not (lock := folder.try_lock()):
            continue
        with closing(lock), tally.attempt("chat", chat.id):
            if folder.trees.exists():
                tally.remove("work", chat.id, "left by a chat that was killed", folder.trees)
            if folder.pending():
                tally.kept.append(Item("chat", chat.id, "it has changes that are set aside"))
            elif idle_days(chat) > MAX_DAYS:
                tally.freed.append(Item("conversation", chat.id, "old", sizes.get(chat.id, 0)))
                if not tally.dry_run:
                    states.update(
                        ledger, chat.id, task=""
                    )  # so that it can't be taken up without its messages
                    pruning.prune(ledger, chat.id)
                    files.remove(folder.path)
