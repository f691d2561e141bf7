"""The steps that a model may write. They name no file, no other app and no variable."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from remit.core.errors import ToolError
from remit.core.origins import is_address, origin_of
from remit.core.terminal import one_line
from remit.qa.format.flow import EXPRESSION, Flow, Step
from remit.qa.format.nodes import Invalid, Node, documents

COMMANDS = (
    *("launchApp", "stopApp", "clearState", "openLink", "tapOn", "doubleTapOn", "longPressOn", "inputText"),
    *("inputRandomText", "inputRandomNumber", "inputRandomEmail", "inputRandomPersonName", "eraseText"),
    *("pressKey", "back", "hideKeyboard", "scroll", "scrollUntilVisible", "swipe", "waitForAnimationToEnd"),
    *("assertVisible", "assertNotVisible", "extendedWaitUntil"),
)
_CHECKS = ("assertVisible", "assertNotVisible", "extendedWaitUntil")
_MAX_STEPS, _MAX_WAIT_MS = 200, 120_000


class Scope(NamedTuple):
    app: str
    credentials: Collection[str] = ()
    links: Collection[str] = ()  # the starts of an Android app's deep links


def require_plain(text: str) -> None:
    """Before it is read as a flow, since that opens the files that it names."""
    try:
        parts = documents(text)
    except Invalid as invalid:
        raise ToolError(f"Line {invalid.line}: {invalid.message}") from None
    if len(parts) != 1 or not isinstance(steps := parts[0].value, list) or not 0 < len(steps) <= _MAX_STEPS:
        raise ToolError(
            f"Give a YAML list of up to {_MAX_STEPS} steps with no header, such as `- tapOn: Next`."
        )
    for step in steps:
        for name in [*step.value][:1] if isinstance(step.value, dict) else [step.value]:
            if name not in COMMANDS:
                raise ToolError(
                    f"`{one_line(str(name), 40)}` can't be used here.", f"Use {', '.join(COMMANDS)}."
                )
    if any(not escape for each in _texts(parts[0]) for escape, _ in EXPRESSION.findall(each)):
        raise ToolError("Expressions can't be used here. Write each value out.")


def _texts(node: Node) -> Iterator[str]:
    if isinstance(node.value, str):
        yield node.value
    elif node.value:
        for each in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _texts(each)


def require_within(flow: Flow, scope: Scope) -> None:
    for step in flow.steps:
        options = step.options
        for place in filter(None, map(options.get, ("appId", "url", "link"))):
            if not _is_within(place.strip(), scope, is_link="link" in options):
                raise ToolError(
                    f"{one_line(place, 80)} is not part of {scope.app}, so it can't be opened here."
                )
        if "credential" in options and options["credential"] not in scope.credentials:
            offered = ", ".join(scope.credentials) or "none"
            raise ToolError(f"The user has not offered that credential. Offered: {offered}.")
        if scope.credentials and _has_css(options):  # which the page matches, with the field's real value
            raise ToolError("`css` can't be used beside a credential. Use `text` or `id`.")
        if options.get("timeout", 0) > _MAX_WAIT_MS:
            raise ToolError(f"A step may wait for {_MAX_WAIT_MS} ms at most.")


def _is_within(place: str, scope: Scope, *, is_link: bool) -> bool:
    if is_address(scope.app):
        return origin_of(place) == origin_of(scope.app)
    if not is_link:
        return place == scope.app
    return any(place == each or place.startswith((f"{each}/", f"{each}?")) for each in scope.links)


def _has_css(value: object) -> bool:
    if isinstance(value, dict):
        return "css" in value or any(map(_has_css, value.values()))
    return isinstance(value, tuple) and any(map(_has_css, value))


def require_whole(flow: Flow) -> None:
    """A flow that checks nothing passes on any app."""
    first = next((each for each in flow.steps if each.command != "clearState"), None)
    if not first or first.command != "launchApp" or first.options.get("stopApp") is False:
        raise ToolError("A saved flow starts with `launchApp`, so that it can be replayed.")
    if not _is_check(flow.steps[-1]):
        raise ToolError("End the flow with an assertion, not optional, which shows that the goal is reached.")


def _is_check(step: Step) -> bool:
    parts = (step.options, *(step.options.get(key, {}) for key in ("visible", "notVisible")))
    return step.command in _CHECKS and not any(each.get("optional") for each in parts)
