"""What a provider's error means, and whether the attempt can have been billed."""

import re
from typing import Any, Literal

from msgspec import Struct

Kind = Literal["key", "rate_limit", "transient", "context_overflow", "filtered", "bad_request", "bad_reply"]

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
    "too_many_requests": 429,
    "insufficient_quota": 429,
}
# What a 400 or a 429 says when waiting won't help.
_DEAD_KEY = re.compile(
    r"insufficient_quota|billing_hard_limit|billing_not_active|spend_limit|credit.balance|API usage limits"
    r"|usage_limit_exceeded"
    r"|API_KEY_INVALID|API key (not valid|expired)|prepayment (credits|funds)|spend(ing)? cap|enable billing"
    r"|limit: 0\b",  # Gemini's, for a model that the key's tier doesn't include
    re.I,
)
_IN_FLIGHT = re.compile(r"in.flight", re.I)  # OpenRouter's 402 for too many calls at once
_FILTERED = re.compile(
    r"content_filter|content_policy_violation|bio_policy|misalignment_policy|flagged|moderation|guardrail"
    r"|Request blocked",
    re.I,
)
# Codes of a 403 or a failed stream that are about the request, not about the key or the server.
_BAD_REQUEST = re.compile(r"region_restricted|invalid_prompt|data_residency_mismatch|image_|_image")
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|maximum context length"
    r"|exceeds? (the )?(available )?context|context size has been exceeded|longer than the context"
    r"|input token count.{0,40} exceeds|greater than the context length|maximum (prompt|model) length"
    r"|reduce the length of the messages",
    re.I,
)
# Ollama and llama-server say so with a 500.
_NO_IMAGES = re.compile(r"image input|support multimodal", re.I)
_ABOUT_IMAGES = re.compile(r"\b(images?|image_url|input_image|multi-?modal)\b", re.I)
_RETRY_DELAY = re.compile(r"'retryDelay': '(\d{1,9}(?:\.\d+)?)s'")
_WAIT_IN_WORDS = re.compile(r"(?:try again in|retry after) (\d{1,9}(?:\.\d+)?) ?s(?:econds?)?\b", re.I)
_DAILY_QUOTA_SECONDS = 3600.0
_OUTPUT_LIMIT = re.compile(
    r"max_(completion_|output_)?tokens.{0,40}(too large|>|less than|above max)|in the (completion|output)"
    r"|maxOutputTokens value"
)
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


def refuses_output_limit(failure: Failure, limit: int) -> bool:
    """An overflow names the limit as a part of its sum, also when the prompt is what fills the window."""
    if not _OUTPUT_LIMIT.search(failure.message):
        return False
    window = max(map(int, re.findall(r"\b\d{1,8}\b", failure.message)), default=0)
    return failure.kind != "context_overflow" or limit > window / 4


def is_free(failure: Failure, provider: str, status: int | None) -> bool:
    """Azure charges for a prompt that it has read and then turned away."""
    was_read = (provider, status) == ("azure", 400) and failure.kind in ("filtered", "context_overflow")
    return failure.unbilled and not was_read


def from_status(status: int, payload: Any, retry_after: float) -> Failure:
    """`payload` is the decoded body, or its text if it is not JSON."""
    error = _error_of(payload)
    # These turn a request away before a model sees it. After a timeout or any other 5xx, one may have run.
    unbilled = (300 <= status < 500 and status not in (408, 499)) or status in (503, 529)
    unbilled |= status == 500 and error.get("status") == "INTERNAL"  # Google's own, which it doesn't charge
    message = f"HTTP {status}: {_message(error)}".removesuffix(": ")
    return Failure(_kind(status, error), message, unbilled, max(retry_after, _delay_in(error)))


def from_event(payload: Any) -> Failure:
    """An error that came after a 200."""
    error = _error_of(payload)
    code = error.get("code")
    status = _STATUS_OF_TYPE.get(str(code)) or _STATUS_OF_TYPE.get(str(error.get("type")), 500)
    if any(each.search(str(code)) for each in (_DEAD_KEY, _FILTERED, _BAD_REQUEST)):
        status = 400
    kind = _kind(code if isinstance(code, int) else status, error)
    return Failure(kind, _message(error), retry_after=_delay_in(error))


def is_overflow(complaint: str) -> bool:
    return bool(_OVERFLOW.search(complaint))


def _delay_in(error: dict[str, Any]) -> float:
    details = str(error.get("details", ""))
    found = _RETRY_DELAY.search(details) or _WAIT_IN_WORDS.search(str(error.get("message")))
    # For a day's quota too, RetryInfo may name less than a minute.
    return max(float(found[1]) if found else 0, _DAILY_QUOTA_SECONDS if "PerDay" in details else 0)


def _kind(status: int, error: dict[str, Any]) -> Kind:
    fields = ("type", "code", "details", "metadata", "availability", "message")
    described = " ".join(str(error.get(field, ""))[:2000] for field in fields)
    if status == 402 and _IN_FLIGHT.search(described):
        return "rate_limit"
    if status in (400, 403) and _FILTERED.search(described):
        return "filtered"
    if status == 403 and _BAD_REQUEST.search(described):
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
