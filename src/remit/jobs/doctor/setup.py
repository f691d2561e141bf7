"""Whether this machine is set up for jobs. Each check stands by itself, so one fault hides no other."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from remit.core.errors import explain
from remit.core.home import cache_dir, state_dir
from remit.core.job import ACTIVE
from remit.effects.git import Git
from remit.jobs import consent, key_management, keys
from remit.jobs.configuration.settings import load_settings
from remit.jobs.doctor.rows import Row
from remit.jobs.folders import JobFolder
from remit.jobs.queue.dispatch import live_workers
from remit.ledger.jobs import jobs_in
from remit.ledger.log import Ledger, chain_hash
from remit.models import providers
from remit.models.prices import price_for
from remit.models.providers import PROVIDERS

Check = Callable[[], Row]
_OLDEST_GIT = (2, 32)
_TAIL_EVENTS = 1000
_LITTLE_ROOM, _NO_ROOM = 1 << 30, 50 << 20


def checked(check: Check) -> Row:
    try:
        return check()
    except Exception as caught:
        error = explain(caught)
        return Row(check.__name__, "failed", error.message, error.hint)


def git() -> Row:
    words = Git.of_user(Path("/")).line("--version")
    if tuple(map(int, re.findall(r"\d+", words)[:2])) < _OLDEST_GIT:
        return Row("git", "failed", f"{words} is too old.", "Install git 2.32 or newer.")
    return Row("git", "ok", words.removeprefix("git version "))


def settings() -> Row:
    load_settings()
    return Row("settings", "ok", "No mistake. `remit config` shows them.")


def model() -> Row:
    """It asks the provider about the key, which costs nothing."""
    chosen_settings = load_settings()
    if not (chosen := consent.model_if_any(None, chosen_settings)):
        return Row("model", "warning", "None is set up.", "Run `remit setup`.")
    price_for(chosen, chosen_settings.prices, cache_dir())
    key, renew = keys.find(chosen, os.environ, chosen_settings), f"Run `remit keys set {chosen.provider}`."
    if not key and providers.needs_key(chosen):
        return Row("model", "failed", f"There is no key for {chosen.provider}.", renew)
    ledger = Ledger()
    with closing(ledger.database):
        status = key_management.status_of(ledger, key_management.Holding(chosen.provider, chosen, key))
    detail = f"{chosen.label}{f', key from {key.source}' if key else ''}: {status.detail}."
    if status.state == "refused":
        is_variable = key and key.source != keys.KEYCHAIN
        return Row("model", "failed", detail, f"Correct {status.source}." if is_variable else renew)
    if status.state == "unreachable":
        return Row("model", "warning", detail, f"Check that {chosen.base_url} can be reached.")
    return Row("model", "ok", detail)


def keychain() -> Row:
    if not (trouble := key_management.keychain_trouble()):
        return Row("keychain", "ok", "It answers.")
    if stored := next(filter(keys.is_stored, PROVIDERS), None):
        return Row("keychain", "failed", trouble.message, keys.out_of_reach_hint(trouble, stored))
    return Row(
        "keychain", "warning", trouble.message, "Give keys in variables, or in files named by NAME_FILE."
    )


def ledger() -> Row:
    """Only its newest events, however many there are."""
    record, verify = Ledger(), "Run `remit history verify`."
    with closing(record.database), record.database.transaction(durable=False):  # so it can be written
        tail = record.database.rows("SELECT * FROM events ORDER BY seq DESC LIMIT ?", (_TAIL_EVENTS + 1,))
        marks = record.head.read()
        if marks and not record.holds(marks.newest):
            return Row("ledger", "failed", "The record was cut off or replaced.", verify)
    previous = tail.pop()[-1] if len(tail) > _TAIL_EVENTS else ""
    for *event, stored in reversed(tail):
        if chain_hash(previous, tuple(event)) != stored:
            return Row("ledger", "failed", f"The record was altered at event {event[0]}.", verify)
        previous = stored
    count = tail[0][0] if tail else 0
    extent = "Their chain is" if count == len(tail) else f"The chain of the last {len(tail):,} is"
    return Row("ledger", "ok", f"{count:,} events. {extent} intact." if count else "Empty, and writable.")


def disk() -> Row:
    free, folder = min((shutil.disk_usage(each).free, each) for each in (state_dir(), cache_dir()))
    detail = f"{free / (1 << 30):,.2f} GB free for {folder}."
    if free >= _LITTLE_ROOM:
        return Row("disk", "ok", detail)
    return Row("disk", "failed" if free < _NO_ROOM else "warning", detail, "Run `remit gc`, or make room.")


def worker() -> Row:
    record = Ledger()
    with closing(record.database):
        active = jobs_in(record, *ACTIVE, limit=1000)
    if live_workers():
        return Row("worker", "ok", "One is running.")
    if waiting := sum(job.state == "queued" or not JobFolder(job.id).is_in_use() for job in active):
        jobs = "1 job waits" if waiting == 1 else f"{waiting} jobs wait"
        return Row("worker", "warning", f"{jobs}, and no worker runs.", "Run `remit serve --worker`.")
    return Row("worker", "ok", "No job waits for one.")


OFFLINE: tuple[Check, ...] = (git, settings, keychain, ledger, disk, worker)
ALL: tuple[Check, ...] = (git, settings, model, keychain, ledger, disk, worker)
