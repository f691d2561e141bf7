"""Where a browser comes back to after logging in: a listener on loopback, for one answer (RFC 8252)."""

import time
import webbrowser
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

Query = dict[str, str]


class Callback:
    def __init__(self, port: int, is_ours: Callable[[Query], bool]) -> None:
        self._answers: list[Query] = []
        answers = self._answers

        class Handler(BaseHTTPRequestHandler):
            timeout = 2  # a browser opens spare connections, and says nothing on them

            def do_GET(self) -> None:
                query = dict(parse_qsl(self.path.partition("?")[2]))
                answers.extend([query] * is_ours(query))
                self.send_response(200 if answers else 404)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write(b"You can go back to the terminal.\n" * bool(answers))

            def log_message(self, *_: object) -> None:
                """The address holds the code."""

        self._server = HTTPServer(("127.0.0.1", port), Handler)
        self._server.timeout = 1
        self.url = f"http://127.0.0.1:{self._server.server_port}/"

    def wait(self, seconds: float) -> Query | None:
        deadline = time.monotonic() + seconds
        while not self._answers and time.monotonic() < deadline:
            self._server.handle_request()
        return next(iter(self._answers), None)

    def close(self) -> None:
        self._server.server_close()


def open_in_browser(url: str) -> None:
    webbrowser.open(url)
