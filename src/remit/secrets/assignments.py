"""Secrets that only their name gives away: `PASSWORD=…`, `"apiKey": "…"`, `storePassword '…'`."""

import re
from functools import lru_cache

from remit.secrets.names import credential_kind
from remit.secrets.spans import Span
from remit.secrets.values import SHORTEST, is_distinctive, is_dummy, is_generated, is_wordy

ANCHORS = (b"pass", b"pwd", b"secret", b"token", b"key", b"credential", b"_auth", b'"auth"')

_NAME_START = re.compile(rb"[\w.-]*")
_ASSIGNED = re.compile(
    rb"""(?P<name>[\w.-]{0,40}+)
    (?P<sign>
        (?:\\?["'`])?\]?[ \t]{0,40}+                            # the end of a quoted name
        (?:(?::[ ]?&?[A-Za-z]{3,10}\??[ ])?=>?|:=|\?=|:)        # the operator, after a type if any
        (?:[ \t]{0,40}+\(?\r?\n(?=[ \t]{0,40}+["']))?[ \t]{0,40}+
      | ["'][ ]?(?:,[ ]?(?:default=)?|value=)(?=["'])           # getenv("NAME", "value"); XML attributes
      | "?\r?\n[ ]{0,40}+value:[ ]                              # a container's environment in YAML
      | "?>(?=[^<]{8,2048}+</)                                  # an XML element
      | \((?=["'])                                              # a setter
      | [ ]{1,40}+
    )
    (?: [bru]?(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\r\n])){8,2048}+)(?P=quote)
      | (?P<bare>[^\t-\r "'`\0][^\t-\r "`\0]{7,2047}+) )""",
    re.VERBOSE,
)
_BARE_PART = re.compile(rb"[^'&,;<>()\[\]{}\\]*")
_NEXT_FIELD = re.compile(rb"[&;,][\w ]+=|\\[nr]")
_LINE_END = re.compile(rb"[ \t]*+(?:[\r\n\0#]|\Z)")
_CODE = re.compile(
    rb"""[&*!$@:(\[{-]*+[A-Za-z_]\w*+
    (?: (?:[)\]}]*+(?:\??\.|->|::)[A-Za-z_]\w{0,40}+)++[)\]}!?]*+          # an attribute
      | (?:(?:\??\.|->|::|\$)\w++)*+(?:[(\[<].*[()\[\]{>]|[(\[].*,|[(\[])   # a call or an index
    )[,;:]?""",
    re.VERBOSE,
)
_NAME_IN_CODE = re.compile(r"[&*!$@:(\[{]*\w+[)\]},;:]*")
_NOT_A_CREDENTIAL = re.compile(
    r"""[a-z][a-z0-9+]*://.* | [~^<>=v]*\d+\.\d+\.\d.* | 0x[0-9A-Fa-f]{1,16}
    | <[a-z]+>.*
    | \$?(?:2[aby]|[156y]|argon2\w*|pbkdf2[\w-]*|bcrypt\w*|scrypt|sha\d+|md5|crypt)\$.* | sha\d+[-:].*""",
    re.VERBOSE,
)
_PATTERN_OR_MARKUP = re.compile(r"\\[Uuxdsw]|</[a-z]|\[[aA0]-[zZ9]")
_GO_RESULT = re.compile(rb"--- PASS: (?:Test|Example|Fuzz)\S* \(\d+\.\d+s\)")
_DIGIT = re.compile(r"\d")
_SETTER = re.compile(rb"(?:^|\.)(?:set|with)|\.(?:password|apiKey|token|\w*[sS]ecret)$")
# The start of a long value tells enough, and near-matches stay cheap.
_JUDGED = 128
_SIGNING = (b"storepassword", b"keypassword")


def find(data: bytes, start: int, end: int) -> Span | None:
    """The secret assigned to the name that holds `data[start:end]`, if there is one."""
    match = _ASSIGNED.match(data, end - (data[end - 1] == ord('"')))
    if match is None:
        return None
    if _GO_RESULT.match(data, max(0, start - len(b"--- "))):
        return None
    ends_line = _LINE_END.match(data, match.end()) is not None
    before = _NAME_START.match(data[max(0, start - 60) : start + 1][::-1])
    assert before is not None
    name = data[start + 1 - before.end() : match.end("name")].lstrip(b'"')
    sign, quoted = match["sign"], match["quoted"] is not None
    signing = name.lower().endswith(_SIGNING)
    if sign.isspace():
        # With no operator it is mostly prose, but for options, Gradle, Dockerfiles, C macros and .netrc.
        alone = ends_line and (quoted or name.isupper() or name in (b"password", b"requirepass"))
        assigns = alone or signing or name.startswith(b"--")
    elif sign == b"(":
        assigns = signing or _SETTER.search(name) is not None
    else:
        assigns = b"," not in sign or data.endswith((b'("', b"('"), 0, match.end("name") - len(name))
    kind = credential_kind(name.decode()) if assigns else None
    capitals = name.isupper()
    if kind is None or (kind == "key" and not capitals):
        return None

    exported = sign == b"=" and capitals
    value = match["quoted"] or _unquoted(match["bare"], ends_line or (exported and kind == "password"))
    if not _is_secret(value[:_JUDGED], kind, quoted, capitals, exported, signing):
        return None
    value_start = match.start("quoted" if quoted else "bare")
    return Span(value_start, value_start + len(value), kind)


# Logs repeat themselves, and judging a value costs far more than finding it.
@lru_cache(maxsize=1024)
def _is_secret(value: bytes, kind: str, quoted: bool, capitals: bool, exported: bool, signing: bool) -> bool:
    text = value.decode(errors="replace")
    if len(text) < SHORTEST or _NOT_A_CREDENTIAL.fullmatch(text):
        return False
    if _PATTERN_OR_MARKUP.search(text) or "bcdefghi" in text.lower():
        return False
    if not quoted and _NAME_IN_CODE.fullmatch(text) and is_wordy(text):
        return (exported or signing) and text.isalnum() and _is_password(text, in_settings=True)
    if kind == "key":
        return len(text) >= 20 and is_generated(text)
    if signing or (exported and not text.isidentifier()):
        return is_distinctive(text) and (" " not in text or kind == "password")
    if kind == "password":
        return _is_password(text, in_settings=capitals or not quoted)
    return len(text) >= 12 and is_generated(text)


@lru_cache(maxsize=256)
def _unquoted(value: bytes, whole: bool) -> bytes:
    """A bare value without the markup, the query or the code that follows it. Empty if it is code."""
    if b"</" in value:
        value = value.partition(b"<")[0]
    if _CODE.fullmatch(value):
        return b""
    if whole and not _NEXT_FIELD.search(value):
        return value.rstrip(b"',;")
    part = _BARE_PART.match(value)
    assert part is not None
    is_code = value.startswith((b"(", b"["), part.end()) or _CODE.fullmatch(part[0])
    return b"" if is_code else part[0]


def _is_password(text: str, in_settings: bool) -> bool:
    """People choose passwords, so they need not look random; but test suites are full of simple ones."""
    if " " in text or not text.isprintable():
        return False
    mixed_case = text != text.lower() and text != text.upper()
    if (in_settings or mixed_case) and _DIGIT.search(text):
        return not is_dummy(text)
    return is_generated(text) and (mixed_case or not re.fullmatch(r"[A-Za-z]+(?:[-_.][A-Za-z]+)+", text))
