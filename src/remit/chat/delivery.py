"""Take what the agent changed through the checks and the gate to the user's files."""

from pathlib import Path

from msgspec.structs import replace

from remit.chat import diffs
from remit.chat.asking import Asker
from remit.chat.events import ChangedFile, Patched
from remit.chat.folder import Pending
from remit.chat.modes import with_users_modes
from remit.chat.patching import prepare
from remit.chat.tasks import Applier
from remit.core.effects import ApplyPatch
from remit.core.errors import Blocked, ToolError
from remit.core.patch import Content, Patch
from remit.core.paths import named
from remit.effects.checkout import UserFiles
from remit.gate.approvals import last_question, subject_of
from remit.gate.gate import Gate
from remit.gate.record import Record
from remit.policy.patches import concerns


class Delivery:
    def __init__(self, gate: Gate, root: Path, asker: Asker) -> None:
        self._gate, self._root, self._asker = gate, root, asker
        self.note = ""  # for the model, if not all of it was applied

    def deliver(self, pending: Pending) -> Patched | None:
        """None if the files are so already. Raises Refused, Conflict, or Blocked if nobody can be asked."""
        record = self._gate.record
        changes = with_users_modes(UserFiles(self._root), pending.changes)
        if not (changes := prepare(self._root, changes, record.redactor.scanner)):
            return None
        if self._gate.standing.dry_run:
            self.note = "This is a dry run: your changes were shown to the user, and then dropped."
            return Patched("dry_run", described(record, changes))
        try:
            applied = self._apply(pending, changes)
        except ToolError as denial:
            self.note = f"Your changes were not applied, and are gone from your copy. {denial}"
            return Patched("denied", described(record, changes))
        if left := {each.path for each in changes} - {each.path for each in applied}:
            self.note = f"The user turned down your changes to {named(sorted(left))}. They are gone."
        return Patched("applied", described(record, applied), pending.task)

    def _apply(self, pending: Pending, changes: Patch) -> Patch:
        record, is_picked = self._gate.record, False
        applier = Applier(self._root, record, pending.title)
        while True:
            effect = ApplyPatch(pending.task, changes)
            try:
                self._gate.perform(effect, applier, step=self._step(effect))
            except Blocked as waiting:
                if is_picked:  # the user has just said yes to each of these
                    self._asker.approve_waiting()
                    continue
                files = described(record, changes)
                if (only := self._asker.settle(waiting, files)) is not None:
                    shown = zip(changes, files, strict=True)
                    changes, is_picked = tuple(each for each, file in shown if file.path in only), True
            else:
                return changes

    def _step(self, effect: ApplyPatch) -> str:
        """An approved patch that was cut off has been taken back, so it can be asked anew."""
        step = effect.task
        while (asked := last_question(self._gate.record, subject_of(effect, step))) and asked.state == "used":
            step += "+"
        return step


def described(record: Record, changes: Patch) -> tuple[ChangedFile, ...]:
    """Whole files are redacted first, since a few lines of a key don't look like one."""

    def redacted(content: Content | None) -> Content | None:
        if not content:
            return None
        text = record.redactor.redact(content.data.decode(errors="surrogateescape"))
        return replace(content, data=text.encode(errors="surrogateescape"))

    why, found = concerns(changes), []
    for change in changes:
        shown = (replace(change, before=redacted(change.before), after=redacted(change.after)),)
        [(_, added, removed)] = diffs.stat(shown)
        path, diff = record.redact(change.path), record.redact(diffs.unified(shown))
        found.append(ChangedFile(path, added, removed, diff, why.get(change.path, "")))
    return tuple(found)
