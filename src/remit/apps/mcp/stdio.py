"""An MCP server as a process in a sandbox, with only the variables and hosts that were named for it."""

import os
import shlex
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec

from remit.apps import url_secrets
from remit.apps.auth.credentials import Credentials, NoCredential
from remit.apps.auth.tokens import hide
from remit.apps.calling.connection import timeout_seconds
from remit.apps.mcp import command
from remit.apps.mcp.messages import MAX_BYTES, Message, NoReply, decoded
from remit.core.effects import ReadOutput
from remit.core.errors import RemitError
from remit.core.home import state_dir
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects import files
from remit.effects.line_pipe import Broken
from remit.effects.locks import FileLock
from remit.gate import network
from remit.gate.acts import errand
from remit.policy import hosts
from remit.workspace.bare_sandbox import open_bare

_METHOD_NOT_FOUND = -32601
_DOWNLOAD_SECONDS = 300  # with a host it may be `npx` or `uvx`, which install the server first


class Stdio:
    def __init__(self, credentials: Credentials) -> None:
        app, record = credentials.app, credentials.record
        self._record, self._seconds = record, timeout_seconds()
        argv, named = shlex.split(app.sources[0]), app.settings.get("hosts", [])
        self._start_seconds = _DOWNLOAD_SECONDS if named else 0
        try:
            env = {name: url_secrets.variable(name, os.environ) for name in app.settings.get("env", ())}
        except RemitError as error:
            raise NoCredential(error.message, error.hint) from None
        hide(record, *env.values())
        arguments = {"argv": argv, "variables": [*env], "hosts": named}
        with errand(record, "mcp_server", arguments, Category.BUILD_TEST), ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(prefix="mcp-", dir=state_dir())).resolve()
            lock = stack.enter_context(closing(FileLock(folder / "lock")))
            lock.acquire()  # so that a sweep leaves it
            stack.callback(files.remove, folder)
            (folder / "sandbox").mkdir()
            self._sandbox = stack.enter_context(
                closing(
                    open_bare(folder / "sandbox", command.readable(argv), command.named(argv), os.environ)
                )
            )
            if named:
                connections = network.Connections(
                    record, set(map(hosts.parse, named)), {"initiator": "remit"}
                )
                env = stack.enter_context(network.online(self._sandbox, connections)) | env
            self._pid, self._pipe = self._sandbox.converse(argv, env)
            stack.callback(self._pipe.close)
            self._stack = stack.pop_all()

    def exchange(self, message: Message, headers: dict[str, str], *, is_write: bool = False) -> Message:
        seconds = max(self._seconds, self._start_seconds if message["method"] == "initialize" else 0)
        deadline = time.monotonic() + seconds
        try:
            self._pipe.send(msgspec.json.encode(message), deadline)
            while "id" in message:
                got = decoded(self._pipe.receive(deadline, MAX_BYTES))
                if "method" not in got and got.get("id") == message["id"]:
                    return got
                if "method" in got and "id" in got:
                    self._pipe.send(msgspec.json.encode(_answer_to(got)), deadline)
        except Broken as why:
            raise NoReply(f"{why}{self._last_words()}") from None
        return {}

    def close(self) -> None:
        self._stack.close()

    def _last_words(self) -> str:
        with suppress(RemitError):
            said = self._record.redact(self._sandbox.perform(ReadOutput(self._pid)).text)
            return f", after it printed: {one_line(said[-400:], 400)}" if said.strip() else ""
        return ""


def _answer_to(request: Message) -> Message:
    """remit offers a server nothing: no model, no roots and no questions to the user."""
    refusal = {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
    return {
        "jsonrpc": "2.0",
        "id": request["id"],
        **({"result": {}} if request["method"] == "ping" else refusal),
    }
