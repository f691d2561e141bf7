"""What a guest's request may hold, in each wire format. A field that is not listed is not passed on."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from remit.models.providers import Model

Format = Literal["anthropic", "chat", "responses", "gemini"]


class Dialect(NamedTuple):
    route: str  # at the gateway, as a pattern
    conversation: str
    limits: tuple[str, ...]  # the fields that may name an output limit
    passed: str
    unpriced: str  # these make the provider do or read what the request doesn't show
    own_tools: str  # the types of tool that run in the guest
    media: Mapping[str, str]  # the types of block that are not text, and the type of text in their place


DIALECTS: dict[Format, Dialect] = {
    "anthropic": Dialect(
        r"/v1/messages",
        "messages",
        ("max_tokens",),
        "system tools tool_choice stream temperature top_p top_k stop_sequences thinking output_config "
        "cache_control context_management",
        "mcp_servers container speed inference_geo",
        "custom",
        dict.fromkeys(("image", "document", "container_upload"), "text"),
    ),
    "chat": Dialect(
        r"/v1/chat/completions",
        "messages",
        ("max_tokens", "max_completion_tokens"),
        "tools tool_choice parallel_tool_calls stream temperature top_p stop seed response_format reasoning "
        "reasoning_effort verbosity frequency_penalty presence_penalty prompt_cache_key",
        "web_search_options audio modalities prediction plugins models data_sources",
        "function custom",
        dict.fromkeys(("image_url", "input_audio", "file", "video_url"), "text"),
    ),
    "responses": Dialect(
        r"/v1/responses",
        "input",
        ("max_output_tokens",),
        "instructions tools tool_choice parallel_tool_calls stream temperature top_p reasoning text include "
        "prompt_cache_key",
        "previous_response_id conversation prompt background context_management",
        "function custom namespace local_shell apply_patch",
        dict.fromkeys(("input_image", "input_file", "input_audio"), "input_text"),
    ),
    "gemini": Dialect(
        r"/v1(?:beta)?/models/[^:]+:(?:streamG|g)enerateContent",
        "contents",
        (),
        "systemInstruction tools toolConfig generationConfig safetySettings",
        "cachedContent",
        "functionDeclarations",
        dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), ""),
    ),
}
# Of these objects, only these fields pass. Others buy a longer-lived cache, or more than one reply's work.
NARROWED = {
    "cache_control": "type",
    "prompt_cache_breakpoint": "mode",
    "reasoning": "effort summary context max_tokens enabled exclude",
    "generationConfig": "maxOutputTokens temperature topP topK stopSequences thinkingConfig responseMimeType",
}
# Anthropic's betas, less their dates, that change neither the price nor where data goes. No other passes.
PASSED_BETAS = re.compile(
    r"(claude-code|interleaved-thinking|fine-grained-tool-streaming|advanced-tool-use|context-management"
    r"|context-1m|effort|per-turn-control|prompt-caching-scope|redact-thinking|structured-outputs"
    r"|task-budgets|token-efficient-tools|model-context-window-exceeded|inline-tools|output-128k"
    r"|thinking-(token-count|binding-controls|display-updates|display-titles)"
    r"|mid-conversation-(tool-changes|output-config|system|system-clear-at))-20[0-9-]{6,8}"
)
# They stand for more tokens than they have bytes.
REFUSED_TYPES = ("item_reference", "compaction", "computer_screenshot", "image_generation_call")


def formats_of(model: Model) -> tuple[Format, ...]:
    """Its own first. OpenRouter caps prices in one format only, and Ollama's others cut a prompt."""
    match model.wire:
        case "chat":
            return ("chat", "responses", "anthropic") if model.local else ("chat", "responses")
        case "responses":
            return "responses", "chat"
        case "openrouter":
            return ("chat",)
        case "ollama":
            return ()
    return (model.wire,)
