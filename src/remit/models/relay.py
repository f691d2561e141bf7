"""A guest's own request as a wire format: checked, cleared, and bound to the job's model and output limit."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from remit.core.conversation import Prompt, Reply
from remit.models.dialects import DIALECTS, PASSED_BETAS, Format
from remit.models.formats import wire_for
from remit.models.guest_content import Clear, Content, Refused
from remit.models.prices import Price
from remit.models.providers import Model
from remit.models.wire import Decoded, Part, Request, hidden_tokens, to_json

NO_PROMPT = Prompt("", (), ())
# Of remit's own requests, the fields that fix where a call goes, what it costs and what is kept of it.
_FIXED = ("model", "store", "service_tier", "plugins", "provider", "reasoning_effort")
_HAS_HIDDEN_TOKENS = re.compile(
    rb'"(?:signature|encrypted_content|thoughtSignature|thought_signature|redacted_thinking|reasoning_details)"'
)
_CACHE_MARK = re.compile(rb',?"cache_control":\{[^{}]*\}')
_MODELS_OWN = ("assistant", "model", "reasoning", "function_call", "custom_tool_call")
_LONG_FIELDS = ("system", "instructions", "tools", "systemInstruction")
_LEAST_THINKING = 1024

_Key = tuple[str, bytes]  # a field's name, or nothing for a message, and its value as it came


class _Piece(NamedTuple):
    sent: bytes
    counted: Part


class Relay:
    def __init__(self, model: Model, price: Price, wire_format: Format, clear: Clear) -> None:
        self._format, self._dialect, self._clear = wire_format, DIALECTS[wire_format], clear
        self._inner = wire_for(
            model if model.wire == "openrouter" else replace(model, wire=wire_format), price
        )
        # In its other format too, a provider must be told which tier to use.
        self._wires = [
            self._inner,
            *([wire_for(model, price)] if model.wire == "responses" != wire_format else []),
        ]
        # A local server's address ends in the version already.
        self.path = self._path = self._inner.path.removeprefix("/v1" if model.local else "")
        self.headers: dict[str, str] = {}
        self.is_stream = False
        self._request = Request([], {})
        self._known: dict[_Key, _Piece] = {}
        self._longest_output = self._limit = 0
        self._deferred: dict[str, int] = {}  # the bytes of each tool that is billed only once it is named

    def take(self, path: str, headers: dict[str, str], body: bytes) -> None:
        """The request that the next call sends. Raises Refused."""
        try:
            self._request = self._read(msgspec.json.decode(body, type=dict[str, Raw]))
        except (ValueError, RecursionError, TypeError, AttributeError) as error:
            raise Refused(
                f"The request is not of the {self._format} format ({type(error).__name__})."
            ) from None
        self.is_stream = self._request.fields.get("stream") is True or ":stream" in path
        if self._format == "gemini":
            self.path = self._path if self.is_stream else f"{self._path.partition(':')[0]}:generateContent"
        elif self._format == "chat" and self.is_stream:
            self._request.fields["stream_options"] = {"include_usage": True}
        elif self._format == "anthropic":
            asked = dict.fromkeys(map(str.strip, headers.get("anthropic-beta", "").split(",")))
            betas = ",".join(filter(PASSED_BETAS.fullmatch, asked))
            self.headers = {"anthropic-version": "2023-06-01"} | ({"anthropic-beta": betas} if betas else {})

    def encode(self, prompt: Prompt) -> Request:
        own = {name: value for wire in self._wires for name, value in wire.encode(NO_PROMPT).fields.items()}
        return replace(self._request, fields=self._request.fields | {n: own[n] for n in _FIXED if n in own})

    def body(self, request: Request, max_output: int) -> bytes:
        fields, self._limit = dict(request.fields), max_output
        if self._format == "gemini":
            config = fields.get("generationConfig", {}) | {"maxOutputTokens": max_output}
            return to_json(fields | {"generationConfig": config})
        thinking = fields.get("thinking")
        if isinstance(thinking, dict) and isinstance(budget := thinking.get("budget_tokens"), int):
            # Thinking must leave room under the limit, which the budget may have lowered.
            room = max_output * 3 // 4
            fields["thinking"] = thinking | {"budget_tokens": budget if budget < max_output else room}
            if budget >= max_output and room < _LEAST_THINKING:
                fields = {n: v for n, v in fields.items() if n not in ("thinking", "context_management")}
        return self._inner.body(replace(request, fields=fields), max_output)

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded:
        decoded = self._inner.decode(request, events)
        if isinstance(reply := decoded.result, Reply):
            self._longest_output = max(self._longest_output, hidden_tokens(reply) or self._limit)
        return decoded

    def text_in(self, event: Any) -> object:
        return self._inner.text_in(event)

    def adapt(self, complaint: str) -> bool:
        return any(wire.adapt(complaint) for wire in self._wires)

    def _read(self, given: dict[str, Raw]) -> Request:
        dialect, decode = self._dialect, msgspec.json.decode
        for name in dialect.unpriced.split():
            if decode(given.get(name, b"null")) not in (None, False, [], ["text"]):
                raise Refused(f"`{name}` can't be priced or kept to this request, so remit refuses it.")
        said = bytes(given.get(dialect.conversation, b"[]"))
        if said.startswith(b'"'):
            said = b'[{"role":"user","content":%s}]' % said
        fixed = [(name, bytes(given[name])) for name in dialect.passed.split() if name in given]
        messages = [("", bytes(each)) for each in decode(said, type=list[Raw])]
        self._known = known = self._pieces([*fixed, *messages])
        fields: dict[str, Any] = {
            key[0]: (Raw if key[0] in _LONG_FIELDS else decode)(known[key].sent) for key in fixed
        }
        limits = [decode(given[name]) for name in dialect.limits if name in given]
        limits.append(fields.get("generationConfig", {}).get("maxOutputTokens"))
        head = Part(b"".join(known[key].counted.encoded for key in fixed))
        return Request(
            [head, *(known[key].counted for key in messages)],
            fields | {dialect.conversation: [Raw(known[key].sent) for key in messages]},
            wanted_output=next((each for each in limits if type(each) is int and each > 0), 0),
        )

    def _pieces(self, keys: list[_Key]) -> dict[_Key, _Piece]:
        """Only what the last request lacked is read. One pass over all its text clears the usual case."""
        new, texts = [key for key in keys if key not in self._known], list[str]()

        def noting(text: str, is_own: bool) -> str:
            texts.append(text)
            return text

        pieces = {key: self._piece(*key, noting) for key in new}
        if self._clear(joined := "\n".join(texts), False) != joined:
            pieces = {key: self._piece(*key, self._clear) for key in new}
        return {key: pieces.get(key) or self._known[key] for key in keys}

    def _piece(self, field: str, raw: bytes, clear: Clear) -> _Piece:
        value = msgspec.json.decode(raw)
        if field == "context_management":
            if not all(str(each.get("type")).startswith("clear_") for each in value.get("edits", ())):
                raise Refused("The provider's own compaction can't be priced, so remit refuses it.")
        elif not field and (value.keys() <= {"type", "id"} or "audio" in value):
            raise Refused("A message refers to what the provider has stored, so remit refuses it.")
        is_own = not field and value.get("role", value.get("type")) in _MODELS_OWN
        content = Content(self._format, clear, is_own=is_own)
        sent = to_json(content.cleared(field, value))
        for tool in content.tools:
            if tool.get("defer_loading"):
                self._deferred[tool.get("name", "")] = len(to_json(tool))
        hidden = self._longest_output if is_own and _HAS_HIDDEN_TOKENS.search(raw) else 0
        hidden += sum(self._deferred.get(name, 0) for name in content.loaded)
        # A mark moves on with each request, and costs no token.
        return _Piece(sent, Part(_CACHE_MARK.sub(b"", sent) if b'"cache_control"' in sent else sent, hidden))
