"""A call of a store's tool, from its category to its masked and capped reply."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from remit.apps.app import App
from remit.apps.calling.native_call import NativeCall, reply_of
from remit.apps.calling.styles import as_json
from remit.apps.categories import strictest
from remit.apps.masking import masked, refuse_mask
from remit.apps.paging import PAGE_BYTES, SHOWN_CHARS, SHOWN_ROWS, counted
from remit.apps.reach import Reach
from remit.apps.source import Call, Link
from remit.apps.stores.tools import FREE_FORM
from remit.apps.tool import Schema, Tool
from remit.core.app_calls import AppReply, CallApp, Preview
from remit.core.errors import RemitError
from remit.core.terminal import one_line
from remit.core.verdict import Category
from remit.effects.databases.store_failures import Lost, Oversized, Rejected


class Answer(NamedTuple):
    value: Any
    headline: str = "done"
    notes: tuple[str, ...] = ()
    next_page: dict[str, object] | None = None
    has_failed: bool = False
    code: int | None = None  # of HTTP


class Affected(NamedTuple):
    """What a write would change, as the store has it now."""

    noun: str
    total: int
    first: Sequence[Any]
    keys: object  # of as many as were read


class Plan(NamedTuple):
    request: str  # all that the arguments have a say in
    category: Category
    run: Callable[[], Answer]
    affected: Callable[[], Affected] | None = None
    holder: str = ""  # a collection or table that it reads, if that is not the tool's own


class StoreLink(Link):
    @abstractmethod
    def plan(self, tool: Tool, arguments: Mapping[str, Any]) -> Plan:
        """It sends nothing."""

    def get_ready(self) -> None:
        self.credentials.load()

    def prepare(
        self, tool: Tool, schema: Schema, arguments: Mapping[str, Any], fields: Sequence[str]
    ) -> Call:
        plan = self.plan(tool, arguments)
        if plan.category is not Category.READ_ONLY:
            refuse_mask(dict(arguments))
        return (PreviewedCall if plan.affected else StoreCall)(self, tool, plan, fields)


class StoreCall(NativeCall):
    def __init__(self, link: StoreLink, tool: Tool, plan: Plan, fields: Sequence[str]) -> None:
        super().__init__(link.credentials, tool)
        self._link, self._plan, self._fields = link, plan, fields
        self._holder = plan.holder or tool.route
        # A free-form tool is listed as a write, since it can be one. Only the user makes it destructive.
        is_open = tool.route == FREE_FORM and tool.category is Category.NETWORK
        category = plan.category if is_open else strictest(plan.category, tool.category)
        self.effect = CallApp(tool.name, plan.request, category, False, (self.app.origin, plan.request))

    def get_ready(self) -> None:
        self._link.get_ready()

    def _run(self) -> AppReply:
        answer = self._plan.run()
        # An error's `code` is no secret.
        holder, fields = ("", ()) if answer.has_failed else (self._holder, self._fields)
        return replace(
            reply_of(as_json(masked(answer.value, holder)), fields, answer.notes, PAGE_BYTES),
            status="failed" if answer.has_failed else "ok",
            headline=answer.headline,
            code=answer.code,
            next_page=answer.next_page,
            is_evidence=self._may_have_acted() and not answer.has_failed,
        )


class PreviewedCall(StoreCall):
    def preview(self) -> Preview:
        assert self._plan.affected
        try:
            noun, total, first, keys = self._plan.affected()
        except (Rejected, Lost, Oversized) as error:  # a user may be allowed to write, and not to read
            return Preview(f"What it would change can't be shown ({one_line(str(error), 200)}).", "")
        redact = self._credentials.record.redact  # first, since a secret that is cut can't be known
        rows = masked(list(first[:SHOWN_ROWS]), self._holder)
        shown = [one_line(redact(as_json(each)), SHOWN_CHARS) for each in rows]
        shown += [f"and {total - len(shown):,} more"] * (total > len(shown))
        text = f"It matches {counted(total, noun)} now"
        return Preview(f"{text}: {', '.join(shown)}" if shown else f"{text}.", as_json([total, keys]))


def page(rows: Sequence[Any], limit: int) -> list[Any]:
    """The first rows, as many as fit. It has one at least, so that paging always moves on."""
    room = PAGE_BYTES - 1024
    for count, row in enumerate(rows[:limit]):
        if (room := room - len(as_json(masked(row)).encode()) - 1) < 0:
            return list(rows[: count or 1])
    return list(rows[:limit])


def with_password(url: str, password: str) -> str:
    """For a driver, and for nothing that is kept or shown."""
    scheme, _, rest = url.partition("://")
    user, has_user, _ = rest.partition("/")[0].partition("?")[0].rpartition("@")
    if not password:
        return url
    return f"{scheme}://{user}:{quote(password, safe='')}@{rest[len(user + has_user) :]}"


@contextmanager
def reading_store(app: App, reach: Reach, store: str) -> Iterator[None]:
    try:
        with reach.on_record("connect", {"address": app.origin.partition("?")[0]}):
            yield
    except (Rejected, Lost, Oversized) as error:
        raise RemitError(f"Can't read {store}: {one_line(str(error), 300) or 'too large a reply'}") from None
