"""Tell the user that a job has ended or waits: on the desktop, and at their Apprise addresses."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from remit.core import variables
from remit.core.errors import RemitError
from remit.core.job import Job, dollars
from remit.core.terminal import one_line
from remit.core.verdict import Category, Decision
from remit.effects import notify as delivery
from remit.gate.record import Record
from remit.jobs import keys
from remit.jobs.configuration.settings import load_settings
from remit.ledger.log import Ledger
from remit.secrets.keychain import session_bus

MAX_ADDRESSES = 20
_SECONDS = 8.0  # for all of them, side by side
_KINDS = {"done": "success", "blocked": "warning", "failed": "failure"}
# Escaping is not enough: Apprise and the chat services find mentions and links in plain text too.
_LOOKALIKES = str.maketrans("@<>", "\uff20\u2039\u203a")
_NEXT = {
    "approval": "remit approvals",
    "budget": "remit unblock {id} --budget USD",
    "key": "remit keys",
    "no_local_model": "remit setup",
}


class Message(Struct, frozen=True):
    title: str
    body: str
    kind: str = "info"


class Sent(Struct, frozen=True):
    to: str  # the kind of service, never its address
    problem: str = ""


class _Channel(Struct, frozen=True):
    name: str
    category: Category
    send: Callable[[Message], None]


def notify(record: Record, job: Job, env: Mapping[str, str], *, private: bool) -> None:
    """Never raises: a job's result doesn't depend on it. What went wrong is in the job's history."""
    with suppress(Exception):
        if channels := list(_channels(env)):
            _send(channels, _message(record, job, private), record.add, "remit")


def send_test(ledger: Ledger, env: Mapping[str, str]) -> list[Sent]:
    message = Message("remit: test", "Notifications reach you here.")
    return _send(list(_channels(env)), message, ledger.append, "user")


def split_addresses(text: str) -> list[str]:
    """A comma or a space may be part of an address, so only one before a scheme separates two."""
    parts = re.split(r"[\r\n]|(?<![\s,])[\s,]++(?=[A-Za-z][\w+.-]*://)", text)
    addresses = list(dict.fromkeys(filter(None, (part.strip().strip(",").strip() for part in parts))))
    if len(addresses) > MAX_ADDRESSES:
        raise RemitError(f"There are more than {MAX_ADDRESSES} addresses to notify.")
    return addresses


def _message(record: Record, job: Job, private: bool) -> Message:
    def quoted(text: str, width: int) -> str:
        # Redacted before it is cut, since part of a secret would not be recognised.
        return one_line(record.redact(text), width).translate(_LOOKALIKES).replace("](", "] (")

    lines = []
    if not private:
        lines += [f"{quoted(Path(job.workspace).name, 40)}: {quoted(job.task, 120)}", quoted(job.detail, 300)]
    facts = [f"Cost: {dollars(job.spent_usd)} of {dollars(job.budget_usd)}."]
    if job.verification:
        facts.append(f"Tests: {job.verification}.")
    if job.warnings:
        facts.append(f"Warnings: {', '.join(job.warnings)}.")
    if job.branch:
        facts.append(f"Branch: {job.branch}")
    lines += [" ".join(facts), f"Next: {_next_command(job)}"]
    title = f"remit: job {job.id} {job.state}" + (f" ({job.reason})" if job.reason else "")
    return Message(title, "\n".join(filter(None, lines)), _KINDS.get(job.state, "info"))


def _next_command(job: Job) -> str:
    if job.state == "blocked" and job.reason in _NEXT:
        return _NEXT[job.reason].format(id=job.id)
    return f"remit {'diff' if job.state == 'done' and job.branch else 'status'} {job.id}"


def _channels(env: Mapping[str, str]) -> Iterator[_Channel]:
    """One that can't be set up is a channel that fails, so that the record says why."""
    bus = session_bus(env)
    try:
        on_desktop = (bus or sys.platform == "darwin") and load_settings().desktop_notifications
    except RemitError:
        on_desktop = False
        yield _broken("desktop", RemitError("settings.json has a mistake."))
    if on_desktop:
        yield _Channel("desktop", Category.READ_ONLY, lambda it: delivery.to_desktop(bus, it.title, it.body))
    seen = set()
    for source, read in (
        (keys.NOTIFY_VARIABLE, partial(variables.given, keys.NOTIFY_VARIABLE, env)),
        (keys.KEYCHAIN, keys.stored_addresses),
    ):
        try:
            addresses = split_addresses(read())
        except RemitError as error:
            addresses = []
            yield _broken(f"the addresses in {source}", error)
        for number, address in enumerate(addresses, 1):
            if address not in seen:
                seen.add(address)
                yield _apprise_channel(address, f"address {number} in {source}")


def _apprise_channel(address: str, place: str) -> _Channel:
    try:
        service = delivery.service_at(address)
    except Exception as error:
        return _broken(place, error)
    return _Channel(
        f"{service.service_name} ({place})",
        Category.NETWORK,
        lambda it: delivery.to_service(service, it.title, it.body, it.kind),
    )


def _broken(name: str, error: Exception) -> _Channel:
    def fail(message: Message) -> None:
        raise error

    return _Channel(name, Category.NETWORK, fail)


def _send(channels: list[_Channel], message: Message, add: Callable[..., int], initiator: str) -> list[Sent]:
    results: dict[int, tuple[str, float]] = {}

    def deliver(action: int, channel: _Channel) -> None:
        began, problem = time.monotonic(), ""
        try:
            channel.send(message)
        except Exception as error:
            # A library's message could quote the address.
            problem = str(error) if isinstance(error, RemitError) else f"It failed ({type(error).__name__})."
        results[action] = problem, time.monotonic() - began

    under_way = []
    for channel in channels:
        facts = {
            "initiator": initiator,
            "category": channel.category.value,
            "action": "notify",
            "arguments": {"to": channel.name},
            "decision": Decision.ALLOW.value,
        }
        action = add("action", facts, durable=channel.category is Category.NETWORK)
        thread = threading.Thread(target=deliver, args=(action, channel), daemon=True)
        thread.start()
        under_way.append((action, channel, thread))
    deadline, sent = time.monotonic() + _SECONDS, []
    for action, channel, thread in under_way:
        thread.join(max(0, deadline - time.monotonic()))
        problem, seconds = results.get(action, ("It did not answer in time.", _SECONDS))
        outcome = {
            "status": "error" if problem else "ok",
            "why": problem,
            "duration_ms": round(seconds * 1000, 1),
        }
        add("outcome", outcome, ref=action, durable=False)
        sent.append(Sent(channel.name, problem))
    return sent
