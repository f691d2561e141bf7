import http.client
import json
import secrets
import socket
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from remit.effects.gateway import Server
from remit.gate import trust
from remit.gate.gateway import Gateway
from remit.gate.model_line import Terms
from remit.gate.record import Record
from remit.gate.transcript import Transcript
from remit.ledger.log import Ledger
from remit.models.prices import Price, price_for
from remit.models.providers import resolve
from remit.models.relay import NO_PROMPT, Relay
from remit.secrets.redactor import Redactor
from remit.secrets.scanner import Scanner
from tests.support import fake_secrets
from tests.support.model_server import ModelServer, say

HI = [{"role": "user", "content": "hi"}]
ADDED = {"type": "tool_definition", "definition": {"type": "web_search_20250305", "name": "web_search"}}
FORMATS = {
    "anthropic": ("anthropic", "/v1/messages", {"messages": HI}),
    "chat": ("openai", "/v1/chat/completions", {"messages": HI}),
    "responses": ("azure", "/v1/responses", {"input": HI}),
    "gemini": (
        "gemini",
        "/v1beta/models/x:generateContent",
        {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]},
    ),
}


@pytest.fixture
def open_gateway(tmp_path, monkeypatch, rules_cache):
    monkeypatch.setenv("REMIT_HOME", str(tmp_path))
    monkeypatch.setattr(trust, "require", lambda *_: None)

    @contextmanager
    def opened(wire_format, env, key="", budget=1.0):
        record = Record(Ledger(), "", Redactor(Scanner({}, rules_cache), b"salt"))
        model = resolve(env["REMIT_MODEL"], env)
        terms = Terms(model, key, price_for(model, {}, rules_cache), "", False, None)
        gateway, ended = Gateway(Transcript(record, 1), terms, wire_format, budget, 0), threading.Event()
        listener = socket.create_server(("127.0.0.1", 0))
        _, usual_path, usual = FORMATS[wire_format]

        def send(fields=None, path=usual_path, token=gateway.token, method="POST", body=None):
            connection = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
            connection.request(method, path, body or json.dumps(usual | (fields or {})), {"x-api-key": token})
            return connection.getresponse()

        def serve():
            while not ended.is_set():
                if exchange := server.next_request(0.01):
                    gateway.answer(exchange, lambda: None)

        with closing(Server(listener)) as server, closing(gateway):
            (thread := threading.Thread(target=serve)).start()
            try:
                yield send
            finally:
                ended.set()
                thread.join()

    return opened


@pytest.fixture
def scripted(open_gateway):
    @contextmanager
    def opened(wire_format, **options):
        with (
            ModelServer([say("Hello.")] * 9) as server,
            open_gateway(wire_format, server.env(FORMATS[wire_format][0]), server.key, **options) as send,
        ):
            yield send, server

    return opened


@pytest.mark.parametrize(
    ("wire_format", "refused"),
    [
        (
            "anthropic",
            [
                {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
                {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]},
                {"mcp_servers": [{"url": "https://example.invalid"}]},
                {"speed": "fast"},
                {"context_management": {"edits": [{"type": "compact_20260112"}]}},
                {"messages": [{"role": "system", "content": [{"type": "tool_addition", "tool": ADDED}]}]},
            ],
        ),
        (
            "chat",
            [{"web_search_options": {}}, {"modalities": ["audio"]}, {"tools": [{"type": "web_search"}]}],
        ),
        (
            "responses",
            [
                {"tools": [{"type": "web_search"}]},
                {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]},
                {"input": [{"type": "additional_tools", "tools": [{"type": "image_generation"}]}]},
                {"previous_response_id": "resp_1"},
                {"input": [{"type": "item_reference", "id": "msg_1"}]},
                {"input": [{"type": "configuration_update", "tools": {"add": [{"type": "web_search"}]}}]},
                {"input": [{"type": "compaction", "encrypted_content": "x"}]},
                {"input": [{"output": {"type": "computer_screenshot", "image_url": "https://a.invalid"}}]},
            ],
        ),
        ("gemini", [{"tools": [{"googleSearch": {}}]}, {"cachedContent": "c/1"}]),
    ],
)
def test_only_a_model_call_that_can_be_priced_is_passed_on(scripted, wire_format, refused):
    with scripted(wire_format) as (send, server):
        assert [send(each).status for each in refused] == [400] * len(refused)
        assert [send(token="another").status, send(method="GET").status] == [401, 404]
        assert [send(path=each).status for each in ("/v1/files", "/v1/messages/batches")] == [404, 404]
        assert [send(body=each).status for each in ("[", "[]", "[" * 100_000)] == [400] * 3
        assert not server.requests + server.questions
        assert (reply := send()).status == 200 and b"Hel" in reply.read()


def test_a_request_is_bound_to_the_price_that_is_counted_on(scripted):
    marked = {"type": "text", "text": "hi", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    image = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}}
    asked = {
        "model": "claude-opus-9",
        "max_tokens": 64_000,
        "service_tier": "priority",
        "metadata": {"user_id": "me"},
    }
    with scripted("anthropic", budget=0.1) as (send, server):
        send(asked | {"messages": [{"role": "user", "content": [marked, image]}]}).read()
    [sent] = server.requests
    assert sent.keys() == {"model", "max_tokens", "messages"}
    assert (sent["model"], sent["max_tokens"] < 10_000) == ("claude-sonnet-5-6", True)
    assert "1h" not in str(sent) and "example.invalid" not in str(sent)


def test_one_reply_is_asked_for_and_none_is_stored(scripted):
    with scripted("chat") as (send, server):
        send({"n": 8, "stream": True}).read()
    assert "n" not in server.requests[0] and server.requests[0]["stream_options"] == {"include_usage": True}
    with scripted("responses") as (send, server):
        send({"store": True, "input": "hi"}).read()
    assert (server.requests[0]["store"], server.requests[0]["input"]) == (False, HI)


def test_a_reply_streams_through_before_it_has_ended(open_gateway):
    has_arrived = threading.Event()

    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\ndata: {"choices":[{"delta":{"content":"a"}}]}\n\n')
            self.wfile.write(b"data: [DONE]\n\n" if has_arrived.wait(30) else b"")

    with HTTPServer(("127.0.0.1", 0), Slow) as provider:
        threading.Thread(target=provider.handle_request, daemon=True).start()
        env = {
            "REMIT_MODEL": "openai/gpt-5.2",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{provider.server_port}/v1",
        }
        with open_gateway("chat", env, "a-key") as send:
            reply = send({"stream": True})
            assert b'"a"' in reply.readline()
            has_arrived.set()
            assert reply.read().endswith(b"[DONE]\n\n")


def relayed(wire_format, fields, provider=None, clear=lambda text, is_own: text):
    """The request as the provider would get it, and what counts beyond its bytes."""
    model = resolve(provider or FORMATS[wire_format][0], {})
    relay = Relay(model, Price(), wire_format, clear)
    relay.take("", {}, json.dumps(FORMATS[wire_format][2] | fields).encode())
    request = relay.encode(NO_PROMPT)
    return json.loads(relay.body(request, 999)), sum(part.hidden_tokens for part in request.parts)


def test_what_is_dearer_is_dropped_at_any_depth_but_not_from_a_tools_own_schema():
    text = {"type": "input_text", "text": "hi", "prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}
    schema = {
        "properties": {"reasoning": {"type": "string"}, "cache_control": {}, "tools": {"type": "array"}}
    }
    grammar = {"type": "custom", "name": "patch", "format": {"type": "grammar", "definition": "start: x"}}
    tools = [{"type": "function", "name": "f", "parameters": schema}, grammar]
    asked = {"reasoning": {"effort": "low", "mode": "pro"}, "input": [{"role": "user", "content": [text]}]}
    sent, _ = relayed("responses", asked | {"tools": tools}, "openai")
    assert (sent["reasoning"], sent["tools"], "12h" in str(sent)) == ({"effort": "low"}, tools, False)
    assert relayed("chat", {"service_tier": "priority"})[0]["service_tier"] == "default"


def test_only_betas_that_are_known_to_cost_nothing_pass():
    relay = Relay(resolve("anthropic", {}), Price(), "anthropic", lambda text, is_own: text)
    asked = "claude-code-20250219, fast-mode-2026-02-01,effort-2025-11-24,some-words-of-a-file"
    relay.take("", {"anthropic-beta": asked}, json.dumps({"messages": HI}).encode())
    assert relay.headers["anthropic-beta"] == "claude-code-20250219,effort-2025-11-24"


def test_a_deferred_tool_counts_where_it_is_loaded():
    tool = {"name": "big", "description": "word " * 2000, "input_schema": {}, "defer_loading": True}
    loading = {"type": "tool_result", "content": [{"type": "tool_reference", "tool_name": "big"}]}
    _, hidden = relayed("anthropic", {"tools": [tool], "messages": [{"role": "user", "content": [loading]}]})
    assert hidden > 10_000


def test_a_secret_is_found_in_keys_under_signed_names_and_inside_json(rules_cache):
    redactor, token = Redactor(Scanner({}, rules_cache), b""), fake_secrets.token()
    files = ('DB_PASSWORD = "%s"\n', '{"password": "%s"}', "machine a\nlogin b\npassword %s\n")
    values = [secrets.token_urlsafe(18) for _ in range(3 * len(files))]
    outputs = []
    for file, (once, twice, cut) in zip(files, zip(*[iter(values)] * 3, strict=True), strict=True):
        outputs.append(json.dumps({"output": file % once}))
        outputs.append(json.dumps([json.dumps({"output": file % twice})]))
        outputs.append("Output:\n" + json.dumps({"output": file % cut})[:-2])
    data = {token: 1, "signature": token, "more": {"type": "thinking", "text": token}}
    messages = [{"role": "user", "content": each} for each in outputs]
    messages.append({"role": "assistant", "content": [{"type": "tool_use", "input": data}]})
    sent, _ = relayed("anthropic", {"messages": messages}, clear=lambda text, _: redactor.redact(text))
    assert [each for each in (token, *values) if each in json.dumps(sent)] == []
    assert json.loads(sent["messages"][0]["content"])["output"].startswith('DB_PASSWORD = "[REDACTED')
