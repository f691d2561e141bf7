"""Requests to one origin over a kept-alive connection. Nothing is retried and no redirect is followed.

This uses httpx2's transport, httpcore2, without the client above it, which is slower to import and to call.
"""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from remit import __version__
from remit.core.errors import Failed

if TYPE_CHECKING:
    import ssl

    import httpcore2

MAX_RESPONSE_BYTES = 32 * 2**20
MAX_SECONDS = 3600.0
# A model may think, or a CPU read a long prompt, for minutes before the first byte.
TIMEOUTS = {"connect": 15.0, "write": 120.0, "read": 600.0, "pool": 15.0}
_KEEP_ALIVE_SECONDS = 30.0


class NotSent(Exception):
    """No connection was made, or it failed before any of the body was sent."""


class TooLarge(Exception):
    """The reply passed MAX_RESPONSE_BYTES."""


class Response(Struct, frozen=True):
    status: int  # 0 if the connection broke before the reply began
    headers: dict[str, str]
    body: bytes  # as much as arrived
    broken: str = ""  # why the rest did not

    @property
    def is_good(self) -> bool:
        return 0 < self.status < 400 and not self.broken


def warm_up() -> None:
    """Does the slow imports. Safe to call from a thread while other start-up work runs."""
    import encodings.idna  # noqa: F401

    import httpcore2  # noqa: F401


class Endpoint:
    def __init__(self, origin: str, *, use_proxy: bool) -> None:
        self._origin = origin
        self._use_proxy = use_proxy
        host = urlsplit(origin).netloc
        self._headers = {"host": host, "user-agent": f"remit/{__version__}", "accept-encoding": "identity"}
        self._pool: httpcore2.ConnectionPool | None = None

    def request(
        self,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        seconds: float | None = None,
        on_chunk: Callable[[bytes], None] | None = None,
    ) -> Response:
        """A POST, or with no body a GET. `seconds` replaces the timeouts that suit a model."""
        import httpcore2

        pool = self.connections()
        sending = self._headers | headers | ({} if body is None else {"content-length": str(len(body))})
        status, headers, received, broken, sent = 0, {}, bytearray(), "", False
        deadline = time.monotonic() + (seconds or MAX_SECONDS)

        def content() -> Iterator[bytes]:
            nonlocal sent
            sent = True
            yield body or b""

        try:
            with pool.stream(
                "GET" if body is None else "POST",
                self._origin + path,
                headers=[*sending.items()],
                content=None if body is None else content(),
                extensions={"timeout": dict.fromkeys(TIMEOUTS, seconds) if seconds else TIMEOUTS},
            ) as response:
                status = response.status
                headers = {
                    name.decode("latin-1").lower(): v.decode("latin-1") for name, v in response.headers
                }
                for chunk in response.iter_stream():
                    received += chunk
                    if len(received) > MAX_RESPONSE_BYTES:
                        raise TooLarge(f"it is over {MAX_RESPONSE_BYTES >> 20} MB")
                    if on_chunk and status == 200:
                        on_chunk(chunk)
                    if time.monotonic() > deadline:
                        raise httpcore2.ReadTimeout
        except (
            httpcore2.TimeoutException,
            httpcore2.NetworkError,
            httpcore2.RemoteProtocolError,
            httpcore2.ProxyError,
        ) as error:
            if not (sent or status):
                raise NotSent(str(error) or "timed out") from None
            timed_out = isinstance(error, httpcore2.TimeoutException)
            broken = "the reply timed out" if timed_out else "the connection broke"
        # llama-server offers keep-alive but hangs up after a stream, so a quick next request would be lost.
        if headers.get("server") == "llama.cpp":
            pool.close()
        return Response(status, headers, bytes(received), broken)

    def connections(self) -> "httpcore2.ConnectionPool":
        """Opens none. Raises Failed if the environment's proxy or certificates are of no use."""
        import httpcore2

        if self._pool is None:
            self._pool = httpcore2.ConnectionPool(
                ssl_context=_certificates() if self._origin.startswith("https:") else None,
                proxy=_proxy_for(self._origin) if self._use_proxy else None,
                keepalive_expiry=_KEEP_ALIVE_SECONDS,
                network_backend=_loopback_only() if urlsplit(self._origin).hostname == "localhost" else None,
            )
        return self._pool

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()


def _certificates() -> "ssl.SSLContext":
    import httpcore2

    try:
        return httpcore2.default_ssl_context()
    except OSError as error:
        problem = f"The certificates to trust can't be read: {error.strerror}."
        raise Failed("provider", problem, "Check that SSL_CERT_FILE names a PEM file.") from None


def _loopback_only() -> "httpcore2.NetworkBackend":
    """For `localhost`, which a hosts file or a name server could point anywhere."""
    import httpcore2

    class Loopback(httpcore2.SyncBackend):
        def connect_tcp(self, host: str, *rest: Any, **options: Any) -> httpcore2.NetworkStream:
            try:
                return super().connect_tcp("127.0.0.1", *rest, **options)
            except httpcore2.ConnectError as refused:
                try:
                    return super().connect_tcp("::1", *rest, **options)
                except httpcore2.ConnectError:
                    raise refused from None

    return Loopback()


def _proxy_for(url: str) -> "httpcore2.Proxy | None":
    import urllib.request

    import httpcore2

    target, proxies = urlsplit(url), urllib.request.getproxies()
    address = proxies.get(target.scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(target.netloc):
        return None
    try:
        proxy = urlsplit(address if "://" in address else f"http://{address}")
        usable = (
            proxy.scheme in ("http", "https") and proxy.hostname and proxy.port != 0 and address.isascii()
        )
    except ValueError:
        usable = False
    if not usable:
        raise Failed(
            "provider", "The proxy in your environment is not an http or https address.", "Check HTTPS_PROXY."
        )
    auth = (
        (unquote(proxy.username).encode(), unquote(proxy.password or "").encode()) if proxy.username else None
    )
    return httpcore2.Proxy(f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}", auth=auth)
