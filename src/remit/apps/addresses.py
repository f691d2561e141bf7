"""Addresses that the user types, and their origins."""

import ipaddress
import re
from urllib.parse import parse_qsl, urlsplit

from remit.core.errors import UsageError
from remit.secrets.names import credential_kind

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
_BARE = re.compile(r"(?:localhost|\d+(?:\.\d+){3}|\[[0-9a-fA-F:]+\]|[\w.-]+(?=:\d))(?::\d+)?(?:/.*)?")


def is_url(text: str) -> bool:
    return "://" in text


def looks_like_address(text: str) -> bool:
    """With a scheme, or such as `localhost:3000`."""
    return is_url(text) or _BARE.fullmatch(text) is not None


def origin_of(url: str) -> str:
    """In one spelling, so that origins can be compared. Empty unless it is a plain http or https address."""
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return ""
    if parts.scheme not in _DEFAULT_PORTS or "@" in parts.netloc or not _HOST.fullmatch(host) or port == 0:
        return ""
    origin = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}"
    return origin if port in (None, _DEFAULT_PORTS[parts.scheme]) else f"{origin}:{port}"


def is_loopback(origin: str) -> bool:
    host = urlsplit(origin).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def typed_url(text: str, option: str) -> str:
    """The address is stored and shown, so one with a credential in it is refused, and never echoed."""
    url = text.strip().partition("#")[0]
    if not is_url(url):
        url = f"http://{url}" if is_loopback(origin_of(f"http://{url}")) else f"https://{url}"
    query = parse_qsl(url.partition("?")[2])
    if re.match(r"[^/]*//[^/]*@", url) or any(credential_kind(name) or name == "key" for name, _ in query):
        raise UsageError(f"The address for {option} holds a credential.", "Give it with --auth-header.")
    if not (origin := origin_of(url)):
        raise UsageError(f"The address for {option} is not an http or https address.")
    parts = urlsplit(url)
    return origin + parts.path + (f"?{parts.query}" if parts.query else "")
