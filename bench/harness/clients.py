"""The barest clients for HTTP and MCP, so that their own cost hides nothing."""

import http.client
import json
import subprocess
import time
from itertools import count
from urllib.parse import urlencode, urlsplit

from bench.harness.process import Took, require, timed

KEPT_OPEN_SECONDS = 2


class Http:
    def __init__(self, process: subprocess.Popen, token: str) -> None:
        """The process prints its address."""
        address = urlsplit(process.stdout.readline().decode().strip())
        require(address.port, f"{process.args[:2]} printed no address")
        self.process, self.token, self.port = process, token, address.port
        self.url, self.headers = f"http://{address.netloc}", {"Authorization": f"Bearer {token}"}
        self._connection, self._last_used = http.client.HTTPConnection(address.netloc), 0.0

    def get(self, path: str, **query: object) -> Took:
        return self.send("GET", f"{path}?{urlencode(query)}", None)

    def post(self, path: str, **body: object) -> Took:
        return self.send("POST", path, json.dumps(body).encode())

    def send(self, method: str, target: str, body: bytes | None) -> Took:
        def exchange() -> str:
            self._connection.request(method, target, body, self.headers)
            reply = self._connection.getresponse()
            text = reply.read().decode()
            require(reply.status in (200, 201), f"{method} {target} gave {reply.status}: {text[:300]}")
            return text

        if time.monotonic() - self._last_used > KEPT_OPEN_SECONDS:  # the server may have closed it
            self._connection.close()
            self._connection.connect()
        took = timed(exchange)
        self._last_used = time.monotonic()
        return took


class Mcp:
    def __init__(self, process: subprocess.Popen) -> None:
        self.process, self._ids = process, count()
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._write(method="notifications/initialized")

    def call(self, tool: str, /, **arguments: object) -> Took:
        def exchange() -> str:
            result = self.ask("tools/call", name=tool, arguments=arguments)
            text = "".join(part["text"] for part in result["content"])
            require(not result.get("isError"), f"{tool} failed: {text[:300]}")
            return text

        return timed(exchange)

    def ask(self, method: str, /, **params: object) -> dict:
        self._write(id=(number := next(self._ids)), method=method, params=params)
        for message in map(json.loads, self.process.stdout):
            if message.get("id") == number:
                require("result" in message, f"{method} failed: {message}")
                return message["result"]
        raise ConnectionError(f"the MCP server ended during {method}")

    def _write(self, **message: object) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
