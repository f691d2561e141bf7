"""What a command asks of a workspace's build keeper, and where that keeps its files."""

import hashlib
import sys
from pathlib import Path
from typing import Literal

from msgspec import Struct

from remit import __version__
from remit.core.home import cache_dir
from remit.jobs.queue.dispatch import Answer, Environment
from remit.workspace.builds.choice import Choice
from remit.workspace.builds.outcome import Ran

RELEASE = f"{__version__} {sys.executable}"


class Wish(Struct, frozen=True, kw_only=True):
    kind: Literal["build", "apk", "test"]
    root: str
    folder: str  # where the user stands, from the root
    choice: Choice = Choice()
    arguments: tuple[str, ...] = ()
    no_sandbox: bool = False


class Call(Struct, frozen=True):
    wish: Wish
    environment: Environment  # it goes through no file, and is no process's to read
    caller: str  # a file for the output, which is locked for as long as someone waits for the reply
    release: str = RELEASE


class Reply(Struct, frozen=True):
    ran: Ran | None = None
    failure: Answer | None = None
    owner: str = ""  # of the approval that it waits for


def builds_folder() -> Path:
    return cache_dir() / "builds"


class BuildFolder:
    """It is a cache. Its locks lie beside it, since someone may be waiting for them when it is removed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.turn = path.with_suffix(".turn")  # held by the command whose build runs
        self.lock = path.with_suffix(".lock")  # held by the keeper
        self.socket, self.waiting, self.apks = path / "socket", path / "waiting", path / "apks"
        self.tree, self.kept, self.bench = path / "tree", path / "kept", path / "bench"

    @classmethod
    def of(cls, root: Path) -> "BuildFolder":
        builds_folder().mkdir(exist_ok=True)
        return cls(builds_folder() / hashlib.sha256(bytes(root)).hexdigest()[:16])
