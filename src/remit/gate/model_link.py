"""The connection to a model's server. Its key goes to that origin and nowhere else."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from remit.effects.http import Endpoint, NotSent, Response, TooLarge
from remit.models.addresses import on_loopback
from remit.models.failures import Failure
from remit.models.providers import Model, key_headers
from remit.models.wire import read_json, to_json

_HEADERS_SECONDS = 1800  # a service account's token lasts an hour


class Answer(Struct, frozen=True):
    """To a short question. It has a failure or a payload."""

    failure: Failure | None
    status: int | None = None
    payload: dict[str, Any] = {}
    server: str = ""


class Link:
    def __init__(self, model: Model, key: str | None) -> None:
        self._model, self._key = model, key
        address = urlsplit(model.base_url)
        self.base_path = address.path
        self._endpoint = Endpoint(
            f"{address.scheme}://{address.netloc}",
            # A proxy would see all of a plain http request, key included.
            use_proxy=address.scheme == "https" and not (model.local or on_loopback(model.base_url)),
        )
        self._headers: dict[str, str] = {}
        self._headers_made = 0.0

    def sign_in(self) -> None:
        """Sends nothing. Raises if the credential, the proxy or the certificates are of no use."""
        self._endpoint.connections()
        if not self._headers or abs(time.time() - self._headers_made) > _HEADERS_SECONDS:
            self._headers = {"content-type": "application/json", **key_headers(self._model, self._key)}
            self._headers_made = time.time()

    def send(
        self,
        path: str,
        body: bytes | None,
        seconds: float | None = None,
        on_chunk: Callable[[bytes], None] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Response | Failure:
        self.sign_in()
        try:
            response = self._endpoint.request(path, (headers or {}) | self._headers, body, seconds, on_chunk)
        except NotSent as error:
            return Failure("transient", str(error), unbilled=True, reached=False)
        except TooLarge as error:
            return Failure("bad_reply", str(error))
        return response if response.status else Failure("transient", response.broken)

    def ask(self, path: str, question: object = None, *, seconds: float) -> Answer:
        """A GET, or a POST of `question`, that runs no model."""
        response = self.send(path, None if question is None else to_json(question), seconds)
        if isinstance(response, Failure):
            return Answer(response)
        if response.broken:
            return Answer(Failure("transient", response.broken))
        result = read_json(response.status, response.headers, response.body)
        if isinstance(result, Failure):
            return Answer(result, response.status)
        return Answer(None, response.status, result, response.headers.get("server", ""))

    def close(self) -> None:
        self._endpoint.close()
