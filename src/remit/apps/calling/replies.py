"""What an HTTP reply says. One that departs from its schema is as good as any."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from remit.apps.calling.narrowing import NOT_JSON, narrowed, parsed
from remit.apps.calling.styles import as_json
from remit.core.app_calls import AppReply
from remit.core.terminal import one_line
from remit.effects.exchange import Received

MAX_BYTES = 4 << 20
MAY_HAVE_ACTED = "It was sent, and may or may not have taken effect. It was not repeated. Check the app."
_CHARSETS = re.compile(
    r'charset="?(utf-(?:16|32)(?:le|be)?|iso-8859-[1-9]\b|windows-125[0-8]|shift_jis|gbk)', re.I
)
# Django, DRF and Flask-WTF name the token, as does Rails. Laravel has status 419 for it.
_NO_CSRF_TOKEN = re.compile(r"CSRF (?:verification|failed|(?:session )?token)|InvalidAuthenticityToken", re.I)
_WANTS_A_FORM = (
    "The app wants a CSRF token, so trying again won't help. The user can give an API token, or the "
    "session's CSRF header, with --auth-header, or sync the site with `remit sync --url`, which fetches one."
)
LOGIN_PATH = re.compile(r"(?:log|sign)[-_]?(?:in|on)|sessions?/new", re.I)
_ENDS_IN_LOGIN = re.compile(rf"/(?:{LOGIN_PATH.pattern})(?:\.\w+)?/?$", re.I)
_PHRASES = {each.value: each.phrase for each in HTTPStatus}
# A gateway gave up on the app, which may have gone on.
_SAY_NOTHING = (0, 502, 504)


def media_type(received: Received) -> str:
    return received.headers.get("content-type", "").partition(";")[0].strip().lower()


def text_of(received: Received) -> str:
    charset = _CHARSETS.search(received.headers.get("content-type", ""))
    return received.body.decode(charset[1] if charset else "utf-8-sig", "replace")


def read(
    received: Received, fields: Sequence[str], *, is_write: bool, is_form: bool = False
) -> tuple[AppReply, Any]:
    """The reply, and its whole body as JSON data, or NOT_JSON. A form that was handled may end in a 302."""
    code, notes = received.status, [*_notes(received)]
    text = text_of(received)
    if "\0" in text[:8000] or text[:8000].count("\ufffd") > 40:
        size = f"{'over ' * received.is_cut}{len(received.body):,} bytes"
        text, notes = "", [*notes, f"Its body is binary ({one_line(media_type(received), 60)}, {size})."]
    if is_write and 400 <= code < 500 and (code == 419 or _NO_CSRF_TOKEN.search(text)):
        notes.append(_WANTS_A_FORM)
    is_sent_on = is_write and (code == 303 or (is_form and code == 302))
    is_ok = 200 <= code < 300 or (is_sent_on and not _wants_login(received))
    is_partial = received.is_cut or bool(received.broken and text)
    if (whole := NOT_JSON if is_partial else parsed(text)) is not NOT_JSON:
        try:
            value, more = narrowed(whole, fields) if fields and is_ok else (whole, [])
            text, notes = as_json(value), notes + more
        except RecursionError:
            whole = NOT_JSON
    elif fields and is_ok and text:
        notes.append("It is not whole JSON, so no fields could be picked.")
    is_unknown = is_write and code in _SAY_NOTHING
    if is_unknown:
        notes.append(MAY_HAVE_ACTED)
    reply = AppReply(
        text,
        status="unknown" if is_unknown else "ok" if is_ok and (is_write or not received.broken) else "failed",
        headline=f"HTTP {code} {_PHRASES.get(code, '')}".rstrip() if code else f"no reply: {received.broken}",
        code=code or None,
        is_cut=is_partial,
        notes=tuple(notes),
    )
    return reply, whole


def _wants_login(received: Received) -> bool:
    path = received.headers.get("location", "").partition("?")[0]
    return received.status == 401 or (300 <= received.status < 400 and bool(_ENDS_IN_LOGIN.search(path)))


def _notes(received: Received) -> list[str]:
    headers, notes = received.headers, []
    if received.is_cut:
        notes.append(f"Cut: it is over {MAX_BYTES >> 20} MB, and the rest was not read. Ask for less.")
    elif received.broken and received.status:
        notes.append(f"Cut: {received.broken}.")
    if location := one_line(headers.get("location", "").partition("?")[0], 200):
        is_redirect = 300 <= received.status < 400
        notes.append(
            f"It redirects to {location}, which was not followed." if is_redirect else f"Location: {location}"
        )
    if (total := headers.get("x-total-count") or headers.get("x-total", "")).isdecimal():
        notes.append(f"In all: {total[:20]}.")
    if received.status in (429, 503) and "retry-after" in headers:
        notes.append(f"Retry-After: {one_line(headers['retry-after'], 40)}")
    if _wants_login(received):
        notes.append("The app wants a valid credential. Only the user can give one, with `remit login`.")
    return notes
