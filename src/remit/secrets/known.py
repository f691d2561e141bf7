"""The values that are known to be credentials, from the environment and from a checkout's secret files."""

import html
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from remit.core import saved
from remit.secrets.names import credential_kind
from remit.secrets.patterns import is_token, url_password
from remit.secrets.spans import as_kind, to_bytes
from remit.secrets.values import SHORTEST, is_distinctive, is_dummy, is_generated, is_stand_in, is_wordy

_LARGEST_KEY_FILE = 64 * 1024
_LARGEST_SECRET_FILE = 1 << 20
_LONGEST_VALUE = 8 * 1024
_NOT_CREDENTIALS = frozenset({"PWD", "OLDPWD"})
_TEMPLATE = re.compile(r"[._-](?:example|sample|template|tmpl|tpl|dist)s?(?![a-z])", re.IGNORECASE)
_PEM = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).)*+)", re.DOTALL)
_PEM_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{40,}={0,2}")
# The value is only looked ahead at, so that a quote left open swallows no later line.
_SETTING = re.compile(
    r"""^[^\S\n]*+(?:\#[^\S\n]*+)?(?:(?:export|set)[^\S\n]++)?(?P<name>[\w.-]++)[^\S\n]*+[=:][^\S\n]*+
    (?= "(?P<double>(?:\\.|[^"\\])*+)" | '(?P<single>[^']*+)' | `(?P<back>[^`]*+)` | (?P<bare>[^\n]*+) )""",
    re.MULTILINE | re.VERBOSE,
)
_PROPERTY = re.compile(r"^[ \t]*+[#!]?[ \t]*+([\w.-]++)[ \t]*+[=:]?[ \t]*+(.*)", re.MULTILINE)
_XML_VALUE = re.compile(
    r"""<([\w.:-]++)(?:[^<>]{0,200}?\b(?:name|key)=["']([^"'<>]*+)["'])?(?:\s+value="([^"<]*+)")?[^<>]*+>"""
    r"\s*+(?:<!\[CDATA\[(.{0,8192}?)\]\]>|([^<]*+))"
)


def from_environment(env: Mapping[str, str]) -> dict[str, str]:
    """The credentials among the variables, and in the files that `NAME_FILE` variables point to."""
    settings = [(name, value) for name, value in env.items() if name not in _NOT_CREDENTIALS]
    for name, path in env.items():
        if name.endswith("_FILE") and credential_kind(name.removesuffix("_FILE")):
            settings.append((name.removesuffix("_FILE"), _key_file(path)))
    # An address for notifications has its token anywhere in it.
    addresses = re.findall(r"[A-Za-z][\w+.-]*://\S{7,}[^\s,]", env.get("REMIT_NOTIFY", ""))
    return _credentials(settings) | dict.fromkeys(addresses, "notification-address")


def from_files(root: Path, paths: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for file in map(root.joinpath, paths):
        if os.path.isfile(file) and file.stat().st_size <= _LARGEST_SECRET_FILE and os.access(file, os.R_OK):
            values |= from_file(file.name, file.read_bytes())
    return values


def from_file(name: str, data: bytes) -> dict[str, str]:
    """The credentials in one of the checkout's secret files. A template has none."""
    name = name.rpartition("/")[2].lower()
    if _TEMPLATE.search(name) or name.endswith(".pub"):
        return {}
    text = saved.loose_text(data, keeps_bytes=True)
    if ("-----BEGIN" in text and name.endswith((".pem", ".key"))) or name.startswith("id_"):
        return _key_lines(text)
    if name.endswith(".key") and len(text.split()) == 1:
        return _credentials([("secret_key", text)])
    if name.endswith(".xml"):
        return _credentials(_xml_settings(text))
    if name.endswith(".properties"):
        return _credentials(_properties(text))
    return _key_lines(text) | _credentials(_dotenv_settings(text))


def _credentials(settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    ordinary = set()
    for name, value in settings:
        value = saved.trimmed(value.strip())
        if "PRIVATE KEY" in value:
            found |= _key_lines(value)
        elif "://" in value and not _is_webhook(name, value):
            found |= dict.fromkeys(_url_passwords(value), "url-password")
        elif _is_credential(name, value):
            found[value] = as_kind(name)
        else:
            ordinary.add(value)
        for token in filter(is_generated, re.findall(r"Bearer ([\w.~+/=-]{12,})", value)):
            found[token] = as_kind(name)
        if "=" in value[:-2]:
            for part, inner in re.findall(r"(?<![\w.-])([\w.-]++)=([^\s;&]++)", value):
                if _is_credential(part, inner):
                    found[inner] = as_kind(name)
    # A password that is also the user's or the database's name is all over the source.
    return {value: kind for value, kind in found.items() if not (value in ordinary and is_wordy(value))}


def _is_credential(name: str, value: str) -> bool:
    kind = credential_kind(name)
    if len(value) > _LONGEST_VALUE:
        return False
    if kind is None:
        return is_token(to_bytes(value)) or _is_webhook(name, value)
    if kind == "key" and is_wordy(value):
        return False
    # Even stock words are safe to hunt for when there are this many of them.
    long_phrase = len(value) > 20 and len(set(value)) > 5 and is_dummy(value) and not is_stand_in(value)
    return long_phrase or is_distinctive(value)


def _is_webhook(name: str, value: str) -> bool:
    """Whoever has a webhook's address can post to it."""
    last = value.rpartition("/")[2]
    return "webhook" in name.lower() and "://" in value and len(last) >= 20 and is_generated(last)


def _url_passwords(value: str) -> Iterator[str]:
    data = to_bytes(value)
    for scheme_end in re.finditer(b"://", data):
        if span := url_password(data, *scheme_end.span()):
            password = data[span.start : span.end].decode(errors="surrogateescape")
            yield from filter(is_distinctive, (password, unquote(password)))
    yield from filter(is_generated, re.findall(r"://([\w-]{20,}+):?@", value))


def _key_lines(text: str) -> dict[str, str]:
    """A key is known line by line. Its first line is mostly a header that other keys share."""
    found: dict[str, str] = {}
    for body in _PEM.findall(text):
        lines = _PEM_LINE.findall(body)
        found |= dict.fromkeys(lines[1:] if len(lines) > 3 else lines, "private-key")
    return found


def _key_file(path: str) -> str:
    """An unreadable file gives no value to hide. Whoever needs the key reports that."""
    try:
        file = Path(saved.trimmed(path)).expanduser()
        if file.is_file() and file.stat().st_size <= _LARGEST_KEY_FILE:
            return saved.loose_text(file.read_bytes(), keeps_bytes=True)
    except (OSError, RuntimeError):
        pass
    return ""


def _dotenv_settings(text: str) -> Iterator[tuple[str, str]]:
    for match in _SETTING.finditer(text):
        if match["double"] is not None:
            yield match["name"], match["double"]
            yield match["name"], _unescaped(match["double"])
        elif match["bare"] is not None:
            value = re.split(r"(?:^|\s)#", match["bare"], maxsplit=1)[0]
            yield match["name"], value.strip().strip(saved.CURLY_QUOTES)
        else:
            yield match["name"], match["single"] or match["back"] or ""


def _properties(text: str) -> Iterator[tuple[str, str]]:
    for line in _PROPERTY.finditer(re.sub(r"(?<!\\)\\\n[ \t]*", "", text)):
        if line[0].lstrip().startswith(("#", "!")) and "=" not in line[0]:
            continue
        value = line[2].strip().strip('"')
        yield line[1], value
        yield line[1], _unescaped(value)


def _xml_settings(text: str) -> Iterator[tuple[str, str]]:
    for tag, name, attribute, verbatim, content in _XML_VALUE.findall(text):
        value = (attribute or content).strip().strip('"')
        yield name or tag, verbatim or value
        yield name or tag, verbatim or _unescaped(html.unescape(value))


def _unescaped(value: str) -> str:
    def character(match: re.Match[str]) -> str:
        escape = match[1]
        return chr(int(escape[1:], 16)) if len(escape) > 1 else {"n": "\n", "t": "\t"}.get(escape, escape)

    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", character, value)


def of_keys(*keys: str | None) -> dict[str, str]:
    """A shorter one, such as `none` for a local server, is no secret and would be found everywhere."""
    return {each: "key" for each in keys if each and len(each) >= SHORTEST}
