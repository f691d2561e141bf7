"""Find out which tools the running app really has, with GET and OPTIONS only.

Every answer is set against a control: the same request for a path beside it that no app has. What the app
says to both, such as a catch-all page, a login redirect or a blanket 401, is evidence for neither.
"""

import re
import secrets
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from remit.apps.calling import commands, replies, requests
from remit.apps.calling.caller import Caller
from remit.apps.calling.http_link import HttpLink
from remit.apps.categories import SAFE_METHODS, http_category
from remit.apps.frameworks.tags import ANY_METHOD
from remit.apps.http_binding import BODY, HttpBinding
from remit.apps.tool import Schema, Tool
from remit.core.app_calls import AppReply, CallApp
from remit.core.errors import RemitError, ToolError
from remit.core.verdict import Category
from remit.effects.exchange import HttpRequest, Received
from remit.gate.app_calls import Step
from remit.gate.calling import AppGate

_MAX_BYTES, _SECONDS = 4096, 5
_MOST_SILENCES = 5  # in a row
_MAY_ACT = "not probed: it may act"
_ABSENT_NUMBER = 2**31 - 1
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")


class Finding(Struct, frozen=True):
    name: str
    result: Literal["verified", "absent", "unproven"]
    evidence: str


class _Answer(NamedTuple):
    status: int
    media_type: str
    allow: frozenset[str]


class Prober:
    def __init__(self, caller: Caller, gate: AppGate, app: str) -> None:
        link = caller.link(app)
        assert isinstance(link, HttpLink)
        self._caller, self._gate, self._connection = caller, gate, link.connection
        self._app = self._connection.credentials.app
        self._nowhere = f"remit-probe-{secrets.token_hex(6)}"
        self._answers: dict[HttpRequest, _Answer] = {}
        self._received, self._silences = Received(), 0
        self._deaf: set[str] = set()  # paths with a handler that doesn't look at the method

    def findings(self) -> Iterator[Finding]:
        """Each is in the catalog by the time it is given."""
        catalog, app = self._caller.catalog, self._app
        if not app.origin:
            raise RemitError(f"Nothing says where {app.name} is.", "Sync it with --base-url.")
        # As synced too, since the user's word that a GET is harmless covers their calls and not these.
        both = [*catalog.as_synced(app.name), *catalog.listings(app.name, hidden=True)]
        acting = {each.route for each in both if each.category is not Category.READ_ONLY or each.hidden}
        self._deaf = {each.route.partition(" ")[2] for each in both if ANY_METHOD in each.tags}
        for listing in catalog.listings(app.name):
            tool = catalog.tool(listing.name)
            # A handler that ignores the method would act on any.
            path = tool.http.path
            is_risky = http_category("GET", path) is not Category.READ_ONLY or any(
                replace(tool.http, method=each).route in acting for each in SAFE_METHODS
            )
            finding = Finding(tool.name, "unproven", _MAY_ACT) if is_risky else self._probe(tool)
            if finding.result != "unproven":
                catalog.mark_verified(app, [tool], verified=finding.result == "verified")
            yield finding

    def _probe(self, tool: Tool) -> Finding:
        binding, schema = tool.http, self._caller.schema(tool)
        control = replace(binding, path=self._beside(binding.path))
        if binding.elsewhere:
            return Finding(tool.name, "unproven", f"not probed: it is at {binding.elsewhere}")
        if commands.as_a_read(tool, arguments := _examples(schema, 1, "1")) is not Category.READ_ONLY:
            return Finding(tool.name, "unproven", _MAY_ACT)
        tried = ""
        if binding.method in SAFE_METHODS:
            got = self._ask(tool, binding, arguments)
            tried = f"{binding.method} gave {got.status or 'no reply'}; "
            if 200 <= got.status < 300:
                usual = self._ask(tool, control, arguments)
                is_data = "json" in got.media_type and usual.media_type == "text/html"
                is_page = got.media_type == "text/html" and "text/html" not in binding.accept
                if (usual.status >= 300 and not is_page) or is_data:
                    return Finding(tool.name, "verified", f"{binding.method} gave {got.status}")
        if tool.route.partition(" ")[2] in self._deaf:
            return Finding(tool.name, "unproven", f"{tried}OPTIONS not sent: its handler would run")
        arguments = _examples(schema, _ABSENT_NUMBER, self._nowhere)
        got = self._ask(tool, replace(binding, method="OPTIONS"), arguments)
        if not got.allow or 300 <= got.status < 400 or got.status >= 500:
            return Finding(
                tool.name, "unproven", f"{tried}OPTIONS gave {got.status or 'no reply'}, with no usable Allow"
            )
        usual = self._ask(tool, replace(control, method="OPTIONS"), arguments)
        if got.allow == usual.allow or not usual.status:
            return Finding(tool.name, "unproven", "a path that doesn't exist gets the same answer")
        evidence = f"Allow: {', '.join(sorted(got.allow))}"
        if binding.method in got.allow:
            return Finding(tool.name, "verified", evidence)
        # With a 405, Starlette lists the methods of only the first route that has the path.
        return Finding(tool.name, "absent" if got.status < 300 else "unproven", evidence)

    def _beside(self, path: str) -> str:
        """With its last fixed segment replaced. A path that has none gets one more."""
        segments = path.split("/")
        fixed = [index for index, each in enumerate(segments) if each and not _PLACEHOLDER.search(each)]
        if not fixed:
            return f"{path.rstrip('/')}/{self._nowhere}"
        segments[fixed[-1]] = self._nowhere
        return "/".join(segments)

    def _ask(self, tool: Tool, binding: HttpBinding, arguments: dict[str, Any]) -> _Answer:
        try:
            request = requests.build(self._app.origin, binding, arguments)
        except ToolError:
            return _Answer(0, "", frozenset())
        if request.method == "OPTIONS":  # so that the tools of one path share it
            request = HttpRequest("OPTIONS", request.origin, request.target.partition("?")[0])
        if request not in self._answers:
            probe = CallApp(tool.name, requests.shown(request), Category.READ_ONLY, False, request)
            self._gate.call(Step(probe, ""), self, "remit")
            received = self._received
            self._silences = 0 if received.status else self._silences + 1
            if received.status == 429 or self._silences >= _MOST_SILENCES:
                why = "limits its rate" if received.status else "has stopped answering"
                raise RemitError(
                    f"{self._app.name} {why}, so probing stopped.", "What was verified stays so."
                )
            allow = frozenset(re.findall(r"[A-Z]{3,10}", received.headers.get("allow", "")[:300].upper()))
            self._answers[request] = _Answer(received.status, replies.media_type(received), allow)
        return self._answers[request]

    def get_ready(self) -> None:
        self._connection.credentials.load()

    def perform(self, call: CallApp) -> AppReply:
        assert isinstance(call.payload, HttpRequest) and call.payload.method in SAFE_METHODS
        self._received = self._connection.send(call.payload, _MAX_BYTES, _SECONDS)
        status = self._received.status
        return AppReply(
            status="ok" if status else "failed", headline=f"HTTP {status}" if status else "no reply"
        )


def _examples(schema: Schema, number: int, text: str) -> dict[str, Any]:
    """A value for each required parameter."""
    found = {}
    for name in set(schema.get("required", ())) - {BODY}:
        each = schema["properties"][name]
        by_type = {"integer": number, "number": number, "boolean": False}
        uuid = "00000000-0000-4000-8000-000000000000" if each.get("format") == "uuid" else None
        found[name] = next(iter(each.get("enum", ())), uuid or by_type.get(str(each.get("type")), text))
    return found
