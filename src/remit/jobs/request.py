"""What a user asks for. It is cheap to import, since a running worker does the rest."""

import os
import shlex

from msgspec import Struct

from remit.core import saved
from remit.core.errors import UsageError
from remit.core.job import Privacy
from remit.jobs.attachments.attachment import Attachment
from remit.ledger.jobs import is_taken
from remit.ledger.log import Ledger

MAX_TASK_CHARS = 100_000
MAX_BUDGET_USD = 1_000_000
MOST_ATTEMPTS, MOST_CANDIDATES = 100, 10
CONFIG = ".remit/config.json"
_SHELL_OPERATORS = frozenset({"&&", "||", "|", ";", ">", ">>", "<", "2>&1"})


class Request(Struct, frozen=True, kw_only=True):
    id: str
    task: str
    folder: str
    base: str = "HEAD"
    model: str | None = None
    more_models: tuple[str, ...] = ()  # for the candidates after the first
    agents: tuple[str, ...] = ()
    budget: float | None = None
    privacy: Privacy = "standard"
    verify: tuple[str, ...] = ()
    attempts: int = 3
    candidates: int = 1
    read_only: bool = False
    apps: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()  # not redacted yet
    no_sandbox: bool = False  # only a command line may set it
    pause: bool = False
    worker_may_have_key: bool = False
    initiator: str = "user"
    allowance_usd: float | None = None


def new_job_id(ledger: Ledger) -> str:
    while is_taken(ledger, job_id := os.urandom(4).hex()):
        pass
    return job_id


def checked_text(text: str, what: str, example: str) -> str:
    text = saved.trimmed(text.replace("\r\n", "\n").strip())
    if not text:
        raise UsageError(f"The {what} is empty.", f"Say what to do, as in `{example}`.")
    if "\0" in text or (not text.isascii() and text.encode(errors="replace").decode() != text):
        raise UsageError(f"The {what} is not UTF-8 text.", "Save or type it as UTF-8.")
    if len(text) > MAX_TASK_CHARS:
        hint = "Commit the details and name the file."
        raise UsageError(f"The {what} is longer than {MAX_TASK_CHARS:,} characters.", hint)
    return text


def split_command(command: str, name: str = "--verify") -> tuple[str, ...]:
    """As a shell would split it."""
    try:
        argv, words = tuple(shlex.split(command)), shlex.split(command, posix=False)
    except ValueError as error:
        raise UsageError(f"{name} can't be split into arguments: {error}.") from None
    if not argv:
        raise UsageError(f"{name} is empty.", 'Give a command, such as "make check".')
    saved.require_plain_command(command, name)
    if operator := next(filter(_SHELL_OPERATORS.__contains__, words), None):
        hint = "Give each command by itself, or name a script."
        raise UsageError(f"{name} runs without a shell, so {operator} has no meaning.", hint)
    return ("env", *argv) if "=" in argv[0] and argv[0].partition("=")[0].isidentifier() else argv


def check_candidates(candidates: int, *, read_only: bool) -> None:
    if read_only and candidates > 1:
        raise UsageError("Answers can't be compared by their tests, so a read-only job has one candidate.")


def checked_budget(usd: float) -> float:
    if not 0 < usd <= MAX_BUDGET_USD:
        hint = "Give it in US dollars, such as 0.50."
        raise UsageError(f"The budget must be more than 0, and at most {MAX_BUDGET_USD:,}.", hint)
    return usd
