"""A Google service account. It signs its own token (AIP-4111), so no token server is ever asked."""

import base64
import time

import msgspec
from msgspec import Struct

from remit.core import extras
from remit.core.errors import Blocked, RemitError

VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
PREFIX = "service-account:"
_TOKEN_SECONDS = 3600
_CLOCK_SKEW_SECONDS = 60
_HINT = "Make a key for a service account in Google Cloud's console, or set GOOGLE_CLOUD_API_KEY."


class Account(Struct, frozen=True):
    type: str
    project_id: str = ""
    client_email: str = ""
    private_key_id: str = ""
    private_key: str = ""

    def as_key(self) -> str:
        """One word, which travels as any other key does."""
        return PREFIX + base64.b64encode(msgspec.json.encode(self)).decode()


def parse(text: str) -> Account:
    try:
        account = msgspec.json.decode(text, type=Account)
    except msgspec.DecodeError:
        raise Blocked("key", f"The file that {VARIABLE} names is not a Google key file.", _HINT) from None
    if account.type != "service_account":
        raise Blocked(
            "key", f"{VARIABLE} names a login, not a service account's key. remit borrows no login.", _HINT
        )
    return account


def token(key: str) -> str:
    try:
        extras.require("vertex", "cryptography")
    except RemitError as missing:
        raise Blocked("key", missing.message, f"{missing.hint} Then run `remit unblock`.") from None
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import padding, rsa

    damaged = Blocked("key", "The service account's private key is damaged.", _HINT)
    try:
        account = msgspec.json.decode(base64.b64decode(key.removeprefix(PREFIX)), type=Account)
        signer = serialization.load_pem_private_key(account.private_key.encode(), None)
    except (ValueError, TypeError, msgspec.DecodeError, UnsupportedAlgorithm):
        raise damaged from None
    if not isinstance(signer, rsa.RSAPrivateKey):
        raise damaged
    issued = int(time.time()) - _CLOCK_SKEW_SECONDS
    header = {"alg": "RS256", "typ": "JWT", "kid": account.private_key_id}
    claims = {
        "iss": account.client_email,
        "sub": account.client_email,
        "scope": "https://www.googleapis.com/auth/cloud-platform",
        "iat": issued,
        "exp": issued + _TOKEN_SECONDS,
    }
    signed = b".".join(_url_safe(msgspec.json.encode(part)) for part in (header, claims))
    return (signed + b"." + _url_safe(signer.sign(signed, padding.PKCS1v15(), hashes.SHA256()))).decode()


def _url_safe(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
