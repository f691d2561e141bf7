"""A stand-in for a model: a server on loopback that plays fixed replies as Chat Completions."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from remit.models.providers import Model

_NEW_TESTS = """\
    def test_iso_week(self):
        self.assertEqual(parse("2027-W01-1"), date(2027, 1, 4))

    def test_iso_week_that_ends_in_the_next_year(self):
        self.assertEqual(parse("2026-W53-5"), date(2027, 1, 1))

    def test_nonsense(self):"""

CALLS: list[list[tuple[str, dict[str, object]]]] = [
    [("read", {"path": "dates.py"}), ("read", {"path": "test_dates.py"})],
    [("read", {"path": ".env"})],
    [
        ("edit", {"path": "dates.py", "old": '"%d.%m.%Y")', "new": '"%d.%m.%Y", "%G-W%V-%u")'}),
        ("edit", {"path": "test_dates.py", "old": "    def test_nonsense(self):", "new": _NEW_TESTS}),
    ],
    [("run", {"argv": ["python3", "-m", "unittest"]})],
]
_SUMMARY = "parse() now accepts ISO week dates such as 2027-W01-1, with two new tests."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        turn = sum(message["role"] == "assistant" for message in messages)
        calls = [
            {
                "index": index,
                "id": f"call_{turn}_{index}",
                "function": {"name": name, "arguments": json.dumps(values)},
            }
            for index, (name, values) in enumerate(CALLS[turn] if turn < len(CALLS) else [])
        ]
        delta = {"tool_calls": calls} if calls else {"content": _SUMMARY}
        chunk = {
            "choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}]
        }
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def scripted_model() -> Iterator[Model]:
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield Model("local", "scripted", f"http://127.0.0.1:{server.server_port}/v1", "chat", local=True)
        finally:
            server.shutdown()
