"""What a recorded request says, whatever its wire format, and what a cache would charge for it."""

import json
from bisect import bisect_left

CACHE_PRICES = {"Anthropic": (0.1, 1.25), "OpenAI": (0.1, 1.0)}  # read and write, in input tokens


def _text(content: str | list[dict] | None) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content)
    return content or ""


def _items(request: dict) -> list[dict]:
    return request.get("messages") or request["input"]


def tool_results(body: bytes) -> dict[str, str]:
    """Each tool result in a request, by the id of its call."""
    results = {}
    for item in _items(json.loads(body)):
        if item.get("role") == "tool":
            results[item["tool_call_id"]] = _text(item["content"])
        elif item.get("type") == "function_call_output":
            results[item["call_id"]] = _text(item["output"])
    return results


def canonical(body: bytes) -> bytes:
    """Tools, system prompt and messages in a cache's order, without ids or JSON envelopes."""
    request = json.loads(body)
    tools = [tool.get("function", tool) for tool in request.get("tools", [])]
    parts = [json.dumps(tools, separators=(",", ":"), ensure_ascii=False)]
    for item in _items(request):
        parts.append(_text(item.get("content") or item.get("output")))
        calls = [item] if "arguments" in item else [call["function"] for call in item.get("tool_calls") or []]
        parts += [call["name"] + call["arguments"] for call in calls]
    return "\n".join(filter(None, parts)).encode()


def shared_prefix(a: bytes, b: bytes) -> int:
    return bisect_left(range(min(len(a), len(b))), True, key=lambda n: a[: n + 1] != b[: n + 1])


def input_cost(bodies: list[bytes]) -> dict[str, float]:
    """The requests' cost in full-price input tokens, for each list of cache prices."""
    prompts = list(map(canonical, bodies))
    cached = sum(
        max((shared_prefix(prompt, earlier) for earlier in prompts[:n]), default=0)
        for n, prompt in enumerate(prompts)
    )
    fresh = sum(map(len, prompts)) - cached
    return {name: (cached * read + fresh * write) / 4 for name, (read, write) in CACHE_PRICES.items()}
