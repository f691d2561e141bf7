"""What goes with a chat's message. A chat that attaches nothing loads none of the code for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from remit.cli.options import Wanted
from remit.core.job import Job
from remit.jobs.attachments.attachment import Attachment, images_in
from remit.ledger.log import Ledger
from remit.models.providers import Model

if TYPE_CHECKING:
    from remit.jobs.attachments.gathering import Destination


def enclosed(
    ledger: Ledger, chat: Job, model: Model, wanted: Wanted, words: str, pending: Sequence[Attachment] = ()
) -> tuple[Attachment, ...]:
    """It also asks for the chat's earlier images, if they would now go elsewhere."""
    if not (wanted.may_attach(words) or pending or (chat.task and _kept(ledger, chat))):
        return ()
    from remit.cli.attaching import gathered

    return gathered(ledger, _destination(chat, model), wanted, words, pending)


def picked(
    ledger: Ledger, chat: Job, model: Model, names: Sequence[str], pending: Sequence[Attachment]
) -> list[Attachment]:
    """`pending`, and these files or issues. One that is named again is read again."""
    from remit.cli.attaching import Terminal
    from remit.jobs.attachments import links
    from remit.jobs.attachments.gathering import Gatherer

    gatherer = Gatherer(ledger, _destination(chat, model), Terminal())
    new = [gatherer.issue(links.from_user(each)) if "://" in each else gatherer.file(each) for each in names]
    renewed = {(each.kind, each.name) for each in new if each.paths or each.kind == "issue"}
    found = [*dict.fromkeys([*(each for each in pending if (each.kind, each.name) not in renewed), *new])]
    gatherer.check(found)
    return found


def handed_on(
    ledger: Ledger, chat: Job, model: Model, job: str, words: str, pending: Sequence[Attachment]
) -> tuple[Attachment, ...]:
    """All of the chat's, for a job with the same model. A yes to an image holds for it too."""
    from remit.cli.attaching import Terminal
    from remit.gate import image_consent
    from remit.jobs.attachments.gathering import Gatherer

    new, earlier = enclosed(ledger, chat, model, Wanted(), words, pending), _kept(ledger, chat)
    gatherer = Gatherer(ledger, _destination(chat, model)._replace(job=job), Terminal())
    excluded = gatherer.excluded(earlier)  # since they were attached
    found = (*dict.fromkeys(each for each in earlier if each not in excluded), *new)
    gatherer.check(found)
    image_consent.record(ledger, job, model, images_in(found))
    return found


def _kept(ledger: Ledger, chat: Job) -> list[Attachment]:
    from remit.jobs.attachments.quoting import kept

    return kept(ledger, chat.id)


def _destination(chat: Job, model: Model) -> "Destination":
    from remit.jobs.attachments.gathering import Destination

    return Destination(chat.id, Path(chat.workspace), model, chat.privacy == "local_only")
