"""Begin a chat, or take up an earlier one. This is all that the first prompt waits for."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from remit.core.actor import actor
from remit.core.errors import Failed, RemitError, UsageError
from remit.core.job import Job, Privacy, dollars
from remit.effects.local_folder import workspace_root
from remit.gate import trust
from remit.jobs import keys
from remit.jobs.configuration import repo_config
from remit.jobs.configuration.config import load_config
from remit.jobs.configuration.settings import load_settings
from remit.jobs.consent import choose_model
from remit.jobs.request import checked_budget, new_job_id
from remit.ledger.batches import CALL_PREFIX
from remit.ledger.jobs import recent_chats
from remit.ledger.log import Ledger, now
from remit.models.providers import Model


class Options(Struct, frozen=True, kw_only=True):
    """They hold for this run of a chat, apart from the model, the budget and local_only, which it keeps."""

    folder: Path
    resume: str | None = None  # the start of a chat's id; empty for the last one
    model: str | None = None
    budget: float | None = None
    privacy: Privacy = "standard"
    read_only: bool = False
    dry_run: bool = False
    strict: bool = False
    confirm: bool = False
    no_sandbox: bool = False
    asks_for_any_patch: bool = False

    @property
    def restraints(self) -> list[str]:
        """The flags that keep a turn from writing."""
        return ["--read-only"] * self.read_only + ["--dry-run"] * self.dry_run


def open_chat(ledger: Ledger, options: Options) -> tuple[Job, Model]:
    """The chat as it is to be, which may not be on record yet."""
    root, settings = workspace_root(options.folder), load_settings()
    config = load_config(root)
    earlier = None if options.resume is None else find_chat(ledger, root, options.resume)
    is_local = "local_only" in (options.privacy, config.privacy, earlier and earlier.privacy)
    model = usable_model(
        ledger, root, options.model or (earlier.model if earlier else None), local_only=is_local
    )
    chat = earlier or Job(
        id=new_job_id(ledger),
        task="",
        state="chat",
        budget_usd=repo_config.lower(options.budget or settings.budget, config.budget),
        workspace=str(root),
        base="",
        model=model.label,
        created=now(),
    )
    if options.budget is not None:
        checked_total(chat, options.budget)
    budget = options.budget if earlier and options.budget else chat.budget_usd
    return msgspec.structs.replace(
        chat, budget_usd=budget, privacy="local_only" if is_local else "standard"
    ), model


def usable_model(ledger: Ledger, root: Path, choice: str | None, *, local_only: bool) -> Model:
    settings = load_settings()
    model = choose_model(choice, settings, local_only=local_only)
    keys.require(model, keys.find(model, os.environ, settings))
    trust.require(ledger.grants(str(root)), str(root), model)
    return model


def require_same_sight(chat: Job, model: Model) -> None:
    """The replies so far may quote whatever the chat's present provider was allowed to see."""

    from remit.jobs import exclusions

    def patterns(provider: str) -> set[str]:
        by_origin = exclusions.patterns_by_origin(provider, load_settings(), Path(chat.workspace))
        return {line for lines in by_origin.values() for line in lines}

    old, new = patterns(chat.model.partition("/")[0]), patterns(model.provider)
    if chat.task and (new - old or any(line.startswith("!") for line in old - new)):
        problem = f"The chat so far may quote files that are excluded for {model.provider}."
        raise RemitError(problem, "Start a new chat with that model.")


def require_open_turn(ledger: Ledger, chat: Job, options: Options) -> None:
    """For going on without a prompt. What was asked for as a question or a trial must stay one."""
    if not chat.task:
        raise Failed("no_prompt", "Its first turn has not begun.", "Give the prompt again.")
    if not chat.reason:
        raise Failed("no_prompt", "Its last turn has ended.", "Give a prompt.")
    began_with = ledger.events(chat.id, "follow")[-1].facts.get("flags", ())
    if lacking := " ".join(flag for flag in began_with if flag not in options.restraints):
        raise Failed("no_prompt", f"Its last turn began with {lacking}.", "Give that again, or a new prompt.")


def checked_total(chat: Job, usd: float) -> float:
    if checked_budget(usd) <= chat.spent_usd:
        raise UsageError(
            f"This chat has spent {dollars(chat.spent_usd)} already.", "The budget is its total."
        )
    return usd


def find_chat(ledger: Ledger, root: Path, prefix: str) -> Job:
    wanted = prefix.strip().lower()

    def can_go_on(chat: Job) -> bool:
        """By its id, also one whose install had to ask before the first turn."""
        return bool(chat.task or (wanted and not ledger.events(chat.id, "follow")))

    found = list(filter(can_go_on, own_chats(ledger, str(root), wanted)))
    if not found:
        raise RemitError(f"There is no chat {f'{wanted!r} ' if wanted else ''}in {root}.", "Start a new one.")
    if wanted and len(found) > 1:
        raise RemitError(f"Several chats start with {wanted!r}.", "Give more of the id.")
    return found[0]


def own_chats(ledger: Ledger, workspace: str, prefix: str = "") -> list[Job]:
    """A chat is private to whoever began it: the user, or one token of a server."""
    if prefix:
        from remit.ledger.served import starting_with

        chats = [each for each in starting_with(ledger, [workspace], prefix) if each.state == "chat"]
    else:
        chats = recent_chats(ledger, workspace)
    return [chat for chat in chats if chat.initiator == actor() and not chat.id.startswith(CALL_PREFIX)]


def words_of(ledger: Ledger, chat_id: str) -> list[str]:
    """What the user has said, redacted."""
    payloads = (ledger.payload(event.seq) for event in ledger.events(chat_id, "follow"))
    return [msgspec.json.decode(each, type=str) for each in payloads if each]
