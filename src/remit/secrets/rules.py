"""Kingfisher's rules for vendors' keys. Only its scanner is used, which never reaches the network."""

import hashlib
import re
import string
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from importlib.util import find_spec
from itertools import product
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from remit.core.errors import RemitError
from remit.secrets.needles import Needles, Search
from remit.secrets.sieve import open_sieve
from remit.secrets.spans import Span, as_kind, blanker
from remit.secrets.values import is_distinctive, is_stand_in, is_wordy

if TYPE_CHECKING:
    import kingfisher_sdk

# Kingfisher reads input with NULs or a byte order mark as UTF-16, which shifts its offsets and hides
# plain text. And many of its rules want a space or a quote after a key, not punctuation.
_AS_SPACES = b"\0\xfe\xff,)]<&"
_PLAIN = bytes.maketrans(_AS_SPACES, b" " * len(_AS_SPACES))
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "+/=_-").encode()
_OUTLINE = bytes(
    ord("x" if byte in _KEY_CHARACTERS else "." if byte == ord(".") else " ") for byte in range(256)
)
_KEY_AND_FULL_STOP = Needles([b"x" * 16 + b". "])
# Its rule for private keys takes quadratic time, and spans any code between two markers. That for
# Kubernetes Secrets takes seconds a megabyte, and then reports nothing without a file's name.
_without_slow_starts = blanker(
    [b"-----BEGIN", *(bytes(letters) + b":" for letters in product(*zip(b"kind", b"KIND", strict=True)))],
    rb"""-----BEGIN|(?i:kind:(?=[ \t]*+["']?secret\b))""",
    b" ",
)
# Rules that ours replace, because they hide more than the secret, and rules for what is public.
_UNUSED = re.compile(
    r"credential-uri|mongodb-connection-string|gcp-service-account|curl-auth-header"
    r"|^private-key|-id$|-pub-|public-key"
)
# Kingfisher doesn't show the second half of a pair, though it may be the secret half.
_SECRET_HALF = re.compile(r"(?:secret|secret-access-key|passphrase|security-token)$")


class VendorRules:
    """Kingfisher takes a quarter of a second to load, so it waits for a text that a rule's pattern fits."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loading = threading.Lock()

    def spans(self, data: bytes) -> Iterator[Span]:
        prepared = _prepared(data)
        with self._loaded():
            sieve = self._sieve
        if not sieve.finds_any(prepared):
            return
        with self._loaded():
            scanner = self._scanner
        # Their order varies, but a key that two rules match must always get the same placeholder.
        findings = sorted(scanner.scan(prepared), key=attrgetter("rule_id"), reverse=True)
        for finding in findings:
            kind = _kind(finding.rule_id, finding.visible)
            if kind is None:
                continue
            place = finding.location
            start, end = place["start_offset"], place["end_offset"]
            value = data[start:end].decode("latin-1")
            if kind == "curl-auth-user":
                user, _, password = value.rstrip("\"'").partition(":")
                if is_distinctive(password):
                    yield Span(start + len(user) + 1, start + len(user) + 1 + len(password), "password")
            elif not is_stand_in(value) and not (value.isalpha() and is_wordy(value)):
                yield Span(start, end, kind)

    @contextmanager
    def _loaded(self) -> Iterator[None]:
        try:
            with self._loading:
                yield
        except Exception as error:
            raise RemitError(
                f"The secret scanner's rules did not load ({error!r}), so remit stopped.",
                "Reinstall remit with its dependencies.",
            ) from error

    @cached_property
    def _scanner(self) -> "kingfisher_sdk.Scanner":
        import kingfisher_sdk

        # With no detection policy, no comment in the text can switch a rule off.
        return kingfisher_sdk.Scanner(kingfisher_sdk.Rules(cache_dir=self._folder), base64=False)

    @cached_property
    def _sieve(self) -> Search:
        return open_sieve(self._folder / f"{_edition()}.sieve", self._patterns)

    def _patterns(self) -> list[str]:
        rules = self._scanner.rules
        used = [rules.detail(each["id"]) for each in rules.metadata() if _kind(each["id"], each["visible"])]
        # A rule for certain paths finds nothing, since the scanner is given none.
        return [rule["detection_regex"] for rule in used if not rule["path"]]


@cache
def vendor_rules(cache_folder: Path) -> VendorRules:
    """One for the process, so that each part is loaded once."""
    # Kingfisher uses no cache behind a link, and would compile for seconds at each load.
    return VendorRules((cache_folder / "secret-rules").resolve())


def _edition() -> str:
    """Changes with each installation of Kingfisher and each change of this file, without importing it."""
    installed = find_spec("kingfisher_sdk")
    if installed is None or installed.origin is None:
        raise ModuleNotFoundError("kingfisher-secret-scanner is not installed")
    stamp = f"{installed.origin} {Path(installed.origin).stat().st_mtime_ns}".encode(errors="surrogateescape")
    return hashlib.sha256(stamp + Path(__file__).read_bytes()).hexdigest()[:32]


def _prepared(data: bytes) -> bytes:
    """The data with spaces over what would mislead Kingfisher. No offset changes."""
    plain = _without_slow_starts(data.translate(_PLAIN))
    stops = _KEY_AND_FULL_STOP.find(data.translate(_OUTLINE) + b" ")
    if not stops:
        return plain
    spaced = bytearray(plain)
    for start, needle in stops:
        spaced[start + needle.index(b".")] = ord(" ")
    return bytes(spaced)


@lru_cache(maxsize=1024)
def _kind(rule_id: str, visible: bool) -> str | None:
    kind = as_kind(re.sub(r"^betterleaks\.|^veles\.secrets/|\.\d+$", "", rule_id))
    return kind if not _UNUSED.search(kind) and (visible or _SECRET_HALF.search(kind)) else None
