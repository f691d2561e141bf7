"""A scripted model on loopback that speaks the format of every provider.

    with ModelServer([call("read", path="a.py"), error(529), say("Done.")]) as server:
        run_remit(env=server.env("anthropic"))

A script is any iterable of items from model_script.py, or of functions from the request's body to one.
A request that the real provider would reject gets a 400, takes no item, and is listed in `rejections`.
A request that runs no model is listed in `questions`, and takes an item of `answers` if there is one.
"""

import contextlib
import itertools
import json
import re
import secrets
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_replies as replies
from tests.support.model_gemini import Gemini
from tests.support.model_ollama import Ollama
from tests.support.model_openrouter import OpenRouter
from tests.support.model_responses import Responses
from tests.support.model_rules import Anthropic, ChatCompletions, Rejected
from tests.support.model_script import Error, Raw, Turn, call, calls, drop, error, raw_call, say, think

__all__ = ["ModelServer", "Raw", "Turn", "call", "calls", "drop", "error", "raw_call", "say", "think"]

MODELS = {
    "anthropic": "claude-sonnet-5-6",
    "openai": "gpt-5.2",
    "local": "scripted",
    "ollama": "scripted",
    "azure": "gpt-5.2",
    "gemini": "gemini-3.5-flash",
    "vertex": "gemini-3.5-flash",
    "openrouter": "anthropic/claude-sonnet-4.6",
}
JSON = "application/json"
GOOGLE_METHOD = r"/models/(?P<model>[^/:]+):(streamGenerateContent\?alt=sse|generateContent)"
VERTEX = r"/v1(beta1)?(/projects/[^/]+/locations/[^/]+)?/publishers/google"
LISTINGS = ("/v1/models", "/v1/models?limit=1", "/openai/v1/models", "/v1beta/models?pageSize=1")


class ModelServer:
    def __init__(self, script=(), *, bytes_per_token=4, context_window=None, cache=True, key=None, port=0):
        self.key = key or "test-" + secrets.token_hex(16)
        self.requests, self.raw_requests, self.headers = [], [], []
        self.rejections, self.bills = [], []
        self.billed_usd = 0.0
        self.connections = 0
        self._script = iter(script)
        self._context_window, self._cache = context_window, cache
        self.questions, self.answers = [], []
        self.ollama = Ollama(bytes_per_token, context_window)
        self._routes = {
            "/v1/messages": Anthropic(bytes_per_token),
            "/v1/chat/completions": ChatCompletions(bytes_per_token),
            "(/openai)?/v1/responses": Responses(bytes_per_token),
            VERTEX + GOOGLE_METHOD: Gemini(bytes_per_token, ids=False),
            "/v1(beta)?" + GOOGLE_METHOD: Gemini(bytes_per_token, ids=True),
            "/api/v1/chat/completions": OpenRouter(bytes_per_token),
            "/api/chat": self.ollama,
        }
        self._formats = []
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._sockets = []
        self._port = port

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self.hang_up()
        self._http.server_close()
        self._thread.join()

    def hang_up(self):
        """Closes the connections that clients keep alive."""
        for connection in self._sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def env(self, provider="anthropic", model=None):
        return {"REMIT_MODEL": f"{provider}/{model or MODELS[provider]}"} | {
            "anthropic": {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.key},
            "openai": {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": self.key},
            "local": {"REMIT_LOCAL_URL": f"{self.url}/v1", "REMIT_LOCAL_KEY": self.key},
            "ollama": {"OLLAMA_HOST": self.url},
            "azure": {"AZURE_OPENAI_ENDPOINT": self.url, "AZURE_OPENAI_API_KEY": self.key},
            "gemini": {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": self.key},
            "vertex": {"GOOGLE_VERTEX_BASE_URL": self.url, "GOOGLE_CLOUD_API_KEY": self.key},
            "openrouter": {"OPENROUTER_BASE_URL": f"{self.url}/api/v1", "OPENROUTER_API_KEY": self.key},
        }[provider]

    def tool_results(self, request=-1):
        """The texts of the tool results in a request, oldest first."""
        return self._formats[request].tool_results(self.requests[request])

    def _answer(self, path, headers, raw):
        """Returns status, headers, body, and the share of the body to send before hanging up."""
        body = json.loads(raw) if raw else None
        headers = {name.lower(): value for name, value in headers.items()}
        key = _key_in(headers, path)
        if body is None or path == "/api/show" or path.endswith(":countTokens"):
            self.questions.append((path, body, key))
            item = self.answers.pop(0) if self.answers else self._answer_question(path, body, key)
            if isinstance(item, dict):
                return 200, {"content-type": JSON}, json.dumps(item).encode(), None
            return _as_it_is(item, replies.chat_error)
        self.requests.append(body)
        self.raw_requests.append(raw)
        self.headers.append(headers)
        routes = ((re.fullmatch(pattern, path), provider) for pattern, provider in self._routes.items())
        route, provider = next((pair for pair in routes if pair[0]), (None, None))
        self._formats.append(provider)
        if route is None:
            return _as_it_is(error(404, "Not found."), replies.chat_error)
        asked = body | route.groupdict()
        if key != self.key and (key or asked["model"] != MODELS["local"]):
            return _as_it_is(provider.wrong_key(), provider.error)
        try:
            prefixes = provider.read(asked)
            item = self._overflow(provider, prefixes) or next(self._script, error(400, "The script ended."))
        except Rejected as rejection:
            self.rejections.append(str(rejection))
            item = error(400, str(rejection))
        if callable(item):
            item = item(body)
        if isinstance(item, Error) and item.billed:
            self._generate(provider, asked, prefixes, Turn(output_tokens=10**9))
        if isinstance(item, Raw | Error):
            return _as_it_is(item, provider.error)
        blocks, stop, bill = self._generate(provider, asked, prefixes, item)
        streamed = item.stream and (body.get("stream") or path.endswith("alt=sse"))
        counted = item.usage and (not streamed or provider.reports_usage(body))
        reply = (asked["model"], blocks, stop, bill if counted else None)
        if not streamed:
            return 200, {"content-type": JSON}, json.dumps(provider.whole(*reply)).encode(), item.drop_at
        events = provider.events(*reply)
        if item.stream_error:
            events[len(events) // 2 :] = [provider.stream_error(error(500, type=item.stream_error))]
        return 200, {"content-type": provider.stream_type}, provider.stream(events), item.drop_at

    def _answer_question(self, path, body, key):
        models = self.ollama.models
        if path == "/api/version" and self.ollama.version:
            return {"version": self.ollama.version}
        if path == "/api/tags":
            return {"models": [{"name": name, "model": name, **about} for name, about in models.items()]}
        if path == "/api/show" and body["model"] in models:
            return models[body["model"]]
        if path == "/api/v1/models":
            return {"data": []}
        if path not in (*LISTINGS, "/api/v1/key") and not path.endswith(":countTokens"):
            return error(404, "Not found.")
        if key != self.key:
            return error(400, "API key not valid.") if "v1beta" in path else error(401, f"Wrong key {key}")
        return {"data": {"limit_remaining": None} if path.endswith("/key") else [{"id": MODELS["local"]}]}

    def _overflow(self, provider, prefixes):
        tokens, window = prefixes[-1].tokens, self._context_window
        return None if window is None or tokens <= window else provider.overflow(tokens, window)

    def _generate(self, provider, body, prefixes, turn):
        if not self._cache:
            provider.cached.clear()
        bill = provider.bill(body, prefixes)
        if turn.input_tokens is not None:
            bill.input, bill.cache_read, bill.cache_write = turn.input_tokens, 0, 0
        limit = provider.limit(body) or 128_000
        blocks, room, stop = [], limit, turn.stop
        for scripted in turn.blocks:
            block = dict(scripted)
            if block.get("id") is None:
                block["id"] = f"{block['kind']}_{next(self._ids)}"
            field = "arguments" if block["kind"] == "call" else "text"
            hidden = min(block.get("hidden", 0), room)
            needed = block.get("hidden", 0) + provider.tokens(block[field])
            if needed > room:
                block[field] = block[field][: int((room - hidden) * provider.bytes_per_token)]
            if block["kind"] == "thinking":
                provider.signed[block["id"]] = (replies.anthropic_block(block), hidden, prefixes[-1].digest)
            blocks.append(block)
            room -= needed
            if room < 0:
                break
        wanted = max(1, limit - room if turn.output_tokens is None else turn.output_tokens)
        bill.output = min(wanted, limit)
        if wanted > limit or room < 0:
            stop = "length"
        self.bills.append(bill)
        self.billed_usd += bill.usd(body["model"])
        return blocks, stop or ("calls" if any(b["kind"] == "call" for b in blocks) else "end"), bill


def _key_in(headers, path):
    """Only where the provider at that path looks for it."""
    bearer = headers.get("authorization", "").removeprefix("Bearer ")
    if "/publishers/" in path or re.match(r"/v1beta|/v1/models/", path):
        return headers.get("x-goog-api-key", bearer)
    if path.startswith("/openai/"):
        return headers.get("api-key", bearer)
    return headers.get("x-api-key", bearer) if "anthropic-version" in headers else bearer


def _as_it_is(item, error_body):
    if isinstance(item, Raw):
        return item.status, {"content-type": item.content_type}, item.body, None
    return item.status, {"content-type": JSON, **item.headers}, json.dumps(error_body(item)).encode(), None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.model.connections += 1
        self.server.model._sockets.append(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        with self.server.model._lock:
            status, headers, body, drop_at = self.server.model._answer(self.path, self.headers, raw)
        head = [f"HTTP/1.1 {status} Scripted", "transfer-encoding: chunked"]
        head += [f"{name}: {value}" for name, value in headers.items()]
        if drop_at is not None:
            self.close_connection = True
            body = body[: int(len(body) * drop_at)]
            if not body:
                return
        chunk = b"%x\r\n%s\r\n" % (len(body), body) if body else b""
        self.wfile.write("\r\n".join(head).encode() + b"\r\n\r\n" + chunk + b"0\r\n\r\n" * (drop_at is None))

    do_GET = do_POST

    def log_message(self, *arguments):
        pass
