import random

import pytest

from remit.agent.context import Context
from remit.core.conversation import ToolResult
from remit.core.errors import Blocked
from tests.support.budget_scripts import random_script, random_server_options, random_text
from tests.support.model_client import READ, Client
from tests.support.model_server import ModelServer, call, drop, error, say, think

CLOUD = ["anthropic", "openai", "azure", "gemini", "vertex", "openrouter"]
MODELS = [
    ("anthropic", "claude-sonnet-5-6", None),
    ("anthropic", "claude-sonnet-4-6", None),
    ("openai", "gpt-5.2", None),
    ("openai", "gpt-6-sol", None),
    ("openai", "gpt-6-sol", "responses"),
    ("azure", "gpt-5.2", None),
    ("gemini", None, None),
    ("vertex", None, None),
    ("openrouter", None, None),
]


def run_until_blocked(seed, faults):
    rng = random.Random(seed)
    budget = rng.choice([0.05, 0.1, 0.25, 0.5, 1.0])
    provider, name, wire = MODELS[seed % len(MODELS)]
    with (
        ModelServer(random_script(rng, faults=faults), **random_server_options(rng)) as server,
        Client(server.env(provider, name), budget, system=random_text(rng, 3000), wire=wire) as client,
        pytest.raises(Blocked) as stopped,
    ):
        context = Context(client.system, (READ,), client.messages)
        while True:
            context.advance()
            while not client.caller.affords(context.prompt()) and context.squeeze():
                pass
            client.step(random_text(rng, rng.choice([20, 500, 4000, 16_000])), context.prompt())
    assert stopped.value.reason == "budget"
    assert not [text for text in server.rejections if "reasoning_effort" not in text]
    assert server.billed_usd <= client.caller.spent_usd + 1e-12
    assert client.caller.spent_usd <= budget
    assert sum(attempt["usd"] for attempt in client.attempts) == pytest.approx(client.caller.spent_usd)
    for attempt in client.attempts:
        assert attempt["usd"] <= attempt["reserved"] + 1e-12
        if attempt["reply"] and attempt["reply"].usage:
            assert attempt["reply"].usage.prompt <= attempt["input_bound"]
    return server.billed_usd, client.caller.spent_usd, budget


@pytest.mark.parametrize("seed", range(72))
def test_the_bill_never_passes_the_budget(seed):
    billed, _, budget = run_until_blocked(seed, faults=True)
    assert billed <= budget


@pytest.mark.parametrize("seed", range(270, 297))
def test_without_faults_the_count_is_exact_and_most_of_the_budget_is_used(seed):
    billed, spent, budget = run_until_blocked(seed, faults=False)
    assert billed == pytest.approx(spent)
    # The smallest call can cost over two cents, which is more than a fifth of the lowest budgets.
    assert min(0.8 * budget, budget - 0.025) <= billed <= budget


@pytest.mark.parametrize("provider", CLOUD)
@pytest.mark.parametrize(("budget", "spent"), [(0.0001, 0), (1, 0.9999), (1, 2), (float("nan"), 0)])
def test_nothing_is_sent_that_could_pass_the_budget(provider, budget, spent):
    with ModelServer([say("Hi")]) as server, Client(server.env(provider), budget, spent) as client:
        assert not client.caller.affords(client.prompt())
        with pytest.raises(Blocked, match="could pass the budget"):
            client.step()
    assert server.requests == client.attempts == []


def test_a_local_model_is_free():
    with ModelServer([say("Hi")]) as server, Client(server.env("local"), budget=1e-12) as client:
        assert client.step().text == "Hi"
    assert client.caller.spent_usd == 0


def test_an_attempt_that_cannot_be_recorded_is_not_sent():
    def full_disk(usd, facts, body):
        raise OSError("disk full")

    with ModelServer([say("Hi")]) as server, Client(server.env()) as client:
        client.reserve = full_disk
        with pytest.raises(OSError, match="disk full"):
            client.step()
    assert server.requests == []


@pytest.mark.parametrize("provider", CLOUD)
@pytest.mark.parametrize(
    "fault", [error(529), error(500, billed=True), say("a" * 99).but(stream_error="overloaded_error"), drop()]
)
def test_one_fault_leaves_a_small_budget_room_for_another_attempt(provider, fault):
    with ModelServer([fault, say("Hi")]) as server, Client(server.env(provider), budget=0.05) as client:
        assert client.step().text == "Hi"


@pytest.mark.parametrize("provider", CLOUD)
@pytest.mark.parametrize("item", [error(500, billed=True), error(502), drop(at=0), say("Hi", usage=False)])
def test_an_attempt_with_no_count_keeps_its_reservation(provider, item):
    with ModelServer([item, say("Hi")]) as server, Client(server.env(provider)) as client:
        client.step()
    assert client.attempts[0]["usd"] == client.attempts[0]["reserved"] > 0


def test_a_dropped_stream_that_reported_its_input_keeps_that_and_the_output_limit():
    with ModelServer([drop(), say("Hi")]) as server, Client(server.env()) as client:
        client.step()
    first = client.attempts[0]
    assert first["usd"] == pytest.approx((server.bills[0].input * 2 + first["max_output"] * 10) / 1e6)
    assert first["usd"] < first["reserved"]


@pytest.mark.parametrize("provider", CLOUD)
def test_the_bound_grows_only_by_what_is_new(provider):
    with ModelServer([call("read", path="a")] * 4) as server, Client(server.env(provider)) as client:
        client.step("x" * 40_000)
        client.step("y" * 40_000)
        client.step("short")
        assert client.attempts[2]["input_bound"] < server.bills[1].prompt + 40_500
        client.messages[2] = ToolResult(client.messages[2].call_id, "(masked)")
        client.step()
        assert client.attempts[3]["input_bound"] < server.bills[2].prompt + 600


@pytest.mark.parametrize("provider", [name for name in CLOUD if name != "openai"])
@pytest.mark.parametrize("usage", [True, False])
def test_the_bound_covers_reasoning_that_cannot_be_seen(provider, usage):
    script = [(think(hidden_tokens=7000) + call("read", path="a")).but(usage=usage), say("Done")]
    with ModelServer(script) as server, Client(server.env(provider)) as client:
        client.step()
        client.step()
    assert 7000 < server.bills[1].prompt <= client.attempts[1]["input_bound"]


@pytest.mark.parametrize("provider", CLOUD)
def test_the_output_limit_doubles_after_a_reply_is_cut_short(provider):
    with (
        ModelServer([say("Long", output_tokens=10_000)] * 2) as server,
        Client(server.env(provider)) as client,
    ):
        assert [client.step().stop, client.step().stop] == ["length", "end"]
    assert [attempt["max_output"] for attempt in client.attempts] == [8192, 16384]


@pytest.mark.parametrize("provider", CLOUD)
def test_cached_tokens_are_priced_as_cached(provider):
    with ModelServer([call("read", path="a")] * 3) as server, Client(server.env(provider)) as client:
        replies = [client.step("x" * 20_000) for _ in range(3)]
    assert replies[-1].usage.cache_read > 4800
    assert client.caller.spent_usd == pytest.approx(server.billed_usd)
