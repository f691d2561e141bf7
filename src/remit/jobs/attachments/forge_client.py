"""GETs to one forge's API. Each is on record before it is sent, and none leaves the origin."""

import math
import os
import re
import time
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import urljoin

import msgspec

from remit.core.errors import RemitError
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.http import Endpoint, NotSent, Response, TooLarge
from remit.gate.acts import acting
from remit.jobs.attachments.links import Link
from remit.jobs.attachments.tokens import token_for
from remit.ledger.log import Ledger
from remit.models.retries import asked_for

Shape = TypeVar("Shape")

_SECONDS_EACH, _SECONDS_IN_ALL = 30.0, 120.0
_REDIRECTS = 5
_LONGEST_WAIT = 10.0


class Unavailable(RemitError):
    """It is private or missing, or this is not that forge's API."""


class ForgeClient:
    def __init__(self, link: Link, origin: str, ledger: Ledger, job: str) -> None:
        """`origin` is the API's, which for GitHub is not that of the link."""
        self._link, self._origin, self._ledger, self._job = link, origin, ledger, job
        self._variable, token = token_for(link.origin, os.environ) or ("", "")
        self._headers = {"accept": "application/json"} | (
            {"authorization": f"Bearer {token}"} if token else {}
        )
        # A proxy would see all of a plain http request, token included.
        self._endpoint = Endpoint(origin, use_proxy=origin.startswith("https") and not link.host.is_loopback)
        self._deadline = time.monotonic() + _SECONDS_IN_ALL

    def close(self) -> None:
        self._endpoint.close()

    def read(self, path: str, shape: type[Shape]) -> tuple[str, Shape]:
        """Also where it turned out to be, since a repository can be renamed and an issue moved."""
        path, reply = self._followed(path)
        return path, self._decoded(reply, shape)

    def pages(self, path: str, shape: Any, query: str = "") -> Iterator[Any]:
        """Each item. A `Link` header tells only whether more follow: behind a proxy, it may name any host."""
        number, has_more = 1, True
        while has_more:
            _, reply = self._followed(f"{path}?{query}page={number}")
            yield from (items := self._decoded(reply, list[shape] | None) or ())
            is_linked = 'rel="next"' in reply.headers.get("link", "") or reply.headers.get("x-next-page")
            number, has_more = number + 1, bool(items and is_linked)

    def _followed(self, path: str) -> tuple[str, Response]:
        for _ in range(_REDIRECTS + 1):
            reply = self._get(path)
            if reply.status in (403, 429) and 0 < (wait := asked_for(reply.headers)) <= _LONGEST_WAIT:
                time.sleep(wait)
                reply = self._get(path)
            if reply.status == 200:
                return path, reply
            if reply.status not in (301, 302, 303, 307, 308):
                raise self._error(reply)
            target = reply.headers.get("location", "")
            target = urljoin(self._origin + path, target) if re.fullmatch(r"[!-Z^-~]+", target) else ""
            if not target.startswith(f"{self._origin}/"):
                raise Unavailable(
                    f"{self._link.url} redirects to {one_line(target.partition('?')[0]) or 'no address'}.",
                    "If the issue is there, give that URL.",
                )
            path = target.removeprefix(self._origin).partition("#")[0]
        raise Unavailable(f"{self._link.url} redirects more than {_REDIRECTS} times.")

    def _get(self, path: str) -> Response:
        if time.monotonic() > self._deadline:
            raise RemitError(f"Fetching {self._link.url} took over {_SECONDS_IN_ALL:.0f} seconds.")
        facts = {"url": one_line(self._origin + path.partition("?")[0], 300)}
        try:
            with acting(self._ledger, "fetch", facts, self._job, Category.NETWORK) as outcome:
                reply = self._endpoint.request(path, self._headers, None, _SECONDS_EACH)
                outcome.update(status="ok" if reply.is_good else "error", http_status=reply.status or None)
        except NotSent as error:
            why = ": its certificate failed" if "CERT" in str(error) else ""
            raise RemitError(f"Can't reach {self._origin}{why}.", "Check the URL and your network.") from None
        except TooLarge as error:
            raise RemitError(f"The reply from {self._origin} is of no use: {error}.") from None
        if reply.broken:
            raise RemitError(f"Fetching {self._link.url} failed: {reply.broken}.", "Try again.")
        return reply

    def _decoded(self, reply: Response, shape: Any) -> Any:
        try:
            return msgspec.json.decode(reply.body, type=shape)
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise Unavailable(
                f"{self._origin} doesn't answer as GitHub, GitLab, Gitea or Forgejo would.",
                "If it wants a login first, save the issue as a file and attach that.",
            ) from None

    def _error(self, reply: Response) -> RemitError:
        status, headers, url = reply.status, reply.headers, self._link.url
        is_spent = headers.get("x-ratelimit-remaining") == "0"
        if status == 429 or (status == 403 and (is_spent or b"rate limit" in reply.body)):
            reset = headers.get("x-ratelimit-reset" if is_spent else "ratelimit-reset", "")
            left = int(reset) - time.time() if re.fullmatch(r"[0-9]{1,12}", reset) else 0
            minutes = max(1, math.ceil((asked_for(headers) or left) / 60))
            more = "" if self._variable else f" A token raises it: {self._token_hint()}"
            return RemitError(
                f"{self._origin}'s rate limit is reached.", f"Try again in {minutes} min.{more}"
            )
        if status == 401 and self._variable:
            return Unavailable(f"{self._origin} refused the token in {self._variable}.", "Renew or unset it.")
        if status in (401, 403, 404, 410):
            hint = f"Check that {self._variable} may read it." if self._variable else ""
            hint = hint or f"For a private one, {self._token_hint()}"
            return Unavailable(f"{url} doesn't exist, or is private (HTTP {status}).", hint)
        return RemitError(f"{self._origin} answered HTTP {status} for {url}.", "Try again later.")

    def _token_hint(self) -> str:
        origin = self._link.origin
        if known := {"https://github.com": "GH_TOKEN", "https://gitlab.com": "GITLAB_TOKEN"}.get(origin):
            return f"set {known}."
        ways = {
            "github": f"GH_ENTERPRISE_TOKEN and GH_HOST={origin}",
            "gitlab": f"GITLAB_TOKEN and GITLAB_HOST={origin}",
            "gitea": f"GITEA_TOKEN and GITEA_HOST={origin}",
        }
        if origin.endswith(".ghe.com"):
            return f"set GH_TOKEN and GH_HOST={self._link.host.name}."
        return f"set {', or '.join(ways[api.forge] for api in self._link.apis)}."
