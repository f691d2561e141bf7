"""Google's generateContent format, for the Gemini API and Vertex AI.

A thought signature goes back on the very part that it came with. Gemini refuses a turn whose first call
has none, so a call that lost its own carries the stand-in that Google documents.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from remit.core.conversation import Prompt, Reply, ToolCall, ToolResult, Usage, UserText
from remit.models import failures
from remit.models.failures import Failure
from remit.models.images import part_with
from remit.models.providers import Model
from remit.models.wire import (
    CUT_OFF,
    EMPTY,
    Block,
    Count,
    Decoded,
    Part,
    Request,
    accepted_name,
    arguments_object,
    gemini_path,
    hidden_tokens,
    in_order,
    join_text,
    or_empty,
    split_usage,
    to_json,
    withheld_call,
)

NO_SIGNATURE = "skip_thought_signature_validator"
_BAD_CALLS = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS")
_CUT_SHORT = ("MAX_TOKENS", "CONTINUATION")
_FAILURES = {
    "OTHER": Failure("transient", "the model stopped for no stated reason"),
    "MALFORMED_RESPONSE": Failure("transient", "the model's reply was malformed"),
    "MISSING_THOUGHT_SIGNATURE": Failure("bad_request", "a thought signature is missing"),
    "PUP_LIMITED_DISABLED": Failure("key", "the account is limited or disabled"),
}


class Gemini:
    def __init__(self, model: Model) -> None:
        self.path = f"{gemini_path(model.name)}:streamGenerateContent?alt=sse"
        self._name, self._send_signatures = model.name, True

    def adapt(self, complaint: str) -> bool:
        if self._send_signatures and re.search(r"thought.?signature", complaint, re.I):
            self._send_signatures = False
            return True
        return False

    def encode(self, prompt: Prompt) -> Request:
        # `parameters` takes only a subset of OpenAPI's schemas, and refuses any other keyword.
        tools = to_json(
            [
                {"name": t.name, "description": t.description, "parametersJsonSchema": t.schema}
                for t in prompt.tools
            ]
        )
        system = to_json({"text": or_empty(prompt.system)})
        parts = [Part(tools + system)]
        contents: list[Block] = []
        called: dict[str, Block] = {}
        previous: object = None
        for message in prompt.messages:
            hidden = 0
            if isinstance(message, Reply):
                pieces = self._reply_pieces(message, called)
                if any(piece.get("thoughtSignature", NO_SIGNATURE) != NO_SIGNATURE for piece in pieces):
                    hidden = hidden_tokens(message)
            elif isinstance(message, ToolResult):
                response = {"error" if message.is_error else "output": or_empty(message.text)}
                pieces = [{"functionResponse": called[message.call_id] | {"response": response}}]
            else:
                pieces = [
                    {"inlineData": {"mimeType": i.media_type, "data": i.base64}} for i in message.images
                ]
                pieces.append({"text": or_empty(message.text)})
            encoded = [to_json(piece) for piece in pieces]
            if isinstance(message, UserText) and message.images:
                parts.append(part_with(b"".join(encoded), message.images, self._name))
            else:
                parts.append(Part(b"".join(encoded), hidden))
            # All the results of one turn's calls stand together, with nothing else.
            if type(message) is not type(previous):
                contents.append({"role": "model" if isinstance(message, Reply) else "user", "parts": []})
            contents[-1]["parts"] += map(Raw, encoded)
            previous = message
        fields: Block = {"systemInstruction": {"parts": [Raw(system)]}}
        if prompt.tools:
            fields["tools"] = [{"functionDeclarations": Raw(tools)}]
        return Request(parts, fields | {"contents": contents})

    def body(self, request: Request, max_output: int) -> bytes:
        """The limit covers the thinking too."""
        return to_json(request.fields | {"generationConfig": {"maxOutputTokens": max_output}})

    def text_in(self, event: Any) -> object:
        pieces = event["candidates"][0]["content"]["parts"]
        return "".join(piece.get("text", "") for piece in pieces if not piece.get("thought"))

    def decode(self, request: Request, events: Iterator[Any]) -> Decoded:
        stream = _Stream()
        for payload in events:
            if payload == "[DONE]":
                break
            chunk = msgspec.convert(payload, _Chunk)
            if chunk.error:
                return Decoded(failures.from_event(payload))
            stream.take(chunk)
        if stream.finish is None:
            return Decoded(CUT_OFF)
        if stream.finish in _FAILURES:
            return Decoded(_FAILURES[stream.finish], stream.usage)
        return Decoded(stream.reply())

    def _reply_pieces(self, reply: Reply, called: dict[str, Block]) -> list[Block]:
        """Notes in `called` how each call's result must name it."""
        pieces: list[Block] = []
        first_call = True
        for slot, content in in_order(reply):
            signature = slot.get("signature") if self._send_signatures else None
            piece: Block = {"text": content or ""}
            if isinstance(content, ToolCall):
                # An id goes back only if the server made one. Those that make none refuse the field.
                name = {"name": accepted_name(content.name)} | ({"id": content.id} if slot.get("id") else {})
                called[content.id] = name
                piece = {"functionCall": name | {"args": arguments_object(content.arguments)}}
                signature = signature or (NO_SIGNATURE if first_call else None)
                first_call = False
            elif slot["type"] == "thought":
                piece["thought"] = True
            if signature or content:
                pieces.append(piece | ({"thoughtSignature": signature} if signature else {}))
        return pieces if reply.text or reply.calls else [*pieces, {"text": EMPTY}]


class _Call(Struct):
    id: str | None = None
    name: str = ""
    args: Any = None


class _Piece(Struct, rename="camel"):
    text: str = ""
    thought: bool = False
    thought_signature: str = ""
    function_call: _Call | None = None


class _Content(Struct):
    parts: list[_Piece] | None = None


class _Candidate(Struct, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None
    finish_message: str = ""


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Usage(Struct, rename="camel"):
    """A count of nought is left out."""

    prompt_token_count: Count = 0  # with the cached ones
    cached_content_token_count: Count = 0
    candidates_token_count: Count = 0
    thoughts_token_count: Count = 0
    total_token_count: Count = 0

    def split(self) -> Usage | None:
        prompt, written = self.prompt_token_count, self.candidates_token_count + self.thoughts_token_count
        return split_usage(
            prompt, self.cached_content_token_count, 0, max(written, self.total_token_count - prompt)
        )


class _Chunk(Struct, rename="camel"):
    candidates: list[_Candidate] | None = None
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Usage | None = None
    error: Any = None


class _Stream:
    def __init__(self) -> None:
        self.finish: str | None = None
        self.usage: Usage | None = None
        self._finish_message = ""
        self._pieces: list[_Piece] = []

    def take(self, chunk: _Chunk) -> None:
        for candidate in chunk.candidates or ():
            self._pieces += (candidate.content and candidate.content.parts) or ()
            if candidate.finish_reason not in (None, "", "FINISH_REASON_UNSPECIFIED"):
                self.finish, self._finish_message = candidate.finish_reason, candidate.finish_message
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            self.finish = "SAFETY"
        # A count that comes before the end is a running one, and would settle the call too cheaply.
        if chunk.usage_metadata and self.finish:
            self.usage = chunk.usage_metadata.split() or self.usage

    def reply(self) -> Reply:
        calls, texts = [], []
        run: list[str] = []
        layout: list[Block] = []

        def end_text() -> None:
            if run:
                texts.append(join_text(run))
                layout.append({"type": "text", "length": len(texts[-1])})
                run.clear()

        for piece in self._pieces:
            signed = {"signature": join_text([piece.thought_signature])} if piece.thought_signature else {}
            if signed or piece.function_call:  # a signed part is never merged with another
                end_text()
            if made := piece.function_call:
                arguments = to_json(made.args or {}).decode()
                calls.append(ToolCall(join_text([made.id or ""]), join_text([made.name]), arguments))
                layout.append({"type": "tool_use", "id": calls[-1].id, **signed})
            elif piece.thought:
                layout += [{"type": "thought", **signed}] if signed else []
            else:
                run.append(piece.text)
                if signed:
                    end_text()
                    layout[-1] |= signed
        end_text()
        stop: Literal["end", "length", "refusal"] = "end"
        if self.finish in _BAD_CALLS:
            calls.append(withheld_call(self._finish_message or self.finish))
        elif self.finish != "STOP":
            stop = "length" if self.finish in _CUT_SHORT else "refusal"  # the rest are filters
        return Reply("".join(texts), tuple(calls), stop, self.usage, tuple(layout))
