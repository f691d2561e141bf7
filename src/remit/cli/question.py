"""`remit approvals ID`: all that one approval covers."""

from pathlib import Path

import click
from msgspec.structs import asdict

from remit.chat.late_answer import waiting_changes, waiting_patch
from remit.cli.options import echo_json
from remit.core.job import Approval, Job
from remit.core.patch import Patch
from remit.core.terminal import inert
from remit.jobs.answering import held_request
from remit.jobs.review.sides import sides
from remit.jobs.workspace_secrets import redactor_in
from remit.ledger.batches import CALL_PREFIX
from remit.ledger.log import Ledger
from remit.policy.patches import concerns, is_link


def show_as_text(ledger: Ledger, seq: int, approval: Approval, owner: Job) -> None:
    for file in waiting_patch(ledger, owner, approval):
        click.echo(inert(file.diff), nl=False)
    if body := held_request(ledger, seq, owner):
        click.echo(inert(body))


def show_as_json(ledger: Ledger, seq: int, approval: Approval, owner: Job) -> None:
    kind = "call" if owner.id.startswith(CALL_PREFIX) else "chat" if owner.state == "chat" else "job"
    changes = waiting_changes(owner, approval)
    echo_json(
        asdict(approval)
        | {"kind": kind, "task": owner.task, "workspace": owner.workspace}
        | {"files": _files(Path(owner.workspace), changes) if changes else []}
        | {"request": held_request(ledger, seq, owner)}
    )


def _files(root: Path, changes: Patch) -> list[object]:
    redactor, why, found = redactor_in(root), concerns(changes), list[object]()
    for change in changes:
        old, new = change.before, change.after
        notes = [why.get(change.path, "")]
        if new and is_link(new):
            notes.append("link")
        elif new and (new.mode != old.mode if old else new.mode & 0o111):
            notes.append(f"permissions {new.mode & 0o7777:o}")
        before, after = (each.data if each else None for each in (old, new))
        found.append(sides(redactor, change.path, before, after, ", ".join(filter(None, notes))))
    return found
