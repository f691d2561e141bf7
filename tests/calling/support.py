"""An app on loopback that keeps every request, and a workspace that has synced it."""

import json
import os
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from remit.apps import sync as syncing
from remit.apps.catalog import Catalog
from remit.apps.planning import Request
from remit.ledger.log import Ledger
from tests.apps.documents import openapi, taking

HANG_UP = object()
PET = {"type": "object", "properties": {"name": {"type": "string"}, "tag": {"type": ["string", "null"]}}}


def parameter(name, place="query", kind="string", **more):
    return {"name": name, "in": place, "schema": {"type": kind} if kind else {}} | more


def shop(**more):
    one = [parameter("id", "path", "integer")]
    paths = {
        "/pets": {
            "get": {"operationId": "listPets", "parameters": [parameter("page", kind="integer")]},
            "post": taking(PET, "addPet"),
        },
        "/pets/{id}": {
            "parameters": one,
            "get": {"operationId": "getPet"},
            "patch": taking(PET, "editPet"),
            "delete": {"operationId": "deletePet"},
        },
    }
    return openapi(paths | more.pop("paths", {}), **more)


@dataclass
class Seen:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def line(self):
        return f"{self.method} {self.target}"


@dataclass
class Answer:
    body: object = None  # JSON data, bytes, or an iterator of bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(seen := Seen(self.command, self.path, self.headers, body))
        if (answer := self.server.answer(seen)) is HANG_UP:
            return
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        body = answer.body
        chunks = (
            body
            if hasattr(body, "__next__")
            else [body if isinstance(body, bytes) else json.dumps(body).encode()]
        )
        with suppress(OSError):
            self.send_response(answer.status)
            for name, value in ({"Content-Type": "application/json"} | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines(chunks)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_HEAD = answer

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer=lambda seen: {"ok": True}):
    """`answer` gives an Answer, JSON data or HANG_UP. The server has `origin`, `seen` and `lines()`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.seen, server.origin = answer, [], f"http://127.0.0.1:{server.server_port}"
        server.lines = lambda: [each.line for each in server.seen]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def sync(world, server, document=None, *options, name="shop", **how):
    (file := world.folder / f"{name}.json").write_text(json.dumps(document or shop()))
    if not (options or how):  # in this process, which saves a start
        with patch.dict(os.environ, world.env, clear=True):
            syncing.sync(Catalog(world.repo), Ledger(), Request([str(file)], name, server.origin))
        return
    done = world.remit(
        "sync", "--openapi", file, "--base-url", server.origin, "--name", name, *options, **how
    )
    assert done.returncode == 0, done.stderr


def call_tool(world, name, arguments=None, *flags, **how):
    done = world.remit("call", name, "--args", json.dumps(arguments or {}), *flags, **how)
    assert "Unexpected" not in done.stderr, done.stderr
    return done


def waiting(world):
    return json.loads(world.remit("approvals", "--json").stdout)


def named_approval(done):
    assert done.returncode == 3, done.stderr
    return re.search(r"remit approve (\w+)", done.stderr)[1]


def stored(world):
    """Every byte that remit has written."""
    files = [*world.remit_home.rglob("*"), *world.repo.glob(".remit/**/*")]
    return b"".join(
        each.read_bytes() for each in files if each.is_file() and "secret-rules" not in each.parts
    )
