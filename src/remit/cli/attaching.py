"""--attach and --issue, and the questions that they lead to."""

import sys
import termios
from collections.abc import Sequence
from pathlib import Path

import click

from remit.cli.options import Wanted, is_interactive
from remit.core.errors import Blocked
from remit.core.terminal import inert
from remit.gate import trust
from remit.jobs.attachments import links
from remit.jobs.attachments.attachment import Attachment
from remit.jobs.attachments.gathering import Answer, Destination, Gatherer
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.consent import choose_model
from remit.jobs.request import Request
from remit.ledger.log import Ledger
from remit.workspace.repository import Repository


class Terminal:
    def tell(self, text: str) -> None:
        click.echo(inert(text), err=True)

    def ask(self, question: str, always: str = "") -> Answer | None:
        if not is_interactive():
            return None
        answers: dict[str, Answer] = {"y": "yes", "n": "no"}
        if always:
            answers["a"] = "always"
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead answers nothing
        self.tell(question)
        choices = "y: yes, n: no" + (f", a: {always}" if always else "")
        while True:
            typed = click.prompt(f"[{choices}]", "n", show_default=False, prompt_suffix=" ", err=True)
            if answer := next((a for key, a in answers.items() if typed.strip().lower() in (key, a)), None):
                return answer


def gathered(
    ledger: Ledger, to: Destination, wanted: Wanted, words: str, pending: Sequence[Attachment] = ()
) -> tuple[Attachment, ...]:
    """All that goes with one message. What can fail without the network comes first."""
    gatherer = Gatherer(ledger, to, Terminal())
    named = [*dict.fromkeys(map(links.from_user, wanted.issues))]
    found = [*pending, *map(gatherer.file, dict.fromkeys(wanted.files))]
    gatherer.check(found)
    gatherer.agree_to_images(found, is_agreed=wanted.send_images)
    found += map(gatherer.issue, named)
    found += gatherer.issues_in(words, found)
    gatherer.check(found)
    return tuple(found)


def for_job(ledger: Ledger, request: Request, wanted: Wanted) -> tuple[Attachment, ...]:
    to = _destination(request)
    trust.require(ledger.grants(str(to.root)), str(to.root), to.model)
    return gathered(ledger, to, wanted, request.task)


def for_preview(ledger: Ledger, request: Request, wanted: Wanted) -> tuple[tuple[Attachment, ...], list[str]]:
    """Also the issues that a job might add. A preview sends nothing, so it doesn't fetch them."""
    gatherer = Gatherer(ledger, _destination(request), Terminal())
    named = [*map(links.from_user, wanted.issues), *links.within(request.task)]
    found = tuple(map(gatherer.file, dict.fromkeys(wanted.files)))
    gatherer.check(found)
    return found, [*dict.fromkeys(link.url for link in named)]


def _destination(request: Request) -> Destination:
    root = Repository(Path(request.folder)).root
    local_only = "local_only" in (request.privacy, load_config(root).privacy)
    try:
        return Destination(
            request.id, root, choose_model(request.model, load_settings(), local_only=local_only), local_only
        )
    except Blocked:  # the job will wait for a local model
        return Destination(request.id, root, None, local_only)
