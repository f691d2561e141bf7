"""Someone with a fake home and a clean environment, and remit's three interfaces as they reach them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.harness.clients import Http, Mcp
from bench.harness.process import Argv, Took, come_to_rest, execute, running
from tests.support import fake_secrets

FLOORS = Path(__file__).parents[1] / "floors"
SETTINGS = {"desktop_notifications": False, "budget": 500, "max_steps": 10_000}
NO_TELEMETRY = {
    **dict.fromkeys(("DO_NOT_TRACK", "CODEGRAPH_NO_UPDATE_CHECK", "CODEGRAPH_NO_DAEMON"), "1"),
    "CODEGRAPH_TELEMETRY": "0",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "OTEL_SDK_DISABLED": "true",
}


def environment(folder: Path) -> dict[str, str]:
    for name in ("home", "tmp"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    node = [str(Path(found).parent)] if (found := shutil.which("node")) else []
    return NO_TELEMETRY | {
        "HOME": str(folder / "home"),
        "REMIT_HOME": str(folder / "home/remit"),
        "TMPDIR": str(folder / "tmp"),
        "PATH": ":".join([*node, "/usr/local/bin:/usr/bin:/bin"]),
        "LANG": "C.UTF-8",
    }


def warm_caches(program: Path, shared: Path) -> None:
    """Compile the secret rules once, for every user to copy."""
    (file := shared / "planted.txt").write_text(fake_secrets.token())
    execute([program, "scan", file], shared, environment(shared), exits=(1,))


class User:
    def __init__(self, program: Path, folder: Path, shared: Path, repo: Path | None = None) -> None:
        self.program, self.folder = program, Path(tempfile.mkdtemp(dir=folder))
        self.env, self.repo = environment(self.folder), repo or self.folder / "project"
        self.repo.mkdir(exist_ok=True)
        (home := Path(self.env["REMIT_HOME"])).mkdir(mode=0o700)
        self.ledger = home / "remit.db"
        shutil.copytree(shared / "home/remit/cache", home / "cache")
        self.settings()
        Path(self.env["HOME"], ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.com\n")

    def settings(self, **more: object) -> None:
        self.ledger.with_name("settings.json").write_text(json.dumps(SETTINGS | more))

    def trust(self, env: dict[str, str], *arguments: str) -> None:
        """The workspace, and the model that `env` names from now on."""
        self.env |= env
        self.remit("trust", "--yes", *arguments)

    def run(self, *argv: str | Path, **how: Any) -> Took:
        return execute(list(argv), self.repo, self.env, **how)

    def remit(self, *arguments: str | Path, **how: Any) -> Took:
        return self.run(self.program, *arguments, **how)

    def floor(
        self, name: str, *arguments: str | Path, python: str | Path = sys.executable, **how: Any
    ) -> Took:
        return self.run(python, FLOORS / f"{name}.py", *arguments, **how)

    def bare_python(self) -> Took:
        return self.run(self.program.resolve().with_name("python"), "-c", "pass")

    @contextmanager
    def worker(self) -> Iterator[subprocess.Popen]:
        with running([self.program, "serve", "--worker"], self.repo, self.env) as process:
            come_to_rest(process.pid)
            yield process

    @contextmanager
    def http(self, *arguments: str, argv: Argv | None = None) -> Iterator[Http]:
        argv, token = argv or [self.program, "serve", "--port", "0", *arguments], os.urandom(16).hex()
        with running(argv, self.repo, self.env | {"REMIT_TOKEN": token}) as process:
            client = Http(process, token)
            come_to_rest(process.pid)
            yield client

    @contextmanager
    def mcp(self, *arguments: str, argv: Argv | None = None) -> Iterator[Mcp]:
        with running(argv or [self.program, "mcp", *arguments], self.repo, self.env) as process:
            client = Mcp(process)
            come_to_rest(process.pid)
            yield client
            process.stdin.close()
