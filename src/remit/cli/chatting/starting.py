"""Open a chat from the command line, asking for trust where there is someone to ask."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from remit.chat.opening import Options, open_chat
from remit.cli.options import is_interactive
from remit.core.errors import Blocked
from remit.core.job import Job
from remit.ledger.log import Ledger
from remit.models.providers import Model

Result = TypeVar("Result")


def opened(ledger: Ledger, options: Options) -> tuple[Job, Model]:
    is_local = options.privacy == "local_only"
    return trusting(
        ledger, options.folder, options.model, lambda: open_chat(ledger, options), local_only=is_local
    )


def trusting(
    ledger: Ledger, folder: Path, model: str | None, step: Callable[[], Result], *, local_only: bool
) -> Result:
    try:
        return step()
    except Blocked as refusal:
        if refusal.reason != "trust" or not is_interactive():
            raise
    from remit.cli.trust import trust_workspace

    trust_workspace(ledger, folder, model, yes=False, local_only=local_only)
    return step()
