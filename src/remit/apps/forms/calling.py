"""Read a site's page, or fetch a form afresh for its tokens and submit it."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from msgspec.structs import replace

from remit.apps.auth.credentials import Credentials
from remit.apps.calling import replies
from remit.apps.calling.styles import as_json, as_text
from remit.apps.forms import filling, patterns
from remit.apps.forms.pages import Control, Form, Page
from remit.apps.forms.visit import Seen, Visit
from remit.apps.source import Call, Link
from remit.apps.tool import Provenance, Schema, Tool
from remit.core.app_calls import AppReply, CallApp
from remit.core.errors import ToolError
from remit.core.terminal import one_line
from remit.core.verdict import Category


class SiteLink(Link):
    def __init__(self, credentials: Credentials) -> None:
        super().__init__(credentials)
        self.visit = Visit(credentials)

    def prepare(
        self, tool: Tool, schema: Schema, arguments: Mapping[str, Any], fields: Sequence[str]
    ) -> Call:
        if tool.native.action == "read":
            return _Reading(self, tool, self.visit.origin + arguments["path"])
        return _Submission(self, tool, arguments)

    def probe(self, tool: Tool) -> Call:
        if tool.native.action == "read":
            return _Reading(self, tool, self.credentials.app.sources[0])
        return _Sighting(self, tool, tool.native.facts["ids"])

    def close(self) -> None:
        self.visit.close()


class _OnSite:
    def __init__(self, link: SiteLink, tool: Tool) -> None:
        self.tool, self.app, self._link, self._visit = tool, link.credentials.app, link, link.visit

    def get_ready(self) -> None:
        self._link.credentials.load()

    def _effect(self, request: str, category: Category) -> CallApp:
        return CallApp(
            self.tool.name, request, category, self.tool.provenance is Provenance.INFERRED, request
        )


class _Reading(_OnSite):
    def __init__(self, link: SiteLink, tool: Tool, url: str) -> None:
        super().__init__(link, tool)
        self._url = url
        # Nobody can know what an address that looks like an act does.
        is_plain = link.visit.may_open(url) or url == self.app.sources[0]
        self.effect = self._effect(f"GET {url}", tool.category if is_plain else Category.DESTRUCTIVE)

    def perform(self, call: CallApp) -> AppReply:
        return _reply(self._visit.get(self._url), is_write=call.category is not Category.READ_ONLY)


class _Submission(_OnSite):
    def __init__(self, link: SiteLink, tool: Tool, arguments: Mapping[str, Any]) -> None:
        super().__init__(link, tool)
        self._facts, self._given = tool.native.facts, arguments.get("body", {})
        self._page = self.app.origin + patterns.filled(self._facts["page"], arguments)
        self._action = self.app.origin + patterns.filled(tool.native.target, arguments)
        is_destroying = filling.destroys(self._facts["destroys"], self._given)
        request = (
            f"{self._facts['method']} {self._action} with {as_json(self._given)}, by the button "
            f"{as_json(self._facts['button'])}; other fields as they are on {self._page}"
        )
        self.effect = self._effect(request, Category.DESTRUCTIVE if is_destroying else tool.category)

    def perform(self, call: CallApp) -> AppReply:
        page, found = self._found()
        form, button = self._the_one(page, found)
        given = {name: value for name, value in self._given.items() if name not in self._facts["selectors"]}
        values = filling.filled(form, button, given)
        if call.category is not Category.DESTRUCTIVE and filling.destroys(
            filling.destroying_choices(form), values
        ):
            raise ToolError(
                "With these values the form deletes, which was not approved.", "Nothing was submitted."
            )
        if form.method == "GET":
            url = f"{self._action}?{urlencode(values, doseq=True)}"
            return _reply(self._visit.get(url), is_write=call.category is not Category.READ_ONLY)
        answer = self._visit.submit(page, form, values)
        reply = _reply(answer, is_write=True)
        if self._visit.is_logged_out(answer.page):
            return replace(reply, status="failed", notes=("The site asked for a login instead.",))
        if reply.status == "ok" and not answer.was_redirected and answer.page.has_complaint:
            return replace(reply, status="failed", notes=("The site showed the form again, with errors.",))
        return replace(reply, is_evidence=reply.status == "ok")

    def _found(self) -> tuple[Page, list[tuple[Form, Control | None]]]:
        """Its like on the page as it is now, each with its button."""
        seen, label, found = self._visit.get(self._page), self._facts["button"], []
        for form in seen.page.forms:
            action = form.action if form.method == "POST" else form.action.partition("?")[0]
            is_same = (
                self._visit.owns(action) and self.app.origin + patterns.target_of(action) == self._action
            )
            buttons = [each for each in form.of_kind(*filling.BUTTONS) if each.identity == label]
            if is_same and form.method == self._facts["method"] and (buttons or not label):
                found.append((form, next(iter(buttons), None)))
        if not found:
            raise ToolError(
                f"{one_line(self._page, 200)} (HTTP {seen.received.status}) has no such form.",
                "Nothing was submitted. Check the id. If the site has changed, sync it again.",
            )
        return seen.page, found

    def _the_one(self, page: Page, found: list[tuple[Form, Control | None]]) -> tuple[Form, Control | None]:
        wanted = {
            name: as_text(self._given[name]) for name in self._facts["selectors"] if name in self._given
        }
        fitting = [each for each in found if wanted.items() <= filling.hidden(each[0]).items()]
        names = {name for form, _ in found[:1] for name in filling.selectors(page, form)} | {*wanted}
        if len({tuple(filling.hidden(form).get(name) for name in names) for form, _ in fitting}) == 1:
            return fitting[0]
        choices = [{name: filling.hidden(form).get(name) for name in names} for form, _ in found[:20]]
        raise ToolError(
            f"Say in `body` which of the page's forms: {one_line(as_json(choices), 600)}.",
            "Nothing was submitted. If the tool has no such field, sync the site again.",
        )


class _Sighting(_Submission):
    """Only looks for the form."""

    def __init__(self, link: SiteLink, tool: Tool, arguments: Mapping[str, Any]) -> None:
        super().__init__(link, tool, arguments)
        self.effect = CallApp(tool.name, f"GET {self._page}", Category.READ_ONLY, False, self._page)

    def perform(self, call: CallApp) -> AppReply:
        self._found()
        return AppReply(headline="its page has the form", is_evidence=True)


def _reply(seen: Seen, *, is_write: bool) -> AppReply:
    reply, _ = replies.read(seen.received, (), is_write=is_write, is_form=True)
    if "html" in replies.media_type(seen.received):
        reply = replace(reply, text=seen.page.text)
    if not seen.was_redirected:
        return replace(reply, is_evidence=reply.status == "ok")
    where = f"{reply.headline} at {one_line(patterns.target_of(seen.page.url).partition('?')[0], 200)}"
    return replace(
        reply, headline=where, status="ok" if is_write else reply.status, is_evidence=reply.status == "ok"
    )
