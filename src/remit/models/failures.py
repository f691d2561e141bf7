"""What a provider's error means, and whether the attempt can have been billed."""

import re
from typing import Any, Literal

from msgspec import Struct

Kind = Literal["key", "rate_limit", "transient", "context_overflow", "bad_request", "bad_reply"]

# An error event inside a stream has a type but no status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "exceed_context_size_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "insufficient_quota": 429,
    "invalid_prompt": 400,
    "bio_policy": 400,
    "data_residency_mismatch": 400,
    "misalignment_policy_violation": 400,
}
# What a 400 or a 429 says when waiting won't help.
_DEAD_KEY = re.compile(
    r"insufficient_quota|billing_hard_limit|billing_not_active|spend_limit|credit.balance|API usage limits"
    r"|API_KEY_INVALID|API key (not valid|expired)|prepayment (credits|funds)|spend(ing)? cap|enable billing"
    r"|limit: 0\b",  # Gemini's, for a model that the key's tier doesn't include
    re.I,
)
# OpenRouter's 402 for too many calls at once, and its 403s that are about the request.
_IN_FLIGHT = re.compile(r"in.flight", re.I)
_FORBIDDEN_REQUEST = re.compile(r"flagged|moderation|guardrail|region_restricted", re.I)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|maximum context length"
    r"|exceeds? (the )?(available )?context|context size has been exceeded|longer than the context"
    r"|input token count.{0,40} exceeds",
    re.I,
)
# Ollama and llama-server say so with a 500.
_NO_IMAGES = re.compile(r"image input|support multimodal", re.I)
_ABOUT_IMAGES = re.compile(r"\b(images?|image_url|input_image|multi-?modal)\b", re.I)
_RETRY_DELAY = re.compile(r"'retryDelay': '(\d{1,9}(?:\.\d+)?)s'")
_DAILY_QUOTA_SECONDS = 3600.0
_MAX_MESSAGE = 500


class Failure(Struct, frozen=True):
    kind: Kind
    message: str
    unbilled: bool = False
    retry_after: float = 0  # the seconds that the server asks to wait
    reached: bool = True


def refuses_images(failure: Failure) -> bool:
    """For a request that held some."""
    pattern = _ABOUT_IMAGES if failure.kind == "bad_request" else _NO_IMAGES
    return pattern.search(failure.message) is not None


def from_status(status: int, payload: Any, retry_after: float) -> Failure:
    """`payload` is the decoded body, or its text if it is not JSON."""
    error = _error_of(payload)
    # These turn a request away before a model sees it. After a timeout or any other 5xx, one may have run.
    unbilled = (300 <= status < 500 and status not in (408, 499)) or status in (503, 529)
    message = f"HTTP {status}: {_message(error)}".removesuffix(": ")
    return Failure(_kind(status, error), message, unbilled, max(retry_after, _google_delay(error)))


def from_event(payload: Any) -> Failure:
    """An error that came after a 200."""
    error = _error_of(payload)
    code = error.get("code")
    named = _STATUS_OF_TYPE.get(str(code)) or _STATUS_OF_TYPE.get(str(error.get("type")), 500)
    kind = _kind(code if isinstance(code, int) else named, error)
    return Failure(kind, _message(error), retry_after=_google_delay(error))


def is_overflow(complaint: str) -> bool:
    return bool(_OVERFLOW.search(complaint))


def _google_delay(error: dict[str, Any]) -> float:
    details = str(error.get("details", ""))
    found = _RETRY_DELAY.search(details)
    # For a day's quota too, RetryInfo may name less than a minute.
    return max(float(found[1]) if found else 0, _DAILY_QUOTA_SECONDS if "PerDay" in details else 0)


def _kind(status: int, error: dict[str, Any]) -> Kind:
    fields = ("type", "code", "details", "metadata", "message")
    described = " ".join(str(error.get(field, ""))[:2000] for field in fields)
    if status == 402 and _IN_FLIGHT.search(described):
        return "rate_limit"
    if status == 403 and _FORBIDDEN_REQUEST.search(described):
        return "bad_request"
    if status in (401, 402, 403) or (status in (400, 429) and _DEAD_KEY.search(described)):
        return "key"
    if status == 429:
        # OpenAI's answer to one request that is over the limit for a whole minute. Waiting can't help.
        return "context_overflow" if "Request too large" in described else "rate_limit"
    if status == 413 or is_overflow(described):
        return "context_overflow"
    return "transient" if status >= 500 or status in (408, 409, 499) else "bad_request"


def _error_of(payload: Any) -> dict[str, Any]:
    if isinstance(payload, list) and payload:  # Google's, from a streaming method
        payload = payload[0]
    error = (payload.get("error") or payload) if isinstance(payload, dict) else payload
    return error if isinstance(error, dict) else {"message": error}


def _message(error: dict[str, Any]) -> str:
    text = str(error.get("message") or error.get("detail") or error.get("type") or "")
    if isinstance(about := error.get("metadata"), dict) and about.get("raw"):  # a host's words, by OpenRouter
        text += f": {about['raw']}"
    words = " ".join(text.encode(errors="replace").decode().split())
    # Cut between words: half of a key that the server echoed would get past the redactor.
    return words if len(words) <= _MAX_MESSAGE else words[:_MAX_MESSAGE].rpartition(" ")[0] + " …"
