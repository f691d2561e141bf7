"""Turn a conversation into the task of a background job."""

from remit.chat.opening import Options, words_of
from remit.chat.session import Chat
from remit.core.conversation import Reply
from remit.core.errors import UsageError
from remit.gate.transcript import Transcript
from remit.jobs.attachments.quoting import quoted
from remit.jobs.request import MAX_TASK_CHARS, Request, checked_text, new_job_id


def as_job(chat: Chat, task: str, options: Options) -> tuple[Request, list[str]]:
    """Also the files that differ from the last commit, which is all that a job sees."""
    said = words_of(chat.ledger, chat.id)
    if not (task or said):
        raise UsageError("There is no conversation to hand over yet.", "Give the task: /submit TASK.")
    unseen = chat.seat.ready()[0].mirror.differing()
    text = task or f"Carry out what was agreed in a chat that began: {chat.facts.task}"
    if said:
        text += "\n\n" + quoted("The chat so far", _dialogue(chat, said))
    if unseen:
        text += (
            "\n\nYour copy is the last commit. It lacks the changes that the chat made, and the user's own."
        )
    request = Request(
        id=new_job_id(chat.ledger),
        task=checked_text(text[:MAX_TASK_CHARS], "task", "/submit add the tests"),
        folder=str(chat.root),
        model=chat.model.label,
        privacy=chat.facts.privacy,
        read_only=options.read_only,
        no_sandbox=options.no_sandbox,
    )
    return request, unseen


def last_reply(chat: Chat) -> str:
    return Transcript(chat.record, 1).last_words()


def _dialogue(chat: Chat, said: list[str]) -> str:
    """Without tool results: the job reads the files for itself."""
    transcript, words, parts = Transcript(chat.record, 1), iter(said), []
    for message, origin in zip(transcript.messages, transcript.origins, strict=True):
        if origin in ("task", "follow"):
            parts.append(f"User: {next(words, '')}")
        elif isinstance(message, Reply) and message.text.strip():
            parts.append(f"Agent: {message.text.strip()}")
    return "\n\n".join(parts)
