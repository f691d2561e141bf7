"""The scripted server's side of Google's generateContent format."""

import base64
import re

from tests.support.model_replies import halves, object_or_none
from tests.support.model_rules import ChatCompletions, require
from tests.support.model_script import error

STAND_IN = "skip_thought_signature_validator"
STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


def signature_of(block_id):
    return base64.urlsafe_b64encode(block_id.encode()).decode()


class Gemini(ChatCompletions):
    """With `ids` False its calls have no id, and it refuses one."""

    def __init__(self, bytes_per_token, ids):
        super().__init__(bytes_per_token)
        self._ids = ids

    def read(self, body):
        signatures = {signature_of(name): name for name in self.signed}
        blocks, waiting = [*body.get("tools", []), body.get("systemInstruction", {})], []
        require(body["contents"][-1]["role"] == "user", "The last turn must be the user's.")
        for content in body["contents"]:
            parts = content["parts"]
            require(parts, "contents.parts must not be empty.")
            answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
            require(
                [(answer["name"], answer.get("id")) for answer in answers] == waiting,
                "The number of function response parts must equal that of the function call parts.",
            )
            calls = [part for part in parts if "functionCall" in part]
            require(
                not calls or calls[0].get("thoughtSignature"), "Function call is missing a thought_signature."
            )
            waiting = [(part["functionCall"]["name"], part["functionCall"].get("id")) for part in calls]
            for name, call_id in waiting:
                require(re.fullmatch(r"[a-zA-Z0-9_-]+", name), "Invalid function name.")
                require(self._ids or call_id is None, 'Unknown name "id" at function_call.')
            for part in parts:
                signature = part.get("thoughtSignature")
                require(signature or part.get("text") != "", "The text parameter must not be empty.")
                if signature not in (None, STAND_IN):
                    require(signature in signatures, "Corrupted thought signature.")
                    blocks.append({"data": signatures[signature]})
                blocks.append({name: value for name, value in part.items() if name != "thoughtSignature"})
        return self.prefixes(blocks)

    def limit(self, body):
        return body.get("generationConfig", {}).get("maxOutputTokens")

    def reports_usage(self, body):
        return True

    def wrong_key(self):
        return error(400, "API key not valid. Please pass a valid API key.", code="API_KEY_INVALID")

    def overflow(self, tokens, window):
        return error(400, f"The input token count ({tokens}) exceeds the maximum number allowed ({window}).")

    def error(self, item):
        details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": item.code or item.type}]
        # Google charges nothing for its own 500, so one that is billed stands for a gateway's.
        status = None if item.billed else STATUSES.get(item.status, "INTERNAL")
        return {"error": {"code": item.status, "message": item.message, "status": status, "details": details}}

    def whole(self, model, blocks, stop, bill):
        parts, signed = [], {}
        reason = {"length": "MAX_TOKENS", "refusal": "SAFETY"}.get(stop, "STOP")
        for block in blocks:
            if block["kind"] == "thinking":
                signed = {"thoughtSignature": signature_of(block["id"])}
            elif block["kind"] == "text":
                parts += [{"text": part} for part in halves(block["text"])]
            elif (arguments := object_or_none(block["arguments"])) is None:
                reason = "MALFORMED_FUNCTION_CALL" if reason == "STOP" else reason
            else:
                made = {"name": block["name"], "args": arguments} | ({"id": block["id"]} if self._ids else {})
                parts.append({"functionCall": made, **signed})
                signed = {}
        parts += [{"text": "", **signed}] if signed else []
        reply = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}]}
        if bill:
            thoughts = min(bill.output, sum(block.get("hidden", 0) for block in blocks))
            counts = {
                "promptTokenCount": bill.prompt,
                "cachedContentTokenCount": bill.cache_read,
                "candidatesTokenCount": bill.output - thoughts,
                "thoughtsTokenCount": thoughts,
                "totalTokenCount": bill.prompt + bill.output,
            }
            reply["usageMetadata"] = {name: count for name, count in counts.items() if count}
        return reply

    def events(self, model, blocks, stop, bill):
        last = self.whole(model, blocks, stop, bill)
        content = last["candidates"][0].pop("content")
        running = {"usageMetadata": {"promptTokenCount": bill.prompt}} if bill else {}
        chunks = [{"candidates": [{"content": content | {"parts": [part]}}]} for part in content["parts"]]
        return [*(chunk | running for chunk in chunks), last]

    def tool_results(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        return [
            text for part in parts for text in part.get("functionResponse", {}).get("response", {}).values()
        ]
