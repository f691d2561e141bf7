import hashlib
import json
import os
import signal
import socket
import threading
import time
from email.utils import formatdate

import pytest

from remit.core.conversation import Reply, ToolCall, ToolResult, Usage
from remit.core.errors import Blocked, Failed
from remit.effects import http
from remit.gate.model_call import ContextOverflow
from remit.models.providers import no_model, resolve
from remit.models.responses import Responses
from remit.models.wire import Request, read_response
from tests.support.model_client import Client, listed_price
from tests.support.model_script import Error
from tests.support.model_server import ModelServer, Raw, call, drop, error, say

CLOUD = ["anthropic", "openai", "azure", "gemini", "vertex", "openrouter"]


@pytest.fixture(autouse=True)
def no_proxy_settings(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("provider", CLOUD)
@pytest.mark.parametrize(
    ("item", "reason"),
    [
        (error(401), "key"),
        (error(402), "key"),
        (error(403), "key"),
        (error(400, "Your credit balance is too low to access the API."), "key"),
        (error(400, "You have reached your specified API usage limits."), "key"),
        (error(429, type="insufficient_quota"), "key"),
        (Raw(b'{"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}', status=429), "key"),
        (error(429, retry_after=3600), "rate_limit"),
        (error(400), "provider"),
        (error(404), "provider"),
        (Error(307, headers={"location": "/v1/messages"}), "provider"),
        (error(413), "context"),
        (error(429, "Request too large for this model on tokens per min (TPM)"), "context"),
    ],
)
def test_errors_that_are_neither_retried_nor_charged(provider, item, reason):
    with (
        ModelServer([item, say("Hi")]) as server,
        Client(server.env(provider)) as client,
        pytest.raises(Blocked if reason in ("key", "rate_limit") else Failed) as raised,
    ):
        client.step()
    assert raised.value.reason == reason
    assert len(server.requests) == 1
    assert client.caller.spent_usd == 0


@pytest.mark.parametrize("provider", CLOUD)
def test_a_prompt_past_the_window_is_an_overflow(provider):
    with (
        ModelServer(context_window=1000) as server,
        Client(server.env(provider), task="word " * 2000) as client,
        pytest.raises(ContextOverflow),
    ):
        client.step()


def test_an_empty_key_blocks_before_anything_is_sent():
    with (
        ModelServer([say("Hi")]) as server,
        Client(server.env() | {"ANTHROPIC_API_KEY": " "}) as client,
        pytest.raises(Blocked, match="ANTHROPIC_API_KEY"),
    ):
        client.step()
    assert server.requests == []


@pytest.mark.parametrize("provider", CLOUD)
def test_each_retry_is_recorded_with_the_bytes_that_it_sent(provider):
    script = [error(529), drop(), Raw(b"data: {oops\n\n"), Raw(b"<h1>Down", "text/html", 502), say("Hi")]
    with ModelServer(script) as server, Client(server.env(provider)) as client:
        assert client.step().text == "Hi"
    assert client.waits == [0.25, 1, 4, 10]
    assert [attempt["status"] for attempt in client.attempts] == ["transient"] * 4 + ["ok"]
    assert [(attempt["request_sha256"], attempt["request_bytes"]) for attempt in client.attempts] == [
        (hashlib.sha256(raw).hexdigest(), len(raw)) for raw in server.raw_requests
    ]


@pytest.mark.parametrize(("status", "reason"), [(529, "provider"), (429, "rate_limit")])
def test_a_fault_that_persists_blocks_for_a_minute(status, reason):
    with (
        ModelServer([error(status)] * 20) as server,
        Client(server.env()) as client,
        pytest.raises(Blocked, match="remit unblock") as raised,
    ):
        client.step()
    assert (raised.value.reason, raised.value.retry_after) == (reason, 60)
    assert client.waits == [0.25, 1, 4, 10][: 4 if status == 529 else 3]


@pytest.mark.parametrize(
    ("header", "wait"), [("3", 3), ("date", 4), ("soon", 0.25), ("-5", 0.25), ("nan", 0.25)]
)
def test_retry_after_is_honoured(header, wait):
    header = formatdate(time.time() + 4.5, usegmt=True) if header == "date" else header
    with ModelServer([error(429, retry_after=header), say("Hi")]) as server, Client(server.env()) as client:
        client.step()
    assert client.waits == [pytest.approx(wait, rel=0.2)]


@pytest.mark.parametrize(
    "complaint",
    [
        "max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens",
        "max_tokens is too large: 8192. This model supports at most 4096 completion tokens",
        "This model's maximum context length is 8192 tokens (100 in the messages, 8192 in the completion).",
    ],
)
def test_an_output_limit_that_is_too_high_is_lowered_for_good(complaint):
    script = [error(400, complaint), say("Hi", stop="length"), say("Hi")]
    with ModelServer(script) as server, Client(server.env("local")) as client:
        client.step()
        client.step()
    assert [request["max_tokens"] for request in server.requests] == [8192, 4096, 4096]


@pytest.mark.parametrize(
    ("body", "said"),
    [(b"<html>Sign in</html>", "web page"), (b":" * (http.MAX_RESPONSE_BYTES + 1), "over 32 MB")],
    ids=["page", "huge"],
)
def test_a_reply_of_no_use_is_not_asked_for_again(body, said):
    with (
        ModelServer([Raw(body)]) as server,
        Client(server.env()) as client,
        pytest.raises(Failed, match=said),
    ):
        client.step()
    assert len(server.requests) == 1


def test_a_connection_that_was_never_made_costs_nothing(closed_port):
    env = {"REMIT_MODEL": "anthropic", "ANTHROPIC_API_KEY": "unused"}
    env["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{closed_port}"
    with Client(env) as client, pytest.raises(Blocked, match="Can't reach") as raised:
        client.step()
    assert client.caller.spent_usd == 0
    assert (raised.value.reason, raised.value.retry_after) == ("provider", 60)


def test_an_idle_connection_that_the_server_closed_costs_no_attempt():
    with ModelServer([say("Hi")] * 2) as server, Client(server.env()) as client:
        client.step()
        server.hang_up()
        client.step()
    assert (len(client.attempts), server.connections) == (2, 2)


def test_a_connection_to_llama_server_is_not_reused():
    script = [Error(503, headers={"server": "llama.cpp"}), say("Hi")]
    with ModelServer(script) as server, Client(server.env("local")) as client:
        client.step()
    assert server.connections == 2


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setitem(http.TIMEOUTS, "read", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = http.Endpoint(f"http://127.0.0.1:{silent.getsockname()[1]}", use_proxy=False)
        assert endpoint.request("/", {}, b"{}").broken == "the reply timed out"


@pytest.mark.parametrize("provider", [*CLOUD, "local", "ollama"])
def test_loopback_never_goes_through_a_proxy(provider, monkeypatch, closed_port):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port}")
    with ModelServer([say("Hi")]) as server, Client(server.env(provider)) as client:
        assert client.step().text == "Hi"


def test_https_is_tunnelled_through_the_proxy(monkeypatch, closed_port):
    monkeypatch.setitem(http.TIMEOUTS, "read", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"me:p%40ss@127.0.0.1:{proxy.getsockname()[1]}")
        endpoint = http.Endpoint(f"https://127.0.0.1:{closed_port}", use_proxy=True)
        with pytest.raises(http.NotSent):
            endpoint.request("/", {"x-api-key": "private"}, b"{}")
        with proxy.accept()[0] as connection:
            seen = connection.recv(4096)
    assert seen.startswith(b"CONNECT 127.0.0.1:%d " % closed_port)
    assert b"Basic bWU6cEBzcw==" in seen and b"private" not in seen


def google(status, message, *details):
    return Raw(json.dumps([{"error": {"message": message, "details": details}}]).encode(), status=status)


def routed(status, message, **metadata):
    return Raw(json.dumps({"error": {"message": message, "metadata": metadata}}).encode(), status=status)


def events(*sent):
    return "".join(f"data: {json.dumps(each)}\n\n" for each in sent).encode()


def failed_stream(code, message="No.", before=()):
    failed = {"status": "failed", "error": {"code": code, "message": message}}
    return Raw(events(*before, {"type": "response.failed", "response": failed}))


QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("provider", "item", "reason", "retry_after"),
    [
        ("anthropic", error(429, retry_after=17), "rate_limit", 17),
        ("anthropic", error(429, retry_after=1e12), "rate_limit", 86_400),
        ("anthropic", error(529, retry_after=90), "provider", 90),
        ("azure", Error(429, headers={"retry-after": "7", "retry-after-ms": "6500"}), "rate_limit", 6.5),
        ("azure", error(401, "Access denied due to invalid subscription key"), "key", None),
        ("openai", error(429, QUOTA, type="insufficient_quota"), "key", None),
        ("gemini", google(429, QUOTA, {"retryDelay": "38.5s"}), "rate_limit", 38.5),
        (
            "gemini",
            google(429, QUOTA, {"quotaId": "RequestsPerDay"}, {"retryDelay": "2s"}),
            "rate_limit",
            3600,
        ),
        ("gemini", google(400, "No.", {"reason": "API_KEY_INVALID"}), "key", None),
        ("gemini", google(429, "Your prepayment credits are depleted."), "key", None),
        ("gemini", google(429, f"{QUOTA} Quota exceeded for metric: requests, limit: 0"), "key", None),
        ("openrouter", routed(402, "Insufficient credits."), "key", None),
        ("openrouter", routed(403, "Key limit exceeded."), "key", None),
        ("openrouter", routed(403, "Refused.", flagged_input="x"), "refusal", None),
        ("openrouter", routed(403, "Request blocked: a pattern was found", patterns=["x"]), "refusal", None),
        (
            "openrouter",
            Raw(b'{"error": {"message": "No.", "availability": {"code": "region_restricted"}}}', status=403),
            "provider",
            None,
        ),
        ("openai", error(429, code="organization_usage_limit_exceeded"), "key", None),
        ("openai", error(429, "Rate limit reached. Please try again in 11.5s."), "rate_limit", 11.5),
        ("azure", failed_stream("credit_balance_exhausted"), "key", None),
        ("azure", failed_stream("rate_limit_exceeded", "Please retry after 45 seconds."), "rate_limit", 45),
        (
            "local",
            error(400, "The number of tokens to keep is greater than the context length"),
            "context",
            None,
        ),
        ("openai", error(400, "This model's maximum prompt length is 131072."), "context", None),
        ("openrouter", error(402, "Over the in-flight budget.", retry_after=20), "rate_limit", 20),
    ],
)
def test_a_dead_key_is_told_from_a_wait_and_neither_holds_the_worker(provider, item, reason, retry_after):
    with (
        ModelServer([item, say("Hi")]) as server,
        Client(server.env(provider)) as client,
        pytest.raises((Blocked, Failed)) as raised,
    ):
        client.step()
    assert (raised.value.reason, getattr(raised.value, "retry_after", None)) == (reason, retry_after)
    assert (client.waits, len(server.requests), client.caller.spent_usd) == ([], 1, 0)


def test_azures_rate_limit_inside_a_stream_is_free_and_waits_as_its_header_asks():
    body = events(
        {"type": "response.failed", "response": {"status": "failed", "error": None}},
        {"type": "error", "error": {"type": "too_many_requests", "message": "Over the limit."}},
    )
    failure = read_response(Responses(no_model()), Request([], {}), 200, {"retry-after": "30"}, body).result
    assert (failure.kind, failure.unbilled, failure.retry_after) == ("rate_limit", True, 30)


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        (error(400, code="content_filter"), "refusal"),
        (error(400, code="context_length_exceeded"), "context"),
        (failed_stream("image_too_large"), "provider"),
        (failed_stream("insufficient_quota", before=[{"type": "response.output_item.added"}]), "key"),
    ],
)
def test_what_azure_may_have_read_is_charged_and_not_sent_again(item, reason):
    with (
        ModelServer([item, say("Hi")]) as server,
        Client(server.env("azure")) as client,
        pytest.raises((Blocked, Failed)) as raised,
    ):
        client.step()
    [attempt] = client.attempts
    assert (raised.value.reason, attempt["usd"]) == (reason, attempt["reserved"])


def test_googles_own_500_is_free_and_a_gateways_is_not():
    script = [Raw(b'{"error": {"status": "INTERNAL"}}', status=500), Raw(b"Oops", status=500), say("Hi")]
    with ModelServer(script) as server, Client(server.env("gemini")) as client:
        client.step()
    assert [each["usd"] for each in client.attempts[:2]] == [0, client.attempts[1]["reserved"]]


@pytest.mark.parametrize(
    "complaint",
    [
        "This endpoint's maximum context length is 200000 tokens (230000 of text input, 8192 in the output).",
        "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000",
    ],
)
def test_a_prompt_that_fills_the_window_leaves_the_output_limit_alone(complaint):
    with ModelServer([error(400, complaint), say("Hi")]) as server, Client(server.env("local")) as client:
        with pytest.raises(ContextOverflow):
            client.step()
        client.step()
    assert [request["max_tokens"] for request in server.requests] == [8192, 8192]


def test_a_call_that_ollama_cannot_read_comes_back_as_a_broken_one():
    broken = Raw(b'{"message": {"thinking": "Hm"}}\n{"error": "error parsing tool call: raw=\'{\'"}\n')
    with ModelServer([broken]) as server, Client(server.env("ollama")) as client:
        assert [each.name for each in client.step().calls] == ["malformed_call"]


@pytest.mark.parametrize("content", [None, "no certificate"])
def test_certificates_that_cannot_be_read_are_named_and_cost_nothing(
    content, tmp_path, monkeypatch, closed_port
):
    monkeypatch.setenv("SSL_CERT_FILE", str(file := tmp_path / "ca.pem"))
    if content:
        file.write_text(content)
    env = {"REMIT_MODEL": "anthropic", "ANTHROPIC_API_KEY": "unused"}
    env["ANTHROPIC_BASE_URL"] = f"https://127.0.0.1:{closed_port}"
    with Client(env) as client, pytest.raises(Failed, match="SSL_CERT_FILE"):
        client.step()
    assert client.attempts == []


def test_a_workspace_that_keeps_calls_in_the_us_pays_and_reserves_a_tenth_more():
    def reply(geo):
        usage = {"input_tokens": 100, "output_tokens": 10, "inference_geo": geo}
        return Raw(json.dumps({"stop_reason": "end_turn", "usage": usage}).encode())

    def attempts(geo):
        with ModelServer([reply(geo)] * 2) as server, Client(server.env()) as client:
            client.step()
            client.step()
        return [client.attempts[0]["usd"], client.attempts[1]["reserved"]]

    assert attempts("us") == pytest.approx([1.1 * usd for usd in attempts("global")])


def test_openais_regional_address_costs_a_tenth_more():
    def cost(url):
        return listed_price(resolve("openai", {"OPENAI_BASE_URL": url})).cost(Usage(input=1000))

    assert cost("https://eu.api.openai.com/v1") == pytest.approx(1.1 * cost("https://api.openai.com/v1"))


def test_another_providers_call_id_goes_to_anthropic_in_the_form_that_it_takes():
    call = ToolCall("functions.read:0", "read", "{}")
    with ModelServer([say("Hi")]) as server, Client(server.env()) as client:
        client.messages += [Reply(calls=(call,)), ToolResult(call.id, "text")]
        client.step()
    assert server.raw_requests[0].count(b'"functions_read_0"') == 2


@pytest.mark.parametrize("provider", CLOUD)
def test_the_calls_of_a_reply_that_a_filter_stopped_are_dropped(provider):
    stopped = call("read", path="a").but(stop="refusal")
    with ModelServer([stopped, say("Hi")]) as server, Client(server.env(provider)) as client:
        reply = client.step()
        assert (reply.stop, reply.calls, client.step().text) == ("refusal", (), "Hi")


def test_a_recorder_that_blocks_stops_the_call():
    def daily_cap(usd, facts, body):
        raise Blocked("budget", "The daily cap is reached.")

    with ModelServer([say("Hi")]) as server, Client(server.env()) as client:
        client.reserve = daily_cap
        with pytest.raises(Blocked, match="daily cap"):
            client.step()
    assert (server.requests, client.caller.spent_usd) == ([], 0)


class Stop(BaseException):
    pass


@pytest.mark.parametrize("provider", ["anthropic", "ollama"])
def test_a_signal_ends_a_call_at_once_and_its_reservation_stays(provider):
    stopped = threading.Event()

    def stop(*arguments):
        raise Stop

    def signal_and_hang(body):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        stopped.wait(20)
        return say("Too late")

    before = signal.signal(signal.SIGUSR1, stop)
    with ModelServer([signal_and_hang]) as server, Client(server.env(provider)) as client:
        try:
            with pytest.raises(Stop):
                client.step()
        finally:
            signal.signal(signal.SIGUSR1, before)
            stopped.set()
    [attempt] = client.attempts
    assert "status" not in attempt and client.caller.spent_usd == attempt["reserved"]
