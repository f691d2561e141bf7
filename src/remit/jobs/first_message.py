"""The first message of a job or a chat, and of its preview."""

from collections.abc import Sequence
from typing import NamedTuple

from remit.agent import prompts
from remit.agent.extension import Quoted
from remit.core.conversation import UserText
from remit.core.sources import Source
from remit.gate.transcript import Transcript
from remit.jobs.attachments.attachment import Attachment
from remit.jobs.attachments.quoting import joined, kept
from remit.jobs.order import Order
from remit.workspace.repository import Commit

NOTES = "AGENTS.md"


class Notes(NamedTuple):
    path: str  # with a link followed
    text: str


def opening(
    task: str,
    base: Commit,
    order: Order,
    transcript: Transcript,
    sections: Sequence[Quoted] = (),
    attached: Sequence[Attachment] | None = None,
) -> tuple[UserText, list[Source]]:
    """A preview gives `attached`. A job's are on record."""
    notes = Notes(base.followed(NOTES), base.read(NOTES))
    about, sources = about_project(base.files, notes, order, transcript, runs_checks=not order.read_only)
    if order.flows:
        excludes = transcript.screen.excludes if transcript.screen else None
        about += "\n\n" + prompts.flows([each for each in order.flows if not (excludes and excludes(each))])
    first = first_message(Quoted(about, sources), sections, prompts.task(task, read_only=order.read_only))
    return joined(
        *first, kept(transcript.record.ledger, transcript.record.job) if attached is None else attached
    )


def first_message(about: Quoted, sections: Sequence[Quoted], task: str) -> tuple[UserText, list[Source]]:
    parts = [about, *sections]
    sources = [source for part in parts for source in part.sources]
    return UserText("\n\n".join([*(part.text for part in parts), task])), [Source("task"), *sources]


def about_project(
    files: Sequence[str], notes: Notes, order: Order, transcript: Transcript, *, runs_checks: bool
) -> tuple[str, list[Source]]:
    """It comes before the task, since it is the same for all of a repository's jobs."""
    excludes = transcript.screen.excludes if transcript.screen else None
    shown = [path for path in files if not excludes(path)] if excludes else files
    text = (
        "" if excludes and (excludes(NOTES) or excludes(notes.path)) else transcript.record.redact(notes.text)
    )
    sources = [Source("layout")]
    if text.strip():
        sources.append(Source("instructions", NOTES, ((1, len(prompts.quoted_lines(text))),)))
    return prompts.project(shown, order.checks, text, runs_checks=runs_checks), sources
