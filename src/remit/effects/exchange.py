"""One request of any method to an app. Of its reply, only the start is ever held, however it is packed."""

import time
import zlib
from collections.abc import Iterable, Iterator

import httpcore2
from msgspec import Struct

from remit.effects.http import Endpoint, NotSent

_CONNECT_SECONDS = 15.0
_WITH_LENGTH = ("POST", "PUT", "PATCH")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class HttpRequest(Struct, frozen=True):
    method: str
    origin: str
    target: str  # the path and the query, percent-encoded
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes | None = None


class Received(Struct):
    status: int = 0  # 0 if the connection broke before the reply began
    headers: dict[str, str] = {}  # in lower case; the values of a repeated one are joined
    cookies: tuple[str, ...] = ()  # each Set-Cookie, since those can't be joined
    body: bytes = b""
    is_cut: bool = False
    broken: str = ""  # why the rest did not arrive


class AppEndpoint(Endpoint):
    def exchange(self, request: HttpRequest, max_bytes: int, seconds: float) -> Received:
        """Raises NotSent only if no byte of the request has left."""
        assert request.origin == self._origin
        own = self._headers | {"accept-encoding": "gzip"}
        if request.body is not None or request.method in _WITH_LENGTH:
            own["content-length"] = str(len(request.body or b""))
        given = {name.lower() for name, _ in request.headers}
        headers = [*((name, value) for name, value in own.items() if name not in given), *request.headers]
        received, body, has_left = Received(), bytearray(), False

        def trace(event: str, facts: dict[str, httpcore2.Request]) -> None:
            nonlocal has_left
            has_left |= (
                event.endswith("send_request_headers.started") and facts["request"].method != b"CONNECT"
            )

        # Given as text, an address would lose what follows a semicolon in its path.
        url = httpcore2.URL(self._origin)
        url.target = request.target.encode()
        timeouts = {"connect": min(seconds, _CONNECT_SECONDS), "read": seconds, "write": seconds}
        deadline = time.monotonic() + seconds
        try:
            with self.connections().stream(
                request.method,
                url,
                headers=[(name.encode(), value.encode()) for name, value in headers],
                content=request.body,
                extensions={"timeout": timeouts, "trace": trace},
            ) as response:
                received.status, received.headers = response.status, _joined(response.headers)
                received.cookies = tuple(
                    value.decode("latin-1")
                    for name, value in response.headers
                    if name.lower() == b"set-cookie"
                )
                is_packed = received.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
                chunks = response.iter_stream()
                for chunk in _unpacked(chunks, max_bytes + 1) if is_packed else chunks:
                    body += chunk
                    if len(body) > max_bytes:
                        received.is_cut = True
                        break
                    if time.monotonic() > deadline:
                        raise httpcore2.ReadTimeout
        except zlib.error:
            received.broken = "its compression is damaged"
        except (
            httpcore2.TimeoutException,
            httpcore2.NetworkError,
            httpcore2.ProtocolError,
            httpcore2.ProxyError,
        ) as error:
            # The client's own words may quote a header.
            timed_out = isinstance(error, httpcore2.TimeoutException)
            if not has_left:
                why = "its certificate failed" if "CERT" in str(error) else "no connection was made"
                raise NotSent("it timed out" if timed_out else why) from None
            received.broken = "it timed out" if timed_out else "the connection broke"
        received.body = bytes(body[:max_bytes])
        return received


def _unpacked(chunks: Iterable[bytes], most: int) -> Iterator[bytes]:
    """A chunk that holds more than `most` ends the reading, so what it has left is never needed."""
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
    for chunk in chunks:
        while chunk:
            if unpacker.eof:  # gzip allows several members
                unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
            yield unpacker.decompress(chunk, most)
            chunk = unpacker.unused_data


def _joined(headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name, value in headers:
        found.setdefault(name.decode("latin-1").lower(), []).append(value.decode("latin-1"))
    return {name: ", ".join(values) for name, values in found.items()}
