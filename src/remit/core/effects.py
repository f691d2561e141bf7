"""Actions on the world, as frozen values. Only the gate has them performed."""

from typing import ClassVar, Protocol

from msgspec import Struct

from remit.core.patch import Content, Patch


class Effect(Struct, frozen=True):
    action: ClassVar[str]
    _shown: ClassVar[tuple[str, ...]]

    def arguments(self) -> dict[str, object]:
        """What the record, and an approval, show of it."""
        return {name: getattr(self, name) for name in self._shown}


class ReadFile(Effect, frozen=True):
    action, _shown = "read", ("path",)
    path: str


class SearchFiles(Effect, frozen=True):
    action, _shown = "search", ("pattern", "path")
    pattern: str
    path: str = "."
    regex: bool = True


class AskGraph(Effect, frozen=True):
    """A question to the code graph, answered outside the sandbox. `path` is the one that it names."""

    action, _shown = "graph", ("ask", "about")
    ask: str
    about: str
    path: str = "."


class WriteFile(Effect, frozen=True):
    action, _shown = "write", ("path",)
    path: str
    data: bytes


class PutFiles(Effect, frozen=True):
    """Copies of the user's files for a private tree, in place of whatever is there. None removes one."""

    action, _shown = "put", ()
    files: tuple[tuple[str, Content | None], ...]


class RunCommand(Effect, frozen=True):
    """A command that the model asked for."""

    action = "run"
    _shown: ClassVar[tuple[str, ...]] = ("argv", "cwd", "timeout", "background")
    argv: tuple[str, ...]
    cwd: str = "."
    timeout: float = 120
    background: bool = False
    env: tuple[tuple[str, str], ...] = ()
    keep_bytes: int = 2 << 20  # of its output, half from each end
    reports: tuple[str, ...] = ()  # patterns of the files that it writes and the caller wants


class RunCheck(RunCommand, frozen=True):
    """A test command that the user gave or that remit found, run on the base or on the branch."""

    action, _shown = "verify", ("argv", "on")
    on: str = "branch"


class ReadOutput(Effect, frozen=True):
    """What a background command has printed so far."""

    action, _shown = "output", ("pid",)
    pid: int


class QueryGit(Effect, frozen=True):
    """One of the agent's four git commands, answered outside the sandbox."""

    action, _shown = "git", ("argv", "cwd")
    argv: tuple[str, ...]
    cwd: str = "."


class CreateBranch(Effect, frozen=True):
    action, _shown = "branch", ("name", "commit")
    name: str
    commit: str
    previous: str = ""  # where the branch must be now; empty if it must not exist


class ApplyPatch(Effect, frozen=True):
    """The only write to the user's files. `task` names its checkpoint."""

    action = "patch"
    task: str
    changes: Patch

    def arguments(self) -> dict[str, object]:
        return {"task": self.task, "paths": [change.path for change in self.changes]}


class Outcome(Struct, frozen=True):
    text: str = ""  # redacted by the time it leaves the gate
    data: bytes = b""  # a file's own bytes, which an edit needs
    is_folder: bool = False
    path: str = ""  # of what was read, from the root, with links followed
    exit_code: int | None = None  # None while a background command runs
    stopped_by: str = ""  # the limit that ended a command: timeout, output, memory or processes
    pid: int = 0  # of a command, as its sandbox sees it
    reports: tuple[bytes, ...] = ()
    touched: tuple[str, ...] = ()


class Place(Protocol):
    """Where an effect happens: a sandboxed tree, or a job's git store."""

    def perform(self, effect: Effect) -> Outcome: ...
