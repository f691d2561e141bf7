"""A call of a synced tool, and its reply, whatever kind of source the tool came from."""

from typing import Literal, NamedTuple

import msgspec

from remit.core.effects import Effect, Outcome
from remit.core.errors import ToolError
from remit.core.verdict import Category


class CallApp(Effect, frozen=True):
    """It holds no credential. The place that performs it adds that."""

    action, _shown = "call", ("tool", "request")
    tool: str
    request: str  # exactly what is sent, for a person to read
    category: Category
    is_inferred: bool
    payload: object  # the same for the place, as a frozen value


class PreviewCall(Effect, frozen=True):
    """A read of what a write would change, for its approval."""

    action, _shown = "preview", ("tool",)
    tool: str


class Preview(NamedTuple):
    text: str
    identity: str  # of the things that would change. An approval lapses when it differs.


class AppReply(Outcome, frozen=True):
    """Its `text` is the app's own, so it is data."""

    # `unknown`: it was sent, but nothing says whether it took effect.
    status: Literal["ok", "failed", "unknown"] = "ok"
    headline: str = ""  # such as `HTTP 404`
    code: int | None = None
    is_cut: bool = False
    notes: tuple[str, ...] = ()
    next_page: dict[str, object] | None = None  # the arguments to change
    is_evidence: bool = False  # that the app has this tool

    @property
    def body(self) -> msgspec.Raw | str:
        """JSON stays as the app wrote it, so that no number changes."""
        try:
            return msgspec.json.decode(self.text.encode(), type=msgspec.Raw)
        except (ValueError, RecursionError):
            return self.text


class DryRun(ToolError):
    """It would have been sent. The message is the request."""
