"""The slash commands of an editor's chat."""

import re
from collections.abc import Callable
from typing import NamedTuple

from acp import schema

from remit.chat.opening import checked_total, require_same_sight, usable_model
from remit.core.errors import UsageError
from remit.core.job import dollars
from remit.jobs.configuration.config import load_config
from remit.jobs.request import checked_budget
from remit.serve import chat_tasks
from remit.serve.acp.session import Session
from remit.serve.visit import Visit

TYPED = re.compile(r"/([a-z]+)(?:\s+(.*))?", re.DOTALL)


def _undo(session: Session, visit: Visit, task: str) -> str:
    """The chat's journal tells of it."""
    chat_tasks.undo_task(visit, session.begun(visit).id, chat_tasks.Undoing(task=task or None))
    return ""


def _cost(session: Session, visit: Visit, _: str) -> str:
    chat = session.begun(visit)
    return (
        f"{dollars(chat.spent_usd)} of {dollars(session.budget or chat.budget_usd)} in this chat, "
        f"{dollars(visit.ledger.spent_today())} today."
    )


def _budget(session: Session, visit: Visit, typed: str) -> str:
    try:
        usd = float(typed.removeprefix("$"))
    except ValueError:
        raise UsageError("Give the total in US dollars, as in /budget 2.50.") from None
    session.budget = checked_total(chat, usd) if (chat := session.chat(visit)) else checked_budget(usd)
    return f"From the next turn on, the budget is {dollars(usd)}."


def _model(session: Session, visit: Visit, name: str) -> str:
    chat = session.chat(visit)
    is_local = "local_only" in (load_config(session.root).privacy, chat and chat.privacy)
    choice = name or session.model or (chat.model if chat else visit.setup.model)
    model = usable_model(visit.ledger, session.root, choice, local_only=is_local)
    if name:
        if chat:
            require_same_sight(chat, model)
        session.model = model.label
    return f"{model.label} at {model.base_url}"


class Command(NamedTuple):
    meaning: str
    hint: str = ""
    run: Callable[[Session, Visit, str], str] | None = None  # None for the one that is a turn


COMMANDS = {
    "undo": Command("Take back the last change of this chat", "a task's id, or nothing", _undo),
    "continue": Command("Go on with a turn that stopped"),
    "cost": Command("Show what this chat has spent", run=_cost),
    "budget": Command("Set this chat's budget", "the total in US dollars", _budget),
    "model": Command("Show or change the model", "PROVIDER/NAME", _model),
}


def offered() -> schema.AvailableCommandsUpdate:
    def described(name: str, command: Command) -> schema.AvailableCommand:
        takes = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=command.hint))
        return schema.AvailableCommand(
            name=name, description=command.meaning, input=takes if command.hint else None
        )

    return schema.AvailableCommandsUpdate(available_commands=[described(*each) for each in COMMANDS.items()])
