"""Requests to an OAuth 2 server (RFC 6749). Each is on record, and none follows a redirect."""

import base64
import re
import time
from contextlib import closing, suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, urlencode, urlsplit

import msgspec
from msgspec.structs import replace

from remit.apps.addresses import is_loopback
from remit.apps.auth.logins import OAuthClient, Secrets
from remit.core.errors import RemitError, ToolError
from remit.core.origins import origin_of
from remit.core.terminal import one_line
from remit.effects.exchange import AppEndpoint, HttpRequest
from remit.effects.http import NotSent
from remit.gate.acts import errand
from remit.gate.record import Record

Fields = dict[str, Any]
_MAX_BYTES, _SECONDS = 1 << 20, 30
_SHORTEST_SECRET = 6  # a shorter one would be found all over ordinary text
_TOKEN = re.compile(r"[!-~]{1,16384}")


class Refused(RemitError):
    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code  # OAuth's `error`


def hide(record: Record, *values: str) -> None:
    record.redactor.scanner.learn(
        {each: "app-credential" for each in values if len(each) >= _SHORTEST_SECRET}
    )


def basic(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def ask(
    record: Record, initiator: str, url: str, form: Fields | None = None, auth: str = ""
) -> tuple[int, Fields]:
    """A POST of the form, or without one a GET. The status, and the reply's fields."""
    parts, origin = urlsplit(url), origin_of(url)
    headers = [("Accept", "application/json"), *[("Authorization", auth)] * bool(auth)]
    headers += [("Content-Type", "application/x-www-form-urlencoded")] * bool(form)
    target = quote((parts.path or "/") + f"?{parts.query}" * bool(parts.query), "/%:@!$&'()*+,;=?")
    body = urlencode(form).encode() if form else None
    request = HttpRequest("POST" if form else "GET", origin, target, tuple(headers), body)
    with (
        errand(record, "oauth", {"url": origin + parts.path}, initiator=initiator) as outcome,
        closing(AppEndpoint(origin, use_proxy=not is_loopback(origin))) as endpoint,
    ):
        try:
            received = endpoint.exchange(request, _MAX_BYTES, _SECONDS)
        except NotSent as error:
            raise ToolError(f"Can't reach {origin}: {error}.") from None
        outcome["status"] = "ok" if received.status == 200 else "failed"
    with suppress(ValueError, RecursionError):
        return received.status, msgspec.json.decode(received.body, type=Fields)
    return received.status, dict(parse_qsl(received.body.decode(errors="replace")))  # as GitHub answers


class TokenServer:
    def __init__(self, client: OAuthClient, secret: str, record: Record, initiator: str) -> None:
        self.client, self._secret, self._record, self._initiator = client, secret, record, initiator
        self.resource = {"resource": client.resource} if client.resource else {}
        self.scope = {"scope": " ".join(client.scopes)} if client.scopes else {}
        hide(record, secret)

    def for_client(self) -> Secrets:
        return self.grant("client_credentials", **self.scope)

    def refreshed(self, refresh_token: str) -> Secrets:
        tokens = self.grant("refresh_token", refresh_token=refresh_token)
        return replace(tokens, refresh_token=tokens.refresh_token or refresh_token)

    def grant(self, kind: str, **form: str) -> Secrets:
        asked = time.time()
        fields = self.post(self.client.token_url, {"grant_type": kind, **self.resource, **form})
        access, refresh = (str(fields.get(name) or "") for name in ("access_token", "refresh_token"))
        hide(self._record, access, refresh)
        if not _TOKEN.fullmatch(access):
            raise Refused(f"{origin_of(self.client.token_url)} gave no access token.")
        seconds = whole_number(fields.get("expires_in"))
        return Secrets(self._secret, access, refresh, asked + seconds if seconds else None)

    def post(self, url: str, form: Fields) -> Fields:
        client, auth = self.client, ""
        if self._secret and not client.secret_in_body:
            hide(self._record, pair := basic(quote_plus(client.id), quote_plus(self._secret)))
            auth = f"Basic {pair}"
        else:
            form = form | {"client_id": client.id} | ({"client_secret": self._secret} if self._secret else {})
        status, fields = ask(self._record, self._initiator, url, form, auth)
        if status == 200 and "error" not in fields:
            return fields
        if status in (0, 429) or status >= 500:
            raise ToolError(
                f"{origin_of(url)} gave {f'HTTP {status}' if status else 'no reply'}.", "Try again."
            )
        raise Refused(self.refusal(url, fields, f"HTTP {status}"), str(fields.get("error", "")))

    def refusal(self, url: str, fields: Fields, otherwise: str) -> str:
        words = ": ".join(str(fields[name]) for name in ("error", "error_description") if fields.get(name))
        return f"{origin_of(url)} refused ({one_line(self._record.redact(words), 200) or otherwise})."


def whole_number(value: object) -> int:
    """Some servers give a number as text. 0 for anything else."""
    return int(text) if (text := str(value).partition(".")[0]).isdecimal() and len(text) < 12 else 0
