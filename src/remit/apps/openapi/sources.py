"""Where a document's files come from: one folder, or one origin. Nothing is read from anywhere else."""

import os
import stat
import time
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, unquote, urljoin, urlsplit

from remit.apps.addresses import is_loopback
from remit.apps.categories import http_category
from remit.apps.openapi.parsing import BadDocument
from remit.core.errors import RemitError
from remit.core.origins import origin_of
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.http import MAX_RESPONSE_BYTES, Endpoint, NotSent, Response, TooLarge
from remit.gate.acts import acting
from remit.ledger.log import Ledger
from remit.secrets.files import is_secret_path

MAX_BYTES = MAX_RESPONSE_BYTES
DOCUMENT_ENDINGS = (".json", ".yaml", ".yml")
SECONDS_EACH = 30.0
_SECONDS_IN_ALL = 120.0
_REDIRECTS = 5
_ACCEPT = "application/json, application/vnd.oai.openapi+json, application/yaml;q=0.9, */*;q=0.5"


class Denied(BadDocument):
    """The server wants a credential, or another one."""


class Source(Protocol):
    def locate(self, base: str, reference: str) -> str:
        """The file that a `$ref` in `base` names."""

    def read(self, location: str) -> tuple[str, bytes]:
        """Where it turned out to be, and its content."""


class Folder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def locate(self, base: str, reference: str) -> str:
        relative = unquote(reference)
        if ":" in relative.partition("/")[0] or relative.startswith("//") or "\0" in relative:
            raise BadDocument("it is outside the document's folder")
        path = Path(os.path.realpath(Path(base).parent / relative))
        if not path.is_relative_to(self._folder):
            raise BadDocument("it is outside the document's folder")
        if is_secret_path(str(path.relative_to(self._folder))):
            raise BadDocument("it is a secret file")
        return str(path)

    def read(self, location: str) -> tuple[str, bytes]:
        try:
            if not stat.S_ISREG(os.stat(location).st_mode):
                raise BadDocument(f"{location} is not a file.")
            with open(location, "rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise BadDocument(f"Can't read {location}: {error.strerror}.") from None
        if len(data) > MAX_BYTES:
            raise BadDocument(f"{location} is over {MAX_BYTES >> 20} MB.")
        return location, data


class Site:
    """Each request is on record before it is sent. `credentials` are for this origin, or empty."""

    def __init__(self, origin: str, ledger: Ledger, credentials: dict[str, str]) -> None:
        self._origin, self._ledger = origin, ledger
        self._headers = {"accept": _ACCEPT} | credentials
        self._endpoint = Endpoint(origin, use_proxy=not is_loopback(origin))
        self._deadline = time.monotonic() + _SECONDS_IN_ALL

    def locate(self, base: str, reference: str) -> str:
        try:
            url = urljoin(base, reference).partition("#")[0]
        except ValueError:
            url = ""
        if origin_of(url) != self._origin:
            raise BadDocument("it is outside the document's origin")
        path = unquote(urlsplit(url).path)
        if not path.endswith(DOCUMENT_ENDINGS) and http_category("GET", path) is not Category.READ_ONLY:
            raise BadDocument("fetching it might change something in the app")
        return url

    def read(self, location: str) -> tuple[str, bytes]:
        url = location
        for _ in range(_REDIRECTS + 1):
            reply = self._get(url)
            if reply.status == 200:
                return url, reply.body
            if reply.status in (401, 403):
                raise Denied(f"{location} answered HTTP {reply.status}.", "Give, or check, --auth-header.")
            if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                raise BadDocument(f"{location} answered HTTP {reply.status}.")
            try:
                url = self.locate(url, reply.headers["location"])
            except BadDocument:
                raise BadDocument(
                    f"{location} redirects to {one_line(reply.headers['location'].partition('?')[0])}.",
                    "If the document is there, give that address. If it is a login page, add --auth-header.",
                ) from None
        raise BadDocument(f"{location} redirects more than {_REDIRECTS} times.")

    def close(self) -> None:
        self._endpoint.close()

    def _get(self, url: str) -> Response:
        parts = urlsplit(url)
        if time.monotonic() > self._deadline:
            raise RemitError(f"Fetching from {self._origin} took over {_SECONDS_IN_ALL:.0f} seconds.")
        path = quote(parts.path or "/", safe="/%:@!$&'()*+,;=")
        query = f"?{quote(parts.query, safe='/%:@!$&()*+,;=?')}" if parts.query else ""
        facts = {"url": one_line(self._origin + path, 300)}
        try:
            with acting(self._ledger, "fetch", facts, category=Category.NETWORK) as outcome:
                reply = self._endpoint.request(path + query, self._headers, None, SECONDS_EACH)
                outcome.update(status="ok" if reply.is_good else "error", http_status=reply.status or None)
        except NotSent as error:
            # The client's own words may quote a header.
            timed_out = "timed out" in str(error)
            why = "it timed out" if timed_out else "its certificate failed" if "CERT" in str(error) else ""
            raise RemitError(
                f"Can't reach {self._origin}{f': {why}' if why else ''}.",
                "Check the address, and that the app is running.",
            ) from None
        except TooLarge:
            raise BadDocument(f"{url} is over {MAX_BYTES >> 20} MB.") from None
        if reply.broken:
            raise RemitError(f"Can't fetch {url}: {reply.broken}.")
        return reply
