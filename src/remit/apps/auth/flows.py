"""The OAuth 2 flows in which a person takes part: a code with PKCE (RFC 7636), and a device (RFC 8628)."""

import base64
import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import closing
from urllib.parse import urlencode

from remit.apps.auth.logins import Secrets
from remit.apps.auth.tokens import Refused, TokenServer, whole_number
from remit.core.errors import RemitError, ToolError
from remit.core.terminal import one_line
from remit.effects.callback import Callback

_WAIT_SECONDS = 600
_POLL_SECONDS = 5
_TOO_LATE = "Nobody logged in in time."


def by_code(server: TokenServer, url: str, port: int, visit: Callable[[str], None]) -> Secrets:
    verifier, state = secrets.token_urlsafe(48), secrets.token_urlsafe(24)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()

    def is_ours(query: dict[str, str]) -> bool:
        return secrets.compare_digest(query.get("state", "").encode(), state.encode())

    with closing(Callback(port, is_ours)) as callback:
        query = {
            "response_type": "code",
            "client_id": server.client.id,
            "redirect_uri": callback.url,
            "state": state,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        }
        visit(f"{url}{'&' if '?' in url else '?'}{urlencode(query | server.scope | server.resource)}")
        answer = callback.wait(_WAIT_SECONDS)
    if answer is None:
        raise RemitError(_TOO_LATE)
    if "code" not in answer:
        raise Refused(server.refusal(url, answer, "it gave no code"))
    return server.grant(
        "authorization_code", code=answer["code"], redirect_uri=callback.url, code_verifier=verifier
    )


def by_device(server: TokenServer, url: str, tell: Callable[[str], None]) -> Secrets:
    fields = server.post(url, {"client_id": server.client.id} | server.scope | server.resource)
    page = fields.get("verification_uri") or fields.get("verification_url")  # the second is Google's
    if not (page and fields.get("device_code") and fields.get("user_code")):
        raise Refused(server.refusal(url, {}, "it gave no device code"))
    tell(f"Open {one_line(str(page), 300)} and enter {one_line(str(fields['user_code']), 40)}")
    interval = whole_number(fields.get("interval")) or _POLL_SECONDS
    deadline = time.monotonic() + (whole_number(fields.get("expires_in")) or _WAIT_SECONDS)
    while time.monotonic() + interval < deadline:
        time.sleep(interval)
        try:
            return server.grant(
                "urn:ietf:params:oauth:grant-type:device_code", device_code=fields["device_code"]
            )
        except Refused as refusal:
            if refusal.code not in ("authorization_pending", "slow_down"):
                raise
            interval += _POLL_SECONDS * (refusal.code == "slow_down")
        except ToolError:  # a rate limit, which some servers answer for `slow_down`, or a passing fault
            interval += _POLL_SECONDS
    raise RemitError(_TOO_LATE)
