"""The settings in a .env file, and harmless values to take their place."""

import posixpath
import re

from remit.secrets.names import credential_kind

DUMMY = "dummy"
_ASSIGNMENT = re.compile(
    r"""^[^\S\n]*(?:export[^\S\n]+)?([A-Za-z_]\w*)[^\S\n]*=[^\S\n]*("[^"]*"|'[^']*'|[^\r\n]*)""", re.MULTILINE
)
_HARMLESS = re.compile(
    r"(?i)true|false|yes|no|on|off|\d{1,5}|localhost|127\.0\.0\.1|debug|info|development|test"
)


def anonymous(settings: dict[str, str]) -> dict[str, str]:
    """Of a real secret file, the names."""
    return {
        name: value
        if not value or (_HARMLESS.fullmatch(value) and not _is_credential(name))
        else dummy_for(value)
        for name, value in settings.items()
    }


def _is_credential(name: str) -> bool:
    return bool(credential_kind(name) or re.search(r"(?:^|_)(?:PIN|CODE|OTP)(?:_|$)", name.upper()))


def dummy_for(value: str) -> str:
    scheme = re.match(r"[a-z][a-z0-9+]{1,24}(?=://)", value)
    return f"{scheme[0]}://localhost" if scheme else DUMMY


def settings(text: str) -> dict[str, str]:
    # The lines of an unquoted key could pass for names.
    text = re.sub(r"(?s)-----BEGIN.*?(?:-----END[^\n]*?-----|\Z)", "key", text)
    found = _ASSIGNMENT.findall(text)
    return {name: unquoted(value) for name, value in found if name.isupper() or name.islower()}


def unquoted(value: str) -> str:
    if value[:1] in ("'", '"'):
        return value[1:].partition(value[0])[0]
    return re.split(r"(?:^|\s)#", value)[0].strip().rstrip("\"'")


def quoted(value: str) -> str:
    return f'"{value}"' if re.search(r"[\s#]", value) else value


def is_dotenv(path: str) -> bool:
    return posixpath.basename(path).lower().startswith(".env")
