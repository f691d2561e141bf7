"""`remit call`: one tool, with no model.

A write may have to wait for an approval, and only a row of the ledger can own one. So each distinct write
has a row, named by its request, where the same call finds its answer and its earlier attempts.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from remit.apps.calling.caller import Caller
from remit.apps.catalog import Catalog
from remit.apps.source import Call
from remit.chat.folder import ChatFolder
from remit.core.actor import USER, actor
from remit.core.app_calls import AppReply
from remit.core.errors import Blocked, RemitError
from remit.core.verdict import Category, Decision
from remit.gate import command_rows
from remit.gate.calling import AppGate
from remit.gate.command_rows import Ask
from remit.gate.record import Record
from remit.jobs.configuration.config import load_config
from remit.jobs.workspace_secrets import redactor_in
from remit.ledger.batches import CALL_PREFIX
from remit.ledger.log import Ledger
from remit.policy import app_calls
from remit.policy.effects import Standing


def gate_in(root: Path, standing: Standing) -> AppGate:
    """For calls that belong to no job or chat."""
    standing = replace(standing, local_only=load_config(root).privacy == "local_only")
    return AppGate(Record(Ledger(), "", redactor_in(root), str(root)), standing)


def call_tool(
    folder: Path,
    name: str,
    arguments: Mapping[str, Any],
    fields: Sequence[str],
    flags: Standing,
    ask: Ask | None,
) -> AppReply:
    """`ask` is None where nobody can be asked."""
    catalog = Catalog(folder)
    tool, gate = catalog.tool(name), gate_in(catalog.root, flags)
    with closing(Caller(catalog, gate.record, may_prompt=ask is not None)) as caller:
        try:
            caller.link(tool.app).credentials.hide_variables()
            call = caller.prepare(tool, arguments, fields)
            verdict = app_calls.verdict(call.effect, gate.standing)
            if verdict.category is Category.READ_ONLY or verdict.decision is Decision.DENY:
                return caller.send(gate, call, "", actor())
            return _write(caller, call, gate, ask)
        except RemitError as error:
            error.message, error.hint = gate.record.scrub((error.message, error.hint))
            raise


def _write(caller: Caller, call: Call, outer: AppGate, ask: Ask | None) -> AppReply:
    ledger, redactor, root = outer.record.ledger, outer.record.redactor, str(caller.catalog.root)
    # One token of the server can't spend another's approval.
    whose = (root, call.effect.payload) if actor() == USER else (root, call.effect.payload, actor())
    owner = CALL_PREFIX + redactor.fingerprint(ascii(whose).encode())[:12]
    if not (lock := ChatFolder(owner).try_lock()):
        raise RemitError("The same call is under way in another terminal.", "Wait until it has ended.")
    with closing(lock):
        gate = AppGate(record := Record(ledger, owner, redactor), outer.standing)
        command_rows.enter(record, "", root)
        step = str(_steps_used(ledger, owner))
        while True:
            try:
                return caller.send(gate, call, step, actor())
            except Blocked as waiting:
                if not ask:
                    waiting.hint += " Once it is approved, make the same call again within an hour."
                    raise
                command_rows.ask_now(ledger, command_rows.newest_question(ledger, owner), ask)


def _steps_used(ledger: Ledger, owner: str) -> int:
    """By a call that began or was told of its denial, and by an approval that lapsed unused."""
    actions, oldest = ledger.events(owner, "action"), datetime.now(UTC) - command_rows.APPROVAL_LASTS
    used = {each.ref for each in actions}
    return sum("write" in each.facts or each.facts["decision"] == "denied" for each in actions) + sum(
        each.facts["approved"] and each.ref not in used and datetime.fromisoformat(each.time) < oldest
        for each in ledger.events(owner, "answer")
    )
