"""One logged-in visit to a site. It stays on its origin, and follows nothing that looks like an act."""

import re
from contextlib import nullcontext
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from remit.apps.addresses import is_loopback
from remit.apps.auth.credentials import Credentials, NoCredential
from remit.apps.auth.tokens import hide
from remit.apps.calling import bodies, replies
from remit.apps.calling.connection import Connection
from remit.apps.categories import http_category
from remit.apps.forms import filling
from remit.apps.forms.pages import Form, Page
from remit.apps.forms.patterns import target_of
from remit.apps.http_binding import Body, Field
from remit.core.errors import ToolError
from remit.core.origins import origin_of
from remit.core.verdict import Category
from remit.effects.cookies import Cookies
from remit.effects.exchange import HttpRequest, Received
from remit.gate.acts import errand

_MOST_REDIRECTS = 8
_SHORTEST_TOKEN = 16  # a shorter cookie is a preference
_LOGOUT_PATH = re.compile(r"(?:log|sign)[-_]?(?:out|off)", re.I)
_RETURN_PARAMETERS = ("next", "back_url", "return_to", "redirect_to", "redirect", "returnurl")


class Seen(NamedTuple):
    received: Received
    page: Page
    was_redirected: bool


class Visit:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials, self.origin = credentials, credentials.app.origin
        self._connection = Connection(credentials)
        self._cookies = Cookies(is_loopback=is_loopback(self.origin))
        self._user: str = credentials.app.settings.get("user", "")
        self._login_action = ""  # once it has logged in
        self._refusal: NoCredential | None = None

    def begin(self) -> Page:
        """The page after the login. A refused password is not tried again, since sites lock accounts."""
        if self._refusal:
            raise self._refusal
        page = self._fetch(self._credentials.app.sources[0]).page
        if not self._user:
            if _login_form(page):
                raise NoCredential(
                    f"{page.url.partition('?')[0]} wants a login.", "Give --user and --password."
                )
            return page
        if not _login_form(page) and (link := next(filter(self._is_login, page.links), "")):
            page = self._fetch(link).page
        if not (form := _login_form(page)):
            if self._login_action:
                return page
            raise NoCredential(
                f"{page.url.partition('?')[0]} has no login form.",
                "Give the login page's address. A form that a script draws can't be read: use --auth-header.",
            )
        if form.method != "POST" or not self.owns(form.action):
            raise NoCredential("The login form would send the password elsewhere, or in an address.")
        secret = form.of_kind("password")[0]
        given = {each.name: self._user for each in form.of_kind("text", "email")}
        given[secret.name] = self._credentials.password
        button = next(iter(form.of_kind(*filling.BUTTONS)), None)
        seen = self.submit(page, form, filling.filled(form, button, given), action="login")
        self._login_action = urlsplit(form.action).path
        if seen.received.status not in range(200, 400) or self.is_logged_out(seen.page):
            self._refusal = NoCredential(
                f"{self.origin} did not accept the login of {self._user} (HTTP {seen.received.status}).",
                "Check --user and --password. A second factor or a captcha can't be answered.",
            )
            raise self._refusal
        return seen.page

    def get(self, url: str) -> Seen:
        """Logged in, again if the session has ended."""
        if self._user and (self._refusal or not self._login_action):
            self.begin()
        seen = self._fetch(url)
        if seen.was_redirected and self.is_logged_out(seen.page):
            self.begin()
            seen = self._fetch(url)
        return seen

    def submit(self, page: Page, form: Form, values: filling.Values, action: str = "") -> Seen:
        """Once. With `action` it has a record of its own."""
        files = {each.name: Field(is_file=True) for each in form.of_kind("file")}
        if form.is_multipart:
            kind, body = bodies.encode(Body("multipart/form-data", "multipart", fields=files), values)
        else:
            kind, body = "application/x-www-form-urlencoded", urlencode(values, doseq=True).encode()
        headers = {"Content-Type": kind, "Origin": self.origin, "Referer": self.origin + target_of(page.url)}
        headers |= {"X-CSRF-Token": page.csrf_token} if re.fullmatch(r"[!-~]+", page.csrf_token) else {}
        request = HttpRequest("POST", self.origin, target_of(form.action), tuple(headers.items()), body)
        return self._follow(form.action, self._send(request, action))

    def may_open(self, url: str) -> bool:
        """Whether it is the site's own, and nothing in it says that opening it acts."""
        if not self.owns(url):
            return False
        query = parse_qsl((parts := urlsplit(url)).query, keep_blank_values=True)
        words = [unquote(parts.path), *(f"/{name}" for name, _ in query)]
        words += [
            f"/{value}"
            for name, value in query
            if name.lower() not in _RETURN_PARAMETERS and " " not in value
        ]
        has_token = any(filling.IS_TOKEN.search(name) for name, _ in query)
        return not has_token and all(
            http_category("GET", each) is Category.READ_ONLY for each in map(_page_of, words)
        )

    def owns(self, url: str) -> bool:
        return origin_of(url) == self.origin

    def is_login_or_logout(self, form: Form) -> bool:
        """The visit itself sees to those."""
        path = urlsplit(form.action).path
        return bool(_LOGOUT_PATH.search(path)) or (
            path == self._login_action and bool(form.of_kind("password"))
        )

    def is_logged_out(self, page: Page) -> bool:
        form = _login_form(page)
        return bool(form and self._login_action and urlsplit(form.action).path == self._login_action)

    def close(self) -> None:
        self._connection.close()

    def _is_login(self, url: str) -> bool:
        return self.owns(url) and bool(replies.LOGIN_PATH.search(urlsplit(url).path))

    def _fetch(self, url: str) -> Seen:
        return self._follow(url, self._send(HttpRequest("GET", self.origin, target_of(url)), "fetch"))

    def _follow(self, url: str, received: Received) -> Seen:
        hops = 0
        while received.status in (301, 302, 303) and hops < _MOST_REDIRECTS:
            target = Page(url, "").address(received.headers.get("location", ""))
            if not (self.may_open(target) or self._is_login(target)):
                break
            try:
                received = self._send(HttpRequest("GET", self.origin, target_of(target)), "fetch")
            except ToolError:  # to a caller that would mean that nothing was sent
                break
            url, hops = target, hops + 1
        html = replies.text_of(received) if "html" in replies.media_type(received) else ""
        return Seen(received, Page(url, html), hops > 0)

    def _send(self, request: HttpRequest, action: str) -> Received:
        record, url = self._credentials.record, self.origin + request.target.partition("?")[0][:300]
        request = self._cookies.added_to(request)
        send = self._connection.send if request.method == "GET" else self._connection.write
        with errand(record, action, {"url": url}) if action else nullcontext(dict[str, object]()) as outcome:
            received = send(request, replies.MAX_BYTES)
            outcome["status"] = "ok" if 0 < received.status < 400 else "error"
            outcome["http_status"] = received.status or None
        self._cookies.keep(request, received)
        hide(record, *(each for each in self._cookies.values() if len(each) >= _SHORTEST_TOKEN))
        return received


def _login_form(page: Page) -> Form | None:
    """It has one password and at most one name. A form that signs up or sets a password has more."""
    forms = (each for each in page.forms if len(each.of_kind("text", "email")) <= 1)
    return next((each for each in forms if len(each.of_kind("password")) == 1), None)


def _page_of(path: str) -> str:
    """`/posts/add` shows a form, where `/cart/add/5` may act."""
    return re.sub(r"/(?:add|create|update)/?$", "/", path) if path.count("/") > 1 else path
