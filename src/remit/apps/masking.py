"""Which columns and fields of a data store hold secrets, and what stands in for their values."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from remit.apps.calling.narrowing import NOT_JSON, parsed
from remit.apps.calling.styles import as_json
from remit.apps.names import words
from remit.core.errors import ToolError
from remit.secrets.names import credential_kind

MASK = "[masked]"
# A stored form of a credential is as secret as the credential, though its name only speaks of one.
_STORED_FORM = re.compile(
    r"\b(?:hash|hashed|digest|salt|salted|encrypted|enc|crypt|crypted|ciphertext|plain|plaintext|text|sha|md)\b"
)
_SECRET = re.compile(
    r"(?:^| )(?:salt|otp|totp|jwt|cvv|cvc|ssn|pw|pin|(?:pw|pwd|pass|passwd|password|token)(?:hash|salt)"
    r"|(?:recovery|backup|otp|mfa|reset|verification|auth|authorization) codes?|(?:otp|totp|mfa) (?:seed|key)"
    r"|(?:access|refresh|api|auth|oauth) tokens|passwords|secrets|(?:api|private) keys"
    r"|session (?:key|data)|authentication string|card number|cookies?|authorization(?: header)?"
    r"|scratch(?: hash| token| codes?))$"
)
_JSON_START = re.compile(r"\s*[{\[]")
# A quoted name in JSON that is cut or escaped, in an hstore or in a PHP session, and a value that ends.
_FIELD = re.compile(r'"([\w .-]{2,60})[\\"]{1,8}\s*(?::|=>|;)\s*(?=[-\d"\\{\[]|[a-zO]:)')
_PLAIN_VALUE = re.compile(r'"(?:[^"\\]|\\.)*+"(?!["\w])|[-+.\d]+')
_BARE_NAMES = ("key", "value", "hash", "digest", "code")
_HOLDS_SECRETS = re.compile(r"(?:token|secret|credential|password|(?:api|access) ?key|otp)s?$")
_A_FACT = re.compile(r"^(?:is|has|must|needs?|requires?|use|num|n) |(?: required| enabled| changed| set)$")


@lru_cache(maxsize=8192)
def is_secret(name: str) -> bool:
    """By its name alone, in any style: `password_hash`, `apiToken`, but not `token_count`."""
    spaced = " ".join(word for word in words(name) if not word.isdecimal())
    if _A_FACT.search(spaced):
        return False
    bare = " ".join(_STORED_FORM.sub("", spaced).split())
    if bare != spaced and bare == "key":
        return True
    return any(_SECRET.search(each) or credential_kind(each) not in (None, "key") for each in (spaced, bare))


def is_secret_in(holder: str, name: str) -> bool:
    """Also by the table or collection that has it: the `key` of `authtoken_token` is a token."""
    if is_secret(name):
        return True
    return name.lower() in _BARE_NAMES and _holds_secrets(holder)


def holder_among(names: Iterable[str]) -> str:
    """Of the tables or collections that a request may mean, one that makes more fields secret."""
    return next(filter(_holds_secrets, names), "")


def _holds_secrets(holder: str) -> bool:
    return bool(_HOLDS_SECRETS.search(" ".join(words(holder[-200:]))))


def masked(value: Any, holder: str = "") -> Any:
    """JSON-like data with the mask for each secret field, at any depth. Null and booleans hide nothing.

    `holder` ends in the name of its table or collection.
    """
    if isinstance(value, dict):
        return {
            key: MASK
            if is_secret_in(holder, str(key)) and not isinstance(each, bool | None)
            else masked(each, holder_among([str(key)]) or holder if isinstance(each, dict | list) else "")
            for key, each in value.items()
        }
    if isinstance(value, str):
        return _masked_text(value)
    return [masked(each, holder) for each in value] if isinstance(value, list | tuple) else value


def may_be_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def _masked_text(text: str) -> str:
    """Apps often keep JSON in a string."""
    if not may_be_json(text) or (whole := parsed(text)) is NOT_JSON:
        return _masked_fields(text)
    try:
        return text if (safe := masked(whole)) == whole else as_json(safe)
    except RecursionError:
        return MASK


def _masked_fields(text: str) -> str:
    """Where nothing says where a secret ends, the rest of the text goes with it."""
    kept, start = "", 0
    for field in _FIELD.finditer(text):
        if field.start() < start or not is_secret(field[1]):
            continue
        kept += text[start : field.end()] + MASK
        if not (value := _PLAIN_VALUE.match(text, field.end())):
            return kept
        start = value.end()
    return kept + text[start:]


def refuse_mask(value: Any) -> None:
    """For what a write would store. A record that was read and is sent back must not lose its secrets."""
    if isinstance(value, str) and MASK in value:
        raise ToolError(
            f"{MASK} would be stored in place of the value that it hides.", "Leave that field out."
        )
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            refuse_mask(each)
