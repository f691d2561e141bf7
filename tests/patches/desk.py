"""A user's folder with remit's state beside it, and the steps from a patch to its files."""

import os
import stat
from pathlib import Path

from remit.chat.patching import prepare
from remit.chat.tasks import Applier
from remit.chat.undo import undo
from remit.core.effects import ApplyPatch
from remit.core.patch import Content, FileChange
from remit.gate.record import Record
from remit.ledger.log import Ledger
from remit.secrets.redactor import Redactor
from remit.workspace.tasks_store import new_task_id


def file(data, mode=0o644):
    return Content(data.encode() if isinstance(data, str) else data, stat.S_IFREG | mode)


def link(target):
    return Content(os.fsencode(target), stat.S_IFLNK | 0o777)


def content(value):
    return file(value) if isinstance(value, str | bytes) else value


def state_of(root):
    """Every byte and mode below a folder, read without remit."""
    found = {}
    for folder, folders, names in os.walk(root):
        for path in (Path(folder, name) for name in folders + names):
            mode, name = path.lstat().st_mode, str(path.relative_to(root))
            if path.is_symlink():
                found[name] = link(os.readlink(path))
            else:
                found[name] = Content(path.read_bytes(), mode) if path.is_file() else mode
    return found


def files_of(root):
    return {path: each for path, each in state_of(root).items() if isinstance(each, Content)}


def write(root, files):
    for name, value in files.items():
        path, value = root / name, content(value)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or value is None:
            path.unlink()
        if value and stat.S_ISLNK(value.mode):
            os.symlink(value.data, path)
        elif value:
            path.write_bytes(value.data)
            path.chmod(stat.S_IMODE(value.mode))


class Desk:
    def __init__(self, root, scanner):
        self.root, self.scanner, self.ledger = root, scanner, Ledger()

    def write(self, files):
        write(self.root, files)

    def read(self, path):
        return (self.root / path).read_text()

    def state(self):
        return state_of(self.root)

    def patch(self, files):
        now = files_of(self.root)
        return tuple(FileChange(path, now.get(path), content(after)) for path, after in files.items())

    def prepare(self, changes):
        return prepare(self.root, self.patch(changes) if isinstance(changes, dict) else changes, self.scanner)

    def perform(self, prepared, title="a task"):
        record = Record(self.ledger, "chat", Redactor(self.scanner, b"salt"))
        Applier(self.root, record, title).perform(effect := ApplyPatch(new_task_id(), prepared))
        return effect.task

    def apply(self, changes, title="a task"):
        return self.perform(self.prepare(changes), title)

    def undo(self, task_id=None):
        return undo(self.ledger, self.root, task_id)
