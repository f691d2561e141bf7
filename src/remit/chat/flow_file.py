"""Where a planned flow is saved. It is a task like any other, so `remit undo` takes it back."""

import os
import re
import stat
import unicodedata
from itertools import count

from remit.chat.tasks import Applier
from remit.core.effects import ApplyPatch, Effect
from remit.core.errors import RemitError, ToolError, UsageError
from remit.core.home import cache_dir
from remit.core.patch import Content, FileChange
from remit.core.verdict import Category, Decision, Verdict
from remit.effects import files
from remit.effects.checkout import UserFiles
from remit.effects.local_folder import NAME, local_folder
from remit.gate.asking import AskingGate
from remit.ledger.log import digest
from remit.secrets import known
from remit.secrets.scanner import Scanner
from remit.secrets.spans import PLACEHOLDER
from remit.workspace.tasks_store import new_task_id

_NAME = re.compile(r"\w[\w.-]{0,79}")
_NAME_WORDS = 6
_REPLACING = Verdict(Category.FILE_WRITE, Decision.ASK, "That flow exists. `remit undo` would bring it back.")


class ReplaceFlow(Effect, frozen=True):
    action, _shown = "replace", ("path",)
    path: str
    sha256: str  # of what is there, so that a yes doesn't cover a later edit


class FlowFile:
    def __init__(self, gate: AskingGate, name: str, title: str, key: object) -> None:
        """It asks now if it would replace a flow, before any money is spent. `key` tells drafts apart."""
        self._gate, self._title = gate, title
        folder = gate.root / NAME / "flows"
        if folder.is_symlink():
            raise RemitError(f"{folder} is a link, so remit won't save a flow there.")
        if name := re.sub(r"\.ya?ml$", "", name.strip()):
            if not _NAME.fullmatch(name) or name == "config":
                raise UsageError("A flow's name has letters, digits, - and _, and is not `config`.")
            file = next((each for each in _files(name) if os.path.lexists(folder / each)), _files(name)[0])
        else:
            stem = _stem(title)
            names = (_files(stem if number == 1 else f"{stem}-{number}") for number in count(1))
            file = next(both for both in names if not any(os.path.lexists(folder / each) for each in both))[0]
        self.path = f"{NAME}/flows/{file}"
        self._draft = local_folder(gate.root, "drafts") / digest(ascii((key, self.path)).encode())[:16]
        self._before = UserFiles(gate.root).read(self.path)
        self._replacing = self._before and ReplaceFlow(self.path, digest(self._before.data))
        if self._replacing:
            gate.agree([(self._replacing, _REPLACING)])

    def keep_draft(self, steps: str) -> None:
        files.write_whole(self._draft, steps.encode())

    def take_draft(self) -> str:
        if not self._draft.exists():
            return ""
        steps = self._draft.read_text("utf-8")
        self._draft.unlink()
        return steps

    def require_no_secret(self, text: str) -> None:
        """By a scanner of its own, since the run's has learned each dummy that went into a password field."""
        if re.search(PLACEHOLDER, text) or Scanner(known.from_environment(os.environ), cache_dir()).spans(
            text.encode()
        ):
            raise ToolError(
                "The flow holds a secret or its placeholder, and it will be committed.",
                "Type a credential that the user offered, or a plain dummy.",
            )

    def save(self, text: str) -> None:
        """Raises Conflict if the file has changed, or appeared, meanwhile."""
        gate, before = self._gate, self._before
        if self._replacing:
            gate.act(self._replacing, _REPLACING, lambda: None)
        mode = before.mode if before and stat.S_ISREG(before.mode) else stat.S_IFREG | 0o644
        patch = ApplyPatch(new_task_id(), (FileChange(self.path, before, Content(text.encode(), mode)),))
        gate.perform(patch, Applier(gate.root, gate.record, f"Flow: {self._title}"))


def _files(name: str) -> tuple[str, str]:
    return f"{name}.yaml", f"{name}.yml"


def _stem(title: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", re.sub(PLACEHOLDER, " ", title)).lower())
    stem = "-".join(words[:_NAME_WORDS])[:50].rstrip("-")
    return stem if stem not in ("", "config") else "flow"
