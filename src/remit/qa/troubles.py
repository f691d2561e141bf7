"""What went wrong in a flow, in words for a model."""

import re
from collections.abc import Sequence

from remit.core.terminal import one_line
from remit.qa.describing import describe_nearest
from remit.qa.report.words import cause_of
from remit.qa.results import Crash, FlowResult, StepResult

_EARLIER_STEPS, _LOG_LINES, _FRAMES, _CRASHES = 6, 8, 5, 2
_SERVER_FAILED = re.compile(r"[A-Z]+ \S+ (5\d\d|net::ERR_(EMPTY_RESPONSE|CONNECTION_\w+))")
_FAULT = re.compile(r"error|exception|panic", re.IGNORECASE)
_AROUND_A_FAULT = 14  # lines. Python's stack comes before its message, and most others' after.


def trouble_of(flow: FlowResult, *, quotes_app: bool = True) -> str:
    """Without `quotes_app`, it has no text that the app chose."""
    if not (step := cause_of(flow)):
        return one_line(flow.message, 600) if quotes_app else f"It ended as {flow.status}."
    passed = [each for each in flow.steps[: step.number - 1] if each.status == "passed"]
    lines = [f"passed: {one_line(each.summary, 120)}" for each in passed[-_EARLIER_STEPS:] if quotes_app]
    if not quotes_app:
        frames = (frame for crash in step.crashes for frame in crash.frames if frame.path)
        lines = [f"{step.status}: {step.command} at {step.file}:{step.line}"]
        lines += [f"crashed in {path}" for path in dict.fromkeys(frame.path for frame in frames)]
        return "\n".join([*lines, "The flow types a credential, so nothing that the app showed is quoted."])
    lines.append(f"{step.status}: {one_line(step.summary, 200)} ({step.file}:{step.line})")
    return "\n".join([*lines, *details_of(flow, step)])


def details_of(flow: FlowResult, step: StepResult) -> list[str]:
    lines = [one_line(step.message, 600), *describe_nearest(step.nearest)]
    # An exception that ends no step often explains a later one.
    crashes = [crash for each in flow.steps[: step.number] for crash in each.crashes]
    for crash in crashes[-_CRASHES:]:
        lines += _crash(crash)
    logged = [line for each in flow.steps[max(step.number - 2, 0) : step.number] for line in each.log]
    return lines + [f"log: {one_line(line, 200)}" for line in logged[-_LOG_LINES:] if not crashes]


def has_server_failed(flow: FlowResult) -> bool:
    return any(_SERVER_FAILED.fullmatch(line) for step in flow.steps for line in step.log)


def last_fault(log: Sequence[str]) -> list[str]:
    """The part of a server's log that says why it failed, or else its end."""
    at = max((number for number, line in enumerate(log) if _FAULT.search(line)), default=len(log))
    return [line[:240] for line in log[max(at - _AROUND_A_FAULT, 0) : at + _AROUND_A_FAULT]]


def _crash(crash: Crash) -> list[str]:
    frames = [each for each in crash.frames if each.path] or crash.frames
    places = (f"  at {each.path or each.file}:{each.line} in {each.function}" for each in frames[:_FRAMES])
    return [f"{crash.kind}: {one_line(crash.headline, 300)}", *(each[:240] for each in places)]
