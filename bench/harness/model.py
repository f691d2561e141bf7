"""A scripted model with no latency, in a process of its own.

It plays one tool call a request, then a plain reply, and begins again. It keeps the bodies unparsed
until the run is over.
"""

import json
import multiprocessing
import os
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

MODEL = "gpt-4.1-mini"
FAKE_KEY = "fake-" + os.urandom(20).hex()
LAST_WORDS = "I raised the batch size."
Call = dict[str, str]  # name and arguments


@dataclass(frozen=True)
class Exchange:
    path: str
    body: bytes
    received: float
    replied: float


@dataclass
class Recording:
    url: str
    exchanges: list[Exchange] = field(default_factory=list)

    @property
    def env(self) -> dict[str, str]:
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": FAKE_KEY, "REMIT_MODEL": f"openai/{MODEL}"}


def tool_call(name: str, **arguments: object) -> Call:
    return {"name": name, "arguments": json.dumps(arguments, separators=(",", ":"))}


def call_id(step: int) -> str:
    return f"call_{step:024}"


def chat(step: int, call: Call | None, tokens: int, streamed: bool) -> str:
    message: dict = {"role": "assistant", "content": None if call else LAST_WORDS}
    if call:
        index = {"index": 0} if streamed else {}
        message["tool_calls"] = [{**index, "id": call_id(step), "type": "function", "function": call}]
    finish = "tool_calls" if call else "stop"
    head = {"id": f"chatcmpl-{step}", "created": 1700000000, "model": MODEL}
    usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    if not streamed:
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return json.dumps({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
    head["object"] = "chat.completion.chunk"
    chunks = [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {**head, "choices": [], "usage": usage},
    ]
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def responses(step: int, call: Call | None, tokens: int) -> str:
    if call:
        item: dict = {"type": "function_call", "id": f"fc_{step}", "call_id": call_id(step), **call}
    else:
        content = [{"type": "output_text", "text": LAST_WORDS}]
        item = {"type": "message", "id": f"msg_{step}", "role": "assistant", "content": content}
    usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
    events = [
        {"type": "response.created", "response": {"id": f"resp_{step}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{step}", "usage": usage}},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def serve(calls: list[Call | None], control: Connection) -> None:
    exchanges: list[Exchange] = []
    script = [*calls, None]

    def answer(path: str, body: bytes) -> tuple[str, str, str]:
        step, tokens = len(exchanges), len(body) // 4
        call = script[step % len(script)]
        if path == "/v1/responses":
            return "200 OK", "text/event-stream", responses(step, call, tokens)
        if path != "/v1/chat/completions":
            return "404 Not Found", "application/json", "{}"
        # Quotes within strings are escaped, so only the field itself can match.
        streamed = b'"stream":true' in body or b'"stream": true' in body
        kind = "text/event-stream" if streamed else "application/json"
        return "200 OK", kind, chat(step, call, tokens, streamed)

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            while request_line := self.rfile.readline():
                path, length = request_line.split()[1].decode(), 0
                while header := self.rfile.readline().strip():
                    if header.lower().startswith(b"content-length:"):
                        length = int(header.partition(b":")[2])
                body = self.rfile.read(length)
                received = time.monotonic()
                status, kind, text = answer(path, body)
                head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(text)}\r\n\r\n"
                reply = (head + text).encode()
                # Stamped before the write: the client that it wakes may take our core.
                if status == "200 OK":
                    exchanges.append(Exchange(path, body, received, time.monotonic()))
                self.wfile.write(reply)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    control.send(server.server_address[1])
    control.recv()
    control.send(exchanges)


@contextmanager
def scripted(calls: list[Call | None]) -> Iterator[Recording]:
    """None stands for a plain reply. The recording is filled in on leaving."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(calls, theirs), daemon=True)
    process.start()
    recording = Recording(f"http://127.0.0.1:{ours.recv()}/v1")
    try:
        yield recording
    finally:
        ours.send("stop")
        recording.exchanges = ours.recv()
        process.join()
